// What a front-end card (FEC) of CERN's Scalable Readout System sends for its VMM3a chips.
#pragma once

#include "common/types.hpp"

namespace nanet {
namespace srs {

constexpr unsigned kChips = 16;
constexpr unsigned kChannelsPerChip = 64;
constexpr unsigned kAdcBits = 10;

constexpr unsigned kBcidClocks = 4096;  ///< one turn of a chip's counter, and one step of the offset
constexpr unsigned kMarkerClocks = 16 * kBcidClocks;  ///< from one of a chip's markers to its next

constexpr unsigned kTag = 0x564D33;  // "VM3"
constexpr unsigned kHeaderBeats = 2;
constexpr unsigned kMaxBeats = 1122;  ///< a jumbo frame

using FrameNumber = ap_uint<32>;

/// A beat has the first byte from the wire in its low bits.
inline ap_uint<64> big_endian(const ap_uint<64>& data) {
  ap_uint<64> word = 0;
  for (unsigned byte = 0; byte < 8; ++byte) word(63 - 8 * byte, 56 - 8 * byte) = data(8 * byte + 7, 8 * byte);
  return word;
}

/// A hit or a marker.
struct Record {
  ap_uint<48> bits;

  bool is_hit() const { return bits[15]; }
  ap_uint<5> chip() const { return is_hit() ? ap_uint<5>(bits(42, 38)) : ap_uint<5>(bits(14, 10)); }

  ap_uint<42> marker_time() const { return ap_uint<42>(bits(47, 16)) << 10 | ap_uint<10>(bits(9, 0)); }

  ap_uint<6> channel() const { return bits(13, 8); }
  ap_uint<kAdcBits> adc() const { return bits(37, 28); }
  ap_int<5> offset() const { return ap_uint<5>(bits(47, 43)); }
  bool has_valid_offset() const { return offset() >= -1; }

  ap_uint<12> bcid() const {
    const ap_uint<12> gray = bits(27, 16);
    ap_uint<12> binary = 0;
    for (unsigned bit = 0; bit < 12; ++bit) binary[bit] = ap_uint<12>(gray >> bit).xor_reduce();
    return binary;
  }

  Timestamp clocks_after_marker() const { return Timestamp(offset()) * kBcidClocks | bcid(); }
};

}  // namespace srs
}  // namespace nanet
