// The front of many boards' queues, kept in order.
#pragma once

#include "event_merger/heads.hpp"

namespace nanet {
namespace merger {

/// Does the job of FewHeads with two comparators a board. Each board has two slots, which take turns as its
/// head. One new entry a clock is compared with all slots, and the answers are kept.
///
/// That takes four clocks from when its slot fell free. So it gives a word a clock only while the words come
/// from different boards.
template <unsigned Boards>
class ManyHeads {
 public:
  using Mask = ap_uint<Boards>;

  RuledEntry head(unsigned board) const { return head_slot_[board] ? slots_[board][1] : slots_[board][0]; }
  RuledEntry next(unsigned board) const { return head_slot_[board] ? slots_[board][0] : slots_[board][1]; }
  Mask has_next() const { return ranked_; }

  /// If wild times run in a circle, no head is the earliest. The next clock then takes the lowest board.
  Mask earliest(const Mask& boards, const Mask& timed) const {
    const Mask untimed = in_circle_ ? boards : Mask(boards & ~timed);
    Mask first = 0;
    for (unsigned board = 0; board < Boards; ++board) {
      Mask earlier = 0;
      for (unsigned other = 0; other < Boards; ++other) {
        if (other != board) earlier[other] = other < board ? heads_[other][board] : !heads_[board][other];
      }
      first[board] = (earlier & boards) == 0;
    }
    return untimed != 0 ? Mask(lowest(untimed)) : Mask(first & boards);
  }

  /// Whether `earliest` gave the answer.
  bool decide(const Mask& boards, const Mask& earliest) {
    in_circle_ = boards != 0 && earliest == 0;
    return !in_circle_;
  }

  void advance(const Mask& boards, hls::stream<RuledEntry> (&queues)[Boards]) {
#pragma HLS ARRAY_PARTITION variable = heads_ complete dim = 0
#pragma HLS ARRAY_PARTITION variable = not_later_ complete dim = 0
    if (boards != 0) order_heads(boards);
    if (compared_ != 0) rank();
    ranked_ = (ranked_ & ~boards) | compared_;
    fetch();
    const Mask unpicked = unpicked_ | fill(queues);
    picked_ = lowest(unpicked);
    unpicked_ = unpicked & ~picked_;
    vacant_ |= boards;
    head_slot_ ^= boards;
  }

 private:
  /// Returns the boards whose free slots were filled.
  Mask fill(hls::stream<RuledEntry> (&queues)[Boards]) {
    Mask filled = 0;
    for (unsigned board = 0; board < Boards; ++board) {
      if (!vacant_[board] || queues[board].empty()) continue;
      const RuledEntry entry = queues[board].read();
      if (head_slot_[board]) slots_[board][0] = entry;
      if (!head_slot_[board]) slots_[board][1] = entry;
      filled[board] = true;
    }
    vacant_ &= Mask(~filled);
    return filled;
  }

  void fetch() {
    new_time_ = 0;
    for (unsigned board = 0; board < Boards; ++board) {
      new_time_ |= picked_[board] ? next(board).entry.time : Instant(0);
      above_new_[board] = (picked_ & ((1U << board) - 1)) != 0;
    }
    compared_ = picked_;
  }

  /// A slot that is empty, or not ranked yet, gets a wrong answer now and the right one in its own turn.
  void rank() {
    for (unsigned board = 0; board < Boards; ++board) {
      for (unsigned slot = 0; slot < 2; ++slot) {
        // Of equal times the lower board's is first.
        const Instant lead = slots_[board][slot].entry.time + ~new_time_ + ap_uint<1>(above_new_[board]);
        const bool new_is_first = !lead[Instant::width - 1];
        for (unsigned other = 0; other < Boards; ++other) {
          for (unsigned new_slot = 0; new_slot < 2; ++new_slot) {
            if (other == board || !compared_[other] || head_slot_[other] == new_slot) continue;
            if (other < board) not_later_[other][board][new_slot][slot] = new_is_first;
            if (other > board) not_later_[board][other][slot][new_slot] = !new_is_first;
          }
        }
      }
    }
  }

  /// `replaced` is known late in the clock, so it steers only the last choice.
  void order_heads(const Mask& replaced) {
    for (unsigned one = 0; one < Boards; ++one) {
      for (unsigned other = one + 1; other < Boards; ++other) {
        const auto& known = not_later_[one][other];
        const auto of = [&](bool one_moves, bool other_moves) {
          const bool row = head_slot_[one] != one_moves, column = head_slot_[other] != other_moves;
          return row ? (column ? known[1][1] : known[1][0]) : (column ? known[0][1] : known[0][0]);
        };
        const bool both = of(true, true), only_one = of(true, false), only_other = of(false, true);
        bool& result = heads_[one][other];
        result =
            replaced[one] ? (replaced[other] ? both : only_one) : (replaced[other] ? only_other : result);
      }
    }
  }

  RuledEntry slots_[Boards][2];
  Mask head_slot_ = 0;

  // The slot behind each head goes through these in turn.
  Mask vacant_ = all_of(Boards);
  Mask unpicked_ = 0;
  Mask picked_ = 0;    ///< one bit, or none
  Mask compared_ = 0;  ///< the same
  Mask ranked_ = 0;

  Instant new_time_ = 0;  ///< of the entry that is compared
  Mask above_new_ = 0;    ///< the boards with a higher number than its own

  // Whether the lower board's time is not later than the higher board's.
  bool not_later_[Boards][Boards][2][2] = {};  ///< by their slots
  bool heads_[Boards][Boards] = {};
  bool in_circle_ = false;
};

template <unsigned Boards>
using Heads = std::conditional_t<Boards <= kFewBoards, FewHeads<Boards>, ManyHeads<Boards>>;

}  // namespace merger
}  // namespace nanet
