// The triplet search on the GPU, with a thread of a warp to a triplet, and then to a heat.
#pragma once

#include "ring_choice.hpp"
#include "warp_hits.hpp"

namespace offload::gpu {

/// The weights of eight hits, four bits each.
struct Weights {
  static constexpr int kHits = 8, kBits = 4;
  static_assert(ring::kFullWeight < 1 << (kBits - 1), "the top bit is spare");

  unsigned word;

  __device__ unsigned of(int hit) const { return word >> kBits * hit & 7; }

  /// For each hit, by how much it weighs more here than in `other`, or zero.
  __device__ Weights above(Weights other) const {
    constexpr unsigned kTops = 0x88888888;
    const unsigned difference = (word | kTops) - other.word, not_borrowed = difference & kTops;
    return {difference & (not_borrowed - (not_borrowed >> (kBits - 1)))};
  }

  __device__ int sum() const {
    const unsigned pairs = (word & 0x0F0F0F0F) + (word >> kBits & 0x0F0F0F0F);
    return static_cast<int>(pairs * 0x01010101 >> 24);
  }
};

/// Between a thread's ints and floats.
struct Conversions {
  using Real = float;

  NANET_SHARED static float real(int whole) { return static_cast<float>(whole); }
  NANET_SHARED static int whole(float real) { return static_cast<int>(real); }
  NANET_SHARED static float root(float square) { return sqrtf(square); }
};

/// A circle, ready for the hits' votes.
class Ballot {
 public:
  __device__ explicit Ballot(const Trial<int>& trial)
      : x_(trial.corner_x()), y_(trial.corner_y()), area_(trial.area) {
    for (int step = 0; step < ring::kFullWeight; ++step) limits_[step] = trial.limit(step);
  }

  __device__ unsigned weight(Point hit) const {
    const int miss = folded(area_to(vote_tile_of(hit.x) - x_) + area_to(vote_tile_of(hit.y) - y_) - area_);
    unsigned weight = 0;
    for (const int limit : limits_) weight += miss < limit;
    return weight;
  }

 private:
  __device__ static int area_to(int tiles) {
    return tiles * (tiles + 1) * ring::kVoteTileMm * ring::kVoteTileMm >> ring::kAreaShift;
  }

  int x_, y_, area_;
  int limits_[ring::kFullWeight] = {};
};

/// All the threads of a warp make each call together, and all get the same answer, except from owners().
class WarpTriplets {
 public:
  /// A group's heats fill half a warp, so two threads share a heat: one has its even tries, and one its odd.
  __device__ WarpTriplets(const WarpHits& hits, const RingTables& tables)
      : hits_(hits),
        limits_(tables.triplet_limits),
        plan_(tables.plans[hits.count()]),
        nominees_(own_nominees()) {
    static_assert(kWarp == 2 * ring::kHeatsInGroup);
    const int half = lane_number() / ring::kHeatsInGroup;
    for (int heat = lane_number() % ring::kHeatsInGroup; heat < plan_.heats; heat += ring::kHeatsInGroup)
      nominate(heat, best_try(heat, half), half);
    __syncwarp();
  }

  __device__ int best_beside(const Choice& others) const {
    int best = Merit::kNone;
    for (int heat = lane_number(); heat < plan_.heats; heat += kWarp) {
      int gain = 0;
      for (int word = 0; word < words(); ++word) {
        Weights covered = {};
        for (int place = 0; place < others.count(); ++place)
          covered.word += nominees_.weights[word][others[place]].above(covered).word;
        gain += nominees_.weights[word][heat].above(covered).sum();
      }
      best = most(best, Merit::of<int>(gain, nominees_.least_gain[heat], nominees_.penalty[heat], heat));
    }
    return warp_most(best);
  }

  __device__ Point centre(int heat) const { return nominees_.centre[heat]; }
  __device__ int radius(int heat) const { return nominees_.radius[heat]; }

  /// Of the thread's own hits, a byte each.
  __device__ unsigned owners(const Choice& chosen) const {
    unsigned owners = 0;
    for (int hit = lane_number(), shift = 0; hit < hits_.count(); hit += kWarp, shift += 8) {
      unsigned owner = kNoOwner, heaviest = 0;
      for (int place = 0; place < chosen.count(); ++place) {
        const unsigned weight =
            nominees_.weights[hit / Weights::kHits][chosen[place]].of(hit % Weights::kHits);
        if (weight > heaviest) owner = place, heaviest = weight;
      }
      owners |= owner << shift;
    }
    return owners;
  }

 private:
  /// By heat last, so that neighbouring threads read different banks.
  struct Nominees {
    Weights weights[kMaxRingHits / Weights::kHits][ring::kMaxHeats];
    Point centre[ring::kMaxHeats];
    int16_t least_gain[ring::kMaxHeats];
    uint8_t radius[ring::kMaxHeats], penalty[ring::kMaxHeats];
  };

  /// Orders a heat's tries: by weight less penalty, and then by the first.
  struct Score {
    static constexpr int kTryBits = 4, kLastTry = (1 << kTryBits) - 1;
    static_assert(ring::kMaxTries <= kLastTry);

    __device__ static int of(int weight, int penalty, int attempt) {
      return (weight + ring::kMostPenalty - penalty) << kTryBits | (kLastTry - attempt);
    }
    __device__ static int attempt(int score) { return kLastTry - (score & kLastTry); }
    __device__ static int weight(int score, int penalty) {
      return (score >> kTryBits) + penalty - ring::kMostPenalty;
    }
  };

  __device__ static Nominees& own_nominees() {
    __shared__ Nominees of_warps[kBlock / kWarp];
    return of_warps[threadIdx.x / kWarp];
  }

  __device__ int words() const { return (hits_.count() + Weights::kHits - 1) / Weights::kHits; }

  __device__ Trial<int> trial(int heat, int attempt) const {
    const int count = hits_.count(), anchor = heat % count;
    const ring::Strides strides = plan_.strides_of(heat / count, attempt);
    const auto after = [&](int stride) {
      return hits_[anchor + stride - (anchor + stride < count ? 0 : count)];
    };
    const Point a = hits_[anchor], b = after(strides.b), c = after(strides.c);
    const int x = tile_of(a.x), y = tile_of(a.y);
    const auto sides =
        Sides<int>{tile_of(b.x) - x, tile_of(b.y) - y, tile_of(c.x) - x, tile_of(c.y) - y}.checked();
    const auto centre = circumscribe<float>(sides.ux, sides.uy, sides.vx, sides.vy);
    const int dx = Conversions::whole(centre.x / centre.divisor),
              dy = Conversions::whole(centre.y / centre.divisor);
    return trial_of(x, y, circle_about<Conversions>(dx, dy), limits_);
  }

  /// Returns its Score. Every thread reads the same hit at the same time, which is one read.
  __device__ int best_try(int heat, int half) const {
    int best = 0;
    for (int attempt = half; attempt < plan_.tries; attempt += 2) {
      const Trial<int> circle = trial(heat, attempt);
      const Ballot ballot(circle);
      unsigned weight = 0;
      for (int hit = 0; hit < hits_.count(); ++hit) weight += ballot.weight(hits_[hit]);
      best = most(best, Score::of(weight, circle.penalty, attempt));
    }
    return most(best, __shfl_xor_sync(kWholeWarp, best, ring::kHeatsInGroup));
  }

  /// The hits vote again, because keeping every try's weights would take too many registers.
  __device__ void nominate(int heat, int score, int half) {
    const Trial<int> circle = trial(heat, Score::attempt(score));
    const Ballot ballot(circle);
    for (int word = half; word < words(); word += 2) {
      const int first = word * Weights::kHits;
      unsigned weights = 0;
      for (int hit = first; hit < least(first + Weights::kHits, hits_.count()); ++hit)
        weights |= ballot.weight(hits_[hit]) << Weights::kBits * (hit - first);
      nominees_.weights[word][heat] = {weights};
    }
    if (half != 0) return;
    const int penalty = circle.penalty;
    nominees_.centre[heat] = {static_cast<int16_t>(circle.x), static_cast<int16_t>(circle.y)};
    nominees_.radius[heat] = circle.r;
    nominees_.penalty[heat] = penalty;
    nominees_.least_gain[heat] = least_gain(Score::weight(score, penalty), penalty, limits_);
  }

  const WarpHits& hits_;
  const TripletLimits& limits_;
  const TripletPlan& plan_;
  Nominees& nominees_;
};

}  // namespace offload::gpu
