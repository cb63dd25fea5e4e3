// KM3link, in the card's socket for a link.
#pragma once

#include <hls_stream.h>

#include <utility>

#include "km3link/km3link.hpp"
#include "rdma/rdma.hpp"
#include "register_file.hpp"
#include "router/router.hpp"
#include "source_hash.hpp"
#include "tcl/record_tcl.hpp"
#include "transmit/transmit.hpp"
#include "trigger_output/ports.hpp"
#include "ttc/ttc.hpp"
#include "wall_clock.hpp"

namespace nanet {

/// The register file without the geometry and the mask, whose writes it refuses, and without staged settings.
template <unsigned Links, unsigned Features>
struct RegistersWithoutTables {
  /// A stream must have a reader, though nothing is ever written to this one.
  struct NoTables {
    void step(hls::stream<TableWrite>& writes) {
#pragma HLS PIPELINE II = 1 style = flp
      TableWrite write;
      writes.read_nb(write);
    }
  };

  SettingsBank<Links, Features> settings_bank;
  CounterBanks<Links, Features> counter_banks;
  BuildBank<Links> build_bank;
  NoTables no_tables;
  hls::stream<RegisterInquiry> chain[2];
  hls::stream<TableWrite> table_writes;

  void step(hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
            CardSettings& settings, const CardCounters& counters) {
#pragma HLS DATAFLOW
    settings_bank.step(requests, chain[0], table_writes, TableLoader::kMostWaiting, settings);
    counter_banks.step(chain[0], chain[1], counters);
    build_bank.step(chain[1], responses, kSourceHash, Features);
    no_tables.step(table_writes);
  }
};

struct Km3Link {
  static constexpr unsigned kFeatures = NANET__BUILD__FEATURES__KM3LINK_bm;

  using Word = Km3Word;

  template <class Blocks>
  struct Top : Blocks {
    /// The time comes with the links' words, so the TTC's pins are not used. Nor is there a trigger.
    void step(hls::stream<Word> (&km3_in)[Blocks::kLinks], hls::stream<Word> (&km3_out)[Blocks::kLinks],
              hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
              hls::stream<MemoryWrite>& writes, hls::stream<MemoryRead>& reads,
              hls::stream<MemoryLine>& lines, const TtcPins& ttc_pins, TriggerPins& trigger_pins) {
#pragma HLS DATAFLOW
      static_cast<void>(ttc_pins);
      static_cast<void>(trigger_pins);
      this->connect(km3_in, km3_out, requests, responses, writes, reads, lines);
    }
  };
};

template <unsigned Links, class RingFinder, class Decoder, class Merger, class Link, class Boards>
struct CardBlocks;

/// The floors' data needs none of the blocks that card.hpp has between the links and the tcl. So this card
/// keeps only the core: the registers, the router, the rdma and transmit.
template <unsigned Links, class RingFinder, class Decoder, class Merger, std::size_t... Board>
struct CardBlocks<Links, RingFinder, Decoder, Merger, Km3Link, std::index_sequence<Board...>> {
  static_assert(Links >= 1 && Links <= kMaxLinks, "the register map has room for one to four links");

  static constexpr unsigned kLinks = Links;

  RegistersWithoutTables<Links, Km3Link::kFeatures> registers;
  WallClock clock;
  Km3Ports<Links> km3link;
  RecordTcl<NANET_SENT + 1> tcl;
  CardRouter<Links> router;
  Rdma rdma;
  Transmit<Links> transmit;

  CardSettings settings = {};
  CardCounters counters = {};
  Cycles now = 0;
  Ticks ticks = 0;
  apenet::Forecast forecast = {0, false};

  hls::stream<EventWord> records[kClops];
  hls::stream<apenet::Flit> to_router[NANET_SENT + 1];
  hls::stream<apenet::Flit> routed[apenet::kFirstLinkPort + Links];
  hls::stream<VirtualRead> virtual_reads;
  hls::stream<VirtualLine> virtual_lines;
  hls::stream<PayloadBeat> to_send[Links];

  void connect(hls::stream<Km3Word> (&line_in)[Links], hls::stream<Km3Word> (&line_out)[Links],
               hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
               hls::stream<MemoryWrite>& writes, hls::stream<MemoryRead>& reads,
               hls::stream<MemoryLine>& lines) {
#pragma HLS INLINE
    registers.step(requests, responses, settings, counters);
    clock.step(settings.clock, now, ticks);
    km3link.step(line_in, line_out, records, to_send, settings.km3link, counters.km3link);
    tcl.step(records, to_router, settings.tcl, now, forecast, counters.tcl);
    transmit.step(virtual_reads, virtual_lines, to_router[NANET_SENT], routed, to_send, settings.transmit,
                  now, counters.transmit);
    router.step(to_router, routed, counters.router);
    rdma.step(routed[apenet::kHostPort], virtual_reads, virtual_lines, writes, reads, lines, settings.dma,
              now, forecast, counters.dma);
  }
};

}  // namespace nanet
