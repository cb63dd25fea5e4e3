// Runs the card's planner on the host's time.
#pragma once

#include "counters.hpp"
#include "event_merger/planner.hpp"
#include "settings.hpp"
#include "word.hpp"

namespace offload {

/// `Sorter` has `obey(order)`, and `backlog(board)`: the words that wait in a board's queue.
template <class Sorter>
class Dispatcher {
 public:
  Dispatcher(Sorter& sorter, const MergerSettings& settings, MergerCounters& counters)
      : sorter_(sorter), settings_(settings), counters_(counters) {}

  Cycle now() const { return now_; }

  /// Lets the time-outs run out that fall due by then.
  void pass_time(Cycle until) {
    if (NANET_RARELY(settings_.enabled() != enabled_)) settle();
    while (deadline() <= until) {
      set_time(deadline());
      settle();
      if (deadline() <= now_) break;  // only a time-out of zero can stay due
    }
    set_time(until);
  }

  void take(unsigned board, const merger::Batch& batch) {
    planner_.compare(batch);
    planner_.weigh(board, batch);
    planner_.take(board, batch);
    settle();
  }

  void end_burst() {
    planner_.end_burst();
    settle();
  }

  /// Whether so many words of a packet, with no jump among them, may be given as one batch.
  bool takes_whole(unsigned board, unsigned words) {
    if (!planner_.takes_whole(board)) return false;
    if (NANET_RARELY(planner_.load(board) + words >= merger::kCrowdedWords)) probe();
    return planner_.load(board) + words < merger::kCrowdedWords;
  }

  /// Whether the order of the arrivals up to then could make a difference.
  bool sensitive(Cycle until) const { return !planner_.calm() || deadline() <= until; }

 private:
  Cycle deadline() const {
    return planner_.waiting() ? now_ - (static_cast<uint32_t>(now_) - planner_.since()) + settings_.timeout
                              : kNever;
  }

  void set_time(Cycle time) {
    now_ = most(now_, time);
    planner_.set_time(static_cast<uint32_t>(now_));
  }

  void settle() {
    enabled_ = settings_.enabled();
    for (;;) {
      planner_.assess(enabled_, static_cast<uint32_t>(settings_.timeout));
      const merger::Step step = planner_.choose();
      if (step == merger::Step::kSettled) return;
      const merger::Action action = planner_.act(step);
      if (action.has_order) sorter_.obey(action.order);
      if (action.order.probe) probe();
      counters_.restarts += action.order.restart && !action.order.ends_burst;
      if (!NANET_RARELY(action.timed_out | action.cut_short)) continue;
      for (unsigned board = 0; board < kBoards; ++board) {
        counters_.board[board].timeouts += merger::has(action.timed_out, board);
        counters_.board[board].cut_short += merger::has(action.cut_short, board);
      }
    }
  }

  void probe() {
    uint16_t waiting[kBoards];
    for (unsigned board = 0; board < kBoards; ++board) waiting[board] = sorter_.backlog(board);
    planner_.hear(waiting);
  }

  Sorter& sorter_;
  const MergerSettings& settings_;
  MergerCounters& counters_;
  merger::Planner<kBoards> planner_;
  merger::BoardSet enabled_ = merger::all_of(kBoards);
  Cycle now_ = 0;
};

}  // namespace offload
