// Test cases: rates and latencies, which hold on the RTL.
#pragma once

#include "rdma/tb/rdma_bench.hpp"

namespace nanet {
namespace bench {

constexpr double kClockGigahertz = 0.15625;

/// Sequential addresses that wrap round.
struct Circle {
  std::uint64_t base;
  std::uint64_t bytes;
  std::uint64_t offset;

  std::uint64_t take(unsigned wanted) {
    if (offset + wanted > bytes) offset = 0;
    offset += wanted;
    return base + offset - wanted;
  }
};

TEST_CASE("a completion follows its footer within 13 clocks, and its stamps say so") {
  Rig rig(8);
  rig.dut.set_stalls(0, 0);
  const std::uint64_t base = rig.map(NANET_PAGE_4K, 0, 8);
  rig.send(NANET_RAW, base, 32);
  rig.check();

  unsigned worst = 0;
  for (unsigned offset = 0; offset < kMaxWriteBytes; offset += kLineBytes) {
    rig.send(NANET_RAW, base + offset, 1056);
    rig.send(NANET_RAW, base + 8192, 4, true);
    const unsigned entered = rig.clock + rig.flits.size() - 1;
    rig.settle();
    const Written& tail = rig.memory.written.back();
    worst = std::max(worst, tail.clock - entered);
    CHECK(Rig::completion_of(tail.data).routed == entered);
    CHECK(tail.clock - Rig::completion_of(tail.data).written <= 1);
    rig.check();
  }
  report_latency(worst, "from a 1 kB record's footer to its completion's last line");
  CHECK(worst <= 13);
}

TEST_CASE("a page that was forecast does not miss, also after an invalidation, and is read only once") {
  Rig rig(64);
  const std::uint64_t base = rig.map(NANET_PAGE_4K, 0, 64);
  for (unsigned round = 1; round <= 3; ++round) {
    const std::uint64_t address = base + round / 2 * 40 * page_bytes(NANET_PAGE_4K);
    rig.forecast = {address, true};
    rig.invalidate();
    rig.run(1000);
    const unsigned table_reads = rig.memory.table_reads;
    rig.send(NANET_RAW, address, 1056, true);
    rig.check();
    CHECK(rig.memory.table_reads == table_reads);
  }
  CHECK(rig.counters.tlb.misses == 0);
}

TEST_CASE("a forecast outside the table, or during a stop, reads nothing") {
  Rig rig(8);
  rig.forecast = {virtual_address(NANET_PAGE_4K, 8), true};
  rig.run(300);
  rig.settings.enable = false;
  rig.await_stop();
  rig.forecast.address = 0;
  rig.run(300);
  CHECK(rig.memory.table_reads == 0);
}

TEST_CASE("packets of two lines or more pass with no bubble") {
  Rig rig(8);
  rig.dut.set_stalls(0, 0);
  const std::uint64_t base = rig.map(NANET_PAGE_2M, 0, 1);
  rig.send(NANET_RAW, base, 32);
  rig.check();
  for (const unsigned bytes : {64, 96, 1056}) {
    for (unsigned i = 0; i < 100; ++i) rig.send(NANET_RAW, base + i * bytes, bytes);
    rig.settle();
    const std::vector<Written>& written = rig.memory.written;
    CHECK(written.back().clock - written.front().clock <= written.size() + 2);
    rig.check();
  }
}

TEST_CASE("four links' writes and a transmitter's reads keep their rates over scattered 4 KiB pages") {
  constexpr unsigned kRecords = 3000;
  constexpr double kRecordClocks = 34.06;
  constexpr unsigned kReaderRoom = 512;
  constexpr unsigned kReaderStart = 2000;  // the writes have a cold TLB to themselves
  Rig rig(2048);
  rig.dut.set_stalls(0, 0);
  rig.map(NANET_PAGE_4K, 0, 2048);
  unsigned next_page = 0;
  const auto circle = [&](unsigned pages) {
    next_page += pages + 11;
    return Circle{virtual_address(NANET_PAGE_4K, next_page - pages), pages * page_bytes(NANET_PAGE_4K), 0};
  };
  Circle raw = circle(256), raw_index = circle(16), payloads = circle(300), descriptors = circle(4);
  Circle slow[] = {circle(256), circle(16), circle(256), circle(16)};

  size_t backlog = 0;
  for (unsigned record = 0, reads = 0; record < kRecords; rig.step()) {
    if (rig.clock >= record * kRecordClocks) {
      backlog = std::max(backlog, rig.flits.size());
      rig.send(NANET_RAW, raw.take(1056), 1056);
      if (record % 8 == 7) rig.send(NANET_RAW, raw_index.take(32), 32, record % 248 == 247);
      if (record % 2 == 0) rig.send(NANET_EVENTS + record / 4 % 2, slow[record / 2 % 4].take(512), 32);
      ++record;
    }
    if (rig.clock >= kReaderStart && rig.expected_lines.size() - rig.lines_read.size() + 33 <= kReaderRoom) {
      if (reads++ % 2 == 0) rig.read(descriptors.take(32), 1);
      rig.read(payloads.take(1024), 32);
    }
  }
  const double read_rate = rig.lines_read.size() * kLineBytes * kClockGigahertz / (rig.clock - kReaderStart);
  const size_t waiting = rig.expected_writes.size() - rig.memory.written.size();
  MESSAGE("reads ", read_rate, " GB/s; ", rig.counters.tlb.misses.to_uint(), " misses, ",
          rig.counters.tlb.hits.to_uint(), " hits; backlog ", backlog, " flits outside, ", waiting,
          " in all");
  CHECK(read_rate >= 3.5);
  CHECK(backlog <= 2);  // the input was never held up: an index and a footer may still be on their way
  rig.check();
}

}  // namespace bench
}  // namespace nanet
