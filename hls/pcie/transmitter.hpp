// Puts writes, interrupts, read requests and completions in one order, and sends each without a gap.
#pragma once

#include "pcie/sideband.hpp"
#include "pcie/sorter.hpp"

namespace nanet {
namespace pcie {

/// What to send next. Its payload is already queued whole. One flag is set.
struct Order {
  bool write;
  bool discard;  ///< a write's payload
  bool interrupt;
  bool read;
  bool reply;
  BusAddress address;
  ap_uint<7> dwords;
  Tag tag;
};

struct SizedOrder {
  Order order;
  bool wide;  ///< below 4 GiB, the short header is the only legal one
};

/// Reads go first: they are one beat each, the tags bound them, and the TLB may be waiting for one.
struct Scheduler {
  Tally writes, reads, interrupts;

  void step(hls::stream<Order>& posted, hls::stream<Order>& read_orders, hls::stream<SizedOrder>& orders,
            Counter& memory_writes, Counter& memory_reads, Counter& msis) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 1 max = 1
    writes.show(memory_writes);
    reads.show(memory_reads);
    interrupts.show(msis);
    if (read_orders.empty() && posted.empty()) return;

    const Order order = read_orders.empty() ? posted.read() : read_orders.read();
    orders.write({order, order.address >> 32 != 0});
    writes.note(order.write);
    reads.note(order.read);
    interrupts.note(order.interrupt);
  }
};

/// A beat that is not queued elsewhere, and the queue whose packet follows it.
template <unsigned Bits>
struct Head {
  TxBeat<Bits> beat;
  bool sent;  ///< the beat, and the payload that follows
  bool then_payload;
  bool then_reply;
};

/// An interrupt is the memory write that MSI defines, so it cannot overtake the writes before it.
template <unsigned Bits>
struct HeaderBuilder {
  static constexpr bool kWide = is_wide_bus<Bits>();

  bool msi_data_next = false;

  void step(hls::stream<SizedOrder>& orders, hls::stream<Head<Bits>>& heads, const Configuration& config) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    const Dword msi_data = config.msi_data;
    // Its lane is 0 or 1, by the address. The hard IP ignores the other.
    const Quad msi_payload = quad(msi_data, msi_data, 0, 0);
    if (msi_data_next) {
      heads.write({{msi_payload, false, true, 1}, true, false, false});
      msi_data_next = false;
      return;
    }
    SizedOrder sized;
    if (!orders.read_nb(sized)) return;
    const Order& order = sized.order;

    const Dword first = tlp::HasData::holding(!order.read) | tlp::Wide::holding(sized.wide) |
                        tlp::Length::holding(order.dwords);
    const Dword second = tlp::Requester::holding(config.id) | tlp::Tag::holding(order.tag) |
                         tlp::LastEnables::holding(order.dwords >> 1 == 0 ? 0 : tlp::kAllBytes) |
                         tlp::FirstEnables::holding(tlp::kAllBytes);
    const Dword high = order.address >> 32;
    const Dword low = order.address >> 2 << 2;
    const Quad header = quad(first, second, sized.wide ? high : low, sized.wide ? low : msi_data);

    const bool data_in_header = !sized.wide && tlp::OddDword::of(low) != 0;
    const bool data_follows = order.interrupt && !data_in_header;
    const bool last = order.read || (order.interrupt && (kWide || data_in_header));
    const unsigned empty = !kWide ? 0 : data_follows ? 1 : 2;
    heads.write({{joined(header, msi_payload), true, last, empty},
                 !order.discard && !order.reply,
                 order.write || order.discard,
                 order.reply});
    msi_data_next = !kWide && data_follows;
  }
};

/// On the wide bus, a write's header waits a clock and leaves in its payload's first beat.
template <unsigned Bits>
struct Merger {
  static constexpr bool kWide = is_wide_bus<Bits>();

  Quad header = 0;
  bool has_header = false;
  bool from_heads = true;
  bool from_payload = false;
  bool from_replies = false;
  bool sending = false;
  bool answering = false;
  RequestCount answers = 0;

  void step(hls::stream<Head<Bits>>& heads, hls::stream<TxBeat<Bits>>& payload,
            hls::stream<TxBeat<Bits>>& replies, hls::stream<TxBeat<Bits>>& tx, RequestCount& answered) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 1 max = 1
    answered = answers;
    answers += answering;
    answering = false;

    const bool has_head = from_heads && !heads.empty();
    const bool has_payload = from_payload && !payload.empty();
    const bool has_reply = from_replies && !replies.empty();
    if (!has_head && !has_payload && !has_reply) return;

    Head<Bits> head = {{0, false, false, 0}, false, false, false};
    TxBeat<Bits> of_payload = {0, false, false, 0};
    TxBeat<Bits> of_reply = {0, false, false, 0};
    if (has_head) head = heads.read();
    if (has_payload) of_payload = payload.read();
    if (has_reply) of_reply = replies.read();
    if (kWide && has_header) {
      of_payload.data(Quad::width - 1, 0) = header;
      of_payload.first = true;
    }
    header = head.beat.data;
    has_header = kWide && head.then_payload;
    if ((head.sent && !has_header) || (has_payload && sending) || has_reply) {
      tx.write(from_heads ? head.beat : from_payload ? of_payload : of_reply);
    }

    if (has_head) sending = head.sent;
    answering = of_reply.last;
    from_payload = head.then_payload || (has_payload && !of_payload.last);
    from_replies = head.then_reply || (has_reply && !of_reply.last);
    from_heads = !from_payload && !from_replies;
  }
};

}  // namespace pcie
}  // namespace nanet
