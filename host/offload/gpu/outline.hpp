// All that the CPU's share of the merge needs to know of a sound datagram. CPU and GPU make it alike.
#pragma once

#include "formats.hpp"
#include "nanet.h"

namespace offload::gpu {

/// Fragments that follow one another in a packet's body.
struct Stretch {
  unsigned place, words, fragments, card_words;
  Instant first, last;
  bool disordered;
};

NANET_SHARED Stretch walk(const uint8_t* body, unsigned words, uint32_t base, unsigned place,
                          unsigned most_fragments) {
  Stretch found = {place, 0, 0, 0, 0, 0, false};
  for (; found.fragments < most_fragments && place + found.words < words; ++found.fragments) {
    const FragmentHeader fragment = {load<uint32_t>(body + size_t{4} * (place + found.words))};
    const Instant time = instant(base) + fragment.after_base();
    found.disordered |= found.fragments != 0 && earlier(time, found.last);
    if (found.fragments == 0) found.first = time;
    found.last = time;
    found.words += fragment.words();
    found.card_words += fragment.card_words();
  }
  return found;
}

/// It begins as its record does, so a list of them passes for a raw buffer.
struct Outline {
  nanet_datagram datagram;
  uint8_t payload[mgp::kHeaderBytes + 8];  ///< as far as the sequence rule reads
  uint32_t start;                          ///< of the record
  Stretch whole;

  static const Outline& with_payload(const uint8_t* payload) {
    return *reinterpret_cast<const Outline*>(payload - offsetof(Outline, payload));
  }

  uint32_t body_offset() const { return start + sizeof datagram + mgp::kHeaderBytes; }
};

/// Reads nothing outside the buffer, whatever that holds.
NANET_SHARED Outline outline_of(const uint8_t* buffer, uint32_t buffer_bytes, uint32_t start) {
  Outline outline = {};
  outline.start = start;
  const uint64_t payload_at = uint64_t{start} + sizeof(nanet_datagram);
  if (start % NANET_ALIGNMENT != 0 || payload_at > buffer_bytes) return outline;
  outline.datagram = load<nanet_datagram>(buffer + start);
  const unsigned bytes = outline.datagram.bytes;
  if (payload_at + bytes > buffer_bytes || bytes < mgp::kHeaderBytes) return outline;
  const uint8_t* payload = buffer + payload_at;
  memcpy(outline.payload, payload, least<size_t>(bytes, sizeof outline.payload));
  outline.whole = walk(payload + mgp::kHeaderBytes, (bytes - mgp::kHeaderBytes) / 4, Packet::base_of(payload),
                       0, Packet::fragments_of(payload));
  return outline;
}

}  // namespace offload::gpu
