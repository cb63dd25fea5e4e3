// Everything that the card is told and that it counts. registers/nanet.rdl gives each member its address.
#pragma once

#include "decompressor/decompressor.hpp"
#include "event_merger/event_merger.hpp"
#include "event_switch.hpp"
#include "multistream/multistream.hpp"
#include "network_port/network_port.hpp"
#include "ring_reco/ring_types.hpp"
#include "wall_clock.hpp"

namespace nanet {

constexpr unsigned kMaxLinks = 4;

struct CardSettings {
  ClockSettings clock;
  DeliverySettings delivery;
  NetworkPortSettings link[kMaxLinks];
  MultistreamSettings multistream;
  EventMergerSettings event_merger;
  RingSettings ring_reco;
};

struct MultistreamCountersByLink {
  MultistreamCounters link[kMaxLinks];
};

struct CardCounters {
  DeliveryCounters delivery;
  NetworkPortCounters link[kMaxLinks];
  MultistreamCountersByLink multistream;
  DecompressorCounters decompressor[kBoards];
  EventMergerCounters event_merger;
  RingCounters ring_reco;
};

}  // namespace nanet
