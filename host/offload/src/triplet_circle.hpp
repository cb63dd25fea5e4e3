// A triplet's circle, and what it costs. The CPU gives these functions vectors, with a lane to a triplet, and
// the GPU gives them plain ints. A `Short` needs only 16 bits.
#pragma once

#include "ring_fit.hpp"

namespace offload {

static_assert(ring::kTileMm == 2 && kUnitsPerMm == 4, "for the shifts between units, millimetres and tiles");

NANET_SHARED int tile_of(int position) { return position >> 3; }

/// |value + ½| - ½
template <class Short>
NANET_SHARED Short folded(Short value) {
  return most<Short>(value, ~value);
}

template <class Short>
NANET_SHARED Short clipped(Short value, int16_t low, int16_t high) {
  return least<Short>(most<Short>(value, Short{} + low), Short{} + high);
}

/// From a triplet's anchor to its other two hits, in tiles.
template <class Short>
struct Sides {
  Short ux, uy, vx, vy;

  /// Sides that are too long for the card become zero, which gives no circle.
  NANET_SHARED Sides checked() const {
    const auto fit = (folded(ux) | folded(uy) | folded(vx) | folded(vy)) < 256;
    return {fit ? ux : 0, fit ? uy : 0, fit ? vx : 0, fit ? vy : 0};
  }
};

/// A circle's centre is x / divisor and y / divisor millimetres from the anchor.
///
/// Floats are exact wherever the circle is kept. No product or numerator exceeds the product of the
/// triangle's three sides, which stays under 2^24 tiles³ up to a radius of 295 mm, and rounding cannot bring
/// a larger radius down to 256 mm. A kept triangle's divisor is under 2^16, so a quotient is whole or over
/// 2^-16 from being so, and below 256 it is rounded by at most 2^-17.
template <class Real>
struct Fractions {
  Real x, y, divisor;
};

/// For the circle through the middles of three tiles, from checked sides. Hits on a line give one that is too
/// large.
template <class Real>
NANET_SHARED Fractions<Real> circumscribe(Real ux, Real uy, Real vx, Real vy) {
  const Real cross = ux * vy - uy * vx, dot = vx * (vx - ux) + vy * (vy - uy);
  const Real on_a_line = cross == 0 ? Real{} + 1 : Real{};
  return {ux * cross - uy * dot + on_a_line * 0x1p28F, uy * cross + ux * dot, cross + on_a_line};
}

/// In mm.
template <class Number>
struct Circumcircle {
  Number dx, dy;  ///< from the anchor to the centre
  Number r;       ///< 256 for any that is too large
  Number area;    ///< r², in the votes' units
};

/// `Numbers` converts between ints and floats.
template <class Numbers, class Whole>
NANET_SHARED Circumcircle<Whole> circle_about(Whole dx, Whole dy) {
  using Real = typename Numbers::Real;
  const Real x = Numbers::real(dx), y = Numbers::real(dy), r2 = x * x + y * y;
  const auto kept = r2 < 256 * 256;
  const Real square = kept ? r2 : Real{} + 256 * 256;
  return {kept ? dx : 0, kept ? dy : 0, Numbers::whole(Numbers::root(square)),
          Numbers::whole(square) >> ring::kAreaShift};
}

NANET_SHARED int vote_tile_of(int position) {
  static_assert(ring::kVoteTileMm * kUnitsPerMm == 1 << 4, "the shift to a vote's tiles");
  return position >> 4;
}

/// ring::kWeightLimits in one word, because a GPU cannot read the host's array.
constexpr uint64_t kWeightLimitBytes = [] {
  uint64_t bytes = 0;
  for (int step = 0; step < ring::kFullWeight; ++step)
    bytes |= static_cast<uint64_t>(ring::kWeightLimits[step]) << 8 * step;
  return bytes;
}();

/// A circle for the hits to vote on, in mm. One that is not drawn has no reach, and the highest penalty.
template <class Short>
struct Trial {
  Short x, y, r;
  Short area;
  Short reach;  ///< 2 r × band, as an area
  Short penalty;

  /// The corner of a vote's tile that is nearest to the centre.
  NANET_SHARED Short corner_x() const { return (x + 2) >> 2; }
  NANET_SHARED Short corner_y() const { return (y + 2) >> 2; }

  /// A hit weighs one for each step whose limit is above its miss.
  NANET_SHARED Short limit(int step) const {
    const auto sixteenths = static_cast<int16_t>(kWeightLimitBytes >> 8 * step & 0xFF);
    return reach * sixteenths >> 4;
  }
};

template <class Short>
NANET_SHARED Trial<Short> trial_of(Short anchor_x, Short anchor_y, const Circumcircle<Short>& circle,
                                   const TripletLimits& limits) {
  const Short x = 2 * anchor_x + 1 + circle.dx, y = 2 * anchor_y + 1 + circle.dy;
  const auto drawn = (circle.r >= limits.smallest) & (circle.r <= limits.largest) &
                     ((folded(x) | folded(y)) < kCoordinateLimit / kUnitsPerMm);
  static_assert(kUnitsPerMm << ring::kAreaShift == 2 << 7, "the shift from r × band to the reach");
  const Short reach = clipped<Short>(circle.r * limits.band >> 7, ring::kLeastReach, ring::kMostReach);

  const Short radius = circle.r * kUnitsPerMm;
  const Short small = clipped<Short>(limits.small.from - radius, 0, limits.small.span) * limits.small.cost;
  const Short large = clipped<Short>(radius - limits.large.from, 0, limits.large.span) * limits.large.cost;
  const Short most_penalty = Short{} + ring::kMostPenalty;
  const Short penalty =
      least<Short>((radius > limits.large.from ? large : small) >> Slope::kShift, most_penalty);
  const Short kept_x = drawn ? x : 0, kept_y = drawn ? y : 0;  // so that a vote cannot overflow
  return {kept_x, kept_y, circle.r, circle.area, drawn ? reach : 0, drawn ? penalty : most_penalty};
}

}  // namespace offload
