// Whether a fitted circle is a ring.
#pragma once

#include "ring_reco/gather.hpp"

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

struct Outcome {
  Pass pass = {};
  Ring ring = {};
  bool accepted = false;
  bool last = false;  ///< the event is done
};

/// Adds up the beats of each train. A part of a kernel.
struct Tallier {
  TrainReader<Circle> fitted;
  Tally so_far = {};

  /// Takes the beat that `fitted` has just read. `stays` gets the hits that are not on the circle.
  Tally add(const HitBeat& beat, Band band, bool (&stays)[kLanes]) {
    Offset offsets[kLanes];
    measure(beat, fitted.word, band, offsets);
    LaneCount near[kLanes];
    ap_uint<22> excess[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      stays[lane] = lane < beat.count && !offsets[lane].near;
      near[lane] = offsets[lane].near;
      excess[lane] = magnitude(offsets[lane].excess);
    }
    const LaneCount taken = sum(near);
    const Tally total = {fitted.word, beat.pass, so_far.taken + taken,
                         so_far.left + LaneCount(beat.count - taken), so_far.excess + sum(excess)};
    so_far = beat.last ? Tally() : total;
    return total;
  }
};

/// The mean distance from the circle, which is the mean excess over 2 r.
inline Quality quality(const Tally& tally) {
  constexpr int kFullScale = (1 << Quality::width) * kUnitsPerMm / kQualityUnitsPerMm;
  const ap_uint<25> full_scale = ap_uint<17>(tally.circle.r * tally.taken) * (2 * kFullScale);
  return tally.excess < full_scale ? fraction<Quality::width>(tally.excess, full_scale) : Quality(-1);
}

inline Outcome judge(const Tally& tally, const RingSettings& settings) {
  const Circle& circle = tally.circle;
  const bool accepted = tally.taken >= needed_hits(settings) && circle.r >= settings.min_radius &&
                        circle.r <= settings.max_radius;
  return {
      tally.pass, {circle.x, circle.y, circle.r, tally.taken, quality(tally)}, accepted, tally.pass.final};
}

}  // namespace ring
}  // namespace nanet
