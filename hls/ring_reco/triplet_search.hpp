// The Almagest method (JINST 11 C03030): triplets of hits seed circles, and the other hits vote on them.
//
//   planner ─ engine ×Engines ─ joiner ─ choosers
#pragma once

#include "ring_reco/choice.hpp"
#include "ring_reco/triplet_engine.hpp"

namespace nanet {
namespace ring {

/// A ROM of plans, by effort and then by the number of hits less one.
template <int Engines>
struct PlanTable {
  struct Entry {
    std::uint8_t last_try = 0;
    std::uint8_t last_turn = 0;
  };

  Entry of[kEfforts * kMaxRingHits] = {};

  constexpr PlanTable() {
    for (int i = 0; i < kEfforts * static_cast<int>(kMaxRingHits); ++i) {
      const int effort = i / static_cast<int>(kMaxRingHits), hits = i % static_cast<int>(kMaxRingHits) + 1;
      of[i].last_try = tries_for(hits, effort) - 1;
      of[i].last_turn = heats_for(hits, effort) / Engines - 1;
    }
  }
};

template <int Engines>
constexpr PlanTable<Engines> kPlanTable{};

/// Gives each packed train to every engine, with its plan, and passes it on.
template <int Engines>
struct HeatPlanner {
  ap_uint<3> index = 0;

  void step(hls::stream<HitBeat>& in, hls::stream<HitBeat>& passed, hls::stream<TileBeat> (&pickers)[Engines],
            hls::stream<TileBeat> (&voters)[Engines], const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    HitBeat beat;
    if (!in.read_nb(beat)) return;
    passed.write(beat);

    // An empty event counts as one hit, which gives no circle either.
    const HitCount hits = at_least<HitCount::width>(index * kLanes + beat.count, 1);
    const ap_uint<6> row = hits - 1;
    const auto entry = kPlanTable<Engines>.of[settings.effort.to_uint() * kMaxRingHits | row.to_uint()];
    TileBeat tiles = {{}, index, {hits, entry.last_try, entry.last_turn}, beat.last};
    for (int lane = 0; lane < kLanes; ++lane) tiles.tiles.lanes[lane] = Tile::of(beat.lanes[lane]);
    for (int engine = 0; engine < Engines; ++engine) {
      pickers[engine].write(tiles);
      voters[engine].write(tiles);
    }
    index = beat.last ? ap_uint<3>(0) : ap_uint<3>(index + 1);
  }
};

/// Puts the engines' nominees in the order of their heats, and gives them to every chooser.
template <int Engines, int Width>
struct Joiner {
  static constexpr int kParts = Engines / Width;

  ap_uint<1> part = 0;  ///< which engines are next
  bool in_event = false;

  void step(hls::stream<Nomination> (&engines)[Engines],
            hls::stream<NomineeBeat<Width>> (&choosers)[kChoosers], hls::stream<Cover>& empty_cover) {
#pragma HLS PIPELINE II = 1 style = flp
    bool waiting = false;
    for (int engine = 0; engine < Engines; ++engine)
      waiting |= engines[engine].empty() & (part == engine / Width);
    if (waiting) return;

    NomineeBeat<Width> beat;
    for (int engine = 0; engine < Engines; ++engine) {
      if (part != engine / Width) continue;
      const Nomination nomination = engines[engine].read();
      beat.of[engine % Width] = nomination.nominee;
      if (engine == Engines - 1) beat.last = nomination.ends_event;
    }
    for (auto& chooser : choosers) chooser.write(beat);
    if (!in_event) empty_cover.write(Cover());
    in_event = !beat.last;
    part = part == kParts - 1 ? ap_uint<1>(0) : ap_uint<1>(part + 1);
  }
};

/// Writes the Shares for each packed train, in order, and the train itself to `out`. It draws `Engines`
/// circles a clock; no result depends on that.
template <int Engines>
struct TripletSearch {
  static_assert(Engines > 0 && kHeatsInGroup % Engines == 0, "there are 1, 2, 4, 8 or 16 engines");

  /// Nominees that a chooser looks at in a clock. A heat takes an engine two or more, so they keep up.
  static constexpr int kWidth = Engines < 2 ? 1 : Engines / 2;
  /// The last chooser's nominees wait for all the others, of which each must first see a whole train.
  static constexpr int kWaitingNominees = 512;

  HeatPlanner<Engines> planner;
  TripletEngine<Engines> engines[Engines];
  Joiner<Engines, kWidth> joiner;
  Choosers<kWidth> choosers;

  hls::stream<TileBeat> to_pick[Engines], to_weigh[Engines];
  hls::stream<Nomination> nominations[Engines];
  hls::stream<NomineeBeat<kWidth>> nominees[kChoosers];
  hls::stream<Cover> empty_covers;

  void step(hls::stream<HitBeat>& in, hls::stream<Shares>& chosen, hls::stream<HitBeat>& out,
            const RingSettings& settings) {
#pragma HLS DATAFLOW
    // An engine that drops many circles runs ahead of the others.
#pragma HLS STREAM variable = nominations depth = 256
#pragma HLS STREAM variable = empty_covers depth = 16
#pragma HLS STREAM variable = nominees depth = kWaitingNominees
    planner.step(in, out, to_pick, to_weigh, settings);
    for (int i = 0; i < Engines; ++i) engines[i].step(to_pick[i], to_weigh[i], nominations[i], i, settings);
    joiner.step(nominations, nominees, empty_covers);
    choosers.step(empty_covers, nominees, chosen);
  }
};

}  // namespace ring
}  // namespace nanet
