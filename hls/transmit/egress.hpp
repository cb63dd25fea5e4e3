// From one port of the router to one link: packets in, payload beats out.
#pragma once

#include <hls_stream.h>

#include "transmit/messages.hpp"

namespace nanet {
namespace transmit {

constexpr unsigned kLaneBytes = 8;
constexpr unsigned kLanes = kLineBytes / kLaneBytes;

/// Where a line's payload ends.
struct LineEnd {
  ap_uint<2> lane;
  ap_uint<4> bytes;  ///< in that lane: 1 to 8, or 0 for an empty payload
};

struct QueuedLine {
  Line data;
  UdpPort port;
  LineEnd end;
  bool last;
};

/// Keeps what the link needs of a packet's header.
struct Intake {
  bool in_packet = false;
  UdpPort port = 0;
  LineEnd end = {};

  void step(hls::stream<apenet::Flit>& in, hls::stream<QueuedLine>& queue) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    if (in.empty()) return;
    const apenet::Flit flit = in.read();
    if (!in_packet) {
      const ap_uint<5> last_byte = flit.header.bytes - 1;
      port = flit.header.address;
      end = {last_byte / kLaneBytes, last_byte % kLaneBytes + 1};
      if (flit.header.bytes == 0) end = {0, 0};
    }
    in_packet = !flit.last;
    queue.write({flit.data, port, flit.last ? end : LineEnd{kLanes - 1, kLaneBytes}, flit.last});
  }
};

/// A beat a clock, with no bubble between lines or payloads.
struct Narrower {
  QueuedLine line = {};
  bool has_line = false;
  ap_uint<2> lane = 0;
  LineCount lines_taken = 0;

  void step(hls::stream<QueuedLine>& queue, hls::stream<PayloadBeat>& out, LineCount& freed) {
#pragma HLS PIPELINE II = 1 style = flp
    freed = lines_taken;
    if (has_line) {
      const bool ends = lane == line.end.lane;
      out.write(beat(ends));
      has_line = !ends;
      ++lane;
    }
    if (has_line || queue.empty()) return;
    line = queue.read();
    has_line = true;
    lane = 0;
    ++lines_taken;
  }

 private:
  PayloadBeat beat(bool ends) const {
    PayloadBeat beat = {0, 0, ends && line.last, line.port};
    for (unsigned i = 0; i < kLanes; ++i) {
      if (lane == i) beat.data = line.data(8 * kLaneBytes * (i + 1) - 1, 8 * kLaneBytes * i);
    }
    for (unsigned byte = 0; byte < kLaneBytes; ++byte) {
      const bool kept = !ends || byte < line.end.bytes;
      beat.keep[byte] = kept;
      if (!kept) beat.data(8 * byte + 7, 8 * byte) = 0;
    }
    return beat;
  }
};

/// `freed` counts the lines that have left its queue. A sender that keeps within that room is never stalled.
struct Egress {
  Intake intake;
  Narrower narrower;
  hls::stream<QueuedLine> queue;

  void step(hls::stream<apenet::Flit>& in, hls::stream<PayloadBeat>& out, LineCount& freed) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = queue depth = kQueueLines
    intake.step(in, queue);
    narrower.step(queue, out, freed);
  }
};

}  // namespace transmit
}  // namespace nanet
