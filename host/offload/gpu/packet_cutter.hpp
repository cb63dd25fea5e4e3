// One board's packets, cut into the pieces that the planner rules on. It reads the fragments' first words
// only.
#pragma once

#include <deque>
#include <vector>

#include "packet_judge.hpp"
#include "settings.hpp"

namespace offload::gpu {

/// A horizon, or some fragments of one packet that are in order.
struct Piece {
  Instant first, last;  ///< with the board's offset
  unsigned flags;
  unsigned card_words;
  unsigned fragments = 0;
  Instant base = 0;  ///< with the board's offset
  const uint8_t* body = nullptr;
  unsigned words = 0;
  std::vector<uint8_t> kept = {};  ///< the body, once its buffer has gone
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
  void receive(const uint8_t* payload, unsigned bytes, Cycle now, const Deliver& deliver) {
    Packet packet(payload, bytes, board_);
    const Stretch whole = packet.fault == mgp::Fault::kNone ? walk(packet, 0, packet.fragments) : Stretch{};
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

    const auto pass = [&](const Word& horizon) { deliver(add(horizon, {}, packet)); };
    each_opening_word(verdict, pass);
    const bool in_one = verdict.flags == 0 && !earlier(whole.first, mark_of(clock_)) &&
                        !past_horizon(whole.last, verdict.horizon);
    for (unsigned place = 0; verdict.use_body && place < packet.words;) {
      const Stretch part = in_one ? whole : walk(packet, place, 1);
      deliver(
          add({part.first, verdict.flags, past_horizon(part.first, verdict.horizon), false}, part, packet));
      place += part.words;
    }
    pass(closing_word(verdict));
  }

  /// Before the buffer is given back.
  void keep_pieces() {
    for (auto piece = pieces.rbegin(); piece != pieces.rend() && piece->kept.empty(); ++piece)
      piece->kept.assign(piece->body, piece->body + size_t{4} * piece->words);
  }

  void begin_burst() { judge_.begin_burst(); }

 private:
  struct Stretch {
    unsigned place, words, fragments, card_words;
    Instant first, last;
    bool disordered;
  };

  static Stretch walk(const Packet& packet, unsigned place, unsigned most_fragments) {
    Stretch found = {place, 0, 0, 0, 0, 0, false};
    for (; found.fragments < most_fragments && place + found.words < packet.words; ++found.fragments) {
      const FragmentHeader fragment = {packet.word(place + found.words)};
      const Instant time = instant(packet.base) + fragment.after_base();
      found.disordered |= found.fragments != 0 && earlier(time, found.last);
      if (found.fragments == 0) found.first = time;
      found.last = time;
      found.words += fragment.words();
      found.card_words += fragment.card_words();
    }
    return found;
  }

  /// `word` is a horizon, or dates the first of the fragments.
  merger::Batch add(const Word& word, const Stretch& fragments, const Packet& packet) {
    const merger::Judgement judged = clock_.judge(word.dating());
    counters_.steps_back += judged.steps_back;
    counters_.unordered_fragment += judged.unordered;
    const Instant offset = settings_.offset, first = mark_of(clock_) + offset;
    const bool has_hits = !word.horizon && !judged.unordered;
    if (has_hits) {
      clock_.pass(timestamp_of(fragments.last), fine_of(fragments.last));
      pieces.push_back({first, fragments.last + offset, word.flags, fragments.card_words, fragments.fragments,
                        instant(packet.base) + offset, packet.body + size_t{4} * fragments.place,
                        fragments.words});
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
