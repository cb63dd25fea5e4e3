// What a user's filter needs. docs/reference/sockets.md has its contract.
#pragma once

#include <hls_stream.h>

#include "common/m2egp.hpp"

namespace nanet {

/// Write this one word in the place of an event that you drop. The stages behind then know that they need
/// not wait for it.
inline EventWord dropped_event() {
  return {ap_uint<128>(m2egp::kMarkerOfDropped) << m2egp::kMarkerBit, true};
}

}  // namespace nanet
