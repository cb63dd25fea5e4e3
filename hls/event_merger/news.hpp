// What the sorter tells the merge rule. In plain integers, which the host's software shares.
#pragma once

#include "event_merger/constants.hpp"

namespace nanet {
namespace merger {

enum class Kind : unsigned char {
  kFragment,  ///< the earliest word of all boards
  kNote,      ///< the same, but it has no hits: it has flags, or ends a hole
  kProgress,  ///< no board will send anything earlier
  kNoBoards,  ///< no board is left to wait for
  kRestart,   ///< all that came before is over, and time begins again
};

/// What the sorter has to tell.
template <class Instant>
struct News {
  Kind kind;
  BoardSet board;  ///< one bit
  bool timed;      ///< its time means something. A fragment's or a note's does not if it was misdated
  Instant time;
  uint8_t flags;
  BoardSet enabled;
  BoardSet absent;  ///< the merge has gone on without them
  bool punctual;    ///< the boards send horizons
};

}  // namespace merger
}  // namespace nanet
