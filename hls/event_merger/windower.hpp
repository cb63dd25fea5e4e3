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
  bool join;  ///< then add the word to the open event, or start one with it
  bool late;  ///< or drop it
  Board board;
  ap_uint<4> hits;
  bool last;
};

/// Cuts the sorted words into events. One word a clock.
struct Windower {
  bool open = false;
  Instant start = 0;   ///< the open event's time
  Instant latest = 0;  ///< of its words
  Instant end = 0;     ///< the first time outside its window
  bool has_closed = false;
  Instant closed_end = 0;  ///< of the last event that closed
  bool waited = false;     ///< the front event has had to wait
  bool parity = false;
  Wait wait = {};

  void step(hls::stream<Sorted>& in, hls::stream<Decision>& out, const ap_uint<16>& window, Wait& waiting) {
#pragma HLS PIPELINE II = 1 style = flp
    waiting = wait;
    Sorted word;
    if (!in.read_nb(word)) return;
    const Instant time = word.from.time;
    const Instant own_end = time + window + 1;
    const bool fragment = word.news == News::kFragment;

    const bool past_window = word.from.heard && !behind(time, end);
    const bool close = open && (past_window || word.news == News::kNoBoards);
    const bool stays_open = open && !close;

    // Only a board that returns after a time-out can be earlier than the open event. It gives the event its
    // time, unless that would leave out words that have joined already.
    const bool early = stays_open && behind(time, start);
    const bool in_closed_event = !close && has_closed && behind(time, closed_end);
    const bool late = fragment && (in_closed_event || (early && !behind(latest, own_end)));
    const bool join = fragment && !late;
    if (close || fragment) out.write({close, start, join, late, word.from.board, word.hits, word.last});

    if (word.from.heard && long_after(time, closed_end)) has_closed = false;
    if (close) {
      has_closed = true;
      closed_end = end;
      parity = !parity;
    }
    if (join && !(stays_open && behind(time, latest))) latest = time;
    if (join && (early || !stays_open)) {
      start = time;
      end = own_end;
    }
    open = stays_open || join;

    const bool pending = open || word.holding_back;
    const bool blocked = pending && word.news == News::kWaiting;
    waited = blocked || (waited && pending && !close);
    wait = Wait(waited, parity, blocked, word.from);
  }
};

}  // namespace merger
}  // namespace nanet
