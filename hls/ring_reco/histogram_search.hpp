// The histogram method (JINST 11 C03030, section 3.1): seen from a ring's centre, its hits all lie at one
// distance. An 8 × 8 grid of trial centres finds the best square, and a 2 × 2 grid the best quarter of it.
#pragma once

#include "ring_reco/arithmetic.hpp"
#include "ring_reco/trains.hpp"

namespace nanet {
namespace ring {

/// Distances are histogrammed by their squares, in cells of 4096 mm². That needs no square root, and gives
/// each cell the same area and so the same share of stray hits. At 180 mm a cell is 11 mm wide.
constexpr int kCellShift = 12;
constexpr int kCells = 16;

/// The distance at which each half of a cell starts, rounded down.
struct HalfCellRadii {
  unsigned at[2 * kCells] = {};

  constexpr HalfCellRadii() {
    unsigned radius = 0;
    for (unsigned half = 0; half < 2 * kCells; ++half) {
      while ((radius + 1) * (radius + 1) <= (half * kUnitsPerMm * kUnitsPerMm << (kCellShift - 1))) ++radius;
      at[half] = radius;
    }
  }
};
constexpr HalfCellRadii kHalfCellRadii;

/// A beat of hits, to be seen from one row of a grid.
struct RowBeat {
  HitBeat hits = {};  ///< its `last` ends the row
  ap_uint<3> row = 0;
  bool last = false;  ///< ends the last row
};

/// Plays each packed train once for every row of a grid, and passes it on once.
template <int Side>
struct RowPlayer {
  using Index = ap_uint<3>;
  static_assert(1 << Index::width == kMaxBeats, "an index for each beat of a train");

  HitBeat train[kMaxBeats] = {};
  ap_uint<3> row = 0;
  Index index = 0;
  Index last_index = 0;

  void step(hls::stream<HitBeat>& in, hls::stream<HitBeat>& passed, hls::stream<RowBeat>& rows) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS BIND_STORAGE variable = train type = ram_2p
    HitBeat beat;
    bool ends_row = false;
    if (row == 0) {
      if (!in.read_nb(beat)) return;
      passed.write(beat);
      train[index] = beat;
      last_index = index;
      ends_row = beat.last;
    } else {
      beat = train[index];
      ends_row = index == last_index;
    }
    const bool last_row = row == Side - 1;
    rows.write({beat, row, ends_row && last_row});
    index = ends_row ? Index(0) : Index(index + 1);
    if (ends_row) row = last_row ? ap_uint<3>(0) : ap_uint<3>(row + 1);
  }
};

/// The histograms of one row of a Side × Side grid, and the highest peak so far. A part of a kernel.
///
/// A bin is BinCells cells wide, and one starts at every cell. A peak is the sum of BinCells - 1 neighbouring
/// bins, so hits count by their closeness: 1 2 2 1 for bins of three cells, 1 2 3 4 4 3 2 1 for five.
template <int Side, int BinCells>
struct Grid {
  using Score = ap_uint<9>;
  static_assert((BinCells - 1) * kMaxRingHits < 1 << Score::width, "the highest peak fits its score");

  struct Peak {
    Score score = 0;
    ap_uint<3> row = 0;
    ap_uint<3> column = 0;
    ap_uint<4> edge = 0;  ///< the peak's middle is where this cell starts
  };

  struct Histogram {
    HitCount cells[kCells];

    Histogram() {
      for (HitCount& cell : cells) cell = 0;
    }
  };

  Histogram histograms[Side];
  Peak best = {};

  /// Takes one beat. After a train's last, writes the circle of the highest peak: the first, if several tie.
  void vote(const RowBeat& beat, Hit centre, ap_uint<8> half_pitch, const RingSettings& settings,
            hls::stream<Circle>& out) {
    Histogram filled[Side];
    fill(beat, centre, half_pitch, filled);
    for (int column = 0; column < Side; ++column) {
      histograms[column] = beat.hits.last ? Histogram() : filled[column];
    }
    if (!beat.hits.last) return;

    Peak peaks[Side];
    for (int column = 0; column < Side; ++column) {
      peaks[column] = highest_peak(filled[column], settings);
      peaks[column].row = beat.row;
      peaks[column].column = column;
    }
    const Peak peak = highest(peaks);
    if (beat.row == 0 || peak.score > best.score) best = peak;
    if (!beat.last) return;
    out.write({grid_line(centre.x, half_pitch, best.column), grid_line(centre.y, half_pitch, best.row),
               kHalfCellRadii.at[2 * best.edge], best.score != 0});
  }

  void fill(const RowBeat& beat, Hit centre, ap_uint<8> half_pitch, Histogram (&filled)[Side]) const {
    const Coordinate y = grid_line(centre.y, half_pitch, beat.row);
    ap_uint<17> dy2[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) dy2[lane] = square_mm(beat.hits.lanes[lane].y, y);

    for (int column = 0; column < Side; ++column) {
      const Coordinate x = grid_line(centre.x, half_pitch, column);
      ap_uint<kCells> in_cell[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) {
        const ap_uint<6> cell = (square_mm(beat.hits.lanes[lane].x, x) + dy2[lane]) >> kCellShift;
        const bool counts = lane < beat.hits.count && cell < kCells;
        in_cell[lane] = ap_uint<kCells>(counts) << ap_uint<4>(cell);
      }
      for (int cell = 0; cell < kCells; ++cell) {
        LaneCount votes[kLanes];
        for (int lane = 0; lane < kLanes; ++lane) votes[lane] = ap_uint<1>(in_cell[lane] >> cell);
        filled[column].cells[cell] = histograms[column].cells[cell] + sum(votes);
      }
    }
  }

  static Peak highest_peak(const Histogram& histogram, const RingSettings& settings) {
    // Bin b ends with cell b.
    HitCount bins[kCells + BinCells - 2];
    for (int bin = 0; bin < kCells + BinCells - 2; ++bin) {
      bins[bin] = 0;
      for (int cell = bin - BinCells + 1; cell <= bin; ++cell) {
        if (cell >= 0 && cell < kCells) bins[bin] += histogram.cells[cell];
      }
    }
    Peak peaks[kCells - 1];
    for (int edge = 1; edge < kCells; ++edge) {
      Score score = 0;
      for (int bin = edge; bin < edge + BinCells - 1; ++bin) score += bins[bin];
      const bool wanted = kHalfCellRadii.at[2 * edge + 1] >= settings.min_radius &&
                          kHalfCellRadii.at[2 * edge - 1] <= settings.max_radius;
      peaks[edge - 1].score = wanted ? score : Score(0);
      peaks[edge - 1].edge = edge;
    }
    return highest(peaks);
  }

  /// Where a row or a column lies. One that would leave the range of a Coordinate stays at its end.
  static Coordinate grid_line(Coordinate centre, ap_uint<8> half_pitch, ap_uint<3> index) {
    constexpr int kLimit = 1 << (Coordinate::width - 1);
    const ap_int<Coordinate::width + 1> line = centre + ap_int<4>(2 * index - (Side - 1)) * half_pitch;
    return line >= kLimit ? Coordinate(kLimit - 1) : line < -kLimit ? Coordinate(-kLimit) : Coordinate(line);
  }

  /// (a - b)² in whole millimetres, for which a 9 × 9 multiplier will do. It stops at the histogram's end.
  static ap_uint<17> square_mm(Coordinate a, Coordinate b) {
    static_assert(kUnitsPerMm == 4 && kCells << kCellShift == 256 * 256, "the histogram ends at 256 mm");
    const ap_int<12> difference = (a >> 2) - (b >> 2);
    const ap_int<9> narrow = difference;
    const ap_int<9> limited = narrow == difference ? narrow : ap_int<9>(-256);
    return limited * limited;
  }
};

struct CoarseGrid {
  static constexpr int kSide = 8;
  Grid<kSide, 5> grid;  ///< bins about as wide as the pitch

  void step(hls::stream<RowBeat>& rows, hls::stream<Circle>& out, const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    RowBeat beat;
    if (!rows.read_nb(beat)) return;
    grid.vote(beat, {settings.grid_x, settings.grid_y}, settings.grid_pitch >> 1, settings, out);
  }
};

struct FineGrid {
  static constexpr int kSide = 2;
  TrainReader<Circle> coarse;
  Grid<kSide, 3> grid;

  void step(hls::stream<Circle>& squares, hls::stream<RowBeat>& rows, hls::stream<Circle>& out,
            const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    RowBeat beat;
    if (!coarse.read(squares, rows, beat)) return;
    grid.vote(beat, {coarse.word.x, coarse.word.y}, settings.grid_pitch >> 2, settings, out);
  }
};

/// A search, as RingFinder asks for one. It takes eight clocks a beat.
struct HistogramSearch {
  RowPlayer<CoarseGrid::kSide> coarse_player;
  CoarseGrid coarse;
  RowPlayer<FineGrid::kSide> fine_player;
  FineGrid fine;
  hls::stream<RowBeat> coarse_rows, fine_rows;
  hls::stream<HitBeat> waiting;
  hls::stream<Circle> squares;

  static const Band& band(const RingSettings& settings) { return settings.grid_band; }

  void step(hls::stream<HitBeat>& in, hls::stream<Circle>& candidates, hls::stream<HitBeat>& out,
            const RingSettings& settings) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = waiting depth = kWaitingBeats
#pragma HLS STREAM variable = squares depth = 8
    coarse_player.step(in, waiting, coarse_rows);
    coarse.step(coarse_rows, squares, settings);
    fine_player.step(waiting, out, fine_rows);
    fine.step(squares, fine_rows, candidates, settings);
  }
};

}  // namespace ring
}  // namespace nanet
