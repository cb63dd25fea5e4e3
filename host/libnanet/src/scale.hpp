// What the ring finder's lengths stand for.
#pragma once

#include "fields.hpp"

namespace libnanet {

constexpr const char* kScale = "units.scale";

/// The true length that the ring finder's lengths count, at a value of that register.
inline double unit_mm_at(int64_t scale) {
  constexpr int64_t kLeast = 1000;
  if (scale < kLeast) refuse(NANET_BAD_ARGUMENT, kScale, " is ", kLeast, " or more, not ", scale);
  return static_cast<double>(scale) / 4e6;
}

inline double usual_unit_mm() { return unit_mm_at(static_cast<int64_t>(field(kScale).reset)); }

}  // namespace libnanet
