// Kernels whose plain arguments are needed, and ready, at very different depths of their logic.
#include <ap_int.h>
#include <hls_stream.h>

using Word = ap_uint<16>;

struct Pair {
  Word a, b;
};

inline Word cube(Word x) { return Word(x * x) * x; }

void multiply_add(Word a, Word b, Word c, ap_uint<33>& y) { y = a * b + c; }

/// Every kind of argument. XLS finds that `idle` does not matter.
void every_kind(Word idle, const Pair& pair, const Word (&taps)[3], const Word* pointed, Pair copied,
                bool pick, Word& early, Pair& late, Word (&spread)[2], Word* through, Word& sum, Word& held) {
  static Word calls = 0;
  static Word ram[128] = {};
  early = pair.a + (Word(idle + 2) - idle);
  late = {cube(cube(++calls)) + taps[0], *pointed};
  spread[0] = cube(taps[1]) ^ copied.b;
  spread[1] = taps[2];
  *through = ram[calls & 127] + copied.a;
  ram[pair.b & 127] = taps[0];
  sum += pair.b;
  if (pick) held = taps[1];
}

/// Left alone, the work on the state would start clocks before `a` is needed.
void state_first(Word a, Word& y) {
  static Word calls = 0;
  y = cube(cube(++calls)) + a;
}

void with_streams(hls::stream<Word>& in, Word gain, Word offset, hls::stream<Word>& out, Word& seen,
                  Word& sum) {
  Word word;
  if (!in.read_nb(word)) return;
  const Word scaled = Word(cube(gain) + word) * word + offset;
  out.write(scaled);
  seen = offset;
  sum += scaled;
}

void cubed(Word x, Word& y) {
#pragma HLS LATENCY max = 1
  y = cube(x);
}

void added(Word x, Word y, Word& sum) {
#pragma HLS LATENCY max = 0
  sum = x + y;
}

/// One wire runs forwards and one backwards.
void plain_region(Word a, Word b, Word& deep, Word& shallow, Word& echo) {
#pragma HLS DATAFLOW
  static Word back = 5;
  Word forward;
  added(a, back, shallow);
  cubed(a, forward);
  added(forward, b, deep);
  added(a, b, back);
  echo = b;
}

/// Whether to read is known only a product later.
void slow_decision(hls::stream<Word>& in, hls::stream<Word>& other, Word a, Word b, hls::stream<Word>& out) {
  Word word = 0, more = 0;
  if (Word(a * b) > 1000) in.read_nb(word);
  other.read_nb(more);
  out.write(cube(a) + b + more);
}
