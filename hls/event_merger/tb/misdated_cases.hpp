// Part of the merger's testbench: one board's words lie in the future or the past, and the others' do not.
#pragma once

#include "event_merger/tb/burst_cases.hpp"

namespace nanet {

struct MisdatedBench : BurstBench {
  /// Two packets of board 3, which outlast the intake's own trial.
  void go_ahead() {
    const auto good = sent;
    stretch(kFar, 2, 0x8);
    sent = good;
  }

  /// All go on from `base`, but the clocks of `boards` are `error` behind, so their hits must be dropped.
  void go_on_behind(uint64_t base, unsigned count, unsigned boards, unsigned error) {
    for (unsigned n = 0; n < count; ++n) {
      const auto good = sent;
      one_packet(base + 256 * n - error, boards);
      sent = good;
      stretch(base + 256 * n, 1, 0xF & ~boards);
    }
  }

  /// Which events are told of the dropped fragments depends on the stalls.
  void check_but_for_late_flags() {
    Events found = settle();
    for (Event& event : found) event.flags &= ~kLate;
    CHECK(found == expected);
  }
};

TEST_CASE_FIXTURE(MisdatedBench, "a board that begins in the future is awaited, and loses nothing else") {
  go_ahead();
  stretch(0, 3, 0x7);
  CHECK(events().empty());
  horizon(0, 0x8, 0, true);
  send_some(3, kClock, 1);
  stretch(0, 3, 0x8);
  end_burst();
  flag(0, 1, kLate);
  check_bursts();
  CHECK(counters.collector.dropped.misdated_fragment == 8);
  CHECK(counters.sorter.restarts == 0);
  CHECK(timeouts() == Counts{0, 0, 0, 0});
}

TEST_CASE_FIXTURE(MisdatedBench,
                  "the events that a board's misdated packets should have joined are flagged") {
  stretch(0, 1);
  go_ahead();
  stretch(256, 2, 0x7);
  horizon(768, 0x8, 0, true);
  stretch(768, 2);
  end_burst();
  flag(4, 5, kLate);
  flag(4, 12, kMissing);
  check_bursts();
}

TEST_CASE_FIXTURE(MisdatedBench,
                  "after a time-out, all that closes without a board that is ahead is flagged") {
  stretch(0, 1);
  go_ahead();
  stretch(256, 14, 0x7);
  horizon(256 * 15, 0x8, 0, true);
  run(kMargin);
  stretch(256 * 15, 2);
  end_burst();
  flag(4, 60, kMissing);
  flag(60, 61, kLate);
  check_bursts();
  CHECK(timeouts() == Counts{0, 0, 0, 1});
}

TEST_CASE_FIXTURE(MisdatedBench, "events past the end of a board that waits to restart are flagged") {
  stretch(kFar, 1);
  horizon(0, 0x8, 0, true);
  stretch(kFar + 256, 2, 0x7);
  end_burst();
  flag(4, 12, kMissing);
  horizon(0, 0x7, 0, true);
  stretch(0, 2);
  check_bursts();
}

TEST_CASE("a board that steps back a little stays out until the next burst, whatever packets it loses") {
  for (const unsigned error : {1, 512, 1500}) {
    CAPTURE(error);
    MisdatedBench bench;
    bench.dut.skip_comparison();
    bench.stretch(0, 8);
    bench.horizon(2048 - error, 0x8, 0, true);
    bench.go_on_behind(2048, 10, 0x8, error);
    bench.horizon(4608 - error, 0x8, kLost);
    bench.stretch(4608, 2, 0x7);
    bench.horizon(5120 - error, 0x8, 0, true);
    bench.go_on_behind(5120, 2, 0x8, error);
    bench.step_epoch();
    bench.end_burst();
    bench.flag(32, 88, kMissing);
    bench.begun = 0;
    bench.stretch(5632, 2);
    bench.end_burst();
    bench.check_but_for_late_flags();
    CHECK(bench.counters.collector.dropped.misdated_fragment == 48);
  }
}

TEST_CASE("a board that undoes its step back is merged again, before the time-out or after") {
  for (const unsigned packets : {1, 10}) {
    CAPTURE(packets);
    MisdatedBench bench;
    bench.dut.skip_comparison();
    bench.stretch(0, 2);
    bench.horizon(112, 0x8, 0, true);
    bench.go_on_behind(512, packets, 0x8, 400);
    bench.horizon(512 + 256 * packets, 0x8, 0, true);
    bench.run(MergerBench::kMargin);
    bench.stretch(512 + 256 * packets, 2);
    bench.end_burst();
    bench.flag(8, 8 + 4 * packets, kMissing);
    bench.check_but_for_late_flags();
    CHECK(bench.counters.collector.dropped.misdated_fragment == 4 * packets);
  }
}

}  // namespace nanet
