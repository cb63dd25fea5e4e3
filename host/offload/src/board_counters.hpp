// What is counted for each board. It is C++14, as the kernels' file includes it.
#pragma once

#include "formats.hpp"

namespace offload {

/// Where a user's decoder has its settings and board 0 its counters, and their most. See nanet.own.sockets.
constexpr unsigned kDecoderRegisters = 0xB800, kDecoderWords = 32;

struct BoardCounters {
  uint64_t packets, gaps, skipped, reordered, restarts;
  uint64_t bad_length, wrong_source, wrong_version, wrong_board, bad_fragments, repeated;
  uint64_t fragments, steps_back, disabled_fragment, unordered_fragment, masked_hit, masked_fragment;
  uint64_t timeouts, cut_short;
  // Only with a time sorter.
  uint64_t hits, markers, unused_markers, foreign_hit, untimed_hit, invalid_offset_hit;
  uint64_t clock_restarts, late_hit, wild_hit, sorted_hits, displaced_hit;
  uint64_t own[kOwnDecoder ? kDecoderWords : 1];  ///< by their words

  void count(mgp::Fault fault) {
    bad_length += fault == mgp::Fault::kLength;
    wrong_source += fault == mgp::Fault::kSource;
    wrong_version += fault == mgp::Fault::kVersion;
    wrong_board += fault == mgp::Fault::kBoard;
    bad_fragments += fault == mgp::Fault::kFragments;
  }
};

}  // namespace offload
