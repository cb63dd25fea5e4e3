// What the benches for any top function share: its arguments, and random values for them.
#pragma once

#include <cstdio>
#include <random>
#include <string>
#include <tuple>

#include "ports.hpp"

template <class T>
struct Argument {
  T value{};
  T& pass() { return value; }
};
template <class T>
struct Argument<T*> {
  std::remove_cv_t<T> value{};
  T* pass() { return &value; }
};

template <class... Parameters>
using ArgumentsFor = std::tuple<Argument<std::remove_cv_t<std::remove_reference_t<Parameters>>>...>;

/// Mostly uniform, but often an extreme, where carries and signs go wrong.
struct Randomiser {
  std::mt19937_64& random;

  template <class Value, class Assign>
  void field(const Value& old, Assign assign, int /*start*/, int width) const {
    hls2rtl::Bits bits = hls2rtl::zero_bits(width);
    const unsigned style = random() % 10;
    for (uint64_t& part : bits) part = style < 3 ? 0 : style < 5 ? ~uint64_t{0} : random();
    if (style == 1 || style == 3) bits.back() ^= uint64_t{1} << (width - 1) % 64;
    if (style == 2) bits[0] = random() % 4;
    hls2rtl::Unpacker{bits}.field(old, assign, 0, width);
  }
};

inline void print_bits(const std::string& label, const hls2rtl::Bits& bits) {
  std::printf("%s ", label.c_str());
  for (size_t i = bits.size(); i-- > 0;) std::printf("%016llx", static_cast<unsigned long long>(bits[i]));
  std::printf("\n");
}
