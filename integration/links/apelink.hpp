// Six APElinks and the RDMA put, beside a card's other links.
#pragma once

#include <hls_stream.h>

#include "apelink/node.hpp"
#include "gbe.hpp"
#include "put/put.hpp"
#include "router/router.hpp"
#include "ten_gbe.hpp"

namespace nanet {

using ApelinkLines = hls::stream<ApelinkWord>[torus::kPorts];

/// The card's blocks, with a node of the torus whose puts share their router and their rdma.
template <class Blocks>
struct TorusBlocks : Blocks {
  ReadSharer read_sharer;
  Put put;
  TorusNode node;

  hls::stream<VirtualRead> put_reads, shared_reads;
  hls::stream<VirtualLine> put_lines, shared_lines;
  hls::stream<torus::Flit> inject, eject;

  void connect_torus(ApelinkLines& apelink_in, ApelinkLines& apelink_out, hls::stream<MemoryWrite>& writes,
                     hls::stream<MemoryRead>& reads, hls::stream<MemoryLine>& lines) {
#pragma HLS INLINE
    put.step(put_reads, put_lines, inject, eject, this->to_router[router::kSentPutsInput],
             this->to_router[router::kReceivedPutsInput], this->settings.put, this->settings.torus,
             this->settings.dma.enable, this->now, this->counters.put);
    node.step(apelink_in, apelink_out, inject, eject, this->settings.torus, this->counters.torus);
    read_sharer.step(this->virtual_reads, this->virtual_lines, put_reads, put_lines, shared_reads,
                     shared_lines);
    this->rdma.step(this->routed[apenet::kHostPort], shared_reads, shared_lines, writes, reads, lines,
                    this->settings.dma, this->now, this->forecast, this->counters.dma);
  }
};

template <class Link>
struct BesideApelink : Link {
  static constexpr unsigned kFeatures = Link::kFeatures | NANET__BUILD__FEATURES__APELINK_bm;

  template <unsigned Links>
  using Buffers = Tcl<Links, router::card_inputs(true)>;
};

/// A kind of link with APElink added. Each kind names its own ports, so each has a Top of its own here.
template <class Link>
struct WithApelink;

template <>
struct WithApelink<TenGbe> : BesideApelink<TenGbe> {
  template <class Blocks>
  struct Top : TorusBlocks<Blocks> {
    void step(hls::stream<Word> (&xgmii_in)[Blocks::kLinks], hls::stream<Word> (&xgmii_out)[Blocks::kLinks],
              hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
              hls::stream<MemoryWrite>& writes, hls::stream<MemoryRead>& reads,
              hls::stream<MemoryLine>& lines, const TtcPins& ttc_pins, TriggerPins& trigger_pins,
              ApelinkLines& apelink_in, ApelinkLines& apelink_out) {
#pragma HLS DATAFLOW
      this->connect_all_but_rdma(xgmii_in, xgmii_out, requests, responses, ttc_pins, trigger_pins);
      this->connect_torus(apelink_in, apelink_out, writes, reads, lines);
    }
  };
};

template <>
struct WithApelink<Gbe> : BesideApelink<Gbe> {
  template <class Blocks>
  struct Top : TorusBlocks<Blocks> {
    void step(hls::stream<Word> (&gmii_in)[Blocks::kLinks], hls::stream<Word> (&gmii_out)[Blocks::kLinks],
              hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
              hls::stream<MemoryWrite>& writes, hls::stream<MemoryRead>& reads,
              hls::stream<MemoryLine>& lines, const TtcPins& ttc_pins, TriggerPins& trigger_pins,
              ApelinkLines& apelink_in, ApelinkLines& apelink_out) {
#pragma HLS DATAFLOW
      this->connect_all_but_rdma(gmii_in, gmii_out, requests, responses, ttc_pins, trigger_pins);
      this->connect_torus(apelink_in, apelink_out, writes, reads, lines);
    }
  };
};

}  // namespace nanet
