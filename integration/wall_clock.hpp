// The time that the card's time-outs run on.
#pragma once

#include "common/ticks.hpp"
#include "common/types.hpp"
#include "registers/nanet.rdl.hpp"

namespace nanet {

static_assert(decltype(ClockSettings::added_ticks)::width == Ticks::width &&
                  decltype(ClockSettings::leap_cycles)::width == Leap::width,
              "nanet.rdl has another width");

/// Counts cycles, and ticks. It has no stream, so nothing can stall it.
struct WallClock {
  Cycles cycles = 0;
  ap_uint<24> cycles_in_tick = 0;
  Ticks own_ticks = 0;
  bool last_leap = false;
  Leap stride = 1;  ///< what this cycle counts as

  void step(const ClockSettings& settings, Cycles& now, Ticks& ticks) {
#pragma HLS PIPELINE II = 1 style = flp
    now = cycles;
    ticks = own_ticks + settings.added_ticks;
    const Leap passed = stride;
    stride = settings.leap != last_leap ? settings.leap_cycles : Leap(1);
    last_leap = settings.leap;
    if (settings.paused) return;
    cycles += passed;
    const bool tick_ends = cycles_in_tick == kCyclesPerTick - 1;
    cycles_in_tick = tick_ends ? 0 : cycles_in_tick.to_uint() + passed.to_uint();
    own_ticks += tick_ends;
  }
};

}  // namespace nanet
