// The rdma with a memory round it, and a plain model of what it should do.
#pragma once

#include <algorithm>
#include <cstring>

#include "rdma/rdma.hpp"
#include "rdma/tb/memory_bench.hpp"

namespace nanet {
namespace bench {

constexpr std::uint64_t kQueue = 0x8000'0001'FFFF'FF00;

inline std::uint64_t page_bytes(unsigned size) { return std::uint64_t{1} << NANET_PAGE_SHIFT(size); }

inline std::uint64_t virtual_address(unsigned size, std::uint64_t page, std::uint64_t offset = 0) {
  return (std::uint64_t{size} << NANET_PAGE_SIZE_BIT) + page * page_bytes(size) + offset;
}

struct ReadLine {
  Lanes data;
  bool last;
  unsigned faults;
};

struct Rig {
  Dut<Rdma> dut;
  DmaSettings settings = after_reset<DmaSettings>([](auto& s) {
    s.page_table = +Memory::kTable;
    s.queue = +kQueue;
  });
  DmaCounters counters = {};
  apenet::Forecast forecast = {0, false};
  Memory memory;
  std::mt19937_64 random;
  unsigned clock = 0;

  std::deque<apenet::Flit> flits;  ///< still to be offered, at one a clock
  hls::stream<apenet::Flit> packets;
  hls::stream<VirtualRead> virtual_reads;
  std::vector<ReadLine> lines_read;

  // The model's forecast. A completion's lines are among the writes, with their stamps at zero.
  std::vector<Written> expected_writes;
  std::vector<ReadLine> expected_lines;
  std::uint32_t packets_sent = 0;
  std::uint32_t sequence = 0;
  unsigned bursts_sent = 0;
  unsigned bursts_refused = 0;

  explicit Rig(unsigned pages, unsigned seed = 1) : random(seed) {
    dut.skip_comparison();  // the memory answers what the RTL asks, in the RTL's order
    memory.table.assign(pages, 0);
    settings.pages = pages;
    start();
  }

  void start() {
    settings.enable = true;
    memory.closed = false;
    sequence = 0;
    run(2);
  }

  /// Scatters pages over the bus, aligned only to 4 KiB. Returns the virtual address of the first.
  std::uint64_t map(unsigned size, unsigned first, unsigned count) {
    for (unsigned page = first; page < first + count; ++page) {
      memory.table.at(page) = random() << 12 | size << 1 | NANET_PAGE_VALID;
    }
    return virtual_address(size, first);
  }

  /// Returns the faults.
  unsigned translate(std::uint64_t address, std::uint64_t& bus) const {
    const unsigned size = address >> NANET_PAGE_SIZE_BIT;
    const std::uint64_t page = (address - virtual_address(size, 0)) / page_bytes(size);
    if (size > NANET_PAGE_2M || page >= settings.pages.to_uint()) return NANET_UNMAPPED;
    if (memory.failing.count(Memory::kTable + 8 * page / kLineBytes * kLineBytes) != 0)
      return NANET_READ_FAILED;
    const std::uint64_t entry = memory.table[page];
    bus = (entry >> 12 << 12) + address % page_bytes(size);
    return entry % 8 == (size << 1 | NANET_PAGE_VALID) ? 0 : NANET_UNMAPPED;
  }

  /// Each flit holds the pattern of its packet's number and its own.
  void send(unsigned stream, std::uint64_t address, unsigned bytes, bool footer = false) {
    const unsigned payload = (bytes + kLineBytes - 1) / kLineBytes;
    const unsigned count = std::max(1U, payload + (footer ? 1 : 0));
    for (unsigned i = 0; i < count; ++i) {
      const Lanes data = pattern(std::uint64_t{packets_sent} << 32 | i);
      const apenet::Header junk = {random(), random(), random(), random()};
      const apenet::Header header = {apenet::kHostPort, stream, address, bytes};
      flits.push_back({i == 0 ? header : junk, to_line(data), footer && i == payload, i + 1 == count});
      if (i < payload) {
        const std::uint64_t here = address + std::uint64_t{i} * kLineBytes;
        expect_line(stream, here, std::min(kLineBytes, bytes - i * kLineBytes), data, i == 0);
      } else if (footer) {
        expect_completion(stream, data);
      }
    }
    ++packets_sent;
  }

  void read(std::uint64_t address, unsigned lines) {
    virtual_reads.write({address, lines});
    for (unsigned i = 0; i < lines; ++i) {
      std::uint64_t bus = 0;
      unsigned faults = translate(address + std::uint64_t{i} * kLineBytes, bus);
      if (faults == 0 && memory.failing.count(bus) != 0) faults = NANET_READ_FAILED;
      expected_lines.push_back({pattern(bus), i + 1 == lines, faults});
    }
  }

  /// Blocks the write port alone.
  void stall_writes(bool stalled) {
    writes_stalled_ = stalled;
    dut.never_stall("reads");
    dut.never_stall("virtual_lines");
    dut.set_stalls(0, stalled ? 100 : 0);
  }

  void step() {
    if (!flits.empty() && packets.empty()) {
      packets.write(flits.front());
      flits.pop_front();
    }
    memory.answer(answers_, clock);
    const Cycles now = clock;
    dut.step(packets, virtual_reads, virtual_lines_, writes_, reads_, answers_, settings, now, forecast,
             counters);
    while (!writes_.empty() && (kOnRtl || !writes_stalled_)) memory.write(writes_.read(), clock);
    while (!reads_.empty()) memory.read(reads_.read(), clock);
    while (!virtual_lines_.empty()) {
      const VirtualLine line = virtual_lines_.read();
      lines_read.push_back({to_lanes(line.data), line.last, line.faults.to_uint()});
    }
    ++clock;
  }

  void run(unsigned clocks) {
    for (unsigned i = 0; i < clocks; ++i) step();
  }

  template <class Condition>
  void run_until(Condition done) {
    constexpr unsigned kPatience = 1'000'000;
    const unsigned start = clock;
    while (!done() && clock - start < kPatience) step();
    REQUIRE_MESSAGE(done(), "deadlock");
  }

  void invalidate() {
    ++settings.invalidate;
    run_until([&] { return counters.status.invalidated == settings.invalidate; });
  }

  void await_stop() {
    run_until([&] { return counters.status.busy == 0; });
    REQUIRE(memory.idle());
  }

  /// Runs until every burst and line is accounted for.
  void settle() {
    const DmaWriteCounters& writes = counters.writes;
    run_until([&] {
      return flits.empty() && lines_read.size() >= expected_lines.size() && memory.idle() &&
             writes.bursts + writes.dropped.refused_writes + writes.dropped.disabled_writes >= bursts_sent &&
             writes.completions + writes.dropped.disabled_completions >= footers_sent_;
    });
    run(50);
    CHECK(writes.bursts + writes.dropped.refused_writes + writes.dropped.disabled_writes == bursts_sent);
    CHECK(writes.completions + writes.dropped.disabled_completions == footers_sent_);
    CHECK(writes.bursts + writes.completions == memory.write_bursts);
  }

  /// Memory must have seen the model's writes, in order, and no other byte.
  void check() {
    settle();
    for (size_t i = 0; i < std::min(memory.written.size(), expected_writes.size()); ++i) {
      Written got = memory.written[i];
      const Written& expected = expected_writes[i];
      if (is_completion_tail(got)) got.data = without_stamps(got.data);
      CAPTURE(i);
      REQUIRE(got.address == expected.address);
      REQUIRE(got.bytes == expected.bytes);
      REQUIRE(got.data == expected.data);
      REQUIRE(got.interrupt == expected.interrupt);
    }
    REQUIRE(memory.written.size() == expected_writes.size());
    REQUIRE(lines_read.size() == expected_lines.size());
    for (size_t i = 0; i < lines_read.size(); ++i) {
      CAPTURE(i);
      REQUIRE(lines_read[i].faults == expected_lines[i].faults);
      REQUIRE(lines_read[i].last == expected_lines[i].last);
      if (lines_read[i].faults == 0) REQUIRE(lines_read[i].data == expected_lines[i].data);
    }
    forget();
  }

  void forget() {
    memory.written.clear();
    expected_writes.clear();
    lines_read.clear();
    expected_lines.clear();
  }

  static bool is_completion_tail(const Written& line) {
    return line.address - kQueue < sizeof(nanet_completion) << 16 &&
           line.address % sizeof(nanet_completion) != 0;
  }

  static nanet_completion completion_of(const Lanes& tail) {
    nanet_completion completion = {};
    std::memcpy(reinterpret_cast<char*>(&completion) + kLineBytes, tail.data(), kLineBytes);
    return completion;
  }

 private:
  static Lanes tail_of(const nanet_completion& completion) {
    Lanes tail;
    std::memcpy(tail.data(), reinterpret_cast<const char*>(&completion) + kLineBytes, kLineBytes);
    return tail;
  }

  static Lanes without_stamps(const Lanes& tail) {
    nanet_completion completion = completion_of(tail);
    completion.routed = completion.written = 0;
    return tail_of(completion);
  }

  void expect_line(unsigned stream, std::uint64_t address, unsigned bytes, const Lanes& data, bool first) {
    std::uint64_t bus = 0;
    const unsigned faults = translate(address, bus);
    if (first || address % kMaxWriteBytes == 0) {
      ++bursts_sent;
      if (faults != 0) ++bursts_refused;
    }
    if (faults == 0) expected_writes.push_back({bus, bytes, data, false, 0});
    if (faults != 0 && reports_[stream].faults == 0) reports_[stream].fault_address = address;
    reports_[stream].faults |= faults;
  }

  void expect_completion(unsigned stream, const Lanes& footer) {
    const std::uint64_t entry =
        kQueue + sizeof(nanet_completion) * (sequence % (1U << settings.queue_bits.to_uint()));
    reports_[stream].sequence = ++sequence;
    expected_writes.push_back({entry, kLineBytes, footer, false, 0});
    expected_writes.push_back(
        {entry + kLineBytes, kLineBytes, tail_of(reports_[stream]), settings.interrupts, 0});
    reports_[stream] = {};
    ++footers_sent_;
  }

  hls::stream<VirtualLine> virtual_lines_;
  hls::stream<MemoryWrite> writes_;
  hls::stream<MemoryRead> reads_;
  hls::stream<MemoryLine> answers_;
  nanet_completion reports_[NANET_SENT + 1] = {};
  unsigned footers_sent_ = 0;
  bool writes_stalled_ = false;
};

}  // namespace bench
}  // namespace nanet
