// A caller's buffers are checked before they are read, so that a damaged one changes nothing.
#pragma once

#include <vector>

#include "callers_records.hpp"
#include "error.hpp"
#include "formats.hpp"

namespace offload {

using libnanet::ends_burst;
using libnanet::not_null;
using libnanet::refuse;

inline const uint8_t* bytes_of(const nanet_buffer& buffer) {
  return static_cast<const uint8_t*>(buffer.data);
}

inline void check_stream(const nanet_buffer& buffer, nanet_stream stream, const char* name) {
  if (buffer.stream != stream) refuse(NANET_BAD_ARGUMENT, "the buffer is not of the ", name, " stream");
  if (buffer.faults) refuse(NANET_BAD_ARGUMENT, "the buffer has faults: the card did not write all of it");
  if (buffer.bytes) not_null(buffer.data, "the buffer's data");
}

/// The two functions give a record's offset, and its datagram's size once the offset has been checked.
template <class Start, class Bytes>
void check_datagrams(const nanet_buffer& raw, const Start& start_of, const Bytes& bytes_in) {
  uint64_t end = 0;
  for (uint32_t record = 0; record < raw.records; ++record) {
    const uint64_t start = start_of(record), payload = start + sizeof(nanet_datagram);
    const auto wrong = [&](const char* how) {
      refuse(NANET_BAD_ARGUMENT, "the datagram at byte ", start, how);
    };
    if (start % NANET_ALIGNMENT || payload > raw.bytes) wrong(" does not lie in its buffer");
    if (start < end) wrong(" does not follow the one before");
    end = payload + bytes_in(record);
    if (end > raw.bytes) wrong(" runs past its buffer's end");
  }
}

inline void check_raw(const nanet_buffer& raw) {
  check_stream(raw, NANET_RAW, "raw");
  if (raw.records) not_null(raw.index, "the buffer's index");
  check_datagrams(
      raw, [&](uint32_t record) { return raw.index[record]; },
      [&](uint32_t record) { return load<nanet_datagram>(bytes_of(raw) + raw.index[record]).bytes; });
}

/// Returns where the event ends.
inline uint64_t check_event(const nanet_buffer& events, uint64_t start) {
  const auto wrong = [&](const char* how) { refuse(NANET_BAD_ARGUMENT, "the event at byte ", start, how); };
  if (start % kEventWordBytes || start + kEventWordBytes > events.bytes) wrong(" does not lie in its buffer");
  const auto header = load<EventHeader>(bytes_of(events) + start);
  if (!header.marked()) wrong(" has no M2EGP header");
  const uint64_t end = start + event_bytes(header.hits(), header.has_values());
  if (end > events.bytes) wrong(" runs past its buffer's end");
  return end;
}

/// The same buffer, with `made` as its index if it has none.
inline nanet_buffer checked_events(nanet_buffer events, std::vector<uint32_t>& made) {
  check_stream(events, NANET_EVENTS, "event");
  if (events.index) {
    for (uint32_t record = 0; record < events.records; ++record) check_event(events, events.index[record]);
    return events;
  }
  made.clear();
  for (uint64_t start = 0; start < events.bytes; start = check_event(events, start))
    made.push_back(static_cast<uint32_t>(start));
  events.index = made.data();
  events.records = static_cast<uint32_t>(made.size());
  return events;
}

/// What was made of a buffer keeps its reason and its stamps, and is no part of a CLOP.
inline nanet_buffer made_of(const nanet_buffer& source, nanet_stream stream) {
  nanet_buffer result = {};
  result.stream = stream;
  result.reason = source.reason;
  result.stamps = source.stamps;
  return result;
}

}  // namespace offload
