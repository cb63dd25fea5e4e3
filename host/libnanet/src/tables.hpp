// The card's two tables by channel: the geometry and the mask.
#pragma once

#include <cmath>
#include <utility>

#include "card.hpp"
#include "scale.hpp"

namespace libnanet {

constexpr const char* kPage = "tables.page";

/// Writes to a table, which shows a page of channels at a time. The card's page is 0 before and after.
class TableWriter {
 public:
  TableWriter(Card& card, const Field& first) : card_(card), first_(first.address) {
    card.refuse_with_km3link("geometry and no mask");
  }

  void write(uint32_t channel, uint64_t word) {
    turn_to(channel / kChannelsInPage);
    card_.write(first_ + 4 * (channel % kChannelsInPage), static_cast<uint32_t>(word));
  }

  void finish() { turn_to(0); }

 private:
  void turn_to(uint32_t page) {
    if (page != std::exchange(page_, page)) card_.post(field(kPage), page);
  }

  Card& card_;
  uint32_t first_, page_ = 0;
};

class Geometry {
 public:
  /// Lengths count `unit_mm`.
  struct Tube {
    int16_t x, y;
    bool mapped;
  };

  explicit Geometry(uint32_t channels, double unit_mm = usual_unit_mm())
      : unit_mm_(unit_mm), words_(channels) {}

  static Geometry of(const nanet_tube* tubes, size_t count, uint32_t channels, double unit_mm) {
    Geometry geometry(channels, unit_mm);
    for (size_t n = 0; n < count; ++n)
      geometry.add(tubes[n].channel, tubes[n].x_mm, tubes[n].y_mm, NANET_BAD_ARGUMENT, "");
    return geometry;
  }

  double unit_mm() const { return unit_mm_; }
  uint32_t channels() const { return static_cast<uint32_t>(words_.size()); }

  /// The same true positions.
  Geometry at_scale(int64_t scale) const {
    return of(tubes_.data(), tubes_.size(), channels(), unit_mm_at(scale));
  }

  /// `where` begins the message of a refusal.
  void add(double channel, double x_mm, double y_mm, nanet_status status, const std::string& where) {
    if (!(channel >= 0 && channel < channels() && channel == std::floor(channel)))
      refuse(status, where, channel, " is not a channel from 0 to ", channels() - 1);
    uint32_t& word = words_[static_cast<size_t>(channel)];
    if (word) refuse(status, where, "channel ", channel, " is listed twice");
    const double limit_mm = static_cast<double>(kTubeX.ones() / 2) * unit_mm_;  // NOLINT: rounded down
    if (!(std::abs(x_mm) <= limit_mm && std::abs(y_mm) <= limit_mm)) {
      refuse(status, where, "(", x_mm, ", ", y_mm, ") is outside the card's range of ±", limit_mm,
             " mm; a larger ", kScale, ", set first, widens it");
    }
    tubes_.push_back({static_cast<uint32_t>(channel), x_mm, y_mm});
    word = static_cast<uint32_t>(kTubeMapped.placed(1) | kTubeX.placed(std::llrint(x_mm / unit_mm_)) |
                                 kTubeY.placed(std::llrint(y_mm / unit_mm_)));
  }

  Tube tube(uint32_t channel) const { return tube_in(words_[channel]); }

  static Tube tube_in(uint32_t word) {
    const auto get = [&](Field part) {
      part.is_signed = true;  // the map gives a sign only to whole registers
      return static_cast<int16_t>(part.value_of(word >> part.low));
    };
    return {get(kTubeX), get(kTubeY), word != 0};
  }

  bool empty() const { return tubes_.empty(); }

  /// Every channel, so that nothing of an earlier map remains.
  void load(Card& card) const {
    TableWriter table(card, kTubeX);
    for (uint32_t channel = 0; channel < channels(); ++channel) table.write(channel, words_[channel]);
    table.finish();
  }

 private:
  double unit_mm_;
  std::vector<nanet_tube> tubes_;
  std::vector<uint32_t> words_;
};

inline void check_channels(const uint32_t* channels, size_t count, uint32_t limit) {
  for (size_t n = 0; n < count; ++n) {
    if (channels[n] >= limit)
      refuse(NANET_BAD_ARGUMENT, channels[n], " is not a channel from 0 to ", limit - 1);
  }
}

inline void mask(Card& card, const uint32_t* channels, size_t count, bool masked) {
  check_channels(channels, count, card.channels());
  TableWriter table(card, kChannelMasked);
  for (size_t n = 0; n < count; ++n) table.write(channels[n], kChannelMasked.placed(masked));
  table.finish();
}

inline void clear_tables(Card& card) {
  if (card.has_km3link()) return;
  Geometry(card.channels()).load(card);
  TableWriter table(card, kChannelMasked);
  for (uint32_t channel = 0; channel < card.channels(); ++channel) table.write(channel, 0);
  table.finish();
}

}  // namespace libnanet
