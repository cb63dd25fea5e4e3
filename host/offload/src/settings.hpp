// The card's settings, as the software uses them. Names, ranges and defaults come from the register map.
#pragma once

#include <map>

#include "decoder_fields.hpp"
#include "event_merger/board_set.hpp"
#include "fields.hpp"
#include "formats.hpp"
#include "nanet_offload.h"
#include "ring_tables.hpp"
#include "scale.hpp"

namespace offload {

using Channels = nanet_channel[kChannels];

using libnanet::is_offloaded;
using libnanet::routes_of;

class Registers {
 public:
  Registers() {
    for (const libnanet::Field* setting : libnanet::fields_of(kBoards)) {
      if (is_offloaded(*setting)) values_[setting->name] = setting->value_of(setting->reset);
    }
    for (const libnanet::Field& own : decoder_fields().all()) {
      if (own.writable) values_[own.name] = own.value_of(own.reset);
    }
  }

  void set(const char* name, int64_t value) {
    const libnanet::Field& setting = field_named(name);
    setting.check(value);
    if (!has(name)) libnanet::refuse(NANET_BAD_ARGUMENT, name, " is a setting of the card alone");
    values_[setting.name] = value;
  }

  bool has(std::string_view name) const { return values_.count(name) != 0; }

  template <class... Parts>
  int64_t get(const Parts&... name) const {
    return values_.at(libnanet::text(name...));
  }

  /// Asks `read` for each setting's value.
  template <class Read>
  static Registers from(const Read& read) {
    Registers registers;
    for (auto& [name, value] : registers.values_) value = read(std::string(name).c_str());
    return registers;
  }

 private:
  std::map<std::string_view, int64_t> values_;
};

struct MergerSettings {
  static constexpr unsigned kRoutes = routes_of(kBoards);
  /// As on the card, a board's mask goes by the low bits of the detector's channel.
  static constexpr unsigned kMaskEntries = 1U << nanet::bits_for(kChannelsPerBoard - 1);

  struct Board {
    bool enabled;
    Instant offset;
    bool has_mask;
    bool masked[kMaskEntries];
  };

  struct Route {
    int port;  ///< -1 if the entry is disabled, or is for a board that this library lacks
    unsigned board;
    bool by_source;
  };

  Instant span;  ///< from an event's time to the first outside its window
  Cycle timeout;
  unsigned lateness;
  Board board[kBoards];
  Route routes[kRoutes];
  uint32_t decoder[kDecoderWords];  ///< the registers of a user's own

  nanet::merger::BoardSet enabled() const {
    nanet::merger::BoardSet boards = 0;
    for (unsigned number = 0; number < kBoards; ++number) boards |= board[number].enabled << number;
    return boards;
  }

  /// kBoards if no entry applies.
  unsigned board_at(uint16_t port, unsigned sender) const {
    for (const Route& route : routes) {
      if (route.port == port && (!route.by_source || sender == route.board + 1)) return route.board;
    }
    return kBoards;
  }
};

inline MergerSettings merger_settings(const Registers& registers, const Channels& channels) {
  MergerSettings settings = {};
  settings.span = fine_units(registers.get("event_merger.window") + 1);
  settings.timeout = registers.get("event_merger.timeout");
  settings.lateness = registers.get("time_sorter.lateness");
  for (unsigned number = 0; number < kBoards; ++number) {
    MergerSettings::Board& board = settings.board[number];
    board.enabled = registers.get("event_merger.enabled") >> number & 1;
    board.offset = fine_units(registers.get("event_merger.intake[", number, "].offset"));
    for (unsigned channel = number * kChannelsPerBoard; channel < (number + 1) * kChannelsPerBoard; ++channel)
      board.has_mask |= board.masked[channel % MergerSettings::kMaskEntries] = channels[channel].masked;
  }
  for (unsigned entry = 0; entry < MergerSettings::kRoutes; ++entry) {
    const auto get = [&](const char* part) { return registers.get("multistream.table_", entry, ".", part); };
    const auto board = static_cast<unsigned>(get("stream"));
    settings.routes[entry] = {get("enabled") && board < kBoards ? static_cast<int>(get("port")) : -1, board,
                              get("by_source") != 0};
  }
  for (const libnanet::Field& own : decoder_fields().all()) {
    for (unsigned word = 0; own.writable && word < own.words; ++word)
      settings.decoder[word_of(own) + word] = own.placed(registers.get(own.name)) >> 32 * word;
  }
  return settings;
}

inline RingSettings ring_settings(const Registers& registers, nanet_search search) {
  const auto written =
      libnanet::RingRegisters::from([&](const char* name) { return static_cast<int>(registers.get(name)); });
  return {written, search == NANET_HISTOGRAM, most<int>(written.min_hits, ring::kMinFitHits),
          libnanet::unit_mm_at(registers.get(libnanet::kScale))};
}

}  // namespace offload
