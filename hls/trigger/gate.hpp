// Lets each event's words go to the host, or not, and numbers those that go.
#pragma once

#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "trigger/judge.hpp"
#include "trigger_output/ports.hpp"

namespace nanet {
namespace menu {

/// A word a clock. The decision leaves with the last word, so the end of a burst cannot overtake an event.
struct Gate {
  Verdict verdict = {0, 0, 0, Route::kDropped, false};
  bool has_verdict = false;
  Counter number = 0;

  void step(hls::stream<Verdict>& verdicts, hls::stream<Candidate>& waiting, hls::stream<EventWord>& held,
            hls::stream<EventWord>& to_host, hls::stream<Decision>& out,
            hls::stream<PulseRequest>& accepted) {
#pragma HLS PIPELINE II = 1 style = flp
    if (has_verdict && !waiting.empty()) {
      EventWord word;
      const bool has_word = verdict.route != Route::kDropped && read_or_spoil(held, word);
      if (has_word && verdict.kept) to_host.write(word);
      if (verdict.route == Route::kDropped || (has_word && word.last)) {
        const Candidate event = waiting.read();
        out.write(decision_on(event));
        if (verdict.fired != 0) accepted.write({event.found.timestamp, event.found.fine, verdict.fired});
        number += verdict.kept;
        has_verdict = false;
      }
    }
    if (!has_verdict) has_verdict = read_or_spoil(verdicts, verdict);
  }

 private:
  Decision decision_on(const Candidate& event) const {
    RingRecord record = {number, event.found, verdict.fired, {0, 0, 0, 0}};
    for (unsigned score = 0; score < NANET_MAX_SCORES; ++score) record.scores[score] = event.scores[score];
    return {record, verdict.electrons, verdict.enabled, verdict.route, verdict.kept};
  }
};

}  // namespace menu
}  // namespace nanet
