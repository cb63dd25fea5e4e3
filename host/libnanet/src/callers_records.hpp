// Buffers of events and of rings that a caller hands in. They are checked before anything acts on them.
#pragma once

#include <cstring>
#include <vector>

#include "common/constants.hpp"
#include "error.hpp"

namespace libnanet {

inline bool ends_burst(const nanet_buffer& buffer) {
  return buffer.reason == NANET_BURST || buffer.reason == NANET_STOPPING;
}

/// `unit_mm` is the card's.
inline void check_rings(const nanet_buffer& rings, double unit_mm) {
  if (rings.stream != NANET_RINGS || rings.faults || (rings.records && !rings.data) ||
      rings.bytes / sizeof(nanet_ring_event) < rings.records)
    refuse(NANET_BAD_ARGUMENT, "that is not a whole buffer of the ring stream");
  if (rings.unit_mm != 0 && rings.unit_mm != unit_mm) {
    refuse(NANET_BAD_ARGUMENT, "these rings count ", rings.unit_mm, " mm and the card's electron radii ",
           unit_mm, " mm; give both the same units.scale");
  }
}

inline nanet_ring_event ring_record(const nanet_buffer& rings, size_t place) {
  nanet_ring_event record;
  std::memcpy(&record, static_cast<const uint8_t*>(rings.data) + place * sizeof record, sizeof record);
  return record;
}

struct EventSummary {
  uint32_t timestamp;
  uint8_t fine, hits, flags;
};

/// With a null index, the data is an M2EGP file.
inline std::vector<EventSummary> summaries_of(const nanet_buffer& events) {
  namespace m2egp = nanet::m2egp;
  constexpr uint64_t kWordBytes = 16;
  if (events.stream != NANET_EVENTS || events.faults || (events.bytes && !events.data))
    refuse(NANET_BAD_ARGUMENT, "that is not a whole buffer of the event stream");
  std::vector<EventSummary> summaries;
  for (uint64_t end = 0; events.index ? summaries.size() < events.records : end < events.bytes;) {
    const uint64_t start = events.index ? events.index[summaries.size()] : end;
    const auto wrong = [&](const char* how) { refuse(NANET_BAD_ARGUMENT, "the event at byte ", start, how); };
    if (start + kWordBytes > events.bytes) wrong(" does not lie in its buffer");
    uint64_t header[2];
    std::memcpy(header, static_cast<const uint8_t*>(events.data) + start, sizeof header);
    const auto from = [&](int bit) { return header[bit / 64] >> bit % 64; };
    const unsigned marker = from(m2egp::kMarkerBit);
    if (marker != m2egp::kMarker && marker != m2egp::kMarkerWithValues) wrong(" has no M2EGP header");
    summaries.push_back(
        {static_cast<uint32_t>(from(m2egp::kTimestampBit)), static_cast<uint8_t>(from(m2egp::kFineBit)),
         static_cast<uint8_t>(from(m2egp::kHitsBit)), static_cast<uint8_t>(from(m2egp::kFlagsBit))});
    const uint64_t words = (summaries.back().hits + nanet::kHitsPerWord - 1) / nanet::kHitsPerWord;
    end = start + kWordBytes * (1 + (marker == m2egp::kMarkerWithValues ? 2 : 1) * words);
    if (end > events.bytes) wrong(" runs past its buffer's end");
  }
  return summaries;
}

}  // namespace libnanet
