// Four queues in time order become one.
#pragma once

#include <hls_stream.h>

#include "event_merger/heads.hpp"
#include "event_merger/wait.hpp"

namespace nanet {
namespace merger {

enum class News : unsigned char {
  kFragment,  ///< the earliest word of all boards
  kNote,      ///< the same, but it has only flags, or ends a gap, or steps back
  kWaiting,   ///< the board that is furthest behind has nothing queued
  kNoBoards,  ///< no board is left to wait for
};

struct Sorted {
  News news;
  bool restart;        ///< all that came before is over, and time begins again
  Progress from;       ///< a word that is not `heard` was misdated
  ap_uint<4> hits;     ///< with kFragment
  bool last;           ///< with kFragment
  m2egp::Flags flags;  ///< with kFragment and kNote
  bool steps_back;     ///< with kFragment and kNote
  bool holding_back;   ///< with kWaiting: other boards have words queued
  bool board_missing;  ///< a board that sends horizons has timed out, or its words are held up
  bool era_over;       ///< with restart
};

/// What the other kernels need to know of the sorter.
struct SorterStatus {
  Era era = 0;
  BoardMask ignored = 0;
  bool restarting = false;  ///< some board's restart waits for the others'
  BoardMask pending = 0;    ///< those boards
};

/// Keeps track of the restarts that are in the queues. It is a part for the sorter.
struct RestartLedger {
  Restarts passed[kBoards] = {0, 0, 0, 0};
  BoardMask pending = 0;     ///< a restart is in the queue, or parked
  BoardMask alone = 0;       ///< the others did not follow its restart, so the words before it were misdated
  BoardMask dissenting = 0;  ///< went on without one in the last clock
  BoardMask released = 0;    ///< in the last clock

  void update(const Outlook (&outlooks)[kBoards], const BoardMask& moved, const BoardMask& release,
              const BoardMask& disproved, bool expired) {
    if (expired && dissenting != 0) alone = pending;
    alone |= disproved;
    alone &= BoardMask(pending & ~release & ~released);
    dissenting = moved & ~pending;
    for (unsigned board = 0; board < kBoards; ++board) {
      if (released[board]) ++passed[board];
      pending[board] = outlooks[board].restarts != passed[board];
    }
    released = release;
  }
};

/// Passes on the earliest word, one a clock, as soon as no board can still send an earlier one.
///
/// A head that is a horizon, or that has been passed on, stays as the board's progress until the next entry
/// comes. A head of a later era, or one with which its board restarts, is parked: it is later than
/// everything, until the other boards have come as far. A head whose leap the referee disputes is awaited
/// like a silent board's, until the others leap too, or its board comes back, or the time-out.
struct Sorter {
  Heads heads;
  RestartLedger restarts;
  BoardMask holding = 0;  ///< the head is still to be passed on
  BoardMask heard = 0;    ///< the head's time means something
  BoardMask ignored = 0;  ///< timed out, and silent since
  BoardMask enabled = 0;
  BoardMask at_era = 0;      ///< parked
  BoardMask at_restart = 0;  ///< parked
  BoardMask active = 0;      ///< holding or awaited, and not parked
  BoardMask vacant = 0xF;    ///< neither holding nor parked
  BoardMask overdue = 0;
  BoardMask suspect = 0;  ///< the head's leap is disputed
  BoardMask doubted = 0;  ///< awaited, whatever its head says
  BoardMask trusted = 0;  ///< heard, and not doubted
  BoardMask astray = 0;   ///< had misdated words, and the merge has not yet come to where it resumes
  Era era = 0;
  bool era_over = false;
  bool era_turned = false;  ///< in the last clock, so at_era is out of date
  bool was_at_restart = false;
  bool restart_due = false;
  bool changed = false;  ///< since the last news
  SorterCounters counts = {{0, 0, 0, 0}, 0};

  void step(hls::stream<Entry> (&queues)[kBoards], hls::stream<Sorted>& out, const BoardMask& enable,
            const Outlook (&outlooks)[kBoards], const Trial (&disputed)[kBoards], const BoardMask& returned,
            const Wait& expired, const bool& restart_expired, SorterStatus& status,
            SorterCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    status.era = era;
    status.ignored = ignored;
    status.restarting = restarts.pending != 0;
    status.pending = restarts.pending;

    const BoardMask first = heads.earliest(active, trusted);
    const BoardMask passed = first & holding & ~doubted;
    const BoardMask replaced = heads.has_next & ~doubted & (first | (vacant & ~last_before_restart()));
    if (changed || era_over || restart_due) out.write(news(first));

    // The watchdog's word takes some clocks to come, so it is void if the board has moved since.
    const BoardMask timed_out = overdue & active & ~holding & ~heads.has_next & ~doubted;
    const BoardMask given_up = suspect & (overdue | ~doubted) & ~replaced;
    overdue = expired.blocked() ? BoardMask(still_at(expired.from()) & ~replaced) : BoardMask(0);

    // When every board has fallen silent the run has paused. All are awaited again, or the first one back
    // would close events alone and make the others late. The same goes for the first one to restart.
    const BoardMask parked = at_era | at_restart;
    const bool paused = active == 0 && parked == 0;
    const bool first_restart = at_restart != 0 && !was_at_restart;
    was_at_restart = at_restart != 0;
    ignored = ((paused || first_restart ? BoardMask(0) : ignored) | timed_out) & enabled & ~replaced;

    const BoardMask ready = at_restart & ~at_era;
    const BoardMask release = restart_due ? ready : BoardMask(ready & restarts.alone);
    if (restart_due) ++counts.restarts;
    restart_due = !restart_due && !first_restart && active == 0 && ready != 0;
    const bool ends_era = at_era == 0xF && !era_over && !era_turned;

    const BoardMask was_active = active, was_trusted = trusted, was_suspect = suspect, was_doubted = doubted;
    astray &= BoardMask(~(heard & (passed | vacant)) & ~at_era & enabled);
    heard &= BoardMask((active | parked) & ~timed_out);
    holding &= BoardMask(~passed);
    for (unsigned board = 0; board < kBoards; ++board) {
      if (timed_out[board] || (given_up[board] && doubted[board])) ++counts.timeouts[board];
      if (replaced[board]) {
        take_next(board, outlooks[board]);
      } else {
        keep_head(board, outlooks[board], release[board]);
      }
      const Trial trial = replaced[board] ? heads.next[board].trial : heads.head[board].trial;
      suspect[board] = trial != 0 && trial == disputed[board];
    }
    suspect &= BoardMask(heard & ~at_era & ~at_restart);
    heads.advance(replaced, queues);
    restarts.update(outlooks, replaced, release, was_suspect & returned, restart_expired);

    // The others must not slip past a board in the clock that it takes to release its lone restart.
    doubted = (suspect & ~given_up) | (at_restart & ~at_era & restarts.alone);
    trusted = heard & ~doubted;

    if (era_over) ++era;
    era_turned = era_over;
    era_over = ends_era;
    enabled = enable;
    active = ((holding | (enabled & ~ignored)) & ~at_era & ~at_restart) | doubted;
    vacant = ~(holding | at_era | at_restart);
    changed =
        (passed | replaced) != 0 || active != was_active || trusted != was_trusted || doubted != was_doubted;
  }

  /// Such a head keeps its turn, so that a board parks only when the merge has come to the end of its data.
  BoardMask last_before_restart() const {
    BoardMask boards = 0;
    for (unsigned board = 0; board < kBoards; ++board) boards[board] = heads.next[board].restarts;
    return boards & active;
  }

  void take_next(unsigned board, const Outlook& outlook) {
    const Entry& next = heads.next[board];
    holding[board] = !next.horizon || next.note;
    const bool wrong = misdated(board, next.trial, next.restarts, outlook);
    heard[board] = next.timed && !wrong;
    if (wrong) astray[board] = true;
    at_era[board] = next.era != era;
    at_restart[board] = next.restarts;
  }

  void keep_head(unsigned board, const Outlook& outlook, bool release) {
    const Entry& head = heads.head[board];
    if (misdated(board, head.trial, at_restart[board], outlook)) {
      heard[board] = false;
      astray[board] = true;
    }
    at_era[board] = head.era != era;
    if (release) at_restart[board] = false;
  }

  /// Such a word loses its time, so it goes first, to be dropped.
  bool misdated(unsigned board, const Trial& trial, bool is_restart, const Outlook& outlook) const {
    return (trial != 0 && trial == outlook.refuted) || (restarts.alone[board] && !is_restart);
  }

  Sorted news(const BoardMask& first) const {
    Sorted sorted = {News::kNoBoards, era_over || restart_due,           {0, false, 0}, 0,       false, 0,
                     false,           (holding | restarts.pending) != 0, false,         era_over};
    for (unsigned board = 0; board < kBoards; ++board) {
      const Entry& head = heads.head[board];
      const bool absent = ignored[board] || astray[board] || (at_restart[board] && !at_era[board]);
      if ((absent && head.punctual) || suspect[board]) sorted.board_missing = true;
      if (!first[board]) continue;
      sorted.news = !holding[board] || doubted[board] ? News::kWaiting
                    : head.horizon                    ? News::kNote
                                                      : News::kFragment;
      sorted.from = {board, trusted[board], head.time};
      sorted.hits = head.hits;
      sorted.last = head.last;
      sorted.flags = head.flags;
      sorted.steps_back = head.steps_back;
    }
    return sorted;
  }

  /// One bit for the board, if it has come no further.
  BoardMask still_at(const Progress& progress) const {
    BoardMask boards = 0;
    for (unsigned board = 0; board < kBoards; ++board) {
      boards[board] = progress.board == board && progress.heard == trusted[board] &&
                      progress.time == heads.head[board].time;
    }
    return boards;
  }
};

}  // namespace merger
}  // namespace nanet
