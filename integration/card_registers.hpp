// Everything that the card is told and that it counts. registers/nanet.rdl gives each member its address.
#pragma once

#include "decompressor/decompressor.hpp"
#include "event_merger/event_merger.hpp"
#include "event_switch.hpp"
#include "multistream/multistream.hpp"
#include "ring_reco/ring_types.hpp"
#include "udp_offload/udp_offload.hpp"
#include "wall_clock.hpp"

namespace nanet {

struct CardSettings {
  ClockSettings clock;
  DeliverySettings delivery;
  UdpReceiverSettings udp_offload;
  MultistreamSettings multistream;
  EventMergerSettings event_merger;
  RingSettings ring_reco;
};

struct CardCounters {
  DeliveryCounters delivery;
  UdpOffloadCounters udp_offload;
  MultistreamCounters multistream;
  DecompressorCounters decompressor[kBoards];
  EventMergerCounters event_merger;
  RingCounters ring_reco;
};

}  // namespace nanet
