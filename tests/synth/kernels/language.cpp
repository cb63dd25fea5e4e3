// The C++ that people write in kernels, one feature a kernel, side by side in one region.
#include <ap_int.h>
#include <hls_stream.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <iostream>

#define SIDES 7

using Byte = ap_uint<8>;
using Wide = ap_uint<32>;

enum Colour { kRed, kGreen, kBlue };
struct Flags {
  unsigned low : 3;
  int high : 5;
};
struct Settings {
  Byte offsets[3];
  bool negate;
};
struct Large {
  ap_uint<100> a, b;
};

namespace {

/// A plain function with statics, in the style of empty() and read().
void crc(hls::stream<Byte>& in, hls::stream<Wide>& out) {
#pragma HLS PIPELINE II = 1
  static ap_uint<16> sum = 0xFFFF;
  if (in.empty()) return;
  sum ^= ap_uint<16>(in.read()) << 8;
  for (ap_uint<4> i = 0; i < 8; ++i) sum = sum[15] ? ap_uint<16>(sum << 1 ^ 0x1021) : ap_uint<16>(sum << 1);
  out << sum;
}

struct Squares {
  uint16_t values[1024];
  constexpr Squares() : values() {
    for (int i = 0; i < 1024; ++i) values[i] = i * i / 17;
  }
};
constexpr Squares kSquares;
const short kMostlyZero[40] = {7, -8, 9};

int second_of(const short* table, unsigned index) { return table[index]; }

void tables(hls::stream<Byte>& in, hls::stream<Wide>& out) {
  static const ap_uint<72> kMagic("0x123456789ABCDEF012");
  const char digits[] = "0123456789abcdef";
  Byte x;
  if (!in.read_nb(x)) return;
  out.write(kSquares.values[x * 4 + 1] + second_of(kMostlyZero, x % 5) + digits[x & 15] +
            (kMagic >> (x & 63)));
}

struct Sorter {
  std::array<int8_t, 5> window{};

  void step(hls::stream<Byte>& in, hls::stream<Wide>& out) {
    Byte x;
    if (!in.read_nb(x)) return;
    std::copy(window.begin() + 1, window.end(), window.begin());
    window.back() = static_cast<int8_t>(x);
    int sum = 0;
    for (const int8_t value : window) sum += value;
    const int8_t* end = window.data() + window.size();
    out.write(sum + 256 * *std::max_element(window.begin(), window.end()) +
              std::min(end[-1 - (x & 3)], window[0]));
  }
};

/// Sites that exclude each other only by their conditions.
struct Machine {
  Colour colour = kGreen;
  Flags flags{1, -2};

  void step(hls::stream<Byte>& in, hls::stream<Wide>& out) {
    Byte x;
    if (!in.read_nb(x)) return;
    if (x < 100 && colour != kRed) out.write(flags.high);
    if (x >= 100 && colour == kBlue) out.write(flags.low);
    if (colour == kRed) out.write(__builtin_popcount(x) + __builtin_ctz(x | 256) + __builtin_bswap16(x));
    flags.low += x;
    flags.high -= 3;
    colour = static_cast<Colour>((colour + x.to_int()) % 3);
  }
};

Large swapped(Large pair) {
  std::swap(pair.a, pair.b);
  pair.a += 1;
  return pair;
}

void by_value(hls::stream<Byte>& in, hls::stream<Wide>& out, Settings settings, int scale) {
  Byte x;
  if (!in.read_nb(x)) return;
  settings.offsets[1] += x;
  const Large pair{x, settings.offsets[x % 3]};
  const Large other = swapped(pair);
  const int value = static_cast<int>(other.a * 2 + pair.a) * scale;
  out.write(settings.negate ? -value : value / (x.to_int() + 1));
}

/// Too many writes for a RAM, so it stays in registers.
struct DelayLine {
  Byte taps[80];
  DelayLine() { std::memset(static_cast<void*>(taps), 0, sizeof taps); }

  void step(hls::stream<Byte>& in, hls::stream<Wide>& out) {
    Byte x;
    if (!in.read_nb(x)) return;
    for (int i = 79; i > 0; --i) taps[i] = taps[i - 1];
    taps[0] = x;
    unsigned found = 0;
    while (found < 10 && taps[found + 1] != x) ++found;
    out.write((Byte(found), taps[79], taps[x & 63]));
  }
};

/// A multiply in the feedback loop, and a plain output that keeps its value.
void accumulate(hls::stream<Byte>& in, hls::stream<Wide>& out, Wide* last_odd) {
  static uint16_t state = 1;
  Byte x;
  if (!in.read_nb(x)) return;
  state = state * 25173 + x;
  if (x[0]) *last_odd = state;
  out.write(state);
}

}  // namespace

void language(hls::stream<Byte> (&in)[SIDES], hls::stream<Wide> (&out)[SIDES], const Settings& table,
              Wide* time) {
#pragma HLS DATAFLOW
  static Sorter sorter;
  static Machine machine;
  static DelayLine line;
  crc(in[0], out[0]);
  tables(in[1], out[1]);
  sorter.step(in[2], out[2]);
  machine.step(in[3], out[3]);
  by_value(in[4], out[4], table, -77);
  line.step(in[5], out[5]);
  accumulate(in[6], out[6], time);
}
