// Carries out a planner's orders: makes the packets, and works out their addresses.
#pragma once

#include <hls_stream.h>

#include "tcl/messages.hpp"

namespace nanet {
namespace tcl {

/// A flit a clock, with no bubble between packets. A footer ends the packet of the last index entries.
template <nanet_stream Stream, bool WholeLines = Stream == NANET_RAW>
struct Packetiser {
  /// More than this kernel has stages: after so many clocks without an order, its last flit has left.
  static constexpr unsigned kRestClocks = 4;

  Order order = {0, false, 0, 0, 0, false, false, true};  ///< what is left of it
  bool has_data = false;
  bool half_line = false;  ///< of data is all that is left
  bool has_entries = false;
  bool odd_first = false;  ///< the next granule is in the odd queue
  /// With has_data, odd_first; otherwise has_entries. So two bits choose a flit's source, and a bit takes one
  /// LUT.
  bool choice = false;
  LineAddress buffer_start = 0;
  LineAddress index_start = 0;
  FooterCount footers_made = 0;
  FooterCount footers_gone = 0;
  ap_uint<3> rest_clocks = 0;

  void step(hls::stream<Order>& orders, hls::stream<Granule>& even, hls::stream<Granule>& odd,
            hls::stream<IndexLine>& index, hls::stream<Footer>& footers, const Placement& placement,
            hls::stream<apenet::Flit>& out, FooterCount& footers_sent, Starts& starts) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 2
    footers_sent = footers_gone;
    starts = {buffer_start, index_start};
    bool finished = !has_data && !has_entries && !order.footer;
    bool moves_on = false;
    if (finished) {
      if (rest_clocks == kRestClocks) {
        footers_gone = footers_made;
      } else {
        ++rest_clocks;
      }
      if (orders.empty() && !order.stops) return;
      moves_on = order.stops;  // to buffer 0 of a new run
    } else {
      rest_clocks = 0;
      const bool whole_line = WholeLines || !half_line;
      const bool needs_even = whole_line || !choice;
      const bool needs_odd = whole_line || choice;
      const bool data_goes = has_data && !(needs_even && even.empty()) && !(needs_odd && odd.empty());
      const bool entries_go = !has_data && choice && !index.empty();
      const bool footer_goes = !has_data && !choice && !footers.empty();

      if (data_goes || entries_go || footer_goes) {
        apenet::Flit flit = blank_flit();
        if (has_data) {
          flit.data = choice ? read_line(odd, even, whole_line) : read_line(even, odd, whole_line);
        } else {
          flit.data = choice ? line_of(index.read()) : line_of(footers.read());
        }
        if (!(has_data && order.discard)) out.write(flit);
      }

      if (data_goes) {
        has_data = order.granules > 2;
        half_line = order.granules == 3;
        order.granules -= 2;
        if (!whole_line) odd_first = !odd_first;
      }
      if (entries_go) {
        has_entries = order.entries > kEntriesPerLine;
        order.entries -= kEntriesPerLine;
      }
      if (footer_goes) {
        order.footer = false;
        ++footers_made;
      }
      moves_on = footer_goes;
      finished = !has_data && !has_entries && !order.footer;
    }

    if (moves_on) {
      buffer_start = next_in(placement.buffers, buffer_start);
      index_start = next_in(placement.indexes, index_start);
    }
    if (finished && !orders.empty()) {
      order = orders.read();
      has_data = order.granules != 0;
      half_line = order.granules == 1;
      has_entries = order.entries != 0;
    }
    choice = has_data ? odd_first : has_entries;
  }

 private:
  LineAddress next_in(const Series& series, LineAddress start) const {
    return order.wraps || order.stops ? series.base : LineAddress(start + series.stride);
  }

  /// The next flit, but for its data.
  apenet::Flit blank_flit() const {
    const LineAddress start = has_data ? buffer_start : index_start;
    const LineCount line = has_data ? order.data_line : order.index_line;
    apenet::Flit flit;
    flit.header.destination = apenet::kHostPort;
    flit.header.stream = static_cast<unsigned>(Stream);
    flit.header.address = VirtualAddress(LineAddress(start + line)) << kLineBits;
    flit.header.bytes = has_data      ? order.granules.to_uint() * kGranuleBytes
                        : has_entries ? order.entries.to_uint() * kEntryBytes
                                      : 0;
    flit.footer = !has_data && !has_entries;
    flit.last =
        has_data ? order.granules <= 2 : !has_entries || (order.entries <= kEntriesPerLine && !order.footer);
    return flit;
  }

  static Line read_line(hls::stream<Granule>& lower, hls::stream<Granule>& upper, bool whole_line) {
    const Granule first = lower.read();
    const Granule second = whole_line ? upper.read() : Granule{0, 0};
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
