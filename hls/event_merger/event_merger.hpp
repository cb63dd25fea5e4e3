// Four boards' fragment streams in, M2EGP events out.
#pragma once

#include <hls_stream.h>

#include "common/burst.hpp"
#include "common/fragment.hpp"
#include "common/m2egp.hpp"
#include "event_merger/event_builder.hpp"
#include "event_merger/intake.hpp"
#include "event_merger/referee.hpp"
#include "event_merger/registers.hpp"
#include "event_merger/sorter.hpp"
#include "event_merger/wait.hpp"
#include "event_merger/windower.hpp"

namespace nanet {

/// Times are sorted and cut into events first, while the channels wait in their queues. What runs backwards
/// runs on wires, so no loop of full streams can lock the block.
struct EventMerger {
  static constexpr unsigned kQueueWords = merger::kQueueWords;
  static constexpr unsigned kStagedWords = merger::kStagedWords;

  merger::EraCounter era_counter;
  merger::Intake intakes[kBoards];
  merger::Referee referee;
  merger::Sorter sorter;
  merger::Windower windower;
  merger::Watchdog watchdog;
  merger::Fetcher fetcher;
  merger::Collector collector;
  merger::Lister lister;
  merger::Compactor compactor;
  merger::Framer framer;

  hls::stream<merger::Entry> entries[kBoards];
  hls::stream<ap_uint<128>> channels[kBoards];
  hls::stream<merger::Sorted> sorted;
  hls::stream<merger::Decision> decisions;
  hls::stream<merger::Fetched> fetched;
  hls::stream<merger::StagedWord> staged[kBoards];
  hls::stream<merger::Listing> listings;
  hls::stream<EventHeader> headers;
  hls::stream<HitWord> listed;
  hls::stream<EventWord> packed;

  bool crowded[kBoards] = {};
  merger::Era era = 0;
  merger::Outlook outlooks[kBoards];
  merger::Bearing bearings[kBoards];
  merger::Trial disputed[kBoards] = {0, 0, 0, 0};
  BoardMask returned = 0;
  merger::SorterStatus status;
  bool restart_overdue = false;
  merger::Reach reach = {};
  merger::Wait wait = {};
  merger::Wait overdue = {};

  void step(hls::stream<FragmentWord> (&in)[kBoards], hls::stream<MaskBit> (&masks)[kBoards],
            hls::stream<EventWord>& out, const EventMergerSettings& settings, const Cycles& now,
            const Epoch& epoch, MergerProgress& progress, EventMergerCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = entries depth = kQueueWords
#pragma HLS STREAM variable = channels depth = kQueueWords
#pragma HLS STREAM variable = staged depth = kStagedWords
#pragma HLS STREAM variable = listings depth = 16
#pragma HLS STREAM variable = headers depth = 32
#pragma HLS STREAM variable = packed depth = 8
    era_counter.step(epoch, status.era, reach, era, progress);
    for (unsigned board = 0; board < kBoards; ++board) {
      intakes[board].step(in[board], masks[board], entries[board], channels[board], board, settings.enabled,
                          settings.intake[board], era, status.ignored, crowded[board], outlooks[board],
                          bearings[board], counters.intake[board]);
    }
    referee.step(bearings, status.ignored, status.pending, disputed, returned);
    sorter.step(entries, sorted, settings.enabled, outlooks, disputed, returned, overdue, restart_overdue,
                status, counters.sorter);
    windower.step(sorted, decisions, settings.window, wait, reach);
    watchdog.step(wait, status.restarting, crowded, settings.timeout, now, overdue, restart_overdue);
    fetcher.step(decisions, channels, fetched);
    collector.step(fetched, staged, listings, headers, counters.collector);
    lister.step(listings, staged, listed);
    compactor.step(listed, packed);
    framer.step(headers, packed, out);
  }
};

}  // namespace nanet
