// Pages of 4 KiB, as the driver gives them, are joined only where the card would find the same memory.
#include "bus_pages.hpp"

#include <doctest/doctest.h>

namespace libnanet {
namespace {

BusPages run_of(uint64_t start, size_t pages) {
  BusPages run = {{}, NANET_PAGE_4K};
  for (size_t page = 0; page < pages; ++page) run.addresses.push_back(start + page * 4096);
  return run;
}

}  // namespace

TEST_CASE("bus pages are joined into the largest whole and aligned ones") {
  const BusPages aligned = run_of(0x400000, 1024);
  CHECK(aligned.joined(NANET_PAGE_2M).size == NANET_PAGE_2M);
  CHECK(aligned.joined(NANET_PAGE_2M).addresses == std::vector<uint64_t>{0x400000, 0x600000});
  CHECK(aligned.joined(NANET_PAGE_64K).addresses.size() == 64);
  CHECK(aligned.joined(NANET_PAGE_4K).addresses == aligned.addresses);

  CHECK(run_of(0x410000, 1024).joined(NANET_PAGE_2M).size == NANET_PAGE_64K);
  CHECK(run_of(0x400000, 528).joined(NANET_PAGE_2M).size == NANET_PAGE_64K);
  CHECK(run_of(0x401000, 1024).joined(NANET_PAGE_2M).size == NANET_PAGE_4K);
  CHECK(run_of(0x400000, 1023).joined(NANET_PAGE_2M).size == NANET_PAGE_4K);

  BusPages broken = aligned;
  broken.addresses.back() = 0x1000;
  CHECK(broken.joined(NANET_PAGE_2M).addresses == broken.addresses);
}

}  // namespace libnanet
