// Inside the ring finder the hits of an event travel as a train: one or more beats of up to eight hits.
#pragma once

#include <hls_stream.h>

#include "ring_reco/ring_types.hpp"

namespace nanet {
namespace ring {

constexpr int kMaxBeats = kMaxRingHits / kLanes;

/// Events that are being peeled at once.
constexpr int kSlotBits = 6;
constexpr int kSlots = 1 << kSlotBits;

/// Where a train waits while its circle is worked out. It must hold a whole train more than the pipeline
/// that fills it, or that pipeline could stall with the awaited circle inside.
constexpr int kWaitingBeats = 128;

using Slot = ap_uint<kSlotBits>;
using LaneCount = ap_uint<4>;

/// Events admitted or finished. It wraps at twice kSlots, so that all slots taken differs from none.
using EventNumber = ap_uint<kSlotBits + 1>;

/// Which ring of which event a train is for.
struct Pass {
  Slot slot = 0;  ///< only while peeling, since events then overtake each other
  ap_uint<3> ring = 0;
  bool final = false;  ///< it is known that the event has no further ring
};

struct Hit {
  Coordinate x = 0;
  Coordinate y = 0;
};

template <class Item>
struct TrainBeat {
  Item lanes[kLanes] = {};
  LaneCount count = 0;  ///< the first `count` lanes are in use
  Pass pass = {};
  bool last = false;
};

using ChannelBeat = TrainBeat<Channel>;
using HitBeat = TrainBeat<Hit>;

/// What a search proposes and a fit refines. There is one for every train.
struct Circle {
  Coordinate x = 0;
  Coordinate y = 0;
  Radius r = 0;
  Band blur = 0;       ///< how well it is known: no band round it is narrower
  bool found = false;  ///< false: the rest means nothing
};

inline HitCount needed_hits(const RingSettings& settings) {
  return settings.min_hits > kMinFitHits ? settings.min_hits : HitCount(kMinFitHits);
}

/// Keeps the chosen lanes of a beat, in order, and closes the gaps.
template <class Item>
TrainBeat<Item> keep_lanes(const TrainBeat<Item>& beat, const bool (&chosen)[kLanes]) {
  TrainBeat<Item> kept = beat;
  kept.count = 0;
  for (int from = 0; from < kLanes; ++from) {
    for (int to = 0; to < from; ++to) {
      if (chosen[from] && kept.count == to) kept.lanes[to] = beat.lanes[from];
    }
    kept.count += ap_uint<1>(chosen[from]);
  }
  return kept;
}

/// Reads trains beside a stream that has one word for each. A part of a kernel.
template <class Word>
struct TrainReader {
  Word word = {};  ///< belongs to the beat that `take` last gave
  bool in_train = false;

  template <class Beat>
  bool ready(hls::stream<Word>& words, hls::stream<Beat>& beats) const {
    const bool has_word = in_train | !words.empty();
    return has_word & !beats.empty();
  }

  /// Apart from `ready`, because a beat that might not have come would cost a gate for each of its bits.
  template <class Beat>
  Beat take(hls::stream<Word>& words, hls::stream<Beat>& beats) {
    if (!in_train) word = words.read();
    const Beat beat = beats.read();
    in_train = !beat.last;
    return beat;
  }
};

/// Fills every beat of a train but the last, which is empty only if the whole train is.
template <class Item>
struct Packer {
  TrainBeat<Item> held = {};
  bool ending = false;  ///< `held` is the end of a train

  void step(hls::stream<TrainBeat<Item>>& in, hls::stream<TrainBeat<Item>>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    if (ending) {
      out.write(held);
      held.count = 0;
      ending = false;
      return;
    }
    TrainBeat<Item> beat;
    if (!in.read_nb(beat)) return;

    // The new items follow the held ones; those that do not fit wrap round to lane 0.
    const TrainBeat<Item> turned = rotate(beat, held.count);
    TrainBeat<Item> joined = turned;
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lane < held.count) joined.lanes[lane] = held.lanes[lane];
    }
    const ap_uint<5> total = held.count + beat.count;
    const bool spills = total > kLanes;
    joined.count = spills ? LaneCount(kLanes) : LaneCount(total);
    joined.last = beat.last && !spills;
    if (spills || beat.last) out.write(joined);

    held = spills ? turned : joined;
    held.count = spills ? LaneCount(total - kLanes) : beat.last ? LaneCount(0) : LaneCount(total);
    ending = beat.last && spills;
  }

  static TrainBeat<Item> rotate(TrainBeat<Item> beat, LaneCount by) {
    for (int bit = 0; (1 << bit) < kLanes; ++bit) {
      const TrainBeat<Item> before = beat;
      for (int lane = 0; lane < kLanes; ++lane) {
        if (by[bit]) beat.lanes[(lane + (1 << bit)) % kLanes] = before.lanes[lane];
      }
    }
    return beat;
  }
};

}  // namespace ring
}  // namespace nanet
