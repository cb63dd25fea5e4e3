// Puts the ring finder's results back among the events that did not go there.
#pragma once

#include <hls_stream.h>

#include "common/stale_read.hpp"
#include "trigger/pace_meter.hpp"
#include "trigger/words.hpp"

namespace nanet {

/// An event a clock.
struct Pairer {
  Ticket ticket = {0, 0, 0, 0, Route::kDropped};
  bool has_ticket = false;
  bool is_new = false;
  PaceMeter pace;

  void step(hls::stream<Ticket>& tickets, hls::stream<RingEvent>& results, hls::stream<Candidate>& out,
            const bool& taking, PaceCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS STABLE variable = taking
    counters = pace.counts();
    pace.advance(is_new, ticket.timestamp, taking);
    is_new = false;
    if (has_ticket) {
      RingEvent found = {ticket.timestamp, ticket.fine, ticket.flags, false, 0, {}};
      has_ticket = ticket.route == Route::kThroughRingFinder && !results.read_nb(found);
      if (!has_ticket) out.write({found, {0, 0, 0, 0}, ticket.hits, ticket.route});
    }
    if (!has_ticket) is_new = has_ticket = read_or_spoil(tickets, ticket);
  }
};

}  // namespace nanet
