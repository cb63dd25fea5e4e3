// Raises BUSY while the card still has room for what is on its way.
#pragma once

#include "common/fill.hpp"
#include "common/types.hpp"
#include "tcl/messages.hpp"
#include "trigger_output/trigger_output.rdl.hpp"

namespace nanet {
namespace busy {

/// Rises at the high mark, and falls below the low one. An empty queue is below any.
struct Watermark {
  bool raised = false;

  void advance(const Fill& fill, const Fill& high, const Fill& low) {
    raised = fill != 0 && (fill >= high || (raised && fill >= low));
  }
};

/// Counts the buffers of one stream that the card has closed, and the host has not given back.
struct BufferWatch {
  ap_uint<16> closed_before = 0;  ///< in earlier runs
  ap_uint<16> held = 0;
  bool running = false;
  bool is_short = false;

  void advance(const ClopSettings& settings, const ClopCounters& counters, const ap_uint<11>& spare) {
    is_short = running && spare != 0 && held != 0 && held + spare >= settings.buffers;
    held = counters.closed - closed_before - settings.released;
    running = settings.run && counters.status.busy != 0;
    if (counters.status.busy == 0) closed_before = counters.closed;
  }
};

struct Causes {
  bool merger, rings, buffers;
};

}  // namespace busy

/// It has no stream, so nothing can stall it.
///
/// A card whose results nothing takes is not ready either. That is no dead time, because no run is going on.
struct BusyLine {
  Fill fullest = 0;
  busy::Watermark merger, rings;
  busy::BufferWatch streams[kClops];
  busy::Causes counted = {false, false, false};
  bool live = false;
  bool dead = false;
  Cycles last_now = 0;
  Cycles elapsed = 0;
  BusyCounters counts = {};

  void step(const Fill (&merger_fills)[kBoards], const Fill& ring_fill, const TclSettings& tcl,
            const TclCounters& tcl_counters, const UdpPort& primitives_port, const Cycles& now,
            const BusySettings& settings, bool& ready, BusyCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS STABLE variable = settings
#pragma HLS STABLE variable = tcl
    ready = live;
    counters = counts;
    counters.status.ready = live;

    if (live) counts.live_cycles += elapsed;
    if (dead) counts.dead_cycles += elapsed;
    elapsed = now - last_now;
    last_now = now;

    bool has_taker = primitives_port != 0, short_of_buffers = false;
    for (unsigned stream = 0; stream < kClops; ++stream) {
      has_taker |= streams[stream].running;
      short_of_buffers |= streams[stream].is_short;
      streams[stream].advance(tcl.clop[stream], tcl_counters.clop[stream], settings.spare_buffers);
    }
    const bool in_run = settings.enabled && has_taker;
    const busy::Causes causes = {in_run && merger.raised, in_run && rings.raised, in_run && short_of_buffers};
    dead = causes.merger || causes.rings || causes.buffers;
    live = in_run && !dead;
    counts.raised.merger += causes.merger && !counted.merger;
    counts.raised.rings += causes.rings && !counted.rings;
    counts.raised.buffers += causes.buffers && !counted.buffers;
    counted = causes;

    merger.advance(fullest, settings.merger_high, settings.merger_low);
    rings.advance(ring_fill, settings.rings_high, settings.rings_low);
    fullest = 0;
    for (const Fill& fill : merger_fills) fullest = fill > fullest ? fill : fullest;
  }
};

}  // namespace nanet
