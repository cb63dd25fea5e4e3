// The CPU's share of the GPU's merge. It runs the card's planner, and drafts a buffer's work from the orders.
#pragma once

#include <array>

#include "arrivals.hpp"
#include "coverage.hpp"
#include "dispatcher.hpp"
#include "packet_cutter.hpp"

namespace offload::gpu {

/// Where a draft goes. All of it is then copied to the GPU.
struct Sheet {
  uint32_t buffer_word;  ///< where the raw buffer lies in the GPU's words
  uint32_t kept_word;    ///< and where `kept` does
  SlicePlan* slices;
  uint32_t* kept;  ///< fragments of earlier buffers, which the planner has held until now
  Hole* holes;
};

class Drafter {
 public:
  /// The planner holds less than a queue and a packet of each board, and a word there is four of MGP's at
  /// most.
  static constexpr uint32_t kMostKeptWords = kBoards * (4 * merger::kQueueWords + mgp::kMaxBytes / 4);

  Drafter(const MergerSettings& settings, MergerCounters& counters)
      : settings_(settings), counters_(counters), cutters_{cutter(0), cutter(1), cutter(2), cutter(3)} {}

  /// If the GPU is `crowded`, it waits for no board.
  MergePlan draft(const nanet_buffer& outlines, RawReader& buffer, bool crowded, const Sheet& sheet) {
    sheet_ = sheet;
    plan_ = {};
    plan_.fragments = plan_.carried = carried_;
    for (const Arrival& arrival : arrivals_.of(outlines)) receive(arrival, buffer);
    if (ends_burst(outlines)) {
      for (PacketCutter& each : cutters_) each.begin_burst();
      dispatcher_.end_burst();
    }
    keep_pieces(buffer);
    if (crowded) cut_short();

    plan_.origin = closed_end_;
    plan_.span = settings_.span >> kFineShift;
    plan_.limit = distance_to(limit_);
    plan_.key_bits = 65 - __builtin_clzll(distance_to(coverage_.end()) + plan_.span);
    plan_.holes = coverage_.list_holes(settings_.enabled(), sheet.holes);
    return plan_;
  }

  /// Of the last draft, before the next is made.
  void learn(const BatchTally& tally) {
    carried_ = tally.carried;
    if (tally.events != 0) closed_end_ += tally.closed_end;
    if (tally.events != 0) coverage_.forget_before(closed_end_);
    if (tally.events == 0 && tally.late_fragment != 0) coverage_.mark(closed_end_, m2egp::kLateFragment);
  }

  /// For the dispatcher.
  void obey(const merger::Order& order) {
    if (order.restart) coverage_.restart(order.enabled);
    for (unsigned words = 0; words != order.words;) {
      const unsigned board = __builtin_ctz(order.board);
      const Piece& piece = cutters_[board].pieces.front();
      order.drop ? drop(board, piece) : pass_on(board, piece);
      words += piece.card_words;
      cutters_[board].pieces.pop_front();
    }
    awaited_ = order.awaited;
    raise_limit(coverage_.reach(awaited_));
  }

  /// What has been passed on waits on the GPU, which has a limit of its own.
  static uint16_t backlog(unsigned /*board*/) { return 0; }

 private:
  PacketCutter cutter(unsigned board) { return {board, settings_, counters_.board[board]}; }

  void receive(const Arrival& arrival, RawReader& buffer) {
    dispatcher_.pass_time(arrival.time);
    const unsigned board = settings_.board_at(arrival.port, arrival.sender);
    counters_.other_datagrams += board == kBoards;
    if (board == kBoards) return;
    cutters_[board].receive(Outline::with_payload(arrival.payload), buffer, dispatcher_.now(),
                            [&](const merger::Batch& batch) { dispatcher_.take(board, batch); });
  }

  /// Those that the planner still holds, since the buffer will be given back. They are read in one go.
  void keep_pieces(RawReader& buffer) {
    std::vector<Piece*> held;
    for (PacketCutter& each : cutters_) each.list_pieces_in_buffer(held);
    if (held.empty()) return;
    uint32_t from = UINT32_MAX, to = 0;
    for (const Piece* piece : held)
      from = least(from, piece->offset), to = most(to, piece->offset + 4 * piece->words);
    const uint8_t* bytes = buffer.read(from, to - from);
    for (Piece* piece : held) {
      const uint8_t* first = bytes + (piece->offset - from);
      piece->kept.assign(first, first + size_t{4} * piece->words);
    }
  }

  void drop(unsigned board, const Piece& piece) {
    counters_.misdated_fragment += piece.fragments;
    coverage_.drop(board, piece.fragments != 0);
  }

  void pass_on(unsigned board, const Piece& piece) {
    const Moment first = coverage_.place(piece.first);
    coverage_.pass(board, first, first + ((piece.last - piece.first) >> kFineShift), piece.flags,
                   piece.fragments != 0);
    if (piece.fragments == 0) return;
    uint32_t word = sheet_.kept_word + plan_.kept_words;
    if (piece.kept.empty()) {
      word = sheet_.buffer_word + piece.offset / 4;
    } else {
      memcpy(sheet_.kept + plan_.kept_words, piece.kept.data(), piece.kept.size());
      plan_.kept_words += piece.words;
    }
    const Moment base = first - ((piece.first - piece.base) >> kFineShift);
    sheet_.slices[plan_.slices++] = {base, word, plan_.fragments, piece.fragments, board};
    plan_.fragments += piece.fragments;
  }

  void cut_short() {
    const Moment reached = coverage_.reach(awaited_);
    for (unsigned board = 0; board < kBoards; ++board)
      counters_.board[board].cut_short +=
          merger::has(awaited_, board) && coverage_.reach(1U << board) == reached;
    raise_limit(coverage_.end());
  }

  void raise_limit(Moment moment) {
    if (earlier(limit_, moment)) limit_ = moment;
  }

  uint64_t distance_to(Moment moment) const {
    return earlier(moment, closed_end_) ? 0 : moment - closed_end_;
  }

  const MergerSettings& settings_;
  MergerCounters& counters_;
  std::array<PacketCutter, kBoards> cutters_;
  Dispatcher<Drafter> dispatcher_{*this, settings_, counters_};
  Arrivals arrivals_;
  Coverage coverage_{(settings_.span >> kFineShift) - 1};
  merger::BoardSet awaited_ = merger::all_of(kBoards);
  Moment limit_ = 0;       ///< a window that ends by then has closed
  Moment closed_end_ = 0;  ///< of the last event that closed
  uint32_t carried_ = 0;

  Sheet sheet_ = {};
  MergePlan plan_ = {};
};

}  // namespace offload::gpu
