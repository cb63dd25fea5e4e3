// What enters and leaves the trigger output.
#pragma once

#include "common/types.hpp"

namespace nanet {

/// An accepted event.
struct PulseRequest {
  Timestamp timestamp;
  FineTime fine;
  ap_uint<8> lines;  ///< of the menu, that fired
};

/// The card's two output pins. A reset clears both, which is the safe state: no pulse, and BUSY.
struct TriggerPins {
  bool pulse;
  bool ready;  ///< the opposite of BUSY
};

}  // namespace nanet
