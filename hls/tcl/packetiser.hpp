// Carries out a planner's orders: makes the packets, and works out their addresses.
#pragma once

#include <hls_stream.h>

#include "tcl/messages.hpp"

namespace nanet {
namespace tcl {

/// Walks through a series of buffers, or of indexes, a line at a time.
struct Cursor {
  LineAddress start = 0;
  LineCount lines = 0;

  void next_buffer(bool wraps, const Series& series) {
    start = wraps ? series.base : LineAddress(start + series.stride);
    lines = 0;
  }
};

/// A flit a clock, with no bubble between packets. A footer ends the packet of the last index entries.
template <nanet_stream Stream>
struct Packetiser {
  /// More than this kernel has stages: after so many clocks without an order, its last flit has left.
  static constexpr unsigned kRestClocks = 4;

  Order order = {0, false, 0, false, false, true};  ///< what is left of it
  bool has_data = false;
  bool has_entries = false;
  bool odd_first = false;  ///< the next granule is in the odd queue
  Cursor in_buffer;
  Cursor in_index;
  FooterCount footers_made = 0;
  FooterCount footers_gone = 0;
  ap_uint<3> rest_clocks = 0;

  void step(hls::stream<Order>& orders, hls::stream<Granule>& even, hls::stream<Granule>& odd,
            hls::stream<IndexLine>& index, hls::stream<Footer>& footers, const Placement& placement,
            hls::stream<apenet::Flit>& out, FooterCount& footers_sent) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 2
    footers_sent = footers_gone;
    bool finished = !has_data && !has_entries && !order.footer;
    bool moves_on = false;
    if (finished) {
      if (rest_clocks == kRestClocks) {
        footers_gone = footers_made;
      } else {
        ++rest_clocks;
      }
      if (orders.empty()) return;
      moves_on = order.stops;  // to buffer 0 of a new run
    } else {
      rest_clocks = 0;
      const bool whole_line = order.granules != 1;
      const bool needs_even = whole_line || !odd_first;
      const bool needs_odd = whole_line || odd_first;
      const bool data_goes = has_data && !(needs_even && even.empty()) && !(needs_odd && odd.empty());
      const bool entries_go = !has_data && has_entries && !index.empty();
      const bool footer_goes = !has_data && !has_entries && !footers.empty();

      Granule halves[2] = {{0, 0}, {0, 0}};
      if (data_goes && needs_even) halves[0] = even.read();
      if (data_goes && needs_odd) halves[1] = odd.read();
      if ((data_goes && !order.discard) || entries_go || footer_goes) {
        apenet::Flit flit = blank_flit();
        if (has_data) {
          flit.data = odd_first ? line_of(halves[1], halves[0]) : line_of(halves[0], halves[1]);
        } else if (has_entries) {
          flit.data = line_of(index.read());
        } else {
          flit.data = line_of(footers.read());
        }
        out.write(flit);
      }

      if (data_goes) {
        has_data = order.granules > 2;
        order.granules -= 2;
        odd_first = odd_first == whole_line;
        in_buffer.lines += !order.discard;
      }
      if (entries_go) {
        has_entries = order.entries > kEntriesPerLine;
        order.entries -= kEntriesPerLine;
        ++in_index.lines;
      }
      if (footer_goes) {
        order.footer = false;
        ++footers_made;
      }
      moves_on = footer_goes;
      finished = !has_data && !has_entries && !order.footer;
    }

    if (moves_on) {
      in_buffer.next_buffer(order.wraps || order.stops, placement.buffers);
      in_index.next_buffer(order.wraps || order.stops, placement.indexes);
    }
    if (finished && !orders.empty()) {
      order = orders.read();
      has_data = order.granules != 0;
      has_entries = order.entries != 0;
    }
  }

 private:
  /// The next flit, but for its data.
  apenet::Flit blank_flit() const {
    const Cursor cursor = has_data ? in_buffer : in_index;
    apenet::Flit flit;
    flit.header.destination = apenet::kHostPort;
    flit.header.stream = static_cast<unsigned>(Stream);
    flit.header.address = VirtualAddress(LineAddress(cursor.start + cursor.lines)) << kLineBits;
    flit.header.bytes = has_data      ? order.granules.to_uint() * kGranuleBytes
                        : has_entries ? order.entries.to_uint() * kEntryBytes
                                      : 0;
    flit.footer = !has_data && !has_entries;
    flit.last =
        has_data ? order.granules <= 2 : !has_entries || (order.entries <= kEntriesPerLine && !order.footer);
    return flit;
  }

  static Line line_of(const Granule& first, const Granule& second) {
    Line line = first.low;
    line(127, 64) = first.high;
    line(191, 128) = second.low;
    line(255, 192) = second.high;
    return line;
  }

  static ap_uint<32> bytes_of(Offset granules) { return granules.to_uint() * kGranuleBytes; }

  static Line line_of(const IndexLine& entries) {
    Line line = 0;
    for (unsigned i = 0; i < kEntriesPerLine; ++i) line(32 * i + 31, 32 * i) = bytes_of(entries.entry[i]);
    return line;
  }

  static Line line_of(const Footer& footer) {
    Line line = 0;
    NANET_TCL_FIELD(line, nanet_footer, bytes) = bytes_of(footer.granules);
    NANET_TCL_FIELD(line, nanet_footer, records) = footer.records;
    NANET_TCL_FIELD(line, nanet_footer, first) = footer.first;
    NANET_TCL_FIELD(line, nanet_footer, dropped) = footer.dropped;
    NANET_TCL_FIELD(line, nanet_footer, buffer) = footer.buffer;
    NANET_TCL_FIELD(line, nanet_footer, stream) = static_cast<unsigned>(Stream);
    NANET_TCL_FIELD(line, nanet_footer, reason) = footer.reason;
    NANET_TCL_FIELD(line, nanet_footer, opened) = footer.opened;
    NANET_TCL_FIELD(line, nanet_footer, arrived) = footer.arrived;
    NANET_TCL_FIELD(line, nanet_footer, closed) = footer.closed;
    return line;
  }
};

}  // namespace tcl
}  // namespace nanet
