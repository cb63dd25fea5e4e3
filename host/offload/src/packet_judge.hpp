// The card's sequence rule for one board, with its counts, and the horizons that its verdicts ask for.
#pragma once

#include <utility>

#include "counters.hpp"
#include "decompressor/sequence_rule.hpp"
#include "word.hpp"

namespace offload {

class PacketJudge {
 public:
  explicit PacketJudge(BoardCounters& counters) : counters_(counters) {}

  mgp::Verdict judge(const Packet& packet, Cycle now) {
    if (NANET_RARELY(packet.fault != mgp::Fault::kNone)) {
      counters_.count(packet.fault);
      return {};
    }
    const bool after_pause = now - std::exchange(arrival_, now) > mgp::kPauseClocks;
    const mgp::Outline outline = {
        packet.sequence,  static_cast<uint16_t>(packet.fragments), packet.base,
        packet.horizon,   packet.words != 0 ? packet.word(0) : 0,  packet.words > 1 ? packet.word(1) : 0,
        packet.disordered};
    const mgp::Heading heading = mgp::heading(outline, std::exchange(last_, packet.sequence), after_pause);
    rule_.compare(heading);
    const mgp::Finding finding = rule_.judge(heading);
    counters_.packets += finding.verdict.use_body;
    counters_.repeated += finding.repeated;
    counters_.reordered += finding.reordered;
    counters_.restarts += finding.renumbered;
    counters_.gaps += finding.gap;
    counters_.skipped += finding.gap ? finding.skipped : 0;
    return finding.verdict;
  }

  void begin_burst() { rule_.begin_burst(); }

 private:
  BoardCounters& counters_;
  mgp::SequenceRule rule_;
  Cycle arrival_ = 0;  ///< of the last sound packet
  uint16_t last_ = 0;  ///< its number
};

/// The horizons that go before a packet's fragments.
template <class Pass>
void each_opening_word(const mgp::Verdict& verdict, const Pass& pass) {
  if (verdict.hole != 0) pass(Word{instant(verdict.hole_start), verdict.hole, verdict.restarts});
  if (verdict.jumps) pass(Word{instant(verdict.base), verdict.flags, true});
}

inline Word closing_word(const mgp::Verdict& verdict) {
  Word word = {instant(verdict.horizon), verdict.flags};
  word.ends_packet = true;
  return word;
}

}  // namespace offload
