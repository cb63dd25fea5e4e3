// MTP's constants and our primitives' ids, in plain integers, which the host's software shares.
#pragma once

#include "trigger/constants.hpp"

namespace nanet {
namespace mtp {

constexpr unsigned kSource = 0x1C;
constexpr unsigned kMaxPrimitives = 255;

// The bits of an id.
constexpr int kRingsBit = 0;      ///< three bits
constexpr int kElectronsBit = 4;  ///< three bits
constexpr int kCutBit = 8;        ///< the ring finder saw only 64 of the hits
constexpr int kFlaggedBit = 9;    ///< the event has a flag
constexpr int kPrimitiveBit = 14;

/// Where the menu's lines are. Only six bits are free, since bit 15 would make it a calibration primitive. So
/// each of the last two lines, while it is enabled, takes the top bit of a count, which then stops at 3.
constexpr int kLineBits[] = {10, 11, 12, 13, 3, 7, kElectronsBit + 2, kRingsBit + 2};

/// `fired` and `enabled` are masks of lines.
constexpr unsigned id_of(unsigned rings, unsigned electrons, bool cut, bool flagged, unsigned fired,
                         unsigned enabled) {
  if ((enabled >> 6 & 1) != 0 && electrons > 3) electrons = 3;
  if ((enabled >> 7 & 1) != 0 && rings > 3) rings = 3;
  unsigned id = 1U << kPrimitiveBit | rings << kRingsBit | electrons << kElectronsBit |
                static_cast<unsigned>(cut) << kCutBit | static_cast<unsigned>(flagged) << kFlaggedBit;
  for (unsigned line = 0; line < menu::kLines; ++line)
    id |= ((fired & enabled) >> line & 1) << kLineBits[line];
  return id;
}

/// Data that leap further ahead than this many frames, 1.6 ms, leave those between unsent.
constexpr unsigned kLongestLull = 256;

}  // namespace mtp
}  // namespace nanet
