// Accepting a ring, and sending the hits that it leaves round again.
#pragma once

#include "ring_reco/verdict.hpp"

namespace nanet {
namespace ring {

/// Takes the hits of its circle out of each train.
struct Peeler {
  Tallier tallier;

  void step(hls::stream<Circle>& circles, hls::stream<HitBeat>& in, hls::stream<Tally>& tallies,
            hls::stream<HitBeat>& out, const Band& band) {
#pragma HLS PIPELINE II = 1 style = flp
    if (!tallier.fitted.ready(circles, in)) return;
    const HitBeat beat = tallier.fitted.take(circles, in);
    bool stays[kLanes];
    const Tally total = tallier.add(beat, band, stays);
    out.write(keep_lanes(beat, stays));
    if (beat.last) tallies.write(total);
  }
};

/// Decides whether a circle is a ring, and whether enough hits are left to look for another.
struct Judge {
  void step(hls::stream<Tally>& tallies, hls::stream<Outcome>& outcomes, hls::stream<bool>& verdicts,
            const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    Tally tally;
    if (!tallies.read_nb(tally)) return;
    Outcome outcome = judge(tally, settings);
    const bool again =
        outcome.accepted && tally.left >= needed_hits(settings) && tally.pass.ring != kMaxRings - 1;
    outcome.last = !again;
    verdicts.write(again);
    outcomes.write(outcome);
  }
};

/// Sends a train back for its next ring, or ends it.
struct Returner {
  TrainReader<bool> again;

  void step(hls::stream<bool>& verdicts, hls::stream<HitBeat>& in, hls::stream<HitBeat>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    if (!again.ready(verdicts, in)) return;
    HitBeat beat = again.take(verdicts, in);
    ++beat.pass.ring;
    if (again.word) out.write(beat);
  }
};

/// Feeds the search whole trains. Returning ones go first, because later events wait for them to finish.
/// A fresh one gets a slot, or waits for one.
struct Scheduler {
  bool in_returning = false;
  bool in_fresh = false;
  EventNumber admitted = 0;

  void step(hls::stream<HitBeat>& fresh, hls::stream<HitBeat>& returning, hls::stream<HitBeat>& out,
            const EventNumber& finished) {
#pragma HLS PIPELINE II = 1 style = flp
    const bool slots_taken = EventNumber(admitted ^ finished) == kSlots;
    HitBeat beat;
    if (!in_fresh && returning.read_nb(beat)) {
      in_returning = !beat.last;
    } else if (!in_returning && !slots_taken && fresh.read_nb(beat)) {
      beat.pass.slot = admitted;
      admitted += ap_uint<1>(beat.last);
      in_fresh = !beat.last;
    } else {
      return;
    }
    out.write(beat);
  }
};

}  // namespace ring
}  // namespace nanet
