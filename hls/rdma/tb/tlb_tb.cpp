// The TLB alone, for its latency and rate. rdma_tb.cpp tests it in its place.
#include "rdma/tlb.hpp"

#include "common/testbench.hpp"

using namespace nanet;
using namespace nanet::rdma;

namespace {

constexpr unsigned kFirstFrame = 0x70000;

/// Has the first group of 4 KiB pages in the TLB.
struct WarmTlb {
  Dut<Tlb> dut;
  hls::stream<LineAddress> addresses[kClients];
  hls::stream<Translation> translations[kClients];
  hls::stream<TableRead> table_reads;
  hls::stream<Refill> refills;
  TlbCounters counters = {};

  WarmTlb() {
    dut.set_stalls(0, 0);
    addresses[kWrites].write(0);
    run(20);
    REQUIRE(table_reads.size() == 1);
    Refill refill = {};
    refill.slot = table_reads.read().slot;
    for (unsigned page = 0; page < NANET_PAGES_PER_LINE; ++page) {
      refill.line.entries[page % kEntriesPerLine] = {kFirstFrame + 2 * page, NANET_PAGE_4K, true};
      refill.last = page >= kEntriesPerLine;
      if ((page + 1) % kEntriesPerLine == 0) refills.write(refill);
    }
    run(20);
    REQUIRE(drain(translations[kWrites]).size() == 1);
  }

  void run(unsigned clocks) {
    const DmaSettings settings = {true, 0, 64, 0, 0, 0, false};
    const Order order = {true, false};
    const TranslationLevel level = 0;
    const apenet::Forecast forecast = {0, false};
    for (unsigned clock = 0; clock < clocks; ++clock) {
      dut.step(addresses[kWrites], translations[kWrites], level, addresses[kReads], translations[kReads],
               level, table_reads, refills, settings, order, forecast, counters);
    }
  }
};

}  // namespace

TEST_CASE("a hit takes 6 clocks or fewer, even while the other client misses") {
  WarmTlb tlb;
  tlb.addresses[kWrites].write(40 * 4096 / kLineBytes);
  unsigned worst = 0;
  for (unsigned page = 0; page < 4; ++page) {
    tlb.run(10 + page);
    tlb.addresses[kReads].write((page * 4096 + 96) / kLineBytes);
    unsigned clocks = 0;
    for (tlb.run(1); tlb.translations[kReads].empty() && clocks < 100; tlb.run(1)) ++clocks;
    REQUIRE(tlb.translations[kReads].size() == 1);
    CHECK(tlb.translations[kReads].read().address == (kFirstFrame + 2 * page) * 4096 + 96);
    worst = std::max(worst, clocks);
  }
  tlb.run(10);
  report_latency(worst, "from a virtual address to its bus address, on a TLB hit");
  CHECK(worst <= 6);
  CHECK(tlb.counters.hits == 4);
  CHECK(tlb.counters.misses == 2);
}

TEST_CASE("each client gets a translation in two clocks, both at once") {
  WarmTlb tlb;
  for (unsigned i = 0; i < 100; ++i) {
    for (auto& client : tlb.addresses) client.write(i);
  }
  tlb.run(2 * 100 + 10);
  for (auto& client : tlb.translations) CHECK(drain(client).size() == 100);
}
