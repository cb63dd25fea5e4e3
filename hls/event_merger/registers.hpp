// What the event merger is told, and what it counts.
#pragma once

#include "common/types.hpp"

namespace nanet {

using BoardMask = ap_uint<kBoards>;  ///< bit b is board b

struct EventMergerSettings {
  ap_uint<16> window;  ///< fine units
  BoardMask enabled;
  Cycles timeout;
};

struct IntakeDrops {
  Counter disabled_fragment;   ///< its board is not enabled
  Counter unordered_fragment;  ///< earlier than its own board's last fragment or horizon
};

struct IntakeCounters {
  Counter fragments;  ///< received, those dropped included
  IntakeDrops dropped;
};

struct SorterCounters {
  Counter timeouts[kBoards];  ///< times that the merger stopped waiting for this board
};

struct CollectorDrops {
  Counter late_fragment;  ///< its event had closed
};

struct CollectorCounters {
  Counter events;
  Counter truncated;  ///< events that had over 255 hits
  CollectorDrops dropped;
};

struct EventMergerCounters {
  IntakeCounters intake[kBoards];
  SorterCounters sorter;
  CollectorCounters collector;
};

/// In EventHeader::flags: the event had over 255 hits, and holds the first 255.
constexpr unsigned kEventTruncated = 1U << 0;

}  // namespace nanet
