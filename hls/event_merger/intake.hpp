// The way into one board's queue.
#pragma once

#include <hls_stream.h>

#include "common/fragment.hpp"
#include "event_merger/instant.hpp"
#include "event_merger/registers.hpp"

namespace nanet {
namespace merger {

/// Words of the fragment stream that one board's queue holds.
constexpr unsigned kQueueWords = 4096;

/// The fill level that cuts a time-out short. The rest is room for what comes while the merger reacts.
constexpr unsigned kCrowdedWords = kQueueWords - 256;

/// A word of the fragment stream without its channels, which wait in a queue of their own.
struct Entry {
  Instant time;
  ap_uint<4> hits;
  bool last;
  bool horizon;
};

/// Queues one board's words. What passes is in time order, whatever the board sent.
struct Intake {
  Instant mark = 0;  ///< the board's last word
  bool has_mark = false;
  bool was_heard = false;
  IntakeCounters counts = {0, {0, 0}};

  void step(hls::stream<FragmentWord>& in, hls::stream<Entry>& entries, hls::stream<ap_uint<128>>& channels,
            unsigned board, const BoardMask& enabled, const BoardMask& heard, bool& crowded,
            IntakeCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    crowded = entries.size() >= kCrowdedWords;

    // A board that the sorter has given up on may come back with any time at all.
    if (was_heard && !heard[board]) has_mark = false;
    was_heard = heard[board];

    FragmentWord word;
    if (!in.read_nb(word)) return;
    const Instant time = instant(word.timestamp, word.fine);

    // A horizon is always believed, so that one wrong time does not shut the board out.
    const bool disabled = !enabled[board];
    const bool unordered = has_mark && !word.horizon && behind(time, mark);
    if (!disabled && !unordered) {
      const ap_uint<4> hits = word.horizon ? ap_uint<4>(0) : at_most_eight(word.hits);
      entries.write({time, hits, word.last, word.horizon});
      if (hits != 0) channels.write(word.channels);
      mark = time;
      has_mark = true;
    }

    if (word.horizon || !word.last) return;
    ++counts.fragments;
    if (disabled) ++counts.dropped.disabled_fragment;
    if (!disabled && unordered) ++counts.dropped.unordered_fragment;
  }

  static ap_uint<4> at_most_eight(const ap_uint<4>& hits) {
    return hits > kHitsPerWord ? ap_uint<4>(kHitsPerWord) : hits;
  }
};

}  // namespace merger
}  // namespace nanet
