#include "host_link.hpp"

#include <cstddef>

#include "nanet_registers.h"
#include "pcie/tb/card_bench.hpp"

using namespace nanet;
using namespace nanet::bench;

namespace {

struct LinkBench final : CardBench<HostLinkOf<kBusBits>> {
  BoardStatus board = {true, false, true, true, 0xF, 0x7, 0x3, 0x3, 0};
  bool core_stopped = false;
  bool core_up = false;

  LinkBench() {
    timeout = 2048;
    dut.skip_comparison();
    configure();
  }

  /// As the bridge does, this empties the core's streams while it is down.
  void step_block() override {
    dut.step(host.rx, host.tx, host.ip, host.control, requests, responses, writes, reads, lines, timeout,
             board, core_stopped, core_up);
    if (core_up) return;
    drain(requests);
    drain(responses);
    drain(writes);
    drain(reads);
    drain(lines);
  }

  /// Once the block has taken what was on offer, which a bench cannot withdraw.
  void stop_core(unsigned clocks) {
    run(100);
    core_stopped = true;
    run(clocks);
    core_stopped = false;
  }
};

}  // namespace

TEST_CASE("the pcie and board pages are answered here, in order with the core's") {
  LinkBench bench;
  bench.host.inbound = {read_of(kBar + 0x40), read_of(kBar + offsetof(nanet_t, pcie.status.lanes), 2),
                        read_of(kBar + 0x44), read_of(kBar + offsetof(nanet_t, board.status.light))};
  bench.settle();
  REQUIRE(bench.host.completions.size() == 4);
  CHECK(bench.host.completions[0].data == Words{bench.reset_value(0x40)});
  CHECK(bench.host.completions[1].data == Words{8, kGen3 ? 3 : 2});
  CHECK(bench.host.completions[2].data == Words{bench.reset_value(0x44)});
  CHECK(bench.host.completions[3].data == Words{7});

  bench.host.inbound.push_back(write_of(kBar + offsetof(nanet_t, pcie.status.lanes), {1}));
  CHECK(bench.read_register(offsetof(nanet_t, pcie.status.lanes)) == 8);
  CHECK(bench.register_writes.size() == 1);
  CHECK(bench.read_register(offsetof(nanet_t, pcie.register_writes)) == 1);
  CHECK(bench.read_register(offsetof(nanet_t, pcie.built.status.generation)) == (kGen3 ? 3 : 2));
}

TEST_CASE("an address is answered here only if both its page and its place are a field's") {
  LinkBench bench;
  const unsigned lanes = offsetof(nanet_t, pcie.status.lanes), stops = offsetof(nanet_t, board.core_stops);
  const unsigned page = RegisterDecoder::kPageBytes;
  for (const unsigned address : {lanes % page, lanes - page, lanes + 2 * page, stops - page}) {
    CHECK(bench.read_register(address) == bench.reset_value(address));
  }
  CHECK(bench.read_register(lanes) == 8);
  CHECK(bench.read_register(lanes + page) == 0xF);
}

TEST_CASE("losses of a link, unsent frames and stops of the core are counted") {
  LinkBench bench;
  for (const unsigned mask : {0x1, 0x3, 0xA, 0x0, 0x2}) {
    bench.board.link_up = bench.board.discarding = mask;
    bench.run(5);
  }
  bench.stop_core(1);
  bench.stop_core(50);
  CHECK(bench.ask(read_of(kBar + offsetof(nanet_t, board.link_losses), 4)).data == Words{1, 2, 0, 1});
  CHECK(bench.ask(read_of(kBar + offsetof(nanet_t, board.unsent_frames), 4)).data == Words{1, 2, 0, 1});
  CHECK(bench.read_register(offsetof(nanet_t, board.core_stops)) == 2);
}

TEST_CASE("accesses that the core took with it, or that find it down, are refused in its place") {
  LinkBench bench;
  bench.answers_registers = false;
  bench.host.inbound = {write_of(kBar, {1, 2}), read_of(kBar + 8, 2)};
  bench.run(200);
  CHECK(bench.host.completions.empty());
  bench.core_stopped = true;
  bench.settle();
  REQUIRE(bench.host.completions.size() == 1);
  CHECK(bench.host.completions[0].data == Words{0xFFFFFFFF, 0xFFFFFFFF});

  bench.answers_registers = true;
  CHECK(bench.read_register(0) == 0xFFFFFFFF);
  CHECK(bench.read_register(offsetof(nanet_t, board.status.core_running)) == 0);
  CHECK(bench.read_register(offsetof(nanet_t, pcie.dropped.core_down_request)) == 5);

  bench.core_stopped = false;
  CHECK(bench.run_until([&] { return bench.core_up; }) <= 70);
  CHECK(bench.read_register(offsetof(nanet_t, board.status.core_running)) == 1);
  CHECK(bench.read_register(4) == bench.reset_value(4));
}

TEST_CASE("a burst that the core leaves unfinished sends no part of a packet") {
  for (const unsigned limit : {128, 256}) {
    for (const unsigned given : {1, 4, 7}) {
      LinkBench bench;
      bench.host.max_payload = limit;
      bench.configure();
      bench.write(kLowMemory, 64);
      const std::vector<MemoryWrite> burst = bench.burst(kHighMemory, 256, true);
      for (unsigned i = 0; i < given; ++i) bench.writes.write(burst[i]);
      for (unsigned at = 0; limit == 128 && given >= 4 && at < 128; at += 4) {
        bench.to_write.emplace_back(kHighMemory + at, written_to(kHighMemory + at));
      }
      bench.stop_core(1);
      bench.run_until([&] { return bench.core_up; });
      bench.write(kLowMemory + 256, 256);
      bench.settle();
      bench.check_writes();
      CHECK(bench.read_register(offsetof(nanet_t, pcie.dropped.cut_write)) == 1);
    }
  }
}

TEST_CASE("the core returns only when the reads of its last life have ended, and sees none of their lines") {
  for (const bool answered : {true, false}) {
    LinkBench bench;
    bench.host.read_latency = 1000;
    bench.host.answers_reads = answered;
    for (unsigned i = 0; i < 3; ++i) bench.read(kLowMemory, 512);
    bench.stop_core(1);
    CHECK(bench.run_until([&] { return bench.core_up; }) > 900);

    bench.to_read.clear();
    bench.host.answers_reads = true;
    bench.read(kHighMemory, 512);
    bench.run_until([&] { return bench.got.size() >= 16; });
    bench.settle();
    bench.check_reads();
  }
}
