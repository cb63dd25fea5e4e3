#include "primitives/primitives.hpp"

#include <random>

#include "common/testbench.hpp"

namespace nanet {
namespace {

using Words = std::vector<unsigned>;
using Packets = std::vector<Words>;

constexpr unsigned kPort = 58914;
constexpr unsigned kDeadline = 2048;

/// The layout is spelled out here, apart from mtp.hpp.
Words packet(unsigned frame, const Words& primitives = {}) {
  const unsigned count = primitives.size();
  Words words = {0x1C000000 | frame, 0x07000000 | count << 16 | (count ? 12 + 4 * count : 8)};
  if (count) words.push_back(frame);
  words.insert(words.end(), primitives.begin(), primitives.end());
  return words;
}

/// Of an event that is accepted with no menu.
Decision result(unsigned timestamp, unsigned fine = 0, unsigned rings = 0, unsigned electrons = 0) {
  return {{0, {timestamp, fine, 0, false, rings, {}}, 1, {0, 0, 0, 0}},
          electrons,
          0,
          Route::kThroughRingFinder,
          true};
}

Decision of_menu(unsigned timestamp, unsigned enabled, unsigned fired, unsigned rings = 0,
                 unsigned electrons = 0) {
  Decision decision = result(timestamp, 0, rings, electrons);
  decision.enabled = enabled;
  decision.record.lines = fired;
  return decision;
}

struct Bench {
  Dut<Primitives> dut;
  hls::stream<Decision> results;
  hls::stream<RingRecord> passed_on;
  hls::stream<PayloadBeat> datagrams;
  MergerProgress progress = {0, false, 0, 0, 0};
  BurstClock clock = {0, 0, 0, false, 0, BurstPhase::kIdle, 0, 0, false};
  PrimitiveSettings settings = after_reset<PrimitiveSettings>([](auto& s) {
    s.port = kPort;
    s.sub_id = 7;
    s.deadline = kDeadline;
  });
  Epoch settled = 0;
  PrimitiveCounters counters = {};
  size_t events = 0, events_passed_on = 0;

  ~Bench() {
    const PrimitiveFramerDrops& dropped = counters.framer.dropped;
    CHECK(events_passed_on == events);
    CHECK(counters.encoder.primitives ==
          counters.sender.primitives + counters.sender.dropped.overdue_primitive + dropped.late_primitive +
              dropped.stray_primitive + dropped.surplus_primitive + dropped.blocked_primitive);
  }

  void run(size_t cycles = 300) {
    for (size_t i = 0; i < cycles; ++i) {
      dut.step(results, passed_on, datagrams, progress, clock, settings, settled, counters);
    }
    events_passed_on += drain(passed_on).size();
  }

  void start(unsigned time = 0) {
    clock = {time,
             time,
             time,
             true,
             clock.run + 1,
             BurstPhase::kRunning,
             clock.starts + 1,
             clock.epoch,
             clock.follows_data};
    progress.known = false;
    ++progress.run;
    run();
  }

  void reach(unsigned time) {
    clock.now = time;
    if (clock.phase == BurstPhase::kRunning) clock.end = time;
    run();
  }

  void add(const Decision& event) {
    results.write(event);
    ++progress.events;
    events += event.kept;
  }

  void merged_until(unsigned time) {
    progress.time = time;
    progress.known = true;
    run();
  }

  void finish() {
    run();
    clock.phase = BurstPhase::kIdle;
    run(1000);
  }

  Packets sent() {
    Packets packets;
    Words words;
    for (const PayloadBeat& beat : drain(datagrams)) {
      CHECK(beat.port == kPort);
      CHECK((beat.keep == 0xFF || (beat.keep == 0x0F && beat.last && beat.data >> 32 == 0)));
      words.push_back(beat.data.to_uint());
      if (beat.keep == 0xFF) words.push_back((beat.data >> 32).to_uint());
      if (beat.last) packets.push_back(std::exchange(words, {}));
    }
    CHECK(words.empty());
    return packets;
  }
};

TEST_CASE_FIXTURE(Bench, "each frame of a burst is one packet, and an empty one is a bare header") {
  start();
  reach(1000);
  add(result(0x005, 0x11));
  add(result(0x0FF, 0xFF));
  add(result(0x200, 0x00));
  finish();
  CHECK(sent() ==
        Packets{packet(0, {0x40000511, 0x4000FFFF}), packet(1), packet(2, {0x40000000}), packet(3)});
  CHECK(counters.sender.frames == 4);
}

TEST_CASE_FIXTURE(Bench, "the id counts rings and electron-like rings, and marks cut and flagged events") {
  start();
  reach(256);
  add(result(1, 0, 4, 2));
  add(result(2, 0, 7, 7));
  Decision cut = result(3, 0, 1), flagged = result(4);
  cut.record.found.cut = true;
  flagged.record.found.flags = 0x8000;
  add(cut);
  add(flagged);
  finish();
  CHECK(sent() == Packets{packet(0, {0x40240100, 0x40770200, 0x41010300, 0x42000400})});
}

TEST_CASE_FIXTURE(Bench, "only an accepted event makes a primitive, and only a kept one goes to the host") {
  start();
  reach(256);
  Decision withheld = of_menu(2, 1, 0);
  withheld.kept = false;
  add(of_menu(1, 1, 0));
  add(withheld);
  add(of_menu(3, 1, 1));
  finish();
  CHECK(sent() == Packets{packet(0, {0x44000300})});
  CHECK(events_passed_on == 2);
}

TEST_CASE_FIXTURE(Bench, "each line has its bit of the id, and none has bit 15") {
  start();
  reach(256);
  for (unsigned line = 0; line < 8; ++line) add(of_menu(line, 0xFF, 1U << line));
  finish();
  CHECK(sent() == Packets{packet(0, {0x44000000, 0x48000100, 0x50000200, 0x60000300, 0x40080400, 0x40800500,
                                     0x40400600, 0x40040700})});
}

TEST_CASE_FIXTURE(Bench, "a count stops at 3 only while the line that takes its top bit is enabled") {
  start();
  reach(256);
  for (const unsigned enabled : {0x3F, 0x41, 0x81}) add(of_menu(0, enabled, 1, 6, 4));
  finish();
  CHECK(sent() == Packets{packet(0, {0x44460000, 0x44360000, 0x44430000})});
}

TEST_CASE_FIXTURE(Bench, "nothing is sent until a port is set") {
  settings.port = 0;
  start();
  add(result(1));
  reach(10000);
  finish();
  CHECK(sent().empty());
  CHECK(counters.framer.dropped.blocked_frame == 0);
}

TEST_CASE_FIXTURE(Bench, "the offset carries from fine time into frames, either way and across the wrap") {
  clock.follows_data = true;
  SUBCASE("forward") {
    settings.offset = 0x10081;
    start(0xFFFFFE00);
    reach(0xFFFFFF00);
    add(result(0xFFFFFEFF, 0x7E));
    add(result(0xFFFFFEFF, 0x7F));
    finish();
    CHECK(sent() == Packets{packet(0xFFFFFF, {0x4000FFFF}), packet(0, {0x40000000})});
  }
  SUBCASE("back") {
    settings.offset = -1;
    start();
    reach(256);
    add(result(0, 0));
    add(result(0, 1));
    finish();
    CHECK(sent() == Packets{packet(0xFFFFFF, {0x4000FFFF}), packet(0, {0x40000000})});
  }
}

TEST_CASE_FIXTURE(Bench, "by the experiment's clock, a burst's first packet is frame 0 whatever the offset") {
  const auto burst = [this](int offset) {
    settings.offset = offset;
    start();
    reach(256);
    add(result(0, 0));
    add(result(0, 1));
    finish();
    return sent();
  };
  CHECK(burst(0x20000) == Packets{packet(0), packet(1), packet(2, {0x40000000, 0x40000001})});
  CHECK(burst(-1) == Packets{packet(0, {0x40000000})});
  CHECK(counters.framer.dropped.late_primitive == 1);
}

TEST_CASE_FIXTURE(Bench, "a frame leaves once the merger has passed it and its events have come") {
  start();
  reach(600);
  ++progress.events;  // still in the ring finder
  merged_until(512);
  CHECK(sent().empty());
  --progress.events;
  add(result(300));
  run();
  CHECK(sent() == Packets{packet(0), packet(1, {0x40002C00})});
}

TEST_CASE_FIXTURE(Bench, "an epoch settles when its events have come, or gone another way") {
  progress.events = 3;
  progress.epoch = 1;
  run();
  for (const Route route : {Route::kDropped, Route::kPastRingFinder}) {
    Decision elsewhere = result(0);
    elsewhere.route = route;
    results.write(elsewhere);
  }
  run();
  CHECK(settled == 0);
  results.write(result(0));
  ++events;
  run();
  CHECK(settled == 1);
}

TEST_CASE_FIXTURE(Bench, "a frame is closed at its deadline, and what misses it is counted as late") {
  start();
  add(result(10));
  reach(256 + kDeadline - 1);
  CHECK(sent().empty());
  reach(256 + kDeadline);
  CHECK(sent() == Packets{packet(0, {0x40000A00})});
  add(result(255));
  add(result(256));
  finish();
  CHECK(sent().at(0) == packet(1, {0x40000000}));
  CHECK(counters.framer.dropped.late_primitive == 1);
}

TEST_CASE_FIXTURE(Bench, "primitives outside the burst are counted, and close no frame") {
  add(result(5));
  run();
  start();
  reach(100);
  add(result(1000000));
  add(result(20));
  run();
  clock.phase = BurstPhase::kDraining;
  run();
  add(result(256));
  merged_until(5000);
  finish();
  CHECK(sent() == Packets{packet(0, {0x40001400})});
  CHECK(counters.framer.dropped.stray_primitive == 3);
}

TEST_CASE_FIXTURE(Bench, "a new run of the data sends the open frame, and begins at its own first") {
  clock.follows_data = true;
  start(0x5000);
  add(result(0x5001));
  reach(0x5010);
  add(result(7));
  dut.skip_comparison();
  run(12);  // ahead of the news
  start();
  reach(10);
  finish();
  CHECK(sent() == Packets{packet(0x50, {0x40000100}), packet(0, {0x40000700})});
}

TEST_CASE_FIXTURE(Bench, "what is left of a burst that a start cuts short is not sent in the next") {
  start();
  add(result(3));  // in the open frame
  run();
  ++progress.events;
  ++clock.epoch;
  start();
  --progress.events;
  add(result(5000));
  progress.epoch = clock.epoch;
  reach(100);
  add(result(9));
  finish();
  CHECK(sent() == Packets{packet(0, {0x40000900})});
  CHECK(counters.framer.dropped.stray_primitive == 1);
  CHECK(counters.sender.dropped.overdue_frame == 1);
}

TEST_CASE_FIXTURE(Bench, "every frame of a burst that a start cuts short is sent or counted") {
  start();
  reach(20 * 256);
  add(result(12 * 256));
  run();
  start();
  CHECK(sent().size() == 12);
  CHECK(counters.sender.dropped.overdue_frame == 1);
  CHECK(counters.framer.dropped.blocked_frame == 7);
}

TEST_CASE_FIXTURE(Bench, "a change of offset between bursts sends nothing") {
  start();
  reach(256);
  finish();
  settings.offset = 1 << 20;
  run();
  CHECK(sent() == Packets{packet(0)});
}

TEST_CASE_FIXTURE(Bench,
                  "a clock that follows the data makes nothing late, and only a long lull is left out") {
  dut.skip_comparison();  // a stalled RTL would see the clock move before the event is announced
  dut.set_stalls(0, 0);
  clock.follows_data = true;
  start();
  Packets expected;
  for (const unsigned frame : {0, 200, 100000}) {
    ++progress.events;  // the clock runs on while the event is in the ring finder
    run(4);
    reach(256 * frame + 4 * kDeadline);
    --progress.events;
    add(result(256 * frame + 1));
    run(2000);
    const unsigned first = frame == 200 ? expected.size() : frame;
    for (unsigned n = first; n < frame + 24; ++n)
      expected.push_back(n == frame ? packet(n, {0x40000100}) : packet(n));
  }
  CHECK(sent() == expected);
  CHECK(counters.framer.leaps == 1);
}

TEST_CASE_FIXTURE(Bench, "a frame holds 255 primitives") {
  start();
  reach(256);
  Words expected;
  for (unsigned i = 0; i < 300; ++i) {
    add(result(i / 2, i % 2));
    if (i < 255) expected.push_back(0x40000000 | i / 2 << 8 | i % 2);
  }
  run(3000);
  finish();
  CHECK(sent() == Packets{packet(0, expected)});
  CHECK(counters.framer.dropped.surplus_primitive == 45);
}

TEST_CASE_FIXTURE(Bench, "a blocked link holds no result back, and gets every frame's header afterwards" *
                             doctest::skip(!kOnRtl)) {
  dut.skip_comparison();
  dut.never_stall("passed_on");
  dut.set_stalls(0, 100);
  start();
  constexpr unsigned kFrames = 700;
  for (unsigned frame = 0; frame < kFrames; ++frame) {
    for (unsigned i = 0; (frame < 100 || frame == 600) && i < 20; ++i) add(result(256 * frame + i));
    reach(256 * (frame + 1));
    CHECK(results.empty());
  }
  CHECK(counters.framer.dropped.blocked_primitive > 900);
  dut.set_stalls(0, 0);
  SUBCASE("in the same burst") {
    run(4000);
    add(result(256 * kFrames - 1));
    finish();
    const Packets packets = sent();
    REQUIRE(packets.size() == kFrames);
    CHECK(packets[0].size() == 3 + 20);  // it was on its way
    for (unsigned frame = 1; frame < kFrames - 1; ++frame) CHECK(packets[frame] == packet(frame));
    CHECK(packets.back() == packet(kFrames - 1, {0x4000FF00}));
    CHECK(counters.framer.dropped.blocked_frame + counters.sender.dropped.overdue_frame == 0);
  }
  SUBCASE("but none in the next") {
    dut.set_stalls(0, 100);
    start();
    dut.set_stalls(0, 0);
    run(4000);
    reach(256);
    finish();
    const Packets packets = sent();
    REQUIRE(packets.size() == 2);
    CHECK(packets[1] == packet(0));
    CHECK(counters.framer.dropped.blocked_frame > 100);
    CHECK(counters.framer.dropped.blocked_frame + counters.sender.dropped.overdue_frame == kFrames - 1);
  }
}

TEST_CASE_FIXTURE(Bench, "it keeps up with a result every three clocks") {
  dut.set_stalls(0, 0);
  start();
  std::mt19937 random(1);
  std::vector<Words> frames(40);
  for (unsigned time = 0; time < 256 * frames.size(); time += 1 + random() % 3) {
    add(result(time));
    frames[time / 256].push_back(0x40000000 | time % 256 << 8);
  }
  settings.deadline = 20000;
  clock.now = clock.end = 256 * frames.size();
  run(3 * events);
  CHECK(results.empty());
  finish();
  Packets expected;
  for (const Words& primitives : frames) expected.push_back(packet(expected.size(), primitives));
  CHECK(sent() == expected);
}

TEST_CASE_FIXTURE(Bench, "a frame starts within 16 clocks of the result that completes it") {
  dut.set_stalls(0, 0);
  start();
  reach(300);
  add(result(256));
  unsigned clocks = 0;
  for (; datagrams.empty() && clocks < 100; ++clocks) run(1);
  CHECK(clocks <= 16);
  report_latency(clocks, "from a later frame's result to a frame's first beat");
  finish();
  CHECK(sent().size() == 2);
}

}  // namespace
}  // namespace nanet
