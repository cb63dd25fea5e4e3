// What the host tells the GPU about one buffer, and what it hears back.
#pragma once

#include "formats.hpp"

namespace offload::gpu {

/// Fine units on an axis that does not wrap with the timestamp, and on which each run of the boards' clocks
/// follows the one before. Its low 40 bits are the detector's time. `earlier` orders two.
using Moment = uint64_t;

/// Fragments of one packet, which are sound and in order.
struct SlicePlan {
  Moment base;    ///< with its board's offset
  uint32_t word;  ///< where they start
  uint32_t first_fragment;
  uint32_t fragments;
  uint32_t board;
};

/// The events whose windows reach into it take its flags.
struct Hole {
  Moment from, to;
  Moment carried_until;  ///< unless it is zero: so does the first event to end after `from`, if it is before
                         ///< this
  unsigned flags;
};

struct MergePlan {
  static constexpr unsigned kMostHoles = 4096;

  uint32_t slices;
  uint32_t kept_words;
  uint32_t holes;
  uint32_t fragments;  ///< those carried over, and then the slices'
  uint32_t carried;
  Moment origin;   ///< the end of the last event. Earlier fragments are late, and the others' keys count from
                   ///< here
  int key_bits;    ///< the top one marks a fragment that is dropped
  uint64_t span;   ///< in fine units
  uint64_t limit;  ///< as a key: a window that ends by then has closed
};

struct BatchTally {
  struct Board {
    unsigned masked_hit, masked_fragment;
  };

  Board board[kBoards];
  unsigned late_fragment, truncated;
  unsigned events, event_bytes;
  unsigned damaged_events;        ///< in a buffer in the GPU's memory, which is then left alone
  unsigned merged;                ///< fragments, which are the first in time order
  unsigned long long closed_end;  ///< in fine units after the origin
  unsigned carried, carried_words;
  unsigned cut_events, unmapped_hits, repeated_hits, rings;
};

}  // namespace offload::gpu
