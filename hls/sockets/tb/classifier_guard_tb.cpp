// The bench plays the classifier.
#include "sockets/classifier_guard.hpp"

#include "common/testbench.hpp"
#include "sockets/filter.hpp"

namespace nanet {
namespace {

using Numbers = std::vector<int>;

struct Bench {
  Dut<ClassifierGuard> dut;
  hls::stream<EventWord> events, passed_on, to_classifier;
  hls::stream<Candidate> candidates, scored;
  hls::stream<RingEvent> rings;
  hls::stream<Scores> answers;
  ClassifierGuardCounters counters = {};

  void run() {
    for (int clock = 0; clock < 100; ++clock)
      dut.step(events, passed_on, candidates, scored, to_classifier, rings, answers, counters);
  }

  void merge() {
    events.write({m2egp::pack({0, 0, 8, {8, 0, 0, 0}, 0}), false});
    events.write(dropped_event());  // as hits, which must pass
    run();
  }

  void find(unsigned time, Route route = Route::kThroughRingFinder) {
    candidates.write({{time, 0, 0, false, 0, {}}, {0, 0, 0, 0}, 8, route});
    run();
  }

  void answer(double last) {
    Scores scores;
    scores.of[3] = last;
    answers.write(scores);
    run();
  }

  Numbers last_scores() {
    Numbers steps;
    for (const Candidate& event : drain(scored)) steps.push_back(event.scores[3].to_int());
    return steps;
  }
};

TEST_CASE_FIXTURE(Bench, "scores may come before the rings or after, and a dropped event needs none") {
  merge();
  events.write(dropped_event());
  merge();
  CHECK(drain(passed_on).size() == 5);
  CHECK(drain(to_classifier).size() == 4);
  answer(-0.5);
  find(1);
  find(2, Route::kDropped);
  find(3, Route::kPastRingFinder);
  CHECK(last_scores() == Numbers{-512, 0});
  answer(99);
  CHECK(last_scores() == Numbers{32767});
  CHECK(rings.read().timestamp == 1);
  CHECK(rings.read().timestamp == 3);
  CHECK(rings.empty());
  CHECK(counters.input.events == 2);
  CHECK(counters.output.scores == 2);
}

TEST_CASE_FIXTURE(Bench, "scores for no event are counted, and the next event gets its own") {
  answer(1);
  merge();
  answer(2);
  find(1);
  CHECK(last_scores() == Numbers{2048});
  CHECK(counters.output.dropped.unasked_scores == 1);
}

}  // namespace
}  // namespace nanet
