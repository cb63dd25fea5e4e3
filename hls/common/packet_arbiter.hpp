// Joins several streams of packets into one, fairly.
#pragma once

#include <ap_int.h>
#include <hls_stream.h>

namespace nanet {

/// Round robin by whole packets, for any Word with a member `last`. One word a clock, with no bubble between
/// packets: an input that waits is served after at most one packet from each of the others.
///
/// A packet keeps the output until its last word, through any gaps that it has.
template <class Word, unsigned Inputs>
struct PacketArbiter {
  static_assert(Inputs >= 1 && Inputs <= 16, "join more inputs with a tree of arbiters");

  using Index = ap_uint<(Inputs > 8 ? 4 : Inputs > 4 ? 3 : Inputs > 2 ? 2 : 1)>;

  Index served = Inputs - 1;  ///< the input that gave the latest word
  bool in_packet = false;

  void step(hls::stream<Word> (&in)[Inputs], hls::stream<Word>& out) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    bool waiting[Inputs];
    bool any_waiting = false;
    for (unsigned i = 0; i < Inputs; ++i) {
      waiting[i] = !in[i].empty();
      any_waiting |= waiting[i];
    }
    if (!any_waiting) return;

    const Index next = in_packet ? served : first_after(served, waiting);
    Word word;
    bool has_word = false;
    for (unsigned i = 0; i < Inputs; ++i) {
      if (i == next && waiting[i]) {
        word = in[i].read();
        has_word = true;
      }
    }
    if (!has_word) return;
    out.write(word);
    served = next;
    in_packet = !word.last;
  }

 private:
  /// The lowest waiting input above `input`, or else the lowest of all.
  static Index first_after(Index input, const bool (&waiting)[Inputs]) {
    Index first = 0;
    for (unsigned i = Inputs; i-- > 0;) {
      if (waiting[i]) first = i;
    }
    for (unsigned i = Inputs; i-- > 0;) {
      if (waiting[i] && i > input) first = i;
    }
    return first;
  }
};

}  // namespace nanet
