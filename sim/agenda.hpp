// Works out when a card next has something to do, from what it was seen doing and from its timers' lengths.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "decompressor/constants.hpp"
#include "event_merger/usher.hpp"

namespace nanet {
namespace sim {

/// What a card did in one clock.
struct Activity {
  /// A word left a stream, other than those that move at rest too, or an event awaits its decision.
  bool works = false;
  bool stalls = false;      ///< the memory refuses words at random
  bool decodes = false;     ///< that word went into a decoder
  bool arrives = false;     ///< the merger's planner took a batch, with this stamp
  bool tells_time = false;  ///< or was told this time
  uint32_t stamp = 0;

  void note_item(merger::Item::Kind kind, uint32_t its_stamp) {
    arrives = kind == merger::Item::Kind::kBatch;
    tells_time = kind == merger::Item::Kind::kTime;
    works |= !tells_time;
    stamp = its_stamp;
  }
};

/// The lengths of the card's waits, in cycles.
struct Timers {
  uint64_t merger = 0;
  std::vector<uint64_t> gathering;  ///< of the streams that run, and the puts' time-out
  /// A deadline counts from the end of a primitive's frame, which lies within three frames of the data's
  /// time.
  static constexpr uint64_t kSpreadClocks = uint64_t{3} * 256, kLeastSpread = 160;
  uint64_t deadline = 0, deadline_spread = 0;
  bool sends_primitives = false;
  uint64_t unskipped = 0;  ///< the longest of those that a leap would not move on
};

/// Moments in rising order, with close ones joined into spans.
class Moments {
 public:
  void add(int64_t moment) {
    if (spans_.empty() || moment > spans_.back().last + kJoinedCycles) spans_.push_back({moment, moment});
    spans_.back().last = std::max(spans_.back().last, moment);
  }

  void forget_before(int64_t moment) {
    while (!spans_.empty() && spans_.front().last < moment) spans_.pop_front();
  }

  void clear() { spans_.clear(); }

  /// From `moment` to the first that is no earlier, or `otherwise` if there is none.
  uint64_t distance_from(int64_t moment, uint64_t otherwise) const {
    const auto over = [moment](const Span& span) { return span.last < moment; };
    const auto next = std::partition_point(spans_.begin(), spans_.end(), over);
    return next == spans_.end() ? otherwise : std::max<int64_t>(next->first - moment, 0);
  }

 private:
  static constexpr int64_t kJoinedCycles = 128;

  struct Span {
    int64_t first, last;
  };

  std::deque<Span> spans_;
};

/// It cannot see into the timers. But each one starts at a moment when the card works, and the merger's at
/// a batch's stamp. So one can expire only its own length after such a moment, and all of those are
/// simulated.
class Agenda {
 public:
  static constexpr uint64_t kForever = uint64_t{1} << 62;
  /// From the first write of a leap until every block has seen it.
  static constexpr uint64_t kLeapClocks = 48;

  /// On the card's clock.
  uint64_t now() const { return now_; }

  void note_clock(const Activity& activity, const Timers& timers, bool paused) {
    now_ += !paused;
    since_item_ += !paused;
    leaping_for_ -= leaping();
    decoding_ = activity.decodes || (decoding_ && now_ < last_work_ + kSettleCycles);
    if (activity.works) {
      note_work(timers);
      hold(static_cast<int64_t>(timers.unskipped) +
           kSettleCycles);  // a wait keeps the length that it began with
    }
    if (activity.arrives || activity.tells_time) note_item(activity, timers);
    const bool merger_waits = since_item_ <= kLongestBetweenItems || now_ < last_work_ + kSettleCycles;
    // With time sorters the merger's clock stops in a long pause, and its wait goes on afterwards.
    if (!merger_waits && kSorterPlaces == 0) arrivals_.clear();
  }

  void note_work(const Timers& timers) {
    last_work_ = now_;
    hold(decoding_ ? mgp::kPauseClocks + kLateCycles : kSettleCycles);
    work_.add(now_);
    uint64_t longest = timers.deadline + timers.deadline_spread;
    for (const uint64_t gathering : timers.gathering) longest = std::max(longest, gathering);
    work_.forget_before(now_ - static_cast<int64_t>(longest) - kLateCycles);
  }

  void note_leap(uint64_t cycles) {
    now_ += static_cast<int64_t>(cycles);
    leaping_for_ = kLeapClocks;
  }

  bool leaping() const { return leaping_for_ != 0; }

  /// That need not be simulated, if no input comes.
  uint64_t idle_cycles(const Timers& timers) const {
    if (now_ < held_until_ || now() < last_work_ + timers.unskipped + kSettleCycles) return 0;
    uint64_t idle = until_expiry(arrivals_, now_ + merger_lead_, timers.merger, kLateCycles);
    for (const uint64_t gathering : timers.gathering)
      idle = std::min(idle, until_expiry(work_, now_, gathering, kLateCycles));
    if (!timers.sends_primitives) return idle;
    return std::min(idle,
                    until_expiry(work_, now_, timers.deadline, static_cast<int64_t>(timers.deadline_spread)));
  }

 private:
  /// Longer than any block works with no word moving. The transmitter gathers its reports for 256 clocks.
  static constexpr int64_t kSettleCycles = 512;
  /// How much earlier than reckoned a timer may expire, and how much later that may show as work.
  static constexpr int64_t kEarlyCycles = 16, kLateCycles = 160;
  /// While the merger waits, its planner is told the time in every 66th clock.
  static constexpr uint64_t kLongestBetweenItems = 80;

  void hold(int64_t cycles) { held_until_ = std::max(held_until_, now_ + cycles); }

  void note_item(const Activity& item, const Timers& timers) {
    since_item_ = 0;
    last_stamp_ += static_cast<int32_t>(item.stamp - static_cast<uint32_t>(last_stamp_));
    if (item.arrives) arrivals_.add(last_stamp_);
    if (item.tells_time && !leaping()) merger_lead_ = last_stamp_ - now_;
    arrivals_.forget_before(last_stamp_ - static_cast<int64_t>(timers.merger) - 2 * kLateCycles);
  }

  static uint64_t until_expiry(const Moments& starts, int64_t time, uint64_t length, int64_t late) {
    const uint64_t until_over = starts.distance_from(time - static_cast<int64_t>(length) - late, kForever);
    if (until_over == kForever) return until_over;
    return until_over - std::min<uint64_t>(until_over, kEarlyCycles + late);
  }

  int64_t now_ = 0;
  int64_t last_work_ = 0;
  int64_t held_until_ = 0;
  uint64_t leaping_for_ = 0;
  /// The work has gone on since a packet came. A decoder is not told the time, so its pause is not skipped.
  bool decoding_ = false;
  Moments work_;

  // The merger has a clock of its own, which stops now and then.
  Moments arrivals_;
  int64_t last_stamp_ = 0;
  int64_t merger_lead_ = 0;
  uint64_t since_item_ = 0;  ///< in simulated clocks
};

}  // namespace sim
}  // namespace nanet
