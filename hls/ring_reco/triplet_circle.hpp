// The circle through three hits, what it costs, and what another hit weighs for it.
//
// Almagest asks whether a fourth hit is concyclic with a triplet. Ptolemy's theorem answers with three square
// roots and three products a hit; once the triplet's circle is known, two small squares do.
#pragma once

#include "ring_reco/arithmetic.hpp"
#include "ring_reco/trains.hpp"

namespace nanet {
namespace ring {

using Weight = ap_uint<3>;
using Penalty = ap_uint<6>;  ///< for an unlikely radius, in the unit of a weight
static_assert(kFullWeight == (1 << Weight::width) - 1 && kMostPenalty == (1 << Penalty::width) - 1,
              "each fills its word");

struct Tile {
  ap_int<10> x = 0;
  ap_int<10> y = 0;

  static Tile of(const Hit& hit) {
    static_assert(kTileMm * kUnitsPerMm == 1 << 3, "the shift to tiles");
    return {hit.x >> 3, hit.y >> 3};
  }
};

struct Triplet {
  Tile a = {};
  Tile b = {};
  Tile c = {};
};

/// In whole millimetres.
struct TripletCircle {
  ap_int<11> x = 0;
  ap_int<11> y = 0;
  ap_uint<8> r = 0;
};

struct Trial {
  TripletCircle circle = {};
  ap_uint<10> r2 = 0;    ///< an area
  ap_uint<8> reach = 0;  ///< 2 r × band, as an area. Zero for no circle
  Penalty penalty = kMostPenalty;
};

/// From a triplet's first hit to another, in tiles.
struct Chord {
  ap_int<9> x;
  ap_int<9> y;
  ap_uint<17> length2;
  bool fits;  ///< false: longer than any ring is wide

  static Chord between(Tile from, Tile to) {
    const ap_int<11> wide_x = to.x - from.x, wide_y = to.y - from.y;
    const ap_int<9> x = wide_x, y = wide_y;
    const ap_uint<18> length2 = x * x + y * y;
    return {x, y, length2, x == wide_x && y == wide_y && !length2[17]};
  }
};

/// From a triplet's first hit to its centre, along one axis: numerator / cross, in mm, rounded towards zero.
struct CentreOffset {
  ap_uint<8> size;
  ap_int<9> mm;
  bool fits;  ///< false: no ring is so large. Nor is there one through collinear or coincident hits

  static CentreOffset of(ap_int<28> numerator, ap_int<19> cross) {
    static_assert(kTileMm == 2, "half a tile is a millimetre");
    const ap_uint<28> dividend = magnitude(numerator);
    const ap_uint<19> divisor = magnitude(cross);
    const ap_uint<8> size = divide<8, 16>(dividend, divisor).quotient;
    return {size, (numerator < 0) != (cross < 0) ? ap_int<9>(-size) : ap_int<9>(size),
            (dividend >> 8) < divisor && (divisor >> 16) == 0};
  }
};

/// A likely radius of zero stands for NA62's if the accepted radii are NA62's, and otherwise for no limit. So
/// whoever sets their own radii is not held to another detector's.
inline Penalty penalty_for(Radius r, const RingSettings& settings) {
  const bool as_na62 = settings.min_radius == kNa62MinRadius && settings.max_radius == kNa62MaxRadius;
  Radius low = settings.likely_min_radius, high = settings.likely_max_radius;
  if (low == 0 && as_na62) low = kNa62LikelyMinRadius;
  if (high == 0) high = as_na62 ? Radius(kNa62LikelyMaxRadius) : Radius(-1);

  Radius below = r < low ? Radius(low - r) : Radius(0);
  if (settings.likely_min_radius == 0 && below > kNa62SmallSpan) below = kNa62SmallSpan;
  const Radius beyond = r > high ? Radius(r - high) : below;
  const ap_uint<12> penalty = (beyond * (r > high ? settings.large_cost : settings.small_cost)) >> 8;
  return penalty < kMostPenalty ? Penalty(penalty) : Penalty(kMostPenalty);
}

/// The circle through a triplet. There is none if it does not fit a Circle, or if its radius is well outside
/// the accepted range.
inline Trial circumscribe(const Triplet& triplet, const RingSettings& settings) {
  const Chord u = Chord::between(triplet.a, triplet.b), v = Chord::between(triplet.a, triplet.c);
  const ap_int<19> cross = u.x * v.y - u.y * v.x;
  const CentreOffset dx = CentreOffset::of(u.length2 * v.y - v.length2 * u.y, cross);
  const CentreOffset dy = CentreOffset::of(v.length2 * u.x - u.length2 * v.x, cross);
  const ap_int<12> x = triplet.a.x * kTileMm + kTileMm / 2 + dx.mm;
  const ap_int<12> y = triplet.a.y * kTileMm + kTileMm / 2 + dy.mm;
  const ap_uint<17> r2 = dx.size * dx.size + dy.size * dy.size;
  const TripletCircle circle = {x, y, square_root<8>(r2)};

  const Radius r = circle.r * kUnitsPerMm;
  const bool fits = u.fits && v.fits && dx.fits && dy.fits && circle.x == x && circle.y == y && !r2[16];
  const bool wanted = r + kTripletSlack >= settings.min_radius && r <= settings.max_radius + kTripletSlack;
  const ap_uint<8> reach = (circle.r * at_least(settings.seed_band, Band(kTripletBlur))) >> (kAreaShift + 1);
  Trial trial = {circle, r2 >> kAreaShift, 0, kMostPenalty};
  if (fits && wanted) {
    trial.reach = reach > kMostReach ? ap_uint<8>(kMostReach) : at_least<8>(reach, kLeastReach);
    trial.penalty = penalty_for(r, settings);
  }
  return trial;
}

/// (i + ½)² of a vote's tiles², as an area, for i below 64. Each of its binary digits is a word with a bit
/// for every i: one look-up table of an FPGA. Yosys makes a table of numbers several times as large.
struct TileSquares {
  static constexpr int kDigits = 10;
  unsigned long long digits[kDigits] = {};

  constexpr TileSquares() {
    for (unsigned long long i = 0; i < 64; ++i) {
      const unsigned long long area = i * (i + 1) * kVoteTileMm * kVoteTileMm >> kAreaShift;
      for (int digit = 0; digit < kDigits; ++digit) digits[digit] |= (area >> digit & 1) << i;
    }
  }
};
constexpr TileSquares kTileSquares;

/// For 64 + i, with i below 8, the area is larger by 1040 + 32 i, with no carry. Further hits are out of
/// reach.
inline ap_uint<11> tile_square(ap_uint<7> tiles) {
  const unsigned i = tiles.to_uint() % 64;
  unsigned area = tiles[6] ? 1040 | i % 8 << 5 : 0;
  for (int digit = 0; digit < TileSquares::kDigits; ++digit)
    area |= (kTileSquares.digits[digit] >> i & 1) << digit;
  return area;
}

inline bool in_sight(ap_uint<9> tiles) {
  return (tiles >> 7) == 0 && !(tiles[6] && ap_uint<3>(tiles >> 3) != 0);
}

/// |value + ½| - ½, which needs no adder.
template <int Width>
ap_uint<Width - 1> folded(ap_int<Width> value) {
  const ap_uint<Width - 1> low = value;
  return value[Width - 1] ? ap_uint<Width - 1>(~low) : low;
}

/// A trial circle, ready for weighing hits.
struct Scales {
  ap_int<10> x;  ///< the corner of a vote's tile that is nearest to the centre
  ap_int<10> y;
  ap_uint<10> r2;
  ap_uint<8> limits[kFullWeight];

  explicit Scales(const Trial& trial)
      : x((trial.circle.x + kVoteTileMm / 2) >> 2), y((trial.circle.y + kVoteTileMm / 2) >> 2), r2(trial.r2) {
    for (int i = 0; i < kFullWeight; ++i) limits[i] = sixteenths(trial.reach, kWeightLimits[i]);
  }

  /// The number of limits that the hit lies within, found by bisection.
  Weight weigh(Tile hit) const {
    const ap_uint<9> dx = folded<10>((hit.x >> 1) - x), dy = folded<10>((hit.y >> 1) - y);
    const ap_uint<12> wide_miss = folded<13>(tile_square(dx) + tile_square(dy) - r2);
    const ap_uint<8> miss = wide_miss;
    const bool four = miss < limits[3];
    const bool two = miss < (four ? limits[1] : limits[5]);
    const bool one = miss < (four ? (two ? limits[0] : limits[2]) : (two ? limits[4] : limits[6]));
    if (!in_sight(dx) || !in_sight(dy) || (wide_miss >> 8) != 0) return 0;
    return (Weight(four) << 2) | (Weight(two) << 1) | Weight(one);
  }

  /// By shifts and additions, which spares a multiplier.
  static ap_uint<8> sixteenths(ap_uint<8> whole, int count) {
    ap_uint<12> product = 0;
    for (int bit = 0; (count >> bit) != 0; ++bit) {
      if ((count >> bit & 1) != 0) product += ap_uint<12>(whole) << bit;
    }
    return product >> 4;
  }
};

}  // namespace ring
}  // namespace nanet
