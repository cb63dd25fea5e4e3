// The settings as the triplet search uses them. Each fits 16 bits, and so do the products that they enter.
#pragma once

#include "fields.hpp"
#include "portable.hpp"
#include "ring_reco/constants.hpp"

namespace offload {

/// The cost of the radii on one side of the likely ones. Lengths count 1/4 mm.
struct Slope {
  static constexpr int kShift = 8;  ///< from a length times the cost to a weight

  int16_t from, cost;
  int16_t span;  ///< this far from the likely radii, the penalty has stopped growing

  static Slope of(int from, int cost) {
    const int span = (nanet::ring::kMostPenalty << kShift) / most(cost, 1) + 1;
    return {static_cast<int16_t>(from), static_cast<int16_t>(cost), static_cast<int16_t>(span)};
  }
};

struct TripletLimits {
  int16_t smallest, largest;  ///< radius of a trial circle, in mm
  int16_t band;
  Slope small, large;
  int16_t ring_cost, most_cost;

  static TripletLimits of(const libnanet::RingRegisters& registers, int needed_hits) {
    using nanet::kUnitsPerMm;
    namespace ring = nanet::ring;
    constexpr int kLargestRadius = (1 << nanet::kRadiusBits) - 1;
    const bool as_na62 =
        registers.min_radius == ring::kNa62MinRadius && registers.max_radius == ring::kNa62MaxRadius;
    const auto likely = [&](int written, int na62, int none) {
      return written != 0 ? written : as_na62 ? na62 : none;
    };

    TripletLimits limits = {};
    limits.smallest = (most(registers.min_radius - ring::kTripletSlack, 0) + kUnitsPerMm - 1) / kUnitsPerMm;
    limits.largest = least(registers.max_radius + ring::kTripletSlack, kLargestRadius) / kUnitsPerMm;
    limits.band = most(registers.seed_band, ring::kTripletBlur);
    limits.small =
        Slope::of(likely(registers.likely_min_radius, ring::kNa62LikelyMinRadius, 0), registers.small_cost);
    if (registers.likely_min_radius == 0)
      limits.small.span = least<int>(limits.small.span, ring::kNa62SmallSpan);
    limits.large = Slope::of(likely(registers.likely_max_radius, ring::kNa62LikelyMaxRadius, kLargestRadius),
                             registers.large_cost);
    limits.ring_cost = registers.ring_cost;
    limits.most_cost = ring::kFullWeight * needed_hits - ring::kRoundingLoss;
    return limits;
  }
};

}  // namespace offload
