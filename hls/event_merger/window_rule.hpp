// The merge rule: which words make an event, and which flags it gets. The host's software shares it, with its
// own `Times`: a type `Instant`, and the comparisons of event_merger/instant.hpp.
#pragma once

#include "event_merger/constants.hpp"

namespace nanet {
namespace merger {

enum class Kind : unsigned char {
  kFragment,  ///< the earliest word of all boards
  kNote,      ///< the same, but it has no hits: it has flags, or ends a hole
  kProgress,  ///< no board will send anything earlier
  kNoBoards,  ///< no board is left to wait for
  kRestart,   ///< all that came before is over, and time begins again
};

/// What the sorter has to tell.
template <class Instant>
struct News {
  Kind kind;
  Boards board;  ///< one bit
  bool timed;    ///< its time means something. A fragment's or a note's does not if it was misdated
  Instant time;
  uint8_t flags;
  Boards enabled;
  Boards absent;  ///< the merge has gone on without them
  bool punctual;  ///< the boards send horizons
};

/// What to do with the events, and with the word.
template <class Instant>
struct Cut {
  bool close;  ///< first, close the open event
  Instant event_time;
  uint8_t event_flags;
  bool join;  ///< then add the word to the open event, or start one with it
  bool late;  ///< or drop it
};

/// Keeps the rule that an event has no flag only if every enabled board is known to have delivered all that
/// it had for that time. A *hole* is a stretch of one board's time of which that is not known.
template <class Times>
class Flagger {
 public:
  using Instant = typename Times::Instant;

  /// Of an event that closes now, and has met no flag.
  uint8_t standing(const News<Instant>& news) const {
    uint8_t flags =
        news.punctual && ((news.absent | unstarted_) & news.enabled) != 0 ? m2egp::kMissingBoard : 0;
    for (unsigned board = 0; board < kBoards; ++board) flags |= has(news.enabled, board) ? holes_[board] : 0;
    return flags;
  }

  /// Whether the boards that are not absent could make events from now on that have only the standing flags.
  bool clear(const News<Instant>& news) const {
    Boards unsure = unstarted_;
    for (unsigned board = 0; board < kBoards; ++board) unsure |= (holes_[board] != 0) << board;
    return flags_ == 0 && shadow_flags_ == 0 && (unsure & ~news.absent) == 0;
  }

  bool is_first_time(const Instant& time) const { return time == first_time_; }

  uint8_t close(const News<Instant>& news) {
    const uint8_t flags = flags_ | standing(news);
    if (!in_shadow_) shadow_flags_ = 0;
    flags_ = 0;
    in_shadow_ = false;
    return flags;
  }

  /// `open` is whether an event is open after this news, and `opens` whether the news gave it its time.
  void add(const News<Instant>& news, const Instant& reach, bool late, bool open, bool opens) {
    const bool is_word = news.kind == Kind::kFragment || news.kind == Kind::kNote;
    const uint8_t flags = news.timed ? news.flags : m2egp::kMissingBoard;
    uint8_t ended = 0;
    for (unsigned board = 0; board < kBoards; ++board) {
      if (!is_word || !has(news.board, board)) continue;
      ended = holes_[board];
      holes_[board] = flags & m2egp::kHoleFlags;
    }
    const bool begins = is_word && news.timed && (news.board & unstarted_) != 0;
    // Nothing can be missing before the time at which all boards begin.
    const bool begins_late = begins && has_begun_ && news.time != first_time_;
    if (begins && !has_begun_) first_time_ = news.time;
    has_begun_ |= begins;
    if (begins_late && news.punctual) ended |= m2egp::kMissingBoard;
    if (is_word && news.timed) unstarted_ &= ~news.board;
    unstarted_ |= kAllBoards & ~news.enabled;

    // A hit that a hole swallowed would have opened the event of all that comes up to a window later.
    if (news.timed && Times::long_after(news.time, shadow_end_)) shadow_flags_ = 0;
    const bool shadowed = shadow_flags_ != 0 && opens && Times::earlier(news.time, shadow_end_);
    const uint8_t cast = news.timed ? ended : 0;
    flags_ |= (shadowed ? shadow_flags_ : 0) | (open ? cast : 0);
    in_shadow_ |= shadowed || (cast != 0 && open);
    if (cast != 0 && (shadow_flags_ == 0 || Times::earlier(shadow_end_, reach))) shadow_end_ = reach;
    shadow_flags_ |= cast;

    // These go to the open event or else the next, so that a loss shows even where it left no event.
    if (is_word) flags_ |= flags & ~m2egp::kMissingBoard;
    if (late) flags_ |= m2egp::kLateFragment;
  }

  void restart() {
    for (uint8_t& hole : holes_) hole = 0;
    unstarted_ = kAllBoards;
    flags_ = shadow_flags_ = 0;
    in_shadow_ = has_begun_ = false;
  }

 private:
  uint8_t flags_ = 0;              ///< of the open event, or else the next
  uint8_t holes_[kBoards] = {};    ///< the flags of the hole that each board is in
  Boards unstarted_ = kAllBoards;  ///< the merge has not come to their first words
  bool has_begun_ = false;
  Instant first_time_ = 0;    ///< of the first word of all
  uint8_t shadow_flags_ = 0;  ///< of holes that have ended,
  Instant shadow_end_ = 0;    ///< for the events that open before this
  bool in_shadow_ = false;    ///< the open event is one
};

template <class Times>
class WindowRule {
 public:
  using Instant = typename Times::Instant;

  bool open() const { return open_; }
  const Instant& start() const { return start_; }

  /// Whether a fragment at the time of this news would open an event that owes nothing to what came before.
  bool clear_for(const News<Instant>& news) const {
    return !open_ && flagger_.clear(news) && !(has_closed_ && Times::behind(news.time, closed_end_));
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
    const bool past_window = news.timed && !Times::behind(time, end_);
    const bool close = open_ && (past_window || restart || news.kind == Kind::kNoBoards);
    const bool stays_open = open_ && !close;

    // Only a board that returns after a time-out can be earlier than the open event. It gives the event its
    // time, unless that would leave out words that have joined already.
    const bool in_time = !(has_closed_ && Times::behind(time, closed_end_));
    const bool early = Times::behind(time, start_), still_fits = Times::behind(latest_, own_end);
    const bool may_join = fragment && news.timed;
    const bool opens = may_join && (open_ ? past_window || (in_time && early && still_fits) : in_time);
    const bool join = may_join && (open_ ? past_window || (in_time && (!early || still_fits)) : in_time);
    const bool late = fragment && !join;

    Cut<Instant> cut = {close, start_, 0, join, late};
    if (close) cut.event_flags = flagger_.close(news);
    flagger_.add(news, reach, late, stays_open || join, opens);
    if (restart) flagger_.restart();

    if (news.timed && Times::long_after(time, closed_end_)) has_closed_ = false;
    if (close) skip(end_);
    if (restart) has_closed_ = false;
    if (join && !(stays_open && Times::behind(time, latest_))) latest_ = time;
    if (opens) {
      start_ = time;
      end_ = own_end;
    }
    open_ = stays_open || join;
    return cut;
  }

 private:
  bool open_ = false;
  Instant start_ = 0;   ///< the open event's time
  Instant latest_ = 0;  ///< of its words
  Instant end_ = 0;     ///< the first time outside its window
  bool has_closed_ = false;
  Instant closed_end_ = 0;  ///< of the last event that closed
  Flagger<Times> flagger_;
};

}  // namespace merger
}  // namespace nanet
