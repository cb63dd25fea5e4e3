// All that runs on the PCIe clock: the pcie block, and what answers the host when the core cannot.
#pragma once

#include "pcie/pcie.hpp"
#include "register_access.hpp"
#include "register_table.hpp"
#include "registers/board.rdl.hpp"

namespace nanet {
namespace host_link {

/// Counts the board's events, and says when the core may be used.
struct Supervisor {
  static constexpr unsigned kLinks = 4;
  /// After a stop, the words still in the streams drain, and the crossings are emptied, within 64 clocks.
  static constexpr int kCalmBit = 6;

  BoardStatus before = {false, false, false, false, 0, 0, 0, 0, 0};
  bool was_stopped = true;
  bool quiet = false;
  ap_uint<kCalmBit + 1> calm = 0;
  bool up = false;
  pcie::Tally losses[kLinks], unsent[kLinks], stops;

  void step(const BoardStatus& board, const bool& core_stopped, const pcie::Settled& memory_settled,
            const bool& registers_settled, bool& core_up, BoardCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    counters.status = before;
    counters.status.core_running = before.core_running && up;
    for (unsigned link = 0; link < kLinks; ++link) {
      losses[link].show(counters.link_losses[link]);
      losses[link].note(before.link_up[link] && !board.link_up[link]);
      unsent[link].show(counters.unsent_frames[link]);
      unsent[link].note(!before.discarding[link] && board.discarding[link]);
    }
    stops.show(counters.core_stops);
    stops.note(core_stopped && !was_stopped);
    before = board;

    up = !core_stopped && (up || (quiet && calm[kCalmBit]));
    core_up = up;
    calm = quiet ? ap_uint<kCalmBit + 1>(calm + 1) : ap_uint<kCalmBit + 1>(0);
    quiet = !up && !core_stopped && memory_settled.writes && memory_settled.reads && registers_settled;
    was_stopped = core_stopped;
  }
};

struct LookedUp {
  RegisterRequest request;
  RegisterWord word;
  bool found;
};

/// Reads the pcie and board pages. Writes to them go on to the card, which refuses and counts them.
struct PageReader {
  struct Pages {
    PcieCounters pcie;
    BoardCounters board;
  };

  void step(hls::stream<RegisterRequest>& requests, hls::stream<LookedUp>& looked_up,
            const PcieCounters& pcie, const Counter& core_down_requests, const BoardCounters& board) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 3
#pragma HLS STABLE variable = pcie
#pragma HLS STABLE variable = core_down_requests
#pragma HLS STABLE variable = board
    RegisterRequest request;
    if (!requests.read_nb(request)) return;
    Pages pages = {pcie, board};
    pages.pcie.dropped.core_down_request = core_down_requests;
    RegisterReader reader = {request.address};
    visit_host_link(pages, reader);
    looked_up.write({request, reader.word(), reader.found() && !request.write});
  }
};

/// Where a request's response comes from.
struct Route {
  RegisterWord word;
  bool local;
  bool from_core;  ///< neither: the core was down
};

/// Counts requests to the core, modulo more than can be waiting.
using Forwarded = ap_uint<7>;

struct Forwarder {
  bool up = false;
  Forwarded count = 0;

  void step(hls::stream<LookedUp>& looked_up, hls::stream<RegisterRequest>& to_core,
            hls::stream<Route>& routes, const bool& core_up, const Forwarded& collected, bool& settled) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    settled = !up && count == collected;
    const bool was_up = up;
    up = core_up;
    LookedUp next;
    if (!looked_up.read_nb(next)) return;
    const bool forwarding = was_up && !next.found;
    if (forwarding) to_core.write(next.request);
    routes.write({next.word, next.found, forwarding});
    count += forwarding;
  }
};

/// Gives the responses in order, and refuses in the core's place whatever it can no longer answer.
struct Collector {
  Route route = {0, false, false};
  bool has_route = false;
  bool listening = false;
  bool collecting = false;
  Forwarded count = 0;
  pcie::Tally lost;

  void step(hls::stream<Route>& routes, hls::stream<RegisterResponse>& from_core,
            hls::stream<RegisterResponse>& responses, const bool& core_up, Forwarded& collected,
            Counter& core_down_requests) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    lost.show(core_down_requests);
    collected = count;
    count += collecting;
    collecting = false;

    if (!has_route) {
      if (routes.empty()) return;
      route = routes.read();
      has_route = true;
    } else if (!listening || !from_core.empty()) {
      responses.write(listening ? from_core.read() : RegisterResponse{route.word, !route.local});
      lost.note(!listening && !route.local);
      collecting = route.from_core;
      has_route = false;
    }
    listening = has_route && route.from_core && core_up;
  }
};

}  // namespace host_link

template <unsigned Bits>
struct HostLinkOf {
  PcieOf<Bits> endpoint;
  host_link::Supervisor supervisor;
  host_link::PageReader page_reader;
  host_link::Forwarder forwarder;
  host_link::Collector collector;

  hls::stream<RegisterRequest> host_requests;
  hls::stream<RegisterResponse> host_responses;
  hls::stream<host_link::LookedUp> looked_up;
  hls::stream<host_link::Route> routes;

  PcieCounters pcie_counters = {};
  BoardCounters board_counters = {};
  Counter core_down_requests = 0;
  pcie::Settled memory_settled = {false, false};
  bool registers_settled = false;
  host_link::Forwarded collected = 0;

  /// While `core_up` is low, whatever stands between this block and the card must be emptied, and must take
  /// and drop every word of `requests` and `lines`.
  void step(hls::stream<pcie::RxBeat<Bits>>& rx, hls::stream<pcie::TxBeat<Bits>>& tx,
            const pcie::IpStatus& ip, pcie::IpControl& control, hls::stream<RegisterRequest>& requests,
            hls::stream<RegisterResponse>& responses, hls::stream<MemoryWrite>& writes,
            hls::stream<MemoryRead>& reads, hls::stream<MemoryLine>& lines, const pcie::Timeout& timeout,
            const BoardStatus& board, const bool& core_stopped, bool& core_up) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = routes depth = pcie::kQueueDepth / 2
    supervisor.step(board, core_stopped, memory_settled, registers_settled, core_up, board_counters);
    endpoint.step(rx, tx, ip, control, host_requests, host_responses, writes, reads, lines, timeout, core_up,
                  memory_settled, pcie_counters);
    page_reader.step(host_requests, looked_up, pcie_counters, core_down_requests, board_counters);
    forwarder.step(looked_up, requests, routes, core_up, collected, registers_settled);
    collector.step(routes, responses, host_responses, core_up, collected, core_down_requests);
  }
};

using HostLink = HostLinkOf<pcie::kGen2Bits>;
using HostLinkGen3 = HostLinkOf<pcie::kGen3Bits>;

}  // namespace nanet
