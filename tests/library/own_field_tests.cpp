// The card's description of the registers of the user's kernels.
#include <doctest/doctest.h>

#include <cstring>
#include <random>

#include "own_fields.hpp"

namespace libnanet {
namespace {

constexpr const char* kSound = "filter.offset[1] b004 12 ffe ws\ndecoder[3].seen b980 32 0 ru\n";

const OwnFields& read(std::string rom) {
  rom.resize(4 * kOwnDescriptionWords);
  return OwnFields::from([&](uint32_t index) {
    uint32_t word = 0;
    std::memcpy(&word, &rom.at(4 * index), sizeof word);
    return word;
  });
}

TEST_CASE("a description gives each register's place, kind and reset value") {
  const Field& offset = read(kSound).named("filter.offset[1]");
  CHECK(offset.address == 0xB004);
  CHECK(offset.writable);
  CHECK(offset.value_of(offset.reset) == -2);
  CHECK(!read(kSound).named("decoder[3].seen").writable);
  CHECK(read("").all().empty());
}

TEST_CASE("a description cannot reach the card's other registers, and must end") {
  for (const char* line : {"filter.x 9400 1 0 wu\n", "dma.enable b000 1 0 wu\n", "filter.x bffc 33 0 wu\n",
                           "filter.x b000 0 0 wu\n", "filter.\" b000 1 0 wu\n", "filter.x b000 1 0\n"}) {
    CHECK_THROWS_WITH(read(std::string(kSound) + line), doctest::Contains("damaged in line 3"));
  }
  CHECK_THROWS_WITH(read(std::string(4 * kOwnDescriptionWords, '\xFF')), doctest::Contains("has no end"));
}

TEST_CASE("a damaged description is read or refused") {
  std::mt19937 random(1);
  unsigned refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string rom = kSound;
    rom[random() % rom.size()] = static_cast<char>(random());
    try {
      for (const Field& each : read(rom).all()) CHECK_EQ(each.address >> 12, 0xB);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

}  // namespace
}  // namespace libnanet
