// Sends merged events to the host, to the ring finder, or to both.
#pragma once

#include <hls_stream.h>

#include "common/burst.hpp"
#include "common/m2egp.hpp"

namespace nanet {

struct DeliverySettings {
  bool events;
  bool rings;
};

struct DeliveryDrops {
  Counter undelivered_event;  ///< both switches were off
};

struct DeliveryCounters {
  DeliveryDrops dropped;
};

/// One word a clock. The route is fixed at the header, so a change of settings never splits an event.
///
/// The slower taker sets the pace of both, so the n-th event delivered is the n-th whose rings are sought.
/// `bypassed` counts the events that did not go to the ring finder.
struct EventSwitch {
  DeliverySettings route = {};
  bool in_event = false;
  EventCount bypasses = 0;
  DeliveryCounters counts = {};

  void step(hls::stream<EventWord>& in, hls::stream<EventWord>& to_host, hls::stream<EventWord>& to_rings,
            const DeliverySettings& settings, EventCount& bypassed, DeliveryCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    bypassed = bypasses;
    EventWord word;
    if (!in.read_nb(word)) return;

    if (!in_event) route = settings;
    in_event = !word.last;

    if (route.events) to_host.write(word);
    if (route.rings) to_rings.write(word);
    if (word.last && !route.rings) ++bypasses;
    if (word.last && !route.events && !route.rings) ++counts.dropped.undelivered_event;
  }
};

}  // namespace nanet
