// The whole card. The RTL's hierarchy is derived from this wiring.
#pragma once

#include <hls_stream.h>

#include "register_file.hpp"
#include "ring_reco/ring_reco.hpp"

namespace nanet {

/// Takes the ring finder's place in a card that only delivers raw datagrams and merged events.
struct NoRingFinder {
  RingCounters counts = {};

  void step(hls::stream<EventWord>& events, hls::stream<Tube>& geometry, hls::stream<RingEvent>& /*rings*/,
            const RingSettings& /*settings*/, RingCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    EventWord word;
    if (events.read_nb(word) && word.last) ++counts.input.events;
    Tube tube;
    if (geometry.read_nb(tube)) ++counts.table.refused_tubes;
  }
};

/// Evens out the bursts in which events close, for a ring finder that takes them at a steady pace.
constexpr unsigned kRingQueueWords = 512;

/// The link is never stalled. A delivery that is held up backs up to a packet buffer, which sheds whole
/// datagrams and counts them.
template <class RingFinder>
struct BasicCard {
  RegisterFile registers;
  WallClock clock;
  UdpOffload udp_offload;
  Multistream multistream;
  Decompressor decompressor[kBoards];
  EventMerger event_merger;
  EventSwitch event_switch;
  RingFinder ring_reco;

  CardSettings settings = {};
  CardCounters counters = {};
  Cycles now = 0;

  hls::stream<Tube> geometry;
  hls::stream<PayloadBeat> datagrams;
  hls::stream<PayloadBeat> packets[kBoards];
  hls::stream<FragmentWord> fragments[kBoards];
  hls::stream<EventWord> merged;
  hls::stream<EventWord> ring_queue;

  void step(hls::stream<Beat>& link, hls::stream<RegisterRequest>& requests,
            hls::stream<RegisterResponse>& responses, hls::stream<PayloadBeat>& raw,
            hls::stream<EventWord>& events, hls::stream<RingEvent>& rings) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = geometry depth = 2
#pragma HLS STREAM variable = datagrams depth = 2
#pragma HLS STREAM variable = packets depth = 2
#pragma HLS STREAM variable = fragments depth = 2
#pragma HLS STREAM variable = merged depth = 2
#pragma HLS STREAM variable = ring_queue depth = kRingQueueWords
    registers.step(requests, responses, geometry, settings, counters);
    clock.step(settings.clock, now);
    udp_offload.step(link, datagrams, settings.udp_offload, counters.udp_offload);
    multistream.step(datagrams, packets[0], packets[1], packets[2], packets[3], raw, settings.multistream,
                     counters.multistream);
    for (unsigned board = 0; board < kBoards; ++board) {
      decompressor[board].step(packets[board], fragments[board], board, counters.decompressor[board]);
    }
    event_merger.step(fragments, merged, settings.event_merger, now, counters.event_merger);
    event_switch.step(merged, events, ring_queue, settings.delivery, counters.delivery);
    ring_reco.step(ring_queue, geometry, rings, settings.ring_reco, counters.ring_reco);
  }
};

using Card = BasicCard<RingReco>;
using CardWithoutRings = BasicCard<NoRingFinder>;

}  // namespace nanet
