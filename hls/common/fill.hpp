// How full a queue is, in a measure that does not depend on its depth.
#pragma once

#include <ap_int.h>

namespace nanet {

constexpr unsigned kFull = 16;
using Fill = ap_uint<5>;  ///< sixteenths, rounded down

/// The queues of C simulation can hold more than their depth.
template <unsigned Depth>
Fill fill_of(unsigned words) {
  constexpr unsigned kScale = ((kFull << 16) + Depth - 1) / Depth;  // in place of a division
  return words >= Depth ? kFull : words * kScale >> 16;
}

/// Of a queue of each depth, the fuller.
template <unsigned Depth, unsigned OtherDepth>
struct FillGauge {
  void step(unsigned words, unsigned other_words, Fill& fill) {
#pragma HLS PIPELINE II = 1 style = flp
    const Fill one = fill_of<Depth>(words), other = fill_of<OtherDepth>(other_words);
    fill = one > other ? one : other;
  }
};

}  // namespace nanet
