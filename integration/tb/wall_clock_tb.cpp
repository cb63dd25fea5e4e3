#include "wall_clock.hpp"

#include "common/testbench.hpp"

namespace nanet {
namespace {

TEST_CASE("a tick is a sixteenth of a second of the card's time, or a step of added_ticks") {
  Dut<WallClock> dut;
  dut.skip_comparison();
  ClockSettings settings = ClockSettings::after_reset();
  Cycles now = 0;
  Ticks ticks = 0;
  while (ticks == 0 && now < 20000000) dut.step(settings, now, ticks);
  CHECK(now.to_uint() * 6.4e-9 == doctest::Approx(1.0 / 16).epsilon(1e-7));

  settings.paused = true;
  settings.added_ticks = 30;
  for (int i = 0; i < 10; ++i) dut.step(settings, now, ticks);
  CHECK(ticks == 31);
}

TEST_CASE("a leap counts one cycle as many, and the tick still comes in its cycle") {
  Dut<WallClock> dut;
  dut.skip_comparison();
  ClockSettings settings = ClockSettings::after_reset();
  Cycles now = 0;
  Ticks ticks = 0;
  const auto run = [&] {
    for (int i = 0; i < 10; ++i) dut.step(settings, now, ticks);
  };
  run();
  settings.leap_cycles = 4000001;
  for (int leap = 0; leap < 2; ++leap) {
    const Cycles before = now;
    settings.leap = !settings.leap;
    run();
    CHECK(now - before == 4000010);
  }
  settings.leap_cycles = 1765001;
  settings.leap = !settings.leap;
  for (int i = 0; i < 1000 && ticks == 0; ++i) dut.step(settings, now, ticks);
  CHECK(now == kCyclesPerTick);
}

}  // namespace
}  // namespace nanet
