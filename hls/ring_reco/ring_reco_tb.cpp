#include "ring_reco/ring_reco.hpp"

#include <cmath>
#include <fstream>
#include <random>

#include "common/testbench.hpp"
#include "ring_reco/ring_bench.hpp"

namespace nanet {
namespace {

using ring::Channels;
using ring::numbers;

constexpr double kTurn = 6.283185307179586;

struct CircleMm {
  double x, y, r;
};

Channels operator+(Channels a, const Channels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

void check_ring(const Ring& ring, CircleMm circle, int hits, double tolerance_mm = 0.3) {
  CHECK(std::abs(ring.x.to_double() / kUnitsPerMm - circle.x) <= tolerance_mm);
  CHECK(std::abs(ring.y.to_double() / kUnitsPerMm - circle.y) <= tolerance_mm);
  CHECK(std::abs(ring.r.to_double() / kUnitsPerMm - circle.r) <= tolerance_mm);
  CHECK(ring.hits.to_int() == hits);
}

/// The finder, with tubes wherever a test wants them.
struct Bench {
  Dut<RingReco> dut;
  hls::stream<EventWord> events;
  hls::stream<Tube> geometry;
  hls::stream<RingEvent> rings;
  RingSettings settings = {5, 360, 820, 88, 44, -440, 0, 200};
  RingCounters counters = {};
  unsigned tubes = 0;
  int clocks = 0;

  void step(int count = 1) {
    for (int i = 0; i < count; ++i) dut.step(events, geometry, rings, settings, counters);
    clocks += count;
  }

  void place(unsigned channel, double x_mm, double y_mm) {
    geometry.write({channel, std::lround(x_mm * kUnitsPerMm), std::lround(y_mm * kUnitsPerMm), true});
  }

  unsigned tube(double x_mm, double y_mm) {
    place(tubes, x_mm, y_mm);
    return tubes++;
  }

  /// Tubes spread evenly along an arc, by turns outside and inside it by `zigzag_mm`.
  Channels arc(CircleMm circle, int count, double turns = 1, double zigzag_mm = 0) {
    Channels hits;
    for (int i = 0; i < count; ++i) {
      const double angle = 0.3 + kTurn * turns * i / count;
      const double r = circle.r + (i % 2 ? -zigzag_mm : zigzag_mm);
      hits.push_back(tube(circle.x + r * std::cos(angle), circle.y + r * std::sin(angle)));
    }
    return hits;
  }

  void load() {
    if (geometry.empty()) return;
    for (int i = 0; i < 20000 && !geometry.empty(); ++i) step();
    REQUIRE(geometry.empty());
    step(50);
  }

  std::vector<RingEvent> results(size_t count) {
    const int limit = clocks + 3000 + 300 * static_cast<int>(count);
    while (rings.size() < count && clocks < limit) step();
    REQUIRE(rings.size() == count);
    return drain(rings);
  }

  std::vector<RingEvent> find_all(const std::vector<Channels>& burst) {
    load();
    clocks = 0;
    for (const Channels& hits : burst) ring::send_event(events, hits);
    return results(burst.size());
  }

  RingEvent find(const Channels& hits) { return find_all({hits})[0]; }

  /// Events of up to four rings and some noise, with 25 hits on average.
  std::vector<Channels> busy_events(int count) {
    std::mt19937 random(1);
    const auto between = [&](int low, int high) {
      return low + static_cast<int>(random() % (high - low + 1));
    };
    std::vector<Channels> shapes;
    shapes.reserve(40);
    for (int i = 0; i < 40; ++i) {
      const int x = between(-230, 10), y = between(-120, 120), r = between(140, 190);
      shapes.push_back(arc({1. * x, 1. * y, 1. * r}, between(8, 16), 1, 3));
    }
    std::vector<Channels> burst(count);
    for (Channels& hits : burst) {
      for (int left = between(0, 4); left > 0; --left) hits = hits + shapes[between(0, 39)];
      for (int left = between(0, 3); left > 0; --left) hits.push_back(random() % tubes);
    }
    return burst;
  }

  ~Bench() { step(50); }  // so that the counters settle
};

constexpr CircleMm kRing = {-90.5, 31.25, 180};

TEST_CASE_FIXTURE(Bench, "a ring of any number of hits is fitted to a third of a millimetre") {
  for (int count : {5, 7, 8, 9, 15, 16, 17, 33, 63, 64}) {
    CAPTURE(count);
    const RingEvent event = find(arc(kRing, count));
    REQUIRE(event.count == 1);
    check_ring(event.rings[0], kRing, count);
    CHECK(event.rings[0].quality <= 4);
    CHECK_FALSE(event.cut);
  }
}

TEST_CASE_FIXTURE(Bench, "rings are found all over the grid, at every radius, and from half an arc") {
  for (CircleMm circle : {CircleMm{-280, -170, 100}, {60, 170, 200}, {-280, 160, 150}, {55, -165, 125}}) {
    const RingEvent event = find(arc(circle, 12));
    REQUIRE(event.count == 1);
    check_ring(event.rings[0], circle, 12);
  }
  const RingEvent half = find(arc(kRing, 10, 0.5));
  REQUIRE(half.count == 1);
  check_ring(half.rings[0], kRing, 10, 0.5);
}

TEST_CASE_FIXTURE(Bench, "the quality is the mean distance of the hits from the ring") {
  const RingEvent event = find(arc(kRing, 16, 1, 5));
  REQUIRE(event.count == 1);
  CHECK(std::abs(event.rings[0].quality.to_int() - 5 * kQualityUnitsPerMm) <= 2);
}

TEST_CASE_FIXTURE(Bench, "rings are peeled off from the brightest, and the fifth is left") {
  settings.grid_x = 0;
  settings.grid_pitch = 400;
  const CircleMm circles[] = {
      {-255, -245, 120}, {245, 255, 130}, {-245, 255, 125}, {255, -245, 130}, {50, 50, 110}};
  const int counts[] = {20, 15, 11, 8, 6};
  Channels hits;
  settings.seed_band = 127;
  for (int i = 0; i < 5; ++i) {
    CAPTURE(i);
    hits = arc(circles[i], counts[i]) + hits;
    const RingEvent event = find(hits);
    REQUIRE(event.count == std::min(i + 1, 4));
    for (unsigned k = 0; k < event.count; ++k) check_ring(event.rings[k], circles[k], counts[k]);
  }
}

TEST_CASE_FIXTURE(Bench, "every event gives one result with its header's fields, and unused rings are zero") {
  const Channels hits = arc(kRing, 12);
  load();
  ring::send_event(events, hits, 0xFFFFFFFF, 255, 0x8001);
  ring::send_event(events, {}, 7, 8, 9);
  ring::send_event(events, {0}, 0x12345678);
  const auto found = results(3);
  CHECK((found[0].timestamp == 0xFFFFFFFF && found[0].fine == 255 && found[0].flags == 0x8001));
  CHECK((found[1].timestamp == 7 && found[1].fine == 8 && found[1].flags == 9));
  CHECK(found[2].timestamp == 0x12345678);
  CHECK((found[0].count == 1 && found[1].count == 0 && found[2].count == 0));
  for (const RingEvent& event : found) {
    for (unsigned i = event.count; i < kMaxRings; ++i) {
      check_ring(event.rings[i], {0, 0, 0}, 0, 0);
      CHECK(event.rings[i].quality == 0);
    }
  }
  step(50);
  CHECK((counters.input.events == 3 && counters.output.events == 3 && counters.output.rings == 1));
}

TEST_CASE_FIXTURE(Bench, "an event of more than 64 hits is thinned evenly, and marked") {
  const CircleMm small = {-90, 30, 100};
  const Channels hits = arc(kRing, 170) + arc(small, 85);
  const RingEvent longest = find(hits);
  CHECK(longest.cut);
  REQUIRE(longest.count == 2);
  check_ring(longest.rings[0], kRing, 42);
  check_ring(longest.rings[1], small, 22);

  const RingEvent just_over = find(arc(kRing, 65));
  CHECK(just_over.cut);
  check_ring(just_over.rings[0], kRing, 64);
  step(50);
  CHECK(counters.input.cut_events == 2);
}

TEST_CASE_FIXTURE(Bench, "unmapped hits are ignored and counted") {
  const Channels hits = arc(kRing, 10);
  // Neither a write nor a hit beyond the table may land on the channel with the same low bits.
  place(kChannels + hits[1], 0, 0);
  const RingEvent event = find(Channels{kChannels + hits[0], 2047, 2047, 0xFFFF} + hits);
  REQUIRE(event.count == 1);
  check_ring(event.rings[0], kRing, 10);

  geometry.write({hits[0], 0, 0, false});
  check_ring(find(hits).rings[0], kRing, 9);
  CHECK(find(Channels(255, 2047)).count == 0);
  step(50);
  CHECK(counters.table.unmapped_hits == 4 + 1 + 64);
  CHECK(counters.table.repeated_hits == 0);
  CHECK(counters.table.refused_tubes == 1);
}

TEST_CASE_FIXTURE(Bench, "a repeated channel counts once") {
  const Channels three = arc(kRing, 3), many = arc(kRing, 32);
  CHECK(find(three + three + three + three).count == 0);
  CHECK(find(Channels(64, 0)).count == 0);
  check_ring(find(many + Channels(many.rbegin(), many.rend())).rings[0], kRing, 32);
  check_ring(find(many).rings[0], kRing, 32);
  step(50);
  CHECK(counters.table.repeated_hits == 9 + 63 + 32);
}

TEST_CASE_FIXTURE(Bench, "lines and spots are not rings, whatever the settings") {
  std::vector<Channels> burst;
  for (int direction = 0; direction < 12; ++direction) {
    const double dx = std::cos(kTurn * direction / 24), dy = std::sin(kTurn * direction / 24);
    for (double zigzag : {0, 4}) {
      Channels line;
      for (int i = -12; i <= 12; ++i) {
        const double across = i % 2 ? zigzag : -zigzag;
        line.push_back(tube(-110 + 18 * i * dx - across * dy, 18 * i * dy + across * dx));
      }
      burst.push_back(line);
    }
  }
  burst.push_back(arc({-100, 100, 0}, 64));
  burst.push_back(arc({-100, 100, 2}, 30) + arc({-100, -100, 2}, 30));
  for (const RingEvent& event : find_all(burst)) CHECK(event.count == 0);
  settings = {0, 0, 1023, 127, 127, -440, 0, 200};
  for (const RingEvent& event : find_all(burst)) CHECK(event.count == 0);
}

TEST_CASE_FIXTURE(Bench, "the largest sums, in the corners of the plane, do not overflow") {
  for (int side : {-1, 1}) {
    const CircleMm circle = {745. * side, -745. * side, 245};
    settings = {5, 0, 1023, 127, 127, 3000 * side, -3000 * side, 200};
    const RingEvent event = find(arc(circle, 64, 1, 10));
    REQUIRE(event.count == 1);
    check_ring(event.rings[0], circle, 64, 0.5);

    const Channels corners = {tube(-1024, -1024), tube(1023.75, 1023.75), tube(-1024, 1023.75)};
    check_ring(find(corners + arc(circle, 9)).rings[0], circle, 9);
  }
}

TEST_CASE_FIXTURE(Bench, "the thresholds include their limits") {
  const Channels hits = arc({-100, 0, 150}, 8);
  settings.min_hits = 8;
  settings.min_radius = settings.max_radius = 600;
  CHECK(find(hits).count == 1);
  settings.min_hits = 9;
  CHECK(find(hits).count == 0);
  settings.min_hits = 8;
  settings.min_radius = settings.max_radius = 601;
  CHECK(find(hits).count == 0);
  settings.min_radius = settings.max_radius = 599;
  CHECK(find(hits).count == 0);
}

TEST_CASE_FIXTURE(Bench, "the band decides which hits a ring takes") {
  const Channels hits = arc(kRing, 24) + arc({kRing.x, kRing.y, kRing.r + 18}, 2);
  check_ring(find(hits).rings[0], kRing, 24);
  settings.band = 20 * kUnitsPerMm;
  CHECK(find(hits).rings[0].hits == 26);
}

TEST_CASE_FIXTURE(Bench, "an event whose length disagrees with its header does not disturb the next") {
  const Channels hits = arc(kRing, 12);
  load();
  events.write({m2egp::pack({0, 0, 200, {0, 0, 0, 0}, 0}), true});
  events.write({m2egp::pack({0, 0, 64, {0, 0, 0, 0}, 0}), false});
  for (int word = 0; word < 70; ++word) events.write({0, word == 69});
  ring::send_event(events, hits);
  const auto found = results(3);
  CHECK((found[0].count == 0 && found[1].count == 0));
  check_ring(found[2].rings[0], kRing, 12);
}

TEST_CASE_FIXTURE(Bench, "results keep their order and values in a crowd, and behind a blocked output") {
  const auto kinds = busy_events(23);
  std::vector<std::vector<int>> alone;
  alone.reserve(kinds.size());
  for (const Channels& hits : kinds) alone.push_back(numbers(find(hits)));

  constexpr unsigned kCrowd = 5 * ring::kSlots;
  for (unsigned i = 0; i < kCrowd; ++i) ring::send_event(events, kinds[i % kinds.size()], i);
  dut.set_stalls(0, 100);
  step(10000);
  if (kOnRtl) CHECK_FALSE(events.empty());
  dut.set_stalls(30, 90);
  const auto found = results(kCrowd);
  for (unsigned i = 0; i < kCrowd; ++i) {
    CHECK(found[i].timestamp == i);
    CHECK(numbers(found[i]) == alone[i % kinds.size()]);
  }
}

TEST_CASE_FIXTURE(Bench, "every slot can hold a longest event at once") {
  const Channels hits =
      arc({-110, 0, 200}, 16) + arc({-110, 0, 165}, 16) + arc({-110, 0, 130}, 16) + arc({-110, 0, 95}, 16);
  const std::vector<int> alone = numbers(find(hits));
  REQUIRE(alone.size() >= 3 * 5);
  dut.set_stalls(0, 0);
  for (const RingEvent& event : find_all(std::vector<Channels>(2 * ring::kSlots, hits))) {
    CHECK(numbers(event) == alone);
  }
}

TEST_CASE_FIXTURE(Bench, "a reset in mid-event leaves nothing behind") {
  dut.skip_comparison();
  const Channels hits = arc(kRing, 20);
  load();
  ring::send_event(events, hits);
  events.write({m2egp::pack({0, 0, 16, {0, 0, 0, 0}, 0}), false});
  events.write({0, false});
  dut.set_stalls(0, 0);
  step(12);
  REQUIRE(events.empty());
  dut.reset();
  tubes = 0;
  const RingEvent event = find(arc(kRing, 9));
  REQUIRE(event.count == 1);
  check_ring(event.rings[0], kRing, 9);
  step(1000);
  CHECK((rings.empty() && counters.input.events == 1 && counters.table.repeated_hits == 0));
}

TEST_CASE_FIXTURE(Bench, "a lone ring takes under 3 microseconds") {
  dut.set_stalls(0, 0);
  REQUIRE(find(arc(kRing, 13)).count == 1);
  report_latency(clocks, "from a lone ring's header to its result");
  CHECK(clocks < 468);
}

TEST_CASE_FIXTURE(Bench, "events of 25 hits take under 80 clocks each") {
  dut.set_stalls(0, 0);
  const auto burst = busy_events(500);
  size_t hits = 0;
  for (const Channels& event : burst) hits += event.size();
  REQUIRE(hits >= 25 * burst.size());
  find_all(burst);
  MESSAGE("clocks a busy event: ", clocks / 500.);
  CHECK(clocks < 80 * 500);
}

TEST_CASE_FIXTURE(Bench, "NA62's published events take under 80 clocks each") {
  const std::string here = __FILE__;
  const std::string folder = here.substr(0, here.rfind('/')) + "/../../../shared/rich/";
  std::ifstream map(folder + "na62_pmt_map.csv"), file(folder + "na62_events.m2egp", std::ios::binary);
  if (!map || !file) {
    MESSAGE("skipped: NA62's map and events are not in ", folder);
    return;
  }
  std::string title;
  map >> title;
  unsigned channel = 0;
  double x = 0, y = 0;
  for (char comma = 0; map >> channel >> comma >> x >> comma >> y;) place(channel, x, y);
  dut.set_stalls(0, 0);
  load();

  const std::vector<unsigned char> bytes(std::istreambuf_iterator<char>(file), {});
  constexpr int kRepeats = 8, kEvents = 64 * kRepeats;
  for (int repeat = 0, words_left = -1; repeat < kRepeats; ++repeat) {
    for (size_t at = 0; at + 16 <= bytes.size(); at += 16, --words_left) {
      ap_uint<128> word = 0;
      for (int byte = 0; byte < 16; ++byte) word(8 * byte + 7, 8 * byte) = bytes[at + byte];
      if (words_left < 0) words_left = (m2egp::unpack(word).hits + kHitsPerWord - 1) / kHitsPerWord;
      events.write({word, words_left == 0});
    }
  }
  clocks = 0;
  results(kEvents);
  MESSAGE("clocks a published event: ", 1. * clocks / kEvents);
  CHECK(clocks < 80 * kEvents);
  CHECK(counters.output.rings > kEvents);
}

}  // namespace
}  // namespace nanet
