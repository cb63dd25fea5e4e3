// The transmitter's last stage: gives a reply the VLAN tags of its request.
#pragma once

#include "udp_offload/messages.hpp"

namespace nanet {
namespace udp_stack {

// A tag is half a beat, and follows the MAC addresses. With a, b, c... for the halves of the untagged frame:
//
//   beat       0     1         2         3
//   no tag     a b   c d       e f       g h
//   one tag    a b   c tag     d e       f g
//   two tags   a b   c outer   inner d   e f
//
// A frame may grow by a beat, so it needs an empty one behind it.
struct VlanTagger {
  /// Where a half comes from: its own place, one or two halves back, or a tag. Kept in two bits, because it
  /// steers wide multiplexers.
  enum Source { kOwn, kOneBack, kTwoBack, kTag };

  struct Half {
    ap_uint<32> data;
    ap_uint<4> keep;
  };

  ap_uint<2> low_source = kOwn;
  ap_uint<2> high_source = kOwn;
  Half previous_low = {0, 0};
  Half previous_high = {0, 0};
  bool in_frame = false;
  bool spilled = false;

  /// One clock. A beat that keeps nothing is none, both in and out.
  Beat advance(const StoredWord& beat, const VlanTags& tags) {
    const Half own_low = {beat.data, beat.keep};
    const Half own_high = {beat.data >> 32, beat.keep >> 4};
    const Half low = low_source == kOwn       ? own_low
                     : low_source == kOneBack ? previous_high
                     : low_source == kTwoBack ? previous_low
                                              : tag(tags, 1);
    const Half high = high_source == kOwn       ? own_high
                      : high_source == kOneBack ? own_low
                      : high_source == kTwoBack ? previous_high
                                                : tag(tags, 0);
    const bool spills = high_source == kTwoBack || (high_source == kOneBack && own_high.keep[0]);
    const bool last = spilled || (beat.last && !spills);

    spilled = beat.last && spills;
    previous_low = own_low;
    previous_high = own_high;
    choose_sources(tags.count, beat.keep[0] && !in_frame, last);
    in_frame = beat.keep[0] && !beat.last;
    return {ap_uint<64>(high.data) << 32 | low.data, ap_uint<8>(high.keep) << 4 | low.keep, last, false};
  }

 private:
  static Half tag(const VlanTags& tags, int index) {
    const ap_uint<32> in_order = ap_uint<32>(tags.types[index]) << 16 | tags.controls[index];
    return {big_endian<4>(in_order, 0), 0xF};
  }

  void choose_sources(ap_uint<2> tags, bool first, bool last) {
    if (last) {
      low_source = kOwn;
      high_source = kOwn;
    } else if (first && tags != 0) {
      high_source = kTag;
    } else if (high_source == kTag) {
      low_source = tags == 1 ? kOneBack : kTag;
      high_source = tags == 1 ? kOneBack : kTwoBack;
    } else if (low_source == kTag) {
      low_source = kTwoBack;
    }
  }
};

}  // namespace udp_stack
}  // namespace nanet
