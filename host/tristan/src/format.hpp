// TRISTAN's datagrams. Everything is little-endian.
#pragma once

#include "nanet_tristan.h"
#include "nic/system.hpp"

namespace tristan {

using libnanet::refuse;
using libnanet::nic::LargeMemory;
using libnanet::nic::load;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

/// Bits 0 to 15 are the id, then come the channel (16), the energy (24) and the flags (8).
/// In the second word are the class (8), the multiplicity (8) and the time (48).
struct Event {
  uint64_t low, high;

  static Event of(uint64_t id, uint64_t channel, uint64_t energy, uint64_t histogram, uint64_t multiplicity,
                  uint64_t time) {
    return {(id & 0xFFFF) | channel << 16 | energy << 32, histogram | multiplicity << 8 | time << 16};
  }

  uint16_t id() const { return static_cast<uint16_t>(low); }
  uint32_t channel() const { return low >> 16 & 0xFFFF; }
  /// The energy's top 15 bits.
  uint32_t bin() const { return low >> (32 + 9) & (NANET_TRISTAN_BINS - 1); }
  uint32_t histogram() const { return high & 0xFF; }
};
static_assert(sizeof(Event) == NANET_TRISTAN_EVENT_BYTES);

/// It has an event's id and channel, a sub-counter, and three auxiliary bytes.
constexpr size_t kWaveformHeadBytes = 8;
constexpr size_t kSampleBytes = 2;

struct Detector : nanet_tristan_detector {
  explicit Detector(const nanet_tristan_detector& given) : nanet_tristan_detector(given) {
    if (mode > NANET_TRISTAN_HISTOGRAM) refuse(NANET_BAD_ARGUMENT, mode, " is not a nanet_tristan_mode");
    if (tiles < 1 || tiles > NANET_TRISTAN_MAX_TILES)
      refuse(NANET_BAD_ARGUMENT, "there are 1 to ", NANET_TRISTAN_MAX_TILES, " tiles, not ", tiles);
    if (histograms < NANET_TRISTAN_MIN_HISTOGRAMS || histograms > NANET_TRISTAN_MAX_HISTOGRAMS) {
      refuse(NANET_BAD_ARGUMENT, "a channel has ", NANET_TRISTAN_MIN_HISTOGRAMS, " to ",
             NANET_TRISTAN_MAX_HISTOGRAMS, " histograms, not ", histograms);
    }
  }

  uint32_t channels() const { return tiles * NANET_TRISTAN_CHANNELS_IN_TILE; }
  bool has_samples() const { return mode == NANET_TRISTAN_WAVEFORM || mode == NANET_TRISTAN_LIST_WAVE; }
  /// Before a datagram's samples.
  size_t head_bytes() const { return mode == NANET_TRISTAN_WAVEFORM ? kWaveformHeadBytes : sizeof(Event); }
};

/// So that no page is first touched under traffic. It stays in memory if the process may lock so much.
inline void bring_in(const LargeMemory& memory) {
  constexpr size_t kPageBytes = 4096;
  if (mlock(memory.start(), memory.bytes()) == 0) return;
  for (size_t offset = 0; offset < memory.bytes(); offset += kPageBytes) memory.start()[offset] = 0;
}

}  // namespace tristan
