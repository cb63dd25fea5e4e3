#include "event_switch.hpp"

#include "common/testbench.hpp"

namespace nanet {
namespace {

using Labels = std::vector<unsigned>;

struct Bench {
  Dut<EventSwitch> dut;
  hls::stream<EventWord> in, to_host, to_rings;
  EventCount bypassed = 0;
  DeliveryCounters counters = {{0}};

  void send(DeliverySettings settings, const std::vector<EventWord>& words) {
    for (const EventWord& word : words) in.write(word);
    for (int i = 0; i < 100; ++i) dut.step(in, to_host, to_rings, settings, bypassed, counters);
  }

  static Labels labels(hls::stream<EventWord>& stream) {
    Labels seen;
    for (const EventWord& word : drain(stream)) seen.push_back(word.data.to_uint());
    return seen;
  }
};

TEST_CASE_FIXTURE(Bench, "an event goes where the switches say, or is counted") {
  send({true, false}, {{1, false}, {2, true}});
  send({false, true}, {{3, true}});
  send({false, false}, {{4, false}, {5, true}});
  send({true, true}, {{6, false}, {7, true}});
  CHECK(labels(to_host) == Labels{1, 2, 6, 7});
  CHECK(labels(to_rings) == Labels{3, 6, 7});
  CHECK(counters.dropped.undelivered_event == 1);
  CHECK(bypassed == 2);
}

TEST_CASE_FIXTURE(Bench, "a change of switches in mid-event takes hold at the next") {
  send({true, false}, {{1, false}});
  send({false, true}, {{2, true}, {3, true}});
  CHECK(labels(to_host) == Labels{1, 2});
  CHECK(labels(to_rings) == Labels{3});
  CHECK(counters.dropped.undelivered_event == 0);
}

}  // namespace
}  // namespace nanet
