#include "event_switch.hpp"

#include "common/testbench.hpp"
#include "sockets/filter.hpp"

namespace nanet {
namespace {

using Labels = std::vector<unsigned long long>;
using Routes = std::vector<Route>;

constexpr Route kPast = Route::kPastRingFinder, kThrough = Route::kThroughRingFinder;

struct Bench {
  Dut<EventSwitch> dut;
  hls::stream<EventWord> in, held, to_rings;
  hls::stream<Ticket> tickets;

  void send(DeliverySettings settings, const std::vector<EventWord>& words) {
    for (const EventWord& word : words) in.write(word);
    for (int i = 0; i < 100; ++i) dut.step(in, held, to_rings, tickets, settings);
  }

  Routes routes() {
    Routes seen;
    for (const Ticket& ticket : drain(tickets)) seen.push_back(ticket.route);
    return seen;
  }

  static Labels labels(hls::stream<EventWord>& stream) {
    Labels seen;
    for (const EventWord& word : drain(stream)) seen.push_back(word.data.to_uint());
    return seen;
  }
};

TEST_CASE_FIXTURE(Bench,
                  "every event is held, and has a ticket that says whether it went to the ring finder") {
  send({false}, {{1, false}, {2, true}});
  send({true}, {{3, true}});
  send({false}, {{4, false}, {5, true}});
  send({true}, {{6, false}, {7, true}});
  CHECK(labels(held) == Labels{1, 2, 3, 4, 5, 6, 7});
  CHECK(labels(to_rings) == Labels{3, 6, 7});
  CHECK(routes() == Routes{kPast, kThrough, kPast, kThrough});
}

TEST_CASE_FIXTURE(Bench, "a change of the switch in mid-event takes hold at the next") {
  send({false}, {{1, false}});
  send({true}, {{2, true}, {3, true}});
  CHECK(labels(held) == Labels{1, 2, 3});
  CHECK(labels(to_rings) == Labels{3});
  CHECK(routes() == Routes{kPast, kThrough});
}

TEST_CASE_FIXTURE(Bench, "a dropped event has only a ticket, and a hit that looks like one is a hit") {
  send({true}, {dropped_event(), {m2egp::pack({9, 8, 7, {7, 0, 0, 0}, 2}), false}, dropped_event()});
  CHECK(held.size() == 2);
  CHECK(to_rings.size() == 2);
  CHECK(tickets.read().route == Route::kDropped);
  const Ticket ticket = tickets.read();
  CHECK(ticket.route == kThrough);
  CHECK(Labels{ticket.fine, ticket.timestamp, ticket.hits, ticket.flags} == Labels{9, 8, 7, 2});
  CHECK(tickets.empty());
}

}  // namespace
}  // namespace nanet
