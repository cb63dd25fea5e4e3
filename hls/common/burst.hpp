// What the ttc block tells the rest of the card.
#pragma once

#include "common/types.hpp"

namespace nanet {

/// Steps on, and wraps, at a start of burst and when an end of burst flushes. What came before a step is
/// finished without waiting for more, and what comes after it may begin at any time and sequence number.
using Epoch = ap_uint<2>;

}  // namespace nanet
