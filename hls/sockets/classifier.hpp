// What a user's classifier needs. docs/reference/sockets.md has its contract.
#pragma once

#include <ap_fixed.h>
#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "common/nanet_layout.h"
#include "ring_reco/ring_types.hpp"

namespace nanet {

/// From -32 to just under 32, in steps of 1/1024: hls4ml's default. A value beyond that becomes the nearest.
using Score = ap_fixed<16, 6, AP_TRN, AP_SAT>;
static_assert(1 << (Score::width - Score::iwidth) == NANET_SCORE_STEPS, "the host reads another format");

struct Scores {
  Score of[NANET_MAX_SCORES] = {0, 0, 0, 0};
};

}  // namespace nanet
