// The merger's own count of the epoch's steps.
#pragma once

#include "common/burst.hpp"
#include "event_merger/instant.hpp"

namespace nanet {
namespace merger {

/// Every arrival carries its era, and the planner finishes one era before it begins the next.
using Era = ap_uint<4>;

/// The windower's side of a MergerProgress.
struct Reach {
  Instant time;
  bool known;
  Run run;
  EventCount events;
  Era era;
};

/// It has no streams, so it misses no step while the rest is stalled.
struct EraCounter {
  Epoch seen = 0;
  bool due = false;
  Era count = 0;
  Epoch finished = 0;

  void step(const Epoch& epoch, const Era& being_planned, const Reach& reach, Era& era,
            MergerProgress& progress) {
#pragma HLS PIPELINE II = 1 style = flp
    era = count;
    if (!due && reach.era == count) finished = seen;
    progress = {timestamp_of(reach.time), reach.known, reach.run, reach.events, finished};
    due = due || epoch != seen;
    seen = epoch;
    // Two eras in the queues must never have one number.
    if (due && Era(count + 1) != being_planned) {
      ++count;
      due = false;
    }
  }
};

}  // namespace merger
}  // namespace nanet
