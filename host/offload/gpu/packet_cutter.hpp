// One board's packets, cut into the pieces that the planner rules on. A sound packet's outline
// is enough for that.
#pragma once

#include <deque>
#include <vector>

#include "packet_judge.hpp"
#include "raw_reader.hpp"
#include "settings.hpp"

namespace offload::gpu {

/// A horizon, or some fragments of one packet that are in order.
struct Piece {
  Instant first, last;  ///< with the board's offset
  unsigned flags;
  unsigned card_words;
  unsigned fragments = 0;
  Instant base = 0;     ///< with the board's offset
  uint32_t offset = 0;  ///< in its buffer
  unsigned words = 0;
  std::vector<uint8_t> kept = {};  ///< its words, once its buffer has gone
};

class PacketCutter {
 public:
  std::deque<Piece> pieces;  ///< that have not been ruled on

  PacketCutter(unsigned board, const MergerSettings& settings, BoardCounters& counters)
      : board_(board),
        span_(settings.span),
        settings_(settings.board[board]),
        counters_(counters),
        judge_(counters) {}

  /// `deliver` gets each piece as a batch.
  template <class Deliver>
  void receive(const Outline& outline, RawReader& buffer, Cycle now, const Deliver& deliver) {
    Packet packet(outline.payload, outline.datagram.bytes, board_);
    const Stretch& whole = outline.whole;
    if (packet.fault == mgp::Fault::kNone &&
        (whole.fragments != packet.fragments || whole.words != packet.words))
      packet.fault = mgp::Fault::kFragments;
    packet.disordered = whole.disordered;
    const mgp::Verdict verdict = judge_.judge(packet, now);
    if (!verdict.sound) return;
    counters_.fragments += verdict.use_body ? packet.fragments : 0;
    if (!settings_.enabled) {
      counters_.disabled_fragment += verdict.use_body ? packet.fragments : 0;
      return;
    }

    const auto pass = [&](const Word& horizon) { deliver(add(horizon, {}, outline)); };
    each_opening_word(verdict, pass);
    const bool in_one = verdict.flags == 0 && !earlier(whole.first, mark_of(clock_)) &&
                        !past_horizon(whole.last, verdict.horizon);
    const uint8_t* body =
        verdict.use_body && !in_one ? buffer.read(outline.body_offset(), 4 * packet.words) : nullptr;
    for (unsigned place = 0; verdict.use_body && place < packet.words;) {
      const Stretch part = in_one ? whole : walk(body, packet.words, packet.base, place, 1);
      deliver(
          add({part.first, verdict.flags, past_horizon(part.first, verdict.horizon), false}, part, outline));
      place += part.words;
    }
    pass(closing_word(verdict));
  }

  void list_pieces_in_buffer(std::vector<Piece*>& list) {
    for (auto piece = pieces.rbegin(); piece != pieces.rend() && piece->kept.empty(); ++piece) {
      if (piece->words != 0) list.push_back(&*piece);
    }
  }

  void begin_burst() { judge_.begin_burst(); }

 private:
  /// `word` is a horizon, or dates the first of the fragments.
  merger::Batch add(const Word& word, const Stretch& fragments, const Outline& outline) {
    const merger::Judgement judged = clock_.judge(word.dating());
    counters_.steps_back += judged.steps_back;
    counters_.unordered_fragment += judged.unordered;
    const Instant offset = settings_.offset, first = mark_of(clock_) + offset;
    const bool has_hits = !word.horizon && !judged.unordered;
    if (has_hits) {
      clock_.pass(timestamp_of(fragments.last), fine_of(fragments.last));
      pieces.push_back({first, fragments.last + offset, word.flags, fragments.card_words, fragments.fragments,
                        instant(Packet::base_of(outline.payload)) + offset,
                        outline.body_offset() + 4 * fragments.place, fragments.words});
    } else {
      pieces.push_back({first, first, word.flags | (judged.unordered ? m2egp::kLateFragment : 0), 1});
    }
    merger::Batch batch =
        batch_of(clock_, offset, pieces.back().last + span_, has_hits, word.horizon, judged);
    batch.words = pieces.back().card_words;
    batch.ends_packet = word.ends_packet;
    return batch;
  }

  unsigned board_;
  const Instant& span_;
  const MergerSettings::Board& settings_;
  BoardCounters& counters_;
  PacketJudge judge_;
  merger::BoardClock clock_;
};

}  // namespace offload::gpu
