// The card's counters, which wrap and never restart, as 64-bit counts from the open.
#pragma once

#include <cctype>

#include "card.hpp"

namespace libnanet {

class Counters {
 public:
  /// Unless `from_now`, they start with what the card has counted already.
  Counters(Card& card, bool from_now) : card_(card) {
    for (const Field* candidate : card.fields()) {
      if (!is_counter(*candidate) || !card.has(*candidate) || link_of(candidate->name) >= card.links())
        continue;
      if (!card.has_time_sorter() && (candidate->under("time_sorter.") || candidate->under("hit_decoder[")))
        continue;
      counts_[candidate] = {from_now ? card.get(*candidate) : 0, 0};
    }
  }

  /// Any register. A count is right if it is read at least once for each wrap.
  uint64_t read(const Field& source) {
    refresh();
    return latest(source);
  }

  std::vector<nanet_counter> read_all(size_t most = SIZE_MAX) {
    refresh();
    std::vector<nanet_counter> counters;
    for (auto count = counts_.begin(); count != counts_.end() && counters.size() < most; ++count)
      counters.push_back({count->first->name, latest(*count->first)});
    return counters;
  }

  size_t size() const { return counts_.size(); }

 private:
  void refresh() {
    if (card_.software()) card_.software()->refresh_counts();
  }

  uint64_t latest(const Field& source) {
    const auto found = counts_.find(&source);
    if (found != counts_.end() && card_.software()) return card_.software()->count(source);
    const uint64_t value = card_.get(source);
    // Each burst restarts its own counts.
    if (found == counts_.end() || source.under("burst.")) return value;
    Count& count = found->second;
    count.total += (value - count.on_card) & source.ones();
    count.on_card = value;
    return count.total;
  }

  struct Count {
    uint64_t on_card;
    uint64_t total;
  };

  struct InOrderOfTheMap {
    bool operator()(const Field* one, const Field* other) const {
      return std::pair(one->address, one->low) < std::pair(other->address, other->low);
    }
  };

  static bool is_counter(const Field& candidate) {
    return !candidate.writable && !candidate.under("build.") &&
           std::string_view(candidate.name).find(".status.") == std::string_view::npos;
  }

  /// 0 for what belongs to no link.
  static unsigned link_of(std::string_view name) {
    if (is_own(name)) return 0;
    const std::string path = text(".", name);
    for (const std::string_view mark : {".link_", ".link["}) {
      const size_t at = path.find(mark);
      if (at != std::string::npos && std::isdigit(path[at + mark.size()]))
        return path[at + mark.size()] - '0';
    }
    return 0;
  }

  Card& card_;
  std::map<const Field*, Count, InOrderOfTheMap> counts_;
};

}  // namespace libnanet
