// The transmission control logic of a card whose three streams are all records of whole granules.
#pragma once

#include <hls_stream.h>

#include "tcl/tcl.hpp"

namespace nanet {
namespace tcl {

/// Treats any records as the tcl treats events, and so they must be no longer than those.
template <nanet_stream Stream>
struct RecordPath {
  EventIntake intake;
  Clop<Stream, NANET_EVENTS> clop;

  Gate gate = {};
  bool expecting = false;
  hls::stream<Granule> halves[2];
  hls::stream<Record> records;
  hls::stream<Arrivals> arrivals;

  void step(hls::stream<EventWord>& in, hls::stream<apenet::Flit>& out, const ClopSettings& settings,
            const Cycles& now, Outlook& outlook, ClopCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = halves depth = kQueueLines
#pragma HLS STREAM variable = records depth = kEventQueueRecords
    intake.step(in, halves[0], halves[1], records, arrivals, halves[0].size(), gate.admitting, 0, now,
                expecting);
    clop.step(halves[0], halves[1], records, arrivals, expecting, out, settings, 0, now, gate, outlook,
              counters);
  }
};

}  // namespace tcl

/// No input is ever stalled. It knows no bursts.
template <unsigned Outputs>
struct RecordTcl {
  static_assert(kClops == 3 && Outputs >= kClops, "each stream has a path and an output of its own");

  tcl::RecordPath<static_cast<nanet_stream>(0)> first;
  tcl::RecordPath<static_cast<nanet_stream>(1)> second;
  tcl::RecordPath<static_cast<nanet_stream>(2)> third;
  tcl::Scout scout;

  tcl::Outlook outlooks[kClops] = {};

  void step(hls::stream<EventWord> (&in)[kClops], hls::stream<apenet::Flit> (&out)[Outputs],
            const TclSettings& settings, const Cycles& now, apenet::Forecast& forecast,
            TclCounters& counters) {
#pragma HLS DATAFLOW
    first.step(in[0], out[0], settings.clop[0], now, outlooks[0], counters.clop[0]);
    second.step(in[1], out[1], settings.clop[1], now, outlooks[1], counters.clop[1]);
    third.step(in[2], out[2], settings.clop[2], now, outlooks[2], counters.clop[2]);
    scout.step(outlooks, forecast);
  }
};

}  // namespace nanet
