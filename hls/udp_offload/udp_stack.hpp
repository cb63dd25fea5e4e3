// The protocol manager of one link: Ethernet, ARP, IPv4, ping and UDP, both ways.
#pragma once

#include <hls_stream.h>

#include "common/packet_buffer.hpp"
#include "common/types.hpp"
#include "udp_offload/stack_registers.hpp"

namespace nanet {

template <bool AnswersPing>
struct UdpStack {
  void step(hls::stream<Beat>& frames_in, hls::stream<Tentative<PayloadBeat>>& payloads_out,
            hls::stream<PayloadBeat>& payloads_in, hls::stream<Beat>& frames_out,
            const UdpStackSettings& settings, UdpStackCounters& counters);
};

}  // namespace nanet
