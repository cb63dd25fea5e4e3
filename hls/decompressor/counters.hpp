// What one board's decompressor counts.
#pragma once

#include "common/types.hpp"

namespace nanet {

/// Packets dropped whole. A packet counts once, under the first reason that applies.
struct DecompressorDrops {
  Counter bad_length;     ///< under 16 bytes, over 8972, or not a multiple of four
  Counter wrong_source;   ///< the source is not 0x1C
  Counter wrong_version;  ///< the version is not 1
  Counter wrong_board;    ///< another board's packet
  Counter bad_fragments;  ///< the fragments do not fill the packet exactly
  Counter repeated;       ///< the packet has been seen before
};

struct DecompressorCounters {
  Counter packets;    ///< passed on
  Counter gaps;       ///< times that the sequence number skipped forward
  Counter skipped;    ///< sequence numbers in those gaps
  Counter reordered;  ///< packets that came after a later one
  Counter restarts;   ///< times that the board began its numbering again
  DecompressorDrops dropped;
};

}  // namespace nanet
