// The merge rule of window.hpp, amended for boards that are not well: words may be late or misdated, time may
// begin again, and events get flags. The host's software shares it.
#pragma once

#include "event_merger/flagger.hpp"
#include "event_merger/window.hpp"

namespace nanet {
namespace merger {

/// What to do with the events, and with the word.
template <class Instant>
struct Cut {
  bool close;  ///< first, close the open event
  Instant event_time;
  uint8_t event_flags;
  bool join;  ///< then add the word to the open event, or start one with it
  bool late;  ///< or drop it
};

template <unsigned Boards, class Times>
class Cutter {
 public:
  using Instant = typename Times::Instant;

  const Window<Times>& window() const { return window_; }

  /// Whether a fragment at the time of this news would open an event that owes nothing to what came before.
  bool clear_for(const News<Instant>& news) const {
    return !window_.is_open() && flagger_.clear(news) &&
           !(has_closed_ && Times::behind(news.time, closed_end_));
  }
  /// Whether it is the time at which the boards began.
  bool is_first_time(const Instant& time) const { return flagger_.is_first_time(time); }
  uint8_t standing_flags(const News<Instant>& news) const { return flagger_.standing(news); }

  /// Such events have been made without it, and the last one's window ends here.
  void skip(const Instant& end) {
    has_closed_ = true;
    closed_end_ = end;
  }

  /// The window is `reach` less the news's time, and `own_end` is one fine unit more.
  Cut<Instant> take(const News<Instant>& news, const Instant& reach, const Instant& own_end) {
    const Instant time = news.time;
    const bool fragment = news.kind == Kind::kFragment, restart = news.kind == Kind::kRestart;
    const bool was_open = window_.is_open(), nothing_follows = restart || news.kind == Kind::kNoBoards;
    const bool close = (news.timed && window_.closes_at(time)) || (was_open && nothing_follows);
    const bool stays_open = was_open && !close;

    // Only a board that returns after a time-out can be earlier than the open event. It gives the event its
    // time, unless that would leave out words that have joined already.
    const bool in_time = !(has_closed_ && Times::behind(time, closed_end_));
    const bool early = Times::behind(time, window_.start()), still_fits = Times::behind(latest_, own_end);
    const bool first = window_.opens_at(time);
    const bool fits = first ? was_open || in_time : in_time && (!early || still_fits);
    const bool join = fragment && news.timed && fits, opens = join && (first || early);
    const bool late = fragment && !join;

    Cut<Instant> cut = {close, window_.start(), 0, join, late};
    if (close) cut.event_flags = flagger_.close(news);
    flagger_.add(news, reach, late, stays_open || join, opens);
    if (restart) flagger_.restart();

    if (news.timed && Times::long_after(time, closed_end_)) has_closed_ = false;
    if (close) skip(window_.end());
    if (restart) has_closed_ = false;
    if (join && !(stays_open && Times::behind(time, latest_))) latest_ = time;
    if (close) window_.close();
    if (opens) window_.open(time, own_end);
    return cut;
  }

 private:
  Window<Times> window_;
  Instant latest_ = 0;  ///< of the open event's words
  bool has_closed_ = false;
  Instant closed_end_ = 0;  ///< of the last event that closed
  Flagger<Boards, Times> flagger_;
};

}  // namespace merger
}  // namespace nanet
