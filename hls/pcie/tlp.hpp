// The fields of a transaction layer packet's header, as the PCI Express base specification lays them out.
#pragma once

#include "common/memory_port.hpp"
#include "pcie/ports.hpp"

namespace nanet {
namespace pcie {

template <int High, int Low>
struct Field {
  using Value = ap_uint<High - Low + 1>;

  template <int Width>
  static Value of(const ap_uint<Width>& word) {
    return word(High, Low);
  }
  static Dword holding(const Value& value) { return Dword(value) << Low; }
};

template <int Bits>
Dword dword(const ap_uint<Bits>& beat, int lane) {
  return beat(32 * lane + 31, 32 * lane);
}

inline Quad quad(const Dword& first, const Dword& second, const Dword& third, const Dword& fourth) {
  return Quad(first) | Quad(second) << 32 | Quad(third) << 64 | Quad(fourth) << 96;
}

inline Line joined(const Quad& low, const Quad& high) { return Line(high) << Quad::width | low; }

template <int Bits>
Quad top_quad(const ap_uint<Bits>& beat) {
  return beat(Bits - 1, Bits - Quad::width);
}

namespace tlp {

// Dword 0.
using HasData = Field<30, 30>;
using Wide = Field<29, 29>;  ///< four dwords, for a 64-bit address
using Type = Field<28, 24>;
using TrafficClass = Field<22, 20>;
using Poisoned = Field<14, 14>;
using Attributes = Field<13, 12>;
using Length = Field<9, 0>;  ///< in dwords; 0 is 1024

// Dword 1 of a request, and dword 2 of a completion.
using Requester = Field<31, 16>;
using Tag = Field<15, 8>;
using LastEnables = Field<7, 4>;
using FirstEnables = Field<3, 0>;
using LowerAddress = Field<6, 0>;

// Dword 1 of a completion.
using Completer = Field<31, 16>;
using Status = Field<15, 13>;
using ByteCount = Field<11, 0>;  ///< what is left of the read, this packet included

/// Of an address or a lower address. The hard IP starts such a payload in an odd lane, and others in an even.
using OddDword = Field<2, 2>;

enum : unsigned { kMemory = 0x00, kLockedRead = 0x01, kCompletion = 0x0A, kLockedCompletion = 0x0B };
enum : unsigned { kSuccessful = 0, kUnsupported = 1 };
constexpr unsigned kAllBytes = 0xF;

inline bool is_completion(const Dword& first) { return (Type::of(first) | 1) == kLockedCompletion; }
inline bool is_message(const Dword& first) { return Type::of(first) >> 3 == 2; }
inline bool is_write(const Dword& first) { return Type::of(first) == kMemory && HasData::of(first) != 0; }
inline bool is_non_posted(const Dword& first) {
  return !is_completion(first) && !is_message(first) && !is_write(first);
}

/// Whether the length is over `Dwords`, a power of two. A comparison would take a carry chain.
template <unsigned Dwords>
bool is_longer_than(const Dword& first) {
  const unsigned length = Length::of(first);
  return length == 0 || (length / Dwords != 0 && length != Dwords);
}

}  // namespace tlp

constexpr unsigned kQuadBytes = 16;
constexpr unsigned kLineDwords = kLineBytes / 4;

/// Without extended tags there are 32. Each owns a slot of the reorder buffer, and a request fits one slot.
constexpr unsigned kTags = 32;
constexpr unsigned kSlotBytes = 256;
using Tag = ap_uint<5>;
using TagCount = ap_uint<6>;
using TagMask = ap_uint<kTags>;

/// Every queue has this depth, which is the most that LUT RAM holds at no extra cost.
constexpr unsigned kQueueDepth = 32;
using QueueLevel = ap_uint<6>;

/// Counts in the clock after the event, so that no decision stands in front of the carry chain.
struct Tally {
  Counter count = 0;
  bool due = false;

  /// At the top of every step.
  void show(Counter& counter) {
    counter = count;
    count += due;
    due = false;
  }
  void note(bool happened = true) { due = happened; }
};

}  // namespace pcie
}  // namespace nanet
