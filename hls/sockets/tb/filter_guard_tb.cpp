// The bench plays the filter, well and badly.
#include "sockets/filter_guard.hpp"

#include "common/testbench.hpp"

namespace nanet {
namespace {

using Words = std::vector<EventWord>;
using Numbers = std::vector<unsigned long long>;

constexpr unsigned kDropped = ~0U;

Words event(unsigned time, unsigned hits, unsigned flags = 0) {
  Words words = {{m2egp::pack({7, time, hits, {hits / 2, 0, 0, hits - hits / 2}, flags}), false}};
  words.resize(1 + m2egp::channel_words(hits), {kChannels - 1, false});
  words.back().last = true;
  return words;
}

struct Bench {
  Dut<FilterGuard> dut;
  hls::stream<EventWord> in, to_filter, answers, out;
  FilterGuardCounters counters = {};
  const FilterGuardOutputDrops& dropped = counters.output.dropped;
  std::vector<EventHeader> headers;

  void run() {
    for (int clock = 0; clock < 300; ++clock) dut.step(in, to_filter, answers, out, counters);
  }

  void give(hls::stream<EventWord>& stream, const std::vector<Words>& events) {
    for (const Words& each : events) {
      for (const EventWord& word : each) stream.write(word);
    }
    run();
  }

  /// The times of the events that have left, each of which must have its length.
  Numbers times() {
    Numbers seen;
    while (!out.empty()) {
      EventWord word = out.read();
      const bool gone = m2egp::is_dropped(word.data);
      headers.push_back(m2egp::unpack(word.data));
      seen.push_back(gone ? kDropped : headers.back().timestamp.to_uint());
      for (unsigned left = gone ? 0 : m2egp::channel_words(headers.back().hits); left != 0; --left) {
        REQUIRE(!word.last);
        word = out.read();
      }
      REQUIRE(word.last);
    }
    return seen;
  }
};

TEST_CASE_FIXTURE(Bench, "an event may be kept, changed or dropped, and never loses a flag") {
  give(in, {event(1, 255), event(2, 9), event(3, 9, m2egp::kLostPacket), event(4, 0)});
  CHECK(drain(to_filter).size() == 33 + 3 + 3 + 1);
  give(answers, {event(1, 255), {dropped_event()}, event(3, 0, 0x80), event(4, 20)});
  CHECK(times() == Numbers{1, kDropped, 3, 4});
  CHECK(headers[1].timestamp == 2);
  CHECK(headers[2].flags == (0x80 | m2egp::kLostPacket));
  CHECK(headers[3].hits == 20);
  CHECK(Numbers{counters.input.events, counters.output.kept, counters.output.rejected} == Numbers{4, 3, 1});
}

TEST_CASE_FIXTURE(Bench, "an unsound answer is dropped and counted, and the next one passes") {
  Words answer = event(1, 16);
  const Counter* count = &dropped.filtered_bad_length;
  SUBCASE("short") { answer.erase(answer.begin() + 1); }
  SUBCASE("only a header") { answer = {{answer[0].data, true}}; }
  SUBCASE("far too long") { answer.insert(answer.begin() + 1, 150, {0, false}); }
  SUBCASE("a drop with words behind it") { answer[0].data = dropped_event().data; }
  SUBCASE("no marker") {
    answer[0].data[m2egp::kMarkerBit + 4] = false;
    count = &dropped.filtered_bad_header;
  }
  SUBCASE("a high flag") {
    answer = event(1, 16, 0x100);
    count = &dropped.filtered_bad_header;
  }
  SUBCASE("other hits than the boards have") {
    answer[0].data[m2egp::kBoardHitsBit] = true;
    count = &dropped.filtered_bad_header;
  }
  SUBCASE("another fine time") {
    answer[0].data[m2egp::kFineBit] = false;
    count = &dropped.filtered_wrong_time;
  }
  SUBCASE("another timestamp") {
    answer = event(2, 16);
    count = &dropped.filtered_wrong_time;
  }
  SUBCASE("a foreign channel") {
    answer[1].data(127, 112) = kChannels;
    count = &dropped.filtered_bad_channel;
  }
  give(in, {event(1, 16), event(2, 16)});
  give(answers, {answer, event(2, 16)});
  run();
  CHECK(times() == Numbers{kDropped, 2});
  CHECK(headers[0].timestamp == 1);
  CHECK(*count == 1);
  CHECK(Numbers{counters.output.kept, counters.output.rejected} == Numbers{1, 0});
}

TEST_CASE_FIXTURE(Bench, "an answer to nothing goes nowhere") {
  give(answers, {event(1, 16), {dropped_event()}});
  give(in, {event(2, 16)});
  give(answers, {event(2, 16)});
  CHECK(times() == Numbers{2});
  CHECK(dropped.filtered_unasked == 2);
}

TEST_CASE_FIXTURE(Bench, "a word a clock, with events of any length") {
  if (!kOnRtl) return;
  dut.set_stalls(0, 0);
  const auto clocks_for = [this](unsigned count, unsigned hits) {
    for (unsigned time = 0; time < count; ++time) {
      for (const EventWord& word : event(time, hits)) in.write(word);
    }
    const size_t words = in.size();
    unsigned clocks = 0;
    hls::stream<EventWord> delayed;  // as by the FIFO that the card has there
    for (; out.size() < words && clocks < 9999; ++clocks) {
      if (clocks >= 4 && !delayed.empty()) answers.write(delayed.read());
      dut.step(in, to_filter, answers, out, counters);
      if (!to_filter.empty()) delayed.write(to_filter.read());
    }
    drain(out);
    return clocks;
  };
  dut.skip_comparison();
  CHECK(clocks_for(101, 0) - clocks_for(1, 0) == 100);
  CHECK(clocks_for(11, 255) - clocks_for(1, 255) == 330);
  CHECK(clocks_for(1, 16) <= 16);
  CHECK(counters.output.kept == 115);
}

}  // namespace
}  // namespace nanet
