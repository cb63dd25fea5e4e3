// What the event merger is told, beside the settings of event_merger.rdl.
#pragma once

#include <type_traits>

#include "common/types.hpp"
#include "event_merger/event_merger.rdl.hpp"

namespace nanet {

using BoardMask = ap_uint<kBoards>;  ///< bit b is board b
static_assert(std::is_same<decltype(EventMergerSettings::enabled), BoardMask>::value &&
                  std::extent<decltype(EventMergerSettings::intake)>::value == kBoards,
              "event_merger.rdl is for another number of boards");

using PacketCount =
    ap_uint<12>;  ///< wraps, but counts further than a decoder and the merger can hold packets

/// A channel's low bits. A board's channels have consecutive numbers, so these tell them apart.
using BoardChannel = ap_uint<bits_for(kChannelsPerBoard - 1)>;

/// A write to one board's mask.
struct MaskBit {
  BoardChannel channel;
  bool masked;
};

}  // namespace nanet
