// Detector time as the merger compares it.
#pragma once

#include "common/types.hpp"
#include "event_merger/constants.hpp"

namespace nanet {
namespace merger {

using Instant = ap_uint<40>;  ///< timestamp and fine time together, in fine units; wraps
using Board = ap_uint<2>;
static_assert(kBoards == 4, "M2EGP has four boards, and the sorter's tournament four players");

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

/// One bit for the first of `boards`, by `not_later(one, other)` for one < other. The pairs are read as a
/// tournament, which has a winner even if wild times run in a circle.
template <class NotLater>
ap_uint<kBoards> winner(const ap_uint<kBoards>& boards, const NotLater& not_later) {
  const auto beats = [&](unsigned one, unsigned other) {
    return !boards[other] || (boards[one] && not_later(one, other));
  };
  const bool zero = beats(0, 1);
  const bool two = beats(2, 3);
  const bool zero_two = beats(0, 2), zero_three = beats(0, 3), one_two = beats(1, 2), one_three = beats(1, 3);
  const bool low = zero ? (two ? zero_two : zero_three) : (two ? one_two : one_three);

  ap_uint<kBoards> first = 0;
  first[0] = low && zero;
  first[1] = low && !zero;
  first[2] = !low && two;
  first[3] = !low && !two;
  return first & boards;
}

}  // namespace merger
}  // namespace nanet
