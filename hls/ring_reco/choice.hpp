// Choosing an event's rings together.
//
// A set of circles scores, for each hit, the highest weight that any of them gives it. Seven choosers in a
// row each add the nominee that raises that score most, if it is worth its cost. The first circle was chosen
// blind to the others, so an eighth chooses it again beside them.
//
//   chooser ×7 ─ keeper ─ chooser ─ reviser
#pragma once

#include "ring_reco/chooser.hpp"

namespace nanet {
namespace ring {

using RingPlace = ap_uint<3>;

constexpr int kAdders = kMaxRings;
constexpr int kChoosers = kAdders + 1;

/// The chosen circles, and whose each hit is.
struct Shares {
  using Places = Sliced<kMaxRingHits, RingPlace::width>;

  RingPlace count = 0;
  TripletCircle circles[kMaxRings] = {};
  /// The first circle that gives the hit its highest weight. With no weight, it is place kMaxRings.
  Places owners = Places(kMaxRings);
};

/// Shares in which the first place is still empty.
struct Choice {
  Shares shares;
  Weights highest;  ///< that the other circles give

  void put(int place, const Pick& pick, Weights::Mask won) {
    const Weights::Mask taken = pick.found ? won : Weights::Mask(0);
    shares.circles[place] = pick.circle;
    shares.owners = shares.owners.with(Shares::Places(place), taken);
    highest = highest.with(pick.weights, taken);
  }
};

/// Joins the seven picks, but leaves the first to be chosen again.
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
      if (place != 0) choice.put(place, pick, pick.weights.exceeds(choice.highest));
      if (pick.found) choice.shares.count = place + 1;
    }
    out.write(choice);
    cover.write({choice.highest, true});
  }
};

/// Fills the first place. If no circle is worth its cost there any more, the place owns no hit, and so gives
/// no ring.
struct Reviser {
  void step(hls::stream<Choice>& in, hls::stream<Pick>& picks, hls::stream<Cover>& spent,
            hls::stream<Shares>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    if (in.empty() || picks.empty() || spent.empty()) return;
    spent.read();
    Choice choice = in.read();
    const Pick pick = picks.read();
    choice.put(0, pick, pick.weights.nonzero() & ~choice.highest.exceeds(pick.weights));
    out.write(choice.shares);
  }
};

/// Each event needs an empty cover, and its nominees on every stream.
template <int Width>
struct Choosers {
  /// The last adders have work only in the rare events of five rings or more, so they may be slower.
  static constexpr int kWide = 5, kFewRaters = (Width + 1) / 2;

  Chooser<Width, Width> wide_adders[kWide], rechooser;
  Chooser<Width, kFewRaters> narrow_adders[kAdders - kWide];
  Keeper keeper;
  Reviser reviser;

  hls::stream<Pick> picks[kAdders], second_picks;
  hls::stream<Cover> covers[kAdders], second_covers, spent;
  hls::stream<Choice> choices;

  void step(hls::stream<Cover>& empty, hls::stream<NomineeBeat<Width>> (&nominees)[kChoosers],
            hls::stream<Shares>& out) {
#pragma HLS DATAFLOW
    // Each of these goes round some choosers.
#pragma HLS STREAM variable = picks depth = 256
#pragma HLS STREAM variable = choices depth = 256
    // A chooser may be much longer over an event than the one before.
#pragma HLS STREAM variable = covers depth = 16
#pragma HLS STREAM variable = second_covers depth = 16
    wide_adders[0].step(empty, nominees[0], picks[0], covers[0]);
    for (int i = 1; i < kWide; ++i) wide_adders[i].step(covers[i - 1], nominees[i], picks[i], covers[i]);
    for (int i = kWide; i < kAdders; ++i)
      narrow_adders[i - kWide].step(covers[i - 1], nominees[i], picks[i], covers[i]);
    keeper.step(picks, covers[kAdders - 1], choices, second_covers);
    rechooser.step(second_covers, nominees[kAdders], second_picks, spent);
    reviser.step(choices, second_picks, spent, out);
  }
};

}  // namespace ring
}  // namespace nanet
