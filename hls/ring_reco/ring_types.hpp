// The ports of ring_reco, and their units.
#pragma once

#include "common/types.hpp"
#include "ring_reco/constants.hpp"

namespace nanet {

using Coordinate = ap_int<kCoordinateBits>;  ///< -1024 to 1023.75 mm
using Radius = ap_uint<kRadiusBits>;         ///< up to 255.75 mm
using Band = ap_uint<kBandBits>;             ///< up to 31.75 mm, on either side of a circle
using HitCount = ap_uint<7>;                 ///< up to kMaxRingHits
using Quality = ap_uint<8>;                  ///< up to 15.94 mm, where it saturates

/// A write into the table of positions. Every channel is unmapped at power-on; a reset keeps the table.
struct Tube {
  Channel channel;  ///< below kChannels; a write to any other is refused and counted
  Coordinate x;
  Coordinate y;
  bool mapped;  ///< false: hits on this channel are ignored and counted
};

struct Ring {
  Coordinate x;
  Coordinate y;
  Radius r;
  HitCount hits;    ///< hits within the band of this circle that no earlier ring took
  Quality quality;  ///< their mean distance from the circle: lower is better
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

/// Each comment ends with the value recommended for NA62's RICH.
struct RingSettings {
  HitCount min_hits;  ///< a ring needs this many hits, and never fewer than 3: 5
  Radius min_radius;  ///< 360 (90 mm)
  Radius max_radius;  ///< 820 (205 mm)
  Band seed_band;  ///< hits this close to a triplet's circle support it, and enter the first fit: 52 (13 mm)
  Band band;       ///< hits this close to a fitted circle belong to it: 44 (11 mm)
  Coordinate grid_x;      ///< centre of the histogram's 8 × 8 grid: -440 (-110 mm)
  Coordinate grid_y;      ///< 0
  ap_uint<9> grid_pitch;  ///< distance between the grid's points: 200 (50 mm)
  Band grid_band;         ///< hits this close to the histogram's candidate enter the first fit: 88 (22 mm)
};

struct RingInputCounters {
  Counter events;
  Counter cut_events;  ///< thinned to kMaxRingHits hits
};

struct RingTableCounters {
  Counter unmapped_hits;  ///< ignored: the channel has no position
  Counter repeated_hits;  ///< ignored: the channel came earlier in the same event
  Counter refused_tubes;  ///< writes to a channel beyond the table
};

struct RingOutputCounters {
  Counter events;
  Counter rings;
};

struct RingCounters {
  RingInputCounters input;
  RingTableCounters table;
  RingOutputCounters output;
};

}  // namespace nanet
