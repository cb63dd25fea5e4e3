// The transmit ring, and the copies of the payloads that it points to.
#pragma once

#include <cstring>
#include <deque>
#include <utility>

#include "memory.hpp"

namespace libnanet {

class Sender {
 public:
  explicit Sender(Card& card)
      : card_(card), mapping_(card, std::make_shared<Memory>(kRingBytes + kPayloadBytes, kPageSize), false) {}

  void start(PageTable& table) {
    address_ = table.enter(mapping_.pages());
    card_.post(field("transmit.ring"), address_);
    card_.post(field("transmit.ring_bits"), kRingBits);
    card_.post(posted_field_, 0);
    card_.post(field("transmit.run"), 1);
  }

  /// Takes as many as there is room for, and tells the card once.
  size_t offer(const nanet_message* messages, size_t count) {
    size_t taken = 0;
    while (taken < count && copy(messages[taken])) ++taken;
    if (taken) {
      __atomic_thread_fence(__ATOMIC_RELEASE);
      card_.post(posted_field_, totals_.records + waiting_.size());
    }
    return taken;
  }

  void complete(const nanet_completion& completion) {
    const nanet_footer& footer = completion.footer;
    if (footer.first != static_cast<uint32_t>(totals_.records) || footer.records > waiting_.size() ||
        footer.dropped > footer.records)
      card_.fail("the card wrote a sent event that does not match what was posted");
    for (uint32_t done = 0; done < footer.records; ++done) {
      totals_.bytes += waiting_.front().bytes;
      waiting_.pop_front();
    }
    ++totals_.completions;
    totals_.records += footer.records;
    totals_.dropped += footer.dropped;
    totals_.faults |= completion.faults | footer.reason;
  }

  size_t waiting() const { return waiting_.size(); }

  /// Those since the last call.
  void report_failures() {
    const uint64_t failed = totals_.dropped - std::exchange(reported_, totals_.dropped);
    if (!failed) return;
    const char* cause = totals_.faults & NANET_READ_FAILED      ? ": the memory refused a read"
                        : totals_.faults & NANET_UNMAPPED       ? ": an address had no page"
                        : totals_.faults & NANET_BAD_DESCRIPTOR ? ": the card found a descriptor wrong"
                                                                : "";
    refuse(NANET_NOT_SENT, failed, " message(s) could not be sent", cause);
  }

  nanet_totals totals() const {
    nanet_totals totals = totals_;
    totals.buffers = NANET_MAX_DESCRIPTORS;
    totals.free = static_cast<uint32_t>(NANET_MAX_DESCRIPTORS - waiting_.size());
    return totals;
  }

  const Memory& memory() const { return *mapping_.memory(); }
  const std::vector<uint64_t>& bus_addresses() const { return mapping_.bus_addresses(); }

 private:
  static constexpr nanet_page_size kPageSize = NANET_PAGE_2M;
  static constexpr unsigned kRingBits = 10;
  static_assert(1 << kRingBits == NANET_MAX_DESCRIPTORS);
  static constexpr size_t kRingBytes = NANET_MAX_DESCRIPTORS * sizeof(nanet_descriptor);
  static constexpr size_t kPayloadBytes = page_bytes_of(kPageSize) - kRingBytes;

  struct Copy {
    uint64_t position;  ///< in the payloads' ring, not wrapped
    size_t bytes;
  };

  bool copy(const nanet_message& message) {
    const size_t room = round_up(message.bytes, NANET_ALIGNMENT);
    const uint64_t position =
        end_ % kPayloadBytes + room > kPayloadBytes ? round_up(end_, kPayloadBytes) : end_;
    if (waiting_.size() == NANET_MAX_DESCRIPTORS) return false;
    if (!waiting_.empty() && position + room - waiting_.front().position > kPayloadBytes) return false;

    const size_t offset = kRingBytes + position % kPayloadBytes;
    if (message.bytes) std::memcpy(memory().start() + offset, message.payload, message.bytes);
    auto* ring = reinterpret_cast<nanet_descriptor*>(memory().start());
    ring[(totals_.records + waiting_.size()) % NANET_MAX_DESCRIPTORS] = {address_ + offset,
                                                                         static_cast<uint16_t>(message.bytes),
                                                                         message.port,
                                                                         static_cast<uint8_t>(message.link),
                                                                         {}};
    waiting_.push_back({position, message.bytes});
    end_ = position + room;
    return true;
  }

  Card& card_;
  Mapping mapping_;
  const Field& posted_field_ = field("transmit.posted");
  uint64_t address_ = 0;  ///< virtual
  std::deque<Copy> waiting_;
  uint64_t end_ = 0;
  uint64_t reported_ = 0;
  nanet_totals totals_{};
};

}  // namespace libnanet
