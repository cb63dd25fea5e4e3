// Is a packet new?
#pragma once

#include <hls_stream.h>

#include "common/burst.hpp"
#include "common/fragment.hpp"
#include "decompressor/counters.hpp"
#include "decompressor/packet_checker.hpp"

namespace nanet {
namespace mgp {

enum class Fate : unsigned char {
  kMalformed,
  kNext,
  kAfterGap,
  kRestart,  ///< the board's clock began again
  kReordered,
  kRepeated,
  kUndecided,  ///< a repeat or a restart: the next packet tells
};

struct Verdict {
  Fate fate;
  bool confirms;  ///< the undecided packet before this one was a restart
  bool has_body;
  Timestamp base;
  Timestamp horizon;
};

/// Follows a board's sequence numbers, decides each packet's fate and counts it.
///
/// A number that is not ahead is a repeat or a restart. If the horizon has moved on it is a restart. If not,
/// only the packet after it can show that the board has set back its clock as well.
struct SequenceTracker {
  static constexpr unsigned kMemory = 32;         ///< packets
  static constexpr unsigned kPauseClocks = 4096;  ///< four packets' time

  Epoch known_epoch = 0;
  bool started = false;
  bool has_horizon = false;  ///< outlasts the epoch, in case old packets are still on their way to the merger
  Sequence newest = 0;
  Timestamp horizon = 0;      ///< of the newest packet
  ap_uint<kMemory> seen = 0;  ///< bit n: packet newest - n has come
  Sequence successor = 0;     ///< of the last packet
  ap_uint<5> stale_run = 0;   ///< packets in sequence, all from before the memory
  bool undecided = false;     ///< the last packet
  ap_uint<13> quiet = 0;      ///< clocks since the last packet, up to kPauseClocks
  DecompressorCounters counts = {0, 0, 0, 0, 0, {0, 0, 0, 0, 0, 0}};

  void step(hls::stream<CheckedPacket>& packets, hls::stream<Verdict>& verdicts, const Epoch& epoch,
            DecompressorCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    const bool paused = quiet >= kPauseClocks;
    const bool new_epoch = epoch != known_epoch;
    known_epoch = epoch;

    CheckedPacket packet;
    if (new_epoch || !packets.read_nb(packet)) {
      if (new_epoch) started = false;
      if (!paused) ++quiet;
      if (!undecided || !(paused || new_epoch)) return;
      packet = {Fault::kAbsent, false, 0, 0, 0};
    } else {
      quiet = 0;
    }

    Verdict verdict = {Fate::kMalformed, false, packet.has_body, packet.base, packet.horizon};
    if (packet.fault == Fault::kNone) track(packet, paused, verdict);
    verdicts.write(verdict);

    const Fate fate = verdict.fate;
    const bool passes = fate != Fate::kMalformed && fate != Fate::kRepeated && fate != Fate::kUndecided;
    counts.packets += ap_uint<2>(passes) + ap_uint<2>(verdict.confirms);
    counts.dropped.repeated +=
        ap_uint<2>(fate == Fate::kRepeated) + ap_uint<2>(undecided && !verdict.confirms);
    undecided = fate == Fate::kUndecided;
    if (fate == Fate::kReordered) ++counts.reordered;
    if (packet.fault == Fault::kLength) ++counts.dropped.bad_length;
    if (packet.fault == Fault::kSource) ++counts.dropped.wrong_source;
    if (packet.fault == Fault::kVersion) ++counts.dropped.wrong_version;
    if (packet.fault == Fault::kBoard) ++counts.dropped.wrong_board;
    if (packet.fault == Fault::kFragments) ++counts.dropped.bad_fragments;
  }

  void track(const CheckedPacket& packet, bool paused, Verdict& verdict) {
    const Sequence age = newest - packet.sequence;
    const Sequence advance = packet.sequence - newest;
    const bool ahead = ap_int<16>(age) < 0;
    const bool is_first = packet.sequence == 0;
    const bool follows = packet.sequence == successor;
    successor = packet.sequence + 1;

    const bool behind = started && !ahead && !before(horizon, packet.horizon);
    verdict.confirms = undecided && follows && !(ahead && advance == 1);
    const bool old = behind && !verdict.confirms;
    const bool remembered = age < kMemory;
    const bool long_run = follows && stale_run == kMemory - 1;
    stale_run = old && !remembered && follows ? ap_uint<5>(stale_run + 1) : ap_uint<5>(0);

    if (old) {
      const ap_uint<kMemory> mark = ap_uint<kMemory>(1) << ap_uint<5>(age);
      const bool straggler = remembered && (seen & mark) == 0;
      const bool may_restart = remembered ? is_first && paused : is_first || paused || long_run;
      verdict.fate = straggler ? Fate::kReordered : may_restart ? Fate::kUndecided : Fate::kRepeated;
      if (remembered) seen |= mark;
      return;
    }

    const bool near = started && advance < kMemory;
    const bool renumbered = started && (verdict.confirms || !ahead || (is_first && !near));
    const bool gap = started && !renumbered && advance != 1;
    const bool set_back = has_horizon && !verdict.confirms &&
                          (paused || renumbered || !started ? before(packet.horizon, horizon)
                                                            : before(packet.horizon + kLeapClocks, horizon));
    verdict.fate = set_back ? Fate::kRestart : gap ? Fate::kAfterGap : Fate::kNext;
    if (renumbered) ++counts.restarts;
    if (gap) {
      ++counts.gaps;
      counts.skipped += Sequence(advance - 1);
    }
    const ap_uint<kMemory> afresh = verdict.confirms ? 3 : 1;
    seen = near && !renumbered ? ap_uint<kMemory>(seen << ap_uint<5>(advance) | 1) : afresh;
    started = has_horizon = true;
    newest = packet.sequence;
    horizon = packet.horizon;
  }
};

/// Holds an undecided verdict back until the next one settles it.
struct VerdictSettler {
  Verdict held = {Fate::kMalformed, false, false, 0, 0};
  bool holding = false;

  void step(hls::stream<Verdict>& in, hls::stream<Verdict>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    Verdict next;
    const bool has_next = in.read_nb(next);
    if (holding && held.fate == Fate::kUndecided) {
      if (!has_next) return;
      held.fate = next.confirms ? Fate::kRestart : Fate::kRepeated;
    }
    if (holding) out.write(held);
    holding = has_next;
    if (has_next) held = next;
  }
};

}  // namespace mgp
}  // namespace nanet
