// Take the places of the decompressors and the merger in a card that only delivers datagrams.
// A stream must have a writer, so each has a write that never happens.
#pragma once

#include <hls_stream.h>

#include "common/burst.hpp"
#include "common/fill.hpp"
#include "common/fragment.hpp"
#include "common/m2egp.hpp"
#include "decompressor/counters.hpp"
#include "event_merger/registers.hpp"

namespace nanet {

/// Counts a board's packets, and makes no fragments of them.
struct NoDecoder {
  DecompressorCounters counts = {};

  void step(hls::stream<PayloadBeat>& in, hls::stream<FragmentWord>& out, unsigned board,
            const Epoch& /*epoch*/, DecompressorCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    PayloadBeat beat;
    if (in.read_nb(beat)) counts.packets += beat.last;
    if (board >= kBoards) out.write({});
  }
};

/// It holds nothing, so each epoch is finished at once.
struct NoMerger {
  EventMergerCounters counts = {};

  void measured_step(hls::stream<FragmentWord> (&in)[kBoards], hls::stream<MaskBit> (&masks)[kBoards],
                     hls::stream<EventWord>& out, bool /*stamped*/,
                     const PacketCount (& /*packets*/)[kBoards], const EventMergerSettings& /*settings*/,
                     const Cycles& /*now*/, const Epoch& epoch, MergerProgress& progress,
                     EventMergerCounters& counters, Fill (& /*fills*/)[kBoards]) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    progress = {0, false, 0, 0, epoch};
    bool has_fragment = false;
    for (unsigned board = 0; board < kBoards; ++board) {
      FragmentWord fragment;
      has_fragment |= in[board].read_nb(fragment);
      MaskBit mask;
      masks[board].read_nb(mask);
    }
    if (has_fragment) out.write({0, true});
  }
};

}  // namespace nanet
