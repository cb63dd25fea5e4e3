// One step in choosing an event's rings. It needs no multiplier.
#pragma once

#include "ring_reco/nominee.hpp"

namespace nanet {
namespace ring {

struct Pick {
  TripletCircle circle = {};
  Weights weights;
  bool found = false;  ///< false: the rest means nothing
};

struct Cover {
  Weights weights;   ///< for each hit, the highest that the other circles give it
  bool open = true;  ///< false: it is known that there is nothing to pick
};

/// A nominee gains what it weighs beyond the cover. This picks the first nominee of the highest merit among
/// those that gain enough, and raises the cover by it.
///
/// It rates `Raters` nominees a clock, which is a whole beat or half of one. A closed cover needs no rating.
template <int Width, int Raters>
struct Chooser {
  static_assert(Width == Raters || Width == 2 * Raters, "a beat takes one clock or two");

  /// A merit, under a bit that says whether the nominee gains enough.
  using Score = ap_uint<Merit::width + 1>;
  static constexpr int kTooLittle = (1 << Merit::width) - 1;  ///< the highest score without that bit

  struct Rated {
    Score score = 0;
    ap_uint<3> lane = 0;
  };

  using Part = NomineeBeat<Raters>;

  /// A clock lies between making this and acting on it, because it steers hundreds of multiplexers.
  struct Decision {
    Part part = {};
    ap_uint<3> lane = 0;
    bool better = false;  ///< that lane's nominee is the best so far
    bool ends = false;
    bool found = false;
    Weights cover;
  };

  TrainReader<Cover> cover;
  Part rest = {};
  bool has_rest = false;
  Score best_score = kTooLittle;
  Decision decision = {};
  bool decided = false;
  Nominee best = {};

  void step(hls::stream<Cover>& covers, hls::stream<NomineeBeat<Width>>& nominees, hls::stream<Pick>& picks,
            hls::stream<Cover>& raised) {
#pragma HLS PIPELINE II = 1 style = flp
    // The delay model underrates the long wires to the raters.
#pragma HLS LATENCY min = 5
    if (decided) act(picks, raised);

    const bool takes = Raters == Width || !has_rest, first = !cover.in_train;
    decided = !takes || cover.ready(covers, nominees);
    if (!decided) return;
    const Part part = takes ? split(cover.take(covers, nominees)) : rest;
    const bool halfway = Raters < Width && takes && cover.word.open;
    has_rest = halfway;
    decide(part, cover.word.open ? part.last && !halfway : first);
  }

  void decide(const Part& part, bool ends) {
    const Rated leader = lead(part);
    const bool better = cover.word.open && leader.score > best_score;
    decision = {part, leader.lane, better, ends, better || best_score[Merit::width], cover.word.weights};
    best_score = ends ? Score(kTooLittle) : better ? leader.score : best_score;
  }

  void act(hls::stream<Pick>& picks, hls::stream<Cover>& raised) {
    if (decision.better) best = one_of(decision.part.of, decision.lane);
    if (!decision.ends) return;
    picks.write({best.circle, best.weights, decision.found});
    raised.write({decision.cover.at_least(best.weights), decision.found});
  }

  Part split(const NomineeBeat<Width>& beat) {
    Part part;
    for (int lane = 0; lane < Raters; ++lane) {
      part.of[lane] = beat.of[lane];
      rest.of[lane] = beat.of[Width - Raters + lane];
    }
    part.last = rest.last = beat.last;
    return part;
  }

  Rated lead(const Part& part) const {
    Rated rated[Raters];
    for (int lane = 0; lane < Raters; ++lane) {
      const Nominee& nominee = part.of[lane];
      const Gain gain = total(nominee.weights.beyond(cover.word.weights));
      rated[lane] = {(Score(gain >= nominee.least_gain) << Merit::width) | merit_of(gain, nominee.penalty),
                     lane};
    }
    return highest(rated);
  }
};

}  // namespace ring
}  // namespace nanet
