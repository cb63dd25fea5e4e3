// Memory as the card addresses it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "nanet.h"

namespace libnanet {

constexpr size_t page_bytes_of(nanet_page_size size) { return size_t{1} << NANET_PAGE_SHIFT(size); }

struct BusPages {
  std::vector<uint64_t> addresses;
  nanet_page_size size;

  /// The same memory in the largest whole, aligned pages that it forms, up to `largest`.
  BusPages joined(nanet_page_size largest) const {
    for (const nanet_page_size larger : {NANET_PAGE_2M, NANET_PAGE_64K}) {
      if (larger > largest || larger <= size || !forms(larger)) continue;
      BusPages pages = {{}, larger};
      for (size_t n = 0; n < addresses.size(); n += page_bytes_of(larger) / page_bytes_of(size))
        pages.addresses.push_back(addresses[n]);
      return pages;
    }
    return *this;
  }

 private:
  bool forms(nanet_page_size larger) const {
    const size_t page = page_bytes_of(size), parts = page_bytes_of(larger) / page;
    if (addresses.size() % parts) return false;
    for (size_t n = 0; n < addresses.size(); ++n) {
      if (n % parts ? addresses[n] != addresses[n - 1] + page : addresses[n] % page_bytes_of(larger) != 0)
        return false;
    }
    return true;
  }
};

}  // namespace libnanet
