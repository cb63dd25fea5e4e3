// The UDP receiver's second stage: checks the headers' fields and adds up both checksums.
#pragma once

#include "udp_offload/frame_slicer.hpp"
#include "udp_offload/protocols.hpp"
#include "udp_offload/receiver_registers.hpp"

namespace nanet {
namespace udp_receiver {

enum class Verdict : unsigned char {
  kGood,
  kBadFrame,
  kOversize,
  kOtherMac,
  kNotIpv4,
  kIpHeader,
  kTruncated,
  kIpChecksum,
  kOtherIp,
  kFragment,
  kNotUdp,
  kUdpLength,
  kUdpChecksum,
};

/// What is known of a frame so far. A finding may be stale, or made from bytes past the frame's end, but
/// only where `verdict` stops at an earlier one.
struct FrameInspector {
  bool mac_matches = false;
  bool is_ipv4 = false;
  bool ip_header_sound = false;
  bool ip_matches = false;
  bool is_fragment = false;
  bool is_udp = false;
  bool udp_length_fits = false;
  bool check_ip_sum = false;
  bool check_udp_sum = false;
  FrameEnd end = {};

  ap_int<17> ip_payload_bytes = 0;
  ap_int<17> ip_bytes_to_come = 0;  ///< less one, so that the sign tells when all have come
  ap_uint<21> ip_sum = 0;           ///< up to 30 terms
  ap_uint<29> udp_sum = 0;          ///< up to 4608 terms
  UdpPort port = 0;

  /// `for_card`: the frame's destination MAC address is one to take.
  void inspect(const Slice& slice, bool for_card, const UdpReceiverSettings& settings) {
    ip_bytes_to_come -= slice.new_bytes;
    ip_sum += terms(slice, slice.in_ip_sum);
    udp_sum += terms(slice, slice.in_udp_sum);
    end = slice.end;

    if (slice.section == Section::kType) {
      mac_matches = for_card;
      is_ipv4 = big_endian<2>(slice.data, 6) == ethernet::kTypeIpv4;
      udp_length_fits = false;
      check_ip_sum = !settings.ignore_checksums;
      ip_sum = 0;
      udp_sum = ipv4::kProtocolUdp;
    }
    if (slice.section == Section::kTags) {
      const bool one_tag = slice.in_ip_sum[1];
      is_ipv4 =
          (one_tag ? big_endian<2>(slice.data, 2) : big_endian<2>(slice.data, 6)) == ethernet::kTypeIpv4;
    }
    // No slice is both. In this order, the logic for one does not wait for the other's.
    if (slice.section == Section::kUdpHeader) inspect_udp(slice.data);
    if (slice.in_ip_sum[0] || slice.in_ip_sum[1]) inspect_ip(slice, settings);
  }

  /// Whether the payload is worth passing on. Known from the UDP header on.
  bool headers_pass() const {
    return mac_matches && is_ipv4 && ip_header_sound && ip_sum_passes() && ip_matches && !is_fragment &&
           is_udp && udp_length_fits;
  }

  /// At the frame's end: whether a payload that was passed on must be withdrawn.
  bool payload_fails() const { return end.bad || end.oversize || cut_short() || !udp_sum_passes(); }

  /// At the frame's end: the first thing wrong with it.
  Verdict verdict() const {
    if (end.bad) return Verdict::kBadFrame;
    if (end.oversize) return Verdict::kOversize;
    if (end.runt) return Verdict::kTruncated;
    if (!mac_matches) return Verdict::kOtherMac;
    if (!is_ipv4) return Verdict::kNotIpv4;
    if (!ip_header_sound) return Verdict::kIpHeader;
    if (cut_short()) return Verdict::kTruncated;
    if (!ip_sum_passes()) return Verdict::kIpChecksum;
    if (!ip_matches) return Verdict::kOtherIp;
    if (is_fragment) return Verdict::kFragment;
    if (!is_udp) return Verdict::kNotUdp;
    if (!udp_length_fits) return Verdict::kUdpLength;
    if (!udp_sum_passes()) return Verdict::kUdpChecksum;
    return Verdict::kGood;
  }

 private:
  bool cut_short() const { return ip_bytes_to_come >= 0; }
  bool ip_sum_passes() const { return !check_ip_sum || checksum_holds(ip_sum); }
  bool udp_sum_passes() const { return !check_udp_sum || checksum_holds(udp_sum); }

  static ap_uint<18> terms(const Slice& slice, const bool (&included)[2]) {
    const ap_uint<17> none = 0;
    return (included[0] ? slice.half_sum[0] : none) + (included[1] ? slice.half_sum[1] : none);
  }

  static bool holds(const Slice& slice, unsigned word) {
    return slice.ip_index == word || slice.ip_index == word + 1;
  }

  /// A word of the IP header, from a slice that holds it.
  static ipv4::Word ip_word(const Slice& slice, unsigned word) {
    const bool in_second_half = slice.ip_index[0] == ((word & 1) != 0);
    return in_second_half ? big_endian<4>(slice.data, 4) : big_endian<4>(slice.data, 0);
  }

  void inspect_ip(const Slice& slice, const UdpReceiverSettings& settings) {
    if (holds(slice, ipv4::kLengthsWord)) {
      const ipv4::Word lengths = ip_word(slice, ipv4::kLengthsWord);
      const ap_uint<6> header_bytes = ap_uint<6>(ipv4::header_words(lengths)) << 2;
      // The beat reaches two bytes beyond the slice.
      const ap_uint<4> seen_plus_one = slice.ip_index[0] ? 8 + 2 + 1 : 4 + 2 + 1;
      ip_bytes_to_come = ipv4::total_bytes(lengths) - seen_plus_one;
      ip_payload_bytes = ipv4::total_bytes(lengths) - header_bytes;
      ip_header_sound = ipv4::version(lengths) == ipv4::kVersion &&
                        ipv4::header_words(lengths) >= static_cast<unsigned>(ipv4::kFixedWords);
    } else if (ip_payload_bytes < 0) {
      ip_header_sound = false;
    }
    if (holds(slice, ipv4::kFragmentWord)) {
      is_fragment = ipv4::more_fragments_and_offset(ip_word(slice, ipv4::kFragmentWord)) != 0;
    }
    if (holds(slice, ipv4::kProtocolWord)) {
      is_udp = ipv4::protocol(ip_word(slice, ipv4::kProtocolWord)) == ipv4::kProtocolUdp;
    }
    if (holds(slice, ipv4::kDestinationWord)) {
      const IpAddress destination = ip_word(slice, ipv4::kDestinationWord);
      const IpAddress subnet_broadcast = settings.ip | IpAddress(~settings.netmask);
      ip_matches = settings.promiscuous || destination == settings.ip || destination == subnet_broadcast ||
                   destination == ipv4::kBroadcast;
    }
  }

  void inspect_udp(ap_uint<64> header) {
    const ap_uint<16> length = big_endian<2>(header, udp::kLengthByte);
    udp_length_fits = length >= udp::kHeaderBytes && length <= ip_payload_bytes;
    check_udp_sum = check_ip_sum && big_endian<2>(header, udp::kChecksumByte) != 0;
    port = big_endian<2>(header, udp::kDestinationPortByte);
  }
};

}  // namespace udp_receiver
}  // namespace nanet
