// Sends every merged event to wait for the trigger's decision, and to the ring finder if that is switched on.
#pragma once

#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "registers/nanet.rdl.hpp"
#include "trigger/words.hpp"

namespace nanet {

/// One word a clock. The route is fixed at the header, so a change of settings never splits an event.
/// The ring finder gets no values.
struct EventSwitch {
  bool seeks_rings = false;
  bool in_event = false;
  ap_uint<6> channel_words = 0;  ///< still to come; counted only on a card with values

  void step(hls::stream<EventWord>& in, hls::stream<EventWord>& held, hls::stream<EventWord>& to_rings,
            hls::stream<Ticket>& tickets, const DeliverySettings& settings) {
#pragma HLS PIPELINE II = 1 style = flp
    EventWord word;
    if (!in.read_nb(word)) return;

    const EventHeader header = m2egp::unpack(word.data);
    if (!in_event) {
      seeks_rings = settings.rings;
      const bool dropped = m2egp::is_dropped(word.data);
      const Route route = seeks_rings ? Route::kThroughRingFinder : Route::kPastRingFinder;
      tickets.write(
          {header.timestamp, header.fine, header.flags, header.hits, dropped ? Route::kDropped : route});
      if (dropped) return;
    }
    const bool holds_values = kValues && in_event && channel_words == 0;
    const bool ends_channels = word.last || (kValues && in_event && channel_words == 1);
    if (kValues && !holds_values)
      channel_words = in_event ? channel_words.to_uint() - 1 : m2egp::channel_words(header.hits);
    in_event = !word.last;

    held.write(word);
    if (seeks_rings && !holds_values) to_rings.write({word.data, ends_channels});
  }
};

}  // namespace nanet
