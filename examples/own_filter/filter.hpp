// Keeps the events that have filter.min_hits hits or more. docs/tutorials/own-filter.md explains it.
#pragma once

#include "filter.rdl.hpp"  // made from filter.rdl
#include "sockets/filter.hpp"

struct Filter {
  bool in_event = false;
  bool keeps = false;
  nanet::FilterCounters counts = {};

  void step(hls::stream<nanet::EventWord>& in, hls::stream<nanet::EventWord>& out,
            const nanet::FilterSettings& settings, nanet::FilterCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    nanet::EventWord word;
    if (!in.read_nb(word)) return;

    if (!in_event) {
      keeps = nanet::m2egp::unpack(word.data).hits >= settings.min_hits;
      counts.kept += keeps;
      counts.rejected += !keeps;
    }
    if (keeps) {
      out.write(word);
    } else if (!in_event) {
      out.write(nanet::dropped_event());
    }
    in_event = !word.last;
  }
};
