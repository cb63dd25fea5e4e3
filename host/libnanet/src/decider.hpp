// The trigger's decision on records that the host has made, as the card's menu takes it.
#pragma once

#include "callers_records.hpp"
#include "trigger_settings.hpp"

namespace libnanet {

class Decider {
 public:
  /// Either buffer may be null. `unit_mm` is the card's. A call that is refused counts nothing.
  nanet_buffer decide(Card& card, double unit_mm, const nanet_buffer* events, const nanet_buffer* rings) {
    card.refuse_with_km3link("a trigger menu");
    if (!events && !rings) refuse(NANET_BAD_ARGUMENT, "both the events and the rings are null");
    if (rings) check_rings(*rings, unit_mm);
    const std::vector<EventSummary> summaries = events ? summaries_of(*events) : std::vector<EventSummary>();
    std::vector<nanet_ring_event> records = rings ? copies_of(*rings) : with_no_rings(*events, summaries);
    configure(card);
    events ? check_same_events(summaries, records) : check_needs_no_hits();

    for (size_t place = 0; place < records.size(); ++place)
      records[place].lines = lines_of(records[place], events ? summaries[place].hits : 0);
    const nanet_buffer& source = rings ? *rings : *events;
    if (ends_burst(source)) configured_ = false;
    return kept_as(source, std::move(records), unit_mm);
  }

  void note_set(const Field& setting, int64_t value) {
    configured_ = false;
    for (unsigned line = 0; line < menu::kLines; ++line) {
      if (value == 0 && setting.name == of_line(line, "enabled")) tallies_[line].place = 0;
    }
  }

  /// Under the names of the card's own.
  std::vector<nanet_counter> counters() const {
    std::vector<nanet_counter> all;
    const auto add = [&](const std::string& name, uint64_t count) {
      all.push_back({field(name).name, count});
    };
    for (unsigned line = 0; line < menu::kLines; ++line) {
      add(of_line(line, "matched"), tallies_[line].matched);
      add(of_line(line, "vetoed"), tallies_[line].vetoed);
      add(of_line(line, "fired"), tallies_[line].fired);
    }
    add("trigger.events", events_);
    add("trigger.too_few_rings", too_few_rings_);
    add("trigger.too_few_electrons", too_few_electrons_);
    add("trigger.accepted", accepted_);
    return all;
  }

 private:
  struct Tally {
    uint64_t matched = 0, vetoed = 0, fired = 0;
    int64_t place = 0;  ///< of the next event among the prescale's

    bool fires(bool is_vetoed, int64_t prescale) {
      ++matched;
      vetoed += is_vetoed;
      if (is_vetoed) return false;
      const bool first = place == 0 && prescale != 0;
      place = place + 1 >= prescale ? 0 : place + 1;
      fired += first;
      return first;
    }
  };

  /// Register reads are slow, so they are made once a burst, and after a setting has changed.
  void configure(Card& card) {
    if (configured_) return;
    common_ = CommonCuts::of(card);
    for (unsigned line = 0; line < menu::kLines; ++line) {
      if (common_.enables(line)) {
        lines_[line] = MenuLine::of(card, line);
      } else {
        tallies_[line].place = 0;
      }
    }
    configured_ = true;
  }

  uint8_t lines_of(const nanet_ring_event& event, unsigned hits) {
    ++events_;
    if (!common_.has_rings(event) || !common_.has_electrons(event)) {
      ++(common_.has_rings(event) ? too_few_electrons_ : too_few_rings_);
      return 0;
    }
    unsigned matched = 0, fired = common_.enabled == 0 ? 1 : 0;
    for (unsigned line = 0; line < menu::kLines; ++line) {
      if (common_.enables(line) && lines_[line].matches(event, hits, common_)) matched |= 1U << line;
    }
    for (unsigned line = 0; line < menu::kLines; ++line) {
      const MenuLine& own = lines_[line];
      if ((matched >> line & 1) != 0 && tallies_[line].fires((matched & own.veto) != 0, own.prescale))
        fired |= 1U << line;
    }
    accepted_ += fired != 0;
    return fired;
  }

  static std::vector<nanet_ring_event> copies_of(const nanet_buffer& rings) {
    std::vector<nanet_ring_event> records(rings.records);
    for (size_t place = 0; place < records.size(); ++place) records[place] = ring_record(rings, place);
    return records;
  }

  static std::vector<nanet_ring_event> with_no_rings(const nanet_buffer& events,
                                                     const std::vector<EventSummary>& summaries) {
    if (summaries.size() > UINT32_MAX / sizeof(nanet_ring_event))
      refuse(NANET_BAD_ARGUMENT, "the records of ", summaries.size(), " events would take over 4 GiB");
    std::vector<nanet_ring_event> records(summaries.size());
    for (size_t place = 0; place < records.size(); ++place) {
      nanet_ring_event& record = records[place];
      record.event = events.first + place;
      record.timestamp = summaries[place].timestamp;
      record.fine = summaries[place].fine;
      record.flags = summaries[place].flags;
      record.stamp = events.stamps.closed;
    }
    return records;
  }

  /// A program with several buffers in flight could pair the wrong two, and cut on other events' hits.
  static void check_same_events(const std::vector<EventSummary>& events,
                                const std::vector<nanet_ring_event>& records) {
    if (events.size() != records.size())
      refuse(NANET_BAD_ARGUMENT, "there are ", records.size(), " ring record(s) for ", events.size(),
             " event(s)");
    for (size_t place = 0; place < records.size(); ++place) {
      if (records[place].timestamp != events[place].timestamp || records[place].fine != events[place].fine)
        refuse(NANET_BAD_ARGUMENT, "ring record ", place, " has another time than event ", place);
    }
  }

  void check_needs_no_hits() const {
    for (unsigned line = 0; line < menu::kLines; ++line) {
      const Range& hits = lines_[line].hits;
      if (common_.enables(line) && !(hits.holds(0) && hits.holds(nanet::kMaxEventHits)))
        refuse(NANET_BAD_ARGUMENT, "line ", line, " cuts on hits, so the events cannot be null");
    }
  }

  nanet_buffer kept_as(const nanet_buffer& source, std::vector<nanet_ring_event> records, double unit_mm) {
    records_ = std::move(records);
    while (index_.size() < records_.size()) index_.push_back(index_.size() * sizeof(nanet_ring_event));
    nanet_buffer decided = {};
    decided.data = records_.data();
    decided.index = index_.data();
    decided.bytes = records_.size() * sizeof(nanet_ring_event);
    decided.records = records_.size();
    decided.first = source.first;
    decided.dropped = source.dropped;
    decided.stream = NANET_RINGS;
    decided.reason = source.reason;
    decided.stamps = source.stamps;
    decided.unit_mm = unit_mm;
    decided.decided = 1;
    return decided;
  }

  bool configured_ = false;
  CommonCuts common_;
  std::array<MenuLine, menu::kLines> lines_ = {};
  std::array<Tally, menu::kLines> tallies_ = {};
  uint64_t events_ = 0, too_few_rings_ = 0, too_few_electrons_ = 0, accepted_ = 0;
  std::vector<nanet_ring_event> records_;
  std::vector<uint32_t> index_;
};

}  // namespace libnanet
