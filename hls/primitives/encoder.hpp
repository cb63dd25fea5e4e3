// Makes a primitive of each accepted event, and tells how far time has come between them.
#pragma once

#include <hls_stream.h>

#include "common/burst.hpp"
#include "primitives/mtp.hpp"
#include "primitives/primitives.rdl.hpp"
#include "trigger/words.hpp"

namespace nanet {
namespace primitives {

/// A primitive, or a horizon: the promise that no more will come for earlier frames.
struct Entry {
  mtp::Frame frame;
  mtp::Word primitive;
  bool is_horizon;
  bool of_last_burst;  ///< which a start has cut short
};

/// A time, moved by the offset and rounded down to a clock.
inline Timestamp shifted(const Timestamp& time, const PrimitiveSettings& settings) {
  return time + (settings.offset >> FineTime::width);
}

/// Takes a decision for each of the merger's events, and passes on the ring records that are for the host.
///
/// The merger runs ahead, so its progress is noted, and becomes a horizon only once that many events have
/// come by.
struct Encoder {
  EventCount passed = 0;
  MergerProgress noted = {0, false, 0, 0, 0};
  ap_uint<2> age = 0;  ///< of the note; `caught_up` is about an older one until this is 3
  bool caught_up = false;
  Epoch settled = 0;
  PrimitiveEncoderCounters counts = {};

  void step(hls::stream<Decision>& in, hls::stream<RingRecord>& out, hls::stream<Entry>& entries,
            const MergerProgress& progress, const BurstClock& clock, const PrimitiveSettings& settings,
            Epoch& settled_out, bool& events_due, PrimitiveEncoderCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    settled_out = settled;
    events_due = passed != progress.events;
    const bool of_last_burst = clock.phase == BurstPhase::kRunning && settled != clock.epoch;
    const bool ripe = age == 3 && caught_up;
    caught_up = ap_int<EventCount::width>(passed - noted.events) >= 0;
    age += age != 3;

    Decision decision;
    if (in.read_nb(decision)) {
      ++passed;
      if (decision.route != Route::kThroughRingFinder) return;
      if (decision.kept) out.write(decision.record);
      if (settings.port == 0 || decision.record.lines == 0) return;
      entries.write(primitive(decision, settings, of_last_burst));
      ++counts.primitives;
    } else if (ripe) {
      if (settings.port != 0 && noted.known && noted.run == progress.run) {
        entries.write({mtp::frame_of(shifted(noted.time, settings)), 0, true, of_last_burst});
      }
      settled = noted.epoch;
      noted = progress;
      age = 0;
    }
  }

 private:
  static Entry primitive(const Decision& decision, const PrimitiveSettings& settings, bool of_last_burst) {
    static_assert(kMaxRings < 8, "the id counts rings in three bits");
    const RingEvent& event = decision.record.found;
    const unsigned id = mtp::id_of(event.count, decision.electrons, event.cut, event.flags != 0,
                                   decision.record.lines, decision.enabled);
    const ap_uint<40> time = (ap_uint<40>(event.timestamp) << 8 | ap_uint<40>(event.fine)) + settings.offset;
    const Timestamp clocks = time >> 8;
    return {mtp::frame_of(clocks), mtp::primitive(id, clocks, time), false, of_last_burst};
  }
};

}  // namespace primitives
}  // namespace nanet
