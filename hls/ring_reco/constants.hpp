// The ring finder's units, limits and tables, in plain integers, which the host's software shares.
#pragma once

namespace nanet {

/// Every length, be it a position, a radius or a band, counts quarters of a millimetre.
constexpr int kUnitsPerMm = 4;
/// A ring's quality counts sixteenths of a millimetre.
constexpr int kQualityUnitsPerMm = 16;

constexpr unsigned kMaxRingHits = 64;  ///< hits of one event that are looked at
constexpr unsigned kMaxRings = 7;

constexpr int kCoordinateBits = 13;
constexpr int kRadiusBits = 10;
constexpr int kBandBits = 7;

namespace ring {

constexpr int kLanes = 8;  ///< hits in a beat

constexpr unsigned kMinFitHits = 3;

/// Hits whose variance in their narrowest direction is below about this, in mm², are a line or a spot.
/// It is that of a 60° arc of a 190 mm ring.
constexpr int kMinSpread = 64;

/// The largest square whose root, rounded, is a radius.
constexpr int kLargestSquare = ((1 << kRadiusBits) - 1) << kRadiusBits;

/// A fit about a circle of up to this radius keeps more binary places, and needs that much less spread
/// if the hits are round: if their spread is over 2^-kRoundnessBits of their whole variance.
constexpr int kSmallRadius = 64 * kUnitsPerMm;
constexpr int kSmallExtraBits = 3;
constexpr int kRoundnessBits = 4;

// How far a perfect ring's hits may lie from the circle that each step gives. A narrower band would lose
// them to rounding alone, so it acts as this.
constexpr int kFitBlur = 1 * kUnitsPerMm;
constexpr int kTripletBlur = 8 * kUnitsPerMm;
constexpr int kPeakBlur = 16 * kUnitsPerMm;

/// 2^kBits / n. Zero for too few hits, which then have no spread.
struct Reciprocals {
  static constexpr int kBits = 18;
  unsigned of[kMaxRingHits + 1] = {};

  constexpr Reciprocals() {
    for (unsigned n = kMinFitHits; n <= kMaxRingHits; ++n) of[n] = ((1U << kBits) + n / 2) / n;
  }
};
constexpr Reciprocals kReciprocals;

// The triplet search

/// It knows a hit only by the 2 mm square that it lies in, and takes it to be in the middle. The fit uses the
/// exact positions.
constexpr int kTileMm = 2;

/// A vote knows a hit and a centre only to 4 mm, so that its squares fit an FPGA's look-up tables.
constexpr int kVoteTileMm = 2 * kTileMm;

/// By how much a triplet's circle may miss the accepted radii.
constexpr int kTripletSlack = 4 * kUnitsPerMm;

/// A hit at d from a circle has a distance² of about r² ± 2 r d, so votes compare areas. They count 64 mm².
constexpr int kAreaShift = 6;

/// A circle's reach is 2 r × band. The least allows for the rounding of three areas; the most keeps the
/// widest limit within a byte.
constexpr int kLeastReach = 8, kMostReach = 170;

/// A hit weighs one for each of these sixteenths of the reach that it lies within. That is nearly a parabola,
/// with a tail that lets a ring's stragglers into its fit.
constexpr int kFullWeight = 7;
constexpr int kWeightLimits[kFullWeight] = {5, 8, 11, 13, 15, 16, 24};

/// The cost of an unlikely radius stops here.
constexpr int kMostPenalty = 63;

/// What a perfect ring of min_hits hits may lose to rounding. No cost is so high that it would be refused.
constexpr int kRoundingLoss = 3;

/// A circle must add this share of its weight. Less is what a second circle gains from a bright ring's
/// spread.
constexpr int kOwnShareBits = 2;

/// NA62's accepted radii, and those of most of its rings. No ring is larger than an electron's, of 190.6 mm.
constexpr int kNa62MinRadius = 90 * kUnitsPerMm, kNa62MaxRadius = 205 * kUnitsPerMm;
constexpr int kNa62LikelyMinRadius = 178 * kUnitsPerMm, kNa62LikelyMaxRadius = 193 * kUnitsPerMm;

/// By default a small radius costs no more from so far below those. Otherwise a detector whose rings are all
/// small would see larger circles win, though it never asked for NA62's radii.
constexpr int kNa62SmallSpan = 15 * kUnitsPerMm;

// The histogram search

/// Distances are histogrammed by their squares, in cells of 4096 mm². That needs no square root, and gives
/// each cell the same area and so the same share of stray hits. At 180 mm a cell is 11 mm wide.
constexpr int kCellShift = 12;
constexpr int kCells = 16;
constexpr int kHistogramEnd = kCells << kCellShift;

// The two grids of trial centres. A bin is about as wide as its grid's pitch.
constexpr int kCoarseSide = 8, kCoarseBinCells = 5;
constexpr int kFineSide = 2, kFineBinCells = 3;

/// From afar a small ring fills one cell, and scores as well as from nearby. So the peaks at the first edges
/// count their own cell once more, and the nearby centre wins.
constexpr int kFavouredEdges = 2;

/// What a peak at the edge where a cell starts stands for.
struct PeakRings {
  unsigned least[kCells] = {};  ///< radius
  unsigned most[kCells] = {};
  unsigned radius[kCells] = {};  ///< of the circle that is proposed
  unsigned blur[kCells] = {};

  constexpr PeakRings() {
    for (int edge = 1; edge < kCells; ++edge) {
      least[edge] = distance_at(2 * edge - 1);
      radius[edge] = distance_at(2 * edge);
      most[edge] = distance_at(2 * edge + 1);
      blur[edge] = kPeakBlur;
    }
    most[kCells - 1] = (1 << kRadiusBits) - 1;
    // The first cell is a disc, with the ring anywhere in it. The widest band round this circle covers it.
    most[0] = radius[1];
    radius[0] = 34 * kUnitsPerMm;
    blur[0] = blur[1] = (1 << kBandBits) - 1;
  }

  /// Rounded down.
  static constexpr unsigned distance_at(unsigned half_cells) {
    const unsigned square = half_cells * kUnitsPerMm * kUnitsPerMm << (kCellShift - 1);
    unsigned root = 0;
    for (unsigned bit = 1U << (kRadiusBits - 1); bit != 0; bit >>= 1) {
      if ((root | bit) * (root | bit) <= square) root |= bit;
    }
    return root;
  }
};
constexpr PeakRings kPeakRings;

}  // namespace ring
}  // namespace nanet
