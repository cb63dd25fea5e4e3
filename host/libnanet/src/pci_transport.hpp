// A card on PCIe behind the transport interface: through VFIO or the project's driver, or for its registers
// alone, through sysfs.
#pragma once

#include <chrono>
#include <memory>
#include <thread>

#include "board.hpp"
#include "kernel_driver.hpp"
#include "pci_address.hpp"
#include "software_card.hpp"
#include "vfio/device.hpp"
#include "vfio/window.hpp"

namespace libnanet {
namespace pci {

using Clock = std::chrono::steady_clock;

constexpr uint32_t kId = 0x1172'4E61;
/// After a reset, for the oscillator to be programmed and the PHY to lock.
constexpr std::chrono::seconds kCoreStart{2};
/// A sleep overshoots by tens of microseconds, so shorter waits spin.
constexpr uint64_t kShortestSleepNs = 20'000;

inline uint32_t wanted_id() {
  const std::string_view chosen = from_environment("NANET_PCI_ID");
  if (chosen.empty()) return kId;
  const size_t colon = chosen.find(':');
  const auto vendor = hexadecimal(chosen.substr(0, colon), 4),
             device = hexadecimal(chosen.substr(colon + 1), 4);
  if (colon == chosen.npos || !vendor || !device)
    refuse(NANET_BAD_ARGUMENT, "NANET_PCI_ID must be VENDOR:DEVICE, such as 1172:4e61, not '", chosen, "'");
  return *vendor << 16 | *device;
}

inline std::string spelt(uint32_t id) {
  char both[10];
  std::snprintf(both, sizeof both, "%04x:%04x", id >> 16, id & 0xFFFF);
  return both;
}

/// `Access` is a vfio::Device, a KernelDriver or a vfio::Window, which the transport then owns.
template <class Access>
nanet_transport registers_of(std::unique_ptr<Access> access) {
  static constexpr const char* kNoDma = "only its registers are open";
  return {NANET_TRANSPORT_VERSION,
          access.release(),
          [](void* self, uint32_t address, uint32_t* word) {
            return attempt([&] { *word = static_cast<Access*>(self)->registers().read(address); });
          },
          [](void* self, uint32_t address, uint32_t word) {
            return attempt([&] { static_cast<Access*>(self)->registers().write(address, word); });
          },
          [](void*, void*, size_t, size_t, int, uint64_t*) { return kNoDma; },
          [](void*, void*) { return kNoDma; },
          [](void*, uint64_t*) { return kNoDma; },
          [](void* self) { delete static_cast<Access*>(self); }};
}

/// The IOMMU makes any memory contiguous. Bus mastering begins here, by when the library has stopped
/// whatever DMA an earlier program left running.
inline void map(vfio::Device& device, void* memory, size_t pages, size_t page_bytes, uint64_t* addresses) {
  device.set_bus_master(true);
  const uint64_t start = device.iommu().map(memory, uint64_t{pages} * page_bytes, page_bytes);
  for (size_t page = 0; page < pages; ++page) addresses[page] = start + page * page_bytes;
}

template <class Access>
void wait(const Access& device, uint64_t& nanoseconds) {
  const Clock::time_point start = Clock::now();
  const auto passed = [&]() -> uint64_t { return std::chrono::nanoseconds(Clock::now() - start).count(); };
  if (nanoseconds >= kShortestSleepNs) {
    device.wait(nanoseconds);
  } else {
    while (passed() < nanoseconds) {
    }
  }
  nanoseconds -= std::min(nanoseconds, passed());
}

/// With registers and interrupts. If the core stays down, it is for the library to say why.
template <class Access>
nanet_transport started(std::unique_ptr<Access> access) {
  const Field& running = field("board.status.core_running");
  const Clock::time_point give_up = Clock::now() + kCoreStart;
  while (!(access->registers().read(running.address) & running.placed(1)) && Clock::now() < give_up)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));

  nanet_transport transport = registers_of(std::move(access));
  transport.wait = [](void* self, uint64_t* nanoseconds) {
    return attempt([&] { wait(*static_cast<Access*>(self), *nanoseconds); });
  };
  return transport;
}

inline Source through_vfio(const vfio::Function& function) {
  auto device = std::make_unique<vfio::Device>(function);
  device->enable_msi();
  Source source = {started(std::move(device))};
  source.through_vfio = true;
  source.transport.map = [](void* self, void* memory, size_t pages, size_t page_bytes, int,
                            uint64_t* addresses) {
    return attempt([&] { map(*static_cast<vfio::Device*>(self), memory, pages, page_bytes, addresses); });
  };
  source.transport.unmap = [](void* self, void* memory) {
    return attempt([&] { static_cast<vfio::Device*>(self)->iommu().unmap(memory); });
  };
  return source;
}

inline Source through_driver(const vfio::Function& function) {
  Source source = {started(std::make_unique<KernelDriver>(function))};
  source.lender = static_cast<KernelDriver*>(source.transport.context);
  source.transport.map = [](void* self, void* memory, size_t pages, size_t page_bytes, int contiguous,
                            uint64_t* addresses) {
    return attempt(
        [&] { static_cast<KernelDriver*>(self)->map(memory, pages * page_bytes, contiguous, addresses); });
  };
  source.transport.unmap = [](void* self, void* memory) {
    return attempt([&] { static_cast<KernelDriver*>(self)->unmap(memory); });
  };
  return source;
}

inline bool has_our_driver(const vfio::Function& function) {
  return function.driver() == KernelDriver::kName;
}

/// The first thing that would stop a program from taking the card.
inline void check_ready(const vfio::Function& function) {
  if (has_our_driver(function)) return;
  try {
    function.check_ready();
  } catch (const vfio::Failure& failure) {
    // The cure may end in a command, so nothing follows it.
    vfio::fail("the card needs the nanet driver or VFIO. For VFIO: ", failure.what());
  }
}

/// The IDs come from sysfs, so a device of another kind is never touched.
inline Source open(const std::string& address, unsigned flags) {
  const vfio::Function function(address, system_root());
  try {
    function.check_present();
    if (function.id() != wanted_id()) {
      refuse(NANET_NO_CARD, address, " is not a NaNet card: its IDs are ", spelt(function.id()), ", not ",
             spelt(wanted_id()), "; `nanet info` lists the cards, and NANET_PCI_ID gives a site's own IDs");
    }
    const bool looks = (flags & NANET_INSPECT) && !(flags & NANET_THROUGH_VFIO);
    // The driver resets nothing, so it serves those who may not use sysfs.
    if (has_our_driver(function) && !(looks && geteuid() == 0)) return through_driver(function);
    if (looks) return {registers_of(std::make_unique<vfio::Window>(function))};
    check_ready(function);
    return through_vfio(function);
  } catch (const vfio::Failure& failure) {
    refuse(NANET_NO_CARD, failure.what());
  }
}

inline std::vector<nanet_found> find_cards() {
  std::vector<nanet_found> cards;
  const uint32_t wanted = wanted_id();
  for (const std::string& address : vfio::Function::all(system_root())) {
    const vfio::Function function(address, system_root());
    if (function.id() != wanted) continue;
    const char* obstacle = attempt([&] { check_ready(function); });
    nanet_found& card = cards.emplace_back();
    std::snprintf(card.address, sizeof card.address, "%s", address.c_str());
    std::snprintf(card.driver, sizeof card.driver, "%s", function.driver().c_str());
    std::snprintf(card.iommu_group, sizeof card.iommu_group, "%s", function.group().c_str());
    std::snprintf(card.obstacle, sizeof card.obstacle, "%s", obstacle ? obstacle : "");
  }
  return cards;
}

}  // namespace pci
}  // namespace libnanet
