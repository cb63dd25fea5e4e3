// What the histogram searches of the CPU and the GPU share: the grids, the order of peaks, and the peeling.
#pragma once

#include "ring_fit.hpp"

namespace offload {

constexpr int kPlaceBits = 6, kLastPlace = (1 << kPlaceBits) - 1;

/// The highest is that of the first with the best score. Zero for no score.
NANET_SHARED int rank(int score, int place) {
  return score == 0 ? 0 : score << kPlaceBits | (kLastPlace - place);
}
NANET_SHARED int place_of(int rank) { return kLastPlace - (rank & kLastPlace); }

/// Trial centres, row by row.
struct Grid {
  int x, y, side, half_pitch;

  NANET_SHARED int line(int middle, int index) const {
    return least(most(middle + (2 * index + 1 - side) * half_pitch, -kCoordinateLimit), kCoordinateLimit - 1);
  }
  NANET_SHARED int x_at(int place) const { return line(x, place % side); }
  NANET_SHARED int y_at(int place) const { return line(y, place / side); }
};

NANET_SHARED Grid coarse_grid(const RingSettings& settings) {
  return {settings.grid_x, settings.grid_y, ring::kCoarseSide, settings.grid_pitch >> 1};
}

NANET_SHARED Grid fine_grid(const RingSettings& settings, int coarse_place) {
  const Grid coarse = coarse_grid(settings);
  return {coarse.x_at(coarse_place), coarse.y_at(coarse_place), ring::kFineSide, settings.grid_pitch >> 2};
}

/// From a hit to a centre along one axis, squared, in mm².
NANET_SHARED int apart2(int hit, int centre) {
  static_assert(kUnitsPerMm == 1 << 2, "the shift to millimetres");
  const auto apart = static_cast<int16_t>((hit >> 2) - (centre >> 2));
  return apart * apart;
}

NANET_SHARED int cell_at(int distance2) { return least(distance2 >> ring::kCellShift, +ring::kCells); }

NANET_SHARED int cell_of(int x, int y, int centre_x, int centre_y) {
  return cell_at(apart2(x, centre_x) + apart2(y, centre_y));
}

/// Orders the peaks of a grid: by score, then by the first centre, then by the first edge.
struct Peak {
  static constexpr int kEdgeBits = 4;
  static_assert(ring::kCells == 1 << kEdgeBits);

  /// `edge_rank` has the score above the edge, which counts down.
  NANET_SHARED static int rank(int edge_rank, int place) {
    return offload::rank(edge_rank >> kEdgeBits, place) << kEdgeBits | (edge_rank & (ring::kCells - 1));
  }
  NANET_SHARED static int16_t edge_rank(int score, int edge) {
    return static_cast<int16_t>(score << kEdgeBits | (ring::kCells - 1 - edge));
  }
  NANET_SHARED static bool found(int rank) { return rank >> kEdgeBits != 0; }
  NANET_SHARED static int place(int rank) { return found(rank) ? place_of(rank >> kEdgeBits) : 0; }
  NANET_SHARED static int edge(int rank) { return ring::kCells - 1 - (rank & (ring::kCells - 1)); }
};

NANET_SHARED Circle circle_of(int peak, const Grid& grid, const RingTables& tables) {
  const int place = Peak::place(peak), edge = Peak::edge(peak);
  const int blur = most<int>(tables.edge_blur[edge], grid.half_pitch);
  return {grid.x_at(place), grid.y_at(place), tables.edge_radius[edge], blur, Peak::found(peak)};
}

/// Peels rings off one event until one fails, and returns their number. `Hits` has count(), gather(annulus),
/// tally(annulus) and remove(annulus). `Search` has highest_peak<Side>(hits, grid, votes).
template <class Search, class Hits>
NANET_SHARED unsigned peel_rings(Hits& hits, const RingTables& tables, nanet_ring* rings) {
  const RingSettings& settings = tables.settings;
  unsigned found = 0;
  while (found < kMaxRings && hits.count() >= settings.needed_hits) {
    const int coarse =
        Search::template highest_peak<ring::kCoarseSide>(hits, coarse_grid(settings), tables.coarse_votes);
    const Grid grid = fine_grid(settings, Peak::place(coarse));
    Circle circle = circle_of(Search::template highest_peak<ring::kFineSide>(hits, grid, tables.fine_votes),
                              grid, tables);
    for (int round = 0, band = settings.grid_band; round < 2 && circle.found; ++round, band = settings.band)
      circle = fit(hits.gather(Annulus(circle, band)), circle, tables);
    if (!judge(hits, circle, settings, rings[found])) break;
    if (hits.count() - rings[found++].hits < settings.needed_hits) break;
    hits.remove(Annulus(circle, settings.band));
  }
  return found;
}

}  // namespace offload
