// Which triplets of its hits an event tries. That depends on the number of hits and the effort alone.
//
// The triplets come in heats. Those of a heat share their first hit, the anchor, and only the heat's best
// circle goes on. The hits take turns as anchors, so a faint ring is not crowded out by a bright one.
#pragma once

#include <cstdint>

#include "ring_reco/constants.hpp"

namespace nanet {
namespace ring {

constexpr int kEfforts = 8;
constexpr int kHeatsInGroup = 16;
constexpr int kMaxHeats = 2 * kMaxRingHits;
constexpr int kMinTries = 2, kMaxTries = 11;  ///< triplets in a heat

/// Whole groups, with two heats for every hit, or three at the highest efforts. The lower efforts spare the
/// events that fit one group, which have few rings, and allow fewer heats.
constexpr int heats_for(int hits, int effort) {
  const bool thrifty = effort < kEfforts / 2;
  if (hits <= (thrifty ? kHeatsInGroup : 0)) return kHeatsInGroup;
  const int wanted = hits * (effort < kEfforts - 2 ? 2 : 3), most = thrifty ? 5 * kHeatsInGroup : kMaxHeats;
  return wanted > most ? most : (wanted + kHeatsInGroup - 1) / kHeatsInGroup * kHeatsInGroup;
}

/// With twice the hits there are twice the rings, and a quarter as many triplets lie on the anchor's. The
/// most crowded events are held back, since they would take most of the time for few of the rings.
constexpr int tries_for(int hits, int effort) {
  const int heats = heats_for(hits, effort), tries = (effort + 3) * hits * hits / (16 * heats);
  const int most = kMaxTries - (kEfforts - 1 - effort);
  return tries < kMinTries ? kMinTries : tries > most ? most : tries;
}

/// How many places a triplet's other hits come after its anchor, going round the event.
struct Strides {
  std::uint8_t b = 0;
  std::uint8_t c = 0;
};

/// Heat h of an event of n hits has the anchor h % n. Its try t has strides (h / n × tries + t) % kStrides.
constexpr int kStrides = 32;

/// Draws strides at random, but avoids pairs of hits that it has used: if a pair lies on two different rings,
/// every triplet that holds it is wasted.
class StrideDraw {
 public:
  constexpr explicit StrideDraw(int hits) : hits_(hits), random_(hits) {}

  constexpr Strides next() {
    const Gaps best = hits_ >= kFewestForShort && count_ % 4 == 2 ? short_one() : least_flawed();
    ++count_;
    ++uses_[apart(best.ab)], ++uses_[apart(best.bc)], ++uses_[apart(best.ca)];
    drawn_[best.ab] |= 1ULL << best.bc;
    drawn_[best.bc] |= 1ULL << best.ca;
    drawn_[best.ca] |= 1ULL << best.ab;
    return {static_cast<std::uint8_t>(best.ab), static_cast<std::uint8_t>(best.ab + best.bc)};
  }

 private:
  struct Gaps {
    int ab, bc, ca;
  };

  static constexpr int kFewestForShort = 12;

  /// Where rings lie apart and channels are numbered by position, a ring's hits come together in the event.
  /// Only short strides stay on it, and chance would give too few of those.
  constexpr Gaps short_one() const {
    constexpr Strides kShort[kStrides / 4] = {{2, 5}, {4, 7}, {3, 4}, {1, 6},
                                              {5, 9}, {2, 8}, {6, 8}, {3, 10}};
    const Strides strides = kShort[count_ / 4];
    return {strides.b, strides.c - strides.b, hits_ - strides.c};
  }

  constexpr Gaps least_flawed() {
    constexpr int kAttempts = 16;
    Gaps best = any();
    int fewest = flaws(best);
    for (int attempt = 1; attempt < kAttempts; ++attempt) {
      const Gaps other = any();
      const int found = flaws(other);
      if (found < fewest) best = other, fewest = found;
    }
    return best;
  }

  constexpr int apart(int gap) const { return 2 * gap < hits_ ? gap : hits_ - gap; }

  /// Neighbours in an event are often neighbouring tubes, which fix a circle poorly.
  constexpr int flaws(Gaps gaps) const {
    const int a = apart(gaps.ab), b = apart(gaps.bc), c = apart(gaps.ca);
    const int pairs_again = uses_[a] + uses_[b] + uses_[c] + (a == b) + (b == c) + (a == c);
    const int neighbours = (gaps.ab == 1) + (gaps.bc == 1) + (gaps.ca == 1);
    return pairs_again + 3 * neighbours + 100 * static_cast<int>(drawn_[gaps.ab] >> gaps.bc & 1);
  }

  constexpr Gaps any() {
    const int one = below(hits_ - 1) + 1, other = (one + below(hits_ - 2)) % (hits_ - 1) + 1;
    const int b = one < other ? one : other, c = one < other ? other : one;
    return {b, c - b, hits_ - c};
  }

  constexpr int below(int limit) {
    random_ = random_ * 1664525U + 1013904223U;
    return static_cast<int>(random_ >> 16) * limit >> 16;
  }

  int hits_;
  int count_ = 0;
  std::uint32_t random_;
  int uses_[kMaxRingHits / 2 + 1] = {};     ///< of pairs so far apart
  std::uint64_t drawn_[kMaxRingHits] = {};  ///< by one gap, a bit for the next
};

/// The strides for n hits. Those for fewer than three are zero, which gives no circle.
struct StrideRow {
  Strides of[kStrides] = {};

  constexpr explicit StrideRow(int hits) {
    if (hits < static_cast<int>(kMinFitHits)) return;
    StrideDraw draw(hits);
    for (Strides& strides : of) strides = draw.next();
  }
};

}  // namespace ring
}  // namespace nanet
