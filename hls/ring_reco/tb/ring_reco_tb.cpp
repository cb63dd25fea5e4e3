#include "ring_reco/ring_reco.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <type_traits>

#include "ring_reco/tb/ring_fixture.hpp"

namespace nanet {
namespace ring {
namespace {

constexpr bool kHistogram = std::is_same<RingReco, HistogramRingReco>::value;
constexpr CircleMm kRing = {-90.5, 31.25, 180};

/// The rates in the tests' names are those of 16 triplet engines. The histogram must reach 2 MHz.
double clocks_allowed(double with_16_engines) {
  return kHistogram ? 80 : with_16_engines * 16 / NANET_TRIPLET_ENGINES;
}

double apart(const Ring& ring, CircleMm circle) {
  return std::hypot(ring.x.to_double() / kUnitsPerMm - circle.x, ring.y.to_double() / kUnitsPerMm - circle.y);
}

/// Any radius, and the same width for every band.
RingSettings open_settings(int band) {
  RingSettings settings = RingSettings::after_reset();
  settings.min_radius = 0;
  settings.max_radius = 1023;
  settings.seed_band = settings.band = settings.grid_band = band;
  return settings;
}

double mean_hits(const std::vector<Channels>& burst) {
  double hits = 0;
  for (const Channels& event : burst) hits += static_cast<double>(event.size());
  return hits / static_cast<double>(burst.size());
}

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

TEST_CASE_FIXTURE(Bench, "seven rings are found, and the eighth is left") {
  settings.grid_x = 0;
  settings.grid_pitch = 500;
  settings.grid_band = 127;
  settings.effort = 7;
  const CircleMm circles[] = {{-437, -437, 120}, {437, 437, 130}, {-437, 437, 125}, {437, -437, 130},
                              {62, 62, 110},     {-437, 62, 115}, {437, -62, 120},  {-62, -437, 110}};
  const int counts[] = {12, 9, 8, 8, 7, 7, 7, 6};
  Channels hits;
  for (int i = 0; i < 8; ++i) {
    CAPTURE(i);
    hits = arc(circles[i], counts[i]) + hits;
    const RingEvent event = find(hits);
    REQUIRE(event.count == std::min(i + 1, 7));
    for (unsigned k = 0; k < event.count; ++k) {
      const auto nearer = [&](const Ring& a, const Ring& b) {
        return apart(a, circles[k]) < apart(b, circles[k]);
      };
      check_ring(*std::min_element(event.rings, event.rings + event.count.to_int(), nearer), circles[k],
                 counts[k]);
    }
    check_ring(event.rings[0], circles[0], counts[0]);
  }
}

TEST_CASE_FIXTURE(Bench, "a hit where two rings cross goes to the nearer, though that is the fainter" *
                             doctest::skip(kHistogram)) {
  const CircleMm bright = {-200, 0, 180}, faint = {168, 0, 180};
  const Channels between = {tube(-12, 0)};  // 8 mm outside the bright ring
  const RingEvent event = find(arc(bright, 12) + arc(faint, 6, 0.9) + between);
  REQUIRE(event.count == 2);
  check_ring(event.rings[0], bright, 12);
  check_ring(event.rings[1], faint, 7);
}

TEST_CASE_FIXTURE(Bench, "a bright ring with a wide spread stays one ring") {
  const RingEvent event = find(arc(kRing, 48) + arc({kRing.x, kRing.y, kRing.r + 8}, 8, 0.97) +
                               arc({kRing.x, kRing.y, kRing.r - 8}, 8, 0.94));
  REQUIRE(event.count == 1);
  check_ring(event.rings[0], kRing, 64, 0.6);
}

TEST_CASE_FIXTURE(Bench, "an unlikely radius costs hits, but NA62's radii bind only NA62" *
                             doctest::skip(kHistogram)) {
  settings.min_hits = 6;
  settings.band = 20 * kUnitsPerMm;
  // Five hits on the circle, and one 16 mm inside it: a gain of 36.
  const Channels on_small = arc({-90, 30, 100}, 5) + Channels{tube(-174, 30)};
  const Channels on_large = arc({-90, 30, 202}, 5) + Channels{tube(-276, 30)};
  const auto rings_in_each = [&] {
    return std::vector<int>{find(on_small).count.to_int(), find(on_large).count.to_int()};
  };
  CHECK(rings_in_each() == std::vector<int>{1, 0});
  CHECK(find(arc({-90, 30, 202}, 6)).count == 1);
  settings.max_radius = 210 * kUnitsPerMm;
  CHECK(rings_in_each() == std::vector<int>{1, 1});
  settings.likely_max_radius = 150 * kUnitsPerMm;
  CHECK(rings_in_each() == std::vector<int>{1, 0});
  settings.likely_min_radius = 140 * kUnitsPerMm;
  settings.small_cost = 200;
  settings.large_cost = 0;
  CHECK(rings_in_each() == std::vector<int>{0, 1});
  settings.ring_cost = 6 * kFullWeight;
  CHECK(rings_in_each() == std::vector<int>{0, 0});
}

TEST_CASE_FIXTURE(Bench, "every event gives one result with its header's fields, and unused rings are zero") {
  const Channels hits = arc(kRing, 12);
  load();
  send_event(events, hits, 0xFFFFFFFF, 255, 0x8001);
  send_event(events, {}, 7, 8, 9);
  send_event(events, {0}, 0x12345678);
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

TEST_CASE_FIXTURE(Bench, "a repeat is seen however far behind it comes, but not across events") {
  const Channels hits = arc(kRing, 63);
  std::vector<Channels> burst(hits.size(), hits);
  for (int gap = 1; gap <= 63; ++gap) burst[gap - 1].insert(burst[gap - 1].begin() + gap, hits[0]);
  for (const RingEvent& event : find_all(burst)) check_ring(event.rings[0], kRing, 63);
  step(50);
  CHECK(counters.table.repeated_hits == 63);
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
  settings = open_settings(127);
  settings.min_hits = 0;
  settings.ring_cost = 0;
  for (const RingEvent& event : find_all(burst)) CHECK(event.count == 0);
}

TEST_CASE_FIXTURE(Bench, "the largest sums, in the corners of the plane, do not overflow") {
  for (int side : {-1, 1}) {
    const CircleMm circle = {745. * side, -745. * side, 245};
    settings = open_settings(127);
    settings.effort = 7;  // with few triplets, the zigzag may come out as two rings of half the sums
    settings.grid_x = 3000 * side;
    settings.grid_y = -3000 * side;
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
  // Hits within one and a half seed bands enter the triplet search's fit, and two of 26 move it by 1.4 mm.
  check_ring(find(hits).rings[0], kRing, 24, kHistogram ? 0.3 : 1.5);
  settings.band = 20 * kUnitsPerMm;
  CHECK(find(hits).rings[0].hits == 26);
  settings.band = settings.seed_band = 8 * kUnitsPerMm;
  check_ring(find(hits).rings[0], kRing, 24);
}

TEST_CASE_FIXTURE(Bench, "perfect rings of every size are found with the narrowest bands, and the widest") {
  const std::vector<double> radii = {10, 16, 24, 40, 64, 100, 180, 255};
  std::vector<Channels> burst;
  burst.reserve(radii.size());
  for (const double r : radii) burst.push_back(arc({-93, 41, r}, 12));
  for (const int band : {0, 16, 127}) {
    settings = open_settings(band);
    const std::vector<RingEvent> found = find_all(burst);
    for (size_t i = 0; i < radii.size(); ++i) {
      REQUIRE(found[i].count == 1);
      check_ring(found[i].rings[0], {-93, 41, radii[i]}, 12, 0.5);
    }
  }
}

TEST_CASE_FIXTURE(Bench, "an event whose length disagrees with its header does not disturb the next") {
  const Channels hits = arc(kRing, 12);
  load();
  events.write({m2egp::pack({0, 0, 200, {0, 0, 0, 0}, 0}), true});
  events.write({m2egp::pack({0, 0, 64, {0, 0, 0, 0}, 0}), false});
  for (int word = 0; word < 70; ++word) events.write({0, word == 69});
  send_event(events, hits);
  const auto found = results(3);
  CHECK((found[0].count == 0 && found[1].count == 0));
  check_ring(found[2].rings[0], kRing, 12);
}

TEST_CASE_FIXTURE(Bench, "results keep their order and values in a crowd, and behind a blocked output") {
  const auto kinds = busy_events(23);
  std::vector<std::vector<int>> alone;
  alone.reserve(kinds.size());
  for (const Channels& hits : kinds) alone.push_back(numbers(find(hits)));

  constexpr unsigned kCrowd = 5 * kSlots;
  for (unsigned i = 0; i < kCrowd; ++i) send_event(events, kinds[i % kinds.size()], i);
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

TEST_CASE_FIXTURE(Bench, "a long run of the longest events does not lock") {
  const Channels hits =
      arc({-110, 0, 200}, 16) + arc({-110, 0, 165}, 16) + arc({-110, 0, 130}, 16) + arc({-110, 0, 95}, 16);
  const std::vector<int> alone = numbers(find(hits));
  REQUIRE(alone.size() >= 3 * 5);
  dut.set_stalls(0, 0);
  for (const RingEvent& event : find_all(std::vector<Channels>(2 * kSlots, hits))) {
    CHECK(numbers(event) == alone);
  }
}

TEST_CASE_FIXTURE(Bench, "a reset in mid-event leaves nothing behind") {
  dut.skip_comparison();
  const Channels hits = arc(kRing, 20);
  load();
  send_event(events, hits);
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

TEST_CASE_FIXTURE(Bench, "a lone ring takes under 1.4 microseconds, or 1.2 by histogram") {
  dut.set_stalls(0, 0);
  REQUIRE(find(arc(kRing, 13)).count == 1);
  report_latency(clocks, "from a lone ring's header to its result");
  CHECK(clocks <= (kHistogram ? 187 : 208));
}

TEST_CASE_FIXTURE(Bench, "events like NA62's, of 20 hits, pass at 20 MHz") {
  dut.set_stalls(0, 0);
  const auto burst = toy_events(2000);
  REQUIRE(mean_hits(burst) >= 20);
  find_all(burst);
  MESSAGE("clocks a toy event: ", clocks / 2000., ", of hits: ", mean_hits(burst));
  CHECK(clocks <= clocks_allowed(7.8) * 2000);
}

TEST_CASE_FIXTURE(Bench, "at random times, at 10 MHz, no event of that kind takes over 2.6 microseconds" *
                             doctest::skip(kHistogram || NANET_TRIPLET_ENGINES < 16)) {
  constexpr double kClocksApart = 15.625;
  dut.set_stalls(0, 0);
  const auto burst = toy_events(4000);
  load();
  std::mt19937 random(2);
  std::vector<int> sent_at;
  int worst = 0;
  double due = clocks;
  for (size_t done = 0; done < burst.size();) {
    while (sent_at.size() < burst.size() && due <= clocks) {
      send_event(events, burst[sent_at.size()]);
      sent_at.push_back(clocks);
      due -= kClocksApart * std::log(std::ldexp(static_cast<double>(random()) + 1, -32));
    }
    step();
    if (done < sent_at.size()) worst = std::max(worst, clocks - sent_at[done]);
    if (worst > 406) FAIL("event ", done, " is late");
    done += drain(rings).size();
  }
  MESSAGE("clocks for the slowest event: ", worst);
}

TEST_CASE_FIXTURE(Bench, "busy events, of 25 hits, pass at 10 MHz") {
  dut.set_stalls(0, 0);
  const auto burst = busy_events(500);
  REQUIRE(mean_hits(burst) >= 25);
  find_all(burst);
  MESSAGE("clocks a busy event: ", clocks / 500.);
  CHECK(clocks <= clocks_allowed(15.6) * 500);
}

/// A file of the reference material, which is not part of the repository.
std::ifstream reference(const char* name) {
  const std::string here = __FILE__;
  return std::ifstream(here.substr(0, here.rfind('/')) + "/../../../../shared/rich/" + name,
                       std::ios::binary);
}

// CMakeLists.txt picks this case by its name, so that ctest lists it when it is skipped.
TEST_CASE_FIXTURE(Bench, "NA62's published events pass at 12.5 MHz" *
                             doctest::skip(!reference("na62_events.m2egp"))) {
  std::ifstream map = reference("na62_pmt_map.csv"), file = reference("na62_events.m2egp");
  REQUIRE(map.is_open());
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
  CHECK(clocks <= clocks_allowed(12.5) * kEvents);
  CHECK(counters.output.rings > kEvents);
}

}  // namespace
}  // namespace ring
}  // namespace nanet
