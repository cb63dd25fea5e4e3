// The Internet checksum of RFC 1071, in vectors.
#pragma once

#include <cstdint>
#include <cstring>

namespace libnanet::nic {

using FourLanes = uint32_t __attribute__((vector_size(16)));
using EightLanes = uint32_t __attribute__((vector_size(32)));

/// The ones' complement sum of 16-bit words. It is the same in either byte order, so nothing is swapped.
constexpr uint16_t folded(uint64_t sum) {
  while (sum >> 16) sum = (sum & 0xFFFF) + (sum >> 16);
  return static_cast<uint16_t>(sum);
}

/// A lane sums whole 32-bit words, which wrap, and their high halves. The low halves' sum follows from those.
template <class Vector>
[[gnu::always_inline]] inline uint64_t sum_in_vectors(const uint8_t* data, size_t bytes) {
  Vector whole = {}, high = {};
  size_t done = 0;
#pragma GCC unroll 4
  for (; done + sizeof(Vector) <= bytes; done += sizeof(Vector)) {
    Vector words;
    std::memcpy(&words, data + done, sizeof words);
    whole += words;
    high += words >> 16;
  }
  Vector rest = {};
  std::memcpy(&rest, data + done, bytes - done);
  high += rest >> 16;
  const Vector halves = whole + rest - (high << 16) + high;
  uint64_t sum = 0;
  for (size_t lane = 0; lane < sizeof halves / sizeof halves[0]; ++lane) sum += halves[lane];
  return sum;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] inline uint64_t sum_with_avx2(const uint8_t* data, size_t bytes) {
  return sum_in_vectors<EightLanes>(data, bytes);
}
#endif

/// Not yet folded. For up to 64 KiB.
inline uint64_t sum_of(const uint8_t* data, size_t bytes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return sum_with_avx2(data, bytes);
#endif
  return sum_in_vectors<FourLanes>(data, bytes);
}

}  // namespace libnanet::nic
