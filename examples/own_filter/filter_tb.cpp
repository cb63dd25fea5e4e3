// nanet testbench filter_tb.cpp --filter filter.hpp [--engine verilator]
#include "filter.hpp"

#include "sockets/bench.hpp"

using nanet::bench::Event;
using nanet::bench::event_with_hits;
using nanet::bench::run_filter;

struct Bench {
  nanet::Dut<Filter> dut;
  nanet::FilterSettings settings = nanet::FilterSettings::after_reset();
  nanet::FilterCounters counters = {};
};

TEST_CASE_FIXTURE(Bench, "an event of min_hits is kept, and one of fewer is dropped") {
  settings.min_hits = 9;
  const std::vector<Event> events = {event_with_hits(100, 8), event_with_hits(200, 9)};
  const std::vector<Event> kept = run_filter(dut, events, settings, counters);
  REQUIRE(kept.size() == 1);
  CHECK(kept[0] == events[1]);
  CHECK(counters.kept == 1);
  CHECK(counters.rejected == 1);
}

TEST_CASE_FIXTURE(Bench, "events of every size pass unchanged, or are counted") {
  std::vector<Event> events;
  for (unsigned hits = 0; hits <= 255; ++hits) events.push_back(event_with_hits(10 * hits, hits));
  const std::vector<Event> kept = run_filter(dut, events, settings, counters);
  CHECK(kept == std::vector<Event>(events.begin() + 5, events.end()));
  CHECK(counters.rejected == 5);
}
