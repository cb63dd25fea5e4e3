// A Classifier in a shared library, as a simulated card has it. The tests name its header with -include.
#include "sockets/classifier.hpp"

/// Of `count` events of eight hits each, four scores each, in steps.
extern "C" void score(const unsigned short* channels, int count, int* steps) {
  Classifier classifier;
  hls::stream<nanet::EventWord> events;
  hls::stream<nanet::RingEvent> rings;
  hls::stream<nanet::Scores> scores;
  for (int event = 0; event < count; ++event) {
    ap_uint<128> hits = 0;
    for (int lane = 0; lane < 8; ++lane) hits(16 * lane + 15, 16 * lane) = *channels++;
    events.write({nanet::m2egp::pack({0, 0, 8, {8, 0, 0, 0}, 0}), false});
    events.write({hits, true});
    for (int clock = 0; clock < 100 && scores.empty(); ++clock) classifier.step(events, rings, scores);
    for (const nanet::Score& each : scores.read().of) *steps++ = each.to_double() * NANET_SCORE_STEPS;
  }
}
