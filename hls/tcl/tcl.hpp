// The transmission control logic: puts the raw, event and ring streams into their circular lists of buffers.
#pragma once

#include <hls_stream.h>

#include "tcl/packetiser.hpp"
#include "tcl/planner.hpp"
#include "tcl/raw_store.hpp"
#include "tcl/result_intake.hpp"
#include "tcl/scout.hpp"

namespace nanet {
namespace tcl {

/// One stream's way from its queue into its buffers. Its records may have the sizes of another stream's.
template <nanet_stream Stream, nanet_stream Sizes = Stream>
struct Clop {
  Planner<Sizes> planner;
  Packetiser<Stream, Sizes == NANET_RAW> packetiser;

  FooterCount footers_sent = 0;
  hls::stream<Order> orders;
  hls::stream<IndexLine> index;
  hls::stream<Footer> footers;

  void step(hls::stream<Granule>& even, hls::stream<Granule>& odd, hls::stream<Record>& records,
            hls::stream<Arrivals>& arrivals, const bool& expecting, hls::stream<apenet::Flit>& out,
            const ClopSettings& settings, const Epoch& settled, const Cycles& now, Gate& gate,
            Outlook& outlook, ClopCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = orders depth = kOrderQueueDepth
#pragma HLS STREAM variable = index depth = kIndexQueueDepth
#pragma HLS STREAM variable = footers depth = kIndexQueueDepth
    planner.step(records, arrivals, expecting, orders, index, footers, orders.size(), index.size(),
                 footers_sent, settings, settled, now, gate, outlook.placement, outlook.filling, counters);
    packetiser.step(orders, even, odd, index, footers, outlook.placement, out, footers_sent, outlook.starts);
  }
};

}  // namespace tcl

/// No input is ever stalled. Each stream has an intake, which queues whole records or sheds them, and a Clop.
/// Of `out`, it writes the elements that a nanet_stream with a CLOP names.
template <unsigned Links, unsigned Outputs = NANET_SENT + 1>
struct Tcl {
  static_assert(Outputs >= kClops, "each stream has an output of its own");

  tcl::LinkIntake link_intake[Links];
  tcl::RawStore<Links> raw_store;
  tcl::EventIntake event_intake;
  tcl::RingIntake ring_intake;
  tcl::Clop<NANET_RAW> raw_clop;
  tcl::Clop<NANET_EVENTS> event_clop;
  tcl::Clop<NANET_RINGS> ring_clop;
  tcl::Scout scout;

  tcl::LinkPosition freed[Links] = {};
  tcl::Gate gate[kClops] = {};
  bool expecting[kClops] = {};
  tcl::Outlook outlooks[kClops] = {};

  hls::stream<tcl::Deposit> deposits[Links];
  hls::stream<tcl::Parcel> parcels[Links];
  hls::stream<tcl::Arrivals> arrivals[kClops];
  hls::stream<tcl::Granule> raw_halves[2], event_halves[2], ring_halves[2];
  hls::stream<tcl::Record> raw_records, event_records, ring_records;

  void step(hls::stream<Tentative<PayloadBeat>> (&datagrams)[Links], hls::stream<EventWord>& events,
            hls::stream<RingRecord>& rings, hls::stream<apenet::Flit> (&out)[Outputs],
            const MultistreamSettings& routes, const TclSettings& settings, const Epoch& settled,
            const Cycles& now, apenet::Forecast& forecast, TclCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = deposits depth = tcl::kDepositQueueDepth
#pragma HLS STREAM variable = parcels depth = tcl::kLinkDatagrams
#pragma HLS STREAM variable = raw_halves depth = tcl::kRawQueueLines
#pragma HLS STREAM variable = raw_records depth = tcl::kRawQueueRecords
#pragma HLS STREAM variable = event_halves depth = tcl::kQueueLines
#pragma HLS STREAM variable = event_records depth = tcl::kEventQueueRecords
#pragma HLS STREAM variable = ring_halves depth = tcl::kQueueLines
#pragma HLS STREAM variable = ring_records depth = tcl::kRingQueueRecords
    for (unsigned link = 0; link < Links; ++link) {
      link_intake[link].step(datagrams[link], deposits[link], parcels[link], parcels[link].size(),
                             freed[link], gate[NANET_RAW].admitting, routes, settings.prescale, settled, now);
    }
    raw_store.step(deposits, parcels, raw_halves[0], raw_halves[1], raw_records, arrivals[NANET_RAW],
                   raw_halves[0].size(), raw_records.size(), gate[NANET_RAW].busy, freed,
                   expecting[NANET_RAW]);
    raw_clop.step(raw_halves[0], raw_halves[1], raw_records, arrivals[NANET_RAW], expecting[NANET_RAW],
                  out[NANET_RAW], settings.clop[NANET_RAW], settled, now, gate[NANET_RAW],
                  outlooks[NANET_RAW], counters.clop[NANET_RAW]);

    event_intake.step(events, event_halves[0], event_halves[1], event_records, arrivals[NANET_EVENTS],
                      event_halves[0].size(), gate[NANET_EVENTS].admitting, settled, now,
                      expecting[NANET_EVENTS]);
    event_clop.step(event_halves[0], event_halves[1], event_records, arrivals[NANET_EVENTS],
                    expecting[NANET_EVENTS], out[NANET_EVENTS], settings.clop[NANET_EVENTS], settled, now,
                    gate[NANET_EVENTS], outlooks[NANET_EVENTS], counters.clop[NANET_EVENTS]);

    ring_intake.step(rings, ring_halves[0], ring_halves[1], ring_records, arrivals[NANET_RINGS],
                     ring_halves[0].size(), gate[NANET_RINGS].admitting, settled, now,
                     expecting[NANET_RINGS]);
    ring_clop.step(ring_halves[0], ring_halves[1], ring_records, arrivals[NANET_RINGS],
                   expecting[NANET_RINGS], out[NANET_RINGS], settings.clop[NANET_RINGS], settled, now,
                   gate[NANET_RINGS], outlooks[NANET_RINGS], counters.clop[NANET_RINGS]);
    scout.step(outlooks, forecast);
  }
};

using Tcl4 = Tcl<4, kClops>;  ///< the top for synthesis

}  // namespace nanet
