// The boards' queues, each in time order, become one.
#pragma once

#include <hls_stream.h>

#include "event_merger/attendance.hpp"
#include "event_merger/many_heads.hpp"
#include "event_merger/news.hpp"
#include "event_merger/orders.hpp"

namespace nanet {
namespace merger {

struct Sorted {
  News<Instant> news;
  Board board;
  ap_uint<4> hits;
  bool last;
  bool ends_burst;
};

/// Passes on the earliest word of all boards, one a clock.
///
/// A head that has been passed on, or that is a plain horizon, stays as its board's progress until the next
/// entry comes. When such a head is the earliest, the merge waits for that board. If the planner has given
/// the board up, the merge goes on without it.
template <unsigned Boards>
struct Sorter {
  using Mask = ap_uint<Boards>;

  Heads<Boards> heads;
  Mask holding = 0;  ///< the head is still to be passed on
  Attendance<Boards> attendance;
  Allowances<Boards> allowed;
  OrderInHand in_hand;
  bool blocked = false;  ///< nothing could be done in the last clock
  bool changed = false;  ///< since the last news

  void step(hls::stream<Order>& orders, hls::stream<RuledEntry> (&queues)[Boards], hls::stream<Sorted>& out,
            hls::stream<Backlog<Boards>>& backlogs) {
#pragma HLS PIPELINE II = 1 style = flp
    const Mask present = ~attendance.absent;
    const bool heads_ready = (allowed.any() & ~holding) == 0;
    const Mask earliest = heads.earliest(present, attendance.timed);
    const Mask first = heads_ready ? earliest : Mask(0);
    const bool knows_first = heads.decide(heads_ready ? present : Mask(0), first) && heads_ready;
    const Mask passed = first & holding;

    const Order& order = in_hand.order;
    const bool obeys = in_hand.due(blocked), restarts = obeys && order.restart;
    if (restarts || (knows_first && changed)) out.write(news(earliest, restarts));
    if (obeys && order.probe) backlogs.write(backlog());

    const Mask left_behind = attendance.leave_behind(first & ~holding);
    blocked = knows_first && (passed | left_behind) == 0;
    changed = !blocked || (obeys && order.barrier);

    const Mask replaced = heads.has_next() & allowed.any() & (passed | ~holding);
    holding &= Mask(~passed);
    replace(replaced, queues);
    allowed.update(obeys, order, replaced);
    if (obeys) attendance.obey(order);
    in_hand.renew(obeys, orders);
  }

  void replace(const Mask& boards, hls::stream<RuledEntry> (&queues)[Boards]) {
    for (unsigned board = 0; board < Boards; ++board) {
      const RuledEntry next = heads.next(board);
      if (boards[board]) holding[board] = attendance.admit(board, next) || !next.entry.horizon;
    }
    heads.advance(boards, queues);
  }

  Sorted news(const Mask& first, bool restart) const {
    const Entry head = the_one<Boards>(first, [&](unsigned board) { return heads.head(board).entry; });
    const bool held = (first & holding) != 0;
    const Kind kind = !held ? Kind::kProgress : head.horizon ? Kind::kNote : Kind::kFragment;
    return {{first != 0 ? kind
             : restart  ? Kind::kRestart
                        : Kind::kNoBoards,
             BoardSet(first), (first & attendance.timed) != 0, head.time, uint8_t(head.flags),
             BoardSet(attendance.enabled), BoardSet(attendance.absent), attendance.punctual},
            the_one<Boards>(first, [](unsigned board) { return Board(board); }),
            head.hits,
            head.last,
            restart && in_hand.order.ends_burst};
  }

  Backlog<Boards> backlog() const {
    Backlog<Boards> waiting = {};
    for (unsigned board = 0; board < Boards; ++board)
      waiting.words[board] = allowed.of(board) + holding[board];
    return waiting;
  }
};

}  // namespace merger
}  // namespace nanet
