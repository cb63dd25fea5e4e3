// AMD's ap_int, with temporaries that may stay in registers. Include it before any kernel.
//
// Each of its operations ends in clearUnusedBits(), which is declared only for volatile objects, so every
// value goes through memory. The macros put an ordinary overload beside that one.
#pragma once

#include <cstdint>

namespace hls {
namespace sim {

/// Fills the bits above `Width` in a number's last word with its sign, or with zeros.
template <int Width, bool Signed, class Word>
__attribute__((always_inline)) inline void extend(Word& last) {
  constexpr int kSpare = -Width & 63;
  const uint64_t raised = static_cast<uint64_t>(last) << kSpare;
  last = static_cast<Word>(Signed ? static_cast<int64_t>(raised) >> kSpare : raised >> kSpare);
}

}  // namespace sim
}  // namespace hls

// A kernel may pass on an unset ap_int and then ignore it. Only the volatile makes that safe with clang.
#ifndef __clang__
#define HLS_SIM_CLEAR_ clearUnusedBits()
#define HLS_SIM_CLEAR_void                                                   \
  clearUnusedBits() { hls::sim::extend<_AP_W, _AP_S>(get_pVal(_AP_N - 1)); } \
  void clearUnusedBits()
// A call has no parameters, and a declaration has `void`.
#define clearUnusedBits(parameters) HLS_SIM_CLEAR_##parameters
#endif
#include <ap_int.h>
#undef clearUnusedBits
