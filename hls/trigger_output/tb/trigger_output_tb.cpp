#include "trigger_output/trigger_output.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "common/testbench.hpp"

namespace nanet {
namespace {

constexpr double kCycleNs = 6.4;
using Cycle = long;

struct Pulse {
  Cycle rise, width;
  bool operator==(const Pulse& other) const { return rise == other.rise && width == other.width; }
};

struct Bench {
  Dut<TriggerOutput> dut;
  hls::stream<PulseRequest> requests;
  BurstClock clock = {0, 0, 0, true, 0, BurstPhase::kRunning, 0, 0, false};
  TtcSettings ttc = TtcSettings::after_reset();
  Fill merger_fills[kBoards];
  Fill ring_fill = 0;
  TclSettings tcl = TclSettings::after_reset();
  TclCounters tcl_counters = {};
  UdpPort primitives_port = 0;
  Cycles now = 0;
  TriggerOutputSettings settings = after_reset<TriggerOutputSettings>([](auto& s) { s.pulse.width = 8; });
  TriggerPins pins = {false, false};
  TriggerOutputCounters counters = {};

  Cycle cycle = 0;
  double clock_ns = 24.951059536;
  Timestamp origin = 0;  ///< the clock's count in cycle 0
  std::vector<Pulse> pulses;
  unsigned busy_cycles = 0;

  Bench() {
    dut.skip_comparison();  // the clock never rests, and the RTL's outputs are some cycles later
    dut.set_stalls(0, 0);
    std::fill(std::begin(merger_fills), std::end(merger_fills), 0);
    run();
  }

  void run(Cycle cycles = 30) {
    for (const Cycle end = cycle + cycles; cycle < end; ++cycle) {
      const unsigned per_tick = ttc.clocks_per_tick;
      clock.now = origin + static_cast<unsigned>(cycle * kCycleNs / clock_ns) / per_tick * per_tick;
      ++now;
      const bool was_high = pins.pulse;
      dut.step(requests, clock, ttc, merger_fills, ring_fill, tcl, tcl_counters, primitives_port, now,
               settings, pins, counters);
      REQUIRE(requests.empty());  // it never holds the menu up
      if (pins.pulse && !was_high) pulses.push_back({cycle, 0});
      if (pins.pulse) ++pulses.back().width;
      busy_cycles += !pins.ready;
    }
  }

  /// Offers, in this cycle, an event that happened at that moment.
  void accept(double at_cycle, unsigned lines = 1) {
    const auto fine = static_cast<int64_t>(std::floor(at_cycle * kCycleNs / clock_ns * 256));
    requests.write({origin + (fine >> 8), fine & 255, lines});
    run(1);
  }

  double delay_cycles() const { return settings.pulse.delay.to_uint() * clock_ns / kCycleNs; }

  bool balances() const {
    const PulseCounters& counts = counters.pulse;
    return counts.sent == pulses.size() && counts.events == counts.sent + counts.merged +
                                                                counts.dropped.no_room_pulse +
                                                                counts.dropped.mistimed_pulse;
  }
};

TEST_CASE_FIXTURE(Bench, "with no delay, each accepted event of the chosen lines gives a pulse at once") {
  settings.pulse.lines = 0b10000010;
  clock.known = false;
  std::vector<Pulse> expected;
  for (const unsigned width : {1, 2, 8, 300}) {
    settings.pulse.width = width;
    for (const unsigned lines : {0b10, 0b01, 0b10000001, 0b01111101}) {
      if ((lines & 0b10000010) != 0) expected.push_back({cycle, width});
      accept(-1e6, lines);
      run(400);
    }
  }
  const Cycle latency = pulses.at(0).rise - expected[0].rise;
  for (Pulse& pulse : expected) pulse.rise += latency;
  CHECK(pulses == expected);
  CHECK(latency <= 12);
  report_latency(latency, "from an accepted event to its pulse");
  CHECK((balances() && counters.pulse.events == 8 && counters.pulse.late + counters.pulse.stray == 0));
}

TEST_CASE_FIXTURE(Bench, "after a reset there are no pulses, and the line is at BUSY") {
  settings = TriggerOutputSettings::after_reset();
  primitives_port = 1;
  accept(0);
  run(100);
  CHECK((pulses.empty() && counters.pulse.events == 0));
  CHECK((busy_cycles == cycle && counters.busy.live_cycles + counters.busy.dead_cycles == 0));
}

/// 200 events, each accepted up to `most_latency` cycles after it happened. Their times are always the same.
std::vector<Pulse> delayed_pulses(double clock_mhz, unsigned per_tick, unsigned most_latency) {
  Bench bench;
  bench.clock_ns = 1000 / clock_mhz;
  bench.ttc.clocks_per_tick = per_tick;
  bench.ttc.ticks_per_cycle = static_cast<unsigned>(clock_mhz / per_tick / 156.25 * 4294967296.0);
  bench.settings.pulse.delay = static_cast<unsigned>(20 * clock_mhz);  // 3125 cycles
  bench.origin = 0U - static_cast<unsigned>(50 * clock_mhz);           // the time wraps
  std::mt19937 gaps(1), latencies(most_latency);
  std::vector<double> times;
  for (double time = 500; times.size() < 200; time += 16 + gaps() % 8000 / 100.0) times.push_back(time);
  for (const double time : times) {
    bench.run(static_cast<Cycle>(time) + static_cast<Cycle>(latencies() % most_latency) - bench.cycle);
    bench.accept(time);
  }
  bench.run(3200);
  REQUIRE(bench.pulses.size() == times.size());
  CHECK((bench.balances() && bench.counters.pulse.late + bench.counters.pulse.stray == 0));

  // One cycle of the spread is the sampling of the clock, and the other is the pulse's own.
  std::vector<double> errors;
  for (size_t i = 0; i < times.size(); ++i)
    errors.push_back(bench.pulses[i].rise - times[i] - bench.delay_cycles());
  const auto extremes = std::minmax_element(errors.begin(), errors.end());
  CHECK(*extremes.second - *extremes.first < 2 + bench.clock_ns / 256 / kCycleNs);
  CHECK((*extremes.first >= 0 && *extremes.second < 10));
  return bench.pulses;
}

TEST_CASE("a delayed pulse comes in the same cycle, whatever the decision's latency") {
  CHECK(delayed_pulses(40.078458, 1, 1) == delayed_pulses(40.078458, 1, 3000));
  CHECK(delayed_pulses(500, 16, 1) == delayed_pulses(500, 16, 3000));
  CHECK(delayed_pulses(1, 1, 1) == delayed_pulses(1, 1, 3000));
}

TEST_CASE_FIXTURE(Bench, "every pulse that misses its time is counted as late, and strict drops it") {
  SUBCASE("lenient") {}
  SUBCASE("strict") { settings.pulse.strict = true; }
  settings.pulse.delay = 40;
  for (Cycle latency = 120; latency < 180; ++latency) {
    const Counter late_before = counters.pulse.late;
    const size_t sent_before = pulses.size();
    const Cycle happened = cycle - latency, accepted = cycle;
    accept(happened);
    run(100);
    const bool late = counters.pulse.late != late_before;
    const double notice = delay_cycles() - latency;
    if (std::abs(notice - pulse::kNoticeCycles) > 6) CHECK(late == (notice < pulse::kNoticeCycles));
    REQUIRE(pulses.size() - sent_before == !(late && settings.pulse.strict));
    if (!late) CHECK(std::abs(pulses.back().rise - happened - delay_cycles() - 5) < 4);
    if (notice < 0 && !settings.pulse.strict) CHECK(pulses.back().rise - accepted <= 12);
  }
  CHECK((balances() && counters.pulse.late > 30 && counters.pulse.late < 50));
  CHECK(counters.pulse.dropped.mistimed_pulse ==
        (settings.pulse.strict ? counters.pulse.late.to_uint() : 0U));
}

TEST_CASE_FIXTURE(Bench, "an event during a pulse or its holdoff is merged, and does not stretch it") {
  unsigned pause = 1;
  SUBCASE("no holdoff") { settings.pulse.holdoff = 0; }
  SUBCASE("a holdoff") { settings.pulse.holdoff = pause = 12; }
  const Cycle period = 8 + pause;
  for (Cycle event = 0; event < 10 * period; ++event) accept(0);
  run();
  REQUIRE(pulses.size() == 10);
  for (Cycle i = 0; i < 10; ++i) CHECK(pulses[i] == Pulse{pulses[0].rise + i * period, 8});
  CHECK((balances() && counters.pulse.merged == 10 * period - 10));
}

TEST_CASE_FIXTURE(Bench, "events that find the queue full are counted, and those in it keep their time") {
  settings.pulse.delay = 4000;
  settings.pulse.width = settings.pulse.holdoff = 1;
  const Cycle first = cycle;
  for (Cycle event = 0; event < 2500; ++event) {
    accept(cycle);
    run(3);
  }
  run(16000);
  REQUIRE((pulses.size() >= pulse::kWaiting && pulses.size() <= pulse::kQueueDepth));
  CHECK((balances() && counters.pulse.dropped.no_room_pulse == 2500 - pulses.size()));
  for (Cycle event = 0; event < Cycle{pulse::kWaiting}; ++event)
    CHECK(std::abs(pulses[event].rise - (first + 4 * event) - delay_cycles() - 5) < 4);
}

TEST_CASE_FIXTURE(Bench, "an event that the clock cannot place is stray, and holds up no other") {
  SUBCASE("lenient") {}
  SUBCASE("strict") { settings.pulse.strict = true; }
  settings.pulse.delay = 100;
  accept(cycle + 1e6);
  run();
  clock.known = false;
  run();
  accept(cycle);
  run();
  clock.known = true;
  origin = 1000000;
  run();
  accept(cycle);
  run();
  origin = 0;  // a new burst
  ++clock.run;
  run();
  CHECK(counters.pulse.stray == 3);
  CHECK(pulses.size() == (settings.pulse.strict ? 0 : 3));

  const Cycle happened = cycle;
  accept(happened);
  run(500);
  CHECK(std::abs(pulses.back().rise - happened - delay_cycles() - 5) < 4);
  CHECK((balances() && counters.pulse.late == 0));
}

struct BusyBench : Bench {
  BusyBench() {
    settings.busy.enabled = true;
    start(NANET_RINGS);
  }

  void start(nanet_stream stream) {
    tcl.clop[stream].released = 0;
    run();
    tcl.clop[stream].run = true;
    tcl_counters.clop[stream].status.busy = 1;
  }

  void stop(nanet_stream stream) {
    tcl.clop[stream].run = false;
    tcl_counters.clop[stream].status.busy = 0;
  }

  /// Within the latency that the manual states.
  bool is_busy() {
    run(8);
    CHECK(counters.busy.status.ready == pins.ready);
    return !pins.ready;
  }
};

TEST_CASE_FIXTURE(BusyBench, "a queue raises BUSY at its high mark, and lowers it below the low one") {
  const auto sweep = [this](Fill& fill, unsigned high, unsigned low) {
    for (fill = 0; fill < kFull; ++fill) CHECK(is_busy() == (fill >= high));
    for (; fill > 0; --fill) CHECK(is_busy() == (fill >= low));
    CHECK_FALSE(is_busy());
  };
  for (Fill& fill : merger_fills) sweep(fill, settings.busy.merger_high, settings.busy.merger_low);
  sweep(ring_fill, settings.busy.rings_high, settings.busy.rings_low);
  settings.busy.rings_high = settings.busy.rings_low = 0;
  sweep(ring_fill, 1, 1);
  settings.busy.rings_high = kFull + 1;
  sweep(ring_fill, 99, 99);
  const auto& raised = counters.busy.raised;
  CHECK((raised.merger == kBoards && raised.rings == 2 && raised.buffers == 0));
}

TEST_CASE_FIXTURE(BusyBench, "BUSY is high while a running stream is down to its spare buffers") {
  for (const nanet_stream stream : {NANET_RAW, NANET_EVENTS}) {
    for (const unsigned spare : {1, 3}) {
      settings.busy.spare_buffers = spare;
      start(stream);
      Counter& closed = tcl_counters.clop[stream].closed;
      closed += 65533;  // the host's count will wrap
      tcl.clop[stream].released = 65533;
      for (unsigned held = 0; held < 8; ++held, ++closed) CHECK(is_busy() == (8 - held <= spare));
      for (unsigned held = 8; held > 0; --held, ++tcl.clop[stream].released)
        CHECK(is_busy() == (8 - held <= spare));
      closed += 8;
      CHECK(is_busy());
      stop(stream);
      CHECK_FALSE(is_busy());
    }
  }
  CHECK(counters.busy.raised.buffers == 8);

  tcl.clop[NANET_RINGS].buffers = 1;
  CHECK_FALSE(is_busy());
  ++tcl_counters.clop[NANET_RINGS].closed;
  CHECK(is_busy());
  settings.busy.spare_buffers = 0;
  CHECK_FALSE(is_busy());
}

TEST_CASE_FIXTURE(BusyBench, "dead time is the time at BUSY while something takes the results") {
  CHECK_FALSE(is_busy());
  const unsigned before_the_run = busy_cycles;
  for (const unsigned cycles : {1, 7, 500}) {
    ring_fill = kFull;
    run(cycles);
    ring_fill = 0;
    run();
  }
  CHECK(busy_cycles - before_the_run == 508);
  now += 1000;  // a leap
  run();
  stop(NANET_RINGS);
  CHECK(is_busy());
  run(100);
  CHECK(counters.busy.dead_cycles == 508);
  CHECK(counters.busy.live_cycles == cycle - busy_cycles + 1000);

  primitives_port = 1;
  CHECK_FALSE(is_busy());
}

TEST_CASE("a fill is in whole sixteenths of any depth") {
  for (unsigned words = 0; words < 9000; ++words) {
    CHECK(fill_of<8192>(words) == std::min(words / 512, kFull));
    CHECK(fill_of<512>(words) == std::min(words / 32, kFull));
  }
  CHECK((fill_of<3000>(1490) == 7 && fill_of<3000>(1500) == 8 && fill_of<3000>(3000) == kFull));
}

}  // namespace
}  // namespace nanet
