#include <random>

#include "event_merger/tb/burst_cases.hpp"
#include "event_merger/tb/flag_cases.hpp"
#include "event_merger/tb/intake_cases.hpp"
#include "event_merger/tb/merger_bench.hpp"
#include "event_merger/tb/misdated_cases.hpp"

namespace nanet {
namespace {

// The merge rule

TEST_CASE_FIXTURE(BegunBench, "the window includes its end, and runs from the earliest fragment") {
  send(3, 1000, {1536, 1536});
  send(1, 1020, {600});
  send(0, 1051, {0});
  send(1, 1051, {513, 512});
  send(2, 1052, {1024});
  send(0, 1103, {7});
  horizon(100);
  CHECK(settle() == Events{{1000, {0, 600, 513, 512, 1536, 1536}}, {1052, {7, 1024}}});
  CHECK(counters.intake[1].fragments == 2);
  CHECK(timeouts() == Counts{0, 0, 0, 0});
}

TEST_CASE_FIXTURE(BegunBench, "an event closes only when every board is past its window") {
  send(0, 10 * kClock - 51, {1});
  horizon(11, 0x7);
  horizon(10, 0x8);
  CHECK(settle().empty());
  send(3, 10 * kClock, {2000});
  CHECK(settle().empty());
  send(3, 10 * kClock + 1, {2001});
  CHECK(settle() == Events{{10 * kClock - 51, {1, 2000}}});
  horizon(11, 0x8);
  CHECK(settle() == Events{{10 * kClock + 1, {2001}}});
}

TEST_CASE_FIXTURE(BegunBench, "a fragment with no hits opens an event") {
  send(2, 500, {});
  send(0, 1000, {});
  send(1, 1051, {512});
  send(1, 1052, {513});
  horizon(100);
  CHECK(settle() == Events{{500, {}}, {1000, {512}}, {1052, {513}}});
}

TEST_CASE_FIXTURE(BegunBench, "hits are packed densely, however the boards share them") {
  uint64_t time = 0;
  for (unsigned first = 0; first <= 17; ++first) {
    for (unsigned second = 0; second <= 17; ++second) {
      time += 1000;
      send_some(1, time, first);
      send_some(3, time, second);
    }
  }
  horizon(time);
  check_merged(settle());
}

TEST_CASE_FIXTURE(BegunBench, "an event across the wrap of the timestamp") {
  send(2, kWrap - 300, {1024});
  send(1, kWrap - 20, {512});
  send(0, kWrap + 31, {1});
  send(3, kWrap + 32, {1536});
  horizon(1);
  CHECK(settle() == Events{{kWrap - 300, {1024}}, {kWrap - 20, {1, 512}}, {32, {1536}}});
}

TEST_CASE_FIXTURE(MergerBench, "time may jump by almost 2^31 clocks, with or without events in between") {
  uint64_t clock = 0x90000000;
  begin(clock);
  for (const bool has_event : {true, true, false, true, false, false, true, false, false, false, true}) {
    if (has_event) send_some(3, clock * kClock, 2);
    if (has_event) send_some(0, clock * kClock + 9, 3);
    horizon(clock + 256);
    run(kMargin);
    clock += 0x7FFFF000;
  }
  check_merged(settle());
}

TEST_CASE_FIXTURE(BegunBench, "an event keeps its first 255 hits") {
  uint64_t time = 0;
  for (const Counts& hits : {Counts{255, 0, 0, 0}, Counts{100, 100, 50, 5}, Counts{100, 100, 50, 6},
                             Counts{0, 256, 0, 0}, Counts{255, 255, 255, 255}, Counts{1, 2, 3, 4}}) {
    time += 1000;
    for (unsigned board = 0; board < kBoards; ++board) send_some(board, time - board, hits[board]);
  }
  send_some(2, time + 1000, 255);
  send_some(2, time + 1001, 1);
  horizon(time);
  check_merged(settle());
  CHECK(counters.collector.truncated == 4);
}

TEST_CASE_FIXTURE(BegunBench, "an event larger than the queues passes") {
  settings.timeout = 31250;
  for (unsigned board = 0; board < kBoards; ++board) {
    send_some(board, 1000, board == 2 ? 5000 : 300, 1);
    send_some(board, 2000, 3);
  }
  horizon(100);
  check_merged(settle());
  CHECK(timeouts() == Counts{0, 0, 0, 0});
}

TEST_CASE("random streams, with pile-up and skew, merge by the rule") {
  std::mt19937 random(2);
  for (const unsigned window : {0, 51, 700, 65535}) {
    CAPTURE(window);
    MergerBench bench;
    bench.settings.window = window;
    bench.settings.timeout = 1000000;
    uint64_t times[kBoards];
    std::fill_n(times, kBoards, kWrap - 100 * window - 100);
    bench.begin(times[0] / kClock);
    for (unsigned n = 0; n < 1500; ++n) {
      const unsigned board = random() % kBoards;
      uint64_t& time = times[board];
      time += random() % (random() % 4 == 0 ? 8 * window + 8 : window + 2);
      if (random() % 8 == 0) bench.horizon(time / kClock, 1U << board);
      bench.send_some(board, time, random() % (random() % 30 == 0 ? 256 : 14), 8 - random() % 4 / 3 * 5);
      if (random() % 4 == 0) bench.run(random() % 20);
    }
    bench.horizon(*std::max_element(times, times + kBoards) / kClock + 1000);
    bench.check_merged(bench.settle());
  }
}

// Boards that misbehave

TEST_CASE_FIXTURE(BegunBench, "a fragment out of its board's order is dropped") {
  send(0, 5000, {1});
  send_some(0, 4999, 20);
  horizon(100, 0x1);
  send(0, 100 * kClock - 1, {2});
  send(0, 100 * kClock, {3});
  horizon(200);
  CHECK(settle() == Events{{5000, {1}, kLate}, {100 * kClock, {3}, kLate}});
  CHECK(counters.intake[0].dropped.unordered_fragment == 2);
  CHECK(counters.intake[0].fragments == 4);
}

TEST_CASE_FIXTURE(BegunBench, "a wild horizon is forgotten at the next one") {
  horizon(1000000, 0x2);
  horizon(10);
  CHECK(settle().empty());
  send_some(1, 20 * kClock, 1);
  send_some(2, 20 * kClock, 1);
  horizon(30);
  check_merged(settle());
}

TEST_CASE_FIXTURE(MergerBench, "times that run in a circle do not lock the merger") {
  settings.enabled = 0x7;
  dut.skip_comparison();
  for (unsigned board = 0; board < 3; ++board) send_some(board, board * (kWrap / 3), 1);
  run(3 * (kTimeout + kMargin));
  CHECK(events().size() + counters.collector.dropped.late_fragment == 3);
}

TEST_CASE_FIXTURE(BegunBench, "a disabled board is not awaited, and can be enabled again") {
  settings.enabled = 0xB;
  send(0, 1000, {1});
  send_some(2, 1000, 20);
  horizon(10, 0xB);
  CHECK(settle() == Events{{1000, {1}}});
  CHECK(counters.intake[2].dropped.disabled_fragment == 1);

  settings.enabled = 0xF;
  run(10);
  begin(10, 0x4);
  send(0, 5000, {2});
  horizon(30, 0xB);
  CHECK(settle().empty());
  send(2, 5000, {1024});
  CHECK(settle().empty());
  settings.enabled = 0xB;
  CHECK(settle() == Events{{5000, {2, 1024}}});
  CHECK(timeouts() == Counts{0, 0, 0, 0});
}

// Time-outs

TEST_CASE_FIXTURE(MergerBench, "boards that never send share one time-out, and are then ignored") {
  begin(0, 0x2);
  send(1, 1000, {512});
  horizon(10, 0x2);
  run(kTimeout);
  CHECK(out.empty());
  CHECK(settle() == Events{{1000, {512}, kMissing}});
  send(1, 5000, {513});
  horizon(30, 0x2);
  CHECK(settle() == Events{{5000, {513}, kMissing}});
  CHECK(timeouts() == Counts{1, 0, 1, 1});
}

TEST_CASE_FIXTURE(BegunBench, "horizons alone start no time-out, and fill no queue") {
  for (unsigned clock = 0; clock < 9000; ++clock) horizon(clock / 2, 0x1);
  send_some(0, 6000 * kClock, 1);
  horizon(7000, 0x1);
  while (!in[0].empty()) run(1);
  run(kTimeout - kMargin);
  send_some(1, 6000 * kClock - 1, 1);
  horizon(7000, 0xE);
  run(kMargin);
  check_merged(events());
  CHECK(timeouts() == Counts{0, 0, 0, 0});
}

TEST_CASE_FIXTURE(BegunBench, "a board may always lag by a little less than the time-out") {
  constexpr unsigned kLag = 5, kPace = (kTimeout - kMargin) / kLag;
  for (unsigned n = 0; n < 20 + kLag; ++n) {
    if (n < 20) send_some(0, n * 10 * kClock, 1), horizon(n * 10 + 5, 0x7);
    if (n >= kLag) send_some(3, (n - kLag) * 10 * kClock, 1), horizon((n - kLag) * 10 + 5, 0x8);
    run(kPace);
  }
  check_merged(settle());
  CHECK(timeouts() == Counts{0, 0, 0, 0});
}

TEST_CASE_FIXTURE(MergerBench, "without horizons, the last events leave after one time-out, with no flag") {
  for (unsigned board = 0; board < kBoards; ++board) send_some(board, 1000, 2);
  for (unsigned board = 0; board < kBoards; ++board) send_some(board, 2000 + 1000 * board, 2);
  run(kTimeout - kMargin);
  CHECK(counters.collector.events == 1);
  run(2 * kMargin);
  check_merged(events());
  CHECK(timeouts() == Counts{1, 1, 1, 1});
}

TEST_CASE_FIXTURE(BegunBench, "a board that returns is awaited again; what it sends late is dropped") {
  horizon(1);
  send(0, 1000, {1});
  horizon(100, 0x7);
  run(kTimeout);
  CHECK(settle() == Events{{1000, {1}, kMissing}});

  send_some(3, 500, 20);
  send(3, 1051, {1600});
  send(3, 1052, {1601});
  CHECK(settle().empty());
  send(0, 101 * kClock, {2});
  horizon(200, 0x7);
  CHECK(settle().empty());
  send(3, 101 * kClock, {1602});
  horizon(200, 0x8);
  CHECK(settle() == Events{{1052, {1601}, kLate}, {101 * kClock, {2, 1602}}});
  CHECK(counters.collector.dropped.late_fragment == 2);
  CHECK(timeouts() == Counts{0, 0, 0, 1});
}

TEST_CASE_FIXTURE(BegunBench, "a board that returns may give the open event an earlier time") {
  settings.enabled = 0x3;
  send(0, 1000, {1});
  horizon(10, 0x1);
  run(kTimeout / 2);
  send(0, 5000, {2});
  send(0, 5020, {3});
  run(kTimeout / 2 + kMargin);
  CHECK(events() == Events{{1000, {1}, kMissing}});
  send(1, 4968, {512});  // would leave out the fragment at 5020
  send(1, 4969, {513});
  run(kMargin);
  horizon(100, 0x3);
  CHECK(settle() == Events{{4969, {2, 3, 513}, kLate}});
  CHECK(counters.collector.dropped.late_fragment == 1);
}

TEST_CASE_FIXTURE(MergerBench, "after a pause of all boards, the first one back waits for the others") {
  for (const uint64_t time : {uint64_t{1000}, uint64_t{1000000}}) {
    for (unsigned board = 0; board < kBoards; ++board) {
      send_some(board, time - board, 2);
      send_some(board, time + 500, 2);
      run(kMargin);
    }
    run(kTimeout + kMargin);
  }
  check_merged(events());
  CHECK(timeouts() == Counts{2, 2, 2, 2});
}

TEST_CASE_FIXTURE(BegunBench, "a board may return after a whole turn of the timestamp") {
  horizon(5000);
  for (const uint64_t clock : {0x1000ULL + 5000, 0x60000000ULL, 0xC0000000ULL, 0x100000000ULL}) {
    send_some(0, clock * kClock, 1);
    horizon(clock + 1, 0x7);
    run(kTimeout + kMargin);
  }
  horizon(6000, 0x7);
  run(kMargin);
  send_some(3, kWrap + 6000 * kClock, 1);
  horizon(7000);
  check_merged(settle(), {kMissing, kMissing, kMissing, kMissing});
}

TEST_CASE_FIXTURE(BegunBench, "a wait ends early rather than hold a board back, and that is counted apart") {
  settings.timeout = 1000000;
  dut.set_stalls(0, 0);
  for (unsigned n = 0; n < 4000; ++n) send_some(1, 1000 * n, 24);
  horizon(20000, 0x2);
  run(merger::kCrowdedWords - 50);
  CHECK(out.empty());
  run(kMargin);
  CHECK_FALSE(out.empty());
  check_merged(settle(), Counts(4000, kMissing));
  CHECK(timeouts() == Counts{0, 0, 0, 0});
  CHECK(Counts(std::begin(counters.cut_short), std::end(counters.cut_short)) == Counts{1, 0, 1, 1});
}

TEST_CASE_FIXTURE(BegunBench, "a blocked output times nobody out") {
  for (unsigned n = 0; n < 5000; ++n) {
    for (unsigned board = 0; board < 2; ++board) send_some(board, 1000 * n + board, 3);
    if (n % 64 == 0) horizon(1000 * n / kClock, 0xC);
  }
  horizon(100000);
  dut.set_stalls(0, 100);
  run(3 * kTimeout);
  dut.set_stalls(0, 0);
  run(15000);
  check_merged(events());
  CHECK(timeouts() == Counts{0, 0, 0, 0});
}

TEST_CASE_FIXTURE(BegunBench, "a reset leaves nothing of an open event") {
  dut.skip_comparison();
  for (unsigned board = 0; board < kBoards; ++board) send_some(board, 9000, 13);
  CHECK(settle().empty());
  dut.reset();
  begin(0);
  send(1, 1000, {512});
  horizon(10);
  CHECK(settle() == Events{{1000, {512}}});
}

// Capacity and rate

TEST_CASE_FIXTURE(BegunBench,
                  "the queues hold the default time-out at 10 MHz, with all 20 hits on one board") {
  constexpr unsigned kPacketClocks = 998, kLagPackets = 31, kPackets = 40;
  settings.timeout = 31250;
  for (unsigned turn = 0; turn < kPackets + kLagPackets; ++turn) {
    for (unsigned n = 0; n < 64 && turn < kPackets; ++n) send_some(0, (256 * turn + 4 * n) * kClock, 20);
    if (turn < kPackets) horizon(256 * (turn + 1), 0x7);
    if (turn >= kLagPackets) horizon(256 * (turn + 1 - kLagPackets), 0x8);
    run(kPacketClocks);
    CHECK(in[0].empty());
  }
  check_merged(events());
  CHECK(timeouts() == Counts{0, 0, 0, 0});
  CHECK(counters.cut_short[3] == 0);
}

double clocks_an_event(Counts (*share)(std::mt19937&)) {
  constexpr unsigned kEvents = 1000;
  std::mt19937 random(3);
  BegunBench bench;
  bench.dut.set_stalls(0, 0);
  for (unsigned n = 1; n <= kEvents; ++n) {
    const Counts hits = share(random);
    for (unsigned board = 0; board < kBoards; ++board) {
      if (hits[board] > 0) bench.send_some(board, 410 * n + random() % 40, hits[board]);
    }
    if (n % 160 == 0) bench.horizon(410 * n / kClock);
  }
  bench.horizon(100000);

  size_t words = 0;
  for (const Event& event : merge(bench.sent, 51)) words += 1 + (event.hits.size() + 7) / 8;
  // The rate is from the first word to the last. Another case holds the latency.
  for (unsigned wait = 0; bench.out.empty() && wait < MergerBench::kMargin; ++wait) bench.run(1);
  unsigned clocks = 1;
  for (; bench.out.size() < words && clocks < 20 * kEvents; ++clocks) bench.run(1);
  bench.check_merged(bench.settle());
  return static_cast<double>(clocks) / kEvents;
}

Counts twenty_at_random(std::mt19937& random) {
  Counts hits(kBoards);
  for (unsigned hit = 0; hit < 20; ++hit) ++hits[random() % kBoards];
  return hits;
}

TEST_CASE("events of 20 hits pass at over 25 MHz, which is 6.25 clocks each") {
  CHECK(clocks_an_event(twenty_at_random) < 4.8);
  CHECK(clocks_an_event([](std::mt19937&) { return Counts{20, 0, 0, 0}; }) < 4.1);
  CHECK(clocks_an_event([](std::mt19937&) { return Counts{9, 9, 1, 1}; }) < 6.1);  // the worst split
}

TEST_CASE("eight hits pass a clock, after one clock for the header") {
  CHECK(clocks_an_event([](std::mt19937&) { return Counts{16, 16, 16, 16}; }) < 9.1);
}

TEST_CASE_FIXTURE(BegunBench, "a lone event leaves soon after the horizon that closes it") {
  dut.set_stalls(0, 0);
  for (unsigned board = 0; board < kBoards; ++board) send_some(board, 1000, 5);
  horizon(10, 0x7);
  CHECK(settle().empty());
  horizon(10, 0x8);
  unsigned clocks = 0;
  for (; out.size() < 4 && clocks < kMargin; ++clocks) run(1);
  report_latency(clocks, "from the closing horizon to a 20-hit event's last word");
  CHECK(clocks <= 47);
  check_merged(settle());
}

}  // namespace
}  // namespace nanet
