// One board's MGP packets in, its fragment stream out.
#pragma once

#include <hls_stream.h>

#include "common/fragment.hpp"
#include "decompressor/counters.hpp"

namespace nanet {

struct Decompressor {
  void step(hls::stream<PayloadBeat>& in, hls::stream<FragmentWord>& out, unsigned board,
            DecompressorCounters& counters);
};

}  // namespace nanet
