// From the chosen circles to an event's result. Each circle is fitted to its own hits, and judged alone.
#pragma once

#include "ring_reco/choice.hpp"
#include "ring_reco/intake.hpp"
#include "ring_reco/verdict.hpp"

namespace nanet {
namespace ring {

/// Plays each packed train once for every chosen circle, with only that circle's hits. With no circle, it
/// plays the train once, empty.
struct Sharer {
  using Index = ap_uint<3>;

  HitBeat train[kMaxBeats] = {};
  TrainReader<Shares> shares;
  RingPlace ring = 0;
  Index index = 0;
  Index last_index = 0;

  void step(hls::stream<Shares>& chosen, hls::stream<HitBeat>& in, hls::stream<Circle>& seeds,
            hls::stream<HitBeat>& out) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS BIND_STORAGE variable = train type = ram_2p
    HitBeat beat;
    bool ends_ring = false;
    if (ring == 0) {
      if (!shares.ready(chosen, in)) return;
      beat = shares.take(chosen, in);
      train[index] = beat;
      last_index = index;
      ends_ring = beat.last;
    } else {
      beat = train[index];
      ends_ring = index == last_index;
    }
    const bool final = ring + 1 >= shares.word.count;
    beat.pass = {0, ring, final};
    if (index == 0) seeds.write(seed());
    out.write(own_hits(beat));
    index = ends_ring ? Index(0) : Index(index + 1);
    if (ends_ring) ring = final ? RingPlace(0) : RingPlace(ring + 1);
  }

  /// Its band is the widest, because the weights have already picked the hits.
  Circle seed() const {
    TripletCircle mm;
    for (unsigned place = 0; place < kMaxRings; ++place) {
      if (ring == place) mm = shares.word.circles[place];
    }
    return {mm.x * kUnitsPerMm, mm.y * kUnitsPerMm, mm.r * kUnitsPerMm, Band(-1), shares.word.count != 0};
  }

  HitBeat own_hits(const HitBeat& beat) const {
    const ap_uint<kLanes> own = shares.word.owners.equals(Shares::Places(ring)) >> (index * kLanes);
    bool kept[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) kept[lane] = own[lane];
    return keep_lanes(beat, kept);
  }
};

/// Judges each fitted circle by its own hits.
struct Assessor {
  Tallier tallier;

  void step(hls::stream<Circle>& circles, hls::stream<HitBeat>& in, hls::stream<Outcome>& outcomes,
            const RingSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    if (!tallier.fitted.ready(circles, in)) return;
    const HitBeat beat = tallier.fitted.take(circles, in);
    bool stays[kLanes];
    const Tally total = tallier.add(beat, settings.band, stays);
    if (beat.last) outcomes.write(judge(total, settings));
  }
};

/// Puts each event's accepted rings beside its label.
struct Assembler {
  TrainReader<EventLabel> label;
  Ring found[kMaxRings] = {};
  RingPlace count = 0;
  RingOutputCounters counts = {};

  void step(hls::stream<EventLabel>& labels, hls::stream<Outcome>& outcomes, hls::stream<RingEvent>& out,
            RingOutputCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    if (!label.ready(labels, outcomes)) return;
    const Outcome outcome = label.take(labels, outcomes);
    for (unsigned place = 0; place < kMaxRings; ++place) {
      if (count == place) found[place] = outcome.ring;
    }
    count += ap_uint<1>(outcome.accepted);
    if (outcome.accepted) ++counts.rings;
    if (!outcome.last) return;

    RingEvent event = {label.word.timestamp, label.word.fine, label.word.flags, label.word.cut, count, {}};
    for (unsigned place = 0; place < kMaxRings; ++place)
      event.rings[place] = place < count ? found[place] : Ring();
    out.write(event);
    count = 0;
    ++counts.events;
  }
};

}  // namespace ring
}  // namespace nanet
