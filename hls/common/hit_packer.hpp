// Closes the gaps in a list of hits.
#pragma once

#include "common/m2egp.hpp"

namespace nanet {

/// Part of a list of hits.
struct HitWord {
  ap_uint<128> channels;  ///< 16 bits each, the first in the low bits; lanes past `hits` are zero
  ap_uint<4> hits;        ///< 0 to 8
  bool last;              ///< the list ends here
};

/// Turns words of any number of hits into words that are full, but for the last of each list. It is a part
/// for a kernel, which adds at most one word a clock.
class HitPacker {
 public:
  /// The list's last word did not fit. Add end_of_list() before the next list starts.
  bool spilled() const { return spilled_; }
  static HitWord end_of_list() { return {0, 0, true}; }

  /// Returns whether `packed` is complete.
  bool add(const HitWord& word, HitWord& packed) {
    const ap_uint<7> position = ap_uint<7>(waiting_) << 4;
    const ap_uint<256> placed = ap_uint<256>(word.channels) << position;
    const ap_uint<4> total = waiting_ + word.hits;
    const bool full = total >= kHitsPerWord;

    spilled_ = word.last && total > kHitsPerWord;
    packed.channels = held_ | ap_uint<128>(placed);
    packed.hits = full ? ap_uint<4>(kHitsPerWord) : total;
    packed.last = word.last && !spilled_;

    const bool complete = full || word.last;
    held_ = complete ? ap_uint<128>(placed >> 128) : packed.channels;
    waiting_ = packed.last ? ap_uint<3>(0) : ap_uint<3>(total);
    return complete;
  }

 private:
  ap_uint<128> held_ = 0;
  ap_uint<3> waiting_ = 0;
  bool spilled_ = false;
};

}  // namespace nanet
