// All that the ring finder looks up, in one block that can be copied to a GPU.
#pragma once

#include <algorithm>

#include "fields.hpp"
#include "formats.hpp"
#include "nanet_offload.h"
#include "ring_reco/triplet_table.hpp"
#include "triplet_limits.hpp"

namespace offload {

namespace ring = nanet::ring;
using nanet::kMaxRingHits;
using nanet::kMaxRings;
using nanet::kUnitsPerMm;

/// Lengths count 1/4 mm.
struct RingSettings : libnanet::RingRegisters {
  bool histogram;
  int needed_hits;
  double unit_mm;  ///< the true length of that quarter, which only the results' buffers state
};

struct Point {
  int16_t x, y;
};

/// Beyond the reach of every circle. It stands for an unmapped channel, and fills unused lanes.
constexpr int16_t kNowhere = 16000;

/// What a hit in each cell adds to a peak that is centred on each edge. The last row is for hits out of
/// sight.
using Votes = int16_t[ring::kCells + 1][ring::kCells];

/// Which triplets an event of some number of hits tries.
struct TripletPlan {
  int heats, tries;
  ring::Strides strides[ring::kStrides];

  /// A lap is a round of heats in which each hit is the anchor once.
  NANET_SHARED ring::Strides strides_of(int lap, int attempt) const {
    return strides[static_cast<unsigned>(lap * tries + attempt) % ring::kStrides];
  }
};

struct RingTables {
  RingSettings settings;
  TripletLimits triplet_limits;
  Point positions[kChannels];
  TripletPlan plans[kMaxRingHits + 1];  ///< by hits
  int32_t per_hit[kMaxRingHits + 1];
  alignas(32) Votes coarse_votes, fine_votes;
  int16_t edge_radius[ring::kCells], edge_blur[ring::kCells];

  RingTables()
      : settings(),
        triplet_limits(),
        positions(),
        plans(),
        per_hit(),
        coarse_votes(),
        fine_votes(),
        edge_radius(),
        edge_blur() {
    for (unsigned hits = ring::kMinFitHits; hits <= kMaxRingHits; ++hits) {
      std::copy_n(ring::StrideRow(static_cast<int>(hits)).of, ring::kStrides, plans[hits].strides);
      per_hit[hits] = static_cast<int32_t>(ring::kReciprocals.of[hits]);
    }
    for (size_t edge = 0; edge < ring::kCells; ++edge) {
      edge_radius[edge] = static_cast<int16_t>(ring::kPeakRings.radius[edge]);
      edge_blur[edge] = static_cast<int16_t>(ring::kPeakRings.blur[edge]);
    }
  }

  void load(const RingSettings& chosen, const nanet_channel (&channels)[kChannels]) {
    settings = chosen;
    triplet_limits = TripletLimits::of(settings, settings.needed_hits);
    for (unsigned number = 0; number < kChannels; ++number) {
      const nanet_channel& channel = channels[number];
      positions[number] = channel.mapped ? Point{channel.x, channel.y} : Point{kNowhere, kNowhere};
    }
    for (int hits = 0; hits <= static_cast<int>(kMaxRingHits); ++hits) {
      plans[hits].heats = ring::heats_for(hits, settings.effort);
      plans[hits].tries = ring::tries_for(hits, settings.effort);
    }
    weigh(coarse_votes, ring::kCoarseBinCells);
    weigh(fine_votes, ring::kFineBinCells);
  }

 private:
  /// A peak is the sum of bin_cells - 1 neighbouring bins, and a bin of the bin_cells cells up to its own.
  void weigh(Votes& votes, int bin_cells) const {
    memset(votes, 0, sizeof votes);
    for (int edge = 0; edge < ring::kCells; ++edge) {
      if (static_cast<int>(ring::kPeakRings.most[edge]) < settings.min_radius) continue;
      if (static_cast<int>(ring::kPeakRings.least[edge]) > settings.max_radius) continue;
      if (edge < ring::kFavouredEdges) ++votes[edge][edge];
      for (int bin = edge; bin < edge + bin_cells - 1; ++bin) {
        for (int cell = most(bin - bin_cells + 1, 0); cell <= least(bin, ring::kCells - 1); ++cell)
          ++votes[cell][edge];
      }
    }
  }
};

}  // namespace offload
