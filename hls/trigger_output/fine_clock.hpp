// The card's time in the events' own unit, so that a pulse need not wait for the experiment's next clock.
#pragma once

#include "common/burst.hpp"
#include "ttc/ttc.rdl.hpp"

namespace nanet {
namespace pulse {

/// A timestamp above its fine time; wraps with it.
using Time = ap_uint<Timestamp::width + FineTime::width>;
using Interval = ap_int<Time::width>;

inline Time time_of(const Timestamp& clocks) { return Time(clocks) << FineTime::width; }

struct FineNow {
  Time time;
  ap_uint<13> cycle;  ///< what a core cycle adds to it
  bool known;
  Run run;
};

/// Counts core cycles from each of the TTC's ticks, for as long as a tick lasts.
struct FineClock {
  static constexpr int kFractionBits = 16;
  static constexpr int kExtraBits = kFractionBits - FineTime::width;
  using Clocks = ap_uint<6 + kFractionBits>;

  Timestamp last = 0;
  Clocks since_tick = 0;
  Clocks per_cycle = 0;
  bool known = false;
  Run run = 0;

  void step(const BurstClock& clock, const TtcSettings& settings, FineNow& now) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS STABLE variable = settings
    now = {time_of(last) + (since_tick >> kExtraBits), per_cycle >> kExtraBits, known, run};

    const bool tick_is_due = since_tick >> kFractionBits >= settings.clocks_per_tick;
    if (!tick_is_due) since_tick += per_cycle;
    if (clock.now != last) since_tick = 0;
    last = clock.now;
    known = clock.known;
    run = clock.run;
    per_cycle =
        ap_uint<kFractionBits>(settings.ticks_per_cycle >> (32 - kFractionBits)) * settings.clocks_per_tick;
  }
};

}  // namespace pulse
}  // namespace nanet
