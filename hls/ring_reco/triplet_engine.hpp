// A triplet engine runs heats: it draws a circle a clock, weighs the hits for it, and keeps each heat's best.
//
//   picker ─ circumscriber ─ voter ─ nominator
//
// Engines do not keep in step. Each drops the third of its circles that have no accepted radius, which gives
// its voter the time for events of more hits than it has lanes.
#pragma once

#include <utility>

#include "ring_reco/nominee.hpp"
#include "ring_reco/triplet_table.hpp"

namespace nanet {
namespace ring {

/// What each engine does for an event.
struct Plan {
  HitCount hits = 0;
  ap_uint<4> last_try = 0;   ///< of a heat
  ap_uint<7> last_turn = 0;  ///< a turn is one heat in each engine
};

struct Tiles {
  Tile lanes[kLanes] = {};
};

struct TileBeat {
  Tiles tiles = {};
  ap_uint<3> index = 0;  ///< in its train
  Plan plan = {};        ///< if this beat is the last
  bool last = false;
};

/// A triplet, or what has been made of it.
template <class Item>
struct Try {
  Item item = {};
  HitCount hits = 0;
  bool ends_heat = false;
  bool ends_event = false;
};

/// Which pages of a RAM hold an event. One is loaded while an older one is in use. A part of a kernel.
template <int Bits>
struct Pages {
  using Page = ap_uint<Bits>;
  static constexpr int kCount = 1 << Bits;

  ap_uint<Bits + 1> loaded = 0;
  ap_uint<Bits + 1> released = 0;

  bool ready() const { return loaded != released; }
  bool has_room() const { return ap_uint<Bits + 1>(loaded ^ released) != kCount; }
  Page in_use() const { return released; }
  Page loading() const { return loaded; }
};

/// A variable for each row, because a compiler limits the work that one constant may take.
template <int Hits>
constexpr StrideRow kStrideRow{Hits};

/// A ROM. Row n - 1 is for n hits.
struct StrideTable {
  Strides of[kMaxRingHits * kStrides] = {};

  template <int... Row>
  constexpr explicit StrideTable(std::integer_sequence<int, Row...> /*rows*/) {
    const StrideRow rows[] = {kStrideRow<Row + 1>...};
    for (unsigned i = 0; i < kMaxRingHits * kStrides; ++i) of[i] = rows[i / kStrides].of[i % kStrides];
  }
};

constexpr StrideTable kStrideTable{std::make_integer_sequence<int, kMaxRingHits>()};

/// Picks the triplets of heats `engine`, `engine` + Engines, and so on.
///
/// The hits are in RAM: multiplexers from 64 registers to every corner would be too dense to route.
template <int Engines>
struct Picker {
  using Place = ap_uint<6>;

  Pages<2> pages;
  Tiles beats[Pages<2>::kCount * kMaxBeats] = {};
  Plan plans[Pages<2>::kCount] = {};
  ap_uint<7> turn = 0;
  ap_uint<4> tried = 0;

  void step(hls::stream<TileBeat>& in, hls::stream<Try<Triplet>>& out, const ap_uint<4>& engine) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS BIND_STORAGE variable = beats type = ram_2p
#pragma HLS STABLE variable = engine
    const bool has_room = pages.has_room();
    if (pages.ready()) out.write(pick(engine));
    if (has_room && !in.empty()) load(in.read());
  }

  void load(const TileBeat& beat) {
    beats[address(pages.loading(), beat.index)] = beat.tiles;
    if (!beat.last) return;
    plans[pages.loading()] = beat.plan;
    ++pages.loaded;
  }

  Try<Triplet> pick(ap_uint<4> engine) {
    const Plan plan = plans[pages.in_use()];
    const auto laps = divide<7, 7>(turn * Engines | (engine % Engines), plan.hits);
    const Place anchor = laps.rest, row = plan.hits - 1;
    const ap_uint<5> column = ap_uint<5>(laps.quotient) * ap_uint<4>(plan.last_try + 1) + tried;
    const Strides strides = kStrideTable.of[row.to_uint() * kStrides | column.to_uint()];
    const Triplet triplet = {hit(anchor), hit(after(anchor, strides.b, plan.hits)),
                             hit(after(anchor, strides.c, plan.hits))};

    const bool ends_heat = tried == plan.last_try, ends_event = ends_heat && turn == plan.last_turn;
    tried = ends_heat ? ap_uint<4>(0) : ap_uint<4>(tried + 1);
    if (ends_heat) turn = ends_event ? ap_uint<7>(0) : ap_uint<7>(turn + 1);
    if (ends_event) ++pages.released;
    return {triplet, plan.hits, ends_heat, ends_event};
  }

  static Place after(Place anchor, Place stride, HitCount hits) {
    const ap_int<8> wrapped = stride - HitCount(hits - anchor);
    return wrapped < 0 ? Place(anchor + stride) : Place(wrapped);
  }

  Tile hit(Place place) const {
    const Tiles tiles = beats[address(pages.in_use(), place >> 3)];
    return one_of(tiles.lanes, ap_uint<3>(place));
  }

  static ap_uint<5> address(ap_uint<2> page, ap_uint<3> index) { return (ap_uint<5>(page) << 3) | index; }
};

/// A triplet with no circle goes on only to mark the end of its heat, and has no hits to weigh.
struct Circumscriber {
  void step(hls::stream<Try<Triplet>>& in, hls::stream<Try<Trial>>& out, const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    if (in.empty()) return;
    const Try<Triplet> triplet = in.read();
    const Trial trial = circumscribe(triplet.item, settings);
    const bool drawn = trial.reach != 0;
    if (!drawn && !triplet.ends_heat) return;
    out.write({trial, drawn ? triplet.hits : HitCount(0), triplet.ends_heat, triplet.ends_event});
  }
};

constexpr int kVoterLanes = kMaxRingHits / 2;

/// What one half of an event's places weighs for a circle.
struct Vote {
  using Half = Sliced<kVoterLanes, Weight::width>;

  TripletCircle circle = {};
  Penalty penalty = 0;
  Half weights;
  bool upper = false;
  bool ends_trial = false;
  bool ends_heat = false;
  bool ends_event = false;
};

/// Weighs 32 hits a clock. An event of more takes two clocks a circle.
struct Voter {
  static constexpr int kBanks = kVoterLanes / kLanes;

  using Book = Pages<7>;  ///< more than is needed, but block RAM is that deep anyway

  Book pages;
  Tiles banks[kBanks][2 * Book::kCount] = {};
  Try<Trial> trial = {};
  bool upper = false;

  void step(hls::stream<TileBeat>& hits, hls::stream<Try<Trial>>& in, hls::stream<Vote>& out) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS BIND_STORAGE variable = banks type = ram_2p
    const bool has_room = pages.has_room();
    const bool starts = !upper && pages.ready() && !in.empty();
    if (starts) trial = in.read();
    if (starts || upper) out.write(vote());
    if (has_room && !hits.empty()) load(hits.read());
  }

  void load(const TileBeat& beat) {
    for (int bank = 0; bank < kBanks; ++bank) {
      if (beat.index % kBanks == bank)
        banks[bank][address(pages.loading(), beat.index >= kBanks)] = beat.tiles;
    }
    if (beat.last) ++pages.loaded;
  }

  Vote vote() {
    const bool ends_trial = upper || trial.hits <= kVoterLanes;
    const Vote vote = {trial.item.circle, trial.item.penalty, weigh(),         upper,
                       ends_trial,        trial.ends_heat,    trial.ends_event};
    if (ends_trial && trial.ends_event) ++pages.released;
    upper = !ends_trial;
    return vote;
  }

  Vote::Half weigh() const {
    const Scales scales(trial.item);
    Vote::Half weights;
    for (int bank = 0; bank < kBanks; ++bank) {
      const Tiles tiles = banks[bank][address(pages.in_use(), upper)];
      for (int lane = 0; lane < kLanes; ++lane) {
        const Weight weight = scales.weigh(tiles.lanes[lane]);
        for (int bit = 0; bit < Weight::width; ++bit) weights.digits[bit][bank * kLanes + lane] = weight[bit];
      }
    }
    const ap_uint<kMaxRingHits> unused = ap_uint<kMaxRingHits>(-1) << trial.hits;
    return weights.with(Vote::Half(), upper ? ap_uint<kMaxRingHits>(unused >> kVoterLanes) : unused);
  }

  static ap_uint<8> address(Book::Page page, bool half) { return (ap_uint<8>(page) << 1) | ap_uint<1>(half); }
};

/// A heat's nominee, and whether it was this engine's last for the event.
struct Nomination {
  Nominee nominee = {};
  bool ends_event = false;
};

/// Keeps the first circle of a heat that has the highest weight, less its penalty.
struct Nominator {
  Vote::Half lower;
  ap_uint<8> lower_total = 0;
  Nominee best = {};
  Merit best_merit = 0;
  Gain best_total = 0;
  bool in_heat = false;

  void step(hls::stream<Vote>& in, hls::stream<Nomination>& out, const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    if (in.empty()) return;
    const Vote vote = in.read();
    const ap_uint<8> half_total = total(vote.weights);
    if (!vote.upper) lower = vote.weights, lower_total = half_total;
    if (!vote.ends_trial) return;

    const Gain whole_total = lower_total + (vote.upper ? half_total : ap_uint<8>(0));
    const Merit merit = merit_of(whole_total, vote.penalty);
    if (!in_heat || merit > best_merit) {
      best = {vote.circle, joined(vote), vote.penalty, 0};
      best_merit = merit;
      best_total = whole_total;
    }
    in_heat = !vote.ends_heat;
    if (in_heat) return;
    out.write({{best.circle, best.weights, best.penalty, least_gain(best_total, best.penalty, settings)},
               vote.ends_event});
  }

  Weights joined(const Vote& vote) const {
    Weights weights;
    for (int bit = 0; bit < Weight::width; ++bit) {
      const Weights::Mask upper = vote.upper ? vote.weights.digits[bit] : Vote::Half::Mask(0);
      weights.digits[bit] = (upper << kVoterLanes) | lower.digits[bit];
    }
    return weights;
  }
};

template <int Engines>
struct TripletEngine {
  Picker<Engines> picker;
  Circumscriber circumscriber;
  Voter voter;
  Nominator nominator;
  hls::stream<Try<Triplet>> triplets;
  hls::stream<Try<Trial>> trials;
  hls::stream<Vote> votes;

  /// Both of the first two streams bring every beat.
  void step(hls::stream<TileBeat>& to_pick, hls::stream<TileBeat>& to_weigh, hls::stream<Nomination>& out,
            const ap_uint<4>& engine, const RingSettings& settings) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = trials depth = 32
    picker.step(to_pick, triplets, engine);
    circumscriber.step(triplets, trials, settings);
    voter.step(to_weigh, trials, votes);
    nominator.step(votes, out, settings);
  }
};

}  // namespace ring
}  // namespace nanet
