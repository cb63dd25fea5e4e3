// The card's registers. registers/nanet.rdl says what is where; nothing here knows a setting or a counter.
#pragma once

#include <hls_stream.h>
#include <stddef.h>

#include "card_registers.hpp"
#include "nanet_registers.h"
#include "register_access.hpp"
#include "register_table.hpp"

namespace nanet {

struct RegisterRequest {
  RegisterAddress address;
  RegisterWord data;
  bool write;
};

/// Every request gets one, in order.
struct RegisterResponse {
  RegisterWord data;  ///< zero for a write
  bool refused;       ///< no register at that address can be read, or written; nothing has changed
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
struct RegisterFile {
  CardSettings values = reset_settings<Links>();

  void step(hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
            hls::stream<Tube>& geometry, hls::stream<MaskBit> (&masks)[kBoards], CardSettings& settings,
            const CardCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    settings = values;
    RegisterRequest request;
    if (!requests.read_nb(request)) return;

    RegisterResponse response = {0, false};
    if (!request.write) {
      WithoutAbsentLinks<Links, RegisterReader> reader = {{request.address}};
      visit_settings(values, reader);
      visit_counters(counters, reader);
      reader.visitor(ap_uint<kLinksBits>(Links), LinksPiece{offsetof(nanet_t, build.links), 0});
      response = {reader.visitor.word, !reader.visitor.found};
    } else {
      WithoutAbsentLinks<Links, RegisterWriter> writer = {{request.address, request.data}};
      visit_settings(values, writer);
      const bool is_tube = in_table(request.address, kGeometry);
      if (is_tube) geometry.write(tube(request));
      const bool is_mask = in_table(request.address, kMask);
      const unsigned channel = channel_at(request.address);
      for (unsigned board = 0; board < kBoards; ++board) {
        if (!is_mask || channel / kChannelsPerBoard != board) continue;
        masks[board].write({channel, request.data[NANET__MASK__CHANNELX__MASKED_bp]});
      }
      response.refused = !writer.visitor.found && !is_tube && !is_mask;
    }
    responses.write(response);
  }

 private:
  static constexpr int kLinksBits = NANET__BUILD__LINKS__VALUE_bw;
  using LinksPiece = Piece<kLinksBits, 0, NANET__BUILD__LINKS__VALUE_bp, kLinksBits>;

  static constexpr unsigned kGeometry = offsetof(nanet_t, geometry);
  static constexpr unsigned kMask = offsetof(nanet_t, mask);
  static constexpr unsigned kChannelBits = (kChannels - 1) * 4;  ///< of an address in either table
  static_assert(sizeof(nanet_t::geometry) == kChannels * 4 && sizeof(nanet_t::mask) == kChannels * 4 &&
                    ((kGeometry | kMask) & kChannelBits) == 0,
                "a table has a word for each channel, and is aligned to its size");

  static bool in_table(RegisterAddress address, unsigned table) {
    return (address.to_uint() & ~kChannelBits) == table;
  }

  static unsigned channel_at(RegisterAddress address) { return (address.to_uint() & kChannelBits) >> 2; }

  static Tube tube(const RegisterRequest& request) {
    static_assert(NANET__GEOMETRY__TUBEX__X_bw == Coordinate::width &&
                      NANET__GEOMETRY__TUBEX__Y_bw == Coordinate::width,
                  "the register map and the C++ disagree on a width");
    return {channel_at(request.address), request.data >> NANET__GEOMETRY__TUBEX__X_bp,
            request.data >> NANET__GEOMETRY__TUBEX__Y_bp, request.data[NANET__GEOMETRY__TUBEX__MAPPED_bp]};
  }
};

/// For the testbench: one with links both present and absent.
using ThreeLinkRegisterFile = RegisterFile<3>;

}  // namespace nanet
