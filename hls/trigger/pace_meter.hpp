// Measures the gaps between merged events, so that a rate is known even if few events reach the host.
#pragma once

#include "common/types.hpp"
#include "trigger/trigger.rdl.hpp"

namespace nanet {

/// A part for a kernel. A gap counts once time has gone on after it, so neither a new burst nor one event
/// that is dated far ahead adds any.
struct PaceMeter {
  Timestamp latest = 0;
  bool has_latest = false;
  ap_uint<31> gap = 0;
  bool has_gap = false;
  ap_uint<48> clocks = 0;
  Counter gaps = 0;

  PaceCounters counts() const { return {gaps, clocks, clocks >> 16}; }

  /// Call it in every clock. The time in which the boards' data is not taken is no gap.
  void advance(bool comes, const Timestamp& time, bool taking) {
    if (comes) {
      const Timestamp step = time - latest;
      const bool forward = has_latest && !step[31];
      if (forward && has_gap) {
        clocks += gap;
        ++gaps;
      }
      gap = step;
      has_gap = forward;
      latest = time;
    }
    has_latest = taking && (has_latest || comes);
  }
};

}  // namespace nanet
