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

/// A request on its way along the banks. The one that has its register answers.
struct RegisterInquiry {
  RegisterAddress address;
  bool unanswered_read;
  RegisterResponse response;  ///< refused, until it is answered

  bool reads_from(unsigned first, unsigned end) const {
    return unanswered_read && address >= first && address < end;
  }

  void answer(const RegisterReader& reader) {
    response = {reader.word(), !reader.found()};
    unanswered_read = !reader.found();
  }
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

/// Every build has the same map: an absent link reads as zero, and ignores writes.
template <unsigned Links>
struct SettingsBank {
  CardSettings values = reset_settings<Links>();

  void step(hls::stream<RegisterRequest>& requests, hls::stream<RegisterInquiry>& out,
            hls::stream<TableWrite>& table_writes, const ap_uint<16>& queued_writes, CardSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 2
#pragma HLS STABLE variable = queued_writes
    settings = values;
    RegisterRequest request;
    if (!requests.read_nb(request)) return;

    RegisterInquiry inquiry = {request.address, false, {0, false}};
    if (!request.write) {
      WithoutAbsentLinks<Links, RegisterReader> reader = {{request.address}};
      visit_settings(values, reader);
      inquiry.answer(reader.visitor);
    } else {
      WithoutAbsentLinks<Links, RegisterWriter> writer = {{request.address, request.data}};
      visit_settings(values, writer);
      const bool queues = TableWrite::reaches(request.address) && queued_writes < TableLoader::kMostWaiting;
      if (queues) table_writes.write(TableWrite::to(request.address, request.data));
      inquiry.response.refused = !writer.visitor.found && !queues;
    }
    out.write(inquiry);
  }
};

/// The counters at the addresses from `First` to `End`.
template <unsigned Links, unsigned First, unsigned End>
struct CounterBank {
  void step(hls::stream<RegisterInquiry>& in, hls::stream<RegisterInquiry>& out,
            const CardCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 2
#pragma HLS STABLE variable = counters
    RegisterInquiry inquiry;
    if (!in.read_nb(inquiry)) return;
    if (inquiry.reads_from(First, End)) {
      Reader reader = {{{inquiry.address}}};
      visit_counters(counters, reader);
      inquiry.answer(reader.all.visitor);
    }
    out.write(inquiry);
  }

 private:
  struct Reader {
    WithoutAbsentLinks<Links, RegisterReader> all;

    template <class Member, class Piece>
    void operator()(const Member& member, const Piece& piece) {
      if (piece.address >= First && piece.address < End) all(member, piece);
    }
  };
};

/// The last bank: what the card says of itself. On a board the host link's pages never get here.
template <unsigned Links>
struct BuildBank {
  Counter refusals = 0;
  bool refused = false;

  void step(hls::stream<RegisterInquiry>& in, hls::stream<RegisterResponse>& responses,
            const RegisterWord& source_hash, const RegisterWord& features) {
#pragma HLS PIPELINE II = 1 style = flp
    refusals += refused;
    refused = false;
    RegisterInquiry inquiry;
    if (!in.read_nb(inquiry)) return;

    if (inquiry.reads_from(offsetof(nanet_t, pcie), sizeof(nanet_t))) {
      inquiry.response = {0, inquiry.address % sizeof(uint32_t) != 0};
    } else if (inquiry.unanswered_read) {
      inquiry.answer(read(inquiry.address, source_hash, features));
    }
    responses.write(inquiry.response);
    refused = inquiry.response.refused;
  }

 private:
  RegisterReader read(const RegisterAddress& address, const RegisterWord& source_hash,
                      const RegisterWord& features) const {
    RegisterReader reader = {address};
    const auto word = [&reader](unsigned place, const RegisterWord& value) {
      reader(value, Piece<32, 0, 0, 32>{place, 0});
    };
    word(offsetof(nanet_t, build.links), Links);
    word(offsetof(nanet_t, build.id), NANET__BUILD__ID__VALUE_reset);
    word(offsetof(nanet_t, build.version), NANET__BUILD__VERSION__VALUE_reset);
    word(offsetof(nanet_t, build.source_hash), source_hash);
    word(offsetof(nanet_t, build.features), features);
    word(offsetof(nanet_t, bus.refused), refusals);
    return reader;
  }
};

/// One request a clock. The banks form a chain, so that each can be placed beside the blocks that it reads.
///
/// The blocks that ttc.stage applies to take their settings from `staged`.
template <unsigned Links>
struct RegisterFile {
  SettingsBank<Links> settings_bank;
  CounterBank<Links, 0, offsetof(nanet_t, event_merger)> board_bank;
  CounterBank<Links, offsetof(nanet_t, event_merger), offsetof(nanet_t, ring_reco)> merger_bank;
  CounterBank<Links, offsetof(nanet_t, ring_reco), offsetof(nanet_t, link_0)> trigger_bank;
  CounterBank<Links, offsetof(nanet_t, link_0), offsetof(nanet_t, link_1)> link_0_bank;
  CounterBank<Links, offsetof(nanet_t, link_1), offsetof(nanet_t, link_2)> link_1_bank;
  CounterBank<Links, offsetof(nanet_t, link_2), offsetof(nanet_t, link_3)> link_2_bank;
  CounterBank<Links, offsetof(nanet_t, link_3), offsetof(nanet_t, tcl)> link_3_bank;
  CounterBank<Links, offsetof(nanet_t, tcl), offsetof(nanet_t, pcie)> memory_bank;
  BuildBank<Links> build_bank;
  Stager stager;
  TableLoader loader;
  hls::stream<RegisterInquiry> chain[9];
  hls::stream<TableWrite> table_writes;

  void step(hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
            hls::stream<Tube>& geometry, hls::stream<MaskBit> (&masks)[kBoards], const BurstClock& burst,
            const RegisterWord& source_hash, const RegisterWord& features, CardSettings& settings,
            StagedSettings& staged, const CardCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = table_writes depth = TableLoader::kQueueDepth
    settings_bank.step(requests, chain[0], table_writes, table_writes.size(), settings);
    board_bank.step(chain[0], chain[1], counters);
    merger_bank.step(chain[1], chain[2], counters);
    trigger_bank.step(chain[2], chain[3], counters);
    link_0_bank.step(chain[3], chain[4], counters);
    link_1_bank.step(chain[4], chain[5], counters);
    link_2_bank.step(chain[5], chain[6], counters);
    link_3_bank.step(chain[6], chain[7], counters);
    memory_bank.step(chain[7], chain[8], counters);
    build_bank.step(chain[8], responses, source_hash, features);
    stager.step(settings, burst, staged);
    loader.step(table_writes, geometry, masks, settings.ttc.stage, burst);
  }
};

/// For the testbench: one with links both present and absent.
using ThreeLinkRegisterFile = RegisterFile<3>;

}  // namespace nanet
