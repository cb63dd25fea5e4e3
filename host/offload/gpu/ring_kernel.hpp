// The ring finder on the GPU: a warp to an event, and a thread to a hit, a triplet or a trial centre.
#pragma once

#include "batch.hpp"
#include "ring_arithmetic.hpp"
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

/// In shared memory.
struct WarpMemory {
  Point points[kMaxRingHits];
  uint16_t channels[kMaxRingHits];
};

/// All the threads of a warp make each call together, and all get the same answer.
class WarpHits {
 public:
  __device__ WarpHits(const uint16_t* channels, unsigned hits, const RingTables& tables, WarpMemory& memory,
                      BatchTally& tally)
      : tables_(tables), points_(memory.points), lane_(static_cast<int>(threadIdx.x % kWarp)) {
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

  __device__ Circle triplet_search() const {
    int best = 0;
    for (int triplet = lane_; triplet < tables_.triplet_count[count_]; triplet += kWarp) {
      const Probe probe = trial(triplet).probe;
      int score = 0;
      for (int hit = 0; hit < count_; ++hit)
        score += support(tile_of(points_[hit].x), tile_of(points_[hit].y), probe);
      best = most(best, rank(score, triplet));
    }
    best = warp_most(best);
    if (best == 0) return {};
    const Trial chosen = trial(place_of(best));
    return {chosen.x * kUnitsPerMm, chosen.y * kUnitsPerMm, chosen.r * kUnitsPerMm, ring::kTripletBlur, true};
  }

  __device__ Circle histogram_search() const {
    const int coarse = highest_peak(coarse_grid(tables_.settings), tables_.coarse_votes);
    const Grid grid = fine_grid(tables_.settings, Peak::place(coarse));
    return circle_of(highest_peak(grid, tables_.fine_votes), grid, tables_);
  }

  __device__ Sums gather(const Annulus& annulus) const {
    Sums own = {};
    for (int hit = lane_; hit < count_; hit += kWarp)
      own.add(annulus.measure(points_[hit].x, points_[hit].y));
    return {warp_sum(own.n),  warp_sum(own.u),  warp_sum(own.v),  warp_sum(own.e), warp_sum(own.uu),
            warp_sum(own.vv), warp_sum(own.uv), warp_sum(own.ue), warp_sum(own.ve)};
  }

  __device__ Tally peel(const Annulus& annulus) {
    const int hits = count_;
    int excess = 0;
    count_ = 0;
    for (int first = 0; first < hits; first += kWarp) {
      const Point point = first + lane_ < hits ? points_[first + lane_] : Point{kNowhere, kNowhere};
      const Offset offset = annulus.measure(point.x, point.y);
      excess += most(offset.excess, -offset.excess);
      append(point, first + lane_ < hits && !offset.near);
    }
    return {hits - count_, warp_sum(excess)};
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

  __device__ Trial trial(int triplet) const {
    const ring::TripletPlaces places = tables_.triplets[count_][triplet];
    return circumscribe(points_[places.a], points_[places.b], points_[places.c], tables_.settings);
  }

  __device__ int highest_peak(const Grid& grid, const Votes& votes) const {
    int best = 0;
    for (int place = lane_; place < grid.side * grid.side; place += kWarp) {
      const int x = grid.x_at(place), y = grid.y_at(place);
      int score[ring::kCells] = {};
      for (int hit = 0; hit < count_; ++hit) {
        const int cell = cell_of(points_[hit].x, points_[hit].y, x, y);
        for (int edge = 0; edge < ring::kCells; ++edge) score[edge] += votes[cell][edge];
      }
      for (int edge = 0; edge < ring::kCells; ++edge)
        best = most(best, Peak::rank(Peak::edge_rank(score[edge], edge), place));
    }
    return warp_most(best);
  }

  const RingTables& tables_;
  Point* points_;
  int lane_;
  int count_ = 0;
};

struct RingJob {
  const RingTables* tables;
  const uint8_t* events;
  const uint32_t* index;
  uint32_t first;  ///< event's number
  uint32_t stamp;
  nanet_ring_event* records;
  BatchTally* tally;  ///< says how many events there are, which the host does not know after a merge
};

static __global__ void find_rings_of_events(RingJob job) {
  __shared__ WarpMemory memories[kBlock / kWarp];
  const unsigned warps = gridDim.x * blockDim.x / kWarp;
  for (uint32_t place = thread_number() / kWarp; place < job.tally->events; place += warps) {
    const uint8_t* event = job.events + job.index[place];
    const EventHeader header = *reinterpret_cast<const EventHeader*>(event);
    WarpHits hits(reinterpret_cast<const uint16_t*>(event + kEventWordBytes), header.hits(), *job.tables,
                  memories[threadIdx.x / kWarp], *job.tally);
    nanet_ring_event record = ring_record(header, job.first + place, job.stamp);
    record.count = find_rings(hits, *job.tables, record.rings);
    if (threadIdx.x % kWarp != 0) continue;
    job.records[place] = record;
    count(job.tally->cut_events, record.cut);
    count(job.tally->rings, record.count);
  }
}

}  // namespace offload::gpu
