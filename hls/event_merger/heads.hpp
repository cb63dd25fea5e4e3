// The front of the four queues, kept in order.
#pragma once

#include <hls_stream.h>

#include "event_merger/intake.hpp"

namespace nanet {
namespace merger {

/// Each board has a head, and behind it a look-ahead entry. Every comparison that the next clock could need
/// is made while the sorter still decides which heads to replace, so no comparison follows that decision.
struct Heads {
  Entry head[kBoards];
  Entry next[kBoards];
  BoardMask has_next = 0;
  bool not_later[kBoards][kBoards] = {};  ///< of two heads, the lower board's than the higher board's

  /// One bit for the earliest head of `boards`. One whose time means nothing is earlier than all. The pairs
  /// are read as a tournament, which has a winner even if wild times run in a circle.
  BoardMask earliest(const BoardMask& boards, const BoardMask& heard) const {
    const auto beats = [&](unsigned one, unsigned other) {
      return !boards[other] || (boards[one] && (!heard[one] || (heard[other] && not_later[one][other])));
    };
    const bool zero = beats(0, 1);
    const bool two = beats(2, 3);
    const bool zero_two = beats(0, 2), zero_three = beats(0, 3), one_two = beats(1, 2),
               one_three = beats(1, 3);
    const bool low = zero ? (two ? zero_two : zero_three) : (two ? one_two : one_three);

    BoardMask winner = 0;
    winner[0] = low && zero;
    winner[1] = low && !zero;
    winner[2] = !low && two;
    winner[3] = !low && !two;
    return winner & boards;
  }

  /// Replaces the heads of `boards`, which all have a next entry, and looks ahead again.
  void advance(const BoardMask& boards, hls::stream<Entry> (&queues)[kBoards]) {
    if (boards != 0) compare(boards);
    for (unsigned board = 0; board < kBoards; ++board) {
      if (boards[board]) head[board] = next[board];
      if (!boards[board] && has_next[board]) continue;
      Entry entry;
      const bool found = queues[board].read_nb(entry);
      has_next[board] = found;
      if (found) next[board] = entry;
    }
  }

 private:
  void compare(const BoardMask& replaced) {
    for (unsigned one = 0; one < kBoards; ++one) {
      for (unsigned other = one + 1; other < kBoards; ++other) {
        bool& result = not_later[one][other];
        if (replaced[one] && replaced[other]) result = in_order(next[one], next[other]);
        if (replaced[one] && !replaced[other]) result = in_order(next[one], head[other]);
        if (!replaced[one] && replaced[other]) result = in_order(head[one], next[other]);
      }
    }
  }

  /// At equal times a note goes first, so that a gap ends before the event that starts there.
  static bool in_order(const Entry& one, const Entry& other) {
    using Key = ap_uint<Instant::width + 1>;
    const auto key = [](const Entry& entry) { return Key(Key(entry.time) << 1 | Key(!entry.note)); };
    return Key(key(other) - key(one)) >> Instant::width == 0;
  }
};

}  // namespace merger
}  // namespace nanet
