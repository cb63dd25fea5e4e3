// An event on its way from the switch to the trigger's decision.
#pragma once

#include "common/nanet_layout.h"
#include "ring_reco/ring_types.hpp"
#include "trigger/constants.hpp"

namespace nanet {

using LineMask = ap_uint<menu::kLines>;
using RingCount = ap_uint<3>;
using ScoreBits = ap_int<16>;  ///< steps of 1 / NANET_SCORE_STEPS

enum class Route : unsigned char {
  kDropped,  ///< by the filter. It has no words, but keeps its place, so every stage knows how far it has
             ///< come
  kPastRingFinder,
  kThroughRingFinder,
};

/// One for each merged event, in order.
struct Ticket {
  Timestamp timestamp;
  FineTime fine;
  ap_uint<8> flags;
  ap_uint<8> hits;
  Route route;
};

/// All that the menu can cut on.
struct Candidate {
  RingEvent found;
  ScoreBits scores[NANET_MAX_SCORES];
  ap_uint<8> hits;
  Route route;
};

/// What the host gets in a nanet_ring_event.
struct RingRecord {
  Counter number;
  RingEvent found;
  LineMask lines;  ///< that fired; with none enabled, 1 if the event is accepted
  ScoreBits scores[NANET_MAX_SCORES];
};

struct Decision {
  RingRecord record;
  RingCount electrons;
  LineMask enabled;
  Route route;
  bool kept;  ///< it has gone to the host, and has its number
};

}  // namespace nanet
