// Test cases: the card's reads.
#pragma once

#include "pcie/tb/pcie_bench.hpp"

namespace nanet {
namespace bench {

constexpr unsigned kTimeout = 1024;

/// Three reads of a slot each, which the test answers itself.
struct ThreeReads : TimedBench {
  ThreeReads() {
    timeout = kTimeout;
    host.answers_reads = false;
    configure();
    for (unsigned i = 0; i < 3; ++i) read(kHighMemory + 0x1000 * i, 256);
    run_until([&] { return host.reads.size() == 3; });
    host.answers_reads = true;
  }

  std::vector<Tlp> parts(unsigned number) const { return completions_of(host.reads[number], 64); }
  void send(const std::vector<Tlp>& packets) {
    host.inbound.insert(host.inbound.end(), packets.begin(), packets.end());
  }

  /// Goes twice round the tags.
  void read_on() {
    for (unsigned i = 0; i < 70; ++i) read(kLowMemory + 256 * i, 256);
    run_until([&] { return got.size() == to_read.size(); });
    settle();
  }
};

TEST_CASE("reads of every length and place come back in order, however their completions are cut and mixed") {
  for (const unsigned limit : {128, 256, 4096}) {
    TimedBench bench;
    bench.host.max_read = limit;
    bench.host.boundary = limit == 256 ? 128 : 64;
    bench.host.shuffles = true;
    bench.host.read_latency = 200;
    bench.configure();
    for (unsigned offset = 0; offset < kMaxReadBytes; offset += kLineBytes) {
      for (unsigned bytes = kLineBytes; offset + bytes <= kMaxReadBytes; bytes += kLineBytes) {
        bench.read((bench.host.random() % 2 == 0 ? 0xFFFFFE00 : kHighMemory + 0xE00) + offset, bytes);
      }
    }
    bench.run_until([&] { return bench.got.size() == bench.to_read.size(); });
    bench.settle();
    bench.check_reads();
    CHECK(bench.counters.memory_reads == bench.host.reads.size());
    CHECK(bench.drops() == 0);
    CHECK(!bench.host.control.reading);
  }
}

TEST_CASE("no more is asked for than the hard IP has room for") {
  const unsigned rooms[][3] = {{195, 781, 32}, {112, 4095, 28}, {255, 100, 6}, {0, 0, 1}};
  for (const auto& room : rooms) {
    TimedBench bench;
    bench.host.ip.completion_headers = room[0];
    bench.host.ip.completion_quads = room[1];
    bench.host.answers_reads = false;
    bench.configure();
    for (unsigned i = 0; i < 20; ++i) bench.read(kLowMemory, 512);
    bench.settle();
    CHECK(bench.host.reads.size() == room[2]);
    CHECK(bench.host.control.reading);

    for (const Tlp& read : bench.host.reads) bench.host.inbound.push_back(completions_of(read, 256).at(0));
    bench.host.answers_reads = true;
    bench.settle();
    bench.check_reads();
  }
}

TEST_CASE("a refused, poisoned or corrupt completion fails its own request and no other") {
  for (unsigned fault = 0; fault < 6; ++fault) {
    CAPTURE(fault);
    ThreeReads bench;
    std::vector<Tlp> parts = bench.parts(1);
    if (fault == 0) parts = {refusal_of(bench.host.reads[1], 1)};
    if (fault == 1) parts = {parts[0], refusal_of(bench.host.reads[1], 4)};
    if (fault == 2) parts[0].header[0] |= 1U << 14;
    if (fault == 3) parts[1].corrupt_quad = 0;
    if (fault == 4) parts[2].corrupt_quad = 2;
    if (fault == 5) parts[3].corrupt_quad = 4;
    bench.send(bench.parts(2));
    bench.send(parts);
    bench.send(bench.parts(0));
    bench.read_on();
    bench.check_reads(8, 16);
    CHECK(bench.counters.dropped.failed_read == 1);
    CHECK(bench.counters.dropped.damaged_packet == (fault >= 2 ? 1 : 0));
    CHECK(bench.drops() == (fault >= 2 ? 2 : 1));
  }
}

TEST_CASE("completions that nobody is owed change nothing") {
  ThreeReads bench;
  const Tlp sound = bench.parts(0)[0];
  std::vector<Tlp> strays(7, sound);
  strays[0].header[2] += 5 << 8;   // a tag that is not in use
  strays[1].header[2] += 32 << 8;  // an extended tag
  strays[2].header[1] += 512;      // more bytes than a request has
  strays[3].header[2] += 4;        // an address that was not asked for
  strays[4].header[0] -= 1;        // not whole lines
  strays[4].data.pop_back();
  strays[5] = refusal_of(bench.host.reads[0], 0);  // success without data
  strays[6] = bench.parts(0)[1];                   // out of turn
  bench.send(bench.parts(1));
  for (const Tlp& repeated : bench.parts(1)) strays.push_back(repeated);
  for (Tlp& stray : strays) std::fill(stray.data.begin(), stray.data.end(), kJunk);
  bench.send(strays);
  bench.send(bench.parts(0));
  bench.send(bench.parts(2));
  bench.settle();
  bench.read_on();
  bench.check_reads();
  CHECK(bench.counters.dropped.unexpected_completion == 11);
  CHECK(bench.drops() == 11);
  CHECK(bench.host.errors.size() == 1);
  CHECK(bench.host.errors[3] > 0);
}

TEST_CASE("a flood of completions without data loses no beat") {
  ThreeReads bench;
  Tlp stray = refusal_of(bench.host.reads[0], 1);
  stray.header[2] += 9 << 8;
  bench.send(std::vector<Tlp>(100, stray));
  for (unsigned number = 0; number < 3; ++number) bench.send(bench.parts(number));
  bench.settle();
  bench.check_reads();
  CHECK(bench.counters.dropped.unexpected_completion == 100);
}

TEST_CASE("a read times out, and its tag rests so that a late completion is not taken for another's") {
  ThreeReads bench;
  const unsigned tag = bench.host.reads[1].tag();
  const auto uses = [&] {
    return std::count_if(bench.host.reads.begin(), bench.host.reads.end(),
                         [&](const Tlp& read) { return read.tag() == tag; });
  };
  std::vector<Tlp> late = bench.parts(1);
  bench.send(bench.parts(0));
  bench.send({late[0]});
  bench.send(bench.parts(2));
  late.erase(late.begin());
  bench.run_until([&] { return bench.got.size() > 8; });
  const unsigned waited = bench.host.clock - bench.host.reads[1].clock;
  CHECK(waited >= kTimeout);
  CHECK(waited <= kTimeout * 5 / 4 + 30);

  for (Tlp& part : late) part.clock = bench.host.clock + 700;
  bench.send(late);
  bench.read_on();
  CHECK(uses() == 1);

  bench.run(3 * kTimeout);
  bench.read_on();
  CHECK(uses() > 1);
  bench.check_reads(8, 16);
  CHECK(bench.counters.dropped.timed_out_read == 1);
  CHECK(bench.counters.dropped.unexpected_completion == 3);
  CHECK(bench.drops() == 4);
  CHECK(bench.host.errors[0] == 1);
}

TEST_CASE("when every tag has timed out together, reading resumes by itself") {
  TimedBench bench;
  bench.timeout = kTimeout;
  bench.host.answers_reads = false;
  bench.configure();
  for (unsigned i = 0; i < 32; ++i) bench.read(kLowMemory, 32);
  CHECK(bench.run_until([&] { return bench.got.size() == 32; }) < 1800);
  bench.host.answers_reads = true;
  bench.read(kHighMemory, 512);
  bench.run_until([&] { return bench.got.size() == 48; });
  bench.check_reads(0, 32);
  CHECK(bench.counters.dropped.timed_out_read == 32);
}

TEST_CASE("a card that takes no lines holds up neither rx nor the time-outs' verdicts") {
  TimedBench bench;
  bench.timeout = kTimeout;
  bench.dut.never_stall("tx");
  bench.refusal_percent = 100;
  bench.configure();
  for (unsigned i = 0; i < 40; ++i) bench.read(kLowMemory + 512 * i, 512);
  bench.run(3000);
  CHECK(bench.host.paused_clocks == 0);
  bench.refusal_percent = 30;
  bench.settle();
  bench.check_reads();
}

TEST_CASE("reads fill rx, from a memory that answers after a microsecond") {
  const unsigned cases[][2] = {{512, 256}, {512, 128}, {512, 64}, {128, 128}};
  for (const auto& sizes : cases) {
    TimedBench bench;
    bench.no_stalls();
    bench.host.max_read = sizes[0];
    bench.host.boundary = sizes[1];
    bench.host.read_latency = 250;
    bench.configure();
    for (unsigned i = 0; i < 96; ++i) bench.read(kHighMemory + 512 * i, 512);
    bench.run_until([&] { return bench.got.size() >= 256; });
    const unsigned clocks = bench.run_until([&] { return bench.got.size() >= 1280; });
    const double gigabytes_a_second = 1024 * kLineBytes * kClockGhz / clocks;
    // A completion takes a beat more than its data, and four clocks at least to be matched.
    const double by_beats = kClockGhz * sizes[1] / std::max(sizes[1] / (4 * kBeatDwords) + 1, 4U);
    // Each of the 32 tags brings one request's data in a round trip.
    const double by_tags = sizes[0] == 512 ? 7.0 : kGen3 ? 3.6 : 3.3;
    CHECK(gigabytes_a_second >= std::min(by_tags, 0.995 * by_beats));
    bench.settle();
    bench.check_reads();
  }
}

TEST_CASE("the latency of a read") {
  PcieBench bench;
  bench.no_stalls();
  bench.host.read_latency = 0;
  bench.configure();
  bench.read(kHighMemory, 64);
  const unsigned latency = bench.run_until([&] { return bench.got.size() == 2; });
  CHECK(latency <= 48);
  report_latency(latency, "from a 64-byte read to its last line, if the host answers at once");
  bench.settle();
}

}  // namespace bench
}  // namespace nanet
