// Each rule once, by example. tests/card holds the whole card against a model, on random menus.
#include "trigger/trigger.hpp"

#include "common/testbench.hpp"

namespace nanet {
namespace {

using Numbers = std::vector<unsigned long long>;

Ring of_radius(unsigned radius) { return {0, 0, radius, 10, 0}; }

Candidate event(unsigned hits, const std::vector<Ring>& rings = {}) {
  Candidate made = {{0, 0, 0, false, rings.size(), {}}, {0, 0, 0, 0}, hits, Route::kThroughRingFinder};
  std::copy(rings.begin(), rings.end(), made.found.rings);
  return made;
}

Candidate scored(int first, int second, int third, int fourth) {
  return {event(0).found, {first, second, third, fourth}, 0, Route::kThroughRingFinder};
}

struct Bench {
  Dut<TriggerMenu> dut;
  hls::stream<Candidate> candidates;
  hls::stream<EventWord> held, to_host;
  hls::stream<Decision> out;
  hls::stream<PulseRequest> accepted_events;
  TriggerSettings settings = TriggerSettings::after_reset();
  PrimitiveSettings common = PrimitiveSettings::after_reset();
  TriggerCounters counters = {};
  std::vector<Decision> decisions;
  unsigned sent = 0;

  TriggerLineSettings& line(unsigned number) {
    settings.line[number].enabled = true;
    return settings.line[number];
  }

  /// Its time, and each of its words, is its place among those sent.
  void send(Candidate candidate) {
    candidate.found.timestamp = sent;
    candidates.write(candidate);
    const unsigned words = candidate.route == Route::kDropped ? 0 : 1 + m2egp::channel_words(candidate.hits);
    for (unsigned word = 1; word <= words; ++word) held.write({sent, word == words});
    ++sent;
  }

  void step() { dut.step(candidates, held, to_host, out, accepted_events, settings, common, counters); }

  /// Returns the clocks that it took.
  unsigned await(size_t count) {
    unsigned clocks = 0;
    for (; out.size() < count; ++clocks) {
      REQUIRE(clocks < 100000);
      step();
    }
    return clocks;
  }

  /// The lines that fire on each.
  Numbers fired(const std::vector<Candidate>& events) {
    for (const Candidate& each : events) send(each);
    await(events.size());
    for (int clock = 0; clock < 40; ++clock) step();
    decisions = drain(out);
    Numbers lines;
    for (const Decision& decision : decisions) lines.push_back(decision.record.lines);
    check_pulse_requests();
    return lines;
  }

  void check_pulse_requests() {
    for (const Decision& decision : decisions) {
      if (decision.record.lines == 0) continue;
      REQUIRE_FALSE(accepted_events.empty());
      const PulseRequest request = accepted_events.read();
      CHECK((request.timestamp == decision.record.found.timestamp && request.lines == decision.record.lines));
    }
    CHECK(accepted_events.empty());
  }

  Numbers words_to_host() {
    Numbers words;
    for (const EventWord& word : drain(to_host)) words.push_back(word.data.to_uint());
    return words;
  }

  static std::vector<Candidate> of_hits(const Numbers& hits) {
    std::vector<Candidate> events;
    for (const unsigned each : hits) events.push_back(event(each));
    return events;
  }
};

TEST_CASE_FIXTURE(Bench, "with no menu every event is accepted, and its record is whole") {
  Candidate full = event(9, std::vector<Ring>(kMaxRings, of_radius(760)));
  full.found.rings[6] = {-5, 6, 801, 8, 9};
  full.scores[3] = -7;
  CHECK(fired({event(0), full}) == Numbers{1, 1});
  CHECK(words_to_host() == Numbers{0, 1, 1, 1});
  const Decision& last = decisions.at(1);
  CHECK(last.enabled == 0);
  CHECK(last.electrons == 6);
  CHECK(last.record.number == 1);
  CHECK(last.record.found.count == 7);
  CHECK(last.record.found.rings[6].x == -5);
  CHECK(last.record.scores[3] == -7);
}

TEST_CASE_FIXTURE(Bench, "min_rings and min_electrons decide alone, or come before every line") {
  common.min_rings = 2;
  common.min_electrons = 1;
  unsigned accepted = 1;
  SUBCASE("alone") {}
  SUBCASE("before a line") {
    line(3);
    accepted = 8;
  }
  CHECK(fired({event(9, {of_radius(760)}), event(9, {of_radius(739), of_radius(801)}),
               event(9, {of_radius(400), of_radius(740)}), event(9, {of_radius(800), of_radius(400)})}) ==
        Numbers{0, 0, accepted, accepted});
  CHECK(Numbers{counters.events, counters.too_few_rings, counters.too_few_electrons, counters.accepted} ==
        Numbers{4, 1, 1, 2});
}

TEST_CASE_FIXTURE(Bench, "a range includes both its ends") {
  for (unsigned number = 0; number < 4; ++number) line(number).rings.min = 1;
  line(0).radius = {500, 501};
  line(1).x = {-1, 0};
  line(2).y = {-4096, -4095};
  line(3).quality = {1, 2};
  line(4).hits = {254, 254};
  CHECK(fired({event(253, {{-2, 4095, 499, 5, 0}}), event(254, {{-1, -4096, 500, 5, 1}}),
               event(254, {{0, -4095, 501, 5, 2}}), event(255, {{1, -4094, 502, 5, 3}})}) ==
        Numbers{0, 0x1F, 0x1F, 0});
}

TEST_CASE_FIXTURE(Bench, "a line counts only the rings that lie in all its ranges") {
  for (unsigned number = 0; number < 3; ++number) {
    line(number).x.min = 0;
    line(number).quality.max = 10;
  }
  line(0).rings = {2, 2};
  line(1).rings.max = 0;
  line(2).electrons.min = 1;
  const Ring left = {-9, 0, 760, 5, 0}, poor = {9, 0, 760, 5, 11}, pion = of_radius(600);
  CHECK(fired({event(9, {left, poor}), event(9, {pion, left, pion}), event(9, {pion, pion, of_radius(760)}),
               event(9)}) == Numbers{2, 1, 4, 2});
}

TEST_CASE_FIXTURE(Bench, "a line cuts on one score, and on which is highest") {
  line(0).rules.score = 2;
  line(0).score = {-3, 5};
  line(1).top_score = {1, 2};
  CHECK(fired({scored(0, 0, -4, 0), scored(-9, -2, -3, -2), scored(0, 0, 5, 5), scored(0, 0, 6, 7)}) ==
        Numbers{0, 3, 3, 0});
}

TEST_CASE_FIXTURE(Bench, "each rule for flagged events, which thinned ones are too") {
  for (const unsigned rule :
       {menu::kCutFlagged, menu::kRejectFlagged, menu::kAcceptFlagged, menu::kOnlyFlagged}) {
    line(rule).rules.flagged = rule;
    line(rule).hits.min = 5;
  }
  std::vector<Candidate> events = of_hits({4, 5, 4, 5, 65});
  events[2].found.flags = events[3].found.flags = m2egp::kMissingBoard;
  events[4].found.cut = true;
  CHECK(fired(events) == Numbers{0, 0b0111, 0b0100, 0b1101, 0b1101});
}

TEST_CASE_FIXTURE(Bench, "a veto goes by the other line's match, and comes before the prescale") {
  line(7).hits.min = 9;
  line(7).prescale = 0;
  line(0).rules.veto = 0xC0;  // line 6 is not enabled
  line(0).prescale = 3;
  CHECK(fired(of_hits({9, 1, 1, 9, 1, 1, 1, 1, 1})) == Numbers{0, 1, 0, 0, 0, 1, 0, 0, 1});
  CHECK(Numbers{counters.line[0].matched, counters.line[0].vetoed, counters.line[0].fired} ==
        Numbers{9, 2, 3});
  CHECK(Numbers{counters.line[7].matched, counters.line[7].fired, counters.line[6].matched} ==
        Numbers{2, 0, 0});
}

TEST_CASE_FIXTURE(Bench, "a prescale starts afresh after its line was off, and follows a smaller factor") {
  line(0).prescale = 1000;
  CHECK(fired(of_hits({0, 0, 0})) == Numbers{1, 0, 0});
  line(0).prescale = 2;
  CHECK(fired(of_hits({0, 0, 0, 0})) == Numbers{0, 1, 0, 1});
  settings.line[0].enabled = false;
  fired({});
  line(0);
  CHECK(fired(of_hits({0, 0})) == Numbers{1, 0});
}

TEST_CASE_FIXTURE(Bench, "select keeps the accepted events and a sample, and numbers them without gaps") {
  line(0).hits.min = 9;
  settings.select = true;
  settings.sample = 3;
  std::vector<Candidate> events = of_hits({0, 8, 9, 9, 8, 0, 9});
  events[3].route = Route::kDropped;
  CHECK(fired(events) == Numbers{0, 0, 1, 0, 0, 0, 1});
  CHECK(words_to_host() == Numbers{0, 2, 2, 2, 5, 6, 6, 6});
  Numbers times, numbers;
  for (const Decision& decision : decisions) {
    if (!decision.kept) continue;
    times.push_back(decision.record.found.timestamp);
    numbers.push_back(decision.record.number);
  }
  CHECK(times == Numbers{0, 2, 5, 6});
  CHECK(numbers == Numbers{0, 1, 2, 3});
  CHECK(Numbers{counters.events, counters.accepted, counters.sampled, counters.withheld} ==
        Numbers{6, 2, 2, 2});
}

TEST_CASE_FIXTURE(Bench, "an event takes a clock for each word or for each ring, whatever the menu") {
  if (!kOnRtl) return;
  dut.set_stalls(0, 0);
  for (unsigned number = 0; number < menu::kLines; ++number) line(number).prescale = 1 + number;
  const auto clocks_for = [this](unsigned count, const Candidate& each) {
    for (unsigned made = 0; made < count; ++made) send(each);
    const unsigned clocks = await(count);
    drain(out);
    return clocks;
  };
  const auto clocks_each = [&](const Candidate& each) { return clocks_for(101, each) - clocks_for(1, each); };
  CHECK(clocks_each(event(0)) == 100);
  CHECK(clocks_each(event(16, std::vector<Ring>(2))) == 300);
  CHECK(clocks_each(event(16, std::vector<Ring>(7))) == 700);
  const unsigned latency = clocks_for(1, event(16, {of_radius(760)}));
  CHECK(latency <= 12);
  report_latency(latency, "from one ring of a 16-hit event to its decision");
}

}  // namespace
}  // namespace nanet
