// What the CPU's ring finder and the GPU's take from an event's header.
#pragma once

#include "ring_tables.hpp"

namespace offload {

/// Of an event with too many hits, those that are looked at are spread evenly.
NANET_SHARED unsigned thinned_place(unsigned kept, unsigned hits) {
  return hits <= kMaxRingHits ? kept : ((kept + 1) * hits - 1) / kMaxRingHits;
}

/// With no rings yet. It is filled in place: a copy would have to wait for each field to be written.
NANET_SHARED void start_record(nanet_ring_event& record, const EventHeader& header, uint32_t number,
                               uint32_t stamp) {
  record = {};
  record.event = number, record.timestamp = header.timestamp(), record.fine = header.fine();
  record.cut = header.hits() > kMaxRingHits, record.flags = header.flags(), record.stamp = stamp;
}

}  // namespace offload
