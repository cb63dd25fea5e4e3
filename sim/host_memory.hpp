// The far side of the card's memory port: an IOMMU, and the pages that a program has mapped behind it.
#pragma once

#include <hls_stream.h>

#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

#include "common/memory_port.hpp"
#include "outside_bus.hpp"

namespace nanet {
namespace sim {

/// What has crossed the port, and in which cycles. nanet_sim/engines/engine.py mirrors it.
struct PortTraffic {
  uint64_t bytes_written;
  uint64_t last_write;
  uint64_t bytes_read;
  uint64_t last_read;
  uint64_t last_interrupt;
};

/// Pages get scattered bus addresses above 4 GiB that are never used again, so a stale or stray write finds
/// no page, and ends the simulation. So does a burst that breaks the port's rules.
class HostMemory {
 public:
  static constexpr uint64_t kReadCycles = 128;  ///< about what a PCIe read takes

  bool interrupted = false;
  PortTraffic traffic = {};
  OutsideBus outside = {};  ///< if it is set, it takes the place of the pages

  void map(void* memory, size_t pages, size_t page_bytes, bool contiguous, uint64_t* bus_addresses) {
    if (page_bytes == 0 || page_bytes > kSlotBytes || (page_bytes & (page_bytes - 1)) != 0 ||
        reinterpret_cast<uintptr_t>(memory) % page_bytes != 0) {
      throw std::runtime_error("memory is mapped in whole, aligned pages of up to 2 MiB");
    }
    for (size_t page = 0; page < pages; ++page) {
      const uint64_t address = contiguous ? next_contiguous_ + page * page_bytes : scattered(page_bytes);
      pages_[address] = {static_cast<uint8_t*>(memory) + page * page_bytes, page_bytes, memory};
      bus_addresses[page] = address;
    }
    if (contiguous) next_contiguous_ += (pages * page_bytes / kSlotBytes + 2) * kSlotBytes;
  }

  void unmap(void* memory) {
    const size_t before = pages_.size();
    for (auto page = pages_.begin(); page != pages_.end();) {
      page = page->second.mapping == memory ? pages_.erase(page) : std::next(page);
    }
    if (pages_.size() == before) throw std::runtime_error("that memory is not mapped");
  }

  /// One clock. Returns whether anything moved.
  bool serve(hls::stream<MemoryWrite>& writes, hls::stream<MemoryRead>& reads, hls::stream<MemoryLine>& lines,
             uint64_t cycle) {
    const bool moves = !writes.empty() || !reads.empty() || !pending_.empty();
    ++clocks_;
    while (!writes.empty()) write(writes.read(), cycle);
    while (!reads.empty()) {
      const MemoryRead read = reads.read();
      check_burst("read", read.address.to_uint64(), read.bytes.to_uint(), kLineBytes, kMaxReadBytes);
      pending_.push_back({read.address.to_uint64(), read.bytes.to_uint(), clocks_ + kReadCycles});
    }
    if (!pending_.empty() && pending_.front().due <= clocks_ && lines.empty()) answer(lines, cycle);
    return moves;
  }

  bool in_mid_burst() const { return burst_left_ != 0; }
  uint64_t lines_written() const { return lines_written_; }

 private:
  static constexpr uint64_t kSlotBytes = 1 << 21;
  static constexpr unsigned kLanes = kLineBytes / sizeof(uint64_t);

  struct Page {
    uint8_t* bytes;
    size_t size;
    void* mapping;
  };

  struct PendingRead {
    uint64_t address;
    unsigned bytes;
    uint64_t due;
  };

  uint64_t scattered(size_t page_bytes) {
    const uint64_t mixed = ++pages_mapped_ * 0x9E3779B97F4A7C15;  // odd, so its low bits do not repeat
    const uint64_t slot = (1 << 11) + mixed % (1 << 26);
    return slot * kSlotBytes + (mixed >> 43) / page_bytes * page_bytes;
  }

  uint8_t* find(uint64_t address, size_t bytes) const {
    auto page = pages_.upper_bound(address);
    if (page == pages_.begin()) return nullptr;
    --page;
    const uint64_t offset = address - page->first;
    return offset + bytes <= page->second.size ? page->second.bytes + offset : nullptr;
  }

  void store(uint64_t address, const void* bytes, size_t count, bool interrupt) const {
    if (outside.write != nullptr) return outside.write(outside.context, address, bytes, count, interrupt);
    uint8_t* const place = find(address, count);
    if (place == nullptr) fail("write", address, "is outside the memory that is mapped");
    std::memcpy(place, bytes, count);
  }

  bool load(uint64_t address, void* line) const {
    if (outside.read != nullptr) return outside.read(outside.context, address, line, kLineBytes);
    const uint8_t* const place = find(address, kLineBytes);
    if (place != nullptr) std::memcpy(line, place, kLineBytes);
    return place != nullptr;
  }

  [[noreturn]] static void fail(const std::string& access, uint64_t address, const char* fault) {
    std::ostringstream text;
    text << "the card's " << access << " at bus address 0x" << std::hex << address << " " << fault;
    throw std::runtime_error(text.str());
  }

  static void check_burst(const char* access, uint64_t address, unsigned bytes, unsigned unit,
                          unsigned limit) {
    if (address % kLineBytes != 0 || bytes == 0 || bytes % unit != 0 || address % limit + bytes > limit) {
      fail(access, address, "breaks the rules for a burst");
    }
  }

  void write(const MemoryWrite& line, uint64_t cycle) {
    if (burst_left_ == 0) {
      burst_address_ = line.address.to_uint64();
      burst_left_ = line.bytes.to_uint();
      check_burst("write", burst_address_, burst_left_, 4, kMaxWriteBytes);
    }
    const unsigned bytes = burst_left_ < kLineBytes ? burst_left_ : kLineBytes;
    if (line.last != (bytes == burst_left_)) fail("write", burst_address_, "has the wrong length");

    uint64_t lanes[kLanes];
    for (unsigned lane = 0; lane < kLanes; ++lane)
      lanes[lane] = ap_uint<64>(line.data >> 64 * lane).to_uint64();
    store(burst_address_, lanes, bytes, line.last && line.interrupt);
    burst_address_ += bytes;
    burst_left_ -= bytes;
    ++lines_written_;
    traffic.bytes_written += bytes;
    traffic.last_write = cycle;
    if (!line.last || !line.interrupt) return;
    interrupted = true;
    traffic.last_interrupt = cycle;
  }

  void answer(hls::stream<MemoryLine>& lines, uint64_t cycle) {
    PendingRead& read = pending_.front();
    unsigned long long lanes[kLanes] = {};
    const bool found = load(read.address, lanes);
    Line data = 0;
    for (unsigned lane = 0; lane < kLanes; ++lane) data |= Line(lanes[lane]) << 64 * lane;
    read.address += kLineBytes;
    read.bytes -= kLineBytes;
    lines.write({data, read.bytes == 0, !found});
    if (read.bytes == 0) pending_.pop_front();
    traffic.bytes_read += kLineBytes;
    traffic.last_read = cycle;
  }

  std::map<uint64_t, Page> pages_;
  uint64_t pages_mapped_ = 0;
  uint64_t next_contiguous_ = uint64_t{1} << 48;

  std::deque<PendingRead> pending_;
  uint64_t clocks_ = 0;
  uint64_t burst_address_ = 0;
  unsigned burst_left_ = 0;
  uint64_t lines_written_ = 0;
};

}  // namespace sim
}  // namespace nanet
