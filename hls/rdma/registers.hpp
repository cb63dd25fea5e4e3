// The rdma's settings and counters. integration/registers/rdma.rdl describes each.
#pragma once

#include "common/memory_port.hpp"

namespace nanet {

struct DmaSettings {
  bool enable;
  BusAddress page_table;
  ap_uint<NANET_PAGE_NUMBER_BITS + 1> pages;
  ap_uint<8> invalidate;
  BusAddress queue;
  ap_uint<5> queue_bits;
  bool interrupts;
};

struct DmaStatus {
  Counter busy;
  Counter invalidated;
};

struct TlbCounters {
  Counter hits;
  Counter misses;
  Counter refills;
};

struct DmaWriteDrops {
  Counter refused_writes;
  Counter disabled_writes;
  Counter disabled_completions;
};

struct DmaWriteCounters {
  Counter bursts;
  Counter bytes;
  Counter completions;
  DmaWriteDrops dropped;
};

struct DmaReadDrops {
  Counter refused_reads;
  Counter failed_reads;
  Counter disabled_reads;
};

struct DmaReadCounters {
  Counter bursts;
  Counter bytes;
  DmaReadDrops dropped;
};

struct DmaCounters {
  DmaStatus status;
  TlbCounters tlb;
  DmaWriteCounters writes;
  DmaReadCounters reads;
};

}  // namespace nanet
