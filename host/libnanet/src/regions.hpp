// Memory that puts may read, and the part of it that other nodes may write.
#pragma once

#include <functional>
#include <random>
#include <utility>

#include "entry.hpp"
#include "memory.hpp"

namespace libnanet {

struct Region {
  Region(Card& card, std::shared_ptr<Memory> memory, size_t bytes)
      : mapping(card, std::move(memory), false), bytes(bytes) {}

  const Memory& memory() const { return *mapping.memory(); }
  bool holds(uintptr_t start, size_t length) const {
    return length <= bytes && start - memory().address() <= bytes - length;
  }

  Mapping mapping;
  size_t bytes;
  uint64_t address = 0;  ///< virtual
  uint32_t key = 0;      ///< 0 unless it is exposed
  size_t readers = 0;    ///< puts that have no sent event yet
};

class Regions {
 public:
  /// `drain` hands over the card's completions, and so calls `note_loaded`.
  Regions(Card& card, PageTable& table, std::function<void()> drain)
      : card_(card), table_(table), drain_(std::move(drain)) {}

  /// The library's if `start` is null.
  static std::shared_ptr<Memory> memory_for(void* start, size_t bytes) {
    if (bytes == 0 || bytes > kLargest)
      refuse(NANET_BAD_ARGUMENT, "a region has 1 to ", kLargest, " bytes, not ", bytes);
    constexpr size_t kLargePage = page_bytes_of(NANET_PAGE_2M);
    if (!start) return std::make_shared<Memory>(bytes, bytes < kLargePage ? NANET_PAGE_4K : NANET_PAGE_2M);
    const bool large = (reinterpret_cast<uintptr_t>(start) | bytes) % kLargePage == 0;
    const nanet_page_size size = large ? NANET_PAGE_2M : NANET_PAGE_4K;
    return std::make_shared<Memory>(start, round_up(bytes, page_bytes_of(size)), size);
  }

  nanet_region add(const std::shared_ptr<Memory>& memory, size_t bytes, bool exposed) {
    const uint32_t key = exposed ? new_key() : 0;
    table_.find_room(memory->pages());
    const uint64_t ticket = new_ticket();
    Region& region = regions_.try_emplace(ticket, card_, memory, bytes).first->second;
    try {
      table_.find_room(region.mapping.bus_addresses().size());  // its pages may have come out smaller
    } catch (const Error&) {
      regions_.erase(ticket);
      throw;
    }
    region.key = key;
    region.address = table_.enter(region.mapping.pages());
    if (exposed) load(region, true);
    return {memory->start(), bytes, key, ticket};
  }

  /// The card's table first, then the page table, and only then the memory.
  void remove(uint64_t ticket) {
    drain_();
    const auto found = regions_.find(ticket);
    if (found == regions_.end())
      refuse(NANET_BAD_STATE, "that region has been released already, or is not of this device");
    const Region& region = found->second;
    if (region.readers)
      refuse(NANET_BAD_STATE, region.readers, " put(s) still read the region; wait for their sent events");
    if (region.key) load(region, false);
    table_.remove(region.address);
    regions_.erase(found);
    card_.check_health();
  }

  void note_loaded() {
    if (!std::exchange(loading_, false)) card_.fail("the card reported a buffer that it was not given");
  }

  /// Null if there is none.
  Region* holding(uintptr_t start, size_t bytes) {
    return first([&](const Region& region) { return region.holds(start, bytes); });
  }
  Region* with_key(uint32_t key) {
    return first([&](const Region& region) { return key && region.key == key; });
  }
  Region* overlapping(const Memory& memory) {
    return first([&](const Region& region) { return region.memory().overlaps(memory); });
  }

  const std::map<uint64_t, Region>& all() const { return regions_; }

 private:
  static constexpr size_t kLargest = size_t{1} << (NANET_PAGE_SIZE_BIT - 1);

  template <class Condition>
  Region* first(const Condition& suits) {
    for (auto& [ticket, region] : regions_) {
      if (suits(region)) return &region;
    }
    return nullptr;
  }

  /// A free entry of the card's table, under a count that starts at random. So the key of a region that has
  /// been released, or of an earlier program's, opens no other.
  uint32_t new_key() {
    if (++generation_ * NANET_MAX_EXPOSED == 0) ++generation_;
    for (uint32_t entry = 0; entry < NANET_MAX_EXPOSED; ++entry) {
      if (!first([&](const Region& region) { return region.key && region.key % NANET_MAX_EXPOSED == entry; }))
        return generation_ * NANET_MAX_EXPOSED + entry;
    }
    refuse(NANET_NO_MEMORY, "the card has room for ", NANET_MAX_EXPOSED, " exposed regions; release one");
  }

  /// The card's report follows the data of every put that the old entry let in.
  void load(const Region& region, bool open) {
    card_.post(field("put.buffer.key"), region.key);
    card_.post(field("put.buffer.address"), region.address);
    card_.post(field("put.buffer.bytes"), region.bytes);
    card_.post(field("put.buffer.open"), open);
    card_.post(field("put.buffer.load"), ++loads_);
    loading_ = true;
    card_.await([&] { return drain_(), !loading_; }, "it did not load its table of buffers");
  }

  Card& card_;
  PageTable& table_;
  std::function<void()> drain_;
  std::map<uint64_t, Region> regions_;  ///< by their tickets
  uint32_t generation_ = std::random_device()();
  uint64_t loads_ = 0;
  bool loading_ = false;
};

}  // namespace libnanet
