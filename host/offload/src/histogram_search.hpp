// The histogram search on the CPU.
#pragma once

#include "event_hits.hpp"
#include "histogram_rules.hpp"
#include "vectors.hpp"

namespace offload {

template <int VectorBytes>
class HistogramSearch {
 public:
  /// A row of centres at a time: first a lane to a hit, and then a lane to an edge.
  template <int Side>
  NANET_SHARED static int highest_peak(const EventHits<VectorBytes>& hits, const Grid& grid,
                                       const Votes& votes) {
    alignas(64) int across[Side][kMaxRingHits];
    for (int column = 0; column < Side; ++column) {
      const int x = grid.line(grid.x, column);
      for (int hit = 0; hit < hits.lanes(); ++hit) across[column][hit] = apart2(hits[hit].x, x);
    }
    Edges best[kEdgeVectors] = {};
    for (int row = 0; row < Side; ++row) {
      const int y = grid.line(grid.y, row);
      alignas(64) int cells[Side][kMaxRingHits];
      for (int first = 0; first < hits.count(); first += kInts) {
#pragma omp simd
        for (int hit = first; hit < first + kInts; ++hit) {
          const int up = apart2(hits[hit].y, y);
#pragma GCC unroll 8
          for (int column = 0; column < Side; ++column)
            cells[column][hit] = cell_at(across[column][hit] + up);
        }
      }
      for (int part = 0; part < kEdgeVectors; ++part) {
        Edges score[Side] = {};
        for (int hit = 0; hit < hits.count(); ++hit) {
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

 private:
  static constexpr int kInts = VectorBytes / sizeof(int);

  // Scores in an array would be kept in memory, and each vote would wait for the last.
  using Edges = typename Vectors<VectorBytes>::Shorts;
  static constexpr int kEdgeLanes = Vectors<VectorBytes>::kShorts;
  static constexpr int kEdgeVectors = ring::kCells / kEdgeLanes;
  static_assert((kMaxRingHits * ring::kCoarseBinCells << kPlaceBits) <= INT16_MAX, "a rank fits a lane");
};

}  // namespace offload
