// For kernels that act on a start of burst.
#pragma once

#include "common/burst.hpp"

namespace nanet {
namespace ttc {

/// Call it in every clock. It is true once for each start.
struct StartDetector {
  decltype(BurstClock::starts) seen = 0;

  bool operator()(const BurstClock& clock) {
    const bool starts = clock.starts != seen;
    seen = clock.starts;
    return starts;
  }
};

}  // namespace ttc
}  // namespace nanet
