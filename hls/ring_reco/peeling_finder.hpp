// A ring finder that peels rings off one at a time, with any search for one circle.
//
//   intake ─ scheduler ─ search ─ fit ─ fit ─ peeler ─ judge ─ collector
//                └────── hits that a ring left ────── returner
#pragma once

#include "ring_reco/collector.hpp"
#include "ring_reco/crawford_fit.hpp"
#include "ring_reco/intake.hpp"
#include "ring_reco/peel.hpp"

namespace nanet {
namespace ring {

/// Peels rings off each event, one a pass. Many events are in flight; a result depends on its event alone.
///
/// A Search has `step(in, candidates, out, settings)`. For each packed train from `in`, in order, it writes
/// one Circle to `candidates` and the same train to `out`, which has room for kWaitingBeats. Its
/// `band(settings)` says how close to a candidate the hits of the first fit lie.
template <class Search>
struct RingFinder {
  /// Room for every event in flight, and to spare: the loop cannot fill up, so it cannot lock.
  static constexpr int kReturningBeats = 2 * kSlots * kMaxBeats;
  static constexpr int kLabels = Intake::kLabels;

  Intake intake;
  Scheduler scheduler;
  Packer<Hit> hit_packer;
  Search search;
  CrawfordFit first_fit, second_fit;
  Peeler peeler;
  Judge judge;
  Returner returner;
  Collector collector;

  hls::stream<EventLabel> labels;
  hls::stream<HitBeat> fresh, returning, scheduled, packed, searched, fitted_once, fitted_twice, peeled;
  hls::stream<Circle> candidates, first_circles, second_circles;
  hls::stream<Tally> tallies;
  hls::stream<bool> verdicts;
  hls::stream<Outcome> outcomes;
  EventNumber finished = 0;

  void step(hls::stream<EventWord>& events, hls::stream<Tube>& geometry, hls::stream<RingEvent>& rings,
            const RingSettings& settings, RingCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = labels depth = kLabels
#pragma HLS STREAM variable = returning depth = kReturningBeats
#pragma HLS STREAM variable = searched depth = kWaitingBeats
#pragma HLS STREAM variable = fitted_once depth = kWaitingBeats
#pragma HLS STREAM variable = fitted_twice depth = kWaitingBeats
#pragma HLS STREAM variable = peeled depth = kWaitingBeats
#pragma HLS STREAM variable = candidates depth = 16
#pragma HLS STREAM variable = first_circles depth = 16
#pragma HLS STREAM variable = second_circles depth = 16
#pragma HLS STREAM variable = verdicts depth = 16
#pragma HLS STABLE variable = settings
#pragma HLS STABLE variable = finished
    intake.step(events, geometry, labels, fresh, counters.input, counters.table);
    scheduler.step(fresh, returning, scheduled, finished);
    hit_packer.step(scheduled, packed);
    search.step(packed, candidates, searched, settings);
    first_fit.step(candidates, searched, first_circles, fitted_once, Search::band(settings));
    second_fit.step(first_circles, fitted_once, second_circles, fitted_twice, settings.band);
    peeler.step(second_circles, fitted_twice, tallies, peeled, settings.band);
    judge.step(tallies, outcomes, verdicts, settings);
    returner.step(verdicts, peeled, returning);

    collector.step(labels, outcomes, rings, finished, counters.output);
  }
};

}  // namespace ring
}  // namespace nanet
