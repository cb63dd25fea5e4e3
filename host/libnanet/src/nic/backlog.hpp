// The datagrams that one worker has taken, until the merge gets to them. One thread writes, and one reads.
#pragma once

#include "backend.hpp"

namespace libnanet::nic {

inline size_t record_bytes(size_t payload_bytes) {
  return sizeof(nanet_datagram) + (payload_bytes + NANET_ALIGNMENT - 1) / NANET_ALIGNMENT * NANET_ALIGNMENT;
}

/// As a record of the raw stream.
inline void write_record(const nanet_packet& packet, uint8_t* target) {
  const nanet_datagram header = {
      static_cast<uint16_t>(packet.bytes), packet.port, 0, {}, packet.stamp, packet.sender, {}};
  std::memset(target + record_bytes(packet.bytes) - NANET_ALIGNMENT, 0, NANET_ALIGNMENT);
  std::memcpy(target, &header, sizeof header);
  std::memcpy(target + sizeof header, packet.payload, packet.bytes);
}

class Backlog {
 public:
  struct Entry {
    Time time;
    size_t bytes;  ///< of the raw record that follows

    const uint8_t* record() const { return reinterpret_cast<const uint8_t*>(this + 1); }
  };

  /// An entry that begins near the end runs on into spare room, so none is ever split.
  Backlog(size_t bytes, int numa_node) : memory_(bytes, numa_node), room_(bytes - 2 * kLongestFrame) {}

  bool push(const Datagram& datagram) {
    const size_t bytes = record_bytes(datagram.packet.bytes);
    if (written_ + sizeof(Entry) + bytes - read_.load(std::memory_order_acquire) > room_) return false;
    auto* entry = new (at(written_)) Entry{datagram.time, bytes};
    write_record(datagram.packet, const_cast<uint8_t*>(entry->record()));
    written_ += sizeof(Entry) + bytes;
    return true;
  }

  /// Shows the reader what has been pushed.
  void publish() { published_.store(written_, std::memory_order_release); }

  /// Null if there is none.
  const Entry* front() const {
    const uint64_t read = read_.load(std::memory_order_relaxed);
    return read == published_.load(std::memory_order_acquire) ? nullptr
                                                              : reinterpret_cast<const Entry*>(at(read));
  }

  void pop() { read_.store(read_ + sizeof(Entry) + front()->bytes, std::memory_order_release); }
  bool half_full() const { return published_ - read_ > room_ / 2; }

 private:
  uint8_t* at(uint64_t position) const { return memory_.start() + position % room_; }

  LargeMemory memory_;
  size_t room_;
  uint64_t written_ = 0;
  alignas(64) std::atomic<uint64_t> published_{0};
  alignas(64) std::atomic<uint64_t> read_{0};
};

}  // namespace libnanet::nic
