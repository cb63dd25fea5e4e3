// What the project's kernel driver offers beside the transport.
#pragma once

#include <cstddef>
#include <cstdint>

namespace libnanet {

/// With no IOMMU it cannot join pages, so it gives a bus address for each 4 KiB.
class Lender {
 public:
  virtual ~Lender() = default;

  /// Returns the loan's handle, or throws.
  virtual uint32_t import(int dma_buf, uint64_t offset, uint64_t bytes, uint64_t* bus_addresses) = 0;
  virtual void release(uint32_t handle) = 0;
  /// Whatever state the card is in, it writes nothing until memory is next mapped.
  virtual void stop_dma() noexcept = 0;
};

}  // namespace libnanet
