// Keeps changes of settings and tables out of a running burst, while ttc.stage is set.
#pragma once

#include <hls_stream.h>
#include <stddef.h>

#include "event_merger/registers.hpp"
#include "nanet_registers.h"
#include "register_access.hpp"
#include "registers/nanet.rdl.hpp"
#include "ring_reco/ring_types.hpp"
#include "ttc/start_detector.hpp"

namespace nanet {

/// Those that may wait for a start of burst.
struct StagedSettings {
  EventMergerSettings event_merger;
  RingSettings ring_reco;
  PrimitiveSettings primitives;
  TriggerSettings trigger;
};

/// All settings change in the same clock.
struct Stager {
  ttc::StartDetector starts;
  StagedSettings active = {};

  void step(const CardSettings& written, const BurstClock& burst, StagedSettings& staged) {
#pragma HLS PIPELINE II = 1 style = flp
    if (starts(burst) || !written.ttc.stage) {  // member by member, which spares C simulation a copy
      active.event_merger = written.event_merger;
      active.ring_reco = written.ring_reco;
      active.primitives = written.primitives;
      active.trigger = written.trigger;
    }
    staged = active;
  }
};

/// A write to the geometry or to the mask.
struct TableWrite {
  static constexpr unsigned kInPage = sizeof(nanet_t::geometry) / 4;  ///< channels

  ap_uint<kChannels <= kInPage ? bits_for(kInPage - 1) : Channel::width> channel;
  bool is_mask;
  RegisterWord word;

  static bool reaches(RegisterAddress address) {
    return in_table(address, kGeometry) || in_table(address, kMask);
  }

  static TableWrite to(RegisterAddress address, RegisterWord word, unsigned page) {
    return {kInPage * page | (address.to_uint() & kChannelBits) >> 2, in_table(address, kMask), word};
  }

 private:
  static constexpr unsigned kGeometry = offsetof(nanet_t, geometry);
  static constexpr unsigned kMask = offsetof(nanet_t, mask);
  static constexpr unsigned kChannelBits = (kInPage - 1) * 4;  ///< of an address in either table
  static_assert(sizeof(nanet_t::mask) == sizeof(nanet_t::geometry) &&
                    ((kGeometry | kMask) & kChannelBits) == 0,
                "the two tables are alike, and aligned to their size");

  static bool in_table(RegisterAddress address, unsigned table) {
    return (address.to_uint() & ~kChannelBits) == table;
  }
};

/// A table cannot change in one clock, so its staged writes wait until the burst has been flushed.
struct TableLoader {
  static constexpr unsigned kQueueDepth = 8192;
  static constexpr unsigned kMostWaiting = 8000;  ///< leaves room for the writes in the bank's pipeline

  ttc::StartDetector starts;
  bool loading = false;  ///< once begun, it goes on until nothing waits

  void step(hls::stream<TableWrite>& writes, hls::stream<Tube>& geometry,
            hls::stream<MaskBit> (&masks)[kBoards], const bool& stage, const BurstClock& burst) {
#pragma HLS PIPELINE II = 1 style = flp
    TableWrite write;
    const bool writing = loading && writes.read_nb(write);
    loading = starts(burst) || !stage || burst.phase == BurstPhase::kIdle || writing;
    if (!writing) return;

    if (!write.is_mask) geometry.write(tube(write));
    for (unsigned board = 0; board < kBoards; ++board) {
      const unsigned first = kChannelsPerBoard * board;
      if (!write.is_mask || write.channel < first || write.channel >= first + kChannelsPerBoard) continue;
      masks[board].write({write.channel, write.word[NANET__MASK__CHANNELX__MASKED_bp]});
    }
  }

 private:
  static Tube tube(const TableWrite& write) {
    static_assert(NANET__GEOMETRY__TUBEX__X_bw == Coordinate::width &&
                      NANET__GEOMETRY__TUBEX__Y_bw == Coordinate::width,
                  "the register map and the C++ disagree on a width");
    return {write.channel, write.word >> NANET__GEOMETRY__TUBEX__X_bp,
            write.word >> NANET__GEOMETRY__TUBEX__Y_bp, write.word[NANET__GEOMETRY__TUBEX__MAPPED_bp]};
  }
};

}  // namespace nanet
