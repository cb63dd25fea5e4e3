// The ring finder's arithmetic, for one hit, one triplet or one circle. It rounds where the kernels round.
//
// The CPU runs these in loops that its compiler turns into vector instructions, so those for a hit or a
// triplet have no branch. The GPU runs them a thread to a hit or a triplet. Quotients and roots go through
// floating point, where the operands are small enough for its rounding never to cross a whole number.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): the GPU's functions are the global ones

#include "ring_tables.hpp"

namespace offload {

constexpr int kCoordinateLimit = 1 << (nanet::kCoordinateBits - 1);
constexpr int kLargestRadius = (1 << nanet::kRadiusBits) - 1;

/// Lengths count 1/4 mm.
struct Circle {
  int x, y, r;
  int blur;  ///< how well it is known: no band round it is narrower
  bool found;
};

NANET_SHARED bool within(int value, int limit) { return static_cast<unsigned>(value + limit) < 2U * limit; }

/// Rounded down, for up to 2^22.
NANET_SHARED int square_root(int square) { return static_cast<int>(sqrtf(static_cast<float>(square))); }

/// Of an event with too many hits, those that are looked at are spread evenly.
NANET_SHARED unsigned thinned_place(unsigned kept, unsigned hits) {
  return hits <= kMaxRingHits ? kept : ((kept + 1) * hits - 1) / kMaxRingHits;
}

// The triplet search

NANET_SHARED int16_t tile_of(int position) {
  static_assert(ring::kTileMm * kUnitsPerMm == 1 << 4, "the shift to tiles");
  return static_cast<int16_t>(position >> 4);
}

/// A circle, ready for testing hits. Areas count 256 mm².
struct Probe {
  int16_t x, y;  ///< the corner of a tile that is nearest to the centre
  int16_t r2;
  int16_t reach;  ///< how far a supporter's distance² may be from r². Zero for no circle
};

struct Trial {
  int x, y, r;  ///< in mm
  Probe probe;
};

/// 2 numerator / cross, rounded towards zero. It stops at 256, which is too far for any ring.
NANET_SHARED int centre_offset(int numerator, int cross) {
  const float quotient = 2 * static_cast<float>(numerator) / static_cast<float>(cross | (cross == 0));
  return least(most(static_cast<int>(quotient), -256), 256);
}

/// The circle through the middles of three hits' tiles.
NANET_SHARED Trial circumscribe(const Point& a, const Point& b, const Point& c,
                                const RingSettings& settings) {
  const int ax = tile_of(a.x), ay = tile_of(a.y);
  const int ux = tile_of(b.x) - ax, uy = tile_of(b.y) - ay, vx = tile_of(c.x) - ax, vy = tile_of(c.y) - ay;
  const int cross = ux * vy - uy * vx, uu = ux * ux + uy * uy, vv = vx * vx + vy * vy;
  const int dx = centre_offset(uu * vy - vv * uy, cross), dy = centre_offset(vv * ux - uu * vx, cross);
  constexpr int kMiddle = ring::kTileMm / 2, kSlack = ring::kTileMm * kUnitsPerMm;
  const int x = ax * ring::kTileMm + kMiddle + dx, y = ay * ring::kTileMm + kMiddle + dy;
  const int r2 = dx * dx + dy * dy, r = square_root(r2);

  const bool fits = (cross != 0) & within(ux, 128) & within(uy, 128) & within(vx, 128) & within(vy, 128) &
                    within(x * kUnitsPerMm, kCoordinateLimit) & within(y * kUnitsPerMm, kCoordinateLimit);
  const bool wanted = (r * kUnitsPerMm >= settings.min_radius - kSlack) &
                      (r * kUnitsPerMm <= least(settings.max_radius + kSlack, +kLargestRadius));
  const int band = most(settings.seed_band, +ring::kTripletBlur);
  const int reach = most(r * band >> 9, +ring::kLeastReach) & -(fits & wanted);
  return {x,
          y,
          r,
          {static_cast<int16_t>((x + kMiddle) >> 2), static_cast<int16_t>((y + kMiddle) >> 2),
           static_cast<int16_t>(r2 >> 8), static_cast<int16_t>(reach)}};
}

/// |value + ½| - ½
NANET_SHARED int16_t folded(int wide) {
  const auto value = static_cast<int16_t>(wide);
  return static_cast<int16_t>(value ^ value >> 15);
}

/// A hit gives a point for each that it lies within: the band, three quarters of it, and half of it.
NANET_SHARED int16_t support(int16_t tile_x, int16_t tile_y, Probe probe) {
  const auto area = [](int16_t tiles) { return static_cast<uint16_t>(tiles * (tiles + 1)) >> 4; };
  const int16_t dx = folded(tile_x - probe.x), dy = folded(tile_y - probe.y);
  const auto out_of_sight = static_cast<int16_t>((dx | dy) & ~63);  // more than any reach
  const auto miss = static_cast<int16_t>(folded(area(dx) + area(dy) - probe.r2) | out_of_sight);
  const auto three_quarters = static_cast<int16_t>(probe.reach - (probe.reach >> 2));
  const auto half = static_cast<int16_t>(probe.reach >> 1);
  return static_cast<int16_t>((miss < probe.reach) + (miss < three_quarters) + (miss < half));
}

constexpr int kPlaceBits = 6, kLastPlace = (1 << kPlaceBits) - 1;

/// The highest is that of the first with the best score. Zero for no score.
NANET_SHARED int rank(int score, int place) {
  return score == 0 ? 0 : score << kPlaceBits | (kLastPlace - place);
}
NANET_SHARED int place_of(int rank) { return kLastPlace - (rank & kLastPlace); }

// The histogram search

/// Trial centres, row by row.
struct Grid {
  int x, y, side, half_pitch;

  NANET_SHARED int line(int middle, int index) const {
    return least(most(middle + (2 * index + 1 - side) * half_pitch, -kCoordinateLimit), kCoordinateLimit - 1);
  }
  NANET_SHARED int x_at(int place) const { return line(x, place % side); }
  NANET_SHARED int y_at(int place) const { return line(y, place / side); }
};

NANET_SHARED Grid coarse_grid(const RingSettings& settings) {
  return {settings.grid_x, settings.grid_y, ring::kCoarseSide, settings.grid_pitch >> 1};
}

NANET_SHARED Grid fine_grid(const RingSettings& settings, int coarse_place) {
  const Grid coarse = coarse_grid(settings);
  return {coarse.x_at(coarse_place), coarse.y_at(coarse_place), ring::kFineSide, settings.grid_pitch >> 2};
}

/// From a hit to a centre along one axis, squared, in mm².
NANET_SHARED int apart2(int hit, int centre) {
  static_assert(kUnitsPerMm == 1 << 2, "the shift to millimetres");
  const auto apart = static_cast<int16_t>((hit >> 2) - (centre >> 2));
  return apart * apart;
}

NANET_SHARED int cell_at(int distance2) { return least(distance2 >> ring::kCellShift, +ring::kCells); }

NANET_SHARED int cell_of(int x, int y, int centre_x, int centre_y) {
  return cell_at(apart2(x, centre_x) + apart2(y, centre_y));
}

/// Orders the peaks of a grid: by score, then by the first centre, then by the first edge.
struct Peak {
  static constexpr int kEdgeBits = 4;
  static_assert(ring::kCells == 1 << kEdgeBits);

  /// `edge_rank` has the score above the edge, which counts down.
  NANET_SHARED static int rank(int edge_rank, int place) {
    return offload::rank(edge_rank >> kEdgeBits, place) << kEdgeBits | (edge_rank & (ring::kCells - 1));
  }
  NANET_SHARED static int16_t edge_rank(int score, int edge) {
    return static_cast<int16_t>(score << kEdgeBits | (ring::kCells - 1 - edge));
  }
  NANET_SHARED static bool found(int rank) { return rank >> kEdgeBits != 0; }
  NANET_SHARED static int place(int rank) { return found(rank) ? place_of(rank >> kEdgeBits) : 0; }
  NANET_SHARED static int edge(int rank) { return ring::kCells - 1 - (rank & (ring::kCells - 1)); }
};

NANET_SHARED Circle circle_of(int peak, const Grid& grid, const RingTables& tables) {
  const int place = Peak::place(peak), edge = Peak::edge(peak);
  const int blur = most<int>(tables.edge_blur[edge], grid.half_pitch);
  return {grid.x_at(place), grid.y_at(place), tables.edge_radius[edge], blur, Peak::found(peak)};
}

// The fit

/// A hit as seen from a circle. Outside the band everything is zero.
struct Offset {
  int near, u, v;
  int excess;  ///< u² + v² - r²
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

/// Over the hits near a circle. Here e is the excess in mm².
struct Sums {
  int n, u, v, e, uu, vv, uv, ue, ve;

  NANET_SHARED void add(const Offset& hit) {
    const auto du = static_cast<int16_t>(hit.u), dv = static_cast<int16_t>(hit.v),
               de = static_cast<int16_t>(hit.excess >> 4);
    n += hit.near, u += du, v += dv, e += de;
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

/// What a circle would take out of an event.
struct Tally {
  int hits;
  int excess;  ///< the sum of their |Offset::excess|
};

/// Peels rings off one event, and returns their number. `Hits` does what concerns all the hits at once: it
/// has count(), triplet_search(), histogram_search(), gather(annulus), and peel(annulus), which returns a
/// Tally.
template <class Hits>
NANET_SHARED unsigned find_rings(Hits& hits, const RingTables& tables, nanet_ring* rings) {
  const RingSettings& settings = tables.settings;
  unsigned found = 0;
  while (found < kMaxRings && hits.count() >= settings.needed_hits) {
    Circle circle = settings.histogram ? hits.histogram_search() : hits.triplet_search();
    int band = settings.histogram ? settings.grid_band : settings.seed_band;
    for (int round = 0; round < 2 && circle.found; ++round, band = settings.band)
      circle = fit(hits.gather(Annulus(circle, band)), circle, tables);
    if (!circle.found || circle.r < settings.min_radius || circle.r > settings.max_radius) break;

    const Tally taken = hits.peel(Annulus(circle, settings.band));
    if (taken.hits < settings.needed_hits) break;
    const int quality = nanet::kQualityUnitsPerMm / kUnitsPerMm * taken.excess / (2 * circle.r * taken.hits);
    rings[found++] = {static_cast<int16_t>(circle.x), static_cast<int16_t>(circle.y),
                      static_cast<uint16_t>(circle.r), static_cast<uint8_t>(taken.hits),
                      static_cast<uint8_t>(least(quality, 255))};
  }
  return found;
}

/// With no rings yet.
NANET_SHARED nanet_ring_event ring_record(const EventHeader& header, uint32_t number, uint32_t stamp) {
  return {number, header.timestamp(), header.fine(), 0, header.hits() > kMaxRingHits, header.flags(), stamp,
          {}};
}

}  // namespace offload
