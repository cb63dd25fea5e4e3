// Kernels whose results depend on timing, so that they are checked by what must hold and not against C++.
#include <ap_int.h>
#include <hls_stream.h>

using Word = ap_uint<24>;

struct Pair {
  Word a, b;
};
struct Sample {
  Word x, y;
  bool has_x, has_y;
  Pair setting;
};

/// Tells both outputs the same thing: all that one call saw.
void twice(hls::stream<Word>& x, hls::stream<Word>& y, const Pair& setting, hls::stream<Sample>& left,
           hls::stream<Sample>& right) {
  Sample sample{0, 0, false, false, setting};
  Word word;
  if (x.read_nb(word)) sample = {word, 0, true, false, setting};
  if (y.read_nb(word)) sample = {sample.x, word, sample.has_x, true, setting};
  if (!sample.has_x && !sample.has_y) return;
  left.write(sample);
  right.write(sample);
}

/// Numbers the words of two inputs, and takes turns: each read depends on the other's outcome.
void arbitrate(hls::stream<Word> in[2], hls::stream<Word>& out) {
  static bool turn = false;
  static ap_uint<16> taken[2] = {0, 0};
  Word word;
  const bool first = in[turn].read_nb(word);
  if (!first && !in[!turn].read_nb(word)) return;
  const bool side = first ? turn : !turn;
  out.write((ap_uint<1>(side), taken[side]++));
  turn = !side;
}

/// Never stalls: it sheds what would not fit.
void shed(hls::stream<Word>& in, hls::stream<Word>& out, ap_uint<5> level, Word& dropped, Word& highest) {
  static Word serial = 0;
  Word word;
  if (level > highest) highest = level;
  if (!in.read_nb(word)) return;
  if (level < 10) {
    out.write(serial);
  } else {
    ++dropped;
  }
  ++serial;
}

void forward(hls::stream<Word>& in, hls::stream<Word>& out) {
  Word word;
  if (in.read_nb(word)) out.write(word);
}

/// Sets an output's two fields together, by logic of very different depth.
void publish(const Word& seed, Pair& pair) {
  pair.a = seed;
  pair.b = seed * seed * seed;
}

void check(hls::stream<Word>& in, const Pair& pair, hls::stream<bool>& whole) {
  Word word;
  if (in.read_nb(word)) whole.write(pair.b == Word(pair.a * pair.a * pair.a));
}

void timing(hls::stream<Word>& x, hls::stream<Word>& y, const Pair& setting, hls::stream<Sample>& left,
            hls::stream<Sample>& right, hls::stream<Word> (&rivals)[2], hls::stream<Word>& turns,
            hls::stream<Word>& flood, hls::stream<Word>& kept, Word& dropped, Word& highest,
            hls::stream<Word>& ticks, hls::stream<bool>& whole) {
#pragma HLS DATAFLOW
  static hls::stream<Word> queue("queue");
#pragma HLS STREAM variable = queue depth = 16
  static Pair pair = {0, 0};
  twice(x, y, setting, left, right);
  arbitrate(rivals, turns);
  shed(flood, queue, queue.size(), dropped, highest);
  forward(queue, kept);
  check(ticks, pair, whole);
  publish(setting.a, pair);
}
