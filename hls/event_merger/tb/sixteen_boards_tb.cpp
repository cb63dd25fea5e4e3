// The merger of sixteen boards of 256 channels.
#include "event_merger/tb/any_size_cases.hpp"

namespace nanet {

FOR_BOARDS(Size<16>);

namespace {

constexpr unsigned kPeriodClocks = 256, kPeriodCycles = 998, kEventsInPeriod = 64;

/// Each board sends a packet a period, of events of 20 hits that fall on `boards` of them at random. Returns
/// the cycles that were needed after the last packet.
unsigned cycles_behind(unsigned periods, unsigned boards, unsigned cycles_a_period) {
  std::mt19937 random(3);
  BegunBench bench;
  bench.dut.set_stalls(0, 0);
  bench.settings.timeout = 31250;
  bench.horizon(0);
  for (unsigned period = 0; period < periods; ++period) {
    for (unsigned n = 0; n < kEventsInPeriod; ++n) {
      Counts hits(kBoards);
      for (unsigned hit = 0; hit < 20; ++hit) ++hits[random() % boards];
      const uint64_t time = (kPeriodClocks * period + 4 * n) * kClock;
      for (unsigned board = 0; board < kBoards; ++board) {
        if (hits[board] > 0) bench.send_some(board, time + random() % 40, hits[board]);
      }
    }
    bench.horizon(kPeriodClocks * (period + 1));
    if (period + 1 < periods) bench.run(cycles_a_period);
  }
  unsigned cycles = 0;
  for (; bench.counters.collector.events < periods * kEventsInPeriod && cycles < 100000; ++cycles)
    bench.run(1);
  bench.run(MergerBench::kMargin);
  bench.check_merged(bench.events());
  return cycles;
}

TEST_CASE("at 10 MHz, events of 20 hits on all boards leave no backlog") {
  const unsigned cycles = cycles_behind(20, kBoards, kPeriodCycles);
  report_latency(cycles, "from a period's packets at 10 MHz to the last of their 64 events");
  MESSAGE("cycles for the last period: ", cycles);
  CHECK(cycles <= 1100);
}

TEST_CASE("back to back, they take under the 15.6 cycles of 10 MHz, on any number of boards") {
  for (const unsigned boards : {1, 4, 16}) {
    CAPTURE(boards);
    const double each = cycles_behind(8, boards, 0) / (8. * kEventsInPeriod);
    MESSAGE("cycles an event: ", each);
    CHECK(each < 15.6);
  }
}

}  // namespace
}  // namespace nanet
