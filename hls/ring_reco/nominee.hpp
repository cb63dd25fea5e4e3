// A trial circle that may become a ring, and what it is worth.
#pragma once

#include "ring_reco/sliced.hpp"
#include "ring_reco/triplet_circle.hpp"

namespace nanet {
namespace ring {

using Weights = Sliced<kMaxRingHits, Weight::width>;  ///< by the hits' places in their event
using Gain = ap_uint<9>;                              ///< a sum of weights
using Merit = ap_uint<9>;
static_assert(kFullWeight * kMaxRingHits + kMostPenalty < 1 << Merit::width, "the highest merit fits");

struct Nominee {
  TripletCircle circle = {};
  Weights weights;
  Penalty penalty = 0;
  ap_uint<8> least_gain = 0;  ///< for which it may be chosen
};

/// The gain less the penalty, raised so that it is never negative.
inline Merit merit_of(Gain gain, Penalty penalty) { return gain + Penalty(~penalty); }

inline ap_uint<8> least_gain(Gain weight, Penalty penalty, const RingSettings& settings) {
  const HitCount needed = needed_hits(settings);
  const ap_uint<10> perfect_ring = (ap_uint<10>(needed) << Weight::width) - needed - kRoundingLoss;
  const ap_uint<8> cost = settings.ring_cost + penalty;
  return at_least(cost < perfect_ring ? cost : ap_uint<8>(perfect_ring),
                  at_least<8>(weight >> kOwnShareBits, 1));
}

/// An event's nominees travel as a train too, in the order of their heats.
template <int Width>
struct NomineeBeat {
  Nominee of[Width] = {};
  bool last = false;
};

}  // namespace ring
}  // namespace nanet
