// The kernel round the merge rule.
#pragma once

#include <hls_stream.h>

#include "event_merger/cutter.hpp"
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
  bool misdated;  ///< with late: its board's time was not believed
  Board board;
  ap_uint<4> hits;
  bool last;
};

/// Cuts the sorted words into events. One word a clock.
template <unsigned Boards>
struct Windower {
  Cutter<Boards, Times> cutter;
  Reach reach = {0, false, 0, 0, 0};

  void step(hls::stream<Sorted>& in, hls::stream<Decision>& out, const ap_uint<16>& window, Reach& reached) {
#pragma HLS PIPELINE II = 1 style = flp
    reached = reach;
    Sorted word;
    if (!in.read_nb(word)) return;
    const News<Instant>& news = word.news;
    const Cut<Instant> cut = cutter.take(news, news.time + window, news.time + window + 1);
    if (cut.close || news.kind == Kind::kFragment) {
      out.write({cut.close, cut.event_time, cut.event_flags, cut.join, cut.late, !news.timed, word.board,
                 word.hits, word.last});
    }

    const bool restart = news.kind == Kind::kRestart;
    const bool tells_time = news.timed && news.kind != Kind::kFragment && !cutter.is_first_time(news.time);
    const bool open = cutter.window().is_open();
    if (open || tells_time) reach.time = open ? cutter.window().start() : news.time;
    reach.known = open || tells_time || (reach.known && !restart);
    reach.run += restart;
    reach.events += cut.close;
    reach.era += word.ends_burst;
  }
};

}  // namespace merger
}  // namespace nanet
