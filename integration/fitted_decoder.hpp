// A user's decoder, as the card and the host take it. docs/reference/sockets.md has the contract.
#pragma once

#include "own_decoder.hpp"  // written by nanet.own.generated: includes the user's header
#include "time_sorter/burst_ender.hpp"

namespace nanet {

#if NANET_SORTER_PLACES

struct FittedDecoder {
  OwnDecoder own;
  BurstEnder ender;
  hls::stream<SorterInput> decoded;

  template <class... Registers>
  void step(hls::stream<PayloadBeat>& in, hls::stream<SorterInput>& out, unsigned board, const Epoch& epoch,
            DecompressorCounters& packets, HitDecoderCounters& records, Registers&... registers) {
#pragma HLS DATAFLOW
#pragma HLS STABLE variable = board
    own.step(in, decoded, board, epoch, packets, records, registers...);
    ender.step(decoded, out, epoch);
  }
};

#else

using FittedDecoder = OwnDecoder;

#endif

}  // namespace nanet
