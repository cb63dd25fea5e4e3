// Plays given.txt to a Classifier, back to back, and writes its scores and their clocks to scores.txt.
#include <fstream>

#include "common/testbench.hpp"
#include "sockets/classifier.hpp"

using namespace nanet;

namespace {

unsigned next(std::istream& text) {
  long number = 0;
  text >> number;
  return number;
}

/// A line has the number of hits, their channels, the number of rings, and the five numbers of each.
void read_event(std::istream& text, hls::stream<EventWord>& events, hls::stream<RingEvent>& rings) {
  const unsigned hits = next(text);
  events.write({m2egp::pack({0, 0, hits, {0, 0, 0, 0}, 0}), hits == 0});
  for (unsigned first = 0; first < hits; first += kHitsPerWord) {
    ap_uint<128> data = 0;
    for (unsigned lane = 0; lane < kHitsPerWord && first + lane < hits; ++lane)
      data(16 * lane + 15, 16 * lane) = next(text);
    events.write({data, first + kHitsPerWord >= hits});
  }
  RingEvent found = {0, 0, 0, false, next(text), {}};
  for (unsigned ring = 0; ring < found.count; ++ring)
    found.rings[ring] = {next(text), next(text), next(text), next(text), next(text)};
  rings.write(found);
}

}  // namespace

TEST_CASE("every event gets its scores") {
  constexpr unsigned kPatience = 2000;
  hls::stream<EventWord> events;
  hls::stream<RingEvent> rings;
  hls::stream<Scores> scores;
  std::ifstream given("given.txt");
  while (given >> std::ws && !given.eof()) read_event(given, events, rings);
  const unsigned count = rings.size();

  Dut<Classifier> dut;
  std::ofstream out("scores.txt");
  unsigned scored = 0;
  for (unsigned clock = 1, last = 0; clock < last + kPatience; ++clock) {
    dut.step(events, rings, scores);
    for (const Scores& each : drain(scores)) {
      for (const Score& score : each.of) out << score.to_double() * NANET_SCORE_STEPS << ' ';
      out << (last = clock) << '\n';
      ++scored;
    }
  }
  CHECK(scored == count);
  CHECK((events.empty() && rings.empty()));
}
