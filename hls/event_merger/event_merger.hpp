// Four boards' fragment streams in, M2EGP events out.
#pragma once

#include <hls_stream.h>

#include "common/fragment.hpp"
#include "common/m2egp.hpp"
#include "event_merger/registers.hpp"

namespace nanet {

struct EventMerger {
  void step(hls::stream<FragmentWord> (&in)[kBoards], hls::stream<EventWord>& out,
            const EventMergerSettings& settings, const Cycles& now, EventMergerCounters& counters);
};

}  // namespace nanet
