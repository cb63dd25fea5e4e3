// Ethernet frames in, UDP payloads out, cut-through.
#pragma once

#include <hls_stream.h>

#include "common/packet_buffer.hpp"
#include "common/types.hpp"
#include "udp_offload/frame_inspector.hpp"
#include "udp_offload/frame_slicer.hpp"
#include "udp_offload/protocols.hpp"
#include "udp_offload/receiver_registers.hpp"

namespace nanet {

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

}  // namespace nanet
