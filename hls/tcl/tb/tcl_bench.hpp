// For testbenches: the tcl between its three sources and three hosts.
#pragma once

#include <numeric>

#include "tcl/tb/host_bench.hpp"
#include "tcl/tcl.hpp"

namespace nanet {
namespace bench {

constexpr unsigned kLinks = 4;
constexpr unsigned kBoardPort = 58913;  ///< of board 0
constexpr unsigned kOtherPort = 7;

using Numbers = std::vector<unsigned>;

/// Words, each with the clock in which it is due. Time counts eighths of a clock: bytes, on a link.
template <class Word>
struct Source {
  std::deque<std::pair<unsigned, Word>> due;
  unsigned free_at = 0;

  void add(const std::vector<Word>& words, unsigned clock, unsigned eighths) {
    free_at = std::max(free_at, 8 * clock);
    clock = free_at / 8;
    for (const Word& word : words) due.emplace_back(clock++, word);
    free_at += eighths;
  }

  void feed(hls::stream<Word>& stream, unsigned clock) {
    if (!stream.empty()) FAIL("an input was stalled");
    if (due.empty() || due.front().first > clock) return;
    stream.write(due.front().second);
    due.pop_front();
  }
};

struct TclBench {
  Dut<Tcl4> dut;
  MultistreamSettings routes = {};
  TclSettings settings = {};
  TclCounters counters = {};
  apenet::Forecast forecast = {0, false};
  Epoch settled = 0;
  unsigned clock = 0;
  Cycles now = ~0U - 300;  // wraps in every test
  bool time_passes = true;
  Host host[kClops];
  std::mt19937 random{1};

  std::vector<Datagram> sent[kLinks];  ///< the good ones
  std::vector<Bytes> events_sent;
  std::deque<Delivery> rings_sent;  ///< without their stamps

  /// Where packets and buffers end mostly depends on timing. Then the Host and finish() alone judge the RTL.
  explicit TclBench(bool word_for_word = false) {
    if (!word_for_word) dut.skip_comparison();
    dut.set_stalls(0, 0);
    for (PortTableEntry& entry : routes.table) entry = {0, 0, false};
    for (unsigned board = 0; board < kBoards; ++board)
      routes.table[board] = {kBoardPort + board, board, true};
    routes.to_raw = true;
    settings.prescale = 1;
    for (std::uint64_t stream = 0; stream < kClops; ++stream) {
      // The addresses carry into bit 32.
      const std::uint64_t base = (stream << 40) + 0xFFFF8020;
      settings.clop[stream] = {false, base,     0x10060, base + (1ULL << 36), 0x40A0, 3, 0x10000,
                               4096,  1U << 30, 0};
    }
  }

  void send(unsigned link, unsigned bytes, unsigned port = kBoardPort, bool bad = false) {
    const Datagram datagram = {port, random_bytes(bytes, random)};
    std::vector<Tentative<PayloadBeat>> words;
    for (const PayloadBeat& beat : to_beats(datagram)) words.push_back({beat, bad && beat.last});
    links_[link].add(words, clock, std::max(bytes, 18U) + 66);
    if (!bad) sent[link].push_back(datagram);
  }

  void send_events(unsigned count, unsigned granules) {
    for (unsigned event = 0; event < count; ++event) {
      events_sent.push_back(random_bytes(16 * std::size_t{granules}, random));
      std::vector<EventWord> words(granules);
      for (std::size_t i = 0; i < granules; ++i) {
        words[i] = {read_as<std::uint64_t>(events_sent.back(), 16 * i), i + 1 == granules};
        words[i].data(127, 64) = read_as<std::uint64_t>(events_sent.back(), 16 * i + 8);
      }
      events_.add(words, clock, 8 * granules);
    }
  }

  void send_rings(unsigned first, unsigned count) {
    for (unsigned number = first; number != first + count; ++number) {
      RingEvent result = {draw(), draw(), draw(), draw() % 2 == 0, draw() % (kMaxRings + 1), {}};
      nanet_ring_event record = {number, result.timestamp.to_uint(), 0, 0, 0, 0, 0, 0, {}, {}};
      record.fine = result.fine;
      record.count = result.count;
      record.cut = result.cut;
      record.flags = result.flags;
      for (unsigned i = 0; i < kMaxRings; ++i) {
        const Ring ring = result.rings[i] = {draw(), draw(), draw(), draw(), draw()};
        record.rings[i] = {static_cast<std::int16_t>(ring.x), static_cast<std::int16_t>(ring.y),
                           static_cast<std::uint16_t>(ring.r), static_cast<std::uint8_t>(ring.hits),
                           static_cast<std::uint8_t>(ring.quality)};
      }
      RingRecord decided = {number, result, draw(), {draw(), draw(), draw(), draw()}};
      record.lines = decided.lines;
      std::copy_n(decided.scores, NANET_MAX_SCORES, record.scores);
      rings_sent.push_back({number, {}});
      append(rings_sent.back().bytes, record);
      rings_.add({decided}, clock, 8 * 5);
    }
  }

  /// About as many clocks of traffic on every input, with raw and event records of many sizes.
  void send_mixture(unsigned clocks) {
    for (unsigned link = 0; link < kLinks; ++link) {
      for (unsigned i = 0; i < clocks / 60; ++i)
        send(link, 8 + draw() % 800, kBoardPort + link, draw() % 8 == 0);
    }
    for (unsigned i = 0; i < clocks / 17; ++i) send_events(1, 1 + draw() % 33);
    send_rings(rings_sent.size(), clocks / 5);
  }

  void run(unsigned clocks) {
    for (const unsigned end = clock + clocks; clock < end; ++clock, now += time_passes) {
      for (unsigned link = 0; link < kLinks; ++link) links_[link].feed(datagrams_[link], clock);
      events_.feed(event_words_, clock);
      rings_.feed(results_, clock);
      dut.step(datagrams_, event_words_, results_, out_, routes, settings, settled, now, forecast, counters);
      for (unsigned stream = 0; stream < kClops; ++stream) {
        host[stream].step(stream, out_[stream], settings.clop[stream], clock);
      }
    }
  }

  /// Until the last word has been offered, and then `more` clocks.
  void run_out(unsigned more = 0) {
    const auto pending = [](const Source<Tentative<PayloadBeat>>& link) { return !link.due.empty(); };
    while (std::any_of(links_, links_ + kLinks, pending) || !events_.due.empty() || !rings_.due.empty())
      run(1);
    run(more);
  }

  void start(unsigned stream, unsigned clocks = 8) {
    settings.clop[stream].run = true;
    settings.clop[stream].released = 0;
    host[stream].expect_run(settings.clop[stream]);
    run(clocks);
  }

  void start_all() {
    for (unsigned stream = 0; stream < kClops; ++stream) start(stream);
  }

  bool busy(unsigned stream) const { return counters.clop[stream].status.busy != 0; }

  void stop_all() {
    for (ClopSettings& clop : settings.clop) clop.run = false;
    for (unsigned stream = 0; stream < kClops; ++stream) {
      if (!busy(stream)) continue;
      for (unsigned clocks = 0; busy(stream); ++clocks) {
        REQUIRE(clocks < 10000);
        run(1);
      }
      REQUIRE(host[stream].footers.back().reason == NANET_STOPPED);
    }
  }

  /// Ends the traffic and the runs. What was delivered must be what was sent, and the counters must balance.
  void finish() {
    run_out(20);
    stop_all();
    run(10);
    check_datagrams();
    check_results();
    for (unsigned stream = 0; stream < kClops; ++stream) check_balance(stream);
  }

  unsigned dropped(unsigned stream) const {
    const ClopDrops& drops = counters.clop[stream].dropped;
    return drops.no_buffer + drops.stalled + drops.longer_than_buffer;
  }

  /// After finish(): which of a link's good datagrams were delivered.
  Numbers kept[kLinks];

 private:
  unsigned draw() { return random(); }

  void check_datagrams() {
    for (const Delivery& record : host[NANET_RAW].records) {
      const auto header = read_as<nanet_datagram>(record.bytes);
      REQUIRE(header.link < kLinks);
      Bytes expected;
      append(expected, nanet_datagram{header.bytes, header.port, header.link, {}, header.stamp, 0, {}});
      const auto matches = [&](const Datagram& datagram) {
        if (datagram.port != header.port || datagram.payload.size() != header.bytes) return false;
        expected.resize(sizeof header);
        expected.insert(expected.end(), datagram.payload.begin(), datagram.payload.end());
        expected.resize((expected.size() + kLineBytes - 1) / kLineBytes * kLineBytes);
        return expected == record.bytes;
      };
      const std::vector<Datagram>& all = sent[header.link];
      Numbers& places = kept[header.link];
      const auto found =
          std::find_if(all.begin() + (places.empty() ? 0 : places.back() + 1), all.end(), matches);
      REQUIRE_MESSAGE((found != all.end()), "a record is damaged, repeated or out of order");
      places.push_back(found - all.begin());
    }
  }

  void check_results() {
    REQUIRE(counters.clop[NANET_EVENTS].records == events_sent.size());
    unsigned next = 0;
    for (const Delivery& record : host[NANET_EVENTS].records) {
      REQUIRE(record.number >= next);
      REQUIRE((record.bytes == events_sent.at(record.number)));
      next = record.number + 1;
    }

    REQUIRE(counters.clop[NANET_RINGS].records == rings_sent.size());
    for (Delivery record : host[NANET_RINGS].records) {
      while (!rings_sent.empty() && rings_sent.front().number != record.number) rings_sent.pop_front();
      REQUIRE(!rings_sent.empty());
      std::fill_n(&record.bytes.at(offsetof(nanet_ring_event, stamp)), 4, 0);
      REQUIRE((record.bytes == rings_sent.front().bytes));
      rings_sent.pop_front();
    }
  }

  void check_balance(unsigned stream) const {
    CAPTURE(stream);
    const ClopCounters& counts = counters.clop[stream];
    const Numbers drops = host[stream].drops();
    const Numbers reasons = host[stream].reasons();
    CHECK(counts.records == counts.delivered + counts.idle + counts.prescaled + dropped(stream));
    CHECK(counts.delivered == host[stream].records.size());
    CHECK(counts.closed == reasons.size() - std::count(reasons.begin(), reasons.end(), NANET_STOPPED));
    CHECK(std::accumulate(drops.begin(), drops.end(), 0U) == dropped(stream));
  }

  Source<Tentative<PayloadBeat>> links_[kLinks];
  Source<EventWord> events_;
  Source<RingRecord> rings_;
  hls::stream<Tentative<PayloadBeat>> datagrams_[kLinks];
  hls::stream<EventWord> event_words_;
  hls::stream<RingRecord> results_;
  hls::stream<apenet::Flit> out_[kClops];
};

}  // namespace bench
}  // namespace nanet
