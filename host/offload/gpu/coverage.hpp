// How far each board has come, and the holes in what it has delivered: all that the GPU needs to flag events.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "batch.hpp"
#include "event_merger/constants.hpp"

namespace offload::gpu {

class Coverage {
 public:
  explicit Coverage(uint64_t window) : window_(window) { begin_run(0); }

  /// A time of this run, the short way round from the newest.
  Moment place(Instant time) {
    if (!std::exchange(has_times_, true)) first_ = newest_ += kTurn + (time >> kFineShift);
    return newest_ + (static_cast<int64_t>(time - (newest_ << kFineShift)) >> kFineShift);
  }

  /// A board's next words, which lie between two moments.
  void pass(unsigned number, Moment first, Moment last, unsigned flags, bool fragments) {
    Board& board = boards_[number];
    // A hit that the hole swallowed would have opened the event of all that comes up to a window later.
    const Moment shadow = board.started || first != first_ ? window_ + fragments : 0;
    if (board.hole != 0) add({board.hole_start, first + shadow, 0, board.hole});
    if ((flags & ~m2egp::kMissingBoard) != 0) add({first, first, kOpen, flags & ~m2egp::kMissingBoard});
    board = {last, first, flags & m2egp::kHoleFlags, true};
    if (earlier(newest_, last)) newest_ = last;
  }

  /// Words of a board were dropped, so it is not known what it had after those before.
  void drop(unsigned number, bool fragments) {
    Board& board = boards_[number];
    if (board.hole == 0) board.hole_start = board.progress;
    board.hole |= m2egp::kMissingBoard;
    board.started = true;
    if (fragments) mark(board.progress, m2egp::kLateFragment);
  }

  /// For the first event that ends after that moment.
  void mark(Moment moment, unsigned flags) { add({moment, moment, kOpen, flags}); }

  /// The moment that all of these boards have come to.
  Moment reach(nanet::merger::BoardSet boards) const {
    Moment reached = end();
    for (unsigned number = 0; number < kBoards; ++number) {
      if (nanet::merger::has(boards, number) && earlier(boards_[number].progress, reached))
        reached = boards_[number].progress;
    }
    return reached;
  }

  /// Past the window of every fragment so far.
  Moment end() const { return newest_ + window_ + 1; }

  void restart(nanet::merger::BoardSet enabled) {
    const Moment next_run = (end() | (kTurn - 1)) + 1;
    each_open_hole(enabled, [&](const Hole& hole) { add(hole); });
    for (Hole& hole : holes_) {
      if (hole.carried_until == kOpen) hole.carried_until = next_run;
    }
    begin_run(next_run);
  }

  /// Returns their number, which is at most MergePlan::kMostHoles.
  uint32_t list_holes(nanet::merger::BoardSet enabled, Hole* list) const {
    Hole* next = std::copy(holes_.begin(), holes_.end(), list);
    each_open_hole(enabled, [&](const Hole& hole) { *next++ = hole; });
    for (Hole* hole = list; hole != next; ++hole) {
      if (hole->carried_until == kOpen) hole->carried_until = end();
    }
    return next - list;
  }

  /// Events have closed up to that moment.
  void forget_before(Moment moment) {
    const auto passed = [&](const Hole& hole) {
      return earlier(hole.from, moment) && !earlier(moment, hole.to);
    };
    holes_.erase(std::remove_if(holes_.begin(), holes_.end(), passed), holes_.end());
  }

 private:
  struct Board {
    Moment progress;
    Moment hole_start;
    unsigned hole;  ///< its flags, if the board is in one
    bool started;
  };

  static constexpr Moment kTurn = Moment{1} << (64 - kFineShift);
  static constexpr Moment kOpen = 1;  ///< for carried_until, while the run lasts. No run begins there

  void begin_run(Moment start) {
    newest_ = start;
    has_times_ = false;
    for (Board& board : boards_) board = {start, start, m2egp::kMissingBoard, false};
  }

  template <class Visit>
  void each_open_hole(nanet::merger::BoardSet enabled, const Visit& visit) const {
    for (unsigned number = 0; number < kBoards; ++number) {
      const Board& board = boards_[number];
      if (!nanet::merger::has(enabled, number)) continue;
      visit(Hole{board.progress, end(), 0, m2egp::kMissingBoard});
      if (board.hole != 0) visit(Hole{board.hole_start, end(), 0, board.hole});
    }
  }

  /// When there are too many, the last grows. That flags the events in between too, which is the safe side.
  void add(const Hole& hole) {
    if (holes_.size() < MergePlan::kMostHoles - 2 * kBoards) return holes_.push_back(hole);
    Hole& last = holes_.back();
    if (earlier(hole.from, last.from)) last.from = hole.from;
    if (earlier(last.to, hole.to)) last.to = hole.to;
    last.flags |= hole.flags;
  }

  uint64_t window_;
  Moment newest_ = 0;
  Moment first_ = 0;  ///< of this run. Nothing can be missing before the time at which all boards begin
  bool has_times_ = false;
  Board boards_[kBoards] = {};
  std::vector<Hole> holes_;
};

}  // namespace offload::gpu
