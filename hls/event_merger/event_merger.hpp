// The boards' fragment streams in, M2EGP events out.
#pragma once

#include <hls_stream.h>

#include "common/burst.hpp"
#include "common/fill.hpp"
#include "common/fragment.hpp"
#include "common/m2egp.hpp"
#include "event_merger/event_builder.hpp"
#include "event_merger/framer.hpp"
#include "event_merger/intake.hpp"
#include "event_merger/registers.hpp"
#include "event_merger/sorter.hpp"
#include "event_merger/staged_dispatcher.hpp"
#include "event_merger/windower.hpp"

namespace nanet {

/// The planner rules on each batch of words while they wait in their queues. Times are then sorted and cut
/// into events, and the channels follow.
///
/// If the input is `stamped`, `packets` counts the datagrams that have gone into each board's decoder, and
/// the decoder marks the last word of each. Time-outs then go by when the datagrams came, however busy the
/// card is.
template <unsigned Boards>
struct BoardMerger {
  static_assert(Boards >= 2 && Boards <= kBoards, "the registers and M2EGP have room for kBoards");

  static constexpr unsigned kQueueWords = merger::kQueueWords;
  static constexpr unsigned kStagedWords = merger::kStagedWords;
  static constexpr unsigned kQueuedBatches = 512;
  static constexpr unsigned kQueuedArrivals = 2048;  ///< of those batches, and of the packets in the decoder

  merger::EraCounter era_counter;
  merger::ArrivalClock clock;
  merger::Intake intakes[Boards];
  merger::Stamper stampers[Boards];
  merger::Usher<Boards> usher;
  merger::DispatcherFor<Boards> dispatcher;
  merger::Gate gates[Boards];
  merger::Sorter<Boards> sorter;
  merger::Windower<Boards> windower;
  merger::Fetcher<Boards> fetcher;
  merger::Collector<Boards> collector;
  merger::Lister<Boards> lister;
  merger::Compactor compactor;
  merger::Framer framer;
  FillGauge<kQueueWords, kQueuedBatches> gauges[Boards];

  hls::stream<merger::Entry> entries[Boards];
  hls::stream<HitLanes> channels[Boards];
  hls::stream<merger::Batch> batches[Boards];
  hls::stream<merger::Arrival> arrivals[Boards];
  hls::stream<merger::Item> items;
  hls::stream<merger::Order> orders;
  hls::stream<merger::Ruling> rulings[Boards];
  hls::stream<merger::Backlog<Boards>> backlogs;
  hls::stream<merger::RuledEntry> ruled[Boards];
  hls::stream<merger::Sorted> sorted;
  hls::stream<merger::Decision> decisions;
  hls::stream<merger::Fetched> fetched;
  hls::stream<merger::StagedWord> staged[Boards];
  hls::stream<merger::Listing<Boards>> listings;
  hls::stream<EventHeader> headers;
  hls::stream<HitWord> listed;
  hls::stream<merger::PackedWord> packed;

  merger::Era era = 0;
  merger::Era planned_era = 0;
  merger::Era stamped_eras[Boards];
  Cycles time = 0;
  merger::IntakeStatus intake_status[Boards];
  merger::DispatcherStatus status = {false, false};
  merger::Reach reach = {};

  BoardMerger() {
    for (merger::Era& each : stamped_eras) each = 0;
  }

  void step(hls::stream<FragmentWord> (&in)[Boards], hls::stream<MaskBit> (&masks)[Boards],
            hls::stream<EventWord>& out, bool stamped, const PacketCount (&packets)[Boards],
            const EventMergerSettings& settings, const Cycles& now, const Epoch& epoch,
            MergerProgress& progress, EventMergerCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STABLE variable = stamped
#pragma HLS STABLE variable = settings
#pragma HLS STABLE variable = counters
    connect(in, masks, out, stamped, packets, settings, now, epoch, progress, counters);
  }

  /// In the place of step(). It also says how near each board is to being held back: short packets run out of
  /// batches before they run out of words. Only the composite that holds a stream can see its level.
  void measured_step(hls::stream<FragmentWord> (&in)[Boards], hls::stream<MaskBit> (&masks)[Boards],
                     hls::stream<EventWord>& out, bool stamped, const PacketCount (&packets)[Boards],
                     const EventMergerSettings& settings, const Cycles& now, const Epoch& epoch,
                     MergerProgress& progress, EventMergerCounters& counters, Fill (&fills)[Boards]) {
#pragma HLS DATAFLOW
#pragma HLS STABLE variable = stamped
#pragma HLS STABLE variable = settings
#pragma HLS STABLE variable = counters
    connect(in, masks, out, stamped, packets, settings, now, epoch, progress, counters);
    for (unsigned board = 0; board < Boards; ++board)
      gauges[board].step(entries[board].size(), batches[board].size(), fills[board]);
  }

 private:
  void connect(hls::stream<FragmentWord> (&in)[Boards], hls::stream<MaskBit> (&masks)[Boards],
               hls::stream<EventWord>& out, bool stamped, const PacketCount (&packets)[Boards],
               const EventMergerSettings& settings, const Cycles& now, const Epoch& epoch,
               MergerProgress& progress, EventMergerCounters& counters) {
#pragma HLS INLINE
#pragma HLS STREAM variable = entries depth = kQueueWords
#pragma HLS STREAM variable = channels depth = kQueueWords
#pragma HLS STREAM variable = rulings depth = kQueueWords
#pragma HLS STREAM variable = batches depth = kQueuedBatches
#pragma HLS STREAM variable = orders depth = kQueuedBatches
#pragma HLS STREAM variable = arrivals depth = kQueuedArrivals
#pragma HLS STREAM variable = staged depth = kStagedWords
#pragma HLS STREAM variable = listings depth = 16
#pragma HLS STREAM variable = headers depth = 32
#pragma HLS STREAM variable = packed depth = 8
    era_counter.step(epoch, planned_era, reach, era, progress);
    clock.step(now, status.heartbeat, stamped, time);
    for (unsigned board = 0; board < Boards; ++board) {
      intakes[board].step(in[board], masks[board], entries[board], channels[board], batches[board],
                          batches[board].size(), board, stamped, settings.enabled, settings.window,
                          settings.intake[board], era, intake_status[board], counters.intake[board]);
      stampers[board].step(packets[board], intake_status[board], era, time, stamped, arrivals[board],
                           stamped_eras[board]);
    }
    usher.step(arrivals, batches, items, stamped_eras, time, status.waiting, planned_era);
    dispatcher.step(items, backlogs, orders, rulings, settings.enabled, settings.timeout, status,
                    counters.sorter, counters.cut_short);
    for (unsigned board = 0; board < Boards; ++board)
      gates[board].step(rulings[board], entries[board], ruled[board]);
    sorter.step(orders, ruled, sorted, backlogs);
    windower.step(sorted, decisions, settings.window, reach);
    fetcher.step(decisions, channels, fetched);
    collector.step(fetched, staged, listings, headers, counters.collector);
    lister.step(listings, staged, listed);
    compactor.step(listed, packed);
    framer.step(headers, packed, out);
  }
};

using EventMerger = BoardMerger<kBoards>;

}  // namespace nanet
