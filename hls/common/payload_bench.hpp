// For testbenches: datagrams as bytes, and as the beats that carry them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ostream>
#include <random>
#include <vector>

#include "common/testbench.hpp"
#include "common/types.hpp"

namespace nanet {
namespace bench {

using Bytes = std::vector<std::uint8_t>;

inline Bytes random_bytes(std::size_t size, std::mt19937& random) {
  Bytes bytes(size);
  for (auto& byte : bytes) byte = random();
  return bytes;
}

struct Datagram {
  unsigned port;
  Bytes payload;

  bool operator==(const Datagram& other) const { return port == other.port && payload == other.payload; }
  friend std::ostream& operator<<(std::ostream& out, const Datagram& datagram) {
    return out << datagram.payload.size() << " bytes to port " << datagram.port;
  }
};

/// Cuts bytes into beats. The lanes past the last byte hold `filler`.
template <class AnyBeat>
std::vector<AnyBeat> to_beats(const Bytes& bytes, std::uint8_t filler = 0) {
  std::vector<AnyBeat> beats;
  for (std::size_t start = 0; start == 0 || start < bytes.size(); start += 8) {
    const std::size_t kept = std::min<std::size_t>(8, bytes.size() - start);
    std::uint64_t data = 0;
    for (std::size_t i = 0; i < 8; ++i) data |= std::uint64_t{i < kept ? bytes[start + i] : filler} << 8 * i;
    AnyBeat beat = {};
    beat.data = data;
    beat.keep = (1U << kept) - 1;
    beat.last = start + 8 >= bytes.size();
    beats.push_back(beat);
  }
  return beats;
}

inline std::vector<PayloadBeat> to_beats(const Datagram& datagram) {
  std::vector<PayloadBeat> beats = to_beats<PayloadBeat>(datagram.payload);
  for (auto& beat : beats) beat.port = datagram.port;
  return beats;
}

/// Joins beats into datagrams, and holds them to the contract of PayloadBeat.
inline std::vector<Datagram> to_datagrams(const std::vector<PayloadBeat>& beats) {
  std::vector<Datagram> datagrams;
  bool first = true;
  for (const PayloadBeat& beat : beats) {
    if (first) datagrams.push_back({beat.port.to_uint(), {}});
    unsigned keep = beat.keep.to_uint();
    std::uint64_t data = beat.data.to_uint64();
    REQUIRE(beat.port.to_uint() == datagrams.back().port);
    REQUIRE((beat.last || keep == 0xFF));
    REQUIRE((first || keep != 0));
    for (; (keep & 1) != 0; keep >>= 1, data >>= 8) datagrams.back().payload.push_back(data);
    REQUIRE(keep == 0);
    REQUIRE(data == 0);
    first = beat.last;
  }
  REQUIRE_MESSAGE(first, "the last datagram has no end");
  return datagrams;
}

inline void check_same(const std::vector<Datagram>& got, const std::vector<Datagram>& expected) {
  for (std::size_t i = 0; i < std::min(got.size(), expected.size()); ++i) {
    CAPTURE(i);
    REQUIRE(got[i] == expected[i]);
  }
  REQUIRE(got.size() == expected.size());
}

}  // namespace bench
}  // namespace nanet
