// Four queues in time order become one.
#pragma once

#include <hls_stream.h>

#include "event_merger/intake.hpp"
#include "event_merger/wait.hpp"

namespace nanet {
namespace merger {

enum class News : unsigned char {
  kFragment,  ///< the earliest word of all boards
  kWaiting,   ///< the board that is furthest behind has nothing queued
  kNoBoards,  ///< no board is left to wait for
};

struct Sorted {
  News news;
  Progress from;
  ap_uint<4> hits;    ///< with kFragment
  bool last;          ///< with kFragment
  bool holding_back;  ///< with kWaiting: other boards have fragments queued
};

/// Passes on the earliest word, one a clock, as soon as no board can still send an earlier one.
///
/// Each board has a head: the last entry taken from its queue. A head that is a horizon, or that has been
/// passed on, stays as the board's progress until the next entry comes.
struct Sorter {
  Entry heads[kBoards] = {
      {0, 0, false, false}, {0, 0, false, false}, {0, 0, false, false}, {0, 0, false, false}};
  BoardMask holding = 0;  ///< the head is a fragment's word, not yet passed on
  BoardMask heard = 0;    ///< the head's time means something
  BoardMask ignored = 0;  ///< timed out, and silent since
  BoardMask enabled = 0;
  bool changed = false;  ///< since the last news
  SorterCounters counts = {{0, 0, 0, 0}};

  void step(hls::stream<Entry> (&queues)[kBoards], hls::stream<Sorted>& out, const BoardMask& enable,
            const Wait& overdue, BoardMask& heard_boards, SorterCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    heard_boards = heard;

    const BoardMask awaited = holding | (enabled & ~ignored);
    const BoardMask first = changed ? furthest_behind(awaited) : BoardMask(0);
    const BoardMask passed = first & holding;
    if (changed) out.write(news(first, passed != 0));

    // The watchdog's word takes some clocks to come, so it is void if the board has moved since.
    const BoardMask late = overdue.blocked() ? still_at(overdue.from()) : BoardMask(0);
    BoardMask received = 0;
    BoardMask fragments = 0;
    for (unsigned board = 0; board < kBoards; ++board) {
      Entry entry;
      if ((passed[board] || !holding[board]) && queues[board].read_nb(entry)) {
        heads[board] = entry;
        received[board] = true;
        fragments[board] = !entry.horizon;
      }
    }

    const BoardMask timed_out = late & awaited & ~holding & ~received;
    for (unsigned board = 0; board < kBoards; ++board) {
      if (timed_out[board]) ++counts.timeouts[board];
    }

    // When every board has fallen silent the run has paused. All are awaited again, or the first one back
    // would close events alone and make the others late.
    const BoardMask still_ignored = awaited == 0 ? BoardMask(0) : ignored;
    changed = (passed | received | timed_out) != 0 || enabled != enable;
    heard = received | (heard & awaited & ~timed_out);
    holding = fragments | (holding & ~passed);
    ignored = (still_ignored | timed_out) & enabled & ~received;
    enabled = enable;
  }

  /// One bit for the earliest head. All six pairs are compared at once, which is faster than a tree; the
  /// results are then read as a tournament, which has a winner even if wild times run in a circle.
  BoardMask furthest_behind(const BoardMask& awaited) const {
    const auto beats = [&](unsigned one, unsigned other) {
      const bool not_later = !heard[one] || (heard[other] && !earlier(heads[other].time, heads[one].time));
      return !awaited[other] || (awaited[one] && not_later);
    };
    const bool zero = beats(0, 1);
    const bool two = beats(2, 3);
    const bool zero_two = beats(0, 2), zero_three = beats(0, 3), one_two = beats(1, 2),
               one_three = beats(1, 3);
    const bool low = zero ? (two ? zero_two : zero_three) : (two ? one_two : one_three);

    BoardMask winner = 0;
    winner[0] = low && zero;
    winner[1] = low && !zero;
    winner[2] = !low && two;
    winner[3] = !low && !two;
    return winner & awaited;
  }

  Sorted news(const BoardMask& first, bool is_fragment) const {
    Sorted sorted = {News::kNoBoards, {0, false, 0}, 0, false, holding != 0};
    for (unsigned board = 0; board < kBoards; ++board) {
      if (!first[board]) continue;
      sorted.news = is_fragment ? News::kFragment : News::kWaiting;
      sorted.from = {board, heard[board], heads[board].time};
      sorted.hits = heads[board].hits;
      sorted.last = heads[board].last;
    }
    return sorted;
  }

  /// One bit for the board, if it has come no further.
  BoardMask still_at(const Progress& progress) const {
    BoardMask boards = 0;
    for (unsigned board = 0; board < kBoards; ++board) {
      boards[board] =
          progress.board == board && progress.heard == heard[board] && progress.time == heads[board].time;
    }
    return boards;
  }
};

}  // namespace merger
}  // namespace nanet
