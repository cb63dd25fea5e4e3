// M2EGP, the format of a merged event: a header word, then words of eight channels.
#pragma once

#include "common/types.hpp"

namespace nanet {

constexpr unsigned kHitsPerWord = 8;
constexpr unsigned kMaxEventHits = 255;

/// One 128-bit word of an event. An event with no hits is a header marked last.
struct EventWord {
  ap_uint<128> data;
  bool last;
};

struct EventHeader {
  FineTime fine;
  Timestamp timestamp;
  ap_uint<8> hits;
  ap_uint<8> board_hits[kBoards];
  ap_uint<16> flags;
};

namespace m2egp {

// Where each field of the header starts.
constexpr int kFineBit = 0;
constexpr int kTimestampBit = 8;
constexpr int kHitsBit = 40;
constexpr int kMarkerBit = 48;
constexpr int kBoardHitsBit = 64;
constexpr int kFlagsBit = 96;

constexpr unsigned kMarker = 0xFFFF;

// The header's flags. docs/blocks/event_merger.md says which events get them.
constexpr unsigned kTruncated = 1U << 0;        ///< it had over 255 hits, and holds the first 255
constexpr unsigned kLostPacket = 1U << 1;       ///< a board's packet for this time did not come in its turn
constexpr unsigned kRepeatedPacket = 1U << 2;   ///< a packet came again, and was dropped
constexpr unsigned kReorderedPacket = 1U << 3;  ///< a packet came after a later one
constexpr unsigned kLateFragment = 1U << 4;     ///< a fragment was dropped for its time
constexpr unsigned kMissingBoard = 1U << 5;     ///< it closed without a board that had timed out

using Flags = ap_uint<6>;  ///< those in use

inline ap_uint<128> pack(const EventHeader& header) {
  ap_uint<128> word = 0;
  word(kFineBit + 7, kFineBit) = header.fine;
  word(kTimestampBit + 31, kTimestampBit) = header.timestamp;
  word(kHitsBit + 7, kHitsBit) = header.hits;
  word(kMarkerBit + 15, kMarkerBit) = kMarker;
  for (unsigned board = 0; board < kBoards; ++board) {
    word(kBoardHitsBit + 8 * board + 7, kBoardHitsBit + 8 * board) = header.board_hits[board];
  }
  word(kFlagsBit + 15, kFlagsBit) = header.flags;
  return word;
}

inline EventHeader unpack(const ap_uint<128>& word) {
  EventHeader header;
  header.fine = word(kFineBit + 7, kFineBit);
  header.timestamp = word(kTimestampBit + 31, kTimestampBit);
  header.hits = word(kHitsBit + 7, kHitsBit);
  for (unsigned board = 0; board < kBoards; ++board) {
    header.board_hits[board] = word(kBoardHitsBit + 8 * board + 7, kBoardHitsBit + 8 * board);
  }
  header.flags = word(kFlagsBit + 15, kFlagsBit);
  return header;
}

/// The channel in one lane of a word of hits.
inline Channel hit(const ap_uint<128>& word, unsigned lane) { return word(16 * lane + 15, 16 * lane); }

}  // namespace m2egp
}  // namespace nanet
