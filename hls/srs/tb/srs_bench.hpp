// The SRS decoder with its default sizes, under a name that synthesis can be given.
#pragma once

#include "srs/srs.hpp"

namespace nanet {

struct FullSrsDecoder {
  SrsDecoder<> decoder;

  void step(hls::stream<PayloadBeat>& in, hls::stream<FragmentWord>& out, unsigned board, const Epoch& epoch,
            const SrsSettings& settings, SrsCounters& counters) {
#pragma HLS DATAFLOW
    decoder.step(in, out, board, epoch, settings, counters);
  }
};

}  // namespace nanet
