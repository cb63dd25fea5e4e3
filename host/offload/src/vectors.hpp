// The compiler's own vector types, for loops that it would not vectorise well by itself, and the few
// instructions that it has no operator for.
#pragma once

#include <cmath>

#include "instruction_set.hpp"
#include "portable.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace offload {

/// They stop at sixteen shorts, which is a group of heats, or a histogram's edges.
template <int VectorBytes>
struct Vectors {
  static constexpr int kShorts = 16;
  using Floats = float __attribute__((vector_size(32)));
  using Ints = int32_t __attribute__((vector_size(32)));
  using UnsignedInts = uint32_t __attribute__((vector_size(32)));
  using Shorts = int16_t __attribute__((vector_size(32)));
  using UnsignedShorts = uint16_t __attribute__((vector_size(32)));
  using Bytes = int8_t __attribute__((vector_size(32)));
  using UnsignedBytes = uint8_t __attribute__((vector_size(32)));
};

template <>
struct Vectors<16> {
  static constexpr int kShorts = 8;
  using Floats = float __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(16)));
  using UnsignedInts = uint32_t __attribute__((vector_size(16)));
  using Shorts = int16_t __attribute__((vector_size(16)));
  using UnsignedShorts = uint16_t __attribute__((vector_size(16)));
  using Bytes = int8_t __attribute__((vector_size(16)));
  using UnsignedBytes = uint8_t __attribute__((vector_size(16)));
};

/// The same bits, in other lanes.
template <class To, class From>
NANET_SHARED To as(From vector) {
  return reinterpret_cast<To>(vector);
}

/// Between the ints and the floats of a vector's lanes.
template <int VectorBytes>
struct LaneConversions {
  using Whole = typename Vectors<VectorBytes>::Ints;
  using Real = typename Vectors<VectorBytes>::Floats;

  NANET_SHARED static Real real(Whole wholes) { return __builtin_convertvector(wholes, Real); }
  NANET_SHARED static Whole whole(Real reals) { return __builtin_convertvector(reals, Whole); }
  NANET_SHARED static Real root(Real squares) {
    Real roots = {};
    for (unsigned lane = 0; lane < sizeof roots / sizeof(float); ++lane)
      roots[lane] = std::sqrt(squares[lane]);
    return roots;
  }
};

// These work in place, because Clang passes no vector by value between functions of different instruction
// sets.

/// Makes each lane (2 × value)² / 2^16, where the double stops at the ends of a short's range.
template <class Shorts>
NANET_SHARED void double_and_square(Shorts& values) {
  for (unsigned lane = 0; lane < sizeof values / sizeof(int16_t); ++lane) {
    const int doubled = least(most(2 * values[lane], INT16_MIN), INT16_MAX);
    values[lane] = doubled * doubled >> 16;
  }
}

/// Leaves `low` in each lane's first byte and puts `high` in its second. Neither is negative, and both stop
/// at 255.
template <class Shorts>
NANET_SHARED void pair_bytes(Shorts& low, const Shorts& high) {
  const Shorts full = Shorts{} + UINT8_MAX;
  low = least(low, full) | least(high, full) << 8;
}

#ifdef __x86_64__
inline void double_and_square(Vectors<16>::Shorts& values) {
  const auto lanes = reinterpret_cast<__m128i>(values);
  const __m128i doubled = _mm_adds_epi16(lanes, lanes);
  values = reinterpret_cast<Vectors<16>::Shorts>(_mm_mulhi_epi16(doubled, doubled));
}

NANET_AVX2 inline void double_and_square(Vectors<32>::Shorts& values) {
  const auto lanes = reinterpret_cast<__m256i>(values);
  const __m256i doubled = _mm256_adds_epi16(lanes, lanes);
  values = reinterpret_cast<Vectors<32>::Shorts>(_mm256_mulhi_epi16(doubled, doubled));
}

NANET_AVX2 inline void pair_bytes(Vectors<32>::Shorts& low, const Vectors<32>::Shorts& high) {
  const __m256i bytes = _mm256_packus_epi16(reinterpret_cast<__m256i>(low), reinterpret_cast<__m256i>(high));
  const __m128i order = _mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
  low = reinterpret_cast<Vectors<32>::Shorts>(_mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order)));
}
#endif

}  // namespace offload
