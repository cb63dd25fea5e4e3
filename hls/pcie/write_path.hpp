// From the card's write bursts to queued payloads, and the orders to send them.
#pragma once

#include "pcie/transmitter.hpp"

namespace nanet {
namespace pcie {

constexpr unsigned kLineShift = 5;
static_assert(kLineBytes == 1U << kLineShift && kLineBytes == 2 * kQuadBytes, "a line is two quads");
using LineAddress = ap_uint<BusAddress::width - kLineShift>;

/// The smallest limit that a host may set on a write or a read.
constexpr unsigned kShortBytes = 128;
static_assert(kMaxWriteBytes == 2 * kShortBytes, "a burst is one packet, or two");

struct Burst {
  LineAddress address;
  ap_uint<7> dwords;
};

/// What has just happened in the stream of writes, in this order.
struct Mark {
  bool packet;     ///< a packet's payload is now queued whole
  bool more;       ///< its burst goes on in a second
  bool cut;        ///< the core stopped in it
  bool interrupt;  ///< its burst asks for one
  bool fence;      ///< a completion may follow
};

/// Halves lines, and queues them as beats. On the wide bus a line's high half shares a beat with the next
/// one's low half, which leaves the bottom of a packet's first beat for its header. It lets a fence pass once
/// it has taken every line that was waiting before it.
template <unsigned Bits>
struct Halver {
  static constexpr bool kWide = is_wide_bus<Bits>();
  static constexpr unsigned kEmptyAboveHigh = kWide ? 2 : 0;

  bool up = false;
  bool taking = false;
  bool in_burst = false;
  ap_uint<2> line_number = 0;
  ap_uint<3> tail_dwords = 0;  ///< in the burst's last line; 0 for all

  Quad high = 0;
  bool has_high = false;  ///< and it needs a beat of its own
  bool high_half_empty = false;
  Mark high_mark = {false, false, false, false, false};

  bool fencing = false;
  bool drained = false;
  ap_uint<6> clocks = 0;

  void step(hls::stream<MemoryWrite>& writes, hls::stream<bool>& fences, hls::stream<TxBeat<Bits>>& payload,
            hls::stream<Burst>& bursts, hls::stream<Mark>& marks, const Configuration& config,
            const bool& core_up, bool& settled) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    settled = !up && !taking && !in_burst && !has_high;
    const bool waiting = !writes.empty();
    const bool fence = pass_fence(fences, waiting);
    Mark mark = {false, false, false, false, false};

    if (has_high) {
      mark = high_mark;
      payload.write({high, false, mark.packet, kEmptyAboveHigh + high_half_empty});
      has_high = false;
    } else if (taking && waiting) {
      mark = take(writes.read(), payload, bursts, config.short_writes);
    } else if (!taking && !up && in_burst) {
      high_mark = {true, false, true, false, false};
      has_high = true;
      in_burst = false;
      line_number = 0;
    }
    mark.fence = fence;
    if (mark.packet || mark.fence) marks.write(mark);
    taking = up && !has_high;
    up = core_up;
  }

 private:
  bool pass_fence(hls::stream<bool>& fences, bool waiting) {
    const bool passing = drained;
    // A line takes two clocks at most.
    drained = fencing && !passing && (!waiting || clocks == 2 * kPortLines);
    clocks = fencing ? ap_uint<6>(clocks + 1) : ap_uint<6>(0);
    if (fencing) {
      fencing = !passing;
    } else if (!fences.empty()) {
      fences.read();
      fencing = true;
    }
    return passing;
  }

  Mark take(const MemoryWrite& line, hls::stream<TxBeat<Bits>>& payload, hls::stream<Burst>& bursts,
            bool split) {
    if (!in_burst) {
      bursts.write({line.address >> kLineShift, line.bytes >> 2});
      tail_dwords = line.bytes >> 2;
    }
    const bool ends_low = line.last && (tail_dwords[2] ? tail_dwords == 4 : tail_dwords != 0);
    const bool half_empty = line.last && tail_dwords[0] != tail_dwords[1];
    const bool more = !line.last && split && line_number == kShortBytes / kLineBytes - 1;
    const Quad low = line.data;
    payload.write({kWide ? joined(high, low) : Line(low), false, ends_low, ends_low && half_empty});

    high = top_quad(line.data);
    has_high = !ends_low && (!kWide || line.last || more);
    high_half_empty = half_empty;
    high_mark = {line.last || more, more, false, line.last && line.interrupt, false};
    in_burst = !line.last;
    line_number = line.last ? ap_uint<2>(0) : ap_uint<2>(line_number + 1);
    return {ends_low, false, false, ends_low && line.interrupt, false};
  }
};

/// Turns each mark into its orders.
struct WritePlanner {
  static constexpr unsigned kShortDwords = kShortBytes / 4;

  Burst burst = {0, 0};
  bool has_burst = false;
  bool allowed = false;
  bool allowed_before = false;  ///< the burst that an interrupt follows
  bool second = false;          ///< packet of the burst
  Mark mark = {false, false, false, false, false};
  bool has_mark = false;
  Tally forbidden, cut, unheard;

  void step(hls::stream<Mark>& marks, hls::stream<Burst>& bursts, hls::stream<Order>& orders,
            const Configuration& config, Counter& forbidden_writes, Counter& cut_writes,
            Counter& forbidden_interrupts) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 1
    forbidden.show(forbidden_writes);
    cut.show(cut_writes);
    unheard.show(forbidden_interrupts);
    const bool had_burst = has_burst;

    if (has_mark) {
      give_order(orders, config);
    } else if (!marks.empty()) {
      mark = marks.read();
      has_mark = true;
    }
    if (!had_burst && !bursts.empty()) {
      burst = bursts.read();
      allowed = config.bus_master;
      has_burst = true;
    }
  }

 private:
  void give_order(hls::stream<Order>& orders, const Configuration& config) {
    // A burst that needs two packets starts in the first half of its 256 bytes.
    const BusAddress address = BusAddress(burst.address) << kLineShift | (second ? kShortBytes : 0);
    const ap_uint<7> rest = ap_uint<7>(burst.dwords[6] ? kShortDwords : 0) | ap_uint<5>(burst.dwords);
    const ap_uint<7> dwords = mark.more ? ap_uint<7>(kShortDwords) : second ? rest : burst.dwords;
    const bool writing = allowed && !mark.cut;
    const bool interrupting = !mark.packet && mark.interrupt;
    const bool heard = config.msi_enabled && allowed_before;

    if (mark.packet ? has_burst : !mark.interrupt || heard) {
      orders.write({mark.packet && writing, mark.packet && !writing, interrupting, false,
                    !mark.packet && !mark.interrupt, mark.packet ? address : config.msi_address,
                    mark.packet ? dwords : ap_uint<7>(1), 0});
    }

    if (!mark.packet) {
      unheard.note(interrupting && !heard);
      has_mark = interrupting && mark.fence;
      mark.interrupt = false;
    } else if (has_burst) {
      forbidden.note(!allowed && !mark.more && !mark.cut);
      cut.note(mark.cut);
      allowed_before = allowed;
      has_burst = mark.more;
      second = mark.more;
      has_mark = mark.interrupt || mark.fence;
      mark.packet = false;
    }
  }
};

}  // namespace pcie
}  // namespace nanet
