// libnanet_tristan: the four modes of KATRIN's TRISTAN detector, as a packet function for libnanet, and a
// generator of their traffic. docs/how-to/tristan.md is its manual. Calls return a nanet_status.
#ifndef NANET_TRISTAN_H
#define NANET_TRISTAN_H

#include "nanet.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NANET_TRISTAN_CHANNELS_IN_TILE 166
#define NANET_TRISTAN_MAX_TILES 21
#define NANET_TRISTAN_MIN_HISTOGRAMS 4
#define NANET_TRISTAN_MAX_HISTOGRAMS 10
#define NANET_TRISTAN_BINS 32768
#define NANET_TRISTAN_EVENT_BYTES 16
#define NANET_TRISTAN_DATAGRAM_BYTES 3392

/// Why this thread's latest call failed. Valid until its next call.
const char* nanet_tristan_error(void);

enum nanet_tristan_mode {
  NANET_TRISTAN_WAVEFORM,
  NANET_TRISTAN_LIST_WAVE,
  NANET_TRISTAN_LIST,
  NANET_TRISTAN_HISTOGRAM
};

struct nanet_tristan_detector {
  uint32_t mode;        ///< a nanet_tristan_mode
  uint32_t tiles;       ///< 1 to NANET_TRISTAN_MAX_TILES
  uint32_t histograms;  ///< of each channel, 4 to 10
};

typedef struct nanet_tristan nanet_tristan;

/// `memory_bytes` is the room for the modes that record. All memory is in place when this returns.
int nanet_tristan_open(const struct nanet_tristan_detector* detector, uint64_t memory_bytes,
                       nanet_tristan** tristan);
/// Release the stream that feeds it first.
int nanet_tristan_close(nanet_tristan* tristan);

/// For nanet_register_function, with a nanet_tristan as its context.
void nanet_tristan_take(void* tristan, const struct nanet_packet* packet);
/// The same for `count` payloads of one size that follow one another in memory, as worker 0.
int nanet_tristan_take_all(nanet_tristan* tristan, const void* payloads, uint32_t bytes, size_t count);

/// A waveform counts as one event. The four after `kept` count the events that were not.
struct nanet_tristan_counts {
  uint64_t datagrams;
  uint64_t bad_length;  ///< datagrams that cannot be of this mode
  uint64_t kept;
  uint64_t bad_channel;
  uint64_t bad_class;
  uint64_t full_bin;
  uint64_t no_memory;
  uint64_t gaps;         ///< times that a sender's ids did not follow on
  uint64_t skipped_ids;  ///< in those gaps, each modulo 65,536
};

int nanet_tristan_read_counts(nanet_tristan* tristan, struct nanet_tristan_counts* counts);
/// By channel, class and bin. They last until the close.
int nanet_tristan_read_histograms(nanet_tristan* tristan, const uint32_t** bins);

/// What a datagram of a waveform mode had before its samples.
struct nanet_tristan_head {
  uint8_t bytes[NANET_TRISTAN_EVENT_BYTES];  ///< an event, or a waveform's 8 bytes and then zeros
  uint32_t samples;
};

/// A part of the recording, all from one worker.
struct nanet_tristan_chunk {
  const void* data;  ///< events as they came, or samples
  size_t bytes;
  const struct nanet_tristan_head* heads;  ///< last first
  size_t count;                            ///< of heads
};

/// Gives the oldest full chunk, or NANET_AGAIN, and takes back the one before. Only one thread may call it.
int nanet_tristan_next_chunk(nanet_tristan* tristan, struct nanet_tristan_chunk* chunk);
/// Once the stream has ended: the chunks that are partly filled count as full.
int nanet_tristan_finish(nanet_tristan* tristan);

/// Random channels, classes and energies. A datagram depends only on this and on its number.
struct nanet_tristan_traffic {
  struct nanet_tristan_detector detector;
  uint32_t bytes;  ///< of a datagram; a multiple of 16, up to NANET_MAX_PAYLOAD_BYTES
  uint64_t seed;
};

int nanet_tristan_generate(const struct nanet_tristan_traffic* traffic, uint64_t first, size_t count,
                           void* payloads);

typedef struct nanet_tristan_sender nanet_tristan_sender;

/// `ip` has its first byte highest.
int nanet_tristan_connect(const struct nanet_tristan_traffic* traffic, uint32_t ip, uint16_t port,
                          nanet_tristan_sender** sender);
/// Sends the next datagrams: `rate` a second since the first call, or with 0 as fast as it can.
int nanet_tristan_send(nanet_tristan_sender* sender, uint64_t count, double rate);
int nanet_tristan_disconnect(nanet_tristan_sender* sender);

#ifdef __cplusplus
}
#endif

#endif
