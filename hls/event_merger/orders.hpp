// How the planner's orders reach the sorter, and let the words out of the queues.
#pragma once

#include <hls_stream.h>

#include "event_merger/dispatcher.hpp"
#include "event_merger/heads.hpp"

namespace nanet {
namespace merger {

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

/// The entries behind each board's head that the orders so far have let through. A part of the sorter.
template <unsigned Boards>
class Allowances {
 public:
  using Mask = ap_uint<Boards>;

  Mask any() const { return any_; }
  Words of(unsigned board) const { return counts_[board].words - ap_uint<1>(spent_[board]); }

  /// The `spending` boards use one each.
  void update(bool obeys, const Order& order, const Mask& spending) {
    for (unsigned board = 0; board < Boards; ++board) {
      Words& words = counts_[board].words;
      const bool gains = obeys && has(order.board, board), last = spent_[board] ? words == 2 : words == 1;
      any_[board] = gains || (spending[board] ? !last : bool(any_[board]));
      words = of(board) + (gains ? order.words : 0);
    }
    spent_ = spending;
  }

 private:
  struct Count {
    Words words = 0;
  };

  Count counts_[Boards];
  Mask spent_ = 0;  ///< is known late in a clock, and so is taken off in the next
  Mask any_ = 0;
};

/// The next order. A part of the sorter.
struct OrderInHand {
  Order order = {};
  bool present = false;

  /// A barrier waits until the sorter is `blocked`: until it could do nothing in the last clock.
  bool due(bool blocked) const { return present && (blocked || !order.barrier); }

  /// An order stays for two clocks at least, so `blocked` always knows of the one before.
  void renew(bool obeyed, hls::stream<Order>& orders) {
    Order next;
    if (present) {
      present = !obeyed;
    } else if (orders.read_nb(next)) {
      order = next;
      present = true;
    }
  }
};

}  // namespace merger
}  // namespace nanet
