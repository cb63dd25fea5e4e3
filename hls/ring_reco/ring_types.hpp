// The ports of ring_reco, and their units.
#pragma once

#include "common/types.hpp"
#include "ring_reco/constants.hpp"
#include "ring_reco/ring_reco.rdl.hpp"

namespace nanet {

using Coordinate = ap_int<kCoordinateBits>;  ///< -1024 to 1023.75 mm
using Radius = ap_uint<kRadiusBits>;         ///< up to 255.75 mm
using Band = ap_uint<kBandBits>;             ///< up to 31.75 mm, on either side of a circle
using HitCount = ap_uint<7>;                 ///< up to kMaxRingHits
using Quality = ap_uint<8>;                  ///< up to 15.94 mm, where it saturates

static_assert(decltype(RingSettings::grid_x)::width == kCoordinateBits &&
                  decltype(RingSettings::max_radius)::width == kRadiusBits &&
                  decltype(RingSettings::band)::width == kBandBits,
              "ring_reco.rdl and constants.hpp disagree on a width");

/// A write into the table of positions. Every channel is unmapped at power-on; a reset keeps the table.
struct Tube {
  Channel channel;  ///< below kChannels; a write to any other is refused and counted
  Coordinate x;
  Coordinate y;
  bool mapped;  ///< false: hits on this channel are ignored and counted
};

struct Ring {
  Coordinate x = 0;
  Coordinate y = 0;
  Radius r = 0;
  HitCount hits = 0;    ///< hits within the band of this circle that belong to no other ring
  Quality quality = 0;  ///< their mean distance from the circle: lower is better
};

/// The result for one event. Every event gives one, in order.
struct RingEvent {
  Timestamp timestamp;
  FineTime fine;
  ap_uint<16> flags;      ///< from the event's header
  bool cut;               ///< the event had more than kMaxRingHits hits, and was thinned evenly
  ap_uint<3> count;       ///< rings found, up to kMaxRings
  Ring rings[kMaxRings];  ///< in the order found; zero from count on
};

}  // namespace nanet
