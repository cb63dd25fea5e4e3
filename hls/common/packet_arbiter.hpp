// Joins several streams of packets into one, fairly.
#pragma once

#include <ap_int.h>
#include <hls_stream.h>

namespace nanet {

/// Round robin by whole packets, for any Word with a member `last`. One word a clock, with no bubble between
/// packets: an input that waits is served after at most one packet from each of the others.
///
/// A packet keeps the output until its last word, through any gaps that it has. An idle arbiter
/// takes one more clock to turn to another input.
template <class Word, unsigned Inputs>
struct PacketArbiter {
  static_assert(Inputs >= 1 && Inputs <= 16, "join more inputs with a tree of arbiters");

  using Index = ap_uint<(Inputs > 8 ? 4 : Inputs > 4 ? 3 : Inputs > 2 ? 2 : 1)>;

  /// The only input that is read. It is chosen a clock ahead, which keeps the choice out of the wide
  /// multiplexer's path.
  Index served = 0;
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

    Word word;
    if (in[Inputs > 1 ? served.to_uint() : 0].read_nb(word)) {
      out.write(word);
      in_packet = !word.last;
    }
    if (!in_packet) served = first_after(served, waiting);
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
