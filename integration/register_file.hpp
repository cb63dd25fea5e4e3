// The card's registers. registers/nanet.rdl says what is where; nothing here knows a setting or a counter.
#pragma once

#include <hls_stream.h>
#include <stddef.h>

#include "card_registers.hpp"
#include "nanet_registers.h"
#include "register_access.hpp"
#include "register_table.hpp"
#include "staged_changes.hpp"

namespace nanet {

struct RegisterRequest {
  RegisterAddress address;
  RegisterWord data;
  bool write;
};

/// Every request gets one, in order.
struct RegisterResponse {
  RegisterWord data;  ///< zero for a write
  bool refused;       ///< no register at that address can be read, or written now; nothing has changed
};

/// Keeps a visitor from the registers of the links that a card was built without.
template <unsigned Links, class Visitor>
struct WithoutAbsentLinks {
  static constexpr unsigned kFirstLink = offsetof(nanet_t, link_0);
  static constexpr unsigned kLinkBytes = offsetof(nanet_t, link_1) - kFirstLink;

  Visitor visitor;

  template <class Member, class Piece>
  void operator()(Member& member, const Piece& piece) {
    if (piece.address >= kFirstLink + Links * kLinkBytes &&
        piece.address < kFirstLink + kMaxLinks * kLinkBytes) {
      visitor.absent(member, piece);
    } else {
      visitor(member, piece);
    }
  }
};

template <unsigned Links>
CardSettings reset_settings() {
  CardSettings settings = {};
  WithoutAbsentLinks<Links, RegisterResetter> resetter = {};
  visit_settings(settings, resetter);
  return settings;
}

/// One request a clock. Every build has the same map: an absent link reads as zero, and ignores writes.
template <unsigned Links>
struct RegisterDecoder {
  CardSettings values = reset_settings<Links>();
  Counter refusals = 0;
  bool refused = false;

  void step(hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
            hls::stream<TableWrite>& table_writes, const ap_uint<16>& queued_writes,
            const RegisterWord& source_hash, CardSettings& settings, const CardCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 3
    settings = values;
    refusals += refused;
    refused = false;
    RegisterRequest request;
    if (!requests.read_nb(request)) return;

    RegisterResponse response = {0, false};
    if (!request.write) {
      WithoutAbsentLinks<Links, RegisterReader> reader = {{request.address}};
      visit_settings(values, reader);
      visit_counters(counters, reader);
      reader.visitor(ap_uint<kLinksBits>(Links), LinksPiece{offsetof(nanet_t, build.links), 0});
      reader.visitor(RegisterWord(NANET__BUILD__ID__VALUE_reset), WholeWord{offsetof(nanet_t, build.id), 0});
      reader.visitor(RegisterWord(NANET__BUILD__VERSION__VALUE_reset),
                     WholeWord{offsetof(nanet_t, build.version), 0});
      reader.visitor(source_hash, WholeWord{offsetof(nanet_t, build.source_hash), 0});
      reader.visitor(refusals, WholeWord{offsetof(nanet_t, bus.refused), 0});
      response = {reader.visitor.word(), !reader.visitor.found()};
    } else {
      WithoutAbsentLinks<Links, RegisterWriter> writer = {{request.address, request.data}};
      visit_settings(values, writer);
      const bool queues = TableWrite::reaches(request.address) && queued_writes < TableLoader::kMostWaiting;
      if (queues) table_writes.write(TableWrite::to(request.address, request.data));
      response.refused = !writer.visitor.found && !queues;
    }
    responses.write(response);
    refused = response.refused;
  }

 private:
  static constexpr int kLinksBits = NANET__BUILD__LINKS__VALUE_bw;
  using LinksPiece = Piece<kLinksBits, 0, NANET__BUILD__LINKS__VALUE_bp, kLinksBits>;
  using WholeWord = Piece<32, 0, 0, 32>;
};

/// The blocks that ttc.stage applies to take their settings from `staged`.
template <unsigned Links>
struct RegisterFile {
  RegisterDecoder<Links> decoder;
  Stager stager;
  TableLoader loader;
  hls::stream<TableWrite> table_writes;

  void step(hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
            hls::stream<Tube>& geometry, hls::stream<MaskBit> (&masks)[kBoards], const BurstClock& burst,
            const RegisterWord& source_hash, CardSettings& settings, StagedSettings& staged,
            const CardCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = table_writes depth = TableLoader::kQueueDepth
    decoder.step(requests, responses, table_writes, table_writes.size(), source_hash, settings, counters);
    stager.step(settings, burst, staged);
    loader.step(table_writes, geometry, masks, settings.ttc.stage, burst);
  }
};

/// For the testbench: one with links both present and absent.
using ThreeLinkRegisterFile = RegisterFile<3>;

}  // namespace nanet
