// Draws an event's trial circles on the CPU, for a vector of heats at a time.
#pragma once

#include "event_hits.hpp"
#include "triplet_circle.hpp"
#include "vectors.hpp"

namespace offload {

/// Neighbouring heats have neighbouring anchors and, within a lap, the same strides. So the corners of their
/// triplets are runs of hits, which are copied whole.
template <int VectorBytes>
class TripletDraw {
 public:
  using Shorts = typename Vectors<VectorBytes>::Shorts;

  NANET_SHARED TripletDraw(const EventHits<VectorBytes>& hits, const TripletPlan& plan)
      : plan_(plan), hits_(hits.count()) {
    for (int first = 0; first < hits_; first += kLanes) {
      for (int hit = first; hit < first + kLanes; ++hit)
        x_[hit] = tile_of(hits[hit].x), y_[hit] = tile_of(hits[hit].y);
    }
    for (int first = 0; first < hits_; first += kLanes) {
      store(x_ + hits_ + first, load<Shorts>(x_ + first));
      store(y_ + hits_ + first, load<Shorts>(y_ + first));
    }
  }

  /// Gives a trial for each try of the next heats. Each slow step has its own loop, in which the tries
  /// overlap.
  NANET_SHARED void next(const TripletLimits& limits, Trial<Shorts>* trials) {
    Corner a, b[ring::kMaxTries], c[ring::kMaxTries];
    pick(a, b, c);
    const auto x = load<Shorts>(a.x), y = load<Shorts>(a.y);
    const int tries = plan_.tries;
    Fractions<Floats> fractions[2 * ring::kMaxTries];
    for (int attempt = 0; attempt < tries; ++attempt) {
      const auto sides = Sides<Shorts>{load<Shorts>(b[attempt].x) - x, load<Shorts>(b[attempt].y) - y,
                                       load<Shorts>(c[attempt].x) - x, load<Shorts>(c[attempt].y) - y}
                             .checked();
      fractions[2 * attempt] = circumscribe(even(sides.ux), even(sides.uy), even(sides.vx), even(sides.vy));
      fractions[2 * attempt + 1] = circumscribe(odd(sides.ux), odd(sides.uy), odd(sides.vx), odd(sides.vy));
    }
    Ints dx[2 * ring::kMaxTries], dy[2 * ring::kMaxTries];
    for (int half = 0; half < 2 * tries; ++half) {
      dx[half] = Numbers::whole(fractions[half].x / fractions[half].divisor);
      dy[half] = Numbers::whole(fractions[half].y / fractions[half].divisor);
    }
    Circumcircle<Shorts> circles[ring::kMaxTries];
    for (int attempt = 0; attempt < tries; ++attempt) {
      const auto evens = circle_about<Numbers>(dx[2 * attempt], dy[2 * attempt]);
      const auto odds = circle_about<Numbers>(dx[2 * attempt + 1], dy[2 * attempt + 1]);
      circles[attempt] = {joined(evens.dx, odds.dx), joined(evens.dy, odds.dy), joined(evens.r, odds.r),
                          joined(evens.area, odds.area)};
    }
    for (int attempt = 0; attempt < tries; ++attempt)
      trials[attempt] = trial_of(x, y, circles[attempt], limits);
  }

 private:
  static constexpr int kLanes = Vectors<VectorBytes>::kShorts;
  using Numbers = LaneConversions<VectorBytes>;
  using Floats = typename Vectors<VectorBytes>::Floats;
  using Ints = typename Vectors<VectorBytes>::Ints;
  using UnsignedInts = typename Vectors<VectorBytes>::UnsignedInts;

  /// Its tile in each heat. A run is copied as a whole vector, so there is room to spill over.
  struct alignas(64) Corner {
    int16_t x[2 * kLanes], y[2 * kLanes];
  };

  /// The anchors of the next heats, and the other two corners of each try.
  NANET_SHARED void pick(Corner& a, Corner* b, Corner* c) {
    for (int lane = 0; lane < kLanes;) {
      copy_run(anchor_, a, lane);
      for (int attempt = 0; attempt < plan_.tries; ++attempt) {
        const ring::Strides strides = plan_.strides_of(lap_, attempt);
        copy_run(anchor_ + strides.b, b[attempt], lane);
        copy_run(anchor_ + strides.c, c[attempt], lane);
      }
      const int run = least(hits_ - anchor_, kLanes - lane);
      lane += run, anchor_ += run;
      if (anchor_ == hits_) ++lap_, anchor_ = 0;
    }
  }

  NANET_SHARED void copy_run(int hit, Corner& corner, int lane) const {
    store(corner.x + lane, load<Shorts>(x_ + hit));
    store(corner.y + lane, load<Shorts>(y_ + hit));
  }

  // Floats take twice the room, so the even lanes and the odd ones take turns.
  NANET_SHARED static Floats odd(Shorts lanes) { return Numbers::real(as<Ints>(lanes) >> 16); }
  NANET_SHARED static Floats even(Shorts lanes) { return odd(as<Shorts>(as<UnsignedInts>(lanes) << 16)); }
  NANET_SHARED static Shorts joined(Ints evens, Ints odds) {
    return as<Shorts>((as<UnsignedInts>(evens) & 0xFFFF) | as<UnsignedInts>(odds) << 16);
  }

  const TripletPlan& plan_;
  int hits_;
  int lap_ = 0, anchor_ = 0;  ///< of the next heat
  /// The hits' tiles twice over, so that no run has to go round.
  alignas(64) int16_t x_[2 * kMaxRingHits + kLanes], y_[2 * kMaxRingHits + kLanes];
};

}  // namespace offload
