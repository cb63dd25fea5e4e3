// The Almagest method (JINST 11 C03030): triplets of hits seed circles, and the other hits vote on them.
//
//   stacker ─ picker ─ circumscriber ─ voter ×4 ─ chooser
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

/// All the hits of a pass, side by side.
struct HitStack {
  Tile hits[kMaxBeats][kLanes] = {};
  HitCount count = 0;
  ap_uint<6> last_round = 0;

  /// As two choices of eight, which synthesis can put in different stages.
  Tile at(ap_uint<6> place) const { return hits[ap_uint<3>(place >> 3)][ap_uint<3>(place)]; }
};

/// One voter's part of a stack.
struct HitShare {
  Tile hits[kHitsPerVoter] = {};
  ap_uint<kHitsPerVoter> used = 0;
};

/// Stacks up each packed train while the pass before it is searched, and passes the train on.
template <int Engines>
struct Stacker {
  HitStack stack = {};
  ap_uint<3> index = 0;

  void step(hls::stream<HitBeat>& in, hls::stream<HitBeat>& passed, hls::stream<HitStack>& stacks) {
#pragma HLS PIPELINE II = 1 style = flp
    HitBeat beat;
    if (!in.read_nb(beat)) return;
    passed.write(beat);
    for (int place = 0; place < kMaxBeats; ++place) {
      if (index != place) continue;
      for (int lane = 0; lane < kLanes; ++lane) stack.hits[place][lane] = Tile::of(beat.lanes[lane]);
      stack.count = place * kLanes + beat.count;
      stack.last_round = (triplets_for_beats(place + 1) - 1) / Engines;
    }
    if (beat.last) stacks.write(stack);
    index = beat.last ? ap_uint<3>(0) : ap_uint<3>(index + 1);
  }
};

/// Gives the voters their hits, and the engines their triplets. No clock is lost between passes.
template <int Engines>
struct Picker {
  HitStack stack = {};
  ap_uint<6> round = 0;
  bool in_pass = false;

  void step(hls::stream<HitStack>& stacks, hls::stream<HitShare> (&shares)[kVoters],
            hls::stream<Round<Triplet, Engines>>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    if (!in_pass) {
      if (stacks.empty()) return;
      stack = stacks.read();
      for (int voter = 0; voter < kVoters; ++voter) shares[voter].write(share(voter));
    }
    const ap_uint<6> row = stack.count - ap_uint<1>(stack.count != 0);
    constexpr int kRounds = TripletTable<Engines>::kRounds;
    const auto places = kTripletTable<Engines>.rounds[row.to_uint() * kRounds | (round.to_uint() % kRounds)];

    Round<Triplet, Engines> triplets;
    for (int engine = 0; engine < Engines; ++engine) {
      const TripletPlaces place = places.of[engine];
      triplets.of[engine] = {stack.at(place.a), stack.at(place.b), stack.at(place.c)};
    }
    triplets.last = round == stack.last_round;
    out.write(triplets);
    in_pass = !triplets.last;
    round = triplets.last ? ap_uint<6>(0) : ap_uint<6>(round + 1);
  }

  HitShare share(int voter) const {
    HitShare part;
    for (int i = 0; i < kHitsPerVoter; ++i) {
      part.hits[i] = stack.at(voter * kHitsPerVoter + i);
      part.used[i] = voter * kHitsPerVoter + i < stack.count;
    }
    return part;
  }
};

template <int Engines>
struct Circumscriber {
  void step(hls::stream<Round<Triplet, Engines>>& in,
            hls::stream<Round<Probe, Engines>> (&to_voters)[kVoters],
            hls::stream<Round<TripletCircle, Engines>>& out, const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    if (in.empty()) return;
    const Round<Triplet, Engines> triplets = in.read();
    Round<Probe, Engines> probes;
    Round<TripletCircle, Engines> circles;
    for (int engine = 0; engine < Engines; ++engine) {
      const Trial trial = circumscribe(triplets.of[engine], settings);
      probes.of[engine] = trial.probe;
      circles.of[engine] = trial.circle;
    }
    probes.last = circles.last = triplets.last;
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
    out.write({mm.x * kUnitsPerMm, mm.y * kUnitsPerMm, mm.r * kUnitsPerMm, best.score != 0});
    best = Scored();
  }
};

/// A search, as RingFinder asks for one. It tries `Engines` triplets a clock; no result depends on that.
template <int Engines>
struct TripletSearch {
  Stacker<Engines> stacker;
  Picker<Engines> picker;
  Circumscriber<Engines> circumscriber;
  Voter<Engines> voters[kVoters];
  Chooser<Engines> chooser;

  hls::stream<HitStack> stacks;
  hls::stream<HitShare> shares[kVoters];
  hls::stream<Round<Triplet, Engines>> triplets;
  hls::stream<Round<Probe, Engines>> probes[kVoters];
  hls::stream<Round<TripletCircle, Engines>> circles;
  hls::stream<Votes<Engines>> votes[kVoters];

  static const Band& band(const RingSettings& settings) { return settings.seed_band; }

  void step(hls::stream<HitBeat>& in, hls::stream<Circle>& candidates, hls::stream<HitBeat>& out,
            const RingSettings& settings) {
#pragma HLS DATAFLOW
    // Each of these goes round a kernel, and must hold all that belongs to the rounds inside it.
#pragma HLS STREAM variable = shares depth = 32
#pragma HLS STREAM variable = circles depth = 32
    stacker.step(in, out, stacks);
    picker.step(stacks, shares, triplets);
    circumscriber.step(triplets, probes, circles, settings);
    for (int i = 0; i < kVoters; ++i) voters[i].step(shares[i], probes[i], votes[i]);
    chooser.step(circles, votes, candidates);
  }
};

}  // namespace ring
}  // namespace nanet
