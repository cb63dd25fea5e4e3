// MGP packets and M2EGP events, read and written in place.
#pragma once

#include <type_traits>

#include "decompressor/constants.hpp"
#include "instant.hpp"

namespace offload {

namespace mgp = nanet::mgp;
namespace m2egp = nanet::m2egp;
using nanet::kBoards;
using nanet::kChannels;
using nanet::kChannelsPerBoard;
using nanet::kMaxEventHits;
using nanet::kValues;

#ifdef NANET_OWN_DECODER
constexpr bool kOwnDecoder = true;
#else
constexpr bool kOwnDecoder = false;
#endif

/// MGP has a decoder of the host's own. Any other format goes through the card's kernels.
constexpr bool kDecodesMgp = !kOwnDecoder && !nanet::kSrs;
static_assert(!kDecodesMgp || nanet::kSorterPlaces == 0,
              "a time sorter is for SRS, or a decoder of your own");

/// The detector's channel, and above it any value.
using Hit = std::conditional_t<kValues, uint32_t, uint16_t>;

/// A fragment's first word.
struct FragmentHeader {
  uint32_t word;

  NANET_SHARED unsigned hits() const { return word & 0xFF; }
  /// With this one.
  NANET_SHARED unsigned words() const { return (hits() + 2 * mgp::kHitsPerWord - 1) / mgp::kHitsPerWord; }
  /// In the card's queue.
  NANET_SHARED unsigned card_words() const {
    return (most(hits(), 1U) + nanet::kHitsPerWord - 1) / nanet::kHitsPerWord;
  }
  NANET_SHARED Instant after_base() const {
    static_assert(mgp::kClocksBit == mgp::kFineBit + 8, "the two make one number");
    return fine_units(word >> mgp::kFineBit);
  }
};

/// The board's own number for the channel in one of a word's slots.
NANET_SHARED unsigned channel_in(uint32_t word, unsigned slot) {
  return word >> mgp::kChannelBits * slot & ((1U << mgp::kChannelBits) - 1);
}

/// A word with a value is laid out as a Hit is.
NANET_SHARED Hit hit_in(uint32_t word, unsigned slot, unsigned first_channel) {
  const unsigned own = kValues ? word : channel_in(word, slot);
  return mgp::kHasSpareChannels ? first_channel + own : first_channel | own;
}

struct Packet {
  mgp::Fault fault = mgp::Fault::kNone;  ///< of its length and its header: the body has not been looked at
  uint16_t sequence = 0;
  unsigned fragments = 0;  ///< as declared
  uint32_t base = 0;
  uint32_t horizon = 0;
  const uint8_t* body = nullptr;
  unsigned words = 0;       ///< in the body
  bool disordered = false;  ///< set by whoever looks at the body

  Packet() = default;
  Packet(const uint8_t* payload, unsigned bytes, unsigned board) {
    if (bytes < mgp::kHeaderBytes || bytes > mgp::kMaxBytes || bytes % 4 != 0) {
      fault = mgp::Fault::kLength;
      return;
    }
    const auto first = load<uint32_t>(payload), second = load<uint32_t>(payload + 4);
    fault = (first >> mgp::kSourceBit & 0xFF) != mgp::kSource     ? mgp::Fault::kSource
            : (first >> mgp::kVersionBit & 0xFF) != mgp::kVersion ? mgp::Fault::kVersion
            : (first >> mgp::kBoardBit & 0xFF) != board           ? mgp::Fault::kBoard
                                                                  : mgp::Fault::kNone;
    sequence = static_cast<uint16_t>(second >> mgp::kSequenceBit);
    fragments = fragments_of(payload);
    base = base_of(payload);
    horizon = load<uint32_t>(payload + 12);
    body = payload + mgp::kHeaderBytes;
    words = (bytes - mgp::kHeaderBytes) / 4;
  }

  NANET_SHARED static unsigned fragments_of(const uint8_t* payload) { return load<uint16_t>(payload + 4); }
  NANET_SHARED static uint32_t base_of(const uint8_t* payload) { return load<uint32_t>(payload + 8); }

  uint32_t word(unsigned place) const { return load<uint32_t>(body + size_t{4} * place); }

  /// Whether any slot, used or not, names a channel that the board lacks. Its fragments must fill it.
  bool has_foreign_channel() const {
    unsigned highest = 0;
    for (unsigned place = 0; mgp::kHasSpareChannels && place < words;) {
      const unsigned end = place + FragmentHeader{word(place)}.words();
      while (++place < end) {
        for (unsigned slot = 0; slot < mgp::kHitsPerWord; ++slot)
          highest = most(highest, channel_in(word(place), slot));
      }
    }
    return highest >= kChannelsPerBoard;
  }
};

constexpr unsigned kEventWordBytes = 16;

/// With its header and its padding.
NANET_SHARED unsigned event_bytes(unsigned hits, bool with_values = false) {
  return kEventWordBytes * (1 + (1 + with_values) * ((hits + nanet::kHitsPerWord - 1) / nanet::kHitsPerWord));
}

/// Where a board's hits count, among the four bytes of a header's counts.
NANET_SHARED unsigned count_shift(unsigned board) { return 8 * (board / m2egp::kBoardsInCount); }

struct EventHeader {
  uint64_t low, high;

  /// `board_hits` has a byte for each count.
  NANET_SHARED static EventHeader of(Instant time, unsigned hits, uint32_t board_hits, unsigned flags) {
    static_assert(m2egp::kFineBit == 0 && m2egp::kTimestampBit == 8, "the two make one number");
    return {time >> kFineShift | uint64_t{hits} << m2egp::kHitsBit |
                uint64_t{kValues ? m2egp::kMarkerWithValues : m2egp::kMarker} << m2egp::kMarkerBit,
            uint64_t{board_hits} << (m2egp::kBoardHitsBit - 64) | uint64_t{flags} << (m2egp::kFlagsBit - 64)};
  }

  /// For boards that saw so many hits. Those beyond the 255th are left out.
  NANET_SHARED static EventHeader cut_to_size(Instant time, const unsigned (&seen)[kBoards], unsigned flags) {
    unsigned total = 0, kept = 0;
    uint32_t board_hits = 0;
    for (unsigned board = 0; board < kBoards; ++board) {
      total += seen[board];
      board_hits += (least(total, +kMaxEventHits) - kept) << count_shift(board);
      kept = least(total, +kMaxEventHits);
    }
    return of(time, kept, board_hits, flags | (total > kept ? m2egp::kTruncated : 0));
  }

  NANET_SHARED unsigned marker() const { return low >> m2egp::kMarkerBit & 0xFFFF; }
  NANET_SHARED bool has_values() const { return marker() == m2egp::kMarkerWithValues; }
  NANET_SHARED bool marked() const { return marker() == m2egp::kMarker || has_values(); }
  NANET_SHARED uint8_t fine() const { return static_cast<uint8_t>(low >> m2egp::kFineBit); }
  NANET_SHARED uint32_t timestamp() const { return static_cast<uint32_t>(low >> m2egp::kTimestampBit); }
  NANET_SHARED unsigned hits() const { return low >> m2egp::kHitsBit & 0xFF; }
  NANET_SHARED uint16_t flags() const { return static_cast<uint16_t>(high >> (m2egp::kFlagsBit - 64)); }
};

}  // namespace offload
