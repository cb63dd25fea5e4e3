// The card's registers. registers/nanet.rdl says what is where; nothing here knows a setting or a counter.
#pragma once

#include "counter_banks.hpp"
#include "staged_changes.hpp"

// The further arguments of a register file that has the bank of the user's kernels.
#if NANET_OWN_KERNELS
#include "own_bank.hpp"
#define NANET_OWN_PORTS , OwnSettings &own_settings, const OwnCounters &own_counters
#define NANET_OWN_REGISTERS , own_settings, own_counters
#else
#define NANET_OWN_PORTS
#define NANET_OWN_REGISTERS
#endif

namespace nanet {

template <unsigned Links>
CardSettings reset_settings() {
  CardSettings settings = CardSettings::after_reset();
  for (unsigned link = Links; link < kMaxLinks; ++link) settings.link[link] = {};
  return settings;
}

/// Every build has the same map: an absent block reads as zero, and ignores writes.
template <unsigned Links, unsigned Features>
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

    const unsigned page = values.tables.page;
    RegisterInquiry inquiry = {request.address, request.write, false, {0, false}};
    if (!request.write) {
      WithoutAbsentBlocks<Links, Features, RegisterReader> reader = {{request.address}};
      visit_settings(values, reader);
      inquiry.answer(reader.visitor);
    } else {
      WithoutAbsentBlocks<Links, Features, RegisterWriter> writer = {{request.address, request.data}};
      visit_settings(values, writer);
      const bool queues = TableWrite::reaches(request.address) && queued_writes < TableLoader::kMostWaiting;
      if (queues) table_writes.write(TableWrite::to(request.address, request.data, page));
      inquiry.response = {request.data, !writer.visitor.found() && !queues};
    }
    out.write(inquiry);
  }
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

    if (inquiry.reads_from(offsetof(nanet_t, pcie), offsetof(nanet_t, board) + sizeof(nanet_t::board))) {
      inquiry.response = {0, inquiry.address % sizeof(uint32_t) != 0};
    } else if (inquiry.unanswered_read) {
      inquiry.answer(read(inquiry.address, source_hash, features));
    }
    responses.write({inquiry.is_write ? RegisterWord(0) : inquiry.response.data, inquiry.response.refused});
    refused = inquiry.response.refused;
  }

 private:
  RegisterReader read(const RegisterAddress& address, const RegisterWord& source_hash,
                      const RegisterWord& features) const {
    RegisterReader reader = {address};
    const auto word = [&reader](unsigned place, const RegisterWord& value) {
      reader(value, Piece<32, 0, 0, 32>{place});
    };
    word(offsetof(nanet_t, build.links), Links);
    word(offsetof(nanet_t, build.id), NANET__BUILD__ID__VALUE_reset);
    word(offsetof(nanet_t, build.version), NANET__BUILD__VERSION__VALUE_reset);
    word(offsetof(nanet_t, build.source_hash), source_hash);
    word(offsetof(nanet_t, build.features), features);
    word(offsetof(nanet_t, build.boards), kBoards);
    word(offsetof(nanet_t, build.channels_per_board), kChannelsPerBoard);
    word(offsetof(nanet_t, build.queue_words), merger::kQueueWords);
    word(offsetof(nanet_t, build.sorter_places), kSorterPlaces);
    word(offsetof(nanet_t, bus.refused), refusals);
    return reader;
  }
};

/// One request a clock. The banks form a chain, so that each can be placed beside the blocks that it reads.
///
/// The blocks that ttc.stage applies to take their settings from `staged`.
template <unsigned Links, unsigned Features = 0>
struct RegisterFile {
  SettingsBank<Links, Features> settings_bank;
  CounterBanks<Links, Features> counter_banks;
  BuildBank<Links> build_bank;
  Stager stager;
  TableLoader loader;
  hls::stream<RegisterInquiry> chain[2];
  hls::stream<TableWrite> table_writes;
#if NANET_OWN_KERNELS
  OwnBank own_bank;
  hls::stream<RegisterInquiry> own_chain;
#endif

  void step(hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
            hls::stream<Tube>& geometry, hls::stream<MaskBit> (&masks)[kBoards], const BurstClock& burst,
            const RegisterWord& source_hash, const RegisterWord& features, CardSettings& settings,
            StagedSettings& staged, const CardCounters& counters NANET_OWN_PORTS) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = table_writes depth = TableLoader::kQueueDepth
    settings_bank.step(requests, chain[0], table_writes, table_writes.size(), settings);
#if NANET_OWN_KERNELS
    own_bank.step(chain[0], own_chain, settings.ttc.stage, burst, own_settings, own_counters);
    counter_banks.step(own_chain, chain[1], counters);
#else
    counter_banks.step(chain[0], chain[1], counters);
#endif
    build_bank.step(chain[1], responses, source_hash, features);
    stager.step(settings, burst, staged);
    loader.step(table_writes, geometry, masks, settings.ttc.stage, burst);
  }
};

/// For the testbench: one with links both present and absent.
using ThreeLinkRegisterFile = RegisterFile<3>;

}  // namespace nanet
