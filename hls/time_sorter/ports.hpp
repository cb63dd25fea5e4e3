// What a decoder hands the time sorter, and what the sorter counts.
#pragma once

#include "common/burst.hpp"
#include "common/m2egp.hpp"

namespace nanet {

/// How many clocks a hit may be earlier than the newest time before it.
using Lateness = ap_uint<15>;

struct SorterInput {
  enum class Kind : unsigned char {
    kHit,
    kTime,  ///< no hit, but the board's clock has come this far
    kNote,  ///< only flags
    kEnd,   ///< the epoch has stepped: let everything out
  };

  Kind kind;
  Timestamp timestamp;
  FineTime fine;
  Channel channel;  ///< the board's own
  ap_uint<16> value;
  m2egp::Flags flags;  ///< for every event from which a hit that was lost here could be missing
  Epoch epoch;         ///< with kEnd: the new one

  static SorterInput hit(const Timestamp& timestamp, const FineTime& fine, const Channel& channel,
                         const ap_uint<16>& value, const m2egp::Flags& flags = 0) {
    return {Kind::kHit, timestamp, fine, channel, value, flags, 0};
  }
  static SorterInput time(const Timestamp& timestamp, const m2egp::Flags& flags = 0) {
    return {Kind::kTime, timestamp, 0, 0, 0, flags, 0};
  }
  static SorterInput note(const m2egp::Flags& flags) { return {Kind::kNote, 0, 0, 0, 0, flags, 0}; }
  static SorterInput end(const Epoch& epoch, const m2egp::Flags& flags = 0) {
    return {Kind::kEnd, 0, 0, 0, 0, flags, epoch};
  }
};

struct TimeFollowerCounters {
  Counter restarts = 0;
  struct Drops {
    Counter late_hit = 0;
    Counter wild_hit = 0;
  } dropped;
};

struct BlockCutterCounters {
  Counter hits = 0;
  struct Drops {
    Counter displaced_hit = 0;
  } dropped;
};

/// docs/reference/blocks/time_sorter.md describes each.
struct TimeSorterCounters {
  TimeFollowerCounters follower;
  BlockCutterCounters cutter;
  Epoch flushed = 0;
};

}  // namespace nanet
