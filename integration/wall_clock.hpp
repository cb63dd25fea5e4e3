// The time that the card's time-outs run on.
#pragma once

#include "common/types.hpp"

namespace nanet {

struct ClockSettings {
  bool paused;
};

/// Counts cycles. It has no stream, so nothing can stall it.
struct WallClock {
  Cycles cycles = 0;

  void step(const ClockSettings& settings, Cycles& now) {
#pragma HLS PIPELINE II = 1 style = flp
    now = cycles;
    if (!settings.paused) ++cycles;
  }
};

}  // namespace nanet
