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

inline CardSettings reset_settings() {
  CardSettings settings = {};
  RegisterResetter resetter;
  visit_settings(settings, resetter);
  return settings;
}

/// One request a clock.
struct RegisterFile {
  CardSettings values = reset_settings();

  void step(hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
            hls::stream<Tube>& geometry, CardSettings& settings, const CardCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    settings = values;
    RegisterRequest request;
    if (!requests.read_nb(request)) return;

    RegisterResponse response = {0, false};
    if (!request.write) {
      RegisterReader reader = {request.address};
      visit_settings(values, reader);
      visit_counters(counters, reader);
      response = {reader.word, !reader.found};
    } else {
      RegisterWriter writer = {request.address, request.data};
      visit_settings(values, writer);
      const bool is_tube = in_geometry(request.address);
      if (is_tube) geometry.write(tube(request));
      response.refused = !writer.found && !is_tube;
    }
    responses.write(response);
  }

 private:
  static constexpr unsigned kGeometry = offsetof(nanet_t, geometry);
  static constexpr unsigned kChannelBits = (kChannels - 1) * 4;  ///< of an address in the geometry
  static_assert(sizeof(nanet_t::geometry) == kChannels * 4 && (kGeometry & kChannelBits) == 0,
                "the geometry has a word for each channel, and is aligned to its size");

  static bool in_geometry(RegisterAddress address) {
    return (address.to_uint() & ~kChannelBits) == kGeometry;
  }

  static Tube tube(const RegisterRequest& request) {
    static_assert(NANET__GEOMETRY__TUBEX__X_bw == Coordinate::width &&
                      NANET__GEOMETRY__TUBEX__Y_bw == Coordinate::width,
                  "the register map and the C++ disagree on a width");
    return {(request.address.to_uint() & kChannelBits) >> 2, request.data >> NANET__GEOMETRY__TUBEX__X_bp,
            request.data >> NANET__GEOMETRY__TUBEX__Y_bp, request.data[NANET__GEOMETRY__TUBEX__MAPPED_bp]};
  }
};

}  // namespace nanet
