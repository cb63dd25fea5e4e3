// An event's rings as a list of numbers. nanet.features.rings gives the same numbers in Python.
#pragma once

#include <ap_fixed.h>
#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "common/stale_read.hpp"
#include "features/values.hpp"
#include "ring_reco/ring_types.hpp"

namespace nanet {
namespace features {

/// From -4 to just under 16, so that a network's default type holds each exactly.
using RingValue = ap_fixed<15, 5>;

struct HitCounter {
  bool in_event = false;

  void step(hls::stream<EventWord>& events, hls::stream<ap_uint<8>>& hits) {
#pragma HLS PIPELINE II = 1 style = flp
    EventWord word;
    if (!read_or_spoil(events, word)) return;
    if (!in_event) hits.write(m2egp::unpack(word.data).hits);
    in_event = !word.last;
  }
};

template <unsigned Rings>
struct RingLister {
  static_assert(Rings >= 1 && Rings <= kMaxRings, "an event has up to seven rings");
  static constexpr unsigned kOfEvent = 2, kOfRing = 5;
  using Word = Values<RingValue, kOfEvent + kOfRing * Rings>;

  ap_uint<8> hits = 0;
  bool has_hits = false;

  void step(hls::stream<ap_uint<8>>& hit_counts, hls::stream<RingEvent>& rings, hls::stream<Word>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    RingEvent event;
    if (has_hits && read_or_spoil(rings, event)) {
      out.write(listed(event));
      has_hits = false;
    }
    if (!has_hits) has_hits = read_or_spoil(hit_counts, hits);
  }

 private:
  template <int FractionBits>
  static RingValue scaled(const ap_int<RingValue::width>& number) {
    RingValue value;
    value.range(RingValue::width - 1, 0) = number << (RingValue::width - RingValue::iwidth - FractionBits);
    return value;
  }

  Word listed(const RingEvent& event) const {
    Word word;
    word.of[0] = scaled<4>(hits);
    word.of[1] = scaled<0>(event.count);
    for (unsigned index = 0; index < Rings; ++index) {
      const Ring& ring = event.rings[index];
      const unsigned first = kOfEvent + kOfRing * index;
      word.of[first] = scaled<10>(ring.x);  // in 256 mm
      word.of[first + 1] = scaled<10>(ring.y);
      word.of[first + 2] = scaled<10>(ring.r);
      word.of[first + 3] = scaled<4>(ring.hits);
      word.of[first + 4] = scaled<6>(ring.quality);  // in 4 mm
    }
    return word;
  }
};

/// Gives the event's hits and its number of rings, and then x, y, radius, hits and quality of each of its
/// first `Rings` rings.
template <unsigned Rings>
struct RingList {
  using Word = typename RingLister<Rings>::Word;
  /// More than the ring finder holds, so that no event waits for room here.
  static constexpr unsigned kWaitingEvents = 1024;

  HitCounter counter;
  RingLister<Rings> lister;
  hls::stream<ap_uint<8>> hits;

  void step(hls::stream<EventWord>& events, hls::stream<RingEvent>& rings, hls::stream<Word>& out) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = hits depth = kWaitingEvents
    counter.step(events, hits);
    lister.step(hits, rings, out);
  }
};

}  // namespace features
}  // namespace nanet
