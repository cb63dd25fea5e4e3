// Arithmetic with no feedback, which synthesis pipelines as deep as it needs.
#pragma once

#include <ap_int.h>

namespace nanet {
namespace ring {

template <int Count>
struct Tree {
  template <class T, class Combine>
  static T fold(const T* values, Combine combine) {
    return combine(Tree<Count / 2>::fold(values, combine),
                   Tree<Count - Count / 2>::fold(values + Count / 2, combine));
  }
};

template <>
struct Tree<1> {
  template <class T, class Combine>
  static T fold(const T* values, Combine /*combine*/) {
    return values[0];
  }
};

/// The sum of the values, in their own type, as a balanced tree.
template <class T, int Count>
T sum(const T (&values)[Count]) {
  return Tree<Count>::fold(values, [](T a, T b) { return T(a + b); });
}

/// The first of the values with the highest `score`.
template <class T, int Count>
T highest(const T (&values)[Count]) {
  return Tree<Count>::fold(values, [](T a, T b) { return b.score > a.score ? b : a; });
}

/// values[index], as a tree of multiplexers. An index alone would give a chain of them.
template <class T, int Count, int Bits>
T one_of(const T (&values)[Count], ap_uint<Bits> index) {
  T left[Count];
  for (int i = 0; i < Count; ++i) left[i] = values[i];
  for (int bit = 0; (1 << bit) < Count; ++bit) {
    for (int i = 0; i + (1 << bit) < Count; i += 2 << bit) {
      if (index[bit]) left[i] = left[i + (1 << bit)];
    }
  }
  return left[0];
}

template <int Width>
ap_uint<Width> at_least(ap_uint<Width> value, ap_uint<Width> least) {
  return value < least ? least : value;
}

template <int Width>
ap_uint<Width> magnitude(ap_int<Width> value) {
  return value < 0 ? ap_uint<Width>(-value) : ap_uint<Width>(value);
}

template <int Bits, int Width>
struct Division {
  ap_uint<Bits> quotient;
  ap_uint<Width> rest;
};

/// Long division, for a quotient that fits Bits.
template <int Bits, int Width>
Division<Bits, Width> divide(ap_uint<Bits + Width> dividend, ap_uint<Width> divisor) {
  Division<Bits, Width> result = {0, dividend >> Bits};
  for (int bit = Bits - 1; bit >= 0; --bit) {
    const ap_uint<Width + 1> grown = (ap_uint<Width + 1>(result.rest) << 1) | ap_uint<1>(dividend >> bit);
    const ap_int<Width + 2> reduced = grown - divisor;
    const bool fits = reduced >= 0;
    result.quotient[bit] = fits;
    result.rest = fits ? ap_uint<Width>(reduced) : ap_uint<Width>(grown);
  }
  return result;
}

/// The first Bits binary digits of part / whole. Needs part < whole.
template <int Bits, int Width>
ap_uint<Bits> fraction(ap_uint<Width> part, ap_uint<Width> whole) {
  return divide<Bits, Width>(ap_uint<Bits + Width>(part) << Bits, whole).quotient;
}

/// The square root, rounded down, a digit at a time.
template <int Bits>
ap_uint<Bits> square_root(ap_uint<2 * Bits> square) {
  ap_uint<Bits> root = 0;
  ap_uint<Bits + 2> rest = 0;
  for (int bit = Bits - 1; bit >= 0; --bit) {
    rest = (rest << 2) | ap_uint<2>(square >> (2 * bit));
    const ap_int<Bits + 3> reduced = rest - ((ap_uint<Bits + 2>(root) << 2) | ap_uint<1>(1));
    const bool fits = reduced >= 0;
    if (fits) rest = reduced;
    root = (root << 1) | ap_uint<1>(fits);
  }
  return root;
}

}  // namespace ring
}  // namespace nanet
