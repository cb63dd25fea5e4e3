// libnanet: the host's side of a NaNet card. docs/reference/library.md is its manual.
//
// Any thread may make any call. Calls on one device take turns, and one that waits gives way to the others.
// A transport's own callbacks may call only nanet_wait with a time-out of 0, and nanet_give_back.
#ifndef NANET_H
#define NANET_H

#include <stddef.h>
#include <stdint.h>

#include "nanet_layout.h"
#include "nanet_transport.h"

#ifdef __cplusplus
extern "C" {
#endif

/// What every call returns. Errors are negative, and nanet_error gives their cause.
enum nanet_status {
  NANET_OK = 0,
  NANET_AGAIN = 1,  ///< the time-out ran out
  NANET_END = 2,    ///< no stream that was waited for is running or has a buffer left
  NANET_BAD_HANDLE = -1,
  NANET_BAD_ARGUMENT = -2,
  NANET_BAD_STATE = -3,
  NANET_BAD_FILE = -4,
  NANET_NO_MEMORY = -5,
  NANET_NO_CARD = -6,
  NANET_CARD_FAILED = -7,  ///< lasts until nanet_reset
  NANET_OVERWRITTEN = -8,  ///< guard bytes have changed
  NANET_NOT_SENT = -9
};

/// Why this thread's latest call failed. Valid until its next call.
const char* nanet_error(void);

// Devices

typedef struct nanet_device nanet_device;

enum nanet_flag {
  NANET_POLL = 1,         ///< wait by polling the event queue, with interrupts off
  NANET_UNPUBLISHED = 2,  ///< publish nothing for `nanet monitor`
  /// Only registers: the open and the close change nothing, the core may be down, and counters are the
  /// card's.
  NANET_INSPECT = 4,
  /// Inspect through the card's driver and not sysfs. If that is VFIO, the kernel may reset the card.
  NANET_THROUGH_VFIO = 8
};

/// A card on the PCI bus. A member is empty if there is none.
struct nanet_found {
  char address[32];
  char driver[64];
  char iommu_group[32];
  char obstacle[512];  ///< what sysfs shows to be in the way of nanet_open, and its cure
};

/// Describes up to `capacity` cards, and says how many there are. It touches none.
int nanet_find_cards(struct nanet_found* cards, size_t capacity, size_t* count);

/// Opens a PCI address such as "0000:03:00.0", or "sim:ENGINE.so", or a network interface such as "nic:eth0",
/// "nic:eth0:xdp" or "nic:eth0:socket". A null `name` takes $NANET_DEVICE. Then does as nanet_reset.
int nanet_open(const char* name, unsigned flags, nanet_device** device);
/// The same, over a transport, which is copied. The library closes it, even if the card cannot be opened.
int nanet_attach(const struct nanet_transport* transport, unsigned flags, nanet_device** device);
/// Stops the card's DMA, releases every stream, restores every setting, clears the geometry and the mask, and
/// restarts the counters. Events keep their numbers.
int nanet_reset(nanet_device* device);
/// Releases everything and closes the device, even if it has an error to report.
int nanet_close(nanet_device* device);
/// The card's time that has passed in waits, since the open. Time-outs run on it.
int nanet_read_time(nanet_device* device, uint64_t* nanoseconds);

// An ordinary network interface in the place of a card. docs/reference/nic.md says how the two differ.

enum nanet_backend { NANET_AUTO, NANET_XDP, NANET_SOCKET };

#define NANET_MAX_WORKERS 256

/// A member that is left at zero takes its default.
struct nanet_nic_options {
  const char* interface;
  /// Your detector's libnanet_offload, for events and rings; or "" for none. By default
  /// $NANET_OFFLOAD_LIBRARY, or the one that is installed beside this library.
  const char* offload_library;
  uint32_t backend;      ///< a nanet_backend
  uint32_t boards;       ///< 4; only without that library
  uint32_t threads;      ///< 1; those that find rings
  uint32_t first_queue;  ///< of the receive queues that AF_XDP takes
  uint32_t queues;       ///< all from the first on
  uint32_t least_mtu;    ///< a smaller one is refused; 9000 for SRS
  uint64_t pause_ns;     ///< 500,000: the longest that a worker lets packets gather
};

/// Reception begins with the first stream: when nanet_register returns, nothing more is missed.
int nanet_open_nic(const struct nanet_nic_options* options, unsigned flags, nanet_device** device);

/// Those from `backend` to `why` are zero until a stream has been registered.
struct nanet_nic_state {
  char interface[16];
  uint32_t mtu;
  int32_t numa_node;     ///< or -1
  uint32_t locked;       ///< the buffers cannot be swapped out. AF_XDP's own memory never can
  uint32_t backend;      ///< NANET_XDP or NANET_SOCKET
  uint32_t workers;      ///< one a receive queue, or one a port
  uint32_t in_driver;    ///< XDP runs in the driver, and not in Linux's generic mode
  uint32_t zero_copy;    ///< the interface writes AF_XDP's memory itself
  uint32_t huge_pages;   ///< that memory is in reserved huge pages, and not only in transparent ones
  uint64_t queue_bytes;  ///< that Linux can hold for each worker
  char why[512];         ///< the back end in words, and why it is no better one
  char advice[4096];     ///< a line for each fault that has shown so far, with its remedy
};

/// NANET_BAD_STATE on a card.
int nanet_read_nic(nanet_device* device, struct nanet_nic_state* state);

// Settings and counters, named as in docs/reference/registers.md: "event_merger.window",
// "decompressor[2].gaps".

int nanet_set(nanet_device* device, const char* name, int64_t value);
/// Counters count from the open.
int nanet_get(nanet_device* device, const char* name, int64_t* value);

struct nanet_counter {
  const char* name;  ///< valid for ever
  uint64_t value;
};

/// Reads up to `capacity` counters, and says how many the card has.
int nanet_read_counters(nanet_device* device, struct nanet_counter* counters, size_t capacity, size_t* count);
/// Refreshes what `nanet monitor` shows. Calls that can wait do so too, four times a second at most.
int nanet_publish(nanet_device* device);

/// A register of a decoder, filter or classifier of your own, such as "filter.min_hits".
struct nanet_own_register {
  const char* name;  ///< valid for ever
  int64_t reset;
  uint32_t address;
  uint32_t bits;
  uint32_t writable;
  uint32_t is_signed;
};

/// Lists up to `capacity` of them, and says how many there are. The card itself describes them.
int nanet_list_own_registers(nanet_device* device, struct nanet_own_register* registers, size_t capacity,
                             size_t* count);

struct nanet_tube {
  uint32_t channel;
  double x_mm;
  double y_mm;
};

/// Positions are in true millimetres, and follow any later change of "units.scale". Channels that are not
/// listed become unmapped.
int nanet_load_geometry(nanet_device* device, const struct nanet_tube* tubes, size_t count);
/// From a CSV file with the columns channel, x_mm and y_mm. If `path` is null, from $NANET_GEOMETRY.
int nanet_load_geometry_file(nanet_device* device, const char* path);
/// Has the merger remove these channels' hits, or pass them again. The others stay as they are.
int nanet_mask(nanet_device* device, const uint32_t* channels, size_t count, int masked);

// Receiving

/// A circular list of persistent buffers. A member that is left at zero takes its default.
struct nanet_clop {
  uint32_t buffers;       ///< 8; up to NANET_MAX_BUFFERS
  uint32_t buffer_bytes;  ///< 256 KiB; a multiple of NANET_ALIGNMENT, up to 1 GiB
  uint64_t gather_ns;     ///< 200,000: a buffer closes this long after its first record, at the latest
  uint32_t max_records;   ///< as many as fit in a buffer
  uint32_t prescale;      ///< 1; the raw stream takes one datagram in this many
  uint32_t page_bytes;    ///< 4 KiB, 64 KiB or 2 MiB; 2 MiB in the library's memory, 4 KiB in the caller's
  void* memory;           ///< the caller's, aligned to a page; or null for the library's, with guard bytes
  size_t memory_bytes;    ///< at least nanet_clop_bytes
};

/// How much of the caller's memory a CLOP needs: the buffers, then their indexes, in whole pages.
int nanet_clop_bytes(int stream, const struct nanet_clop* clop, size_t* bytes);
/// Starts a stream, and switches its source on. `clop` may be null.
int nanet_register(nanet_device* device, int stream, const struct nanet_clop* clop);

#define NANET_DEVICE_PAGE_BYTES 65536

/// Memory of another device on the bus, such as a GPU. The library neither maps it nor touches it.
struct nanet_pages {
  const uint64_t* bus_addresses;  ///< of each page in turn, as the card must address it; they are copied
  size_t count;                   ///< enough for nanet_clop_bytes with `page_bytes` of 64 KiB
  uintptr_t address;  ///< of the first page, as its user knows it; buffers' pointers count from here
};

/// As nanet_register, over device pages. They must stay where they are until the stream is released.
int nanet_register_pages(nanet_device* device, int stream, const struct nanet_clop* clop,
                         const struct nanet_pages* pages);

/// Memory that another driver has exported, such as a GPU's. The library does not touch it.
struct nanet_dma_buf {
  int fd;             ///< you may close it once the stream is registered
  uint64_t offset;    ///< a multiple of 4 KiB, with nanet_clop_bytes from there on
  uintptr_t address;  ///< of that place, as its user knows it; buffers' pointers count from here
};

/// As nanet_register, over a dma-buf, which stays pinned until the stream is released. A card on PCIe must be
/// bound to the nanet driver. A simulated card or a network interface needs one that the CPU can map.
int nanet_register_dma_buf(nanet_device* device, int stream, const struct nanet_clop* clop,
                           const struct nanet_dma_buf* dma_buf);

struct nanet_packet {
  const void* payload;  ///< only for the length of the call, and not aligned
  uint32_t bytes;
  uint16_t port;         ///< the UDP destination
  uint16_t source_port;  ///< 0 on a card
  uint32_t source_ip;    ///< with its first byte highest; 0 on a card
  uint32_t sender;       ///< as in a nanet_datagram
  uint32_t stamp;        ///< likewise
  uint32_t worker;       ///< below NANET_MAX_WORKERS; on a card, the link
};

typedef void (*nanet_packet_function)(void* context, const struct nanet_packet* packet);

/// Starts the raw stream, with a function that gets each datagram in the place of buffers. Go on calling
/// nanet_wait, which gives no raw buffer, and end the stream as usual. On a network interface the workers
/// call the function, all at once, with no copy; one worker's calls follow one another. On a card, nanet_wait
/// calls it, for the records of `clop`, which may be null. It may not call this library.
int nanet_register_function(nanet_device* device, nanet_packet_function function, void* context,
                            const struct nanet_clop* clop);

/// Closes the open buffer and stops the stream. Its last buffers can still be waited for.
int nanet_stop(nanet_device* device, int stream);
/// Stops the stream, takes its memory from the card and checks its guard bytes. Its buffers are then gone.
int nanet_release(nanet_device* device, int stream);
int nanet_check_guards(nanet_device* device, int stream);

/// In core clocks of 6.4 ns; they wrap.
struct nanet_stamps {
  uint32_t opened;   ///< the first record had arrived
  uint32_t arrived;  ///< the last had
  uint32_t closed;
  uint32_t routed;   ///< the footer reached the rdma
  uint32_t written;  ///< the data had gone to the memory port
};

struct nanet_buffer {
  const void* data;
  const uint32_t* index;  ///< each record's offset in `data`
  uint32_t bytes;
  uint32_t records;
  uint32_t first;    ///< the number of its first record; dropped records have numbers too
  uint32_t dropped;  ///< records, since the stream's last buffer
  uint32_t stream;   ///< a nanet_stream, or a nanet_km3_stream
  uint32_t place;    ///< in the CLOP
  uint32_t reason;   ///< a nanet_reason
  uint32_t faults;   ///< nanet_fault bits: unless zero, some of the data was not written
  uint64_t fault_address;
  uint64_t ticket;  ///< by which nanet_give_back knows it
  struct nanet_stamps stamps;
  double unit_mm;  ///< of the ring stream: the true length that a ring's x, y and r count; 0.25 by default
  /// Of the ring stream: not 0 if its records' `lines` have been filled in, by the card or by nanet_decide.
  uint32_t decided;
};

#define NANET_ANY (-1)
#define NANET_FOREVER UINT64_MAX

/// Takes the oldest buffer of a stream, or of NANET_ANY. Time-outs run on the card's time.
int nanet_wait(nanet_device* device, int stream, uint64_t timeout_ns, struct nanet_buffer* buffer);
/// In any order; but the card fills buffers in turn, so it cannot pass one that is still held.
int nanet_give_back(nanet_device* device, const struct nanet_buffer* buffer);

/// Since the stream was registered. For NANET_SENT, records are messages, `dropped` of them failed, and
/// `buffers` and `free` count descriptors.
struct nanet_totals {
  uint64_t completions;
  uint64_t records;
  uint64_t bytes;
  uint64_t dropped;  ///< with those after the last buffer, once the stream has stopped
  uint32_t faults;   ///< every nanet_fault bit that was seen
  uint32_t buffers;
  uint32_t free;  ///< that the card may fill
  uint32_t held;  ///< taken, and not given back
};

int nanet_read_totals(nanet_device* device, int stream, struct nanet_totals* totals);

/// For bindings, whose views may outlive a stream: a CLOP's memory, if it is the library's, stays readable
/// until nanet_end_lease, whatever becomes of the device.
struct nanet_lease {
  const void* memory;
  size_t bytes;
  uint64_t ticket;
};

int nanet_lease_memory(nanet_device* device, int stream, struct nanet_lease* lease);
int nanet_end_lease(uint64_t ticket);

// Sending

/// A datagram for the link's `stack.destination`. On KM3link it is slow control for the link's floor, of 1 to
/// NANET_SLOW_CONTROL_SLOT_BYTES bytes and with a port of 0, and the link must be up.
struct nanet_message {
  const void* payload;
  size_t bytes;  ///< up to NANET_MAX_PAYLOAD_BYTES
  uint16_t port;
  uint16_t link;
};

/// Copies messages into the transmit ring, and waits only for room there. If one is wrong, none is sent.
/// After NANET_AGAIN, `accepted`, which may be null, says how many were taken.
int nanet_send(nanet_device* device, const struct nanet_message* messages, size_t count, uint64_t timeout_ns,
               size_t* accepted);
/// Waits for the sent event of every message. NANET_NOT_SENT if any has failed since the last flush.
int nanet_flush(nanet_device* device, uint64_t timeout_ns);

/// Waits until a KM3link is up, and gives the time to its floor and back, in steps of 1.25 ns.
int nanet_round_trip(nanet_device* device, unsigned link, uint64_t timeout_ns, double* nanoseconds);

// The trigger, for rings that the host has found

/// Holds ring records against the card's menu and its `primitives.min_rings` and `min_electrons`. `decided`
/// becomes a copy of `rings` with each record's `lines` filled in. It is the library's, and lasts until the
/// next such call, the reset or the close. `events` are the same events, for their hits, and may be null if
/// no line cuts on those. If `rings` is null, every event has none. It selects nothing: every record is
/// copied.
int nanet_decide(nanet_device* device, const struct nanet_buffer* events, const struct nanet_buffer* rings,
                 struct nanet_buffer* decided);
/// That call's counts since the open, named as the card's own under `trigger`. As nanet_read_counters.
int nanet_read_decision_counters(nanet_device* device, struct nanet_counter* counters, size_t capacity,
                                 size_t* count);

/// Sends the primitives of accepted events to a UDP port as MTP packets, by the card's `primitives.*`
/// settings. While a line of the menu is enabled, the records' `lines` say which those are, and a buffer that
/// is not `decided` is refused. The last record's frame stays open for the next call, unless the buffer
/// ended a burst; a null `rings` closes it. NANET_AGAIN if packets found no room in time: their primitives
/// are dropped and counted, and later calls in the burst send their headers.
int nanet_send_primitives(nanet_device* device, const struct nanet_buffer* rings, uint16_t port,
                          uint64_t timeout_ns);

/// Of that call, since the open. The last four count drops.
struct nanet_primitive_totals {
  uint64_t frames;
  uint64_t primitives;
  uint64_t leaps;           ///< lulls of over 1.6 ms, whose empty frames were not sent
  uint64_t late;            ///< primitives whose frame had been closed
  uint64_t surplus;         ///< primitives whose frame had 255 already
  uint64_t blocked_frames;  ///< found no room; one whose header is sent later moves to `frames`
  uint64_t blocked_primitives;
};

int nanet_read_primitive_totals(nanet_device* device, struct nanet_primitive_totals* totals);

// RDMA puts, on a card with APElink. docs/how-to/puts.md shows their use.

/// Memory that this node's puts may read. If it is exposed, any node that knows its key may write it.
struct nanet_region {
  void* memory;
  size_t bytes;
  uint32_t key;     ///< 0 unless it is exposed
  uint64_t ticket;  ///< by which nanet_release_region knows it
};

/// `memory` is the caller's, aligned to 4 KiB, or null for the library's, which is zeroed. Up to
/// NANET_MAX_EXPOSED regions may be exposed.
int nanet_register_region(nanet_device* device, void* memory, size_t bytes, int exposed,
                          struct nanet_region* region);
/// When it returns, no put can write the memory any more. It is refused while a put of this node reads it.
int nanet_release_region(nanet_device* device, const struct nanet_region* region);

struct nanet_node {
  uint8_t x, y, z;
};

struct nanet_put_request {
  const void* data;  ///< in a region, or in a buffer that is held; aligned to NANET_PUT_UNIT
  size_t bytes;      ///< a multiple of NANET_PUT_UNIT, below 4 GiB; may be 0
  struct nanet_node node;
  uint32_t key;     ///< of a region that is exposed there
  uint64_t offset;  ///< in that region; a multiple of NANET_ALIGNMENT
  uint32_t tag;     ///< any value, for both events
};

/// Queues puts, and waits only for room in their ring. If one is wrong, none is queued. After NANET_AGAIN,
/// `accepted`, which may be null, says how many were. Nothing is copied, so leave the data alone until its
/// sent event. A buffer may be given back at once: the card gets it when its puts have ended.
int nanet_put(nanet_device* device, const struct nanet_put_request* requests, size_t count,
              uint64_t timeout_ns, size_t* accepted);

struct nanet_put_event {
  const void* data;  ///< here; null if the put was refused here, or its region has been released since
  size_t bytes;
  struct nanet_node node;  ///< at the other end
  uint32_t key;
  uint64_t offset;
  uint32_t tag;
  uint32_t outcome;  ///< a nanet_put_outcome
  uint32_t stamp;    ///< in this card's core clocks
};

/// Takes the outcome of this node's oldest put. NANET_END if there is no such put.
int nanet_wait_sent(nanet_device* device, uint64_t timeout_ns, struct nanet_put_event* event);
/// Waits for all this node's puts, and takes their sent events. NANET_NOT_SENT if any of those has failed.
int nanet_flush_puts(nanet_device* device, uint64_t timeout_ns);

/// While so many received events wait to be taken, the card refuses puts.
#define NANET_MAX_RECEIVED 1024

/// Takes the event of the oldest put that has been written here, or refused.
int nanet_wait_received(nanet_device* device, uint64_t timeout_ns, struct nanet_put_event* event);

#ifdef __cplusplus
}
#endif

#endif
