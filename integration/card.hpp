// The whole card. The RTL's hierarchy is derived from this wiring.
#pragma once

#include <hls_stream.h>

#include <type_traits>

#include "burst_tally.hpp"
#include "common/packet_arbiter.hpp"
#include "decompressor/decompressor.hpp"
#include "event_merger/event_merger.hpp"
#include "event_switch.hpp"
#include "fitted_sorter.hpp"
#include "multistream/multistream.hpp"
#include "no_merger.hpp"
#include "no_ring_finder.hpp"
#include "packet_tally.hpp"
#include "patient_clock.hpp"
#include "primitives/primitives.hpp"
#include "rdma/rdma.hpp"
#include "register_file.hpp"
#include "ring_reco/ring_reco.hpp"
#include "router/router.hpp"
#include "source_hash.hpp"
#include "srs/srs.hpp"
#include "transmit/transmit.hpp"
#include "trigger/pairer.hpp"
#include "trigger/trigger.hpp"
#include "trigger_link.hpp"
#include "trigger_output/trigger_output.hpp"
#include "ttc/ttc.hpp"
#include "usual_link.hpp"
#include "wall_clock.hpp"

// The build writes each own_*.hpp, which includes the user's header.
#if NANET_OWN_DECODER
#include "fitted_decoder.hpp"
#else
#define NANET_DECODER_REGISTERS(board)
#endif
#if NANET_FILTER
#include "own_filter.hpp"
#include "sockets/filter_guard.hpp"
#endif
#if NANET_CLASSIFIER
#include "own_classifier.hpp"
#include "sockets/classifier_guard.hpp"
#endif

namespace nanet {

/// Evens out the bursts in which events close, for a ring finder that takes them at a steady pace.
constexpr unsigned kRingQueueWords = 512;

/// Room for the events in that queue and in the ring finder, until the menu has decided on them.
constexpr unsigned kHeldEvents = 2 * kRingQueueWords;
constexpr unsigned kHeldWords = (kValues ? 4 : 2) * kHeldEvents;

#if NANET_OWN_DECODER
constexpr bool kHasOwnDecoder = true;
using UsualDecoder = FittedDecoder;
#elif NANET_SRS
constexpr bool kHasOwnDecoder = false;
using UsualDecoder = SrsDecoder<kChannelsPerBoard>;
#else
constexpr bool kHasOwnDecoder = false;
using UsualDecoder = Decompressor;
#endif

template <unsigned Links, class RingFinder, class Decoder, class Merger, class Link, class = EachBoard>
struct CardBlocks;

/// No link is ever stalled. A ring finder that cannot keep up backs up to the link's packet buffer, which
/// sheds whole datagrams and counts them. Memory that cannot keep up holds nothing back: the tcl drops and
/// counts.
///
/// `Decoder` turns a board's datagrams into fragments, or into hits for a time sorter. Any link may feed any
/// board, and they take turns, a datagram each. links/ten_gbe.hpp shows what a `Link` gives.
template <unsigned Links, class RingFinder, class Decoder, class Merger, class Link, std::size_t... Board>
struct CardBlocks<Links, RingFinder, Decoder, Merger, Link, std::index_sequence<Board...>> {
  static_assert(Links >= 1 && Links <= kMaxLinks, "the register map has room for one to four links");

  static constexpr unsigned kLinks = Links;
  /// Those that bring registers, or take them away.
  static constexpr unsigned kFitted = Link::kFeatures | (kHasFilter ? NANET__BUILD__FEATURES__FILTER_bm : 0) |
                                      (kHasClassifier ? NANET__BUILD__FEATURES__CLASSIFIER_bm : 0);
  static constexpr unsigned kFeatures =
      kFitted | (std::is_same<Merger, NoMerger>::value ? 0 : NANET__BUILD__FEATURES__MERGER_bm) |
      (std::is_same<RingFinder, NoRingFinder>::value ? 0 : NANET__BUILD__FEATURES__RING_FINDER_bm) |
      (kValues ? NANET__BUILD__FEATURES__VALUES_bm : 0) | (kSrs ? NANET__BUILD__FEATURES__SRS_bm : 0) |
      (kHasOwnDecoder ? NANET__BUILD__FEATURES__OWN_DECODER_bm : 0);
  static constexpr unsigned kRouterInputs =
      nanet::router::card_inputs((Link::kFeatures & NANET__BUILD__FEATURES__APELINK_bm) != 0);

  RegisterFile<Links, kFitted> registers;
  WallClock clock;
  typename Link::Port port[Links];
  Multistream multistream[Links];
  PacketArbiter<PayloadBeat, Links> arbiter[kBoards];
  Decoder decompressor[kBoards];
#if NANET_SORTER_PLACES
  FittedSorter time_sorter[kBoards];
  hls::stream<SorterInput> hits[kBoards];
  PatientClock patient_clock;
  Cycles patient_now = 0;
#endif
  PacketTally<Links> packet_tally;
  Merger event_merger;
#if NANET_FILTER
  FilterGuard filter_guard;
  OwnFilter filter;
  hls::stream<EventWord> filter_in, filter_out, filtered;
#endif
  EventSwitch event_switch;
  RingFinder ring_reco;
  Pairer pairer;
#if NANET_CLASSIFIER
  ClassifierGuard classifier_guard;
  OwnClassifier classifier;
  hls::stream<EventWord> copied, classifier_events;
  hls::stream<RingEvent> classifier_rings;
  hls::stream<Scores> classifier_scores;
  hls::stream<Candidate> scored;
#endif
  TriggerMenu menu;
  Primitives primitives;
  TriggerLink<Links> trigger_link;
  FillGauge<kRingQueueWords, kHeldWords> ring_gauge;
  TriggerOutput trigger_output;
  Ttc ttc;
  BurstTally<Links> burst_tally;
  typename Link::template Buffers<Links> tcl;
  CardRouter<Links, kRouterInputs> router;
  Rdma rdma;
  Transmit<Links> transmit;

  CardSettings settings = {};
  StagedSettings staged = {};
  CardCounters counters = {};
#if NANET_OWN_KERNELS
  OwnSettings own_settings = {};
  OwnCounters own_counters = {};
#endif
  Cycles now = 0;
  Ticks ticks = 0;
  BurstClock burst = {};
  PacketCount arrived[kBoards] = {(void(Board), 0)...};
  MergerProgress progress = {};
  Epoch settled = 0;
  Fill merger_fills[kBoards] = {(void(Board), 0)...};
  Fill ring_fill = 0;
  apenet::Forecast forecast = {0, false};

  hls::stream<Tube> geometry;
  hls::stream<MaskBit> masks[kBoards];
  hls::stream<PayloadBeat> datagrams[Links];
  hls::stream<PayloadBeat> sorted[kBoards][Links];
  hls::stream<PayloadBeat> packets[kBoards];
  hls::stream<FragmentWord> fragments[kBoards];
  hls::stream<EventWord> merged;
  hls::stream<EventWord> ring_queue;
  hls::stream<EventWord> held;
  hls::stream<Ticket> tickets;
  hls::stream<RingEvent> results;
  hls::stream<Candidate> candidates;
  hls::stream<Decision> decisions;
  hls::stream<PulseRequest> accepted;
  hls::stream<PayloadBeat> trigger;
  hls::stream<PayloadBeat> outgoing[Links];
  hls::stream<Tentative<PayloadBeat>> raw[Links];
  hls::stream<EventWord> events;
  hls::stream<RingRecord> rings;
  hls::stream<apenet::Flit> to_router[kRouterInputs];
  hls::stream<apenet::Flit> routed[apenet::kFirstLinkPort + Links];
  hls::stream<VirtualRead> virtual_reads;
  hls::stream<VirtualLine> virtual_lines;
  hls::stream<PayloadBeat> to_send[Links];

  void connect(hls::stream<typename Link::Word> (&line_in)[Links],
               hls::stream<typename Link::Word> (&line_out)[Links], hls::stream<RegisterRequest>& requests,
               hls::stream<RegisterResponse>& responses, hls::stream<MemoryWrite>& writes,
               hls::stream<MemoryRead>& reads, hls::stream<MemoryLine>& lines, const TtcPins& ttc_pins,
               TriggerPins& trigger_pins) {
#pragma HLS INLINE
    connect_all_but_rdma(line_in, line_out, requests, responses, ttc_pins, trigger_pins);
    rdma.step(routed[apenet::kHostPort], virtual_reads, virtual_lines, writes, reads, lines, settings.dma,
              now, forecast, counters.dma);
  }

  /// For a top that has another block read memory too.
  void connect_all_but_rdma(hls::stream<typename Link::Word> (&line_in)[Links],
                            hls::stream<typename Link::Word> (&line_out)[Links],
                            hls::stream<RegisterRequest>& requests, hls::stream<RegisterResponse>& responses,
                            const TtcPins& ttc_pins, TriggerPins& trigger_pins) {
#pragma HLS INLINE
    registers.step(requests, responses, geometry, masks, burst, kSourceHash, kFeatures, settings, staged,
                   counters NANET_OWN_REGISTERS);
    clock.step(settings.clock, now, ticks);
    ttc.step(ttc_pins, progress, settled, now, settings.ttc, burst, counters.ttc);
    trigger_link.step(trigger, to_send, outgoing, staged.primitives.link, counters.trigger_link);
    for (unsigned link = 0; link < Links; ++link) {
      port[link].step(line_in[link], line_out[link], datagrams[link], raw[link], outgoing[link], ticks,
                      settings.multistream.source, Link::part_of(settings, link),
                      Link::part_of(counters, link));
      multistream[link].step(datagrams[link], sorted[Board][link]..., settings.multistream,
                             counters.multistream.link[link]);
    }
    for (unsigned board = 0; board < kBoards; ++board) {
      arbiter[board].step(sorted[board], packets[board]);
#if NANET_SORTER_PLACES
      decompressor[board].step(packets[board], hits[board], board, burst.epoch, counters.decompressor[board],
                               counters.hit_decoder[board] NANET_DECODER_REGISTERS(board));
      time_sorter[board].step(hits[board], fragments[board], board, settings.time_sorter.lateness,
                              counters.time_sorter.board[board]);
#else
      decompressor[board].step(packets[board], fragments[board], board, burst.epoch,
                               counters.decompressor[board] NANET_DECODER_REGISTERS(board));
#endif
    }
    packet_tally.step(counters.multistream.link, arrived);
#if NANET_SORTER_PLACES
    patient_clock.step(now, arrived, staged.event_merger.timeout, patient_now);
    const Cycles& merger_now = patient_now;
#else
    const Cycles& merger_now = now;
#endif
    event_merger.measured_step(fragments, masks, merged, std::is_same<Decoder, Decompressor>::value, arrived,
                               staged.event_merger, merger_now, burst.epoch, progress, counters.event_merger,
                               merger_fills);
    connect_trigger();
    connect_trigger_output(trigger_pins);
    burst_tally.step(counters, burst, counters.burst);
    tcl.step(raw, events, rings, to_router, settings.multistream, settings.tcl, settled, now, forecast,
             counters.tcl);
    transmit.step(virtual_reads, virtual_lines, to_router[NANET_SENT], routed, to_send, settings.transmit,
                  now, counters.transmit);
    router.step(to_router, routed, counters.router);
  }

 private:
  /// From merged events to primitives, and to the events and rings that are for the host.
  void connect_trigger() {
#pragma HLS INLINE
#pragma HLS STREAM variable = ring_queue depth = kRingQueueWords
#pragma HLS STREAM variable = held depth = kHeldWords
#pragma HLS STREAM variable = tickets depth = kHeldEvents
#if NANET_FILTER
#pragma HLS STREAM variable = filter_in depth = 64
    filter_guard.step(merged, filter_in, filter_out, filtered, counters.filter_guard);
    filter.step(filter_in, filter_out NANET_FILTER_REGISTERS);
    hls::stream<EventWord>& passed = filtered;
#else
    hls::stream<EventWord>& passed = merged;
#endif
#if NANET_CLASSIFIER
#pragma HLS STREAM variable = classifier_events depth = kHeldWords
#pragma HLS STREAM variable = classifier_rings depth = 32
    classifier_guard.step(passed, copied, candidates, scored, classifier_events, classifier_rings,
                          classifier_scores, counters.classifier_guard);
    classifier.step(classifier_events, classifier_rings, classifier_scores NANET_CLASSIFIER_REGISTERS);
    hls::stream<EventWord>& to_switch = copied;
    hls::stream<Candidate>& to_menu = scored;
#else
    hls::stream<EventWord>& to_switch = passed;
    hls::stream<Candidate>& to_menu = candidates;
#endif
    event_switch.step(to_switch, held, ring_queue, tickets, settings.delivery);
    ring_reco.step(ring_queue, geometry, results, staged.ring_reco, counters.ring_reco);
    pairer.step(tickets, results, candidates, settings.multistream.to_boards, counters.pace);
    menu.step(to_menu, held, events, decisions, accepted, staged.trigger, staged.primitives,
              counters.trigger);
    primitives.step(decisions, rings, trigger, progress, burst, staged.primitives, settled,
                    counters.primitives);
  }

  void connect_trigger_output(TriggerPins& pins) {
#pragma HLS INLINE
    ring_gauge.step(ring_queue.size(), held.size(), ring_fill);
    trigger_output.step(accepted, burst, settings.ttc, merger_fills, ring_fill, settings.tcl, counters.tcl,
                        staged.primitives.port, now, settings.trigger_output, pins, counters.trigger_output);
  }
};

/// The blocks, behind the ports that their kind of link names.
template <unsigned Links, class RingFinder, class Decoder = UsualDecoder, class Merger = EventMerger,
          class Link = UsualLink>
using Card = typename Link::template Top<CardBlocks<Links, RingFinder, Decoder, Merger, Link>>;

// The tops for synthesis, by their number of links.
using Card1 = Card<1, RingReco>;
using Card2 = Card<2, RingReco>;
using Card3 = Card<3, RingReco>;
using Card4 = Card<4, RingReco>;
using Card1WithoutRings = Card<1, NoRingFinder>;
using Card2WithoutRings = Card<2, NoRingFinder>;
using Card3WithoutRings = Card<3, NoRingFinder>;
using Card4WithoutRings = Card<4, NoRingFinder>;
using Card1Raw = Card<1, NoRingFinder, NoDecoder, NoMerger>;

}  // namespace nanet
