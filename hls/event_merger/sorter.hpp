// Four queues in time order become one.
#pragma once

#include <hls_stream.h>

#include "event_merger/dispatcher.hpp"
#include "event_merger/heads.hpp"
#include "event_merger/window_rule.hpp"

namespace nanet {
namespace merger {

struct Sorted {
  News<Instant> news;
  Board board;
  ap_uint<4> hits;
  bool last;
  bool ends_burst;
};

/// Lets a queue's entries out once the planner has ruled on them, each with the ruling.
struct Gate {
  Ruling ruling = {0, false};  ///< what is left of it

  void step(hls::stream<Ruling>& rulings, hls::stream<Entry>& queue, hls::stream<RuledEntry>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    bool spent = ruling.words == 0;
    Entry entry;
    if (!spent && queue.read_nb(entry)) {
      out.write({entry, ruling.drop});
      spent = ruling.words == 1;
      --ruling.words;
    }
    Ruling next;
    if (spent && rulings.read_nb(next)) ruling = next;
  }
};

/// Passes on the earliest word of all boards, one a clock.
///
/// A head that has been passed on, or that is a plain horizon, stays as its board's progress until the next
/// entry comes. When such a head is the earliest, the merge waits for that board. If the planner has given
/// the board up, the merge goes on without it.
struct Sorter {
  Heads heads;
  BoardMask holding = 0;                  ///< the head is still to be passed on
  BoardMask timed = 0;                    ///< the head's time means something
  BoardMask absent = 0;                   ///< the merge has gone on past the head
  BoardMask unsure = kAllBoards;          ///< in a hole, so even a plain horizon must be passed on, to end it
  Words allowed[kBoards] = {0, 0, 0, 0};  ///< entries after the head that the orders so far have let through
  BoardMask more = 0;                     ///< those that have any
  BoardMask enabled = kAllBoards;
  BoardMask awaited = kAllBoards;
  bool punctual = false;
  Order order = {};
  bool has_order = false;
  bool blocked = false;  ///< nothing could be done in the last clock
  bool changed = false;  ///< since the last news

  void step(hls::stream<Order>& orders, hls::stream<RuledEntry> (&queues)[kBoards], hls::stream<Sorted>& out,
            hls::stream<Backlog>& backlogs) {
#pragma HLS PIPELINE II = 1 style = flp
    const bool heads_ready = (more & ~holding) == 0;
    const BoardMask earliest = heads.earliest(~absent, timed);
    const BoardMask first = heads_ready ? earliest : BoardMask(0);
    const BoardMask passed = first & holding;
    const BoardMask left_behind = first & ~holding & ~awaited;
    const BoardMask replaced = heads.has_next & more & (passed | ~holding);

    const bool obeys = has_order && (blocked || !order.barrier);
    const bool restarts = obeys && order.restart;
    if (restarts || (heads_ready && changed)) out.write(news(earliest, restarts));
    if (obeys && order.probe) backlogs.write(backlog());

    blocked = heads_ready && (passed | left_behind) == 0;
    changed = !blocked || (obeys && order.barrier);
    holding &= BoardMask(~passed);
    timed &= BoardMask(~left_behind);
    absent |= left_behind;
    for (unsigned board = 0; board < kBoards; ++board) {
      const bool gains = obeys && has(order.board, board);
      const Words sum = allowed[board] + (gains ? order.words : 0);
      more[board] = gains || (replaced[board] ? allowed[board] != 1 : bool(more[board]));
      allowed[board] = replaced[board] ? Words(sum - 1) : sum;
      if (replaced[board]) take_next(board);
    }
    heads.advance(replaced, queues);
    if (obeys) obey();

    // An order stays for two clocks at least, so `blocked` always knows of the one before.
    Order next;
    if (has_order) {
      has_order = !obeys;
    } else if (orders.read_nb(next)) {
      order = next;
      has_order = true;
    }
  }

  void take_next(unsigned board) {
    const RuledEntry& next = heads.next[board];
    holding[board] = next.drop || !next.entry.horizon || next.entry.flags != 0 || unsure[board];
    unsure[board] = next.drop || (next.entry.flags & m2egp::kHoleFlags) != 0;
    timed[board] = !next.drop;
    absent[board] = false;
  }

  void obey() {
    punctual = order.punctual;
    if (!order.barrier) return;
    enabled = order.enabled;
    awaited = order.awaited;
    absent &= BoardMask(~awaited);
    unsure |= order.restart ? BoardMask(kAllBoards) : BoardMask(~enabled);
  }

  Sorted news(const BoardMask& first, bool restart) const {
    Sorted sorted = {{restart ? Kind::kRestart : Kind::kNoBoards, Boards(first), false, 0, 0, Boards(enabled),
                      Boards(absent), punctual},
                     0,
                     0,
                     false,
                     restart && order.ends_burst};
    for (unsigned board = 0; board < kBoards; ++board) {
      if (!first[board]) continue;
      const Entry& head = heads.head[board].entry;
      sorted.news.kind = !holding[board] ? Kind::kProgress : head.horizon ? Kind::kNote : Kind::kFragment;
      sorted.news.timed = timed[board];
      sorted.news.time = head.time;
      sorted.news.flags = head.flags;
      sorted.board = board;
      sorted.hits = head.hits;
      sorted.last = head.last;
    }
    return sorted;
  }

  Backlog backlog() const {
    Backlog waiting = {};
    for (unsigned board = 0; board < kBoards; ++board) waiting.words[board] = allowed[board] + holding[board];
    return waiting;
  }
};

}  // namespace merger
}  // namespace nanet
