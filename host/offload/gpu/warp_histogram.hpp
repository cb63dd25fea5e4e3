// The histogram search on the GPU, with a thread of a warp to a trial centre.
#pragma once

#include "histogram_rules.hpp"
#include "warp_hits.hpp"

namespace offload::gpu {

struct WarpHistogram {
  template <int Side>
  __device__ static int highest_peak(const WarpHits& hits, const Grid& grid, const Votes& votes) {
    int best = 0;
    for (int place = lane_number(); place < Side * Side; place += kWarp) {
      const int x = grid.x_at(place), y = grid.y_at(place);
      int score[ring::kCells] = {};
      for (int hit = 0; hit < hits.count(); ++hit) {
        const int cell = cell_of(hits[hit].x, hits[hit].y, x, y);
        for (int edge = 0; edge < ring::kCells; ++edge) score[edge] += votes[cell][edge];
      }
      for (int edge = 0; edge < ring::kCells; ++edge)
        best = most(best, Peak::rank(Peak::edge_rank(score[edge], edge), place));
    }
    return warp_most(best);
  }
};

}  // namespace offload::gpu
