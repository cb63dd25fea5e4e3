// The card's slow time, for what takes seconds.
#pragma once

#include <ap_int.h>

namespace nanet {

constexpr unsigned kTicksPerSecond = 16;
constexpr unsigned kCyclesPerTick = 156250000 / kTicksPerSecond;

/// Wraps every two seconds.
using Ticks = ap_uint<5>;

/// The cycles that the card's time moves on by at once. Only a simulation makes that more than one, and then
/// an odd number, so the time's lowest bit still flips in each cycle that is not paused.
using Leap = ap_uint<24>;

/// Tells when a bit of the count has changed.
template <int Bit>
struct ChangeDetector {
  bool last = false;

  bool operator()(const Ticks& ticks) {
    const bool changed = ticks[Bit] != last;
    last = ticks[Bit];
    return changed;
  }
};

using TickDetector = ChangeDetector<0>;
using SecondDetector = ChangeDetector<Ticks::width - 1>;

}  // namespace nanet
