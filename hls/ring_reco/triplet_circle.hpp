// The circle through three hits, and how well another hit supports it.
//
// Almagest asks whether a fourth hit is concyclic with a triplet. Ptolemy's theorem answers with three square
// roots and three products a hit; once the triplet's circle is known, two small squares do.
#pragma once

#include "ring_reco/arithmetic.hpp"
#include "ring_reco/trains.hpp"

namespace nanet {
namespace ring {

struct Tile {
  ap_int<9> x = 0;
  ap_int<9> y = 0;

  static Tile of(const Hit& hit) {
    static_assert(kTileMm * kUnitsPerMm == 1 << 4, "the shift to tiles");
    return {hit.x >> 4, hit.y >> 4};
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

/// A circle, ready for testing hits. Areas count 256 mm².
struct Probe {
  ap_int<10> x = 0;  ///< the corner of a tile that is nearest to the centre
  ap_int<10> y = 0;
  ap_uint<8> r2 = 0;
  ap_uint<6> reach = 0;  ///< 2 r × band: how far a supporter's distance² may be from r². Zero for no circle
};

struct Trial {
  TripletCircle circle = {};
  Probe probe = {};
};

/// From a triplet's first hit to another, in tiles.
struct Chord {
  ap_int<8> x;
  ap_int<8> y;
  ap_uint<16> length2;
  bool fits;  ///< false: longer than any ring is wide

  static Chord between(Tile from, Tile to) {
    const ap_int<10> wide_x = to.x - from.x, wide_y = to.y - from.y;
    const ap_int<8> x = wide_x, y = wide_y;
    return {x, y, x * x + y * y, x == wide_x && y == wide_y};
  }
};

/// From a triplet's first hit to its centre, along one axis: 2 numerator / cross, in mm, rounded towards
/// zero.
struct CentreOffset {
  ap_uint<8> size;
  ap_int<9> mm;
  bool fits;  ///< false: 256 mm or more, as for collinear and coincident hits, whose cross product is zero

  static CentreOffset of(ap_int<25> numerator, ap_int<17> cross) {
    const ap_uint<25> part = magnitude(numerator);
    const ap_uint<23> part_for_256_mm = ap_uint<23>(magnitude(cross)) << 7;
    const ap_uint<8> size = fraction<8, 23>(part, part_for_256_mm);
    return {size, (numerator < 0) != (cross < 0) ? ap_int<9>(-size) : ap_int<9>(size),
            part < part_for_256_mm};
  }
};

/// The circle through a triplet. No hit supports it if it does not fit a Circle, or if its radius misses the
/// accepted range by more than a tile.
inline Trial circumscribe(const Triplet& triplet, const RingSettings& settings) {
  const Chord u = Chord::between(triplet.a, triplet.b), v = Chord::between(triplet.a, triplet.c);
  const ap_int<17> cross = u.x * v.y - u.y * v.x;
  const CentreOffset dx = CentreOffset::of(u.length2 * v.y - v.length2 * u.y, cross);
  const CentreOffset dy = CentreOffset::of(v.length2 * u.x - u.length2 * v.x, cross);
  const ap_int<12> x = triplet.a.x * kTileMm + kTileMm / 2 + dx.mm;
  const ap_int<12> y = triplet.a.y * kTileMm + kTileMm / 2 + dy.mm;
  const ap_uint<17> r2 = dx.size * dx.size + dy.size * dy.size;
  const TripletCircle circle = {x, y, square_root<8>(r2)};

  constexpr int kSlack = kTileMm * kUnitsPerMm;
  const Radius r = circle.r * kUnitsPerMm;
  const bool fits = u.fits && v.fits && dx.fits && dy.fits && circle.x == x && circle.y == y && !r2[16];
  const bool wanted = r + kSlack >= settings.min_radius && r <= settings.max_radius + kSlack;
  const Band band = at_least(settings.seed_band, Band(kTripletBlur));
  const ap_uint<6> reach = at_least<6>((circle.r * band) >> 9, kLeastReach);
  const Probe probe = {(x + kTileMm / 2) >> 2, (y + kTileMm / 2) >> 2, r2 >> 8,
                       fits && wanted ? reach : ap_uint<6>(0)};
  return {circle, probe};
}

/// (i + ½)² tiles², in 256 mm². With six bits in, each bit out is one look-up table of an FPGA.
struct TileSquares {
  static constexpr int kCount = 64;
  unsigned char of[kCount] = {};

  constexpr TileSquares() {
    for (int i = 0; i < kCount; ++i) of[i] = i * (i + 1) * kTileMm * kTileMm / 256;
  }
};
constexpr TileSquares kTileSquares;

/// |value + ½| - ½, which needs no adder.
inline ap_uint<9> folded(ap_int<10> value) {
  const ap_uint<9> low = value;
  return value[9] ? ap_uint<9>(~low) : low;
}

/// A hit gives a point for each that it lies within: the band, three quarters of it, and half of it.
inline ap_uint<2> support(Tile hit, const Probe& probe) {
  const ap_uint<9> dx = folded(hit.x - probe.x), dy = folded(hit.y - probe.y);
  const ap_uint<8> dx2 = kTileSquares.of[ap_uint<6>(dx)], dy2 = kTileSquares.of[ap_uint<6>(dy)];
  const ap_uint<9> miss = folded(dx2 + dy2 - probe.r2);
  const ap_uint<6> half = probe.reach >> 1, three_quarters = probe.reach - (probe.reach >> 2);
  if ((dx | dy) >= TileSquares::kCount || miss >= probe.reach) return 0;
  return miss < half ? 3 : miss < three_quarters ? 2 : 1;
}

}  // namespace ring
}  // namespace nanet
