// What the card writes into memory and reads from it. The kernels and the host library share this file.
// Everything is little-endian.
#ifndef NANET_LAYOUT_H
#define NANET_LAYOUT_H

#include <stdint.h>

/// Addresses that are given to the card are multiples of this many bytes.
#define NANET_ALIGNMENT 32
#define NANET_MAX_BUFFERS 1024
#define NANET_MAX_DESCRIPTORS 1024
#define NANET_MAX_PAYLOAD_BYTES 8972
#define NANET_MAX_RINGS 7
#define NANET_MAX_SCORES 4
/// A score of 1 is so many steps.
#define NANET_SCORE_STEPS 1024

/// The first three have a CLOP each.
enum nanet_stream { NANET_RAW, NANET_EVENTS, NANET_RINGS, NANET_SENT };

/// What the three CLOPs hold on a card with KM3link. Its footers number them from 0.
enum nanet_km3_stream { NANET_OPTICAL = 8, NANET_HYDROPHONE, NANET_SLOW_CONTROL };

/// Why a buffer was closed.
enum nanet_reason {
  NANET_FULL,       ///< the next record would not fit, or the index is full
  NANET_TIMED_OUT,  ///< its gathering time ran out
  NANET_BURST,      ///< a burst began, or was flushed
  NANET_GAP,        ///< the next record was dropped: a buffer's records have consecutive numbers
  NANET_STOPPING,   ///< the stream is being stopped
  NANET_STOPPED     ///< the stream has stopped. This completion has no buffer, and is the stream's last
};

/// Bits of a completion's `faults`.
enum nanet_fault {
  NANET_UNMAPPED = 1,        ///< an address had no page, and nothing was written or read there
  NANET_READ_FAILED = 2,     ///< the memory refused a read
  NANET_BAD_DESCRIPTOR = 4,  ///< its size, link or alignment is wrong
  NANET_CANCELLED = 8        ///< transmit was stopped before the datagram could go
};

/// A raw record is this header, then the payload, padded with zeros to NANET_ALIGNMENT.
struct nanet_datagram {
  uint16_t bytes;  ///< of payload
  uint16_t port;   ///< the UDP destination
  uint8_t link;
  uint8_t reserved[3];
  uint32_t stamp;   ///< the cycle in which its last byte reached the tcl
  uint32_t sender;  ///< 1 + the board whose `multistream.source` it came from, or 0
  uint32_t unused[4];
};

/// Lengths count 1/4 mm times the scale: the `unit_mm` of their nanet_buffer.
struct nanet_ring {
  int16_t x;
  int16_t y;
  uint16_t r;
  uint8_t hits;
  uint8_t quality;  ///< the hits' mean distance from the circle, in quarters of that unit
};

/// The record of the ring stream. That of the event stream is an M2EGP event, unpadded.
struct nanet_ring_event {
  uint32_t event;  ///< its number in the event stream
  uint32_t timestamp;
  uint8_t fine;
  uint8_t count : 7;  ///< up to NANET_MAX_RINGS
  uint8_t cut : 1;    ///< the rings were sought among 64 of its hits
  uint8_t flags;      ///< the event's
  uint8_t lines;      ///< of the menu, that fired. With no menu, 1 if the event is accepted
  uint32_t stamp;     ///< the cycle in which it reached the tcl
  struct nanet_ring rings[NANET_MAX_RINGS];  ///< zero from `count` on
  int16_t scores[NANET_MAX_SCORES];          ///< the classifier's, or zeros
};

#define NANET_OPTICAL_MODULES 6
#define NANET_HYDROPHONES 2
#define NANET_OPTICAL_SLOT_BYTES 128
#define NANET_HYDROPHONE_SLOT_BYTES 32
#define NANET_SLOW_CONTROL_SLOT_BYTES 64

/// A record of KM3link is this header, then what one slot of a frame held, padded with zeros to 16 bytes.
struct nanet_slot {
  uint64_t time;    ///< the floor's clock as the frame began, in symbols of 12.5 ns
  uint32_t offset;  ///< the bytes that this source gave before, lost ones included; wraps
  uint8_t bytes;    ///< never 0
  uint8_t life;     ///< changes when the floor is reset, and its offsets begin again at 0
  uint8_t source;   ///< optical modules are 0 to 5, hydrophones 6 and 7, and slow control is 8
  uint8_t link;
};

/// The source's half of a completion. Stamps count core clocks, and wrap.
///
/// For NANET_SENT, `records` descriptors from number `first` on are done with, and `dropped` of them failed.
struct nanet_footer {
  uint32_t bytes;    ///< in the buffer
  uint32_t records;  ///< in the buffer, and 32-bit offsets in its index
  uint32_t first;    ///< the number of its first record; dropped records have numbers too
  uint32_t dropped;  ///< records, since the stream's last completion
  uint16_t buffer;   ///< its place in the CLOP
  uint8_t stream;    ///< a nanet_stream
  uint8_t reason;    ///< a nanet_reason; for NANET_SENT, nanet_fault bits
  uint32_t opened;   ///< when the first record had arrived
  uint32_t arrived;  ///< when the last had
  uint32_t closed;
};

/// An entry of the event queue.
struct nanet_completion {
  struct nanet_footer footer;
  uint64_t fault_address;  ///< the first virtual address that failed, since the stream's last completion
  uint32_t faults;         ///< nanet_fault bits
  uint32_t routed;         ///< when the footer reached the rdma
  uint32_t written;        ///< when the data had gone to the memory port, and this entry followed
  uint32_t unused[2];
  uint32_t sequence;  ///< 1 for the first entry after dma.enable rises. Written last, so wait for this
};

/// An entry of the transmit ring.
struct nanet_descriptor {
  uint64_t address;  ///< of the payload; virtual
  uint16_t bytes;
  uint16_t port;  ///< the UDP destination
  uint8_t link;
  uint8_t reserved[3];
};

#define NANET_MAX_PUTS 1024
#define NANET_MAX_EXPOSED 64
/// A put's length, and the address of its data, are multiples of this many bytes.
#define NANET_PUT_UNIT 4

/// What became of a put. The four after the first are refusals, by the card that received it.
enum nanet_put_outcome {
  NANET_PUT_DONE,
  NANET_PUT_NO_BUFFER,       ///< no buffer there has its key
  NANET_PUT_OUTSIDE,         ///< it would end past its buffer
  NANET_PUT_NO_ROOM,         ///< the host there has too many received events to take
  NANET_PUT_BROKEN,          ///< one of its packets was missing or malformed
  NANET_PUT_NO_NODE,         ///< its node is outside the torus
  NANET_PUT_TIMED_OUT,       ///< it may have arrived, or may yet
  NANET_PUT_UNREADABLE,      ///< its descriptor or its data could not be read
  NANET_PUT_BAD_DESCRIPTOR,  ///< its address, offset or length is not aligned
  NANET_PUT_CANCELLED        ///< the card was stopped; it too may arrive
};

/// An entry of the ring of puts.
struct nanet_put_descriptor {
  uint64_t address;  ///< of the data; virtual
  uint64_t offset;   ///< in the remote buffer; a multiple of NANET_ALIGNMENT
  uint32_t bytes;
  uint32_t key;
  uint32_t tag;
  uint16_t node;  ///< z << 8 | y << 4 | x
  uint16_t reserved;
};

/// No nanet_stream has one of these values.
enum nanet_put_kind { NANET_PUT_SENT = 16, NANET_PUT_RECEIVED, NANET_PUT_LOADED };

/// Stands in a completion's footer, with `kind` in the place of `stream`. Only NANET_PUT_RECEIVED repeats the
/// descriptor: sent events come in the order of theirs.
struct nanet_put_report {
  uint64_t offset;
  uint32_t bytes;
  uint32_t key;
  uint16_t node;    ///< that sent it
  uint8_t kind;     ///< a nanet_put_kind
  uint8_t outcome;  ///< a nanet_put_outcome
  uint32_t tag;
  uint32_t number;  ///< among its sender's puts; 24 bits
  uint32_t stamp;
};

/// A virtual address is `size << NANET_PAGE_SIZE_BIT | page << NANET_PAGE_SHIFT(size) | offset`. Pages of all
/// sizes are numbered in one table, of 64-bit entries: `bus address | size << 1 | NANET_PAGE_VALID`.
enum nanet_page_size { NANET_PAGE_4K, NANET_PAGE_64K, NANET_PAGE_2M };
#define NANET_PAGE_SHIFT(size) ((size) == NANET_PAGE_4K ? 12 : (size) == NANET_PAGE_64K ? 16 : 21)
#define NANET_PAGE_SIZE_BIT 40
#define NANET_PAGE_NUMBER_BITS 19
#define NANET_PAGE_VALID 1
/// The card reads the table in aligned lines of this many entries.
#define NANET_PAGES_PER_LINE 8

#endif
