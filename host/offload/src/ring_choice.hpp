// How the triplet search chooses an event's rings from the heats' nominees, for the CPU and the GPU.
#pragma once

#include "triplet_circle.hpp"

namespace offload {

/// Of a hit that weighs nothing in any chosen circle.
constexpr int kNoOwner = kMaxRings;

/// What a nominee must add to be chosen.
template <class Short>
NANET_SHARED Short least_gain(Short weight, Short penalty, const TripletLimits& limits) {
  return most<Short>(clipped<Short>(penalty + limits.ring_cost, 1, limits.most_cost),
                     weight >> ring::kOwnShareBits);
}

/// Orders the nominees: by what they gain less their penalty, and then by the first heat.
struct Merit {
  static constexpr int kHeats = ring::kMaxHeats, kLastHeat = kHeats - 1;
  static constexpr int16_t kNone = INT16_MIN;
  static_assert((kHeats & kLastHeat) == 0);
  static_assert(ring::kFullWeight * kMaxRingHits + ring::kMostPenalty < (1 << 16) / kHeats,
                "a merit fits a short");

  template <class Short>
  NANET_SHARED static Short of(Short gain, Short least_gain, Short penalty, Short heat) {
    const Short worth = gain + ring::kMostPenalty - penalty;
    const Short merit = (worth + kNone / kHeats) * kHeats | (kLastHeat - heat);
    return gain >= least_gain ? merit : Short{} + kNone;
  }
  NANET_SHARED static int heat(int merit) { return kLastHeat - (merit & kLastHeat); }
};

/// A list of heats. It is one word, which a GPU can keep in registers.
class Choice {
 public:
  NANET_SHARED int count() const { return count_; }
  NANET_SHARED int operator[](int place) const { return static_cast<uint8_t>(heats_ >> 8 * place); }
  NANET_SHARED void add(int heat) { heats_ |= static_cast<uint64_t>(heat) << 8 * count_++; }
  NANET_SHARED void add_first(int heat) { heats_ = heats_ << 8 | heat, ++count_; }
  NANET_SHARED void drop_first() { heats_ >>= 8, --count_; }

 private:
  static_assert(kMaxRings <= sizeof(uint64_t));
  uint64_t heats_ = 0;
  int count_ = 0;
};

/// Adds the nominee that gains most until none is worth its cost, and then chooses the first again.
template <class Search>
NANET_SHARED Choice choose(Search& search) {
  Choice chosen;
  while (chosen.count() < static_cast<int>(kMaxRings)) {
    const int merit = search.best_beside(chosen);
    if (merit == Merit::kNone) break;
    chosen.add(Merit::heat(merit));
  }
  if (chosen.count() < 2) return chosen;  // a lone ring would be chosen as before
  chosen.drop_first();
  const int merit = search.best_beside(chosen);
  if (merit != Merit::kNone) chosen.add_first(Merit::heat(merit));
  return chosen;
}

/// Finds one event's rings, and returns their number.
///
/// A `Search` nominates the best circle of each heat when it is made. It has best_beside(choice), which
/// returns the highest Merit; centre(heat) and radius(heat), in mm; and owners(choice), which gives each hit
/// to the first place in the choice where it weighs most, or to none. `Hits` has count(), and owned_by(place,
/// owners), whose result has gather(annulus) and tally(annulus).
template <class Search, class Hits>
NANET_SHARED unsigned choose_rings(const Hits& hits, const RingTables& tables, nanet_ring* rings) {
  if (hits.count() < tables.settings.needed_hits) return 0;
  Search search(hits, tables);
  const Choice chosen = choose(search);
  const auto owners = search.owners(chosen);
  unsigned found = 0;
  for (int place = 0; place < chosen.count(); ++place) {
    constexpr int kWidestBand = (1 << nanet::kBandBits) - 1;
    const Point centre = search.centre(chosen[place]);
    const Circle seed = {centre.x * kUnitsPerMm, centre.y * kUnitsPerMm,
                         search.radius(chosen[place]) * kUnitsPerMm, 0, true};
    const Hits own = hits.owned_by(place, owners);
    found +=
        judge(own, fit(own.gather(Annulus(seed, kWidestBand)), seed, tables), tables.settings, rings[found]);
  }
  return found;
}

}  // namespace offload
