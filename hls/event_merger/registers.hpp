// What the event merger is told, and what it counts.
#pragma once

#include "common/types.hpp"

namespace nanet {

using BoardMask = ap_uint<kBoards>;  ///< bit b is board b

using PacketCount =
    ap_uint<12>;  ///< wraps, but counts further than a decoder and the merger can hold packets

using BoardChannel = ap_uint<9>;  ///< a board's own number for a channel
static_assert(1U << BoardChannel::width == kChannelsPerBoard, "a board's channels are a channel's low bits");

/// A write to one board's mask.
struct MaskBit {
  BoardChannel channel;
  bool masked;
};

struct IntakeSettings {
  ap_int<16> offset;  ///< added to the board's times; fine units
};

struct EventMergerSettings {
  ap_uint<16> window;  ///< fine units
  BoardMask enabled;
  Cycles timeout;
  IntakeSettings intake[kBoards];
};

struct IntakeDrops {
  Counter disabled_fragment;   ///< its board is not enabled
  Counter unordered_fragment;  ///< earlier than its own board's last fragment or horizon
  Counter masked_hit;
  Counter masked_fragment;  ///< it had hits, and all were masked
};

struct IntakeCounters {
  Counter fragments;   ///< received, those dropped included
  Counter steps_back;  ///< times that the board's time went back, and was followed
  IntakeDrops dropped;
};

struct SorterCounters {
  Counter timeouts[kBoards];  ///< waits for this board that ran out
  Counter restarts;           ///< times that it began time again by itself, because the boards had
};

struct CollectorDrops {
  Counter late_fragment;      ///< its event had closed
  Counter misdated_fragment;  ///< its board's time had jumped, and no other board's had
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
  Counter cut_short[kBoards];  ///< waits for this board that a full queue ended before the time-out
};

}  // namespace nanet
