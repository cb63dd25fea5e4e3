// Tells the rdma where the streams will write next, so that it has the translations before the data.
#pragma once

#include "tcl/messages.hpp"

namespace nanet {
namespace tcl {

/// Names, in turn, four places of each stream that runs: where its buffer and its index go on, and where the
/// next ones start. It goes round for ever, so the TLB regains what an invalidation took from it. A round
/// always takes 12 clocks, which divide the engines' leaps.
struct Scout {
  ap_uint<2> stream = 0;
  ap_uint<2> place = 0;
  LineAddress from = 0;
  LineCount onwards = 0;
  bool chosen = false;
  LineAddress sum = 0;
  bool summed = false;

  void step(const Outlook (&outlooks)[kClops], apenet::Forecast& forecast) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
#pragma HLS STABLE variable = outlooks
    forecast = {VirtualAddress(sum) << kLineBits, summed};
    sum = from + onwards;
    summed = chosen;

    const Outlook& outlook = outlooks[stream];
    chosen = outlook.filling.running;
    from = 0;
    onwards = 0;
    if (chosen) choose(outlook, place[0], place[1]);
    if (place == 3) stream = stream == kClops - 1 ? 0U : stream.to_uint() + 1;
    ++place;
  }

 private:
  void choose(const Outlook& outlook, bool of_index, bool of_next_buffer) {
    const Series& series = of_index ? outlook.placement.indexes : outlook.placement.buffers;
    const LineCount filled = of_index ? outlook.filling.index : outlook.filling.data;
    const bool wraps = of_next_buffer && outlook.filling.last_buffer;
    from = wraps ? series.base : of_index ? outlook.starts.index : outlook.starts.data;
    onwards = wraps ? LineCount(0) : of_next_buffer ? series.stride : filled;
  }
};

}  // namespace tcl
}  // namespace nanet
