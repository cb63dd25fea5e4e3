#include "ttc/ttc.hpp"

#include <cmath>

#include "common/testbench.hpp"

namespace nanet {
namespace {

constexpr double kClocksPerCycle = 6.4 / 24.951059536;

struct Bench {
  Dut<Ttc> dut;
  TtcPins pins = {false, false};
  MergerProgress progress = {0, false, 0, 0, 0};
  Epoch settled = 0;
  Cycles now = 0;
  TtcSettings settings = after_reset<TtcSettings>([](auto& s) {
    s.source = ttc::kCoreClock;
    s.burst = false;
    s.drain = 1000;
  });
  BurstClock clock = {0, 0, 0, false, 0, BurstPhase::kIdle, 0, 0, false};
  TtcCounters counters = {};

  bool paused = false;
  double pin_rate = 0;   ///< periods a cycle
  double pin_phase = 0;  ///< periods so far; each starts low

  Bench() { dut.skip_comparison(); }  // the outputs never rest, and the RTL's are a clock later

  void run(unsigned cycles = 10) {
    for (unsigned i = 0; i < cycles; ++i) {
      pin_phase += pin_rate;
      pins.clock = pin_phase - std::floor(pin_phase) >= 0.5;
      now += !paused;
      dut.step(pins, progress, settled, now, settings, clock, counters);
    }
  }

  /// Until just after the pin's clock has fallen that many times.
  void run_periods(unsigned periods) {
    for (const double until = std::floor(pin_phase) + periods; pin_phase < until;) run(1);
  }

  void merged_until(unsigned time) {
    progress.time = time;
    progress.known = true;
    run(6);
  }

  int time() const { return clock.now.to_int(); }
};

TEST_CASE_FIXTURE(Bench, "the core clock counts experiment clocks from the start of burst") {
  run(5000);
  CHECK_FALSE(clock.known);
  settings.burst = true;
  run(1000000);
  CHECK((clock.known && clock.phase == BurstPhase::kRunning && clock.begin == 0));
  CHECK(std::abs(time() - 1000000 * kClocksPerCycle) < 2);
  CHECK(counters.status.time == clock.now);

  paused = true;
  run();
  const int stopped = time();
  run(100);
  CHECK(time() == stopped);
}

TEST_CASE_FIXTURE(Bench, "a leap moves the time on by whole clocks and a fraction") {
  settings.source = ttc::kData;
  const auto clocks_in = [&](unsigned cycles) {
    const int before = time();
    paused = false;
    run(cycles);
    paused = true;
    run();
    return time() - before;
  };
  clocks_in(10);
  settings.leap_clocks = 1000000;
  settings.leap_fraction = settings.ticks_per_cycle + (1U << 31);  // half a clock more than the cycle itself
  int clocks = 0;
  for (int leap = 0; leap < 20; ++leap) {
    const int before = time();
    paused = false;
    run();
    settings.leap = !settings.leap;
    clocks_in(10);
    clocks += time() - before;
  }
  CHECK(std::abs(clocks - (20 * 1000000.5 + 400 * kClocksPerCycle)) < 1);
}

TEST_CASE_FIXTURE(Bench, "an end of burst drains, flushes, and is over when the flush has settled") {
  settings.burst = true;
  run(400);
  CHECK(clock.epoch == 1);
  settled = 1;
  settings.burst = false;
  run(1000);
  CHECK((clock.phase == BurstPhase::kDraining && clock.epoch == 1));
  CHECK(std::abs(clock.end.to_int() - 400 * kClocksPerCycle) < 2);
  CHECK(time() > 350);
  run(5000);
  CHECK((clock.phase == BurstPhase::kFlushing && clock.epoch == 2));
  settled = 2;
  run();
  CHECK(counters.status.phase == 3);

  const Run last_run = clock.run;
  settings.burst = true;
  run();
  CHECK((time() < 3 && clock.epoch == 3 && clock.run != last_run && clock.starts == 2));
  CHECK((counters.starts == 2 && counters.ends == 1 && counters.early_starts == 0));
}

TEST_CASE_FIXTURE(Bench, "a start that cuts the drain short is counted") {
  for (const bool burst : {true, false, true}) {
    settings.burst = burst;
    run(100);
  }
  run(2000);
  CHECK((clock.phase == BurstPhase::kRunning && clock.epoch == 2 && counters.early_starts == 1));
}

TEST_CASE_FIXTURE(Bench, "the pins' edges are counted exactly, whatever the clock's rate and phase") {
  settings.source = ttc::kPins;
  settings.burst = true;  // ignored
  for (const double rate : {kClocksPerCycle, kClocksPerCycle * 1.01, 0.25}) {
    pin_rate = rate;
    pins.burst = false;
    run_periods(400);
    CHECK(clock.phase != BurstPhase::kRunning);
    pins.burst = true;
    run_periods(20000);
    pin_rate = 0;
    run(8);
    CHECK(time() == 19999);
  }
  CHECK((counters.starts == 3 && counters.clock_losses == 0));
}

TEST_CASE_FIXTURE(Bench, "a gated clock marks the bursts by itself, and its first edge is time 0") {
  settings.source = ttc::kPins;
  settings.gated = true;
  for (unsigned burst = 1; burst <= 8; ++burst) {
    pins.burst = burst % 2 != 0;  // ignored
    run(100 + burst);
    CHECK((clock.phase != BurstPhase::kRunning && counters.ends == burst - 1));
    pin_rate = kClocksPerCycle;
    run_periods(500);
    pin_rate = 0;
    run(8);
    CHECK((time() == 499 && clock.phase == BurstPhase::kRunning && counters.starts == burst));
  }
  run(100);
  pin_rate = kClocksPerCycle;
  run_periods(1);  // a glitch
  pin_rate = 0;
  run(100);
  CHECK((counters.starts == 8 && counters.clock_losses == 0));
}

TEST_CASE_FIXTURE(Bench, "a fast clock reaches the pin divided, and a slow one is waited for") {
  double pin_mhz = 1;
  int per_tick = 1;
  SUBCASE("125 MHz") { pin_mhz = 31.25, per_tick = 4; }
  SUBCASE("1 MHz") {}
  settings.clocks_per_tick = per_tick;
  pin_rate = pin_mhz / 156.25;
  settings.ticks_per_cycle = static_cast<unsigned>(pin_rate * 4294967296.0);
  settings.patience = static_cast<unsigned>(4 / pin_rate);
  settings.source = ttc::kPins;
  run_periods(10);
  pins.burst = true;
  run_periods(200);
  run(1);
  CHECK((time() == 199 * per_tick && counters.clock_losses == 0));

  const double periods = 100000 * pin_rate;
  pin_rate = 0;
  run(100000);
  CHECK(std::abs(time() - (199 + periods) * per_tick) < 6 * per_tick);
  CHECK(counters.clock_losses == 1);
}

TEST_CASE_FIXTURE(Bench, "a glitch of one period on the burst pin is ignored") {
  settings.source = ttc::kPins;
  pin_rate = kClocksPerCycle;
  for (const bool level : {false, true}) {
    for (const unsigned periods : {10, 1, 10}) {
      pins.burst = level == (periods != 1);
      run_periods(periods);
    }
    CHECK((counters.starts == level && counters.ends == 0));
  }
}

TEST_CASE_FIXTURE(Bench, "the core clock stands in for a clock that stops, and that is counted") {
  settings.source = ttc::kPins;
  pin_rate = kClocksPerCycle;
  run_periods(10);
  pins.burst = true;
  run_periods(100);
  pin_rate = 0;
  run(4000);
  CHECK(std::abs(time() - 100 - 4000 * kClocksPerCycle) < 8);
  pins.burst = false;
  run(30);
  CHECK((counters.clock_losses == 1 && clock.phase == BurstPhase::kDraining));
}

TEST_CASE_FIXTURE(Bench, "with no clock of its own, the data sets the time") {
  settings.source = ttc::kData;
  settings.burst = true;
  run(100);
  CHECK_FALSE(clock.known);
  merged_until(0xFFFFFF00);
  const Run first_run = clock.run;
  CHECK((clock.known && clock.begin == 0xFFFFFF00));
  merged_until(0x100);
  run(1000);
  CHECK(clock.end == 0x100);
  CHECK(std::abs(time() - 0x100 - 1000 * kClocksPerCycle) < 3);
  merged_until(0xF0);  // a board that returns
  CHECK((clock.end == 0x100 && clock.run == first_run && counters.data_restarts == 0));

  merged_until(1000000000);
  CHECK((clock.end == 1000000000 && clock.run == first_run && clock.follows_data));
  ++progress.run;
  merged_until(5);
  CHECK((clock.begin == 5 && clock.end == 5 && clock.run != first_run && counters.data_restarts == 1));
}

}  // namespace
}  // namespace nanet
