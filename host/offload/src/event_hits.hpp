// One event's hits on the CPU. Every loop over hits or triplets is of whole vectors, with the spare lanes
// idle.
#pragma once

#include <type_traits>

#include "counters.hpp"
#include "ring_arithmetic.hpp"

namespace offload {

/// Tells whether a channel has come before in an event, and needs no clearing between events.
struct Sightings {
  uint64_t event = 0;
  uint64_t latest[kChannels] = {};
};

using EightShorts = int16_t __attribute__((vector_size(16)));
using SixteenShorts = int16_t __attribute__((vector_size(32)));

template <int VectorBytes>
class EventHits {
 public:
  NANET_SHARED EventHits(const uint8_t* channels, unsigned hits, const RingTables& tables,
                         Sightings& sightings, RingCounters& counters)
      : tables_(tables) {
    const uint64_t event = ++sightings.event;
    int count = 0;
    for (unsigned kept = 0; kept < least(hits, kMaxRingHits); ++kept) {
      const auto channel = load<uint16_t>(channels + sizeof(uint16_t) * thinned_place(kept, hits));
      if (NANET_RARELY(channel >= kChannels || tables.positions[channel].x == kNowhere)) {
        ++counters.unmapped_hits;
      } else if (NANET_RARELY(sightings.latest[channel] == event)) {
        ++counters.repeated_hits;
      } else {
        sightings.latest[channel] = event;
        points_[count++] = tables.positions[channel];
      }
    }
    resize(count);
  }

  NANET_SHARED int count() const { return count_; }

  /// A lane to a triplet, and then every hit in turn votes for all of them.
  NANET_SHARED Circle triplet_search() const {
    const RingSettings settings = tables_.settings;
    const int triplets = tables_.triplet_count[count_], lanes = whole(triplets, kShorts);
    alignas(64) Point a[kMost], b[kMost], c[kMost];
    for (int lane = 0; lane < lanes; ++lane) {
      const ring::TripletPlaces& places = tables_.triplets[count_][lane];
      a[lane] = points_[places.a], b[lane] = points_[places.b], c[lane] = points_[places.c];
    }

    alignas(64) int x[kMost], y[kMost], r[kMost];
    alignas(64) int16_t probe_x[kMost], probe_y[kMost], r2[kMost], reach[kMost];
    for (int lane = 0; lane < lanes; ++lane) {
      const Trial trial = circumscribe(a[lane], b[lane], c[lane], settings);
      x[lane] = trial.x, y[lane] = trial.y, r[lane] = trial.r;
      probe_x[lane] = trial.probe.x, probe_y[lane] = trial.probe.y;
      r2[lane] = trial.probe.r2, reach[lane] = trial.probe.reach;
    }

    int16_t best = 0;
    for (int first = 0; first < lanes; first += kShorts) {
      alignas(64) int16_t score[kShorts] = {};
      for (int hit = 0; hit < count_; ++hit) {
        const int16_t tile_x = tile_of(points_[hit].x), tile_y = tile_of(points_[hit].y);
#pragma omp simd
        for (int lane = 0; lane < kShorts; ++lane) {
          const int at = first + lane;
          score[lane] += support(tile_x, tile_y, {probe_x[at], probe_y[at], r2[at], reach[at]});
        }
      }
#pragma omp simd reduction(max : best)
      for (int lane = 0; lane < kShorts; ++lane)
        best = most(best, static_cast<int16_t>(rank(score[lane], first + lane)));
    }
    if (best == 0) return {};
    const int chosen = place_of(best);
    return {x[chosen] * kUnitsPerMm, y[chosen] * kUnitsPerMm, r[chosen] * kUnitsPerMm, ring::kTripletBlur,
            true};
  }

  NANET_SHARED Circle histogram_search() const {
    const int coarse = highest_peak<ring::kCoarseSide>(coarse_grid(tables_.settings), tables_.coarse_votes);
    const Grid grid = fine_grid(tables_.settings, Peak::place(coarse));
    return circle_of(highest_peak<ring::kFineSide>(grid, tables_.fine_votes), grid, tables_);
  }

  NANET_SHARED Sums gather(const Annulus& annulus) const {
    Sums sums = {};
    for (int hit = 0; hit < lanes_; ++hit) sums.add(annulus.measure(points_[hit].x, points_[hit].y));
    return sums;
  }

  NANET_SHARED Tally peel(const Annulus& annulus) {
    Tally tally = {};
    alignas(64) int near[kMost];
    for (int hit = 0; hit < lanes_; ++hit) {
      const Offset offset = annulus.measure(points_[hit].x, points_[hit].y);
      near[hit] = offset.near;
      tally.hits += offset.near;
      tally.excess += most(offset.excess, -offset.excess);
    }
    int left = 0;
    for (int hit = 0; hit < count_ && count_ - tally.hits >= tables_.settings.needed_hits; ++hit) {
      points_[left] = points_[hit];
      left += 1 - near[hit];
    }
    resize(left);
    return tally;
  }

 private:
  static constexpr int kShorts = VectorBytes / sizeof(int16_t);
  static constexpr int kInts = VectorBytes / sizeof(int);
  static constexpr int kMost = kMaxRingHits;
  static_assert(ring::kMaxTriplets == kMost && kMost % kShorts == 0);

  // Scores in an array would be kept in memory, and each vote would wait for the last.
  static constexpr int kEdgeLanes = kShorts < ring::kCells ? kShorts : ring::kCells;
  static constexpr int kEdgeVectors = ring::kCells / kEdgeLanes;
  using Edges = std::conditional_t<kEdgeLanes == 8, EightShorts, SixteenShorts>;
  static_assert((kMost * ring::kCoarseBinCells << kPlaceBits) <= INT16_MAX, "a rank fits a lane");

  NANET_SHARED static int whole(int count, int lanes) { return (count + lanes - 1) & -lanes; }

  NANET_SHARED void resize(int count) {
    count_ = count;
    lanes_ = whole(count, kShorts);
    for (int lane = 0; lane < kShorts; ++lane) points_[count + lane] = {kNowhere, kNowhere};
  }

  /// A row of centres at a time: first a lane to a hit, and then a lane to an edge.
  template <int Side>
  NANET_SHARED int highest_peak(const Grid& grid, const Votes& votes) const {
    alignas(64) int across[Side][kMost];
    for (int column = 0; column < Side; ++column) {
      const int x = grid.line(grid.x, column);
      for (int hit = 0; hit < lanes_; ++hit) across[column][hit] = apart2(points_[hit].x, x);
    }
    Edges best[kEdgeVectors] = {};
    for (int row = 0; row < Side; ++row) {
      const int y = grid.line(grid.y, row);
      alignas(64) int cells[Side][kMost];
      for (int first = 0; first < count_; first += kInts) {
#pragma omp simd
        for (int hit = first; hit < first + kInts; ++hit) {
          const int up = apart2(points_[hit].y, y);
#pragma GCC unroll 8
          for (int column = 0; column < Side; ++column)
            cells[column][hit] = cell_at(across[column][hit] + up);
        }
      }
      for (int part = 0; part < kEdgeVectors; ++part) {
        Edges score[Side] = {};
        for (int hit = 0; hit < count_; ++hit) {
#pragma GCC unroll 8
          for (int column = 0; column < Side; ++column) {
            Edges vote;
            memcpy(&vote, &votes[cells[column][hit]][part * kEdgeLanes], sizeof vote);
            score[column] += vote;
          }
        }
#pragma GCC unroll 8
        for (int column = 0; column < Side; ++column) {
          const Edges ranks =
              score[column] << kPlaceBits | static_cast<int16_t>(kLastPlace - row * Side - column);
          best[part] = ranks > best[part] ? ranks : best[part];
        }
      }
    }
    int highest = 0;
    for (int edge = 0; edge < ring::kCells; ++edge) {
      const int ranked = best[edge / kEdgeLanes][edge % kEdgeLanes];
      highest = most(highest, Peak::rank(Peak::edge_rank(ranked >> kPlaceBits, edge), place_of(ranked)));
    }
    return highest;
  }

  const RingTables& tables_;
  int count_ = 0;
  int lanes_ = 0;  ///< the count, in whole vectors
  alignas(64) Point points_[kMost + kShorts];
};

}  // namespace offload
