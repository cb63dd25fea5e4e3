// The receiving side of a link: Ethernet frames in, good whole datagrams out.
#pragma once

#include <hls_stream.h>

#include "common/packet_buffer.hpp"
#include "common/types.hpp"
#include "udp_offload/udp_receiver.hpp"

namespace nanet {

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
