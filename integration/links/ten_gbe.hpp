// 10GbE, in the card's socket for a link.
#pragma once

#include <hls_stream.h>

#include "common/memory_port.hpp"
#include "common/register_bus.hpp"
#include "network_port/network_port.hpp"
#include "tcl/tcl.hpp"
#include "trigger_output/ports.hpp"
#include "ttc/ttc.hpp"

namespace nanet {

struct TenGbe {
  /// Of build.features. They say which registers the card has.
  static constexpr unsigned kFeatures = 0;

  /// What crosses to the PHY, and from it.
  using Word = XgmiiWord;
  /// One link's blocks, from those words to payloads and back.
  using Port = NetworkPort;
  /// What puts the payloads into the host's buffers.
  template <unsigned Links>
  using Buffers = Tcl<Links, NANET_SENT + 1>;

  /// A port's share of the card's settings, or of its counters.
  template <class Registers>
  static auto& part_of(Registers& registers, unsigned link) {
    return registers.link[link];
  }

  /// The top of the RTL, whose arguments name its ports.
  template <class Blocks>
  struct Top : Blocks {
    void step(hls::stream<Word> (&xgmii_in)[Blocks::kLinks], hls::stream<Word> (&xgmii_out)[Blocks::kLinks],
              hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
              hls::stream<MemoryWrite>& writes, hls::stream<MemoryRead>& reads,
              hls::stream<MemoryLine>& lines, const TtcPins& ttc_pins, TriggerPins& trigger_pins) {
#pragma HLS DATAFLOW
      this->connect(xgmii_in, xgmii_out, requests, responses, writes, reads, lines, ttc_pins, trigger_pins);
    }
  };
};

}  // namespace nanet
