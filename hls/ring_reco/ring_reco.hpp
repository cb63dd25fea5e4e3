// The ring finder: merged events in, Cherenkov rings out.
#pragma once

#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "ring_reco/ring_types.hpp"

namespace nanet {

struct RingReco {
  void step(hls::stream<EventWord>& events, hls::stream<Tube>& geometry, hls::stream<RingEvent>& rings,
            const RingSettings& settings, RingCounters& counters);
};

}  // namespace nanet
