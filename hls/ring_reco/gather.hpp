// Which hits belong to a circle, and their sums for a fit.
#pragma once

#include "ring_reco/arithmetic.hpp"
#include "ring_reco/trains.hpp"

namespace nanet {
namespace ring {

/// A hit as seen from a circle. Outside the band everything is zero, so the widths follow from the largest
/// radius and band, and no hit can overflow a sum.
struct Offset {
  bool near = false;
  ap_int<12> u = 0;  ///< from the centre, along x
  ap_int<12> v = 0;  ///< along y
  ap_uint<21> uu = 0;
  ap_uint<21> vv = 0;
  ap_int<20> excess = 0;  ///< u² + v² - r², which is close to 2 r times the distance from the circle
};

/// Finds the hits that lie within the band of the circle, its edges included.
inline void measure(const HitBeat& beat, const Circle& circle, Band wanted, Offset (&offsets)[kLanes]) {
  const Band band = at_least(wanted, circle.blur);
  const ap_uint<11> outer = circle.r + band;
  const Radius inner = circle.r > band ? Radius(circle.r - band) : Radius(0);
  const ap_uint<21> outer2 = outer * outer;
  const ap_uint<20> inner2 = inner * inner;
  const ap_uint<20> r2 = circle.r * circle.r;
  for (int lane = 0; lane < kLanes; ++lane) {
    const ap_int<14> u = beat.lanes[lane].x - circle.x;
    const ap_int<14> v = beat.lanes[lane].y - circle.y;
    const ap_uint<26> uu = u * u;
    const ap_uint<26> vv = v * v;
    const ap_uint<27> distance2 = uu + vv;
    const bool near = circle.found && lane < beat.count && distance2 >= inner2 && distance2 <= outer2;
    offsets[lane] = near ? Offset{true, u, v, uu, vv, distance2 - r2} : Offset();
  }
}

/// Sums over gathered hits. Here e is the excess in mm², which keeps every product within 18 × 18 bits.
struct Sums {
  HitCount n = 0;
  ap_int<18> u = 0;
  ap_int<18> v = 0;
  ap_int<22> e = 0;
  ap_uint<27> uu = 0;
  ap_uint<27> vv = 0;
  ap_int<27> uv = 0;
  ap_int<32> ue = 0;
  ap_int<32> ve = 0;

  static Sums of(const Offset& hit) {
    static_assert(kUnitsPerMm * kUnitsPerMm == 1 << 4, "the shift to mm²");
    const ap_int<16> e = hit.excess >> 4;
    return {hit.near, hit.u, hit.v, e, hit.uu, hit.vv, hit.u * hit.v, hit.u * e, hit.v * e};
  }

  Sums operator+(const Sums& other) const {
    return {n + other.n,   u + other.u,   v + other.v,   e + other.e,  uu + other.uu,
            vv + other.vv, uv + other.uv, ue + other.ue, ve + other.ve};
  }
};

struct Gathered {
  Circle seed = {};
  Sums sums = {};
};

/// Sums the hits of each train that lie near its circle, and passes the train on.
struct Gatherer {
  TrainReader<Circle> seed;
  Sums so_far = {};

  void step(hls::stream<Circle>& seeds, hls::stream<HitBeat>& in, hls::stream<Gathered>& gathered,
            hls::stream<HitBeat>& out, const Band& band) {
#pragma HLS PIPELINE II = 1 style = flp
    if (!seed.ready(seeds, in)) return;
    const HitBeat beat = seed.take(seeds, in);
    out.write(beat);

    Offset offsets[kLanes];
    measure(beat, seed.word, band, offsets);
    Sums terms[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) terms[lane] = Sums::of(offsets[lane]);
    const Sums total = so_far + sum(terms);
    if (beat.last) gathered.write({seed.word, total});
    so_far = beat.last ? Sums() : total;
  }
};

}  // namespace ring
}  // namespace nanet
