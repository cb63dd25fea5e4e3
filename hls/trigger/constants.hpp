// The menu's sizes and rules, in plain integers, which the host's software shares.
#pragma once

namespace nanet {
namespace menu {

constexpr unsigned kLines = 8;

/// The values of a line's `rules.flagged`.
constexpr unsigned kCutFlagged = 0, kRejectFlagged = 1, kAcceptFlagged = 2, kOnlyFlagged = 3;

constexpr bool matches(unsigned rule, bool flagged, bool in_ranges) {
  return flagged ? rule == kAcceptFlagged || (rule != kRejectFlagged && in_ranges)
                 : rule != kOnlyFlagged && in_ranges;
}

}  // namespace menu
}  // namespace nanet
