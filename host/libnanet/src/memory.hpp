// Memory of this process, and its loan to the card.
#pragma once

#include <sys/mman.h>

#include <fstream>
#include <memory>

#include "card.hpp"
#include "file.hpp"

namespace libnanet {

constexpr size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

/// Whole, aligned pages.
class Memory {
 public:
  /// The library's own, zeroed.
  Memory(size_t bytes, nanet_page_size size) : bytes_(round_up(bytes, page_bytes_of(size))), size_(size) {
    const size_t page = page_bytes_of(size);
    allocated_bytes_ = bytes_ + page;
    allocation_ = mmap(nullptr, allocated_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (allocation_ == MAP_FAILED) refuse(NANET_NO_MEMORY, "there is no room for ", bytes_, " bytes");
    const auto address = reinterpret_cast<uintptr_t>(allocation_);
    start_ = static_cast<uint8_t*>(allocation_) + (round_up(address, page) - address);
#ifdef MADV_HUGEPAGE
    if (size == NANET_PAGE_2M) madvise(start_, bytes_, MADV_HUGEPAGE);  // a hint: the transport maps either
#endif
  }

  /// The caller's.
  Memory(void* start, size_t bytes, nanet_page_size size)
      : start_(static_cast<uint8_t*>(start)), bytes_(bytes), size_(size) {
    if (address() % page_bytes_of(size))
      refuse(NANET_BAD_ARGUMENT, "the memory is not aligned to its pages of ", page_bytes_of(size), " bytes");
    if (!writable()) refuse(NANET_BAD_ARGUMENT, "this process cannot write the ", bytes, " bytes at ", start);
  }

  /// A part of a dma-buf.
  Memory(int descriptor, uint64_t offset, size_t bytes)
      : allocation_(
            mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, static_cast<off_t>(offset))),
        allocated_bytes_(bytes),
        start_(static_cast<uint8_t*>(allocation_)),
        bytes_(bytes),
        size_(NANET_PAGE_4K) {
    if (allocation_ == MAP_FAILED) {
      refuse(NANET_BAD_ARGUMENT,
             "only a real card can write a dma-buf that the CPU cannot map: ", os::reason(errno));
    }
  }

  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    if (allocation_) munmap(allocation_, allocated_bytes_);
  }

  /// What the card might yet write must never be used for anything else.
  void abandon() { allocation_ = nullptr; }

  uint8_t* start() const { return start_; }
  uintptr_t address() const { return reinterpret_cast<uintptr_t>(start_); }
  size_t bytes() const { return bytes_; }
  nanet_page_size page_size() const { return size_; }
  size_t pages() const { return bytes_ / page_bytes_of(size_); }
  bool overlaps(const Memory& other) const {
    return address() < other.address() + other.bytes_ && other.address() < address() + bytes_;
  }

 private:
  bool writable() const {
    std::ifstream maps("/proc/self/maps");
    if (!maps) return true;  // then it is for the transport to say
    maps.imbue(std::locale::classic());
    uintptr_t reached = address(), from = 0, to = 0;
    char dash = 0;
    for (std::string rest; maps >> std::hex >> from >> dash >> to && std::getline(maps, rest);) {
      if (from <= reached && reached < to && rest.rfind(" rw", 0) == 0) reached = to;
    }
    return reached - address() >= bytes_;
  }

  void* allocation_ = nullptr;
  size_t allocated_bytes_ = 0;
  uint8_t* start_ = nullptr;
  size_t bytes_;
  nanet_page_size size_;
};

/// The card can reach the memory while this lives.
class Mapping {
 public:
  Mapping(Card& card, std::shared_ptr<Memory> memory, bool contiguous)
      : card_(card),
        memory_(std::move(memory)),
        pages_(card.map(memory_->start(), memory_->bytes(), memory_->page_size(), contiguous)) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (!card_.unmap(memory_->start())) memory_->abandon();
  }

  const std::shared_ptr<Memory>& memory() const { return memory_; }
  const BusPages& pages() const { return pages_; }
  const std::vector<uint64_t>& bus_addresses() const { return pages_.addresses; }

 private:
  Card& card_;
  std::shared_ptr<Memory> memory_;
  BusPages pages_;
};

/// The card's virtual addresses. It knows only bus addresses, so the pages need not be this process's.
class PageTable {
 public:
  static constexpr size_t kPages = size_t{1} << NANET_PAGE_NUMBER_BITS;

  explicit PageTable(Card& card)
      : card_(card),
        mapping_(card, std::make_shared<Memory>(kPages * sizeof(uint64_t), NANET_PAGE_4K), true) {
    card.post(field("dma.page_table"), mapping_.bus_addresses()[0]);
    card.post(field("dma.pages"), kPages);
  }

  /// The first page of room for so many. An empty line lies each side, so that an overrun is refused.
  size_t find_room(size_t pages) const {
    size_t first = NANET_PAGES_PER_LINE;
    for (const auto& [start, length] : regions_) {
      if (first + pages + NANET_PAGES_PER_LINE <= start) break;
      first = round_up(start + length, NANET_PAGES_PER_LINE) + NANET_PAGES_PER_LINE;
    }
    if (first + pages + NANET_PAGES_PER_LINE > kPages)
      refuse(NANET_NO_MEMORY, "the page table has no room for ", pages,
             " pages; use larger ones, which on a host with no IOMMU must all be huge pages");
    return first;
  }

  /// Returns the virtual address.
  uint64_t enter(const BusPages& pages) {
    const auto& [bus_addresses, size] = pages;
    const size_t first = find_room(bus_addresses.size());
    regions_[first] = bus_addresses.size();
    for (size_t page = 0; page < bus_addresses.size(); ++page)
      store(first + page, bus_addresses[page] | static_cast<uint64_t>(size) << 1 | NANET_PAGE_VALID);
    invalidate();
    return static_cast<uint64_t>(size) << NANET_PAGE_SIZE_BIT | first * page_bytes_of(size);
  }

  /// When this returns, the card holds no translation of the region.
  void remove(uint64_t address) {
    const auto size = static_cast<nanet_page_size>(address >> NANET_PAGE_SIZE_BIT);
    const size_t first = address / page_bytes_of(size) % kPages;
    for (size_t page = 0; page < regions_.at(first); ++page) store(first + page, 0);
    regions_.erase(first);
    invalidate();
  }

  const Memory& memory() const { return *mapping_.memory(); }
  const std::vector<uint64_t>& bus_addresses() const { return mapping_.bus_addresses(); }

 private:
  void store(size_t page, uint64_t entry) {
    __atomic_store_n(reinterpret_cast<uint64_t*>(memory().start()) + page, entry, __ATOMIC_RELEASE);
  }

  void invalidate() {
    const Field& request = field("dma.invalidate");
    generation_ = (generation_ + 1) & request.ones();
    card_.post(request, generation_);
    card_.await(field("dma.status.invalidated"), generation_);
  }

  Card& card_;
  Mapping mapping_;
  std::map<size_t, size_t> regions_;  ///< first page, and pages
  uint64_t generation_ = 0;
};

}  // namespace libnanet
