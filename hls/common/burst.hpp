// What the ttc block and the event merger tell the rest of the card about detector time.
#pragma once

#include "common/types.hpp"

namespace nanet {

/// Steps on, and wraps, at a start of burst and when an end of burst flushes. What came before a step is
/// finished without waiting for more, and what comes after it may begin at any time and sequence number.
using Epoch = ap_uint<2>;

/// Steps on, and wraps, whenever a time begins afresh. Times of different runs cannot be compared.
using Run = ap_uint<2>;

/// Wraps, but counts further than the card can hold events.
using EventCount = ap_uint<16>;

/// How far the merger has come: its first `events` events hold all that happened before `time`.
struct MergerProgress {
  Timestamp time;
  bool known;  ///< false until the run's first fragment or horizon
  Run run;
  EventCount events;
  Epoch epoch;  ///< those events also hold all that came before this epoch
};

enum class BurstPhase : unsigned char {
  kRunning,
  kDraining,  ///< the burst has ended, and the boards' last packets are on their way
  kFlushing,  ///< the card finishes what it holds
  kIdle,
};

/// The experiment's clock, and the part of it that belongs to the burst.
struct BurstClock {
  Timestamp now;
  Timestamp begin;
  Timestamp end;  ///< moves on while the burst runs
  bool known;     ///< false while there is nothing to tell the time by
  Run run;
  BurstPhase phase;
  ap_uint<2> starts;  ///< of burst; wraps
  Epoch epoch;
  bool follows_data;  ///< so `now` may leap, and says nothing of how late a result is
};

}  // namespace nanet
