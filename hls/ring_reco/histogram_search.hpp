// The histogram method (JINST 11 C03030, section 3.1): seen from a ring's centre, its hits all lie at one
// distance. An 8 × 8 grid of trial centres finds the best square, and a 2 × 2 grid the best quarter of it.
//
//   row player ─ surveyor ─ column ×8 ─ peak chooser
//        └────── row player ─────────────── surveyor ─ column ×2 ─ peak chooser
#pragma once

#include "ring_reco/arithmetic.hpp"
#include "ring_reco/trains.hpp"

namespace nanet {
namespace ring {

using WholeMm = ap_int<Coordinate::width - 2>;

inline WholeMm whole_mm(Coordinate position) {
  static_assert(kUnitsPerMm == 1 << 2, "the shift to millimetres");
  return position >> 2;
}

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

/// (a - b)², for which a 9 × 9 multiplier will do. It stops at the histogram's end.
inline ap_uint<17> square_mm(WholeMm a, WholeMm b) {
  static_assert(kHistogramEnd == 256 * 256, "the histogram ends at 256 mm");
  const ap_int<12> difference = a - b;
  const ap_int<9> narrow = difference;
  const ap_int<9> limited = narrow == difference ? narrow : ap_int<9>(-256);
  return limited * limited;
}

/// A beat of hits, to be seen from one trial centre.
struct View {
  struct Lane {
    WholeMm x = 0;
    ap_uint<17> dy2 = kHistogramEnd;  ///< the same for a whole row. An unused lane is out of sight
  };

  Lane lanes[kLanes] = {};
  Hit centre = {};
  bool ends_row = false;
  bool ends_grid = false;
};

/// Where a row or a column lies. One that would leave the range of a Coordinate stays at its end.
template <int Side>
Coordinate grid_line(Coordinate centre, ap_uint<8> half_pitch, ap_uint<3> index) {
  constexpr int kLimit = 1 << (Coordinate::width - 1);
  const ap_int<Coordinate::width + 1> line = centre + ap_int<4>(2 * index - (Side - 1)) * half_pitch;
  return line >= kLimit ? Coordinate(kLimit - 1) : line < -kLimit ? Coordinate(-kLimit) : Coordinate(line);
}

/// Shows a beat to every column of a Side × Side grid.
template <int Side>
void survey(const RowBeat& beat, Hit centre, ap_uint<8> half_pitch, hls::stream<View> (&columns)[Side]) {
  View view;
  view.centre.y = grid_line<Side>(centre.y, half_pitch, beat.row);
  view.ends_row = beat.hits.last;
  view.ends_grid = beat.last;
  for (int lane = 0; lane < kLanes; ++lane) {
    const Hit& hit = beat.hits.lanes[lane];
    view.lanes[lane].x = whole_mm(hit.x);
    if (lane < beat.hits.count) view.lanes[lane].dy2 = square_mm(whole_mm(hit.y), whole_mm(view.centre.y));
  }
  for (int column = 0; column < Side; ++column) {
    view.centre.x = grid_line<Side>(centre.x, half_pitch, column);
    columns[column].write(view);
  }
}

/// Lays the coarse grid where the settings say.
struct CoarseSurveyor {
  static constexpr int kSide = kCoarseSide;

  void step(hls::stream<RowBeat>& rows, hls::stream<View> (&columns)[kSide], const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    RowBeat beat;
    if (!rows.read_nb(beat)) return;
    survey(beat, {settings.grid_x, settings.grid_y}, settings.grid_pitch >> 1, columns);
  }
};

/// Lays the fine grid in the coarse grid's best square.
struct FineSurveyor {
  static constexpr int kSide = kFineSide;
  TrainReader<Circle> coarse;

  void step(hls::stream<Circle>& squares, hls::stream<RowBeat>& rows, hls::stream<View> (&columns)[kSide],
            const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    if (!coarse.ready(squares, rows)) return;
    const RowBeat beat = coarse.take(squares, rows);
    survey(beat, {coarse.word.x, coarse.word.y}, settings.grid_pitch >> 2, columns);
  }
};

/// The highest peak of one trial centre's histogram.
struct Peak {
  using Score = ap_uint<9>;

  Score score = 0;
  ap_uint<4> edge = 0;  ///< the peak's middle is where this cell starts
  Hit centre = {};
  bool ends_grid = false;
};

/// Fills the histogram of each trial centre of a column in turn, and writes its peak.
///
/// A bin is BinCells cells wide, and one starts at every cell. A peak is the sum of BinCells - 1 neighbouring
/// bins, so hits count by their closeness: 1 2 2 1 for bins of three cells, 1 2 3 4 4 3 2 1 for five.
template <int BinCells>
struct Column {
  static_assert(BinCells * kMaxRingHits < 1 << Peak::Score::width, "the highest peak fits its score");

  HitCount cells[kCells];

  Column() { clear(); }

  void step(hls::stream<View>& views, hls::stream<Peak>& out, const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 10
    if (views.empty()) return;
    const View view = views.read();
    fill(view);
    if (!view.ends_row) return;

    Peak peak = highest_peak(settings);
    peak.centre = view.centre;
    peak.ends_grid = view.ends_grid;
    out.write(peak);
    clear();
  }

  void clear() {
    for (HitCount& cell : cells) cell = 0;
  }

  void fill(const View& view) {
    ap_uint<kCells> in_cell[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      const View::Lane& hit = view.lanes[lane];
      const ap_uint<6> cell = (square_mm(hit.x, whole_mm(view.centre.x)) + hit.dy2) >> kCellShift;
      in_cell[lane] = ap_uint<kCells>(cell < kCells) << ap_uint<4>(cell);
    }
    for (int cell = 0; cell < kCells; ++cell) {
      LaneCount votes[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) votes[lane] = ap_uint<1>(in_cell[lane] >> cell);
      cells[cell] += sum(votes);
    }
  }

  Peak highest_peak(const RingSettings& settings) const {
    // Bin b ends with cell b.
    HitCount bins[kCells + BinCells - 2];
    for (int bin = 0; bin < kCells + BinCells - 2; ++bin) {
      bins[bin] = 0;
      for (int cell = bin - BinCells + 1; cell <= bin; ++cell) {
        if (cell >= 0 && cell < kCells) bins[bin] += cells[cell];
      }
    }
    Peak peaks[kCells];
    for (int edge = 0; edge < kCells; ++edge) {
      Peak::Score score = edge < kFavouredEdges ? cells[edge] : HitCount(0);
      for (int bin = edge; bin < edge + BinCells - 1; ++bin) score += bins[bin];
      const bool wanted =
          kPeakRings.most[edge] >= settings.min_radius && kPeakRings.least[edge] <= settings.max_radius;
      peaks[edge].score = wanted ? score : Peak::Score(0);
      peaks[edge].edge = edge;
    }
    return highest(peaks);
  }
};

/// Proposes the circle of a grid's highest peak: the first, if several tie.
template <int Side>
struct PeakChooser {
  Peak best = {};
  bool in_grid = false;

  void step(hls::stream<Peak> (&columns)[Side], hls::stream<Circle>& out, const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 3
    bool waiting = false;
    for (auto& column : columns) waiting |= column.empty();
    if (waiting) return;

    Peak peaks[Side];
    for (int column = 0; column < Side; ++column) peaks[column] = columns[column].read();
    const Peak peak = highest(peaks);
    if (!in_grid || peak.score > best.score) best = peak;
    in_grid = !peaks[0].ends_grid;
    if (in_grid) return;
    // The centre is known to half the fine grid's pitch.
    const Band blur = at_least(Band(kPeakRings.blur[best.edge]), Band(settings.grid_pitch >> 2));
    out.write({best.centre.x, best.centre.y, kPeakRings.radius[best.edge], blur, best.score != 0});
  }
};

/// From what each trial centre sees to the best circle.
template <int Side, int BinCells>
struct Grid {
  Column<BinCells> columns[Side];
  PeakChooser<Side> chooser;
  hls::stream<Peak> peaks[Side];

  void step(hls::stream<View> (&views)[Side], hls::stream<Circle>& out, const RingSettings& settings) {
#pragma HLS DATAFLOW
    for (int i = 0; i < Side; ++i) columns[i].step(views[i], peaks[i], settings);
    chooser.step(peaks, out, settings);
  }
};

/// A search, as RingFinder asks for one. It takes eight clocks a beat.
struct HistogramSearch {
  RowPlayer<CoarseSurveyor::kSide> coarse_player;
  CoarseSurveyor coarse_surveyor;
  Grid<CoarseSurveyor::kSide, kCoarseBinCells> coarse;
  RowPlayer<FineSurveyor::kSide> fine_player;
  FineSurveyor fine_surveyor;
  Grid<FineSurveyor::kSide, kFineBinCells> fine;
  hls::stream<RowBeat> coarse_rows, fine_rows;
  hls::stream<View> coarse_views[CoarseSurveyor::kSide], fine_views[FineSurveyor::kSide];
  hls::stream<HitBeat> waiting;
  hls::stream<Circle> squares;

  static const Band& band(const RingSettings& settings) { return settings.grid_band; }

  void step(hls::stream<HitBeat>& in, hls::stream<Circle>& candidates, hls::stream<HitBeat>& out,
            const RingSettings& settings) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = waiting depth = kWaitingBeats
#pragma HLS STREAM variable = squares depth = 8
    coarse_player.step(in, waiting, coarse_rows);
    coarse_surveyor.step(coarse_rows, coarse_views, settings);
    coarse.step(coarse_views, squares, settings);
    fine_player.step(waiting, out, fine_rows);
    fine_surveyor.step(squares, fine_rows, fine_views, settings);
    fine.step(fine_views, candidates, settings);
  }
};

}  // namespace ring
}  // namespace nanet
