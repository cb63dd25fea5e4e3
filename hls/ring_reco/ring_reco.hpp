// The ring finder: merged events in, Cherenkov rings out.
//
//   admitter ─ locator ─ scheduler ─ search ─ fit ─ fit ─ peeler ─ judge ─ collector
//                            └────── hits that a ring left ────── returner
#pragma once

#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "ring_reco/collector.hpp"
#include "ring_reco/crawford_fit.hpp"
#include "ring_reco/histogram_search.hpp"
#include "ring_reco/intake.hpp"
#include "ring_reco/peel.hpp"
#include "ring_reco/ring_types.hpp"
#include "ring_reco/triplet_search.hpp"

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
  static constexpr int kLabels = 2 * kSlots;

  Admitter admitter;
  Packer<Channel> channel_packer;
  Locator locator;
  Scheduler scheduler;
  Packer<Hit> hit_packer;
  Search search;
  CrawfordFit first_fit, second_fit;
  Peeler peeler;
  Judge judge;
  Returner returner;
  Collector collector;

  hls::stream<EventLabel> labels;
  hls::stream<ChannelBeat> thinned, channels;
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
    admitter.step(events, labels, thinned, finished, counters.input);
    channel_packer.step(thinned, channels);
    locator.step(channels, geometry, fresh, counters.table);

    scheduler.step(fresh, returning, scheduled);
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

template <int Engines>
using TripletRingReco = ring::RingFinder<ring::TripletSearch<Engines>>;
using HistogramRingReco = ring::RingFinder<ring::HistogramSearch>;

// The card's ring finder. CMake's options of the same names set these macros.
#ifndef NANET_TRIPLET_ENGINES
#define NANET_TRIPLET_ENGINES 4
#endif
#ifdef NANET_HISTOGRAM_SEARCH
using RingReco = HistogramRingReco;
#else
using RingReco = TripletRingReco<NANET_TRIPLET_ENGINES>;
#endif

}  // namespace nanet
