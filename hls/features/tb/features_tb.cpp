#include <algorithm>
#include <random>

#include "common/testbench.hpp"
#include "features/tb/features_bench.hpp"

using namespace nanet;

namespace {

using Hits = std::vector<unsigned>;
using Numbers = std::vector<std::vector<double>>;

template <class Word>
Numbers numbers_in(hls::stream<Word>& stream) {
  Numbers all;
  for (const Word& word : drain(stream)) {
    all.emplace_back();
    for (const auto& value : word.of) all.back().push_back(value.to_double());
  }
  return all;
}

struct FeaturesBench {
  Dut<SmallFeatures> dut;
  hls::stream<EventWord> image_events, list_events;
  hls::stream<RingEvent> image_rings, list_rings;
  hls::stream<SmallFeatures::Image::Word> images;
  hls::stream<SmallFeatures::List::Word> lists;

  void run(unsigned clocks) {
    for (unsigned i = 0; i < clocks; ++i)
      dut.step(image_events, image_rings, images, list_events, list_rings, lists);
  }

  void settle() {
    while (!(image_events.empty() && list_events.empty() && image_rings.empty() && list_rings.empty()))
      run(1);
    run(60);
  }

  /// Unused lanes, and any words of values, look like hits on channel 1.
  void send(const Hits& hits, bool with_values = false) {
    const unsigned words = (hits.size() + kHitsPerWord - 1) / kHitsPerWord * (with_values ? 2 : 1);
    send_word({m2egp::pack({1, 0x10001, hits.size(), {1, 0, 1, 0}, 1}), words == 0});
    for (unsigned word = 0; word < words; ++word) {
      ap_uint<128> data = 0;
      for (unsigned lane = 0, hit = kHitsPerWord * word; lane < kHitsPerWord; ++lane, ++hit)
        data(16 * lane + 15, 16 * lane) = hit < hits.size() ? hits[hit] : 1;
      send_word({data, word + 1 == words});
    }
  }

  void send_word(const EventWord& word) {
    image_events.write(word);
    list_events.write(word);
  }

  void found(const std::vector<Ring>& rings = {}) {
    RingEvent event = {0, 0, 0, false, rings.size(), {}};
    std::copy(rings.begin(), rings.end(), event.rings);
    image_rings.write(event);
    list_rings.write(event);
  }
};

}  // namespace

TEST_CASE_FIXTURE(FeaturesBench, "each hit counts in its cell, and no count outlasts its event") {
  for (const Hits& hits : {Hits{5, 2, 7, 0, 5, kChannels - 1, 6, 3, 4}, Hits{}, Hits{2}}) {
    send(hits);
    found();
  }
  settle();
  CHECK(numbers_in(images) == Numbers{{1, 0, 1, 1, 1, 3}, {0, 0, 0, 0, 0, 0}, {0, 0, 1, 0, 0, 0}});
  CHECK(numbers_in(lists).size() == 3);
}

TEST_CASE_FIXTURE(FeaturesBench,
                  "events of every length, with and without values, give the counts or their limit") {
  std::mt19937 random(1);
  Numbers due;
  for (unsigned length = 0; length <= kMaxEventHits; ++length) {
    Hits hits(length);
    due.emplace_back(6);
    for (unsigned& hit : hits) {
      hit = random() % (1 + length % 12);
      const int cell = kSmallCellOf[hit];
      if (cell >= 0 && due.back()[cell] < 11) ++due.back()[cell];
    }
    send(hits, random() % 2 != 0);
    found();
  }
  settle();
  CHECK(numbers_in(images) == due);
  const Numbers listed = numbers_in(lists);
  REQUIRE(listed.size() == due.size());
  for (unsigned length = 0; length <= kMaxEventHits; ++length) CHECK(listed[length][0] * 16 == length);
}

TEST_CASE_FIXTURE(FeaturesBench, "a list has the first rings exactly, to the ends of their ranges") {
  send(Hits(255));
  found({{-4096, 4095, 1023, 64, 255}, {-1, 512, 760, 13, 40}, {7, 7, 7, 7, 7}});
  send({});
  found();
  settle();
  CHECK(numbers_in(lists) == Numbers{{255 / 16., 3, -4, 4095 / 1024., 1023 / 1024., 4, 255 / 64., -1 / 1024.,
                                      0.5, 190 / 256., 13 / 16., 2.5 / 4},
                                     std::vector<double>(12)});
  CHECK(numbers_in(images).size() == 2);
}

TEST_CASE_FIXTURE(FeaturesBench, "events run far ahead of their rings") {
  constexpr unsigned kEvents = 1000;
  for (unsigned event = 0; event < kEvents; ++event) send(Hits(event % 3));
  run(5 * kEvents);
  CHECK(list_events.empty());
  CHECK(numbers_in(images).size() == kEvents);
  CHECK(lists.empty());
  for (unsigned event = 0; event < kEvents; ++event) found(std::vector<Ring>(event % 3));
  settle();
  const Numbers listed = numbers_in(lists);
  REQUIRE(listed.size() == kEvents);
  for (const auto& list : listed) CHECK(list[0] * 16 == list[1]);
}

TEST_CASE_FIXTURE(FeaturesBench, "both take a word in every clock") {
  constexpr unsigned kEvents = 200, kLatency = 6;
  dut.set_stalls(0, 0);
  for (unsigned event = 0; event < kEvents; ++event) {
    send(Hits(event % 2 * event % 30));
    found();
  }
  const unsigned words = image_events.size();
  unsigned clocks = 0;
  for (; clocks <= 2 * words && std::min(images.size(), lists.size()) < kEvents; ++clocks) run(1);
  CHECK(clocks <= words + kLatency);
  report_latency(clocks - words, "from an event's last word to its features");
  CHECK(drain(images).size() == drain(lists).size());
}
