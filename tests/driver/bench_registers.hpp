// Words of the guest's card's configuration space that no real card has. The guest's tests use them.
#pragma once

#include <cstdint>

namespace bench {

enum Register : uint32_t {
  kPowerCycle = 0xC0,     ///< a write gives a fresh card, which plays the capture again
  kPulledOut = 0xC4,      ///< while 1, every other read gives all ones, and the card makes no access
  kWrites = 0xC8,         ///< that have reached the guest's memory
  kBlocked = 0xCC,        ///< accesses that the IOMMU refused, or that found no memory
  kIntoFreePages = 0xD0,  ///< writes over the kernel's poison
  kInterrupts = 0xD4,
  kTranslated = 0xD8,  ///< accesses that went through the IOMMU's tables
  kNextPage = 0xDC,    ///< a read takes the number of a physical page that was written, or gives 0
  kPageBytes = 0xE0,   ///< how much was written to that page
  kDeaf = 0xE4,        ///< a write makes the card ignore writes to its registers, until a power cycle
  kEnd = 0xE8
};

}  // namespace bench
