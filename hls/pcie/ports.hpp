// What the pcie block shows the hard IP, and the host.
#pragma once

#include "common/types.hpp"
#include "pcie/pcie.rdl.hpp"

namespace nanet {
namespace pcie {

using Dword = ap_uint<32>;
using Quad = ap_uint<128>;  ///< four dwords, the first in bits 31:0

/// The widths of the hard IP's bus, for eight lanes at 250 MHz.
constexpr unsigned kGen2Bits = 128;
constexpr unsigned kGen3Bits = 256;

/// On the wide bus, a header shares its beat with the first quad of the payload.
template <unsigned Bits>
constexpr bool is_wide_bus() {
  static_assert(Bits == kGen2Bits || Bits == kGen3Bits, "a beat is one quad, or two");
  return Bits == kGen3Bits;
}

/// A beat of rx_st. The block takes every one: IpControl::rx_ready is its back-pressure.
template <unsigned Bits>
struct RxBeat {
  ap_uint<Bits> data;
  bool first;
  bool last;
  bool corrupt;  ///< on any beat: the packet was damaged in the hard IP's buffer
};

/// A beat of tx_st. Once a packet has begun, a beat is on offer in every clock until it ends.
template <unsigned Bits>
struct TxBeat {
  using Empty = ap_uint<is_wide_bus<Bits>() ? 2 : 1>;

  ap_uint<Bits> data;
  bool first;
  bool last;
  Empty empty;  ///< with last: so many qwords at the top are not part of the packet
};

struct IpStatus {
  ap_uint<4> config_index;        ///< tl_cfg_add
  Dword config_word;              ///< tl_cfg_ctl
  ap_uint<16> link_status;        ///< tl_cfg_sts[46:31]
  ap_uint<8> completion_headers;  ///< ko_cpl_spc_header
  ap_uint<12> completion_quads;   ///< ko_cpl_spc_data
};

struct IpControl {
  bool rx_ready;
  bool rx_mask;       ///< hold back non-posted requests
  ap_uint<7> errors;  ///< cpl_err
  bool reading;       ///< cpl_pending
};

/// Clocks after which a read of memory may fail. It has failed a quarter later. A constant, 1024 or more.
using Timeout = ap_uint<24>;

/// The most lines that may wait between the card and the `writes` port.
constexpr unsigned kPortLines = 17;

/// Each path's word that it has seen the core down, and has finished with what the core gave it.
struct Settled {
  bool writes;
  bool reads;
};

}  // namespace pcie
}  // namespace nanet
