// The Almagest method (JINST 11 C03030): triplets of hits seed circles, and the other hits vote on them.
//
//   stacker ─ picker ─ circumscriber ×Engines ─ dealer ─ voter ×4 ─ chooser
//
// In a round, which takes a clock, each engine makes one circle and tests it against all the hits of the
// pass.
#pragma once

#include "ring_reco/triplet_circle.hpp"
#include "ring_reco/triplet_table.hpp"

namespace nanet {
namespace ring {

/// The hits of a pass are shared out among several voters, which keeps each kernel small.
constexpr int kVoters = 4;
constexpr int kHitsPerVoter = kMaxRingHits / kVoters;

using Support = ap_uint<8>;
static_assert(3 * kMaxRingHits < 1 << Support::width, "full support from every hit fits");

/// One item for each engine.
template <class Item, int Engines>
struct Round {
  Item of[Engines] = {};
  bool last = false;  ///< ends a pass
};

/// One engine's part of a round.
template <class Item>
struct Turn {
  Item item = {};
  bool last = false;  ///< ends a pass
};

/// One voter's part of the hits of a pass.
struct HitShare {
  Tile hits[kHitsPerVoter] = {};
  ap_uint<kHitsPerVoter> used = 0;
};

/// What a pass will do, which follows from its number of hits.
struct Plan {
  ap_uint<6> row = 0;  ///< of the triplet table
  ap_uint<6> last_round = 0;
};

/// A beat as the picker needs it.
struct TileBeat {
  Tile lanes[kLanes] = {};
  ap_uint<3> index = 0;  ///< in its train
  Plan plan = {};        ///< if this beat is the last
  bool last = false;
};

/// Stacks up each packed train for the voters, and passes it on.
template <int Engines>
struct Stacker {
  Tile stack[kMaxBeats][kLanes] = {};
  ap_uint<3> index = 0;

  void step(hls::stream<HitBeat>& in, hls::stream<HitBeat>& passed, hls::stream<TileBeat>& to_picker,
            hls::stream<HitShare> (&shares)[kVoters]) {
#pragma HLS PIPELINE II = 1 style = flp
    HitBeat beat;
    if (!in.read_nb(beat)) return;
    passed.write(beat);

    const HitCount hits = index * kLanes + beat.count;
    TileBeat tiles = {{}, index, {hits - ap_uint<1>(hits != 0), 0}, beat.last};
    for (int lane = 0; lane < kLanes; ++lane) tiles.lanes[lane] = Tile::of(beat.lanes[lane]);
    for (int place = 0; place < kMaxBeats; ++place) {
      if (index != place) continue;
      for (int lane = 0; lane < kLanes; ++lane) stack[place][lane] = tiles.lanes[lane];
      tiles.plan.last_round = (triplets_for_beats(place + 1) - 1) / Engines;
    }
    to_picker.write(tiles);
    index = beat.last ? ap_uint<3>(0) : ap_uint<3>(index + 1);
    if (!beat.last) return;
    for (int voter = 0; voter < kVoters; ++voter) shares[voter].write(share(voter, hits));
  }

  HitShare share(int voter, HitCount hits) const {
    HitShare part;
    for (int i = 0; i < kHitsPerVoter; ++i) {
      const int place = voter * kHitsPerVoter + i;
      part.hits[i] = stack[place / kLanes][place % kLanes];
      part.used[i] = place < hits;
    }
    return part;
  }
};

/// Gives the engines their triplets. It loads a train into one page while it picks from the other.
///
/// The pages are in RAM: multiplexers from 64 registers to every corner of a triplet would be too dense to
/// route.
template <int Engines>
struct Picker {
  using Page = ap_uint<1>;
  static constexpr int kPages = 2;

  Tile copies[Engines][kLanes][kPages * kMaxBeats] = {};
  Plan plans[kPages] = {};
  bool loaded[kPages] = {};
  Page loading = 0;
  Page picking = 0;
  ap_uint<6> round = 0;

  void step(hls::stream<TileBeat>& in, hls::stream<Turn<Triplet>> (&engines)[Engines]) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS BIND_STORAGE variable = copies type = ram_2p
    const bool has_room = !loaded[loading];
    if (loaded[picking]) pick(engines);
    if (has_room && !in.empty()) load(in.read());
  }

  void load(const TileBeat& beat) {
    for (auto& copy : copies) {
      for (int lane = 0; lane < kLanes; ++lane) copy[lane][address(loading, beat.index)] = beat.lanes[lane];
    }
    if (!beat.last) return;
    plans[loading] = beat.plan;
    loaded[loading++] = true;
  }

  void pick(hls::stream<Turn<Triplet>> (&engines)[Engines]) {
    const Plan plan = plans[picking];
    constexpr int kRounds = TripletTable<Engines>::kRounds;
    const auto places =
        kTripletTable<Engines>.rounds[plan.row.to_uint() * kRounds | (round.to_uint() % kRounds)];

    const bool last = round == plan.last_round;
    for (int engine = 0; engine < Engines; ++engine) {
      const TripletPlaces place = places.of[engine];
      engines[engine].write({{hit(engine, place.a), hit(engine, place.b), hit(engine, place.c)}, last});
    }
    round = last ? ap_uint<6>(0) : ap_uint<6>(round + 1);
    if (last) loaded[picking++] = false;
  }

  Tile hit(int engine, ap_uint<6> place) const {
    Tile beat[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) beat[lane] = copies[engine][lane][address(picking, place >> 3)];
    return beat[ap_uint<3>(place)];
  }

  static ap_uint<4> address(Page page, ap_uint<3> index) { return (ap_uint<4>(page) << 3) | index; }
};

/// An engine: one circle a clock.
struct Circumscriber {
  void step(hls::stream<Turn<Triplet>>& in, hls::stream<Turn<Trial>>& out, const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    if (in.empty()) return;
    const Turn<Triplet> triplet = in.read();
    out.write({circumscribe(triplet.item, settings), triplet.last});
  }
};

/// Joins the engines' circles into a round, for every voter and for the chooser.
template <int Engines>
struct Dealer {
  void step(hls::stream<Turn<Trial>> (&engines)[Engines],
            hls::stream<Round<Probe, Engines>> (&to_voters)[kVoters],
            hls::stream<Round<TripletCircle, Engines>>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    bool waiting = false;
    for (auto& engine : engines) waiting |= engine.empty();
    if (waiting) return;

    Round<Probe, Engines> probes;
    Round<TripletCircle, Engines> circles;
    for (int engine = 0; engine < Engines; ++engine) {
      const Turn<Trial> trial = engines[engine].read();
      probes.of[engine] = trial.item.probe;
      circles.of[engine] = trial.item.circle;
      probes.last = circles.last = trial.last;
    }
    for (auto& voter : to_voters) voter.write(probes);
    out.write(circles);
  }
};

/// The support of a voter's hits for each circle of a round.
template <int Engines>
struct Votes {
  ap_uint<6> of[Engines];
  static_assert(3 * kHitsPerVoter < 1 << 6, "full support from every hit fits");
};

template <int Engines>
struct Voter {
  HitShare share = {};
  bool in_pass = false;

  void step(hls::stream<HitShare>& shares, hls::stream<Round<Probe, Engines>>& in,
            hls::stream<Votes<Engines>>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    if (in.empty()) return;
    if (!in_pass) {
      if (shares.empty()) return;
      share = shares.read();
    }
    const Round<Probe, Engines> probes = in.read();
    in_pass = !probes.last;

    Votes<Engines> votes;
    for (int engine = 0; engine < Engines; ++engine) {
      ap_uint<6> points[kHitsPerVoter];
      for (int i = 0; i < kHitsPerVoter; ++i) {
        points[i] = share.used[i] ? support(share.hits[i], probes.of[engine]) : ap_uint<2>(0);
      }
      votes.of[engine] = sum(points);
    }
    out.write(votes);
  }
};

/// Proposes the circle of a pass that has the most support: the first, if several tie.
template <int Engines>
struct Chooser {
  struct Scored {
    TripletCircle circle = {};
    Support score = 0;
  };

  Scored best = {};

  void step(hls::stream<Round<TripletCircle, Engines>>& in,
            hls::stream<Votes<Engines>> (&from_voters)[kVoters], hls::stream<Circle>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    bool waiting = in.empty();
    for (auto& voter : from_voters) waiting |= voter.empty();
    if (waiting) return;

    const Round<TripletCircle, Engines> circles = in.read();
    Votes<Engines> votes[kVoters];
    for (int voter = 0; voter < kVoters; ++voter) votes[voter] = from_voters[voter].read();
    Scored scored[Engines];
    for (int engine = 0; engine < Engines; ++engine) {
      Support parts[kVoters];
      for (int voter = 0; voter < kVoters; ++voter) parts[voter] = votes[voter].of[engine];
      scored[engine] = {circles.of[engine], sum(parts)};
    }
    const Scored leader = highest(scored);
    if (leader.score > best.score) best = leader;
    if (!circles.last) return;

    const TripletCircle& mm = best.circle;
    out.write({mm.x * kUnitsPerMm, mm.y * kUnitsPerMm, mm.r * kUnitsPerMm, kTripletBlur, best.score != 0});
    best = Scored();
  }
};

/// A search, as RingFinder asks for one. It tries `Engines` triplets a clock; no result depends on that.
template <int Engines>
struct TripletSearch {
  static constexpr int kTileBeats = 2 * kMaxBeats;  ///< evens out long and short trains before the picker

  Stacker<Engines> stacker;
  Picker<Engines> picker;
  Circumscriber circumscribers[Engines];
  Dealer<Engines> dealer;
  Voter<Engines> voters[kVoters];
  Chooser<Engines> chooser;

  hls::stream<TileBeat> tiles;
  hls::stream<HitShare> shares[kVoters];
  hls::stream<Turn<Triplet>> triplets[Engines];
  hls::stream<Turn<Trial>> trials[Engines];
  hls::stream<Round<Probe, Engines>> probes[kVoters];
  hls::stream<Round<TripletCircle, Engines>> circles;
  hls::stream<Votes<Engines>> votes[kVoters];

  static const Band& band(const RingSettings& settings) { return settings.seed_band; }

  void step(hls::stream<HitBeat>& in, hls::stream<Circle>& candidates, hls::stream<HitBeat>& out,
            const RingSettings& settings) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = tiles depth = kTileBeats
    // Each of these goes round some kernels, and must hold all that belongs to the rounds inside them.
#pragma HLS STREAM variable = shares depth = 32
#pragma HLS STREAM variable = circles depth = 32
    stacker.step(in, out, tiles, shares);
    picker.step(tiles, triplets);
    for (int i = 0; i < Engines; ++i) circumscribers[i].step(triplets[i], trials[i], settings);
    dealer.step(trials, probes, circles);
    for (int i = 0; i < kVoters; ++i) voters[i].step(shares[i], probes[i], votes[i]);
    chooser.step(circles, votes, candidates);
  }
};

}  // namespace ring
}  // namespace nanet
