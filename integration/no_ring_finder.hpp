// Takes the ring finder's place in a smaller card.
#pragma once

#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "ring_reco/ring_types.hpp"

namespace nanet {

/// Every event has a result with no rings, so primitives still carry the events' times.
struct NoRingFinder {
  bool in_event = false;
  RingCounters counts = {};

  void step(hls::stream<EventWord>& events, hls::stream<Tube>& geometry, hls::stream<RingEvent>& rings,
            const RingSettings& /*settings*/, RingCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    Tube tube;
    if (geometry.read_nb(tube)) ++counts.table.refused_tubes;

    EventWord word;
    if (!events.read_nb(word)) return;
    if (!in_event) {
      const EventHeader header = m2egp::unpack(word.data);
      rings.write({header.timestamp, header.fine, header.flags, false, 0, {}});
      counts.output.events = ++counts.input.events;
    }
    in_event = !word.last;
  }
};

}  // namespace nanet
