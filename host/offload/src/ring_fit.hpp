// From a trial circle to a ring, for the CPU and the GPU. It rounds where the kernels round.
//
// The CPU runs what concerns one hit in loops that its compiler turns into vector instructions, so that has
// no branch. Quotients and roots go through floating point, where the operands are small enough for its
// rounding never to cross a whole number.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): the GPU's functions are the global ones

#include "ring_tables.hpp"

namespace offload {

constexpr int kCoordinateLimit = 1 << (nanet::kCoordinateBits - 1);

/// Lengths count 1/4 mm.
struct Circle {
  int x, y, r;
  int blur;  ///< how well it is known: no band round it is narrower
  bool found;
};

NANET_SHARED bool within(int value, int limit) { return static_cast<unsigned>(value + limit) < 2U * limit; }

/// Rounded down, for up to 2^22.
NANET_SHARED int square_root(int square) { return static_cast<int>(sqrtf(static_cast<float>(square))); }

/// A hit as seen from a circle. Outside the band everything is zero.
struct Offset {
  int near, u, v;
  int excess;  ///< u² + v² - r²

  /// The excess in mm².
  NANET_SHARED int16_t e() const { return static_cast<int16_t>(excess >> 4); }
};

struct Annulus {
  int x, y, r2, inner2 = 0, outer2 = 0;

  NANET_SHARED Annulus(const Circle& circle, int wanted) : x(circle.x), y(circle.y), r2(circle.r * circle.r) {
    const int band = most(wanted, circle.blur), inner = most(circle.r - band, 0), outer = circle.r + band;
    inner2 = inner * inner;
    outer2 = outer * outer;
  }

  NANET_SHARED Offset measure(int hit_x, int hit_y) const {
    const auto u = static_cast<int16_t>(hit_x - x), v = static_cast<int16_t>(hit_y - y);
    const int distance2 = u * u + v * v;
    const int near = (distance2 >= inner2) & (distance2 <= outer2);
    return {near, u & -near, v & -near, (distance2 - r2) & -near};
  }
};

/// Over the hits near a circle.
struct Sums {
  int n, u, v, e, uu, vv, uv, ue, ve;

  NANET_SHARED void add(const Offset& hit) { add(hit.near, hit.u, hit.v, hit.e()); }
  NANET_SHARED void add(int16_t near, int16_t du, int16_t dv, int16_t de) {
    n += near, u += du, v += dv, e += de;
    uu += du * du, vv += dv * dv, uv += du * dv, ue += du * de, ve += dv * de;
  }
};

/// 128 numerator / determinant, rounded to the nearest, and away from zero at a half.
NANET_SHARED int centre_move(int64_t numerator, int64_t determinant) {
  const int eighths =
      static_cast<int>(static_cast<double>(256 * numerator) / static_cast<double>(determinant));
  return (eighths + (eighths > 0) - (eighths < 0)) / 2;
}

/// Crawford's fit. hls/ring_reco/crawford_fit.hpp has the method and the units.
NANET_SHARED Circle fit(const Sums& sums, const Circle& seed, const RingTables& tables) {
  const int64_t per_hit = tables.per_hit[sums.n];
  const int64_t u = sums.u * per_hit >> 12, v = sums.v * per_hit >> 12, e = sums.e * per_hit >> 16;
  const int finer = seed.r <= ring::kSmallRadius ? +ring::kSmallExtraBits : 0;
  const int64_t uu = ((sums.uu * per_hit >> 18) - (u * u >> 12)) >> (4 - finer);
  const int64_t vv = ((sums.vv * per_hit >> 18) - (v * v >> 12)) >> (4 - finer);
  const int64_t uv = ((sums.uv * per_hit >> 18) - (u * v >> 12)) >> (4 - finer);
  const int64_t ue = (((sums.ue >> 5) * per_hit >> 15) - (u * e >> 10)) >> (6 - finer);
  const int64_t ve = (((sums.ve >> 5) * per_hit >> 15) - (v * e >> 10)) >> (6 - finer);

  const int64_t determinant = uu * vv - uv * uv, along_x = ue * vv - ve * uv, along_y = ve * uu - ue * uv;
  const int64_t spread = least<int64_t>(most<int64_t>((uu + vv) >> ring::kRoundnessBits, +ring::kMinSpread),
                                        ring::kMinSpread << finer);
  if (uu + vv <= 0 || determinant <= spread * (uu + vv)) return {};
  if (most(most(along_x, -along_x), most(along_y, -along_y)) >= 4 * determinant) return {};
  const int64_t a = centre_move(along_x, determinant), b = centre_move(along_y, determinant);
  const auto x = static_cast<int>(seed.x + a), y = static_cast<int>(seed.y + b);
  const int64_t r2 = int64_t{seed.r} * seed.r + 4 * e + ((a * (32 * a - u) + b * (32 * b - v)) >> 5);
  if (r2 <= 0 || r2 > ring::kLargestSquare) return {};
  return {x, y, (square_root(static_cast<int>(4 * r2)) + 1) / 2, ring::kFitBlur,
          within(x, kCoordinateLimit) && within(y, kCoordinateLimit)};
}

/// Over the hits near a fitted circle.
struct Tally {
  int hits;
  int excess;  ///< the sum of their |Offset::excess|

  NANET_SHARED void add(const Offset& hit) { hits += hit.near, excess += most(hit.excess, -hit.excess); }
};

/// Returns whether the circle has an accepted radius and enough of the hits lie on it, and if so writes the
/// ring.
template <class Hits>
NANET_SHARED bool judge(const Hits& hits, const Circle& fitted, const RingSettings& settings,
                        nanet_ring& ring) {
  if (!fitted.found || fitted.r < settings.min_radius || fitted.r > settings.max_radius) return false;
  const Tally taken = hits.tally(Annulus(fitted, settings.band));
  if (taken.hits < settings.needed_hits) return false;
  const int quality = nanet::kQualityUnitsPerMm / kUnitsPerMm * taken.excess / (2 * fitted.r * taken.hits);
  ring = {static_cast<int16_t>(fitted.x), static_cast<int16_t>(fitted.y), static_cast<uint16_t>(fitted.r),
          static_cast<uint8_t>(taken.hits), static_cast<uint8_t>(least(quality, 255))};
  return true;
}

}  // namespace offload
