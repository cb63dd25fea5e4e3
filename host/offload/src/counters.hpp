// The counts of the card's three blocks, under the card's names.
#pragma once

#include <vector>

#include "fields.hpp"
#include "formats.hpp"

namespace offload {

struct BoardCounters {
  uint64_t packets, gaps, skipped, reordered, restarts;
  uint64_t bad_length, wrong_source, wrong_version, wrong_board, bad_fragments, repeated;
  uint64_t fragments, steps_back, disabled_fragment, unordered_fragment, masked_hit, masked_fragment;
  uint64_t timeouts, cut_short;

  void count(mgp::Fault fault) {
    bad_length += fault == mgp::Fault::kLength;
    wrong_source += fault == mgp::Fault::kSource;
    wrong_version += fault == mgp::Fault::kVersion;
    wrong_board += fault == mgp::Fault::kBoard;
    bad_fragments += fault == mgp::Fault::kFragments;
  }
};

struct MergerCounters {
  BoardCounters board[kBoards];
  uint64_t restarts, events, truncated, late_fragment, misdated_fragment;
  uint64_t other_datagrams;  ///< for a port that is no board's
};

struct RingCounters {
  uint64_t events, cut_events, unmapped_hits, repeated_hits, rings;

  void operator+=(const RingCounters& other) {
    events += other.events;
    cut_events += other.cut_events;
    unmapped_hits += other.unmapped_hits;
    repeated_hits += other.repeated_hits;
    rings += other.rings;
  }
};

inline std::vector<nanet_counter> named(const MergerCounters& merger, const RingCounters& finder) {
  std::vector<nanet_counter> counters;
  const auto add = [&](uint64_t value, const auto&... name) {
    counters.push_back({libnanet::field(libnanet::text(name...)).name, value});
  };
  for (unsigned board = 0; board < kBoards; ++board) {
    const BoardCounters& own = merger.board[board];
    const std::string decompressor = libnanet::text("decompressor[", board, "].");
    const std::string intake = libnanet::text("event_merger.intake[", board, "].");
    add(own.packets, decompressor, "packets");
    add(own.gaps, decompressor, "gaps");
    add(own.skipped, decompressor, "skipped");
    add(own.reordered, decompressor, "reordered");
    add(own.restarts, decompressor, "restarts");
    add(own.bad_length, decompressor, "dropped.bad_length");
    add(own.wrong_source, decompressor, "dropped.wrong_source");
    add(own.wrong_version, decompressor, "dropped.wrong_version");
    add(own.wrong_board, decompressor, "dropped.wrong_board");
    add(own.bad_fragments, decompressor, "dropped.bad_fragments");
    add(own.repeated, decompressor, "dropped.repeated");
    add(own.fragments, intake, "fragments");
    add(own.steps_back, intake, "steps_back");
    add(own.disabled_fragment, intake, "dropped.disabled_fragment");
    add(own.unordered_fragment, intake, "dropped.unordered_fragment");
    add(own.masked_hit, intake, "dropped.masked_hit");
    add(own.masked_fragment, intake, "dropped.masked_fragment");
    add(own.timeouts, "event_merger.sorter.timeouts[", board, "]");
    add(own.cut_short, "event_merger.cut_short[", board, "]");
  }
  add(merger.restarts, "event_merger.sorter.restarts");
  add(merger.events, "event_merger.collector.events");
  add(merger.truncated, "event_merger.collector.truncated");
  add(merger.late_fragment, "event_merger.collector.dropped.late_fragment");
  add(merger.misdated_fragment, "event_merger.collector.dropped.misdated_fragment");
  add(finder.events, "ring_reco.input.events");
  add(finder.cut_events, "ring_reco.input.cut_events");
  add(finder.unmapped_hits, "ring_reco.table.unmapped_hits");
  add(finder.repeated_hits, "ring_reco.table.repeated_hits");
  add(finder.events, "ring_reco.output.events");
  add(finder.rings, "ring_reco.output.rings");
  counters.push_back({"offload.dropped.unknown_port", merger.other_datagrams});
  return counters;
}

}  // namespace offload
