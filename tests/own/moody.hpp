// Kernels for all three sockets, which keep their contracts, or break them in the way that a setting chooses.
#pragma once

#include "decompressor/decompressor.hpp"
#include "moody.rdl.hpp"
#include "sockets/classifier.hpp"
#include "sockets/filter.hpp"

namespace nanet {

struct Ear {
  void step(hls::stream<PayloadBeat>& in, hls::stream<PayloadBeat>& out, const DecoderSettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    PayloadBeat beat;
    if (!settings.deaf && in.read_nb(beat)) out.write(beat);
  }
};

struct Delay {
  DecoderCounters counts = {};

  void step(hls::stream<FragmentWord>& in, hls::stream<FragmentWord>& out, const DecoderSettings& settings,
            DecoderCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    FragmentWord word;
    if (!in.read_nb(word)) return;
    word.timestamp += settings.delay;
    counts.fragments += word.last && !word.horizon && !word.blank;
    out.write(word);
  }
};

/// It reads MGP, and adds so many clocks to every time.
struct Decoder {
  Ear ear;
  Decompressor reader;
  Delay delay;
  hls::stream<PayloadBeat> heard;
  hls::stream<FragmentWord> read;

  void step(hls::stream<PayloadBeat>& in, hls::stream<FragmentWord>& out, unsigned board, const Epoch& epoch,
            DecompressorCounters& packets, const DecoderSettings& settings, DecoderCounters& counters) {
#pragma HLS DATAFLOW
    ear.step(in, heard, settings);
    reader.step(heard, read, board, epoch, packets);
    delay.step(read, out, settings, counters);
  }
};

struct Filter {
  enum Mood {
    kKeepsAll,
    kDropsSmall,
    kMirrors,
    kSilentlyDrops,
    kNeverReads,
    kCutsShort,
    kShiftsTime,
    kAddsAnswers,
    kMiscounts,
    kInventsChannels,
    kBabbles
  };

  bool in_event = false;
  bool small = false;
  bool owes_extra = false;
  unsigned hits_left = 0;
  FilterCounters counts = {};

  void step(hls::stream<EventWord>& in, hls::stream<EventWord>& out, const FilterSettings& settings,
            FilterCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counts.status.top_of_wide = settings.wide >> 32;
    counts.status.offsets = settings.offset[0] + settings.offset[1];
    counters = counts;
    const unsigned mood = settings.mood;
    EventWord word;
    if (owes_extra || mood == kBabbles) {
      if (mood == kBabbles) in.read_nb(word);
      out.write(dropped_event());
      owes_extra = false;
      return;
    }
    if (mood == kNeverReads || !in.read_nb(word)) return;

    const bool first = !in_event;
    in_event = !word.last;
    owes_extra = word.last && mood == kAddsAnswers;
    word.data = first ? header_for(word.data, settings) : hits_for(word.data, mood);
    if (mood == kCutsShort) word.last = true;
    const bool drops = small && (mood == kDropsSmall || mood == kSilentlyDrops);
    if (first ? !(drops && mood == kSilentlyDrops) : !drops && mood != kCutsShort)
      out.write(drops ? dropped_event() : word);
  }

 private:
  ap_uint<128> header_for(const ap_uint<128>& word, const FilterSettings& settings) {
    EventHeader header = m2egp::unpack(word);
    ++counts.events;
    hits_left = header.hits;
    small = header.hits < settings.min_hits;
    header.fine += settings.mood == kShiftsTime;
    header.board_hits[0] += settings.mood == kMiscounts;
    return m2egp::pack(header);
  }

  /// To mirror a channel is to count from the other end of its board.
  ap_uint<128> hits_for(ap_uint<128> word, unsigned mood) {
    const unsigned flip = mood == kMirrors ? kChannelsPerBoard - 1 : mood == kInventsChannels ? 0x8000 : 0;
    for (unsigned lane = 0; lane < kHitsPerWord; ++lane) {
      if (lane < hits_left) word ^= ap_uint<128>(flip) << 16 * lane;
    }
    hits_left -= kHitsPerWord;
    return word;
  }
};

/// Its first score is the number of rings, times the weight.
struct Classifier {
  enum Mood { kSound, kIgnoresEvents, kIgnoresRings, kSkipsOne, kRepeats };

  bool owes_extra = false;
  ClassifierCounters counts = {};

  void step(hls::stream<EventWord>& events, hls::stream<RingEvent>& rings, hls::stream<Scores>& scores,
            const ClassifierSettings& settings, ClassifierCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    const unsigned mood = settings.mood;
    if (owes_extra) {
      scores.write({});
      owes_extra = false;
      return;
    }
    EventWord word;
    RingEvent found = {};
    const bool event_ends = mood != kIgnoresEvents && events.read_nb(word) && word.last;
    if (!(mood == kIgnoresRings ? event_ends : rings.read_nb(found))) return;

    Scores answer;
    answer.of[0] = mood == kIgnoresRings ? 0U : found.count.to_uint() * settings.weight.to_uint();
    if (mood != kSkipsOne || counts.scored != 3) scores.write(answer);
    ++counts.scored;
    owes_extra = mood == kRepeats;
  }
};

}  // namespace nanet
