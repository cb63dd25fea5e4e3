// The pcie block in its testbench.
#pragma once

#include "pcie/pcie.hpp"
#include "pcie/tb/card_bench.hpp"

namespace nanet {
namespace bench {

struct PcieBench : CardBench<PcieOf<kBusBits>> {
  bool core_up = true;
  pcie::Settled settled = {false, false};
  PcieCounters counters = {};

  void step_block() override {
    dut.step(host.rx, host.tx, host.ip, host.control, requests, responses, writes, reads, lines, timeout,
             core_up, settled, counters);
  }

  unsigned drops() const {
    const PcieDrops& lost = counters.dropped;
    return lost.unsupported_request + lost.partial_write + lost.message + lost.damaged_packet +
           lost.forbidden_write + lost.cut_write + lost.forbidden_interrupt + lost.failed_read +
           lost.timed_out_read + lost.unexpected_completion;
  }
};

/// For tests in which the order of packets, or a tag's fate, depends on timing.
struct TimedBench : PcieBench {
  TimedBench() { dut.skip_comparison(); }
};

constexpr double kClockGhz = 0.25;

}  // namespace bench
}  // namespace nanet
