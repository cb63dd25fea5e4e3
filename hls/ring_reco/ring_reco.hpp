// The ring finder: merged events in, Cherenkov rings out.
//
//   intake ─ triplet search ─ sharer ─ fit ─ assessor ─ assembler
#pragma once

#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "ring_reco/chosen_rings.hpp"
#include "ring_reco/crawford_fit.hpp"
#include "ring_reco/histogram_search.hpp"
#include "ring_reco/peeling_finder.hpp"
#include "ring_reco/ring_types.hpp"
#include "ring_reco/triplet_search.hpp"

namespace nanet {

/// Finds all the rings of an event in one pass. Nothing goes round again, so events stay in order.
template <int Engines>
struct TripletRingReco {
  static constexpr int kLabels = ring::Intake::kLabels;
  static constexpr int kSearchedBeats = 512;
  static constexpr int kWaitingBeats = ring::kWaitingBeats;

  ring::Intake intake;
  ring::Packer<ring::Hit> packer;
  ring::TripletSearch<Engines> search;
  ring::Sharer sharer;
  ring::CrawfordFit fit;
  ring::Assessor assessor;
  ring::Assembler assembler;

  hls::stream<ring::EventLabel> labels;
  hls::stream<ring::HitBeat> located, packed, searched, shared, fitted;
  hls::stream<ring::Shares> chosen;
  hls::stream<ring::Circle> seeds, circles;
  hls::stream<ring::Outcome> outcomes;

  void step(hls::stream<EventWord>& events, hls::stream<Tube>& geometry, hls::stream<RingEvent>& rings,
            const RingSettings& settings, RingCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = labels depth = kLabels
#pragma HLS STREAM variable = searched depth = kSearchedBeats
#pragma HLS STREAM variable = chosen depth = 32
#pragma HLS STREAM variable = fitted depth = kWaitingBeats
#pragma HLS STREAM variable = circles depth = 16
    // A seed may leave the sharer's pipeline before its hits do.
#pragma HLS STREAM variable = seeds depth = 16
#pragma HLS STABLE variable = settings
    intake.step(events, geometry, labels, located, counters.input, counters.table);
    packer.step(located, packed);
    search.step(packed, chosen, searched, settings);
    sharer.step(chosen, searched, seeds, shared);
    fit.step(seeds, shared, circles, fitted, settings.band);
    assessor.step(circles, fitted, outcomes, settings);
    assembler.step(labels, outcomes, rings, counters.output);
  }
};

using HistogramRingReco = ring::RingFinder<ring::HistogramSearch>;

// The card's ring finder. CMake's options of the same names set these macros.
#ifndef NANET_TRIPLET_ENGINES
#define NANET_TRIPLET_ENGINES 16
#endif
#ifdef NANET_HISTOGRAM_SEARCH
using RingReco = HistogramRingReco;
#else
using RingReco = TripletRingReco<NANET_TRIPLET_ENGINES>;
#endif

}  // namespace nanet
