#include "decompressor/decompressor.hpp"

#include <algorithm>
#include <cstdint>
#include <random>

#include "common/testbench.hpp"

namespace nanet {
namespace {

using Bytes = std::vector<uint8_t>;

enum : unsigned { kLost = 2, kRepeated = 4, kReordered = 8, kLate = 16, kMissing = 32 };
constexpr unsigned kPause = mgp::kPauseClocks + 100;

struct Fragment {
  unsigned clocks;  // after the base
  unsigned fine;
  std::vector<unsigned> channels;
};

struct Packet {
  unsigned sequence;
  uint32_t base;
  uint32_t horizon;
  std::vector<Fragment> fragments;
};

// A whole fragment of the output, or a horizon.
struct Item {
  bool horizon;
  uint32_t timestamp;
  unsigned fine;
  std::vector<unsigned> channels;
  unsigned flags = 0;
  bool restart = false;

  bool operator==(const Item& other) const {
    return horizon == other.horizon && timestamp == other.timestamp && fine == other.fine &&
           channels == other.channels && flags == other.flags && restart == other.restart;
  }
};

Fragment fragment_of(unsigned hits, unsigned clocks = 0) {
  Fragment fragment = {clocks, hits * 7 % 256, {}};
  for (unsigned hit = 0; hit < hits; ++hit) fragment.channels.push_back((511 + hit * 37 + clocks) % 512);
  return fragment;
}

// The packet of one frame of 256 clocks.
Packet frame(unsigned sequence, uint32_t number) {
  return {sequence, 256 * number, 256 * (number + 1), {fragment_of(5, number % 256)}};
}

struct Bench {
  Dut<Decompressor> dut;
  hls::stream<PayloadBeat> in;
  hls::stream<FragmentWord> out;
  unsigned board = 2;
  Epoch epoch = 0;
  DecompressorCounters counters;
  std::vector<Item> expected;
  uint32_t horizon = 0;  // the last one expected
  bool started = false;
  unsigned words_sent = 0;
  unsigned packets_sent = 0;

  Bytes encode(const Packet& packet) const {
    std::vector<uint32_t> words = {0x1C010000 | board << 8,
                                   packet.sequence << 16 | static_cast<uint32_t>(packet.fragments.size()),
                                   packet.base, packet.horizon};
    for (const Fragment& fragment : packet.fragments) {
      words.push_back(fragment.clocks << 16 | fragment.fine << 8 | fragment.channels.size());
      for (size_t hit = 0; hit < fragment.channels.size(); ++hit) {
        if (hit % 3 == 0) words.push_back(0);
        words.back() |= fragment.channels[hit] << 9 * (hit % 3);
      }
    }
    Bytes bytes;
    for (size_t byte = 0; byte < 4 * words.size(); ++byte) bytes.push_back(words[byte / 4] >> 8 * (byte % 4));
    return bytes;
  }

  void send(const Bytes& bytes) {
    ++packets_sent;
    size_t start = 0;
    do {
      const size_t count = std::min<size_t>(8, bytes.size() - start);
      uint64_t data = 0;
      for (size_t byte = 0; byte < count; ++byte) data |= uint64_t{bytes[start + byte]} << 8 * byte;
      start += count;
      in.write({data, (1U << count) - 1, start == bytes.size(), 58913});
      words_sent += 2;
    } while (start < bytes.size());
  }

  void expect_fragments(const Packet& packet, unsigned flags = 0) {
    for (const Fragment& fragment : packet.fragments) {
      expected.push_back({false, packet.base + fragment.clocks, fragment.fine, fragment.channels, flags});
      for (unsigned& channel : expected.back().channels) channel += 512 * board;
    }
  }

  // A base that does not follow on from the last horizon goes first.
  void send_good(const Packet& packet, unsigned flags = 0) {
    if (!started) return send_restart(packet);
    if (clock_before(horizon, packet.base)) expected.push_back({true, packet.base, 0, {}, flags, true});
    send_body(packet, flags);
  }

  void send_body(const Packet& packet, unsigned flags = 0) {
    send(encode(packet));
    expect_fragments(packet, flags);
    expected.push_back({true, packet.horizon, 0, {}, flags});
    horizon = packet.horizon;
    started = true;
  }

  void send_repeat(const Packet& packet) {
    send(encode(packet));
    expected.push_back({true, horizon, 0, {}, kRepeated});
  }

  void send_after_hole(const Packet& packet, unsigned flags) {
    expected.push_back({true, horizon, 0, {}, flags});
    send_good(packet, flags & kLate);
  }
  void send_after_gap(const Packet& packet) { send_after_hole(packet, kLost); }

  // Packets may have been lost before it, unless its number is 0.
  void send_restart(const Packet& packet) {
    if (packet.sequence != 0) expected.push_back({true, packet.base, 0, {}, kMissing, true});
    expected.push_back({true, packet.base, 0, {}, 0, true});
    send_body(packet);
  }

  // Lets all that was sent go in, and then some more clocks pass.
  void wait(unsigned clocks) {
    for (unsigned clock = 0; !in.empty() && clock < 100000; ++clock) step();
    for (; clocks > 0; --clocks) step();
  }

  void step() { dut.step(in, out, board, epoch, counters); }

  // Runs to the end, and holds the output against the contract and against what was expected.
  void check() {
    for (unsigned clock = 0; clock < 2 * words_sent + 200; ++clock) step();
    REQUIRE(in.empty());
    std::vector<Item> items;
    bool starts = true;
    unsigned packets = 0;
    for (const FragmentWord& word : drain(out)) {
      packets += word.ends_packet;
      if (word.blank) continue;
      if (starts)
        items.push_back({word.horizon,
                         word.timestamp.to_uint(),
                         word.fine.to_uint(),
                         {},
                         word.flags.to_uint(),
                         word.restart});
      REQUIRE(word.timestamp == items.back().timestamp);
      REQUIRE(word.flags == items.back().flags);
      REQUIRE(word.fine == items.back().fine);
      REQUIRE((word.last ? word.hits <= 8 && (starts || word.hits > 0) : word.hits == 8));
      for (unsigned lane = 0; lane < word.hits; ++lane) {
        items.back().channels.push_back(m2egp::hit(word.channels, lane));
      }
      starts = word.last;
    }
    CHECK(starts);
    CHECK(packets == packets_sent);
    REQUIRE(items.size() == expected.size());
    CHECK(items == expected);
  }

  unsigned dropped() const {
    const DecompressorDrops& d = counters.dropped;
    return d.bad_length + d.wrong_source + d.wrong_version + d.wrong_board + d.bad_fragments + d.repeated;
  }
  unsigned irregular() const { return counters.gaps + counters.reordered + counters.restarts; }
};

Packet empty_fragments(unsigned sequence, unsigned bytes) {
  return {sequence, 256 * sequence, 256 * (sequence + 1),
          std::vector<Fragment>((bytes - 16) / 4, fragment_of(0))};
}

TEST_CASE_FIXTURE(Bench, "a packet written out by hand") {
  send({0x00, 0x02, 0x01, 0x1C, 0x01, 0x00, 0x07, 0x00, 0x00, 0x10, 0x00, 0x00, 0x00, 0x11,
        0x00, 0x00, 0x04, 0x80, 0x05, 0x00, 0x00, 0xFE, 0x0F, 0x00, 0x09, 0x00, 0x00, 0x00});
  expected = {{true, 0x1000, 0, {}, kMissing, true},
              {true, 0x1000, 0, {}, 0, true},
              {false, 0x1005, 0x80, {1024, 1535, 1027, 1033}},
              {true, 0x1100, 0, {}}};
  check();
  CHECK(counters.packets == 1);
}

TEST_CASE("every board's channels, and a base that wraps") {
  for (unsigned board = 0; board < kBoards; ++board) {
    Bench bench;
    bench.board = board;
    bench.send_good({0, 0xFFFFFFF0, 0x10000, {{0, 0, {0, 0, 511}}, {0xFFFF, 255, {0}}}});
    bench.check();
  }
}

TEST_CASE_FIXTURE(Bench, "every number of hits, starting in either half of a beat") {
  for (unsigned hits = 0; hits < 256; ++hits) {
    send_good({2 * hits, 2 * hits, 2 * hits, {fragment_of(hits), fragment_of(hits % 4, 1)}});
    send_good({2 * hits + 1, 2 * hits + 1, 2 * hits + 1, {fragment_of(0), fragment_of(hits)}});
  }
  check();
  CHECK(counters.packets == 512);
  CHECK(dropped() + irregular() == 0);
}

TEST_CASE_FIXTURE(Bench, "unused bits are not read as hits") {
  const Packet packet = {0, 0, 256, {fragment_of(1), fragment_of(2)}};
  Bytes bytes = encode(packet);
  bytes[22] = bytes[23] = bytes[31] = 0xFF;
  send(bytes);
  expected.push_back({true, 0, 0, {}, 0, true});
  expect_fragments(packet);
  expected.push_back({true, 256, 0, {}});
  check();
}

TEST_CASE_FIXTURE(Bench, "a packet cut or padded to any other length is dropped and leaves no trace") {
  const Bytes whole = encode({999, 1U << 30, 1U << 30, {fragment_of(40), fragment_of(0), fragment_of(29)}});
  unsigned sequence = 0;
  unsigned whole_words = 0;
  for (unsigned length = 0; length <= 200; ++length) {
    if (length == whole.size()) continue;
    Bytes bytes = whole;
    bytes.resize(length);
    send(bytes);
    whole_words += length >= 16 && length % 4 == 0;
    send_good(frame(sequence, sequence));
    ++sequence;
  }
  check();
  CHECK(counters.dropped.bad_fragments == whole_words);
  CHECK(counters.dropped.bad_length == 200 - whole_words);
  CHECK(irregular() == 0);
}

TEST_CASE_FIXTURE(Bench, "8972 bytes is the limit") {
  send_good(empty_fragments(0, 8968));
  send_good(empty_fragments(1, 8972));
  for (const unsigned bytes : {8976, 8980, 8984, 40000}) send(encode(empty_fragments(2, bytes)));
  send_good(frame(2, 2));
  check();
  CHECK(counters.dropped.bad_length == 4);
  CHECK(irregular() == 0);
}

TEST_CASE_FIXTURE(Bench, "each fault of the header has its own count") {
  const auto send_damaged = [&](unsigned times, unsigned byte, uint8_t value) {
    Bytes bytes = encode(frame(77, 1000));
    bytes[byte] = value;
    for (unsigned time = 0; time < times; ++time) send(bytes);
  };
  send_good(frame(0, 0));
  send_damaged(1, 3, 0x1D);
  send_damaged(2, 2, 0);
  send_damaged(3, 1, board + 4);
  send_damaged(1, 4, 0);     // too few fragments
  send_damaged(1, 4, 2);     // too many
  send_damaged(1, 5, 0x10);  // too many by 4096
  send_damaged(1, 16, 7);    // hits past the end
  send_good(frame(1, 1));
  check();
  CHECK(counters.dropped.wrong_source == 1);
  CHECK(counters.dropped.wrong_version == 2);
  CHECK(counters.dropped.wrong_board == 3);
  CHECK(counters.dropped.bad_fragments == 4);
  CHECK(irregular() == 0);
}

TEST_CASE_FIXTURE(Bench, "a repeat is dropped, however old, across the wrap of the numbering") {
  const auto nth = [](unsigned n) { return frame((65500 + n) % 65536, n); };
  for (unsigned n = 0; n < 100; ++n) send_good(nth(n));
  for (const unsigned n : {99, 99, 97, 68, 67, 37, 0}) send_repeat(nth(n));
  send_good(nth(100));
  check();
  CHECK(counters.dropped.repeated == 7);
  CHECK(irregular() == 0);
}

TEST_CASE_FIXTURE(Bench, "gaps are counted and marked, and a straggler passes once, without its horizon") {
  for (const unsigned n : {10, 11}) send_good(frame(n, n));
  send_after_gap(frame(14, 14));
  send_good(frame(15, 15));
  send(encode(frame(12, 12)));
  expect_fragments(frame(12, 12), kReordered);
  expected.push_back({true, 256 * 16, 0, {}, kReordered});
  send_repeat(frame(12, 12));
  send_good(frame(16, 16));
  send_after_gap(frame(1017, 1017));
  check();
  CHECK(counters.gaps == 2);
  CHECK(counters.skipped == 1002);
  CHECK(counters.reordered == 1);
  CHECK(counters.dropped.repeated == 1);
}

TEST_CASE("a board that restarts its numbering loses nothing") {
  for (const unsigned last : {0, 1, 20, 1000, 40000}) {
    CAPTURE(last);
    Bench bench;
    bench.send_good(frame(last, 0));
    for (unsigned n = 0; n < 3; ++n) bench.send_good(frame(n, n + 1));
    bench.check();
    CHECK(bench.counters.restarts == 1);
    CHECK(bench.counters.gaps == 0);
  }
}

TEST_CASE("a board that was away leaves a hole, whatever number it comes back with") {
  struct Case {
    unsigned last, next, flags, skipped;
  };
  for (const Case& c : {Case{39, 0, kMissing, 0}, Case{39, 5, kMissing, 0}, Case{40000, 0, kMissing, 0},
                        Case{65535, 0, kMissing, 0}, Case{65495, 0, kLost, 40}}) {
    CAPTURE(c.last);
    Bench bench;
    bench.send_good(frame(c.last, 7));
    bench.send_after_hole(frame(c.next, 48), c.flags);
    bench.check();
    CHECK(bench.counters.skipped == c.skipped);
  }
}

TEST_CASE_FIXTURE(Bench, "fragments out of order put their whole packet in doubt, until the next") {
  send_good(frame(0, 0));
  unsigned n = 1;
  for (const unsigned hits : {0, 1, 4}) {  // so that the two fall in one beat, or in either half of two
    send_after_hole({n, 256 * n, 256 * (n + 1), {fragment_of(hits, 9), fragment_of(hits, 8)}}, kLate);
    send_good(frame(n + 1, n + 1));
    n += 2;
  }
  send_after_hole({n, 256 * n - 10, 256 * (n + 1), {fragment_of(1, 9)}}, kLate);  // before the last horizon
  send_good({n + 1, 256 * (n + 1) - 10, 256 * (n + 2), {fragment_of(1, 10), fragment_of(1, 10)}});
  check();
}

TEST_CASE_FIXTURE(Bench, "a fragment far past its own packet's horizon is marked as a jump") {
  send_good({0, 0, 256, {fragment_of(1, 256 + 1024), fragment_of(20, 256 + 1025)}});
  expected[2].restart = true;
  check();
}

TEST_CASE_FIXTURE(Bench, "a gap between packets of one base lasts until the next fragment") {
  send_good({0, 256, 300, {fragment_of(1, 10)}});
  expected.push_back({true, 300, 0, {}, kLost});
  send_good({2, 256, 512, {fragment_of(1, 100)}});
  check();
}

TEST_CASE("a step back by no more than a packet's length shows in the base") {
  for (const uint32_t step : {1, 100, 256}) {
    CAPTURE(step);
    Bench bench;
    for (const unsigned n : {0, 1}) bench.send_good(frame(n, n));
    bench.send_restart({2, 512 - step, 768 - step, {fragment_of(1, 200)}});
    bench.send_good({3, 768 - step, 1024 - step, {}});
    bench.check();
    CHECK(bench.counters.restarts == 0);
  }
}

TEST_CASE_FIXTURE(Bench, "packets that share a base, or whose bases always trail, do not step back") {
  for (const unsigned n : {0, 1}) send_good(frame(n, n));
  send_good({2, 512, 600, {fragment_of(1, 10)}});
  send_good({3, 512, 600, {fragment_of(1, 88)}});
  send_good({4, 512, 768, {}});
  for (const unsigned n : {3, 4}) send_good({n + 2, 256 * n - 50, 256 * (n + 1), {fragment_of(1, 50)}});
  check();
}

TEST_CASE("a board that restarts its clock too loses nothing") {
  struct Case {
    unsigned last, pause, first;
  };
  for (const Case& c : {Case{1000, 0, 0}, Case{40000, 0, 0}, Case{3, kPause, 0}, Case{1000, kPause, 7},
                        Case{1000, 0, 1001}, Case{40000, 0, 5}}) {
    CAPTURE(c.last);
    CAPTURE(c.first);
    Bench bench;
    for (unsigned n = c.last - 3; n <= c.last; ++n) bench.send_good(frame(n, n));
    bench.wait(c.pause);
    bench.send_restart(frame(c.first, 0));
    for (const unsigned n : {1, 2}) bench.send_good(frame(c.first + n, n));
    bench.send_repeat(frame(c.first + 1, 1));
    bench.check();
    CHECK(bench.counters.packets == 7);
    CHECK(bench.dropped() == 1);
    CHECK(bench.counters.restarts == (c.first == c.last + 1 ? 0 : 1));
    CHECK(bench.counters.gaps == 0);
  }
}

TEST_CASE("the packets after a stray one from the far future pass, as a restart") {
  for (const unsigned stray : {110, 5000}) {
    CAPTURE(stray);
    Bench bench;
    bench.send_good(frame(100, 100));
    bench.send_after_gap(frame(stray, 800000));
    bench.send_restart(frame(101, 101));
    for (const unsigned n : {102, 103}) bench.send_good(frame(n, n));
    bench.check();
    CHECK(bench.counters.packets == 5);
  }
}

TEST_CASE_FIXTURE(Bench, "one packet from the past steps back, and the next leaps forward again") {
  send_good(frame(0, 100));
  send_restart(frame(1, 7));
  send_good(frame(2, 102));
  check();
  CHECK(counters.packets == 3);
}

TEST_CASE_FIXTURE(Bench, "a board that restarts and then sends seldom loses nothing") {
  send_good(frame(1000, 1000));
  send_restart(frame(0, 0));
  wait(kPause);
  send_good(frame(1, 50));
  check();
}

TEST_CASE_FIXTURE(Bench, "a packet that has a remembered number but is another is a restart") {
  for (unsigned n = 0; n < 10; ++n) send_good(frame(n, n));
  send_restart({2, 512, 768, {fragment_of(6, 2)}});
  send_good(frame(3, 3));
  check();
  CHECK(dropped() == 0);
}

TEST_CASE_FIXTURE(Bench, "a restart may begin with two of the longest packets") {
  send_good(frame(1000, 1000));
  send_restart(empty_fragments(0, 8972));
  send_good(empty_fragments(1, 8972));
  wait(0);
  check();
}

TEST_CASE_FIXTURE(Bench,
                  "a restart that shows neither a pause nor packet 0 is believed at its second packet") {
  send_good(frame(999, 999));
  send_good(frame(1000, 1000));
  send_repeat(frame(1, 1));
  send_restart(frame(2, 2));
  send_good(frame(3, 3));
  check();
}

TEST_CASE_FIXTURE(Bench, "recent repeats are not a restart: in a run, or after a pause") {
  for (unsigned n = 0; n < 4; ++n) send_good(frame(n, n));
  for (unsigned n = 0; n < 4; ++n) send_repeat(frame(n, n));
  wait(kPause);
  send_repeat(frame(1, 1));
  send_good(frame(4, 4));
  check();
  CHECK(counters.dropped.repeated == 5);
  CHECK(irregular() == 0);
}

TEST_CASE_FIXTURE(Bench, "a repeat of packet 0 that is taken for a restart leaves no gap") {
  for (unsigned n = 0; n < 60; ++n) send_good(frame(n, n));
  send_restart(frame(0, 0));
  send_good(frame(60, 60));
  check();
  CHECK(counters.gaps == 0);
}

TEST_CASE_FIXTURE(Bench, "after a step of the epoch, any number and time is the first") {
  for (const unsigned n : {0, 1}) send_good(frame(n, n));
  for (const unsigned sequence : {0, 5, 5000}) {
    wait(20);
    ++epoch;
    wait(4);
    send_restart(frame(sequence, 0));
    send_good(frame(sequence + 1, 1));
  }
  check();
  CHECK(dropped() + irregular() == 0);
}

TEST_CASE_FIXTURE(Bench, "random packets, a third of them damaged or repeated") {
  std::mt19937 random(1);
  unsigned bad = 0;
  for (unsigned n = 0; n < 600; ++n) {
    Packet packet = {n, 0xFFFF0000 + 256 * n, 0xFFFF0100 + 256 * n, {}};
    for (unsigned left = random() % 12; left > 0; --left) {
      packet.fragments.push_back(fragment_of(random() % (random() % 8 == 0 ? 256 : 10), 256 - left));
    }
    Bytes bytes = encode(packet);
    const unsigned fate = random() % 12;
    if (fate == 0) bytes.resize(random() % bytes.size());
    if (fate == 1) bytes.resize(bytes.size() + 1 + random() % 20, random());
    if (fate == 2) bytes[1 + random() % 5] ^= 1U << random() % 8;
    if (fate <= 2) send(bytes);
    send_good(packet);
    if (fate == 3) send_repeat(packet);
    bad += fate <= 3;
  }
  check();
  CHECK(dropped() == bad);
  CHECK(counters.packets == 600);
  CHECK(irregular() == 0);
}

TEST_CASE_FIXTURE(Bench, "a blocked output holds the input back and loses nothing") {
  for (unsigned n = 0; n < 3; ++n) send_good(empty_fragments(n, 8972));
  dut.set_stalls(0, 100);
  for (unsigned clock = 0; clock < 4000; ++clock) step();
  if (kOnRtl) CHECK_FALSE(in.empty());
  dut.set_stalls(0, 0);
  check();
}

TEST_CASE_FIXTURE(Bench, "a reset in mid-packet leaks nothing") {
  dut.skip_comparison();
  send(encode(empty_fragments(0, 8972)));
  for (unsigned clock = 0; clock < 300; ++clock) step();
  drain(in);
  dut.reset();
  packets_sent = 0;
  send_good(frame(0, 0));
  check();
  CHECK(counters.packets == 1);
}

TEST_CASE_FIXTURE(Bench, "a beat goes in every clock, and a word is unpacked every clock") {
  dut.set_stalls(0, 0);
  for (unsigned n = 0; n < 20; ++n) send_good({n, 0, 0, {}});
  send_good(empty_fragments(20, 8972));  // two fragments a beat: the most that there can be
  const size_t beats = in.size();
  for (size_t clock = 0; clock < beats + 1; ++clock) step();
  CHECK(in.empty());
  for (unsigned clock = 0; clock < 8972 / 4 + 20; ++clock) step();
  CHECK(out.size() == expected.size());
  check();
}

TEST_CASE_FIXTURE(Bench, "a packet's first fragment leaves soon after its last beat") {
  dut.set_stalls(0, 0);
  send_good(frame(0, 0));
  wait(100);
  const size_t words_before = out.size();
  send_good(empty_fragments(1, 64));
  while (!in.empty()) step();
  unsigned clocks = 0;
  for (; out.size() == words_before && clocks < 100; ++clocks) step();
  report_latency(clocks, "from a packet's last beat to its first fragment");
  CHECK(clocks <= 16);
  check();
}

}  // namespace
}  // namespace nanet
