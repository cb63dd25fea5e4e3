// The triplet search on the CPU, with a vector's lane to a heat. ring_choice.hpp says what it must answer.
#pragma once

#include "ring_choice.hpp"
#include "triplet_draw.hpp"
#include "triplet_voters.hpp"

namespace offload {

template <int VectorBytes>
class TripletSearch {
 public:
  NANET_SHARED TripletSearch(const EventHits<VectorBytes>& hits, const RingTables& tables)
      : voters_(hits), groups_(tables.plans[hits.count()].heats / kLanes) {
    const TripletPlan& plan = tables.plans[hits.count()];
    const TripletLimits limits = tables.triplet_limits;
    TripletDraw<VectorBytes> draw(hits, plan);
    for (int group = 0; group < groups_; ++group) {
      Trial<Shorts> trials[ring::kMaxTries];
      draw.next(limits, trials);
      nominate(trials, plan.tries, limits, nominees_[group]);
    }
  }

  NANET_SHARED int best_beside(const Choice& others) {
    ByHit covered = {};
    for (int place = 0; place < others.count(); ++place) {
      const ByHit& weights = weights_of_[others[place]];
      for (unsigned hit = 0; hit < kMaxRingHits; ++hit)
        covered.of[hit] = most(covered.of[hit], weights.of[hit]);
    }
    constexpr int16_t kFirstHeats[ring::kHeatsInGroup] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                          8, 9, 10, 11, 12, 13, 14, 15};
    Shorts heats = load<Shorts>(kFirstHeats), merits = Shorts{} + Merit::kNone;
    for (int group = 0; group < groups_; ++group, heats += kLanes) {
      const Nominees& nominees = nominees_[group];
      const Shorts gain = others.count() == 0 ? nominees.weight : gain_over(covered, nominees);
      merits = most(merits, Merit::of(gain, nominees.least_gain, nominees.penalty, heats));
    }
    int16_t best = Merit::kNone;
#pragma omp simd reduction(max : best)
    for (int lane = 0; lane < kLanes; ++lane) best = most<int16_t>(best, merits[lane]);
    if (best != Merit::kNone) list_weights(Merit::heat(best));
    return best;
  }

  NANET_SHARED Point centre(unsigned heat) const {
    const Nominees& nominees = nominees_[heat / kLanes];
    return {nominees.x[heat % kLanes], nominees.y[heat % kLanes]};
  }
  NANET_SHARED int radius(unsigned heat) const { return nominees_[heat / kLanes].r[heat % kLanes]; }

  NANET_SHARED ByHit owners(const Choice& chosen) const {
    ByHit owners, heaviest = {};
    memset(&owners, kNoOwner, sizeof owners);
    for (int place = 0; place < chosen.count(); ++place) {
      const ByHit& weights = weights_of_[chosen[place]];
      for (unsigned hit = 0; hit < kMaxRingHits; ++hit) {
        owners.of[hit] = weights.of[hit] > heaviest.of[hit] ? place : owners.of[hit];
        heaviest.of[hit] = most(heaviest.of[hit], weights.of[hit]);
      }
    }
    return owners;
  }

 private:
  static constexpr int kLanes = Vectors<VectorBytes>::kShorts;
  static_assert(ring::kHeatsInGroup % kLanes == 0);
  using Voters = TripletVoters<VectorBytes>;
  using Shorts = typename Voters::Shorts;
  using Bytes = typename Vectors<VectorBytes>::Bytes;
  using Weights = typename Voters::Weights;

  struct Nominees {
    Shorts x, y, r, penalty, weight, least_gain;
    Weights weights[Voters::kMostPairs];
  };

  NANET_SHARED void nominate(const Trial<Shorts>* trials, int tries, const TripletLimits& limits,
                             Nominees& best) const {
    best.weight = voters_.vote(trials[0], best.weights);
    best.x = trials[0].x, best.y = trials[0].y, best.r = trials[0].r, best.penalty = trials[0].penalty;
    for (int attempt = 1; attempt < tries; ++attempt) {
      const Trial<Shorts>& rival = trials[attempt];
      Weights weights[Voters::kMostPairs];
      const Shorts weight = voters_.vote(rival, weights);
      const Shorts wins = weight - rival.penalty > best.weight - best.penalty;
      best.x = wins ? rival.x : best.x, best.y = wins ? rival.y : best.y, best.r = wins ? rival.r : best.r;
      best.penalty = wins ? rival.penalty : best.penalty, best.weight = wins ? weight : best.weight;
      for (int pair = 0, pairs = voters_.pairs(); pair < pairs; ++pair)
        best.weights[pair] = as<Bytes>(wins) < 0 ? weights[pair] : best.weights[pair];
    }
    best.least_gain = least_gain(best.weight, best.penalty, limits);
  }

  NANET_SHARED Shorts gain_over(const ByHit& covered, const Nominees& nominees) const {
    Weights gains = {};
    for (int pair = 0; pair < voters_.pairs(); ++pair) {
      const auto floor = as<Weights>(Shorts{} + load<int16_t>(&covered.of[2 * pair]));
      gains += most(nominees.weights[pair], floor) - floor;
    }
    return Voters::sum_of(gains);
  }

  NANET_SHARED void list_weights(unsigned heat) {
    const Weights* pairs = nominees_[heat / kLanes].weights;
    ByHit& weights = weights_of_[heat] = {};
    for (int pair = 0, end = voters_.pairs(); pair < end; ++pair)
      memcpy(&weights.of[2 * pair], reinterpret_cast<const uint8_t*>(&pairs[pair]) + 2 * (heat % kLanes), 2);
  }

  Voters voters_;
  int groups_;
  Nominees nominees_[ring::kMaxHeats / kLanes];
  ByHit weights_of_[ring::kMaxHeats];  ///< only of the heats that have been the best
};

}  // namespace offload
