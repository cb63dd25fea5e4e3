// For the merger's testbench: boards that send, and the merge rule on plain integers.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>

#include "common/testbench.hpp"
#include "event_merger/event_merger.hpp"

namespace nanet {

using Hits = std::vector<unsigned>;
using Counts = std::vector<unsigned>;

/// Times are in fine units, and do not wrap until they are sent.
constexpr uint64_t kClock = 256;
constexpr uint64_t kWrap = uint64_t{1} << 40;

/// The header's flags, written out so as not to depend on m2egp.hpp.
enum : unsigned { kTruncated = 1, kLost = 2, kRepeated = 4, kReordered = 8, kLate = 16, kMissing = 32 };

struct Fragment {
  unsigned board;
  uint64_t time;
  Hits hits;
};

struct Event {
  uint64_t time;
  Hits hits;
  unsigned flags = 0;

  bool operator==(const Event& other) const {
    return time % kWrap == other.time % kWrap && hits == other.hits && flags == other.flags;
  }
};
using Events = std::vector<Event>;

inline doctest::String toString(const Events& events) {  // NOLINT(readability-identifier-naming): doctest's
  std::string text;
  for (size_t n = 0; n < events.size() && n < 20; ++n) {
    text += "{time " + std::to_string(events[n].time) + ", " + std::to_string(events[n].hits.size()) +
            " hits, flags " + std::to_string(events[n].flags) + "} ";
  }
  return text.c_str();
}

inline Events merge(std::vector<Fragment> fragments, unsigned window) {
  std::stable_sort(fragments.begin(), fragments.end(),
                   [](const Fragment& a, const Fragment& b) { return a.time < b.time; });
  Events events;
  for (auto first = fragments.begin(); first != fragments.end();) {
    Event event = {first->time, {}};
    const auto past =
        std::find_if(first, fragments.end(), [&](const Fragment& f) { return f.time > event.time + window; });
    std::stable_sort(first, past, [](const Fragment& a, const Fragment& b) { return a.board < b.board; });
    for (; first != past; ++first)
      event.hits.insert(event.hits.end(), first->hits.begin(), first->hits.end());
    if (event.hits.size() > 255) event.flags = kTruncated;
    if (event.hits.size() > 255) event.hits.resize(255);
    events.push_back(event);
  }
  return events;
}

template <unsigned Boards>
struct BenchOf {
  static constexpr unsigned kAll = (1U << Boards) - 1;
  static constexpr unsigned kTimeout = 2000;
  static constexpr unsigned kMargin = 300;  ///< clocks for a few words to pass, stalls included

  Dut<BoardMerger<Boards>> dut;
  hls::stream<FragmentWord> in[Boards];
  hls::stream<MaskBit> masks[Boards];
  hls::stream<EventWord> out;
  EventMergerSettings settings = after_reset<EventMergerSettings>([](auto& s) { s.timeout = +kTimeout; });
  PacketCount packets[Boards];
  bool stamped = false;
  Epoch epoch = 0;
  MergerProgress progress = {0, false, 0, 0, 0};
  Cycles now = 0xFFFFFF00;  // wraps during the first time-out
  EventMergerCounters counters;
  std::vector<Fragment> sent;
  std::bitset<kChannels> masked;
  unsigned words_sent = 0;
  unsigned hits_sent = 0;

  BenchOf() { std::fill_n(packets, Boards, 0); }

  void mask(const Hits& hits, bool on = true) {
    for (const unsigned hit : hits) {
      masks[hit / kChannelsPerBoard].write({hit, on});
      masked[hit] = on;
    }
    run(2 * hits.size() + kMargin);
  }

  /// What was sent, as the offsets and the mask leave it.
  std::vector<Fragment> corrected() const {
    std::vector<Fragment> fragments;
    for (const Fragment& fragment : sent) {
      const IntakeSettings& intake = settings.intake[fragment.board];
      Hits hits;
      for (const unsigned hit : fragment.hits) {
        if (!masked[hit]) hits.push_back(hit);
      }
      if (hits.empty() && !fragment.hits.empty()) continue;
      fragments.push_back({fragment.board, fragment.time + intake.offset.to_int(), hits});
    }
    return fragments;
  }

  /// Sends the channels in words of `per_word`, with junk in the other lanes.
  void send(unsigned board, uint64_t time, const Hits& hits, unsigned per_word = 8) {
    sent.push_back({board, time, hits});
    size_t next = 0;
    do {
      FragmentWord word = {~ap_uint<128>(0), 0, time / kClock, time % kClock, false, false};
      for (unsigned lane = 0; lane < per_word && next < hits.size(); ++lane, ++word.hits) {
        word.channels(16 * lane + 15, 16 * lane) = hits[next++];
      }
      word.last = next == hits.size();
      in[board].write(word);
      ++words_sent;
    } while (next < hits.size());
  }

  /// Some of a board's channels, different from call to call.
  Hits some_hits(unsigned board, unsigned count) {
    Hits hits;
    while (hits.size() < count)
      hits.push_back(kChannelsPerBoard * board + hits_sent++ % (kChannelsPerBoard - 3));
    return hits;
  }
  void send_some(unsigned board, uint64_t time, unsigned count, unsigned per_word = 8) {
    send(board, time, some_hits(board, count), per_word);
  }

  void horizon(uint64_t clock, unsigned boards = kAll, unsigned flags = 0, bool restart = false) {
    for (unsigned board = 0; board < Boards; ++board) {
      if ((boards >> board & 1) == 0) continue;
      FragmentWord word = horizon_word(clock, flags);
      word.restart = restart;
      in[board].write(word);
      ++words_sent;
    }
  }

  /// A board is known to deliver only from its first word on, so a decoder begins with a horizon.
  void begin(uint64_t clock, unsigned boards = kAll) { horizon(clock, boards, 0, true); }

  void run(unsigned clocks) {
    for (; clocks > 0; --clocks, ++now)
      dut.step(in, masks, out, stamped, packets, settings, now, epoch, progress, counters);
  }

  /// Steps the epoch, once the merger has taken all that was sent.
  void step_epoch() {
    for (auto& board : in) {
      for (unsigned clocks = 0; !board.empty() && clocks < 100000; ++clocks) run(1);
    }
    run(4);
    ++epoch;
    run(4);
  }

  /// Long enough for all that was sent to pass, if nothing waits for a time-out.
  Events settle() {
    run(4 * words_sent + kMargin);
    words_sent = 0;
    return events();
  }

  Events events() {
    Events events;
    while (!out.empty()) events.push_back(read_event());
    return events;
  }

  /// Reads an event, and checks its format. The bits are written out so as not to depend on m2egp.hpp.
  Event read_event() {
    EventWord word = out.read();
    const ap_uint<128> header = word.data;
    Event event = {header(39, 0).to_uint64(), {}, header(111, 96).to_uint()};
    REQUIRE(header(63, 48).to_uint() == 0xFFFF);
    REQUIRE(header(127, 112).to_uint() == 0);

    const unsigned count = header(47, 40);
    for (unsigned hit = 0; hit < (count + 7) / 8 * 8; ++hit) {
      if (hit % 8 == 0) {
        REQUIRE_FALSE((word.last || out.empty()));
        word = out.read();
      }
      const unsigned channel = word.data(16 * (hit % 8) + 15, 16 * (hit % 8));
      if (hit < count) event.hits.push_back(channel);
      if (hit >= count) REQUIRE(channel == 0);
    }
    REQUIRE(word.last);
    for (unsigned quarter = 0; quarter < 4; ++quarter) {
      constexpr unsigned kQuarter = (kBoards + 3) / 4 * kChannelsPerBoard;
      const auto in_it = [&](unsigned channel) { return channel / kQuarter == quarter; };
      REQUIRE(header(71 + 8 * quarter, 64 + 8 * quarter).to_int() ==
              std::count_if(event.hits.begin(), event.hits.end(), in_it));
    }
    return event;
  }

  /// All that was sent has come out as the rule says, the first events with `flags`.
  void check_merged(const Events& events, const Counts& flags = {}) {
    Events expected = merge(corrected(), settings.window);
    for (size_t n = 0; n < flags.size(); ++n) expected.at(n).flags |= flags[n];
    REQUIRE(events.size() == expected.size());
    CHECK(events == expected);
    CHECK(counters.collector.events == expected.size());
    CHECK(counters.collector.dropped.late_fragment == 0);
  }

  std::vector<unsigned> timeouts() const {
    return {std::begin(counters.sorter.timeouts), std::begin(counters.sorter.timeouts) + Boards};
  }
};

/// With boards that have all begun before time 0.
template <unsigned Boards>
struct BegunBenchOf : BenchOf<Boards> {
  BegunBenchOf() { this->begin(kWrap / kClock - 1000); }
};

using MergerBench = BenchOf<kBoards>;
using BegunBench = BegunBenchOf<kBoards>;

}  // namespace nanet
