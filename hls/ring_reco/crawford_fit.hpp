// Crawford's circle fit, in fixed point.
//
// It minimises the sum of (distance² - radius²)², which is linear about the hits' centre of gravity. With
// u, v and e taken from a seed circle of radius r, and C for a covariance, the centre moves by (a, b):
//
//     Cuu a + Cuv b = Cue / 2
//     Cuv a + Cvv b = Cve / 2        radius² = r² + mean(e) + a (a - 2 mean(u)) + b (b - 2 mean(v))
//
// The seed only keeps the numbers small; the answer depends on the hits alone.
#pragma once

#include "ring_reco/gather.hpp"

namespace nanet {
namespace ring {

/// Means and covariances, each scaled to fill one input of an 18 × 18 multiplier. About a small seed the
/// covariances all have kSmallExtraBits more binary places, which cancel in the solution.
struct Moments {
  Circle seed = {};
  ap_int<18> u = 0;  ///< 1/256 mm
  ap_int<18> v = 0;
  ap_int<18> e = 0;   ///< 1/4 mm²
  ap_int<18> uu = 0;  ///< mm²
  ap_int<18> vv = 0;
  ap_int<18> uv = 0;
  ap_int<18> ue = 0;  ///< 64 mm³
  ap_int<18> ve = 0;
};

struct Averager {
  static constexpr int kBits = Reciprocals::kBits;
  using PerHit = ap_uint<kBits - 1>;

  void step(hls::stream<Gathered>& in, hls::stream<Moments>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    Gathered gathered;
    if (!in.read_nb(gathered)) return;
    const Sums& sums = gathered.sums;
    const PerHit per_hit = kReciprocals.of[sums.n];

    Moments m;
    m.seed = gathered.seed;
    m.u = (sums.u * per_hit) >> (kBits - 6);
    m.v = (sums.v * per_hit) >> (kBits - 6);
    m.e = wide_mean<2>(sums.e, per_hit);
    // Each difference is taken in 1/16 mm² or in mm³, and cut down afterwards.
    const bool small = m.seed.r <= kSmallRadius;
    m.uu = cut_down<4>(wide_mean<0>(sums.uu, per_hit) - ((m.u * m.u) >> 12), small);
    m.vv = cut_down<4>(wide_mean<0>(sums.vv, per_hit) - ((m.v * m.v) >> 12), small);
    m.uv = cut_down<4>(wide_mean<0>(sums.uv, per_hit) - ((m.u * m.v) >> 12), small);
    m.ue = cut_down<6>(wide_mean<3>(sums.ue >> 5, per_hit) - ((m.u * m.e) >> 10), small);
    m.ve = cut_down<6>(wide_mean<3>(sums.ve >> 5, per_hit) - ((m.v * m.e) >> 10), small);
    out.write(m);
  }

  template <int Bits>
  static ap_int<18> cut_down(ap_int<24> covariance, bool small) {
    return small ? ap_int<18>(covariance >> (Bits - kSmallExtraBits)) : ap_int<18>(covariance >> Bits);
  }

  /// A mean with ExtraBits more binary places than its sum. As two 18 × 18 products it is added up in a
  /// stage of its own, where one wide product would set the clock.
  template <int ExtraBits>
  static ap_int<24> wide_mean(ap_int<28> sum, PerHit per_hit) {
    const ap_int<18> high = sum >> 10;
    const ap_uint<10> low = sum;
    return (high * per_hit + ((low * per_hit) >> 10)) >> (kBits - 10 - ExtraBits);
  }
};

/// Solves for the circle. There is none if the hits have too little spread, if the centre would move by
/// 128 mm or more along an axis, or if the answer does not fit a Circle.
struct Solver {
  using Determinant = ap_int<32>;  ///< mm⁴

  struct Move {
    ap_int<11> by;
    bool small;
  };

  void step(hls::stream<Moments>& in, hls::stream<Circle>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    Moments m;
    if (!in.read_nb(m)) return;

    const Determinant determinant = m.uu * m.vv - m.uv * m.uv;
    const ap_int<19> trace = m.uu + m.vv;
    const bool spread = trace > 0 && determinant > ap_int<18>(trace) * least_spread(m, trace);
    const Move a = move(m.ue * m.vv - m.ve * m.uv, determinant);
    const Move b = move(m.ve * m.uu - m.ue * m.uv, determinant);
    const ap_int<Coordinate::width + 1> x = m.seed.x + a.by;
    const ap_int<Coordinate::width + 1> y = m.seed.y + b.by;

    const ap_int<30> moved = a.by * ap_int<18>(32 * a.by - m.u) + b.by * ap_int<18>(32 * b.by - m.v);
    const ap_int<24> r2 = m.seed.r * m.seed.r + 4 * m.e + (moved >> 5);
    const bool fits = r2 > 0 && r2 <= kLargestSquare && Coordinate(x) == x && Coordinate(y) == y;
    const auto twice_r = square_root<Radius::width + 1>(4 * r2);
    out.write({x, y, (twice_r + 1) >> 1, kFitBlur, spread && a.small && b.small && fits});
  }

  static ap_uint<10> least_spread(const Moments& m, ap_int<19> trace) {
    constexpr int kUsual = kMinSpread << kSmallExtraBits;  // in a small seed's units
    const ap_int<19> share = trace >> kRoundnessBits;
    if (m.seed.r > kSmallRadius || share < kMinSpread) return kMinSpread;
    return share < kUsual ? ap_uint<10>(share) : ap_uint<10>(kUsual);
  }

  /// Cramer's rule. A numerator counts 64 mm⁵, so the move is 32 mm × numerator / determinant, rounded.
  static Move move(ap_int<35> numerator, Determinant determinant) {
    const ap_uint<35> size = magnitude(numerator);
    const ap_uint<33> size_of_128_mm = ap_uint<33>(determinant) << 2;
    const ap_uint<10> eighths = fraction<10, 33>(size, size_of_128_mm);
    const ap_int<11> quarters = (eighths + 1) >> 1;
    return {numerator < 0 ? ap_int<11>(-quarters) : quarters, size < size_of_128_mm};
  }
};

/// Replaces each train's circle by the fit to the hits within `band` of it. One beat a clock.
struct CrawfordFit {
  Gatherer gatherer;
  Averager averager;
  Solver solver;
  hls::stream<Gathered> gathered;
  hls::stream<Moments> moments;

  void step(hls::stream<Circle>& seeds, hls::stream<HitBeat>& in, hls::stream<Circle>& fitted,
            hls::stream<HitBeat>& out, const Band& band) {
#pragma HLS DATAFLOW
    gatherer.step(seeds, in, gathered, out, band);
    averager.step(gathered, moments);
    solver.step(moments, fitted);
  }
};

}  // namespace ring
}  // namespace nanet
