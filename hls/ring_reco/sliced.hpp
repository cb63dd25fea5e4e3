// Small numbers, one a lane, kept as one word for each binary digit.
//
// As hardware this is the same gates as an array of numbers. But a simulator does all the lanes in one
// instruction, and the choosers have thousands.
#pragma once

#include <ap_int.h>

namespace nanet {
namespace ring {

template <int Lanes, int Bits>
struct Sliced {
  using Mask = ap_uint<Lanes>;

  Mask digits[Bits];  ///< from the lowest

  Sliced() : Sliced(0) {}

  /// The same number in every lane.
  explicit Sliced(ap_uint<Bits> number) {
    for (int bit = 0; bit < Bits; ++bit) digits[bit] = number[bit] ? Mask(-1) : Mask(0);
  }

  Mask nonzero() const {
    Mask any = 0;
    for (const Mask& digit : digits) any |= digit;
    return any;
  }

  Mask equals(const Sliced& other) const {
    Mask differs = 0;
    for (int bit = 0; bit < Bits; ++bit) differs |= digits[bit] ^ other.digits[bit];
    return ~differs;
  }

  Mask exceeds(const Sliced& other) const {
    Mask above = 0;
    for (int bit = 0; bit < Bits; ++bit) above = majority(digits[bit], ~other.digits[bit], above);
    return above;
  }

  /// These numbers, but the other's in some lanes.
  Sliced with(const Sliced& other, Mask lanes) const {
    Sliced mixed;
    for (int bit = 0; bit < Bits; ++bit)
      mixed.digits[bit] = (other.digits[bit] & lanes) | (digits[bit] & ~lanes);
    return mixed;
  }

  Sliced at_least(const Sliced& other) const { return with(other, other.exceeds(*this)); }

  /// The difference, or zero where the other is larger.
  Sliced beyond(const Sliced& other) const {
    Sliced difference;
    Mask borrow = 0;
    for (int bit = 0; bit < Bits; ++bit) {
      difference.digits[bit] = digits[bit] ^ other.digits[bit] ^ borrow;
      borrow = majority(~digits[bit], other.digits[bit], borrow);
    }
    for (Mask& digit : difference.digits) digit &= ~borrow;
    return difference;
  }

  static Mask majority(Mask a, Mask b, Mask c) { return (a & b) | ((a ^ b) & c); }
};

/// The sum over the lanes.
template <int Bits>
ap_uint<Bits> total(const Sliced<1, Bits>& lane) {
  ap_uint<Bits> number = 0;
  for (int bit = 0; bit < Bits; ++bit) number[bit] = lane.digits[bit];
  return number;
}

template <int Lanes, int Bits>
auto total(const Sliced<Lanes, Bits>& lanes) {
  using Halved = Sliced<Lanes / 2, Bits + 1>;
  Halved sums;
  typename Halved::Mask carry = 0;
  for (int bit = 0; bit < Bits; ++bit) {
    const typename Halved::Mask low = lanes.digits[bit], high = lanes.digits[bit] >> (Lanes / 2);
    sums.digits[bit] = low ^ high ^ carry;
    carry = Halved::majority(low, high, carry);
  }
  sums.digits[Bits] = carry;
  return total(sums);
}

}  // namespace ring
}  // namespace nanet
