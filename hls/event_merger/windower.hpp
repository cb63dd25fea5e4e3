// The merge rule: which words make an event.
#pragma once

#include <hls_stream.h>

#include "event_merger/sorter.hpp"

namespace nanet {
namespace merger {

/// What to do with the events, and with the next word of one board's queue.
struct Decision {
  bool close;  ///< first, close the open event
  Instant event_time;
  m2egp::Flags event_flags;
  bool join;      ///< then add the word to the open event, or start one with it
  bool late;      ///< or drop it
  bool misdated;  ///< with late: for lying in the future
  Board board;
  ap_uint<4> hits;
  bool last;
};

/// Puts each flag on the events that it touches. It is a part for the windower.
class Flagger {
 public:
  /// Of the open event, if this word closes it. When no board is left, none was missed more than another.
  m2egp::Flags closing(const Sorted& word) const {
    const bool missing = word.news == News::kNoBoards || word.restart ? missing_ : word.board_missing;
    return flags_ | (missing ? m2egp::kMissingBoard : 0U);
  }

  /// `open` is whether an event stays open, and `passed` whether one at the word's time has closed.
  void add(const Sorted& word, bool close, bool join, bool open, bool passed) {
    const bool fragment = word.news == News::kFragment;
    const bool note = word.news == News::kNote;
    const bool opens_gap = note && (word.flags & m2egp::kLostPacket) != 0;
    if (word.restart) gaps_ = 0;

    m2egp::Flags flags = fragment || note ? word.flags : m2egp::Flags(0);
    if (opens_gap && !open && !passed) flags &= ~m2egp::Flags(m2egp::kLostPacket);
    if (join && gaps_ != 0) flags |= m2egp::Flags(m2egp::kLostPacket);
    if (fragment && !join) flags |= m2egp::Flags(m2egp::kLateFragment);
    flags_ = close || word.restart ? flags : m2egp::Flags(flags_ | flags);

    if (join) missing_ = word.board_missing;
    for (unsigned board = 0; board < kBoards; ++board) {
      if ((fragment || note) && word.from.board == board) gaps_[board] = opens_gap;
    }
  }

 private:
  m2egp::Flags flags_ = 0;  ///< of the open event, or else the next
  BoardMask gaps_ = 0;      ///< boards that have lost a packet at this time
  bool missing_ = false;    ///< a board had timed out when the last word joined
};

/// Cuts the sorted words into events. One word a clock.
struct Windower {
  bool open = false;
  Instant start = 0;   ///< the open event's time
  Instant latest = 0;  ///< of its words
  Instant end = 0;     ///< the first time outside its window
  bool has_closed = false;
  Instant closed_end = 0;  ///< of the last event that closed
  Board last_board = 0;    ///< of the last word that joined
  bool paused = false;     ///< no board has been left to wait for since that word
  Flagger flagger;
  bool waited = false;  ///< the front event has had to wait
  bool parity = false;
  Wait wait = {};
  Reach reach = {0, false, 0, 0, 0};

  void step(hls::stream<Sorted>& in, hls::stream<Decision>& out, const ap_uint<16>& window, Wait& waiting,
            Reach& reached) {
#pragma HLS PIPELINE II = 1 style = flp
    waiting = wait;
    reached = reach;
    Sorted word;
    if (!in.read_nb(word)) return;
    const Instant time = word.from.time;
    const Instant own_end = time + window + 1;
    const bool fragment = word.news == News::kFragment;

    // Time begins again, too, when the board that took it this far takes that back.
    const bool steps_back = (fragment || word.news == News::kNote) && word.steps_back && word.from.heard;
    const bool disowned = steps_back && (paused || word.from.board == last_board) && behind(time, latest);
    const bool afresh = word.restart || disowned;

    const bool past_window = word.from.heard && !behind(time, end);
    const bool close = open && (past_window || afresh || word.news == News::kNoBoards);
    const bool stays_open = open && !close;

    // Only a board that returns after a time-out can be earlier than the open event. It gives the event its
    // time, unless that would leave out words that have joined already.
    const bool early = stays_open && behind(time, start);
    const bool in_closed_event = !close && !afresh && has_closed && behind(time, closed_end);
    const bool misdated = !word.from.heard;
    const bool late = fragment && (misdated || in_closed_event || (early && !behind(latest, own_end)));
    const bool join = fragment && !late;
    if (close || fragment) {
      out.write(
          {close, start, flagger.closing(word), join, late, misdated, word.from.board, word.hits, word.last});
    }
    flagger.add(word, close, join, stays_open, in_closed_event);

    if (word.from.heard && long_after(time, closed_end)) has_closed = false;
    if (close) {
      has_closed = true;
      closed_end = end;
      parity = !parity;
    }
    if (afresh) has_closed = false;
    if (join) last_board = word.from.board;
    paused = !join && (paused || word.news == News::kNoBoards);
    if (join && !(stays_open && behind(time, latest))) latest = time;
    if (join && (early || !stays_open)) {
      start = time;
      end = own_end;
    }
    open = stays_open || join;

    const bool tells_time = word.from.heard && !fragment && word.news != News::kNoBoards;
    if (open || tells_time) reach.time = open ? start : time;
    reach.known = open || tells_time || (reach.known && !afresh);
    reach.run += afresh;
    reach.events += close;
    reach.era += word.era_over;

    const bool pending = open || word.holding_back;
    const bool blocked = pending && word.news == News::kWaiting;
    waited = blocked || (waited && pending && !close && !word.restart);
    wait = Wait(waited, parity, blocked, word.from);
  }
};

}  // namespace merger
}  // namespace nanet
