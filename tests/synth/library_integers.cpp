// Prints seeded results that overflow their types, at widths on both sides of each size of word.
#include <ap_int.h>

#include <iostream>
#include <random>

namespace {

template <class Number>
void print_results(std::mt19937_64& random) {
  Number kept = 0;
  for (int round = 0; round < 100; ++round) {
    const Number drawn = static_cast<long long>(random());
    kept = kept * drawn + drawn;
    const Number shifted = kept << (random() % Number::width);
    const Number inverted = ~shifted;
    std::cout << kept.to_string(16) << ' ' << inverted.to_string(16) << ' ' << (kept < inverted) << '\n';
  }
}

template <int... Widths>
void print_widths() {
  std::mt19937_64 random(1);
  for (const auto print : {print_results<ap_int<Widths>>..., print_results<ap_uint<Widths>>...})
    print(random);
}

}  // namespace

int main() {
  std::cout << ap_int<3>(13).to_int() << ' ' << ap_uint<3>(13).to_int() << '\n';
  print_widths<1, 7, 8, 9, 32, 33, 63, 64, 65, 128, 130>();
}
