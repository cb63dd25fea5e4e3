// Test cases: the card's writes and interrupts.
#pragma once

#include "pcie/tb/pcie_bench.hpp"

namespace nanet {
namespace bench {

TEST_CASE("bursts of every length and place land whole, at either payload limit") {
  for (const unsigned limit : {128, 256}) {
    PcieBench bench;
    bench.host.max_payload = limit;
    bench.configure();
    unsigned packets = 0;
    for (unsigned offset = 0; offset < kMaxWriteBytes; offset += kLineBytes) {
      for (unsigned bytes = 4; offset + bytes <= kMaxWriteBytes; bytes += 4) {
        bench.write((bench.host.random() % 2 == 0 ? 0xFFFFFF00 : kHighMemory + 0xF00) + offset, bytes);
        packets += (bytes + limit - 1) / limit;
      }
    }
    bench.write(1ULL << 32, 4);
    bench.settle();
    bench.check_writes();
    CHECK(bench.counters.memory_writes == packets + 1);
    CHECK(bench.drops() == 0);
  }
}

TEST_CASE("a packet has no gap, however slowly its lines come") {
  PcieBench bench;
  bench.gap_percent = 90;
  bench.configure();
  for (unsigned i = 0; i < 30; ++i) {
    bench.refusal_percent = i % 3 * 40;
    bench.write(kLowMemory + 256 * i, 256);
    bench.run(60);
  }
  bench.run_until([&] { return bench.host.writes.size() == 30; });
  bench.settle();
  bench.check_writes();
}

TEST_CASE("an interrupt follows its burst at once, at every kind of MSI address") {
  for (const uint64_t address : {0xFEE01238ULL, 0xFEE0123CULL, 0x8765432187654320ULL, 0x100000004ULL}) {
    PcieBench bench;
    bench.host.msi_address = address;
    bench.host.max_payload = 128;
    bench.configure();
    for (const unsigned bytes : {64, 4, 256, 144, 64}) {
      bench.write(kLowMemory, bytes, true);
      bench.write(kHighMemory, bytes);
    }
    bench.settle();
    bench.check_writes();
    CHECK(bench.counters.interrupts == 5);
  }
}

TEST_CASE("without bus mastering nothing is sent, without MSI no interrupt, and each loss is counted") {
  TimedBench bench;
  bench.host.bus_master = false;
  bench.host.max_payload = 128;
  bench.configure();
  bench.write(kLowMemory, 256);
  bench.write(kLowMemory, 64, true);
  bench.read(kLowMemory, 512);
  bench.settle();
  CHECK(bench.host.sent.empty());
  CHECK(bench.read_register(0) == bench.reset_value(0));
  bench.to_write.clear();

  bench.host.bus_master = true;
  bench.host.msi_enabled = false;
  bench.configure();
  bench.write(kLowMemory, 64, true);
  bench.read(kLowMemory, 64);
  bench.settle();
  bench.check_writes();
  bench.check_reads(0, 16);
  CHECK(bench.counters.dropped.forbidden_write == 2);
  CHECK(bench.counters.dropped.forbidden_interrupt == 2);
  CHECK(bench.counters.dropped.failed_read == 2);
  CHECK(bench.drops() == 6);
}

TEST_CASE("of a burst that the core cuts short, only whole packets leave, and the next burst is sound") {
  for (const unsigned limit : {128, 256}) {
    for (const unsigned given : {1, 4, 7}) {
      TimedBench bench;
      bench.host.max_payload = limit;
      bench.configure();
      const std::vector<MemoryWrite> burst = bench.burst(kHighMemory, 256, true);
      for (unsigned i = 0; i < given; ++i) bench.writes.write(burst[i]);
      for (unsigned at = 0; limit == 128 && given >= 4 && at < 128; at += 4) {
        bench.to_write.emplace_back(kHighMemory + at, written_to(kHighMemory + at));
      }
      bench.run(100);
      bench.core_up = false;
      bench.run_until([&] { return bench.settled.writes; });
      bench.core_up = true;
      bench.write(kLowMemory, 256);
      bench.settle();
      bench.check_writes();
      CHECK(bench.counters.dropped.cut_write == 1);
      CHECK(bench.drops() == 1);
    }
  }
}

TEST_CASE("a register's value never passes the writes before it, and endless writes do not starve it") {
  for (const unsigned bytes : {4, 32, 256}) {
    TimedBench bench;
    bench.dut.never_stall("writes");
    bench.dut.never_stall("requests");
    bench.configure();
    const unsigned burst_lines = (bytes + kLineBytes - 1) / kLineBytes;
    size_t bursts = 0;
    const auto fill_port = [&] {
      // On RTL, one more line is on offer.
      for (; bench.writes.size() + burst_lines < pcie::kPortLines; ++bursts) bench.write(kLowMemory, bytes);
    };
    // In C simulation nothing pushes back, so the queues would grow from round to round.
    for (unsigned round = 0; round < (kOnRtl ? 12 : 1); ++round) {
      bench.refusal_percent = round % 3 * 40;
      bench.answers_registers = false;
      bench.host.inbound.push_back(read_of(kBar));
      bench.run_until([&] {
        fill_port();
        return !bench.requests.empty();
      });
      const size_t earlier = bursts;
      bench.answers_registers = true;
      const unsigned waited = bench.run_until([&] {
        fill_port();
        return bench.host.completions.size() > round;
      });
      CHECK(bench.host.writes.size() >= earlier);
      if (round == 0) CHECK(waited <= 125);
    }
    bench.settle();
    bench.check_writes();
  }
}

TEST_CASE("writes leave back to back") {
  for (const unsigned limit : {128, 256}) {
    PcieBench bench;
    bench.host.max_payload = limit;
    bench.no_stalls();
    bench.configure();
    // A 1 kB datagram with its header, then a completion and its interrupt.
    const unsigned records = 20;
    for (unsigned record = 0; record < records; ++record) {
      for (unsigned at = 0; at < 1024; at += 256) bench.write(kHighMemory + at, 256);
      bench.write(kHighMemory + 1024, 32);
      bench.write(kLowMemory, 64, true);
    }
    bench.settle();
    bench.check_writes();
    // On the wide bus, each write waits a clock for its header.
    const unsigned clocks =
        kGen3 ? 1024 / 32 + 2 * 1024 / limit + 3 + 4 + 1 : 1024 / 16 + 1024 / limit + 3 + 5 + 2;
    const size_t packets = bench.host.writes.size() / records;
    CHECK(bench.host.writes.back().clock - bench.host.writes[packets - 1].clock == (records - 1) * clocks);
  }
}

TEST_CASE("the latency of a write") {
  PcieBench bench;
  bench.no_stalls();
  bench.configure();
  bench.write(kHighMemory, 64);
  const unsigned latency = bench.run_until([&] { return !bench.host.writes.empty(); });
  CHECK(latency <= 18);
  report_latency(latency, "from a 64-byte burst's first line to its last beat");
  bench.settle();
}

}  // namespace bench
}  // namespace nanet
