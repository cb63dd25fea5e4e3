// The trigger menu: events and their rings in, a decision on each out.
#pragma once

#include <hls_stream.h>

#include "trigger/gate.hpp"

namespace nanet {

///   candidates ─▶ scanner ─ probes ─▶ matcher ─▶ judge ─ verdicts ─▶ gate ─▶ decisions, accepted
///                    └──────────────── waiting ────────────────────▶ ▲ └───▶ to_host
///                                                           held ────┘
struct TriggerMenu {
  menu::Scanner scanner;
  menu::Matcher matcher;
  menu::Judge judge;
  menu::Gate gate;

  hls::stream<menu::Probe> probes;
  hls::stream<menu::Match> matches;
  hls::stream<menu::Verdict> verdicts;
  hls::stream<Candidate> waiting;

  void step(hls::stream<Candidate>& candidates, hls::stream<EventWord>& held, hls::stream<EventWord>& to_host,
            hls::stream<Decision>& decisions, hls::stream<PulseRequest>& accepted,
            const TriggerSettings& settings, const PrimitiveSettings& common, TriggerCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = waiting depth = 32
#pragma HLS STREAM variable = verdicts depth = 32
#pragma HLS STABLE variable = settings
#pragma HLS STABLE variable = common
    scanner.step(candidates, probes, waiting);
    matcher.step(probes, matches, settings, common);
    judge.step(matches, verdicts, settings, counters);
    gate.step(verdicts, waiting, held, to_host, decisions, accepted);
  }
};

}  // namespace nanet
