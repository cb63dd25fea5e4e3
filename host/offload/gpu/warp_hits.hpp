// One event's hits on the GPU, with a thread of a warp to a hit.
#pragma once

#include "batch.hpp"
#include "ring_fit.hpp"
#include "ring_record.hpp"
#include "runtime.hpp"

namespace offload::gpu {

constexpr unsigned kWholeWarp = 0xFFFFFFFF;

/// These two give every thread the result.
__device__ inline int warp_sum(int value) {
  for (int apart = kWarp / 2; apart != 0; apart /= 2) value += __shfl_xor_sync(kWholeWarp, value, apart);
  return value;
}

__device__ inline int warp_most(int value) {
  for (int apart = kWarp / 2; apart != 0; apart /= 2)
    value = most(value, __shfl_xor_sync(kWholeWarp, value, apart));
  return value;
}

__device__ inline int lane_number() { return static_cast<int>(threadIdx.x % kWarp); }

/// All the threads of a warp make each call together, and all get the same answer.
class WarpHits {
 public:
  /// In shared memory.
  struct Memory {
    alignas(sizeof(Point)) Point points[kMaxRingHits];
    uint16_t channels[kMaxRingHits];
  };

  __device__ WarpHits(const uint16_t* channels, unsigned hits, const RingTables& tables, Memory& memory,
                      BatchTally& tally)
      : points_(memory.points), lane_(lane_number()) {
    const int looked_at = static_cast<int>(least(hits, +kMaxRingHits));
    __syncwarp();  // with the last event
    for (int hit = lane_; hit < looked_at; hit += kWarp)
      memory.channels[hit] = channels[thinned_place(hit, hits)];
    __syncwarp();
    for (int first = 0; first < looked_at; first += kWarp) {
      const int hit = first + lane_;
      const unsigned channel = hit < looked_at ? memory.channels[hit] : kChannels;
      const Point point = channel < kChannels ? tables.positions[channel] : Point{kNowhere, kNowhere};
      const bool mapped = point.x != kNowhere;
      bool repeated = false;
      for (int other = 0; mapped && other < hit; ++other) repeated |= memory.channels[other] == channel;
      gpu::count(tally.unmapped_hits, hit < looked_at && !mapped);
      gpu::count(tally.repeated_hits, repeated);
      append(point, mapped && !repeated);
    }
  }

  __device__ int count() const { return count_; }
  __device__ Point operator[](int hit) const { return points_[hit]; }

  /// The same hits, but gather() and tally() see only those that have this owner. The owners are those of the
  /// thread's own hits, a byte each.
  __device__ WarpHits owned_by(unsigned owner, unsigned owners) const {
    WarpHits own = *this;
    own.hidden_ = owners ^ owner * 0x01010101U;
    return own;
  }

  __device__ Sums gather(const Annulus& annulus) const {
    const auto own = sum<Sums>(annulus);
    return {warp_sum(own.n),  warp_sum(own.u),  warp_sum(own.v),  warp_sum(own.e), warp_sum(own.uu),
            warp_sum(own.vv), warp_sum(own.uv), warp_sum(own.ue), warp_sum(own.ve)};
  }

  __device__ Tally tally(const Annulus& annulus) const {
    const auto own = sum<Tally>(annulus);
    return {warp_sum(own.hits), warp_sum(own.excess)};
  }

  __device__ void remove(const Annulus& annulus) {
    const int hits = count_;
    count_ = 0;
    for (int first = 0; first < hits; first += kWarp) {
      const Point point = first + lane_ < hits ? points_[first + lane_] : Point{kNowhere, kNowhere};
      append(point, first + lane_ < hits && !annulus.measure(point.x, point.y).near);
    }
  }

 private:
  /// In the order of the lanes.
  __device__ void append(Point point, bool wanted) {
    const unsigned lanes = __ballot_sync(kWholeWarp, wanted);
    __syncwarp();  // every lane has read what this may overwrite
    if (wanted) points_[count_ + __popc(lanes & ((1U << lane_) - 1))] = point;
    count_ += __popc(lanes);
    __syncwarp();
  }

  /// Over the thread's own hits.
  template <class Total>
  __device__ Total sum(const Annulus& annulus) const {
    Total total = {};
    unsigned hidden = hidden_;
    for (int hit = lane_; hit < count_; hit += kWarp, hidden >>= 8) {
      if ((hidden & 0xFF) == 0) total.add(annulus.measure(points_[hit].x, points_[hit].y));
    }
    return total;
  }

  Point* points_;
  int lane_;
  int count_ = 0;
  unsigned hidden_ = 0;  ///< a byte for each of the thread's own hits
};

}  // namespace offload::gpu
