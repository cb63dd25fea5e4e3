// Notes each change of the card's trigger pulse and of BUSY.
#pragma once

#include <cstdint>
#include <vector>

#include "trigger_output/ports.hpp"

namespace nanet {
namespace sim {

class PinLog {
 public:
  bool kept = true;

  /// Returns whether a pin has changed.
  bool note(const TriggerPins& pins, uint64_t cycle) {
    const bool pulse_changes = pins.pulse != last_.pulse, busy_changes = pins.ready != last_.ready;
    if (kept && pulse_changes) add(cycle, false, pins.pulse);
    if (kept && busy_changes) add(cycle, true, !pins.ready);
    last_ = pins;
    return pulse_changes || busy_changes;
  }

  /// The edges since the last call, valid until the next. nanet_sim/engines/engine.py unpacks them.
  const std::vector<uint64_t>& take() {
    taken_.clear();
    taken_.swap(edges_);
    return taken_;
  }

 private:
  void add(uint64_t cycle, bool of_busy, bool rises) {
    edges_.push_back(cycle << 2 | (of_busy ? 2U : 0U) | (rises ? 1U : 0U));
  }

  TriggerPins last_ = {false, false};
  std::vector<uint64_t> edges_, taken_;
};

}  // namespace sim
}  // namespace nanet
