// Intel's VT-d in legacy mode. QEMU's proxy device goes round its IOMMU, so the card walks the guest's
// tables.
#pragma once

#include "qemu.hpp"

namespace bench {

/// It caches nothing, so an address is refused as soon as the guest has unmapped it.
class Remapping {
 public:
  explicit Remapping(const Qemu& qemu) : qemu_(qemu) {}

  /// Reads the IOMMU's registers. Where there is none, they read as zero.
  void refresh() {
    const bool translates = qemu_.read(kCommandAndStatus) >> 63;
    root_ = translates ? qemu_.read(kRootTable) & kAddress : 0;
  }

  bool active() const { return root_ != 0; }

  std::optional<uint64_t> translate(uint64_t address, bool writes) const {
    if (!active()) return address;
    const uint64_t bus = entry(root_);
    if (!(bus & kPresent)) return std::nullopt;
    const uint64_t context_at = (bus & kAddress) + uint64_t{Qemu::kSlot} * 8 * 16,
                   context = entry(context_at);
    if (!(context & kPresent)) return std::nullopt;
    if ((context >> 2 & 3) == kPassThrough) return address;
    unsigned shift = 30 + 9 * (entry(context_at + 8) & 7);
    if (address >> shift) return std::nullopt;
    for (uint64_t table = context & kAddress;;) {
      shift -= 9;
      const uint64_t page = entry(table + (address >> shift & 511) * 8);
      if (!(page & (writes ? kWritable : kReadable))) return std::nullopt;
      table = page & kAddress;
      if (shift == 12 || (page & kLargePage)) return table + address % (uint64_t{1} << shift);
    }
  }

 private:
  static constexpr uint64_t kCommandAndStatus = 0xFED90018, kRootTable = 0xFED90020;
  static constexpr uint64_t kAddress = 0x000F'FFFF'FFFF'F000;
  static constexpr uint64_t kPresent = 1, kReadable = 1, kWritable = 2, kLargePage = 1 << 7, kPassThrough = 2;

  uint64_t entry(uint64_t address) const {
    const uint8_t* place = qemu_.memory_at(address);
    return place ? __atomic_load_n(reinterpret_cast<const uint64_t*>(place), __ATOMIC_ACQUIRE) : 0;
  }

  const Qemu& qemu_;
  uint64_t root_ = 0;
};

}  // namespace bench
