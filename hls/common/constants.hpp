// The limits of time, and the M2EGP header's layout, in plain integers, which the host's software shares.
#pragma once

#include <stdint.h>

#include "common/detector.hpp"

namespace nanet {

constexpr unsigned kHitsPerWord = 8;
constexpr unsigned kMaxEventHits = 255;

/// Times that lie further apart than this, 25 microseconds at NA62, are not in step.
constexpr unsigned kLeapClocks = 1024;
/// Time that moves by more than this at once, 1.6 milliseconds there, may be wrong. No packet is so long or
/// so late.
constexpr unsigned kFarClocks = 65536;

/// The width of a number from 0 to `most`.
constexpr int bits_for(unsigned most) {
  int bits = 1;
  while (most >> bits != 0) ++bits;
  return bits;
}

/// Orders two timestamps that lie within 2^31 clocks of each other. Both are uint32_t, or both Timestamp.
template <class Time>
constexpr bool clock_before(Time one, Time other) {
  return Time(one - other) >> 31 != 0;
}

namespace m2egp {

// Where each field of the header starts.
constexpr int kFineBit = 0;
constexpr int kTimestampBit = 8;
constexpr int kHitsBit = 40;
constexpr int kMarkerBit = 48;
constexpr int kBoardHitsBit = 64;
constexpr int kFlagsBit = 96;

/// The header has four counts of hits. With more boards than that, each is of so many neighbours together.
constexpr unsigned kCounts = 4;
constexpr unsigned kBoardsInCount = (kBoards + kCounts - 1) / kCounts;

constexpr unsigned kMarker = 0xFFFF;
constexpr unsigned kMarkerWithValues = 0xFFFE;  ///< as many words of values follow the words of channels
constexpr unsigned kMarkerOfDropped =
    0xFFFD;  ///< stands for an event that a filter dropped; never leaves the card

/// Of the longest event, with its header.
constexpr unsigned kMostWords = 1 + (kValues ? 2 : 1) * ((kMaxEventHits + kHitsPerWord - 1) / kHitsPerWord);

// The header's flags. docs/reference/blocks/event_merger.md says which events get them.
constexpr unsigned kTruncated = 1U << 0;        ///< it had over 255 hits, and holds the first 255
constexpr unsigned kLostPacket = 1U << 1;       ///< a board's packet for this time did not come in its turn
constexpr unsigned kRepeatedPacket = 1U << 2;   ///< a packet came again, and was dropped
constexpr unsigned kReorderedPacket = 1U << 3;  ///< a packet came after a later one
constexpr unsigned kLateFragment = 1U << 4;     ///< a fragment was dropped for its time
constexpr unsigned kMissingBoard = 1U << 5;     ///< a board is not known to have sent all for this time

/// Those that say that hits may be missing from a stretch of time.
constexpr unsigned kHoleFlags = kLostPacket | kLateFragment | kMissingBoard;

}  // namespace m2egp
}  // namespace nanet
