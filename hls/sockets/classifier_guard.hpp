// Stands round a user's classifier: shows it each event and its rings, and puts its scores beside them.
#pragma once

#include <hls_stream.h>

#include "common/stale_read.hpp"
#include "sockets/classifier.hpp"
#include "sockets/sockets.rdl.hpp"
#include "trigger/words.hpp"

namespace nanet {
namespace sockets {

struct EventCopier {
  bool in_event = false;
  ClassifierGuardInputCounters counts = {};

  void step(hls::stream<EventWord>& in, hls::stream<EventWord>& out, hls::stream<EventWord>& copy,
            hls::stream<bool>& questions, ClassifierGuardInputCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    EventWord word;
    if (!in.read_nb(word)) return;
    const bool dropped = !in_event && m2egp::is_dropped(word.data);
    if (!in_event && !dropped) {
      questions.write(true);
      ++counts.events;
    }
    out.write(word);
    if (!dropped) copy.write(word);
    in_event = !word.last;
  }
};

struct RingCopier {
  void step(hls::stream<Candidate>& in, hls::stream<Candidate>& unscored, hls::stream<RingEvent>& copy) {
#pragma HLS PIPELINE II = 1 style = flp
    Candidate event;
    if (!in.read_nb(event)) return;
    unscored.write(event);
    if (event.route != Route::kDropped) copy.write(event.found);
  }
};

struct ScoreChecker {
  ClassifierGuardOutputCounters counts = {};

  void step(hls::stream<Scores>& answers, hls::stream<bool>& questions, hls::stream<Scores>& asked_for,
            ClassifierGuardOutputCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    Scores scores;
    if (!answers.read_nb(scores)) return;
    bool question = false;
    const bool asked = questions.read_nb(question);
    if (asked) asked_for.write(scores);
    counts.scores += asked;
    counts.dropped.unasked_scores += !asked;
  }
};

struct ScoreJoiner {
  Candidate event = {{0, 0, 0, false, 0, {}}, {0, 0, 0, 0}, 0, Route::kDropped};
  bool has_event = false;

  void step(hls::stream<Candidate>& unscored, hls::stream<Scores>& asked_for, hls::stream<Candidate>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    if (has_event) {
      Scores scores;
      has_event = event.route != Route::kDropped && !asked_for.read_nb(scores);
      Candidate scored = event;
      for (unsigned score = 0; score < NANET_MAX_SCORES; ++score)
        scored.scores[score] = scores.of[score].range(Score::width - 1, 0);
      if (!has_event) out.write(scored);
    }
    if (!has_event) has_event = read_or_spoil(unscored, event);
  }
};

}  // namespace sockets

///   events ─▶ event_copier ─▶ passed_on       candidates ─▶ ring_copier ─ unscored ─▶ joiner ─▶ scored
///                  └─ to_classifier ─▶ (the classifier) ◀─ rings ─┘                     ▲
///                                             └─ answers ─▶ checker ─── asked_for ──────┘
///
/// A classifier that needs only the hits runs ahead, beside the ring finder.
struct ClassifierGuard {
  static constexpr unsigned kOpenQuestions = 2048;
  static constexpr unsigned kWaitingEvents = 512;

  sockets::EventCopier event_copier;
  sockets::RingCopier ring_copier;
  sockets::ScoreChecker checker;
  sockets::ScoreJoiner joiner;

  hls::stream<bool> questions;
  hls::stream<Candidate> unscored;
  hls::stream<Scores> asked_for;

  /// A question takes three clocks through its FIFO, so `to_classifier` must be over 32 words deep too.
  void step(hls::stream<EventWord>& events, hls::stream<EventWord>& passed_on,
            hls::stream<Candidate>& candidates, hls::stream<Candidate>& scored,
            hls::stream<EventWord>& to_classifier, hls::stream<RingEvent>& rings,
            hls::stream<Scores>& answers, ClassifierGuardCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = questions depth = kOpenQuestions
#pragma HLS STREAM variable = unscored depth = kWaitingEvents
#pragma HLS STREAM variable = asked_for depth = kWaitingEvents
    event_copier.step(events, passed_on, to_classifier, questions, counters.input);
    ring_copier.step(candidates, unscored, rings);
    checker.step(answers, questions, asked_for, counters.output);
    joiner.step(unscored, asked_for, scored);
  }
};

}  // namespace nanet
