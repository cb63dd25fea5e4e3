// The way into one board's queue.
#pragma once

#include <hls_stream.h>

#include "common/fragment.hpp"
#include "event_merger/channel_mask.hpp"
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

/// Queues one board's words, moved by its offset and without its masked hits. What passes is in time order,
/// whatever the board sent. Order is judged in the board's own time, which keeps the offset and the mask out
/// of that feedback loop.
struct Intake {
  ChannelMask mask;
  Instant mark = 0;  ///< the board's last word
  bool has_mark = false;
  bool was_heard = false;
  bool kept_any = false;  ///< of this fragment's hits so far
  bool masked_any = false;
  IntakeCounters counts = {0, {0, 0, 0, 0}};

  void step(hls::stream<FragmentWord>& in, hls::stream<MaskBit>& mask_bits, hls::stream<Entry>& entries,
            hls::stream<ap_uint<128>>& channels, unsigned board, const BoardMask& enabled,
            const IntakeSettings& settings, const BoardMask& heard, bool& crowded, IntakeCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    crowded = entries.size() >= kCrowdedWords;

    // A board that the sorter has given up on may come back with any time at all.
    if (was_heard && !heard[board]) has_mark = false;
    was_heard = heard[board];

    MaskBit bit;
    if (mask_bits.read_nb(bit)) mask.set(bit);

    FragmentWord word;
    if (!in.read_nb(word)) return;
    const Instant time = instant(word.timestamp, word.fine);

    // A horizon is always believed, so that one wrong time does not shut the board out.
    const bool disabled = !enabled[board];
    const bool unordered = has_mark && !word.horizon && behind(time, mark);
    const bool accepted = !disabled && !unordered;
    if (accepted) {
      mark = time;
      has_mark = true;
    }

    // A word with nothing left must not open an event, but it still shows how far the board has come, so it
    // goes on as a horizon. The exception is the last word of a fragment that has not been emptied.
    const Sifted sifted = mask.sift(word);
    const bool kept = kept_any || sifted.kept != 0;
    const bool masked = masked_any || sifted.masked != 0;
    const bool emptied = masked && !kept;
    const bool horizon = word.horizon || (word.last ? emptied : sifted.kept == 0);
    kept_any = kept && !word.last;
    masked_any = masked && !word.last;
    if (accepted) {
      entries.write({Instant(time + settings.offset), sifted.kept, word.last, horizon});
      if (sifted.kept != 0) channels.write(sifted.channels);
    }
    counts.dropped.masked_hit += accepted ? sifted.masked : ap_uint<4>(0);

    if (word.horizon || !word.last) return;
    ++counts.fragments;
    if (disabled) ++counts.dropped.disabled_fragment;
    if (!disabled && unordered) ++counts.dropped.unordered_fragment;
    if (accepted && emptied) ++counts.dropped.masked_fragment;
  }
};

}  // namespace merger
}  // namespace nanet
