// The card's trigger settings, for records that the host has made.
#pragma once

#include <array>

#include "card.hpp"
#include "trigger/constants.hpp"

namespace libnanet {

namespace menu = nanet::menu;

inline int64_t read_setting(Card& card, const std::string& name) {
  const Field& setting = field(name);
  return setting.value_of(card.get(setting));
}

inline std::string of_line(unsigned line, const char* name) {
  return text("trigger.line[", line, "].", name);
}

/// It includes both its ends.
struct Range {
  int64_t min = 0, max = 0;

  bool holds(int64_t value) const { return value >= min && value <= max; }
};

/// A record that a program made may claim more than it has room for.
inline unsigned rings_in(const nanet_ring_event& event) {
  return std::min<unsigned>(event.count, NANET_MAX_RINGS);
}

/// What holds for every line, and decides by itself while none is enabled.
struct CommonCuts {
  int64_t min_rings = 0, min_electrons = 0;
  Range electron_radius;
  unsigned enabled = 0;  ///< a mask of lines

  static CommonCuts of(Card& card) {
    const auto get = [&](const char* name) { return read_setting(card, text("primitives.", name)); };
    CommonCuts cuts = {get("min_rings"), get("min_electrons"), {get("electron_min"), get("electron_max")}};
    for (unsigned line = 0; line < menu::kLines; ++line)
      cuts.enabled |= read_setting(card, of_line(line, "enabled")) << line;
    return cuts;
  }

  bool enables(unsigned line) const { return (enabled >> line & 1) != 0; }

  unsigned electrons_in(const nanet_ring_event& event) const {
    return std::count_if(event.rings, event.rings + rings_in(event),
                         [&](const nanet_ring& ring) { return electron_radius.holds(ring.r); });
  }

  bool has_rings(const nanet_ring_event& event) const { return rings_in(event) >= min_rings; }
  bool has_electrons(const nanet_ring_event& event) const { return electrons_in(event) >= min_electrons; }
};

struct MenuLine {
  Range hits, rings, electrons, radius, x, y, quality, score, top_score;
  int64_t veto = 0, flagged = 0, chosen_score = 0, prescale = 0;

  static MenuLine of(Card& card, unsigned line) {
    const auto get = [&](const std::string& name) { return read_setting(card, of_line(line, name.c_str())); };
    const auto range = [&](const char* name) {
      return Range{get(text(name, ".min")), get(text(name, ".max"))};
    };
    return {range("hits"),      range("rings"),    range("electrons"),   range("radius"),
            range("x"),         range("y"),        range("quality"),     range("score"),
            range("top_score"), get("rules.veto"), get("rules.flagged"), get("rules.score"),
            get("prescale")};
  }

  bool matches(const nanet_ring_event& event, unsigned event_hits, const CommonCuts& common) const {
    unsigned own_rings = 0, own_electrons = 0;
    for (const nanet_ring* ring = event.rings; ring < event.rings + rings_in(event); ++ring) {
      if (!radius.holds(ring->r) || !x.holds(ring->x) || !y.holds(ring->y) || !quality.holds(ring->quality))
        continue;
      ++own_rings;
      own_electrons += common.electron_radius.holds(ring->r);
    }
    const int16_t* top = std::max_element(std::begin(event.scores), std::end(event.scores));
    const bool in_ranges = hits.holds(event_hits) && rings.holds(own_rings) &&
                           electrons.holds(own_electrons) && score.holds(event.scores[chosen_score]) &&
                           top_score.holds(top - event.scores);
    return menu::matches(flagged, event.flags != 0 || event.cut, in_ranges);
  }
};

}  // namespace libnanet
