// The receive-only offload, which UdpStack replaces.
#pragma once

#include <hls_stream.h>

#include "common/packet_buffer.hpp"
#include "common/types.hpp"
#include "udp_offload/protocols.hpp"

namespace nanet {

struct UdpReceiverSettings {
  MacAddress mac;
  IpAddress ip;
  IpAddress netmask;      ///< gives the subnet's broadcast address; 0 leaves only 255.255.255.255
  bool promiscuous;       ///< take any destination MAC and IP address
  bool ignore_checksums;  ///< of IPv4 and of UDP
};

/// A dropped frame counts under the first reason that applies.
struct UdpReceiverDrops {
  Counter bad_frame;     ///< marked bad by the MAC
  Counter oversize;      ///< over 9216 bytes
  Counter other_mac;     ///< neither for the card nor broadcast
  Counter not_ipv4;      ///< ARP, IPv6, LLC, a third VLAN tag...
  Counter ip_header;     ///< not version 4, or a header under 20 bytes or longer than its packet
  Counter truncated;     ///< shorter than its IP packet; also, before other_mac, any frame under 42 bytes
  Counter ip_checksum;   ///< wrong
  Counter other_ip;      ///< neither for the card nor broadcast
  Counter fragment;      ///< part of a fragmented IP packet
  Counter not_udp;       ///< ICMP, TCP...
  Counter udp_length;    ///< under 8, or more than the IP packet holds
  Counter udp_checksum;  ///< wrong, and not zero
};

/// In every clock, frames equals datagrams plus all of dropped.
struct UdpReceiverCounters {
  Counter frames;
  Counter bytes;  ///< of all frames, without the FCS
  Counter datagrams;
  UdpReceiverDrops dropped;
};

namespace udp_receiver {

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
  ap_uint<4> new_bytes;  ///< by how much the frame has grown since the slice before

  ap_uint<4> ip_index;  ///< which word of the IP header the second half is
  ap_uint<17> half_sum[2];
  bool in_ip_sum[2];
  bool in_udp_sum[2];

  bool ends_payload;
  bool ends_frame;
  FrameEnd end;  ///< with ends_frame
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

  /// One clock. `beat` and its number of `bytes` count only if it has `arrived`.
  void advance(bool arrived, const Beat& beat, ap_uint<4> bytes) {
    const bool continues = arrived && in_frame;
    // In a trailer no bytes are left over, so a small datagram need not wait for the flush.
    const bool ends_now = continues && beat.last && section == Section::kTrailer;

    slice.valid = continues || flushing;
    if (slice.valid) {
      cut(flushing ? ap_uint<64>(0) : beat.data);
      slice.new_bytes = flushing ? ap_uint<4>(0) : bytes;
      slice.ends_payload = ends_payload || flushing;
      slice.ends_frame = flushing || ends_now;
      slice.end = flushing ? end : end_at(beat);
      follow_headers();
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
  void cut(ap_uint<64> current) {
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
    slice.half_sum[1] = (section == Section::kUdpHeader ? doubled : length) + field(udp::kChecksumByte);
  }

  ap_uint<16> field(int first_byte) const { return big_endian<2>(slice.data, first_byte); }

  /// Says what the halves of the slice are, and what the next slice will be.
  void follow_headers() {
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
        ip_words = ipv4::header_words(big_endian<4>(slice.data, 4));
        section = is_ip[1] ? Section::kIpRest : Section::kIpStart;
        ip_index = is_ip[1] ? 2 : 1;
        break;
      case Section::kIpStart:
        is_ip[0] = is_ip[1] = true;
        ip_words = ipv4::header_words(big_endian<4>(slice.data, 0));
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
        follow_datagram();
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
  void follow_datagram() {
    const ap_uint<16> from_here = section == Section::kUdpHeader ? field(udp::kLengthByte) : udp_bytes_left;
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

}  // namespace udp_receiver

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

/// Takes one beat a clock, with no gap needed between frames, for as long as its output is taken.
///
/// A frame whose headers fail yields nothing. Otherwise its payload leaves as it arrives, but for the last
/// beat, which waits for the frame's end and carries the verdict.
///
/// The four stages (slice, inspect, deliver, count) are parts of one kernel, with plain registers between
/// them: streams there would cost an ALUT a bit. The LATENCY pragma keeps synthesis from adding more stages.
struct UdpReceiver {
  udp_receiver::FrameSlicer slicer;
  udp_receiver::FrameInspector inspector;

  bool for_card = false;  ///< by the destination MAC address in the latest first beat
  ap_uint<4> arrived_bytes = 0;

  // From inspecting to delivering.
  ap_uint<64> payload = 0;
  ap_uint<8> payload_keep = 0;
  bool payload_waits = false;
  bool payload_is_last = false;
  bool frame_ended = false;

  // From delivering to counting.
  bool judged = false;
  udp_receiver::Verdict verdict = udp_receiver::Verdict::kGood;

  UdpReceiverCounters counts = {};

  void step(hls::stream<Beat>& in, hls::stream<Tentative<PayloadBeat>>& out,
            const UdpReceiverSettings& settings, UdpReceiverCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    counters = counts;
    // Last stage first, so that each sees what the one before it left in the previous clock.
    count();
    deliver(out);
    inspect(settings);
    slice(in, settings);
  }

 private:
  void slice(hls::stream<Beat>& in, const UdpReceiverSettings& settings) {
    Beat beat = {};
    const bool arrived = in.read_nb(beat);
    if (arrived && !slicer.in_frame) {
      const MacAddress destination = big_endian<6>(beat.data, 0);
      for_card = settings.promiscuous || destination == settings.mac || destination == ethernet::kBroadcast;
    }
    arrived_bytes = arrived ? kept_bytes(beat.keep) : ap_uint<4>(0);
    slicer.advance(arrived, beat, arrived_bytes);
  }

  void inspect(const UdpReceiverSettings& settings) {
    const udp_receiver::Slice& latest = slicer.slice;
    frame_ended = latest.valid && latest.ends_frame;
    if (!latest.valid) return;

    if (latest.section == udp_receiver::Section::kPayload) {
      payload = latest.data;
      payload_keep = latest.keep;
      payload_is_last = latest.ends_payload;
      payload_waits = inspector.headers_pass();
    }
    inspector.inspect(latest, for_card, settings);
  }

  void deliver(hls::stream<Tentative<PayloadBeat>>& out) {
    if (payload_waits && (!payload_is_last || frame_ended)) {
      const bool bad = payload_is_last && inspector.payload_fails();
      out.write({{payload, payload_keep, payload_is_last, inspector.port}, bad});
      payload_waits = false;
    }
    judged = frame_ended;
    if (frame_ended) verdict = inspector.verdict();
  }

  void count() {
    using udp_receiver::Verdict;
    counts.bytes += arrived_bytes;
    if (!judged) return;

    ++counts.frames;
    counts.datagrams += verdict == Verdict::kGood;
    UdpReceiverDrops& dropped = counts.dropped;
    dropped.bad_frame += verdict == Verdict::kBadFrame;
    dropped.oversize += verdict == Verdict::kOversize;
    dropped.other_mac += verdict == Verdict::kOtherMac;
    dropped.not_ipv4 += verdict == Verdict::kNotIpv4;
    dropped.ip_header += verdict == Verdict::kIpHeader;
    dropped.truncated += verdict == Verdict::kTruncated;
    dropped.ip_checksum += verdict == Verdict::kIpChecksum;
    dropped.other_ip += verdict == Verdict::kOtherIp;
    dropped.fragment += verdict == Verdict::kFragment;
    dropped.not_udp += verdict == Verdict::kNotUdp;
    dropped.udp_length += verdict == Verdict::kUdpLength;
    dropped.udp_checksum += verdict == Verdict::kUdpChecksum;
  }

  static ap_uint<4> kept_bytes(ap_uint<8> keep) {
    ap_uint<4> bytes = 0;
    for (unsigned i = 0; i < kBeatBytes; ++i) {
      if (keep[i]) bytes = i + 1;
    }
    return bytes;
  }
};

constexpr unsigned kReceiveBufferBytes = 32 * 1024;

/// At rest, receiver.frames equals buffer.packets plus all of receiver.dropped and buffer.dropped.
struct UdpOffloadCounters {
  UdpReceiverCounters receiver;
  PacketBufferCounters buffer;
};

/// Never stalls its input. While its output is held up, datagrams that do not fit are shed whole, and
/// counted.
struct UdpOffload {
  UdpReceiver receiver;
  PacketBuffer<PayloadBeat, kReceiveBufferBytes / kBeatBytes> buffer;
  hls::stream<Tentative<PayloadBeat>> payloads;

  void step(hls::stream<Beat>& in, hls::stream<PayloadBeat>& out, const UdpReceiverSettings& settings,
            UdpOffloadCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = payloads depth = 2
    receiver.step(in, payloads, settings, counters.receiver);
    buffer.step(payloads, out, counters.buffer);
  }
};

}  // namespace nanet
