// QEMU's `edu` devices, as tests/vfio/run places them.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>

#include "pci_transport.hpp"

namespace edu {

constexpr const char *kAlone = "0000:01:00.0", *kSharing = "0000:00:05.0", *kNeighbour = "0000:00:05.1";

constexpr uint32_t kIdentity = 0x00, kInverter = 0x04, kRaise = 0x60, kAcknowledge = 0x64;
constexpr uint32_t kSource = 0x80, kTarget = 0x88, kCount = 0x90, kCommand = 0x98;
constexpr uint32_t kRun = 1, kToMemory = 2;
constexpr uint32_t kIdentityValue = 0x010000ED;
constexpr uint32_t kOwnBuffer = 0x40000;

inline void store(const vfio::fs::path& file, const std::string& value) {
  REQUIRE((std::ofstream(file) << value).flush().good());
}

/// To no driver, if `driver` is empty.
inline void bind(const char* address, const std::string& driver) {
  const vfio::Function function(address);
  if (!function.driver().empty()) store(function.file("driver/unbind"), address);
  if (driver.empty()) return;
  store(function.file("driver_override"), driver);
  store("/sys/bus/pci/drivers_probe", address);
  REQUIRE_EQ(function.driver(), driver);
}

inline bool masters_the_bus(const char* address) {
  std::ifstream config(vfio::Function(address).file("config"));
  return config.seekg(PCI_COMMAND).get() & PCI_COMMAND_MASTER;
}

/// Zeroed, and aligned to the system's pages.
struct Pages {
  explicit Pages(size_t bytes)
      : bytes(bytes),
        start(static_cast<char*>(
            mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {}
  Pages(const Pages&) = delete;
  ~Pages() { munmap(start, bytes); }

  size_t bytes;
  char* start;
};

/// The device as libnanet sees a card.
class Transport {
 public:
  explicit Transport(unsigned flags = 0) : calls(libnanet::pci::open(kAlone, flags).transport) {}
  Transport(const Transport&) = delete;
  ~Transport() { calls.close(calls.context); }

  uint32_t read(uint32_t address) const {
    uint32_t word = 0;
    succeed(calls.read(calls.context, address, &word));
    return word;
  }

  void write(uint32_t address, uint32_t word) const { succeed(calls.write(calls.context, address, word)); }

  /// The address of each page.
  std::vector<uint64_t> map(const Pages& memory, size_t page_bytes = 4096) const {
    std::vector<uint64_t> addresses(memory.bytes / page_bytes);
    succeed(calls.map(calls.context, memory.start, addresses.size(), page_bytes, 0, addresses.data()));
    return addresses;
  }

  void unmap(const Pages& memory) const { succeed(calls.unmap(calls.context, memory.start)); }

  /// What is left of the time.
  uint64_t wait(uint64_t nanoseconds) const {
    succeed(calls.wait(calls.context, &nanoseconds));
    return nanoseconds;
  }

  /// Has the device copy between memory, at an address under 4 GiB, and its own buffer.
  void copy(uint32_t direction, uint64_t address, uint32_t bytes) const {
    write(kSource, direction == kToMemory ? kOwnBuffer : address);
    write(kTarget, direction == kToMemory ? address : kOwnBuffer);
    write(kCount, bytes);
    write(kCommand, kRun | direction);
    for (int looks = 0; read(kCommand) & kRun; ++looks) {
      REQUIRE_LT(looks, 1000);
      wait(10'000'000);
    }
  }

  nanet_transport calls;

 private:
  static void succeed(const char* cause) {
    if (cause) throw std::runtime_error(cause);
  }
};

}  // namespace edu
