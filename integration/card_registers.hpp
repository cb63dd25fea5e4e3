// Everything that the card is told and that it counts. registers/nanet.rdl gives each member its address.
#pragma once

#include "decompressor/decompressor.hpp"
#include "event_merger/event_merger.hpp"
#include "event_switch.hpp"
#include "multistream/multistream.hpp"
#include "network_port/network_port.hpp"
#include "primitives/registers.hpp"
#include "rdma/rdma.hpp"
#include "ring_reco/ring_types.hpp"
#include "router/router.hpp"
#include "tcl/tcl.hpp"
#include "transmit/transmit.hpp"
#include "ttc/ttc.hpp"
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
  PrimitiveSettings primitives;
  TtcSettings ttc;
  TclSettings tcl;
  DmaSettings dma;
  TransmitSettings transmit;
};

/// Those that may wait for a start of burst.
struct StagedSettings {
  EventMergerSettings event_merger;
  RingSettings ring_reco;
  PrimitiveSettings primitives;
};

/// Summed over links and boards.
struct BurstCounts {
  Counter packets;
  Counter lost_packets;
  Counter shed_datagrams;
  Counter late_fragments;
  Counter timeouts;
  Counter events;
  Counter rings;
  Counter primitives;
  Counter late_primitives;
};

struct BurstCounters {
  BurstCounts present;
  BurstCounts previous;
};

struct TriggerLinkDrops {
  Counter absent_link_frame;
};

struct TriggerLinkCounters {
  TriggerLinkDrops dropped;
};

struct MultistreamCountersByLink {
  MultistreamCounters link[kMaxLinks];
};

struct CardCounters {
  NetworkPortCounters link[kMaxLinks];
  MultistreamCountersByLink multistream;
  DecompressorCounters decompressor[kBoards];
  EventMergerCounters event_merger;
  RingCounters ring_reco;
  PrimitiveCounters primitives;
  TriggerLinkCounters trigger_link;
  TtcCounters ttc;
  BurstCounters burst;
  TclCounters tcl;
  RouterCounters router;
  DmaCounters dma;
  TransmitterCounters transmit;
};

}  // namespace nanet
