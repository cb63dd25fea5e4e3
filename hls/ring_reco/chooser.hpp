// Choosing an event's rings together.
//
// A set of circles scores, for each hit, the highest weight that any of them gives it. A chooser looks for
// the nominee that raises that score most. Seven in a row each add one, if it is worth its cost. Two more
// choose the first two again, now that the others are known. None needs a multiplier.
#pragma once

#include "ring_reco/nominee.hpp"

namespace nanet {
namespace ring {

using RingPlace = ap_uint<3>;

/// A chooser's task is the place that it chooses again, or this.
constexpr int kAddsRing = kMaxRings;
constexpr int kChoosers = kMaxRings + kRechosenRings;

constexpr int task_of(int chooser) { return chooser < kAddsRing ? kAddsRing : chooser - kAddsRing; }

/// The circles chosen so far.
struct Choice {
  using Places = Sliced<kMaxRingHits, RingPlace::width>;

  RingPlace count = 0;
  TripletCircle circles[kMaxRings] = {};
  Weights early[kRechosenRings];
  Weights later;  ///< the highest that the other circles give
  Places giver;   ///< the first of them that gives it

  /// The highest weights, leaving out one early circle or none.
  Weights cover_without(RingPlace left_out) const {
    Weights cover = later;
    for (int place = 0; place < kRechosenRings; ++place)
      cover = cover.at_least(left_out == place ? Weights() : early[place]);
    return cover;
  }

  void put(RingPlace place, const Nominee& nominee) {
    for (unsigned i = 0; i < kMaxRings; ++i) {
      if (place == i) circles[i] = nominee.circle;
    }
    for (int i = 0; i < kRechosenRings; ++i) {
      if (place == i) early[i] = nominee.weights;
    }
    const Weights::Mask raised = place < kRechosenRings ? Weights::Mask(0) : nominee.weights.exceeds(later);
    later = later.with(nominee.weights, raised);
    giver = giver.with(Places(place), raised);
  }

  /// A hit belongs to the first circle that gives it the highest weight, if that is not zero.
  Weights::Mask hits_of(RingPlace ring) const {
    Weights highest = later;
    Places owner = giver;
    for (int place = kRechosenRings - 1; place >= 0; --place) {
      const Weights::Mask won = ~highest.exceeds(early[place]);
      highest = highest.with(early[place], won);
      owner = owner.with(Places(place), won);
    }
    return owner.equals(Places(ring)) & highest.nonzero();
  }
};

/// Takes the first nominee of the highest merit, among those that gain enough.
template <int Width>
struct Chooser {
  struct Rated {
    Merit score = 0;  ///< zero if it gains too little
    ap_uint<3> lane = 0;
  };

  TrainReader<Choice> so_far;
  Nominee best = {};
  Merit best_merit = 0;

  void step(hls::stream<Choice>& choices, hls::stream<NomineeBeat<Width>>& nominees, hls::stream<Choice>& out,
            const RingPlace& task) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS STABLE variable = task
    NomineeBeat<Width> beat;
    if (!so_far.read(choices, nominees, beat)) return;

    const Rated leader = lead(beat, so_far.word.cover_without(task));
    const bool better = leader.score > best_merit;
    const bool found = better || best_merit != 0;
    if (better) best = beat.of[leader.lane % Width];
    best_merit = beat.last ? Merit(0) : better ? leader.score : best_merit;
    if (!beat.last) return;

    Choice choice = so_far.word;
    const bool adds = task == kAddsRing;
    if (found && (adds || task < choice.count)) choice.put(adds ? choice.count : task, best);
    choice.count += ap_uint<1>(found && adds);
    out.write(choice);
  }

  static Rated lead(const NomineeBeat<Width>& beat, const Weights& cover) {
    Rated rated[Width];
    for (int lane = 0; lane < Width; ++lane) {
      const Nominee& nominee = beat.of[lane];
      const Gain gain = total(nominee.weights.beyond(cover));
      rated[lane] = {gain >= nominee.least_gain ? merit_of(gain, nominee.penalty) : Merit(0), lane};
    }
    return highest(rated);
  }
};

}  // namespace ring
}  // namespace nanet
