// The trigger pulse and BUSY, for a lab with no trigger processor.
#pragma once

#include <hls_stream.h>

#include "trigger_output/busy_line.hpp"
#include "trigger_output/pulser.hpp"

namespace nanet {

/// It never holds `requests` up.
struct TriggerOutput {
  Pulser pulser;
  BusyLine busy_line;

  void step(hls::stream<PulseRequest>& requests, const BurstClock& clock, const TtcSettings& ttc,
            const Fill (&merger_fills)[kBoards], const Fill& ring_fill, const TclSettings& tcl,
            const TclCounters& tcl_counters, const UdpPort& primitives_port, const Cycles& now,
            const TriggerOutputSettings& settings, TriggerPins& pins, TriggerOutputCounters& counters) {
#pragma HLS DATAFLOW
    pulser.step(requests, clock, ttc, settings.pulse, pins.pulse, counters.pulse);
    busy_line.step(merger_fills, ring_fill, tcl, tcl_counters, primitives_port, now, settings.busy,
                   pins.ready, counters.busy);
  }
};

}  // namespace nanet
