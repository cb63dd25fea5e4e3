// M2EGP, the format of a merged event: a header word, then words of eight channels, then any values.
#pragma once

#include "common/types.hpp"

namespace nanet {

/// One 128-bit word of an event. An event with no hits is a header marked last.
struct EventWord {
  ap_uint<128> data;
  bool last;
};

struct EventHeader {
  FineTime fine;
  Timestamp timestamp;
  ap_uint<8> hits;
  ap_uint<8> board_hits[m2egp::kCounts];
  ap_uint<16> flags;
};

namespace m2egp {

using Flags = ap_uint<6>;  ///< those in use

inline ap_uint<128> pack(const EventHeader& header) {
  ap_uint<128> word = 0;
  word(kFineBit + 7, kFineBit) = header.fine;
  word(kTimestampBit + 31, kTimestampBit) = header.timestamp;
  word(kHitsBit + 7, kHitsBit) = header.hits;
  word(kMarkerBit + 15, kMarkerBit) = kValues ? +kMarkerWithValues : +kMarker;
  for (unsigned count = 0; count < kCounts; ++count) {
    word(kBoardHitsBit + 8 * count + 7, kBoardHitsBit + 8 * count) = header.board_hits[count];
  }
  word(kFlagsBit + 15, kFlagsBit) = header.flags;
  return word;
}

inline EventHeader unpack(const ap_uint<128>& word) {
  EventHeader header;
  header.fine = word(kFineBit + 7, kFineBit);
  header.timestamp = word(kTimestampBit + 31, kTimestampBit);
  header.hits = word(kHitsBit + 7, kHitsBit);
  for (unsigned count = 0; count < kCounts; ++count) {
    header.board_hits[count] = word(kBoardHitsBit + 8 * count + 7, kBoardHitsBit + 8 * count);
  }
  header.flags = word(kFlagsBit + 15, kFlagsBit);
  return header;
}

/// Of the first word of an event.
inline bool is_header(const ap_uint<128>& word) {
  return ap_uint<16>(word >> kMarkerBit) == (kValues ? +kMarkerWithValues : +kMarker);
}
inline bool is_dropped(const ap_uint<128>& word) {
  return ap_uint<16>(word >> kMarkerBit) == +kMarkerOfDropped;
}

/// That follow the header. With values, as many again follow those.
inline unsigned channel_words(const ap_uint<8>& hits) {
  return (hits.to_uint() + kHitsPerWord - 1) / kHitsPerWord;
}

/// The channel in one lane of a word of hits.
inline Channel hit(const ap_uint<128>& word, unsigned lane) { return word(16 * lane + 15, 16 * lane); }

}  // namespace m2egp
}  // namespace nanet
