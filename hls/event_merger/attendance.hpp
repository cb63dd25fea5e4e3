// The sorter's side of recovery: which boards it goes on without, and whose times it does not believe.
#pragma once

#include "event_merger/heads.hpp"
#include "event_merger/planner.hpp"

namespace nanet {
namespace merger {

/// While all boards are well, every one is `awaited` and `timed`, and none is `absent`.
template <unsigned Boards>
struct Attendance {
  using Mask = ap_uint<Boards>;

  Mask enabled = all_of(Boards);
  Mask awaited = all_of(Boards);
  Mask absent = 0;               ///< the merge has gone on past the head
  Mask timed = 0;                ///< the head's time means something
  Mask unsure = all_of(Boards);  ///< in a hole, so even a plain horizon must be passed on, to end it
  bool punctual = false;

  /// These boards have nothing to pass on, and hold the merge up. Returns those that the planner has given
  /// up.
  Mask leave_behind(const Mask& boards) {
    const Mask left = boards & ~awaited;
    timed &= Mask(~left);
    absent |= left;
    return left;
  }

  /// Notes a board's new head. Returns whether it must be passed on even if it is only a horizon.
  bool admit(unsigned board, const RuledEntry& head) {
    const bool matters = head.drop || head.entry.flags != 0 || unsure[board];
    unsure[board] = head.drop || (head.entry.flags & m2egp::kHoleFlags) != 0;
    timed[board] = !head.drop;
    absent[board] = false;
    return matters;
  }

  void obey(const Order& order) {
    punctual = order.punctual;
    if (!order.barrier) return;
    enabled = order.enabled;
    awaited = order.awaited;
    absent &= Mask(~awaited);
    unsure |= order.restart ? Mask(all_of(Boards)) : Mask(~enabled);
  }
};

}  // namespace merger
}  // namespace nanet
