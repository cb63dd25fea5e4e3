// Which flags an event gets. The host's software shares it.
#pragma once

#include "event_merger/news.hpp"

namespace nanet {
namespace merger {

/// Keeps the rule that an event has no flag only if every enabled board is known to have delivered all that
/// it had for that time. A *hole* is a stretch of one board's time of which that is not known.
template <unsigned Boards, class Times>
class Flagger {
 public:
  using Instant = typename Times::Instant;

  /// Of an event that closes now, and has met no flag.
  uint8_t standing(const News<Instant>& news) const {
    uint8_t flags =
        news.punctual && ((news.absent | unstarted_) & news.enabled) != 0 ? m2egp::kMissingBoard : 0;
    for (unsigned board = 0; board < Boards; ++board) flags |= has(news.enabled, board) ? holes_[board] : 0;
    return flags;
  }

  /// Whether the boards that are not absent could make events from now on that have only the standing flags.
  bool clear(const News<Instant>& news) const {
    BoardSet unsure = unstarted_;
    for (unsigned board = 0; board < Boards; ++board) unsure |= (holes_[board] != 0) << board;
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
    for (unsigned board = 0; board < Boards; ++board) {
      if (!is_word || !has(news.board, board)) continue;
      ended |= holes_[board];
      holes_[board] = flags & m2egp::kHoleFlags;
    }
    const bool begins = is_word && news.timed && (news.board & unstarted_) != 0;
    // Nothing can be missing before the time at which all boards begin.
    const bool begins_late = begins && has_begun_ && news.time != first_time_;
    if (begins && !has_begun_) first_time_ = news.time;
    has_begun_ |= begins;
    if (begins_late && news.punctual) ended |= m2egp::kMissingBoard;
    if (is_word && news.timed) unstarted_ &= ~news.board;
    unstarted_ |= all_of(Boards) & ~news.enabled;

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
    unstarted_ = all_of(Boards);
    flags_ = shadow_flags_ = 0;
    in_shadow_ = has_begun_ = false;
  }

 private:
  uint8_t flags_ = 0;                    ///< of the open event, or else the next
  uint8_t holes_[Boards] = {};           ///< the flags of the hole that each board is in
  BoardSet unstarted_ = all_of(Boards);  ///< the merge has not come to their first words
  bool has_begun_ = false;
  Instant first_time_ = 0;    ///< of the first word of all
  uint8_t shadow_flags_ = 0;  ///< of holes that have ended,
  Instant shadow_end_ = 0;    ///< for the events that open before this
  bool in_shadow_ = false;    ///< the open event is one
};

}  // namespace merger
}  // namespace nanet
