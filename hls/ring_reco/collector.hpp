// Events finish out of order, since they need different numbers of passes. Here they get back in line.
#pragma once

#include "ring_reco/intake.hpp"
#include "ring_reco/peel.hpp"

namespace nanet {
namespace ring {

/// Keeps each slot's rings until its event is done and is the oldest. One event in two clocks at most.
struct Collector {
  using SlotMask = ap_uint<kSlots>;

  Ring found[kMaxRings][kSlots] = {};
  ap_uint<3> found_count[kSlots] = {};
  SlotMask done = 0;
  EventNumber oldest = 0;
  bool oldest_done = false;  ///< a clock behind `done`, which keeps its wide multiplexer out of the loop
  RingOutputCounters counts = {};

  void step(hls::stream<EventLabel>& labels, hls::stream<Outcome>& outcomes, hls::stream<RingEvent>& out,
            EventNumber& finished, RingOutputCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    finished = oldest;

    const Slot slot = oldest;
    EventLabel label;
    if (oldest_done && labels.read_nb(label)) {
      out.write(result(label, slot));
      done &= ~(SlotMask(1) << slot);
      oldest_done = false;
      ++oldest;
      ++counts.events;
    } else {
      oldest_done = done[slot];
    }

    Outcome outcome;
    if (outcomes.read_nb(outcome)) keep(outcome);
  }

  void keep(const Outcome& outcome) {
    const Pass pass = outcome.pass;
    for (unsigned ring = 0; ring < kMaxRings; ++ring) {
      if (pass.ring == ring) found[ring][pass.slot] = outcome.ring;
    }
    found_count[pass.slot] = pass.ring + ap_uint<1>(outcome.accepted);
    if (outcome.last) done |= SlotMask(1) << pass.slot;
    if (outcome.accepted) ++counts.rings;
  }

  RingEvent result(const EventLabel& label, Slot slot) const {
    RingEvent event = {label.timestamp, label.fine, label.flags, label.cut, found_count[slot], {}};
    for (unsigned ring = 0; ring < kMaxRings; ++ring) {
      const Ring kept = found[ring][slot];
      event.rings[ring] = ring < event.count ? kept : Ring();
    }
    return event;
  }
};

}  // namespace ring
}  // namespace nanet
