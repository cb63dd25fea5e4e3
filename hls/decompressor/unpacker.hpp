// From the accepted packets to the fragment stream.
#pragma once

#include <hls_stream.h>

#include "common/fragment.hpp"
#include "common/hit_packer.hpp"
#include "decompressor/sequence_tracker.hpp"

namespace nanet {
namespace mgp {

enum class Part : unsigned char { kBase, kBody, kHorizon };

struct PacketWord {
  Part part;
  Word data;
  m2egp::Flags flags;
  bool restart;
};

/// Empties the buffer, a word a clock. An accepted packet leaves as its base, its body and its horizon. What
/// is wrong with the sequence leaves as flags on the last horizon, said again.
struct PacketReader {
  enum class Next : unsigned char { kVerdict, kGapStart, kGapEnd, kRestart, kBeat, kSecondWord, kHorizon };

  Next next = Next::kVerdict;
  Verdict verdict = {Fate::kMalformed, false, 0, 0};
  bool use_body = false;
  bool base_is_later = false;  ///< than the last horizon
  Timestamp horizon = 0;       ///< the last one
  Word second = 0;
  bool last = false;

  void step(hls::stream<Verdict>& verdicts, hls::stream<BodyBeat>& bodies, hls::stream<PacketWord>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    const m2egp::Flags flags = verdict.fate == Fate::kReordered  ? m2egp::kReorderedPacket
                               : verdict.fate == Fate::kRepeated ? m2egp::kRepeatedPacket
                                                                 : 0U;
    if (next == Next::kVerdict) {
      Verdict fresh;
      if (!verdicts.read_nb(fresh)) return;
      verdict = fresh;
      use_body = verdict.fate != Fate::kMalformed && verdict.fate != Fate::kRepeated;
      if (use_body) out.write({Part::kBase, verdict.base, 0, false});
      next = verdict.fate == Fate::kAfterGap  ? Next::kGapStart
             : verdict.fate == Fate::kRestart ? Next::kRestart
                                              : body();
    } else if (next == Next::kGapStart) {
      out.write({Part::kHorizon, horizon, m2egp::kLostPacket, false});
      base_is_later = before(horizon, verdict.base);
      next = Next::kGapEnd;
    } else if (next == Next::kGapEnd) {
      // Packets that share a base say nothing by it, and the gap then lasts until this one's first word.
      if (base_is_later) out.write({Part::kHorizon, verdict.base, 0, false});
      next = body();
    } else if (next == Next::kRestart) {
      out.write({Part::kHorizon, verdict.base, 0, true});
      next = body();
    } else if (next == Next::kBeat) {
      BodyBeat beat;
      if (!bodies.read_nb(beat)) return;
      if (use_body) out.write({Part::kBody, beat.first, flags, false});
      second = beat.second;
      last = beat.last;
      next = use_body && beat.has_second ? Next::kSecondWord : after_beat();
    } else if (next == Next::kSecondWord) {
      out.write({Part::kBody, second, flags, false});
      next = after_beat();
    } else {
      if (use_body && flags == 0) horizon = verdict.horizon;
      if (verdict.fate != Fate::kMalformed) out.write({Part::kHorizon, horizon, flags, false});
      next = Next::kVerdict;
    }
  }

  Next body() const { return verdict.has_body ? Next::kBeat : Next::kHorizon; }
  Next after_beat() const { return last ? Next::kHorizon : Next::kBeat; }
};

/// One word of a fragment, or a horizon, with its full time.
struct TimedWord {
  Word channels;
  ap_uint<2> hits;
  Timestamp timestamp;
  FineTime fine;
  bool last;
  bool horizon;
  m2egp::Flags flags;
  bool restart;
};

/// Follows the fragments of well-formed packets.
struct FragmentParser {
  Timestamp base = 0;
  Timestamp timestamp = 0;
  FineTime fine = 0;
  ap_uint<8> hits_due = 0;

  void step(hls::stream<PacketWord>& in, hls::stream<TimedWord>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    PacketWord word;
    if (!in.read_nb(word)) return;

    if (word.part == Part::kBase) {
      base = word.data;
    } else if (word.part == Part::kHorizon) {
      out.write({0, 0, word.data, 0, true, true, word.flags, word.restart});
    } else if (hits_due == 0) {
      timestamp = base + clocks_after_base(word.data);
      fine = mgp::fine(word.data);
      hits_due = hits(word.data);
      if (hits_due == 0) out.write({0, 0, timestamp, fine, true, false, word.flags, false});
    } else {
      const bool last = hits_due <= kHitsPerWord;
      out.write({word.data, last ? ap_uint<2>(hits_due) : ap_uint<2>(kHitsPerWord), timestamp, fine, last,
                 false, word.flags, false});
      hits_due = hits_after(hits_due, 1);
    }
  }
};

/// Widens the board's 9-bit channels to the detector's, and regroups them from three a word to eight.
struct ChannelWidener {
  HitPacker packer;
  Timestamp timestamp = 0;
  FineTime fine = 0;
  m2egp::Flags flags = 0;

  void step(hls::stream<TimedWord>& in, hls::stream<FragmentWord>& out, unsigned board) {
#pragma HLS PIPELINE II = 1 style = flp
    HitWord hits = HitPacker::end_of_list();
    bool horizon = false;
    bool restart = false;
    if (!packer.spilled()) {
      TimedWord word;
      if (!in.read_nb(word)) return;
      hits = {widen(word, board), word.hits, word.last};
      timestamp = word.timestamp;
      fine = word.fine;
      flags = word.flags;
      horizon = word.horizon;
      restart = word.restart;
    }
    HitWord packed;
    if (packer.add(hits, packed))
      out.write({packed.channels, packed.hits, timestamp, fine, packed.last, horizon, flags, restart});
  }

  static ap_uint<16 * kHitsPerWord> widen(const TimedWord& word, unsigned board) {
    ap_uint<16 * kHitsPerWord> channels = 0;
    for (unsigned slot = 0; slot < kHitsPerWord; ++slot) {
      const Channel wide = Channel(kChannelsPerBoard * board) | channel(word.channels, slot);
      if (slot < word.hits) channels(16 * slot + 15, 16 * slot) = wide;
    }
    return channels;
  }
};

}  // namespace mgp
}  // namespace nanet
