// What the planner is told of a board's words. In plain integers, which the host's software shares.
#pragma once

#include "event_merger/board_clock.hpp"

namespace nanet {
namespace merger {

/// Some words in a row of one board's queue. A word at which the board's time jumps is a batch of its own.
struct Batch {
  uint16_t words;
  uint32_t clock;  ///< the board's own, at the last word
  uint32_t reach;  ///< the same with the board's offset, rounded down: no later word of it is earlier
  uint32_t need;   ///< with fragments: the reach of all boards that will close their events
  bool fragments;
  bool horizons;
  bool steps_back;
  bool leaps;
  bool far;
  bool exact;
  bool ends_packet;

  bool jumps() const { return steps_back || leaps; }
};

/// Gathers batches of one word into longer ones.
class Batcher {
 public:
  bool empty() const { return batch_.words == 0 && !ripe_; }
  bool ripe() const { return ripe_; }  ///< nothing more may be added

  /// `last` is whether the word ends a fragment, or is a horizon.
  void add(const Batch& word, bool last) {
    const uint16_t words = batch_.words + word.words;
    ripe_ = word.ends_packet || word.jumps() || words >= (last ? kBatchWords : 2 * kBatchWords);
    const Batch before = batch_;
    batch_ = word;
    batch_.words = words;
    if (word.words == 0) batch_.clock = before.clock, batch_.reach = before.reach;
    if (!word.fragments) batch_.need = before.need;
    batch_.fragments |= before.fragments;
    batch_.horizons |= before.horizons;
  }

  Batch take() {
    const Batch taken = batch_;
    batch_.words = 0;
    batch_.fragments = batch_.horizons = ripe_ = false;
    return taken;
  }

 private:
  Batch batch_ = {};
  bool ripe_ = false;
};

}  // namespace merger
}  // namespace nanet
