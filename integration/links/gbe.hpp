// GbE, in the card's socket for a link. ten_gbe.hpp explains the members.
#pragma once

#include <hls_stream.h>

#include "gbe/gbe_port.hpp"
#include "register_file.hpp"
#include "ten_gbe.hpp"

namespace nanet {

/// Its registers and its buffers are 10GbE's. The card keeps its own clock, so the lines carry a word in four
/// cycles of five.
struct Gbe : TenGbe {
  static constexpr unsigned kFeatures = NANET__BUILD__FEATURES__GBE_bm;

  using Word = GmiiWord;
  using Port = GbePort;

  template <class Blocks>
  struct Top : Blocks {
    void step(hls::stream<Word> (&gmii_in)[Blocks::kLinks], hls::stream<Word> (&gmii_out)[Blocks::kLinks],
              hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
              hls::stream<MemoryWrite>& writes, hls::stream<MemoryRead>& reads,
              hls::stream<MemoryLine>& lines, const TtcPins& ttc_pins, TriggerPins& trigger_pins) {
#pragma HLS DATAFLOW
      this->connect(gmii_in, gmii_out, requests, responses, writes, reads, lines, ttc_pins, trigger_pins);
    }
  };
};

}  // namespace nanet
