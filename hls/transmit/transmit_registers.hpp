// The settings and counters of transmit. integration/registers/transmit.rdl describes each.
#pragma once

#include "common/apenet.hpp"

namespace nanet {

struct TransmitSettings {
  bool run;
  VirtualAddress ring;
  ap_uint<4> ring_bits;
  ap_uint<16> posted;
};

struct TransmitterTotals {
  Counter datagrams;
  Counter bytes;
  Counter events;
};

struct TransmitterDrops {
  Counter too_long_descriptor;
  Counter absent_link_descriptor;
  Counter bad_address_descriptor;
  Counter unmapped_descriptor;
  Counter unreadable_descriptor;
  Counter cancelled_descriptor;
};

struct TransmitterStatus {
  Counter busy;
  Counter overrun;
};

struct TransmitterCounters {
  TransmitterTotals sent;
  TransmitterDrops dropped;
  TransmitterStatus status;
};

}  // namespace nanet
