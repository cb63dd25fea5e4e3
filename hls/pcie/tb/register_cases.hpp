// Test cases: what the host asks of the card.
#pragma once

#include "pcie/tb/pcie_bench.hpp"

namespace nanet {
namespace bench {

TEST_CASE("the configuration is sampled from turns of four or eight clocks") {
  for (const unsigned clocks : {4, 8}) {
    PcieBench bench;
    bench.host.config_clocks = clocks;
    bench.host.max_payload = 32 * clocks;
    bench.host.max_read = 512 * clocks;
    bench.host.msi_enabled = clocks == 4;
    bench.configure();
    const PcieStatus& status = bench.counters.status;
    CHECK(status.bus_master);
    CHECK(status.msi_enabled == (clocks == 4));
    CHECK(status.max_payload_bytes == 32 * clocks);
    CHECK(status.max_read_bytes == 512 * clocks);
    CHECK(status.lanes == 8);
    CHECK(status.generation == (kGen3 ? 3 : 2));
    CHECK(bench.counters.built.status.generation == (kGen3 ? 3 : 2));

    bench.host.index_may_be_late = true;
    unsigned wrong = 0;
    for (unsigned clock = 0; clock < 2000; ++clock) {
      bench.run(1);
      wrong += !status.bus_master || status.max_read_bytes != 512 * clocks;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("registers are written and read at every length and alignment, with both sizes of header") {
  PcieBench bench;
  bench.configure();
  std::vector<std::pair<unsigned, uint32_t>> expected;
  for (const uint64_t bar : {kBar, kHighBar}) {
    for (const unsigned dwords : {1, 2, 3, 4, 5, 6, 16, 32, 64}) {
      for (const unsigned address : {0x100, 0x204, 0x8308, 0xF40C}) {
        Words data;
        for (unsigned i = 0; i < dwords; ++i) {
          data.push_back(bench.host.random());
          expected.emplace_back(address + 4 * i, data.back());
        }
        bench.host.inbound.push_back(write_of(bar + address, data));
        data.resize(std::min(dwords, 32U));
        const Tlp completion = bench.ask(read_of(bar + address, data.size()));
        const uint32_t length = data.size();
        CHECK(completion.header ==
              Words{0x4A000000 | length, kCardId << 16 | 4 * length, kHostId << 16 | (address & 0x7F)});
        CHECK(completion.data == data);
      }
    }
  }
  bench.settle();
  CHECK(bench.register_writes == expected);
  CHECK(bench.counters.register_writes == 8 * 133);
  CHECK(bench.counters.register_reads == 8 * 101);
  CHECK(bench.drops() == 0);
}

TEST_CASE("a completion echoes the requester, tag, class and attributes, and counts the enabled bytes") {
  PcieBench bench;
  bench.configure();
  const unsigned bytes[16] = {1, 1, 1, 2, 1, 3, 2, 3, 1, 4, 3, 4, 2, 4, 3, 4};
  const unsigned lowest[16] = {0, 0, 1, 0, 2, 0, 1, 0, 3, 0, 1, 0, 2, 0, 1, 0};
  for (unsigned enables = 0; enables < 16; ++enables) {
    Tlp read = request(0x00, kBar + 0x1F4, 1, enables);
    read.header[0] |= 0x00503000;
    read.header[1] = 0xBEEFC700 | enables;
    const Tlp completion = bench.ask(read);
    CHECK(completion.header ==
          Words{0x4A503001, kCardId << 16 | bytes[enables], 0xBEEFC774 | lowest[enables]});
    CHECK(completion.data[0] == (enables == 0 ? 0 : bench.reset_value(0x1F4)));
  }
  const Tlp completion = bench.ask(request(0x00, kBar + 8, 3, 0x3C));
  CHECK(completion.header == Words{0x4A000003, kCardId << 16 | 8, kHostId << 16 | 0x0A});
  bench.settle();
  CHECK(bench.counters.register_reads == 15 + 3);
}

TEST_CASE("a refused register reads as all ones, and its neighbour as itself") {
  PcieBench bench;
  bench.configure();
  const Tlp completion = bench.ask(read_of(kBar + 0xFEFC, 2));
  CHECK(completion.header[1] == (kCardId << 16 | 8));
  CHECK(completion.data == Words{bench.reset_value(0xFEFC), 0xFFFFFFFF});
  bench.settle();
  CHECK(bench.host.errors.empty());
}

TEST_CASE("only whole words are written") {
  PcieBench bench;
  bench.host.inbound = {request(0x40, kBar + 0x10, 1, 0x03, {1}), request(0x40, kBar + 0x24, 1, 0x00, {2}),
                        request(0x40, kBar + 0x34, 3, 0xFE, {3, 4, 5}),
                        request(0x40, kBar + 0x40, 3, 0x7F, {6, 7, 8}),
                        request(0x40, kBar + 0x50, 2, 0x1F, {9, 10})};
  bench.settle();
  CHECK(bench.register_writes ==
        decltype(bench.register_writes){{0x38, 4}, {0x3C, 5}, {0x40, 6}, {0x44, 7}, {0x50, 9}});
  CHECK(bench.counters.dropped.partial_write == 4);
  CHECK(bench.drops() == 4);
}

TEST_CASE("unsupported requests are answered so, messages are ignored, and the next request works") {
  PcieBench bench;
  bench.configure();
  const auto refusal = [](uint32_t kind, uint32_t bytes, uint32_t lower_address) {
    return Words{kind << 24, kCardId << 16 | 1U << 13 | bytes, kHostId << 16 | lower_address};
  };
  CHECK(bench.ask(request(0x02, 0x1004, 1, 0x0F)).header == refusal(0x0A, 4, 0));             // I/O read
  CHECK(bench.ask(request(0x42, 0x1000, 1, 0x0F, {7})).header == refusal(0x0A, 4, 0));        // I/O write
  CHECK(bench.ask(request(0x4C, kHighBar + 4, 1, 0x00, {7})).header == refusal(0x0A, 4, 0));  // fetch and add
  CHECK(bench.ask(request(0x01, kBar + 0x14, 1, 0x0F)).header == refusal(0x0B, 4, 0x14));     // locked read
  CHECK(bench.ask(read_of(kBar + 4, 33)).header == refusal(0x0A, 132, 4));
  CHECK(bench.ask(read_of(kBar, 1024)).header == refusal(0x0A, 0, 0));
  bench.host.inbound.push_back({{0x33000000, 0x19, 0, 0}, {}});    // PME_Turn_Off
  bench.host.inbound.push_back({{0x74000001, 0x50, 0, 0}, {25}});  // Set_Slot_Power_Limit
  CHECK(bench.read_register(0) == bench.reset_value(0));
  bench.settle();
  CHECK(bench.host.sent.size() == 7);
  CHECK(bench.register_writes.empty());
  CHECK(bench.counters.dropped.unsupported_request == 6);
  CHECK(bench.counters.dropped.message == 2);
  CHECK(bench.drops() == 8);
  CHECK(bench.host.errors == std::map<unsigned, unsigned>{{5, 6}});
}

TEST_CASE("nothing of a damaged request is carried out") {
  PcieBench bench;
  bench.configure();
  for (const int quad : {0, 2, 4}) {
    bench.host.inbound.push_back(write_of(kBar, Words(16, 1)));
    bench.host.inbound.back().corrupt_quad = quad;
  }
  bench.host.inbound.push_back(write_of(kBar, {2}));
  bench.host.inbound.back().header[0] |= 1U << 14;
  bench.host.inbound.push_back(write_of(kBar, Words(128, 3)));
  bench.host.inbound.push_back(read_of(kBar + 4));
  bench.host.inbound.back().corrupt_quad = 0;
  CHECK(bench.read_register(0) == bench.reset_value(0));
  bench.settle();
  CHECK(bench.register_writes.empty());
  CHECK(bench.counters.dropped.damaged_packet == 6);
  CHECK(!bench.host.control.rx_mask);
}

TEST_CASE("no beat is lost when the host writes faster than the registers take it") {
  PcieBench bench;
  bench.configure();
  std::vector<std::pair<unsigned, uint32_t>> expected;
  for (unsigned packet = 0; packet < 150; ++packet) {
    const Words data(packet % 10 == 9 ? 64 : 1, packet);
    for (unsigned i = 0; i < data.size(); ++i) expected.emplace_back(4 + 4 * i, packet);
    bench.host.inbound.push_back(write_of((packet % 20 == 9 ? kHighBar : kBar) + 4, data));
  }
  bench.settle();
  CHECK(bench.register_writes == expected);
  CHECK(bench.host.paused_clocks > 500);
}

TEST_CASE("while tx is blocked, reads are held back and writes still pass") {
  TimedBench bench;
  bench.dut.never_stall("requests");
  bench.configure();
  bench.refusal_percent = 100;
  for (unsigned i = 0; i < 100; ++i) bench.host.inbound.push_back(read_of(kBar + 8 * i, 2));
  for (unsigned i = 0; i < 100; ++i) bench.host.inbound.push_back(write_of(kBar + 0x1000, {i}));
  bench.run_until([&] { return bench.register_writes.size() == 100; });
  if (kOnRtl) CHECK(bench.host.sent.empty());

  bench.refusal_percent = 30;
  bench.settle();
  REQUIRE(bench.host.completions.size() == 100);
  for (unsigned i = 0; i < 100; ++i) {
    CHECK(bench.host.completions[i].data == Words{bench.reset_value(8 * i), bench.reset_value(8 * i + 4)});
  }
}

TEST_CASE("the rate and latency of register accesses") {
  PcieBench bench;
  bench.no_stalls();
  bench.configure();
  bench.host.inbound.push_back(read_of(kBar));
  const unsigned latency = bench.run_until([&] { return !bench.host.completions.empty(); });
  CHECK(latency <= 45);
  report_latency(latency, "from a register read to its completion, if the register answers at once");

  for (unsigned i = 0; i < 100; ++i) bench.host.inbound.push_back(write_of(kBar, {i}));
  CHECK(bench.run_until([&] { return bench.register_writes.size() == 100; }) <= 100 * 12 + 30);
  bench.settle();
}

}  // namespace bench
}  // namespace nanet
