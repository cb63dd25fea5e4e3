#include "udp_offload/udp_offload.hpp"

#include "common/testbench.hpp"
#include "udp_offload/frames_bench.hpp"

using namespace nanet;
using namespace nanet::bench;

namespace {

struct OffloadBench {
  Dut<UdpOffload> dut;
  hls::stream<Beat> in;
  hls::stream<PayloadBeat> out;
  UdpReceiverSettings settings = card_settings();
  UdpOffloadCounters counters = {};
  std::mt19937 random{2};

  void run(std::size_t clocks) {
    for (std::size_t i = 0; i < clocks; ++i) dut.step(in, out, settings, counters);
  }

  /// Runs until all is quiet, checks that the counters balance, and returns what came out.
  std::vector<Datagram> finish() {
    while (!in.empty()) run(1);
    std::size_t before = 0;
    do {
      before = out.size();
      run(100);
    } while (out.size() != before);

    unsigned accounted = counters.buffer.packets + counters.buffer.dropped.overflow;
    for (const auto& fate : fates(counters.receiver)) accounted += fate.first == kDelivered ? 0 : fate.second;
    CHECK(counters.receiver.frames == accounted);
    return to_datagrams(drain(out));
  }

  Datagram send(std::size_t length) {
    FrameRecipe recipe;
    recipe.payload = random_bytes(length, random);
    recipe.port = random() & 0xFFFF;
    write_frame(in, recipe.build());
    return recipe.datagram();
  }
};

}  // namespace

TEST_CASE_FIXTURE(OffloadBench, "only good whole datagrams come out") {
  std::vector<Datagram> due;
  for (unsigned i = 0; i < 2000; ++i) {
    FrameRecipe recipe;
    recipe.set_tags(random() % 3);
    recipe.payload = random_bytes(random() % 200, random);
    Bytes frame = recipe.build();
    const unsigned damage = random() % 8;
    if (damage == 0) frame.at(random() % frame.size()) ^= 0x10;
    if (damage == 1) frame.resize(random() % frame.size());
    const Outcome outcome = expected_outcome(frame, damage == 2, settings);
    if (outcome.fate == kDelivered) due.push_back(outcome.datagram);
    write_frame(in, frame, damage == 2);
  }
  check_same(finish(), due);
  CHECK(counters.buffer.packets == due.size());
}

TEST_CASE_FIXTURE(OffloadBench, "line rate with no loss, from empty datagrams to jumbo ones") {
  dut.set_stalls(0, 0);
  std::vector<Datagram> due;
  for (unsigned length = 0; length <= 200; ++length) due.push_back(send(length));
  for (const unsigned length : {1472, 8972, 9174, 0}) {
    for (int i = 0; i < 8; ++i) due.push_back(send(length));
  }
  run(in.size());
  CHECK(in.empty());
  check_same(finish(), due);
}

TEST_CASE_FIXTURE(OffloadBench, "a datagram starts to leave within ten clocks of its frame's last beat") {
  dut.set_stalls(0, 0);
  for (const unsigned length : {0, 18, 22, 1472}) {
    const Datagram datagram = send(length);
    run(in.size() + 10);
    CHECK(!out.empty());
    check_same(finish(), {datagram});
  }
}

TEST_CASE_FIXTURE(OffloadBench, "a frame larger than the buffer is dropped, and the link recovers") {
  send(kReceiveBufferBytes + 1000);
  const Datagram next = send(100);
  check_same(finish(), {next});
  CHECK(counters.receiver.dropped.oversize == 1);
  CHECK(counters.buffer.dropped.overflow == 0);
}

TEST_CASE_FIXTURE(OffloadBench, "a blocked output sheds whole datagrams and never stalls the link" *
                                    doctest::skip(!kOnRtl)) {
  dut.skip_comparison();
  dut.set_stalls(0, 100);
  std::vector<Datagram> due;
  for (int i = 0; i < 3; ++i) due.push_back(send(8972));
  for (int i = 0; i < 2; ++i) send(8972);
  due.push_back(send(1000));  // fits in what the jumbo ones could not use
  run(in.size());
  CHECK(in.empty());

  dut.set_stalls(30, 30);
  check_same(finish(), due);
  CHECK(counters.buffer.dropped.overflow == 2);

  const Datagram next = send(8972);
  check_same(finish(), {next});
}

TEST_CASE_FIXTURE(OffloadBench, "a reset under stall forgets what was stored and what was arriving") {
  dut.skip_comparison();
  dut.set_stalls(0, 100);
  for (int i = 0; i < 3; ++i) send(1000);
  run(300);
  dut.reset();
  drain(in);
  drain(out);

  dut.set_stalls(30, 30);
  const Datagram next = send(50);
  check_same(finish(), {next});
  CHECK(counters.receiver.frames == 1);
}
