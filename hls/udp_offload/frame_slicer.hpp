// The receiver's first stage: finds the headers and the payload in a frame. It judges none of them.
#pragma once

#include "common/types.hpp"
#include "udp_offload/protocols.hpp"

namespace nanet {
namespace udp_stack {

// VLAN tags and IP options come in fours, so every header starts two bytes past a multiple of four. A slice
// is therefore the last two bytes of one beat and the first six of the next: two whole header words. If the
// IP header ends in the first of them, the slices slip back by four bytes, which aligns the rest.
//
//   beat       1           2            3            4            5            6
//   no tag     MAC, type   IP 0, IP 1   IP 2, IP 3   IP 4, slip   UDP          payload
//   one tag    MAC, tag    type, IP 0   IP 1, IP 2   IP 3, IP 4   UDP          payload
//   two tags   MAC, tag    tag, type    IP 0, IP 1   IP 2, IP 3   IP 4, slip   UDP
//
// A frame's first beat makes no slice. That leaves a clock for the bytes left over from the frame before.
//
// A ping is cut like a datagram. So is an ARP message: its seven words pass for the IP and UDP headers.

enum class Section : unsigned char { kType, kTags, kIpStart, kIpRest, kUdpHeader, kPayload, kTrailer };

/// What the link alone says about a frame.
struct FrameEnd {
  bool bad;
  bool oversize;
  bool runt;  ///< too short for any datagram
};

struct Slice {
  bool valid;
  Section section;
  ap_uint<64> data;  ///< zero past the end of the datagram
  ap_uint<8> keep;
  bool whole;            ///< the frame has all eight bytes
  ap_uint<4> new_bytes;  ///< by how much the frame has grown since the slice before

  ap_uint<4> ip_index;  ///< which word of the IP header the second half is
  ap_uint<17> half_sum[2];
  bool in_ip_sum[2];
  bool in_udp_sum[2];

  bool ends_payload;
  bool ends_frame;
  FrameEnd end;  ///< with ends_frame
};

/// ICMP has no length of its own, and no pseudo-header.
struct IcmpHint {
  bool is_icmp;
  ap_uint<16> bytes;
};

struct FrameSlicer {
  static constexpr unsigned kMaxBeats = ethernet::kMaxFrameBytes / kBeatBytes;
  static constexpr unsigned kMinBytes = ethernet::kHeaderBytes + 4 * ipv4::kFixedWords + udp::kHeaderBytes;
  static_assert(ethernet::kMaxFrameBytes % kBeatBytes == 0, "oversize frames are told by their beats");

  Slice slice = {};  ///< the result, for the next stage in the next clock

  // The frame.
  ap_uint<64> previous = 0;
  ap_uint<11> beats = 0;  ///< stops at kMaxBeats
  bool in_frame = false;
  bool flushing = false;  ///< the frame is over, and its last slice is due
  FrameEnd end = {};

  // The next slice.
  Section section = Section::kType;
  bool slipped = false;
  ap_uint<4> ip_index = 0;
  ap_uint<4> ip_words = 0;
  ap_uint<16> udp_bytes_left = 0;
  ap_uint<8> keep = 0xFF;
  bool ends_payload = false;

  /// One clock. `beat` and its number of `bytes` count only if it has `arrived`, and `icmp` only
  /// at the end of the IP header.
  void advance(bool arrived, const Beat& beat, ap_uint<4> bytes, const IcmpHint& icmp) {
    const bool continues = arrived && in_frame;
    // In a trailer no bytes are left over, so a small datagram need not wait for the flush.
    const bool ends_now = continues && beat.last && section == Section::kTrailer;

    slice.valid = continues || flushing;
    if (slice.valid) {
      cut(flushing ? ap_uint<64>(0) : beat.data, icmp.is_icmp);
      slice.whole = !flushing && (slipped ? beat.keep[1] : beat.keep[5]);
      slice.new_bytes = flushing ? ap_uint<4>(0) : bytes;
      slice.ends_payload = ends_payload || flushing;
      slice.ends_frame = flushing || ends_now;
      slice.end = flushing ? end : end_at(beat);
      follow_headers(icmp);
      if (slice.ends_frame) restart();
    }

    flushing = arrived && beat.last && !ends_now;
    if (arrived) remember(beat);
  }

 private:
  FrameEnd end_at(const Beat& beat) const {
    constexpr unsigned kLastBeat = (kMinBytes - 1) / kBeatBytes;
    const bool has_last_byte = beat.keep[(kMinBytes - 1) % kBeatBytes];
    return {beat.bad, beats == kMaxBeats, beats < kLastBeat || (beats == kLastBeat && !has_last_byte)};
  }

  void remember(const Beat& beat) {
    previous = beat.data;
    end = end_at(beat);
    in_frame = !beat.last;
    if (beat.last) {
      beats = 0;
    } else if (beats != kMaxBeats) {
      ++beats;
    }
  }

  /// Makes the slice's bytes, and starts the additions that both checksums share.
  void cut(ap_uint<64> current, bool is_icmp) {
    const ap_uint<64> bytes =
        slipped ? ap_uint<64>(previous >> 16 | current << 48) : ap_uint<64>(previous >> 48 | current << 16);
    ap_uint<64> mask = 0;
    for (unsigned i = 0; i < kBeatBytes; ++i) mask(8 * i + 7, 8 * i) = keep[i] ? 0xFF : 0;
    slice.section = section;
    slice.data = bytes & mask;
    slice.keep = keep;

    // The length counts twice, as it is also in the pseudo-header. In ones' complement, doubling is rotation.
    const ap_uint<16> length = field(udp::kLengthByte);
    const ap_uint<16> doubled = length << 1 | length >> 15;
    slice.half_sum[0] = field(0) + field(2);
    const bool holds_length = section == Section::kUdpHeader && !is_icmp;
    slice.half_sum[1] = (holds_length ? doubled : length) + field(udp::kChecksumByte);
  }

  ap_uint<16> field(int first_byte) const { return big_endian<2>(slice.data, first_byte); }

  /// The IP header's length, but no less than five words: an ARP message has zero there.
  static ap_uint<4> words_to_follow(ipv4::Word lengths) {
    const ap_uint<4> fixed = static_cast<unsigned>(ipv4::kFixedWords);
    return ipv4::header_words(lengths) < fixed ? fixed : ipv4::header_words(lengths);
  }

  /// Says what the halves of the slice are, and what the next slice will be.
  void follow_headers(const IcmpHint& icmp) {
    bool is_ip[2] = {false, false};
    const bool is_udp = section == Section::kUdpHeader || section == Section::kPayload;
    slice.ip_index = ip_index;

    switch (section) {
      case Section::kType:
        section = ethernet::is_vlan_tag(field(6)) ? Section::kTags : Section::kIpStart;
        ip_index = section == Section::kTags ? 0 : 1;
        break;
      case Section::kTags:
        is_ip[1] = !ethernet::is_vlan_tag(field(2));
        ip_words = words_to_follow(big_endian<4>(slice.data, 4));
        section = is_ip[1] ? Section::kIpRest : Section::kIpStart;
        ip_index = is_ip[1] ? 2 : 1;
        break;
      case Section::kIpStart:
        is_ip[0] = is_ip[1] = true;
        ip_words = words_to_follow(big_endian<4>(slice.data, 0));
        section = Section::kIpRest;
        ip_index = 3;
        break;
      case Section::kIpRest:
        is_ip[0] = true;
        is_ip[1] = ip_index < ip_words;
        slipped = !is_ip[1];
        if (ip_index + 1 >= ip_words) section = Section::kUdpHeader;
        ip_index += 2;
        break;
      case Section::kUdpHeader:
      case Section::kPayload:
        follow_datagram(icmp);
        break;
      case Section::kTrailer:
        break;
    }

    for (unsigned half = 0; half < 2; ++half) {
      const bool is_address = slice.ip_index == ipv4::kSourceWord + 1 - half ||
                              slice.ip_index == ipv4::kDestinationWord + 1 - half;
      slice.in_ip_sum[half] = is_ip[half];
      slice.in_udp_sum[half] = is_udp || (slice.section == Section::kIpRest && is_address);
    }
  }

  /// Works out a clock ahead which bytes of the next slice are payload.
  void follow_datagram(const IcmpHint& icmp) {
    const ap_uint<16> length = icmp.is_icmp ? icmp.bytes : field(udp::kLengthByte);
    const ap_uint<16> from_here = section == Section::kUdpHeader ? length : udp_bytes_left;
    const ap_uint<3> odd_bytes = from_here(2, 0);
    const ap_uint<8> partial = ~(ap_uint<8>(0xFF) << odd_bytes);
    section = ends_payload ? Section::kTrailer : Section::kPayload;
    keep = from_here >= 2 * kBeatBytes ? ap_uint<8>(0xFF) : partial;
    ends_payload = from_here <= 2 * kBeatBytes;
    udp_bytes_left = from_here - kBeatBytes;
  }

  void restart() {
    section = Section::kType;
    slipped = false;
    keep = 0xFF;
    ends_payload = false;
  }
};

}  // namespace udp_stack
}  // namespace nanet
