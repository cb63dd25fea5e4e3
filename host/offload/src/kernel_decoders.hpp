// The boards' decoders for any format but MGP: the card's kernels, run cycle by cycle on the host's time.
#pragma once

#include "arrivals.hpp"
#include "board_kernels.hpp"
#include "dispatcher.hpp"
#include "each_board.hpp"
#include "sorter.hpp"

namespace offload {

/// A board whose kernels are at rest costs nothing. As in the card's intake, the planner learns of words when
/// they leave the kernels, in batches that end when those pause.
class KernelDecoders {
 public:
  KernelDecoders(Intakes& intakes, Dispatcher<Sorter>& dispatcher, const MergerSettings& settings,
                 MergerCounters& counters)
      : intakes_(intakes),
        dispatcher_(dispatcher),
        settings_(settings),
        counters_(counters),
        kernels_(each_board([](unsigned board) { return BoardKernels(board); })) {}

  void pass_time(Cycle until) {
    const unsigned stepped = awake_;
    while (awake_ != 0 && now_ < until) {
      ++now_;
      step(awake_);
    }
    now_ = most(now_, until);
    dispatcher_.pass_time(mergers_time());
    count(stepped);
  }

  void receive(unsigned board, const Arrival& arrival) {
    if (NANET_RARELY(kernels_[board].waiting_words() > kMostWaitingWords)) come_to_rest();
    kernels_[board].configure(settings_.decoder);
    kernels_[board].feed(arrival.payload, arrival.bytes, arrival.port, arrival.sender);
    awake_ |= 1U << board;
    uncounted_ = now_ - mergers_time();
    last_heard_ = now_;
    unfed_cycles_ = 0;
  }

  void end_burst() {
    come_to_rest();
    for (BoardKernels& each : kernels_) each.step_epoch();
    awake_ = kAll;
    unfed_cycles_ = 0;
    for (unsigned ending = nanet::kSorterPlaces != 0 ? kAll : 0; ending != 0; ending &= awake_)
      ending &= ~step(ending);
    for (Intake& each : intakes_) each.begin_burst();
    count(kAll);
    dispatcher_.end_burst();
  }

 private:
  static constexpr unsigned kAll = merger::all_of(kBoards);
  /// A decoder that is slower than its link is then let catch up. The largest time sorter holds fewer.
  static constexpr size_t kMostWaitingWords = size_t{1} << 16;
  static constexpr Cycle kMostUnfedCycles = Cycle{1} << 22;

  /// As integration/patient_clock.hpp.
  Cycle mergers_time() const {
    if (nanet::kSorterPlaces == 0) return now_;
    return least(now_, last_heard_ + settings_.timeout / merger::kSilenceShare) - uncounted_;
  }

  /// Time stands still meanwhile.
  void come_to_rest() {
    while (awake_ != 0) step(awake_);
    count(kAll);
  }

  /// One cycle of some boards. Returns those whose time sorters have let the last of a burst out.
  unsigned step(unsigned boards) {
    if (NANET_RARELY(++unfed_cycles_ > kMostUnfedCycles)) {
      refuse(NANET_BAD_STATE, "the decoder of board ", __builtin_ctz(boards),
             " does not come to rest: it still moves words ", kMostUnfedCycles,
             " cycles after the last datagram");
    }
    unsigned ended = 0;
    for (; boards != 0; boards &= boards - 1) {
      const unsigned board = __builtin_ctz(boards);
      const auto deliver = [&](merger::Batch batch) {
        batch.ends_packet = true;
        dispatcher_.pass_time(mergers_time());
        dispatcher_.take(board, batch);
      };
      const BoardKernels::Output output = kernels_[board].step(settings_.lateness, word_);
      if (output == BoardKernels::Output::kWord) {
        intakes_[board].add(word_, deliver);
        continue;
      }
      intakes_[board].pause(deliver);
      if (output == BoardKernels::Output::kEndOfBurst) {
        intakes_[board].begin_burst();
        ended |= 1U << board;
      }
      if (kernels_[board].at_rest()) awake_ &= ~(1U << board);
    }
    return ended;
  }

  void count(unsigned boards) {
    for (unsigned board = 0; board < kBoards; ++board) {
      if (merger::has(boards, board)) kernels_[board].count(counters_.board[board]);
    }
  }

  Intakes& intakes_;
  Dispatcher<Sorter>& dispatcher_;
  const MergerSettings& settings_;
  MergerCounters& counters_;
  std::array<BoardKernels, kBoards> kernels_;
  unsigned awake_ = kAll;
  Cycle now_ = 0, unfed_cycles_ = 0;
  Cycle last_heard_ = 0, uncounted_ = 0;
  Word word_;
};

}  // namespace offload
