// One step in choosing an event's rings. It needs no multiplier.
#pragma once

#include "ring_reco/nominee.hpp"

namespace nanet {
namespace ring {

/// If none was found, the weights are zero.
struct Pick {
  TripletCircle circle = {};
  Weights weights;
  bool found = false;
};

/// Gets a cover: for each hit, the highest weight that the circles so far give it. A nominee gains what it
/// weighs beyond that. This picks the first nominee of the highest merit among those that gain enough, and
/// raises the cover by it.
template <int Width>
struct Chooser {
  struct Rated {
    Merit score = 0;  ///< zero if it gains too little
    ap_uint<3> lane = 0;
  };

  TrainReader<Weights> cover;
  Nominee best = {};
  Merit best_merit = 0;

  void step(hls::stream<Weights>& covers, hls::stream<NomineeBeat<Width>>& nominees, hls::stream<Pick>& picks,
            hls::stream<Weights>& raised) {
#pragma HLS PIPELINE II = 1 style = flp
    NomineeBeat<Width> beat;
    if (!cover.read(covers, nominees, beat)) return;

    const Rated leader = lead(beat);
    const bool better = leader.score > best_merit;
    const bool found = better || best_merit != 0;
    if (better) best = beat.of[leader.lane % Width];
    best_merit = beat.last ? Merit(0) : better ? leader.score : best_merit;
    if (!beat.last) return;

    const Weights weights = found ? best.weights : Weights();
    picks.write({best.circle, weights, found});
    raised.write(cover.word.at_least(weights));
  }

  Rated lead(const NomineeBeat<Width>& beat) const {
    Rated rated[Width];
    for (int lane = 0; lane < Width; ++lane) {
      const Nominee& nominee = beat.of[lane];
      const Gain gain = total(nominee.weights.beyond(cover.word));
      rated[lane] = {gain >= nominee.least_gain ? merit_of(gain, nominee.penalty) : Merit(0), lane};
    }
    return highest(rated);
  }
};

}  // namespace ring
}  // namespace nanet
