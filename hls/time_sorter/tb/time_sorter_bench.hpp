// A TimeSorter small enough for its testbench to fill, with all of a hit's bits.
#pragma once

#include "time_sorter/time_sorter.hpp"

namespace nanet {

constexpr unsigned kSmallSorterPlaces = 64;
constexpr unsigned kSmallSorterChannels = 3000;

struct SmallTimeSorter {
  TimeSorter<kSmallSorterPlaces, kSmallSorterChannels, 16, 8> sorter;

  void step(hls::stream<SorterInput>& in, hls::stream<FragmentWord>& out, unsigned board,
            const Lateness& lateness, TimeSorterCounters& counters) {
#pragma HLS DATAFLOW
    sorter.step(in, out, board, lateness, counters);
  }
};

}  // namespace nanet
