// Accepting a ring, and sending the hits that it leaves round again.
#pragma once

#include "ring_reco/crawford_fit.hpp"

namespace nanet {
namespace ring {

/// How a train's hits sit on its fitted circle.
struct Tally {
  Circle circle = {};
  Pass pass = {};
  HitCount taken = 0;
  HitCount left = 0;
  ap_uint<25> excess = 0;  ///< the sum of |Offset::excess| over the hits taken
};

/// The end of one pass.
struct Outcome {
  Pass pass = {};
  Ring ring = {0, 0, 0, 0, 0};
  bool accepted = false;
  bool last = false;  ///< the event is done
};

/// Takes the hits of its circle out of each train.
struct Peeler {
  TrainReader<Circle> fitted;
  Tally so_far = {};

  void step(hls::stream<Circle>& circles, hls::stream<HitBeat>& in, hls::stream<Tally>& tallies,
            hls::stream<HitBeat>& out, const Band& band) {
#pragma HLS PIPELINE II = 1 style = flp
    HitBeat beat;
    if (!fitted.read(circles, in, beat)) return;

    Offset offsets[kLanes];
    measure(beat, fitted.word, band, offsets);
    bool stays[kLanes];
    ap_uint<22> excess[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      stays[lane] = lane < beat.count && !offsets[lane].near;
      excess[lane] = magnitude(offsets[lane].excess);
    }
    const HitBeat rest = keep_lanes(beat, stays);
    out.write(rest);

    const Tally total = {fitted.word, beat.pass, so_far.taken + LaneCount(beat.count - rest.count),
                         so_far.left + rest.count, so_far.excess + sum(excess)};
    if (beat.last) tallies.write(total);
    so_far = beat.last ? Tally() : total;
  }
};

/// Decides whether a circle is a ring, and whether enough hits are left to look for another.
struct Judge {
  void step(hls::stream<Tally>& tallies, hls::stream<Outcome>& outcomes, hls::stream<bool>& verdicts,
            const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    Tally tally;
    if (!tallies.read_nb(tally)) return;
    const Circle& circle = tally.circle;
    const HitCount needed = settings.min_hits > kMinFitHits ? settings.min_hits : HitCount(kMinFitHits);
    const bool accepted =
        tally.taken >= needed && circle.r >= settings.min_radius && circle.r <= settings.max_radius;
    const bool again = accepted && tally.left >= needed && tally.pass.ring != kMaxRings - 1;
    verdicts.write(again);
    outcomes.write(
        {tally.pass, {circle.x, circle.y, circle.r, tally.taken, quality(tally)}, accepted, !again});
  }

  /// The mean distance from the circle, which is the mean excess over 2 r.
  static Quality quality(const Tally& tally) {
    constexpr int kFullScale = (1 << Quality::width) * kUnitsPerMm / kQualityUnitsPerMm;
    const ap_uint<25> full_scale = ap_uint<17>(tally.circle.r * tally.taken) * (2 * kFullScale);
    return tally.excess < full_scale ? fraction<Quality::width>(tally.excess, full_scale) : Quality(-1);
  }
};

/// Sends a train back for its next ring, or ends it.
struct Returner {
  TrainReader<bool> again;

  void step(hls::stream<bool>& verdicts, hls::stream<HitBeat>& in, hls::stream<HitBeat>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    HitBeat beat;
    if (!again.read(verdicts, in, beat)) return;
    ++beat.pass.ring;
    if (again.word) out.write(beat);
  }
};

/// Feeds the search whole trains. Returning ones go first, because later events wait for them to finish.
struct Scheduler {
  bool in_returning = false;
  bool in_fresh = false;

  void step(hls::stream<HitBeat>& fresh, hls::stream<HitBeat>& returning, hls::stream<HitBeat>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    HitBeat beat;
    if (!in_fresh && returning.read_nb(beat)) {
      in_returning = !beat.last;
    } else if (!in_returning && fresh.read_nb(beat)) {
      in_fresh = !beat.last;
    } else {
      return;
    }
    out.write(beat);
  }
};

}  // namespace ring
}  // namespace nanet
