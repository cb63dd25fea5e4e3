// One board's MGP packets in, its fragment stream out.
#pragma once

#include <hls_stream.h>

#include "common/burst.hpp"
#include "common/fragment.hpp"
#include "decompressor/counters.hpp"
#include "decompressor/packet_checker.hpp"
#include "decompressor/sequence_tracker.hpp"
#include "decompressor/unpacker.hpp"

namespace nanet {

/// Only its last word shows whether a packet is sound, so its body waits in `bodies` for the verdict.
struct Decompressor {
  static constexpr unsigned kBufferedBeats = 2560;
  static constexpr unsigned kBufferedPackets = 512;
  static_assert(kBufferedBeats > 2 * mgp::kMaxBeats, "a packet that leaves and the next must fit");

  mgp::PacketChecker checker;
  mgp::ArrivalTimer timer;
  mgp::SequenceTracker tracker;
  mgp::PacketCounter counter;
  mgp::PacketReader reader;
  mgp::FragmentParser parser;
  mgp::ChannelWidener widener;

  hls::stream<mgp::BodyBeat> bodies;
  hls::stream<mgp::CheckedPacket> checked;
  hls::stream<mgp::Arrival> arrivals;
  hls::stream<mgp::JudgedPacket> findings;
  hls::stream<mgp::Verdict> verdicts;
  hls::stream<mgp::PacketWord> accepted;
  hls::stream<mgp::TimedWord> timed;

  void step(hls::stream<PayloadBeat>& in, hls::stream<FragmentWord>& out, unsigned board, const Epoch& epoch,
            DecompressorCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STABLE variable = board
#pragma HLS STREAM variable = bodies depth = kBufferedBeats
#pragma HLS STREAM variable = verdicts depth = kBufferedPackets
    checker.step(in, bodies, checked, board);
    timer.step(checked, arrivals, epoch);
    tracker.step(arrivals, findings);
    counter.step(findings, verdicts, counters);
    reader.step(verdicts, bodies, accepted);
    parser.step(accepted, timed);
    widener.step(timed, out, board);
  }
};

}  // namespace nanet
