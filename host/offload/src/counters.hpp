// The counts of the card's blocks, under the card's names.
#pragma once

#include <vector>

#include "decoder_fields.hpp"

namespace offload {

struct MergerCounters {
  BoardCounters board[kBoards];
  uint64_t restarts, events, truncated, late_fragment, misdated_fragment;
  uint64_t other_datagrams;  ///< whose port and sender are no board's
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
    counters.push_back({libnanet::field(libnanet::text(name...), kBoards).name, value});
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
    if (nanet::kSorterPlaces == 0) continue;
    const std::string decoder = libnanet::text("hit_decoder[", board, "].");
    const std::string sorter = libnanet::text("time_sorter.board[", board, "].");
    add(own.hits, decoder, "hits");
    add(own.markers, decoder, "markers");
    add(own.unused_markers, decoder, "unused_markers");
    add(own.foreign_hit, decoder, "dropped.foreign_hit");
    add(own.untimed_hit, decoder, "dropped.untimed_hit");
    add(own.invalid_offset_hit, decoder, "dropped.invalid_offset_hit");
    add(own.clock_restarts, sorter, "follower.restarts");
    add(own.late_hit, sorter, "follower.dropped.late_hit");
    add(own.wild_hit, sorter, "follower.dropped.wild_hit");
    add(own.sorted_hits, sorter, "cutter.hits");
    add(own.displaced_hit, sorter, "cutter.dropped.displaced_hit");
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
  for (const libnanet::Field& own : decoder_fields().all()) {
    if (!own.writable && std::string_view(own.name).find(".status.") == std::string_view::npos)
      counters.push_back({own.name, merger.board[board_of(own)].own[word_of(own)]});
  }
  counters.push_back({"offload.dropped.unknown_port", merger.other_datagrams});
  return counters;
}

}  // namespace offload
