// Timing, trigger and control: start and end of burst, and the timestamp counter.
#pragma once

#include "common/burst.hpp"
#include "ttc/ttc.rdl.hpp"

namespace nanet {

/// The two SMA inputs, already synchronised to the core clock.
struct TtcPins {
  bool clock;  ///< the experiment's, divided by the setting clocks_per_tick
  bool burst;  ///< high during a burst; sampled on the clock's rising edges
};

namespace ttc {

/// What the time is told by.
enum Source { kData, kCoreClock, kPins };

/// Makes the tick, and reads the burst signal by it.
struct Ticker {
  ap_uint<32> fraction = 0;
  bool own_tick = false;
  bool last_cycle = false;
  bool last_clock = false;
  ap_uint<10> patience = 0;  ///< cycles for which the clock on the pin may yet stay silent
  bool last_marker = false;
  bool last_leap = false;

  // The results, a clock late.
  bool elapsed = false;  ///< a core cycle has passed: the card's clock is not paused
  bool tick = false;
  bool leaps = false;   ///< this cycle counts as many
  bool marker = false;  ///< the burst pin, once two ticks have agreed on it
  bool lost = false;    ///< the clock has just stopped

  void advance(const TtcPins& pins, bool use_pins, const Cycles& now, const TtcSettings& settings) {
    const bool edge = pins.clock && !last_clock;
    const bool is_silent = patience == 0;
    last_clock = pins.clock;
    const bool heard = !is_silent || (settings.gated && edge);
    tick = use_pins && heard ? edge : own_tick;
    lost = use_pins && !settings.gated && !edge && elapsed && patience == 1;
    patience -= elapsed && !is_silent;
    if (edge) patience = settings.patience;

    if (tick) {
      const bool level = settings.gated ? heard : pins.burst;
      if (level == last_marker) marker = level;
      last_marker = level;
    }

    const ap_uint<33> sum =
        ap_uint<33>(fraction) + (leaps ? settings.leap_fraction : settings.ticks_per_cycle);
    own_tick = elapsed && sum[32];
    if (elapsed) fraction = sum;
    elapsed = now[0] != last_cycle;
    last_cycle = now[0];
    leaps = settings.leap != last_leap;
    last_leap = settings.leap;
  }
};

/// Reads the time off the merger's progress.
struct Follower {
  MergerProgress seen = {0, false, 0, 0, 0};

  // The results, a clock late.
  Timestamp time = 0;
  bool begins = false;  ///< a run of the merger's
  bool moves = false;

  void advance(const MergerProgress& progress) {
    time = progress.time;
    begins = progress.known && (!seen.known || progress.run != seen.run);
    moves = progress.known && ap_int<32>(progress.time - seen.time) > 0;
    seen = progress;
  }
};

}  // namespace ttc

/// It has no stream, so nothing can stall it.
///
/// `settled` is the latest epoch whose earlier events have all left the ring finder.
struct Ttc {
  ttc::Ticker ticker;
  ttc::Follower follower;
  BurstClock clock = {0, 0, 0, false, 0, BurstPhase::kIdle, 0, 0, true};
  ap_int<33> drain_left = 0;
  bool in_burst = false;
  bool starts = false;
  bool ends = false;
  TtcCounters counts = {};

  void step(const TtcPins& pins, const MergerProgress& progress, const Epoch& settled, const Cycles& now,
            const TtcSettings& settings, BurstClock& clock_out, TtcCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    clock_out = clock;
    counters = counts;
    counters.status = {clock.now, static_cast<unsigned>(clock.phase)};

    const bool follows = settings.source == ttc::kData;
    const bool use_pins = settings.source >= ttc::kPins;
    clock.follows_data = follows;
    keep_time(follows, use_pins, settings);
    run_burst(settled, settings.drain);

    const bool signal = use_pins ? ticker.marker : settings.burst;
    starts = signal && !in_burst;
    ends = !signal && in_burst;
    in_burst = signal;
    counts.clock_losses += ticker.lost;
    ticker.advance(pins, use_pins, now, settings);
    follower.advance(progress);
  }

 private:
  void keep_time(bool follows, bool use_pins, const TtcSettings& settings) {
    if (starts) {
      // The pin is believed at its second tick, and time 0 is its first.
      clock.now = use_pins ? settings.clocks_per_tick.to_uint() : 0U;
      clock.begin = clock.end = 0;
      clock.known = !follows;
      ++clock.run;
    } else if (follows && clock.phase != BurstPhase::kIdle && (follower.begins || follower.moves)) {
      clock.now = clock.end = follower.time;
      if (follower.begins || !clock.known) {
        counts.data_restarts += clock.known;
        clock.begin = follower.time;
        clock.known = true;
        ++clock.run;
      }
    } else {
      if (!follows && clock.phase == BurstPhase::kRunning) clock.end = clock.now;
      clock.now += (ticker.leaps ? settings.leap_clocks.to_uint() : 0U) +
                   (ticker.tick ? settings.clocks_per_tick.to_uint() : 0U);
    }
  }

  void run_burst(const Epoch& settled, const Cycles& drain) {
    const bool drained = drain_left < 0;
    drain_left =
        clock.phase == BurstPhase::kDraining ? ap_int<33>(drain_left - ticker.elapsed) : ap_int<33>(drain);
    if (starts) {
      ++counts.starts;
      counts.early_starts += clock.phase != BurstPhase::kIdle;
      ++clock.starts;
      ++clock.epoch;
      clock.phase = BurstPhase::kRunning;
    } else if (ends) {
      ++counts.ends;
      clock.phase = BurstPhase::kDraining;
    } else if (clock.phase == BurstPhase::kDraining && drained) {
      ++clock.epoch;
      clock.phase = BurstPhase::kFlushing;
    } else if (clock.phase == BurstPhase::kFlushing && settled == clock.epoch) {
      clock.phase = BurstPhase::kIdle;
    }
  }
};

}  // namespace nanet
