// Is a packet new?
#pragma once

#include <hls_stream.h>

#include "common/burst.hpp"
#include "decompressor/counters.hpp"
#include "decompressor/packet_checker.hpp"

namespace nanet {
namespace mgp {

struct Verdict {
  bool use_body;
  bool use_horizon;
  bool has_body;
  Timestamp base;
  Timestamp horizon;
};

/// Follows a board's sequence numbers, decides each packet's fate and counts it.
///
/// A number that is not ahead is a repeat or a restart. The horizon tells which: a repeat's has not moved on.
struct SequenceTracker {
  static constexpr unsigned kMemory = 32;  ///< packets

  Epoch known_epoch = 0;
  bool started = false;
  Sequence newest = 0;
  Timestamp horizon = 0;      ///< of the newest packet
  ap_uint<kMemory> seen = 0;  ///< bit n: packet newest - n has come
  bool after_stale = false;   ///< the last packet was from before the memory
  Sequence successor = 0;     ///< of the last packet
  DecompressorCounters counts = {0, 0, 0, 0, 0, {0, 0, 0, 0, 0, 0}};

  void step(hls::stream<CheckedPacket>& packets, hls::stream<Verdict>& verdicts, const Epoch& epoch,
            DecompressorCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    if (epoch != known_epoch) started = false;
    known_epoch = epoch;
    CheckedPacket packet;
    if (!packets.read_nb(packet)) return;

    Verdict verdict = {false, false, packet.has_body, packet.base, packet.horizon};
    if (packet.fault == Fault::kNone) track(packet, verdict);
    verdicts.write(verdict);

    if (verdict.use_body) ++counts.packets;
    if (packet.fault == Fault::kLength) ++counts.dropped.bad_length;
    if (packet.fault == Fault::kSource) ++counts.dropped.wrong_source;
    if (packet.fault == Fault::kVersion) ++counts.dropped.wrong_version;
    if (packet.fault == Fault::kBoard) ++counts.dropped.wrong_board;
    if (packet.fault == Fault::kFragments) ++counts.dropped.bad_fragments;
  }

  void track(const CheckedPacket& packet, Verdict& verdict) {
    const Sequence age = newest - packet.sequence;
    const Sequence advance = packet.sequence - newest;
    const bool ahead = ap_int<16>(age) < 0;
    const bool time_moved_on = ap_int<32>(horizon - packet.horizon) < 0;
    const bool old = started && !ahead && !time_moved_on;
    const bool remembered = old && age < kMemory;

    // Two stale packets in sequence are a board that has restarted its clock as well as its numbering.
    const bool stale = old && !remembered && !(after_stale && packet.sequence == successor);
    after_stale = stale;
    successor = packet.sequence + 1;

    const ap_uint<kMemory> mark = ap_uint<kMemory>(1) << ap_uint<5>(age);
    const bool repeated = stale || (remembered && (seen & mark) != 0);
    verdict.use_body = !repeated;
    verdict.use_horizon = !stale && !remembered;

    if (repeated) ++counts.dropped.repeated;
    if (remembered && !repeated) ++counts.reordered;
    if (remembered) seen |= mark;
    if (!verdict.use_horizon) return;

    const bool near = started && advance < kMemory;
    const bool restart = started && (!ahead || (packet.sequence == 0 && !near));
    if (restart) ++counts.restarts;
    if (started && !restart && advance != 1) {
      ++counts.gaps;
      counts.skipped += Sequence(advance - 1);
    }
    seen = near && !restart ? ap_uint<kMemory>(seen << ap_uint<5>(advance) | 1) : ap_uint<kMemory>(1);
    started = true;
    newest = packet.sequence;
    horizon = packet.horizon;
  }
};

}  // namespace mgp
}  // namespace nanet
