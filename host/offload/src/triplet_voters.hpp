// An event's hits vote on the CPU, for a vector of trial circles at a time.
#pragma once

#include "event_hits.hpp"
#include "triplet_circle.hpp"
#include "vectors.hpp"

namespace offload {

/// A circle's lane has 16 bits, which a distance needs. A weight needs only a byte, so the hits vote in
/// pairs.
template <int VectorBytes>
class TripletVoters {
 public:
  using Shorts = typename Vectors<VectorBytes>::Shorts;
  using Weights = typename Vectors<VectorBytes>::UnsignedBytes;  ///< in each lane, of a pair of hits

  static constexpr int kMostPairs = kMaxRingHits / 2;
  static_assert(kMostPairs * ring::kFullWeight <= UINT8_MAX, "a byte holds the weight of half the hits");

  NANET_SHARED explicit TripletVoters(const EventHits<VectorBytes>& hits)
      : pairs_((hits.count() + 1) / 2), absent_(hits.count() % 2 != 0 ? ~UINT8_MAX : 0) {
    for (int hit = 0; hit < hits.lanes(); ++hit) x_[hit] = middle(hits[hit].x), y_[hit] = middle(hits[hit].y);
  }

  NANET_SHARED int pairs() const { return pairs_; }

  NANET_SHARED static Shorts sum_of(Weights pair) {
    return as<Shorts>((as<UnsignedShorts>(pair) & UINT8_MAX) + (as<UnsignedShorts>(pair) >> 8));
  }

  /// Writes each pair's weights, and returns their sum. Two short loops overlap better than one long one.
  NANET_SHARED Shorts vote(const Trial<Shorts>& trial, Weights* weights) const {
    const Shorts x = trial.corner_x() * kParts, y = trial.corner_y() * kParts;
    const int pairs = pairs_;
    const Shorts area = trial.area;
    Bytes misses[kMostPairs];
    for (int pair = 0; pair < pairs; ++pair) {
      Shorts both = miss(2 * pair, x, y, area);
      pair_bytes(both, miss(2 * pair + 1, x, y, area));
      misses[pair] = comparable(both);
    }

    Bytes limits[ring::kFullWeight];
#pragma GCC unroll 8
    for (int step = 0; step < ring::kFullWeight; ++step)
      limits[step] = comparable(as<UnsignedShorts>(trial.limit(step)) * 0x101);

    Weights total = {}, weight = {};
    for (int pair = 0; pair < pairs; ++pair) {
      weight = Weights{};
#pragma GCC unroll 8
      for (const Bytes& limit : limits) weight -= as<Weights>(misses[pair] < limit);
      total += weights[pair] = weight;
    }
    const Weights spare = weight & as<Weights>(Shorts{} + absent_);
    weights[pairs - 1] = weight - spare;
    return sum_of(total - spare);
  }

 private:
  using UnsignedInts = typename Vectors<VectorBytes>::UnsignedInts;
  using UnsignedShorts = typename Vectors<VectorBytes>::UnsignedShorts;
  using Bytes = typename Vectors<VectorBytes>::Bytes;

  /// Of a vote's tile. A hit's middle is d + ½ tiles from a corner, and the card's area for that is d (d + 1)
  /// / 4. That rounds down to the same as (2 × 64 (d + ½))² / 2^16, because no odd square is a multiple
  /// of 16.
  static constexpr int16_t kParts = 64;
  static_assert(ring::kAreaShift == 6);

  /// In both halves of a word, which a load can spread over a vector with no shuffle.
  NANET_SHARED static uint32_t middle(int position) {
    const uint32_t parts = (vote_tile_of(position) * kParts + kParts / 2) & UINT16_MAX;
    return parts | parts << 16;
  }

  /// By how much a hit's distance² differs from each circle's r².
  NANET_SHARED Shorts miss(int hit, Shorts x, Shorts y, Shorts area) const {
    return folded(as<Shorts>(area_to(x_[hit], x) + area_to(y_[hit], y) - as<UnsignedShorts>(area)));
  }

  NANET_SHARED static UnsignedShorts area_to(uint32_t hit, Shorts corners) {
    auto apart = as<Shorts>(as<UnsignedShorts>(UnsignedInts{} + hit) - as<UnsignedShorts>(corners));
    double_and_square(apart);
    return as<UnsignedShorts>(apart);
  }

  /// x86 compares only signed bytes.
  template <class Pairs>
  NANET_SHARED static Bytes comparable(Pairs bytes) {
    return as<Bytes>(bytes) ^ INT8_MIN;
  }

  int pairs_;
  int16_t absent_;  ///< covers the last pair's second hit, if there is none
  alignas(64) uint32_t x_[kMaxRingHits], y_[kMaxRingHits];
};

}  // namespace offload
