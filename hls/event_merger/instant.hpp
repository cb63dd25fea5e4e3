// Detector time as the merger compares it.
#pragma once

#include "common/types.hpp"
#include "event_merger/constants.hpp"

namespace nanet {
namespace merger {

using Instant = ap_uint<40>;  ///< timestamp and fine time together, in fine units; wraps
using Board = ap_uint<bits_for(kBoards - 1)>;

inline Instant instant(const Timestamp& timestamp, const FineTime& fine) {
  return Instant(timestamp) << 8 | fine;
}
inline Timestamp timestamp_of(const Instant& time) { return time >> 8; }
inline FineTime fine_of(const Instant& time) { return time; }

/// Orders two times that lie within 2^31 clocks of each other.
inline bool earlier(const Instant& time, const Instant& other) { return Instant(time - other) >> 39 != 0; }

/// Whether a time lies in the 2^30 clocks before a mark. The past is kept shorter than the future, so that
/// an old mark followed by a long jump does not make new data look late.
inline bool behind(const Instant& time, const Instant& mark) { return Instant(time - mark) >> 38 == 3; }

/// Whether a time is 2^30 clocks or more after a mark, which will soon seem to lie ahead again.
inline bool long_after(const Instant& time, const Instant& mark) {
  const ap_uint<2> quarter_turns = Instant(time - mark) >> 38;
  return quarter_turns == 1 || quarter_turns == 2;
}

struct Times {
  using Instant = merger::Instant;
  static bool earlier(const Instant& time, const Instant& other) { return merger::earlier(time, other); }
  static bool behind(const Instant& time, const Instant& mark) { return merger::behind(time, mark); }
  static bool long_after(const Instant& time, const Instant& mark) { return merger::long_after(time, mark); }
};

}  // namespace merger
}  // namespace nanet
