// The merger's limits, in plain integers, which the host's software shares.
#pragma once

#include "common/constants.hpp"

namespace nanet {
namespace merger {

/// Words of the fragment stream that one board's queue holds. The default time-out at 10 MHz, with all 20
/// hits of each event on one board, takes 6000.
constexpr unsigned kQueueWords = 8192;

/// A batch ends with the fragment that gives it this many words, and in any case at twice as many.
constexpr unsigned kBatchWords = 32;

/// The fill level that cuts a wait short. The rest is room for the next batch.
constexpr unsigned kCrowdedWords = kQueueWords - 2 * kBatchWords;

/// A bit for each board.
using Boards = uint8_t;
constexpr Boards kAllBoards = (1U << kBoards) - 1;

constexpr bool has(Boards boards, unsigned board) { return (boards >> board & 1) != 0; }

inline void set(Boards& boards, Boards which, bool value) {
  boards = value ? boards | which : boards & ~which;
}

/// Of a difference between two times, which may be negative.
constexpr int32_t leaps_in(uint32_t clocks) {
  static_assert(kLeapClocks == 1U << 10, "the shift rounds down");
  return static_cast<int32_t>(clocks) >> 10;
}

}  // namespace merger
}  // namespace nanet
