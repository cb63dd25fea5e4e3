// Memory in chunks, which the workers fill and one reader empties, with no lock.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "format.hpp"

namespace tristan {

class Recording {
 public:
  /// Data grows from its start, and heads from its end.
  struct Chunk {
    uint8_t* start;
    size_t bytes = 0, heads = 0;

    nanet_tristan_head* last_head() const {
      return reinterpret_cast<nanet_tristan_head*>(start + kChunkBytes) - heads;
    }

    void add(const uint8_t* data, size_t more) {
      std::memcpy(start + bytes, data, more);
      bytes += more;
    }

    void add(const nanet_tristan_head& head) {
      ++heads;
      *last_head() = head;
    }
  };

  explicit Recording(uint64_t bytes)
      : memory_(checked_size(bytes), -1), free_(memory_.bytes() / kChunkBytes), full_(free_.size()) {
    bring_in(memory_);
    for (size_t place = 0; place < free_.size(); ++place)
      chunks_.push_back({memory_.start() + place * kChunkBytes});
    for (Chunk& chunk : chunks_) make_free(&chunk);
  }

  /// Changes a worker's chunk for a new one if it has no room for so much data and a head. False if there is
  /// none.
  bool make_room(Chunk*& own, size_t bytes) {
    if (own && own->start + own->bytes + bytes <= reinterpret_cast<uint8_t*>(own->last_head() - 1))
      return true;
    hand_in(own);
    for (uint64_t next = claimed_; next < freed_;) {
      Chunk* candidate = free_[next % free_.size()];
      if (!claimed_.compare_exchange_weak(next, next + 1)) continue;
      own = candidate;
      return true;
    }
    return false;
  }

  void hand_in(Chunk*& own) {
    if (own) full_[handed_in_++ % full_.size()] = std::exchange(own, nullptr);
  }

  /// The reader's. Null if none is full.
  const Chunk* next() {
    if (lent_) make_free(lent_);
    lent_ = full_[read_ % full_.size()].exchange(nullptr);
    read_ += lent_ != nullptr;
    return lent_;
  }

 private:
  static constexpr size_t kChunkBytes = LargeMemory::kHugePage;

  static size_t checked_size(uint64_t bytes) {
    if (bytes < 2 * kChunkBytes)
      refuse(NANET_BAD_ARGUMENT, "a recording needs ", 2 * kChunkBytes, " bytes or more, not ", bytes);
    return bytes / kChunkBytes * kChunkBytes;
  }

  void make_free(Chunk* chunk) {
    chunk->bytes = chunk->heads = 0;
    free_[freed_ % free_.size()] = chunk;
    ++freed_;
  }

  LargeMemory memory_;
  std::vector<Chunk> chunks_;
  /// Two rings, each with a place for every chunk.
  std::vector<std::atomic<Chunk*>> free_, full_;
  std::atomic<uint64_t> freed_{0}, claimed_{0}, handed_in_{0};
  uint64_t read_ = 0;
  Chunk* lent_ = nullptr;
};

}  // namespace tristan
