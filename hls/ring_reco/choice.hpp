// Choosing an event's rings together.
//
// A set of circles scores, for each hit, the highest weight that any of them gives it. Seven choosers in a
// row each add the nominee that raises that score most, if it is worth its cost. Two more choose the first
// two again, now that the others are known.
//
//   chooser ×7 ─ keeper ─ chooser ─ reviser ─ chooser ─ reviser
#pragma once

#include "ring_reco/chooser.hpp"

namespace nanet {
namespace ring {

using RingPlace = ap_uint<3>;

constexpr int kAdders = kMaxRings;
constexpr int kChoosers = kAdders + kRechosenRings;

/// The chosen circles. Only those that are chosen again need to keep weights of their own.
struct Choice {
  using Places = Sliced<kMaxRingHits, RingPlace::width>;

  RingPlace count = 0;
  TripletCircle circles[kMaxRings] = {};
  Weights early[kRechosenRings];
  Weights later;  ///< the highest that the other circles give
  Places giver;   ///< the first of them that gives it

  void put(int place, const Pick& pick) {
    if (pick.found) circles[place] = pick.circle;
    if (place < kRechosenRings) {
      if (pick.found) early[place] = pick.weights;
      return;
    }
    const Weights::Mask raised = pick.found ? pick.weights.exceeds(later) : Weights::Mask(0);
    later = later.with(pick.weights, raised);
    giver = giver.with(Places(place), raised);
  }

  /// A lone ring would only be chosen as before.
  Cover cover_without(int left_out) const {
    Weights cover = later;
    for (int place = 0; place < kRechosenRings; ++place) {
      if (place != left_out) cover = cover.at_least(early[place]);
    }
    return {cover, count > 1};
  }

  /// A hit belongs to the first circle that gives it the highest weight. With no weight, it belongs to none:
  /// to place kMaxRings.
  Places owners() const {
    Weights highest = later;
    Places owner = giver;
    for (int place = kRechosenRings - 1; place >= 0; --place) {
      const Weights::Mask won = ~highest.exceeds(early[place]);
      highest = highest.with(early[place], won);
      owner = owner.with(Places(place), won);
    }
    return Places(kMaxRings).with(owner, highest.nonzero());
  }
};

/// What is left of a Choice when it is final.
struct Shares {
  RingPlace count = 0;
  TripletCircle circles[kMaxRings] = {};
  Choice::Places owners;
};

/// Joins the first seven picks, and starts the second choice of the first ring.
struct Keeper {
  void step(hls::stream<Pick> (&picks)[kAdders], hls::stream<Cover>& spent, hls::stream<Choice>& out,
            hls::stream<Cover>& cover) {
#pragma HLS PIPELINE II = 1 style = flp
    bool waiting = spent.empty();
    for (auto& pick : picks) waiting |= pick.empty();
    if (waiting) return;

    spent.read();
    Choice choice;
    for (int place = 0; place < kAdders; ++place) {
      const Pick pick = picks[place].read();
      choice.put(place, pick);
      if (pick.found) choice.count = place + 1;
    }
    out.write(choice);
    cover.write(choice.cover_without(0));
  }
};

/// Gives a ring its second choice. False if a word has yet to come. A part of a kernel.
inline bool revise(hls::stream<Choice>& in, hls::stream<Pick>& picks, hls::stream<Cover>& spent, int place,
                   Choice& choice) {
  if (in.empty() || picks.empty() || spent.empty()) return false;
  spent.read();
  choice = in.read();
  const Pick pick = picks.read();
  choice.put(place, pick);
  return true;
}

struct FirstReviser {
  void step(hls::stream<Choice>& in, hls::stream<Pick>& picks, hls::stream<Cover>& spent,
            hls::stream<Choice>& out, hls::stream<Cover>& cover) {
#pragma HLS PIPELINE II = 1 style = flp
    Choice choice;
    if (!revise(in, picks, spent, 0, choice)) return;
    out.write(choice);
    cover.write(choice.cover_without(1));
  }
};

struct SecondReviser {
  void step(hls::stream<Choice>& in, hls::stream<Pick>& picks, hls::stream<Cover>& spent,
            hls::stream<Shares>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    Choice choice;
    if (!revise(in, picks, spent, 1, choice)) return;
    Shares shares = {choice.count, {}, choice.owners()};
    for (unsigned place = 0; place < kMaxRings; ++place) shares.circles[place] = choice.circles[place];
    out.write(shares);
  }
};

/// Each event needs an empty cover, and its nominees on every stream.
template <int Width>
struct Choosers {
  static_assert(kRechosenRings == 2, "a reviser for each");

  /// Nearly every event needs the first two choosers, and under half need the others.
  static constexpr int kWide = 2, kFewRaters = (Width + 1) / 2;

  Chooser<Width, Width> wide_adders[kWide];
  Chooser<Width, kFewRaters> narrow_adders[kAdders - kWide], rechoosers[kRechosenRings];
  Keeper keeper;
  FirstReviser first_reviser;
  SecondReviser second_reviser;

  hls::stream<Pick> picks[kAdders], second_picks[kRechosenRings];
  hls::stream<Cover> covers[kAdders], second_covers[kRechosenRings], spent[kRechosenRings];
  hls::stream<Choice> choices[kRechosenRings];

  void step(hls::stream<Cover>& empty, hls::stream<NomineeBeat<Width>> (&nominees)[kChoosers],
            hls::stream<Shares>& out) {
#pragma HLS DATAFLOW
    // Each of these goes round some choosers.
#pragma HLS STREAM variable = picks depth = 256
    // A chooser may be much longer over an event than the one before.
#pragma HLS STREAM variable = covers depth = 16
#pragma HLS STREAM variable = second_covers depth = 16
#pragma HLS STREAM variable = choices depth = 256
    wide_adders[0].step(empty, nominees[0], picks[0], covers[0]);
    for (int i = 1; i < kWide; ++i) wide_adders[i].step(covers[i - 1], nominees[i], picks[i], covers[i]);
    for (int i = kWide; i < kAdders; ++i)
      narrow_adders[i - kWide].step(covers[i - 1], nominees[i], picks[i], covers[i]);
    keeper.step(picks, covers[kAdders - 1], choices[0], second_covers[0]);
    rechoosers[0].step(second_covers[0], nominees[kAdders], second_picks[0], spent[0]);
    first_reviser.step(choices[0], second_picks[0], spent[0], choices[1], second_covers[1]);
    rechoosers[1].step(second_covers[1], nominees[kAdders + 1], second_picks[1], spent[1]);
    second_reviser.step(choices[1], second_picks[1], spent[1], out);
  }
};

}  // namespace ring
}  // namespace nanet
