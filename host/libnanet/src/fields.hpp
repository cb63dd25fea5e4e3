// The card's registers by name.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "error.hpp"
#include "nanet_layout.h"

namespace libnanet {

struct Field {
  const char* name;
  uint32_t address;  ///< of its register
  unsigned words;    ///< in its register
  unsigned low;
  unsigned width;
  uint64_t reset;
  bool writable;
  bool is_signed;
  uint32_t only_with, only_without;  ///< bits of build.features
  uint32_t cards;                    ///< bit b: a card of b boards has it

  bool on_card_of(unsigned boards) const { return (cards >> boards & 1) != 0; }
  bool fitted_with(uint32_t features) const { return (features & (only_with | only_without)) == only_with; }
  uint64_t ones() const { return ~uint64_t{0} >> (64 - width); }
  uint64_t placed(uint64_t value) const { return (value & ones()) << low; }
  int64_t most() const { return static_cast<int64_t>(ones() >> (is_signed || width == 64 ? 1 : 0)); }
  int64_t least() const { return is_signed ? -most() - 1 : 0; }
  bool under(std::string_view prefix) const { return std::string_view(name).rfind(prefix, 0) == 0; }

  /// Of the field's bits, in the lowest places.
  int64_t value_of(uint64_t bits) const {
    const bool negative = is_signed && (bits >> (width - 1) & 1);
    return static_cast<int64_t>(negative ? bits | ~ones() : bits & ones());
  }

  void check(int64_t value) const {
    if (!writable) refuse(NANET_BAD_ARGUMENT, name, " is read-only");
    if (value < least() || value > most())
      refuse(NANET_BAD_ARGUMENT, name, " takes ", least(), " to ", most(), ", not ", value);
  }
};

#include "register_names.inc"

constexpr unsigned kUsualBoards = 4, kLeastBoards = 2, kMostBoards = 16;

/// Only the registers of the boards differ from one card to another.
inline const Field& field(std::string_view name, unsigned boards = kUsualBoards) {
  bool on_others = false;
  for (const Field& candidate : kFields) {
    if (candidate.name != name) continue;
    if (candidate.on_card_of(boards)) return candidate;
    on_others = true;
  }
  refuse(NANET_BAD_ARGUMENT, "the card has no register ", name,
         on_others ? text(": it was built for ", boards, " boards") : "");
}

/// In the order of their addresses.
inline std::vector<const Field*> fields_of(unsigned boards = kUsualBoards) {
  std::vector<const Field*> own;
  for (const Field& candidate : kFields) {
    if (candidate.on_card_of(boards)) own.push_back(&candidate);
  }
  std::stable_sort(own.begin(), own.end(),
                   [](auto one, auto other) { return one->address < other->address; });
  return own;
}

inline bool is_of_km3link(int stream) { return stream >= NANET_OPTICAL && stream <= NANET_SLOW_CONTROL; }

/// Which of the card's CLOPs a stream has.
inline int clop_of(int stream) { return is_of_km3link(stream) ? stream - NANET_OPTICAL : stream; }

inline const Field& clop_field(int stream, const char* name) {
  return field(text("tcl.clop[", clop_of(stream), "].", name));
}

/// Those that tell the card where it may write and read, which only the library sets.
inline bool steers_dma(const Field& setting) {
  return setting.under("dma.") || setting.under("tcl.clop[") || setting.under("transmit.") ||
         (setting.under("put.") && !setting.under("put.timeout"));
}

/// Those that libnanet_offload has too.
inline bool is_offloaded(const Field& candidate) {
  return candidate.writable &&
         (candidate.under("multistream.table_") || candidate.under("event_merger.") ||
          candidate.under("time_sorter.") || candidate.under("ring_reco.") || candidate.under("units."));
}

/// The entries of multistream's table, on a card of so many boards.
constexpr unsigned routes_of(unsigned boards) { return std::max(boards, 8U); }

/// Those that outlast a program, because the node goes on routing for others.
inline bool places_node(const Field& setting) { return setting.under("torus."); }

}  // namespace libnanet
