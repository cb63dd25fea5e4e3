// libnanet_offload: the card's decoders, merger and ring finder, on the CPU. Like a card, it is built for one
// detector. docs/reference/offload.md is its manual.
//
// It takes and gives buffers in the card's formats, and its results are the card's, bit for bit. Calls return
// a nanet_status. Any thread may make any call; those on one handle take turns.
#ifndef NANET_OFFLOAD_H
#define NANET_OFFLOAD_H

#include "nanet.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Why this thread's latest call failed. Valid until its next call.
const char* nanet_offload_error(void);

typedef struct nanet_offload nanet_offload;

/// NA62's. A library has `build.boards` times `build.channels_per_board`.
#define NANET_CHANNELS 2048
#define NANET_MAX_THREADS 256

enum nanet_search { NANET_TRIPLETS, NANET_HISTOGRAM };

/// A member that is left at zero takes its default.
struct nanet_offload_options {
  uint32_t threads;  ///< 1; those that find rings, the caller's included
  uint32_t search;   ///< a nanet_search
  /// The best that this processor has; or "baseline", "avx2" or "avx512". It changes no result.
  const char* instructions;
};

/// `options` may be null. The settings are those of a card after reset, with no geometry and no mask.
int nanet_offload_open(const struct nanet_offload_options* options, nanet_offload** offload);
int nanet_offload_close(nanet_offload* offload);
/// With the defaults filled in. `instructions` is valid for ever.
int nanet_offload_read_options(nanet_offload* offload, struct nanet_offload_options* options);

// Settings and counters. They are the card's, under `multistream.table_*`, `decompressor[*]`,
// `hit_decoder[*]`, `time_sorter`, `event_merger`, `ring_reco` and `units`, and `build` has the detector's
// sizes. These calls do as libnanet's of the same names.

int nanet_offload_set(nanet_offload* offload, const char* name, int64_t value);
int nanet_offload_get(nanet_offload* offload, const char* name, int64_t* value);
/// Copies every such setting from a card that has at least this library's boards. The geometry and the mask
/// cannot be read back from it.
int nanet_offload_follow(nanet_offload* offload, nanet_device* device);
int nanet_offload_read_counters(nanet_offload* offload, struct nanet_counter* counters, size_t capacity,
                                size_t* count);
int nanet_offload_list_own_registers(nanet_offload* offload, struct nanet_own_register* registers,
                                     size_t capacity, size_t* count);
int nanet_offload_load_geometry(nanet_offload* offload, const struct nanet_tube* tubes, size_t count);
int nanet_offload_load_geometry_file(nanet_offload* offload, const char* path);
int nanet_offload_mask(nanet_offload* offload, const uint32_t* channels, size_t count, int masked);

/// What the geometry and the mask hold for a channel. Lengths count 1/4 mm times the scale.
struct nanet_channel {
  int16_t x;
  int16_t y;
  uint8_t mapped;
  uint8_t masked;
};

/// Gives up to `capacity` channels, from 0 up, and says how many there are.
int nanet_offload_list_channels(nanet_offload* offload, struct nanet_channel* channels, size_t capacity,
                                size_t* count);
/// The same, with zeros for the channels that the library lacks. One that has more refuses.
int nanet_offload_read_channels(nanet_offload* offload, struct nanet_channel channels[NANET_CHANNELS]);

// Merging. Each call gives the events that it closed, which may be none, as a buffer of the event stream.
// That buffer is the library's, and lasts until the next of these three calls. Do not give it back to a card.

/// Takes a buffer of the raw stream, which may be given back as soon as this returns. Time-outs run on its
/// records' stamps. One that closed with NANET_BURST or NANET_STOPPING ends the burst, as a flush does.
int nanet_offload_merge(nanet_offload* offload, const struct nanet_buffer* raw, struct nanet_buffer* events);
/// Says that no datagram has come for so long since the last, so that time-outs run while the boards are
/// silent.
int nanet_offload_idle(nanet_offload* offload, uint64_t nanoseconds, struct nanet_buffer* events);
/// Ends the burst: all that waits is merged, and what comes next may begin at any time and sequence number.
int nanet_offload_flush(nanet_offload* offload, struct nanet_buffer* events);

/// Takes a buffer of the event stream, from a card or from a merge, and gives one of the ring stream that
/// lasts until the next such call. With a null `index`, `data` is an M2EGP file and `records` is ignored.
/// The records' `lines` and `scores` are zero: nanet_decide applies the card's trigger to them.
int nanet_offload_find_rings(nanet_offload* offload, const struct nanet_buffer* events,
                             struct nanet_buffer* rings);

/// Time spent since the open, by the wall clock.
struct nanet_offload_times {
  uint64_t merging_ns;
  uint64_t finding_ns;
  uint64_t finding_threads_ns;  ///< summed over the threads
};

int nanet_offload_read_times(nanet_offload* offload, struct nanet_offload_times* times);

#ifdef __cplusplus
}
#endif

#endif
