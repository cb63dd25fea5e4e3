// The SRS decoder's settings and counters. docs/reference/blocks/srs.md describes each.
#pragma once

#include "srs/format.hpp"
#include "time_sorter/ports.hpp"

namespace nanet {

struct SrsSettings {
  Lateness lateness = 0;

  /// A hit of offset -1 may follow one of offset 0, so the two can lie two turns of the BCID apart.
  static SrsSettings after_reset() { return {2 * srs::kBcidClocks}; }
};

struct SrsFrameCounters {
  Counter packets = 0;
  Counter gaps = 0;
  Counter skipped = 0;
  Counter restarts = 0;
  struct Drops {
    Counter bad_length = 0;
    Counter wrong_format = 0;
    Counter out_of_turn = 0;
  } dropped;
};

struct SrsRecordCounters {
  Counter hits = 0;
  Counter markers = 0;
  Counter unused_markers = 0;
  struct Drops {
    Counter foreign_hit = 0;
    Counter untimed_hit = 0;
    Counter invalid_offset_hit = 0;
  } dropped;
};

struct SrsCounters {
  SrsFrameCounters frames;
  SrsRecordCounters records;
  TimeSorterCounters sorter;
};

}  // namespace nanet
