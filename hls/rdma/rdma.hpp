// Moves packets into memory, and reads memory for other blocks, by virtual address. See
// docs/reference/blocks/rdma.md.
#pragma once

#include "common/packet_buffer.hpp"
#include "rdma/read_path.hpp"
#include "rdma/write_path.hpp"

namespace nanet {

struct Rdma {
  /// The lines that may arrive while the first of them waits for a refill, and the bursts that they make.
  static constexpr unsigned kQueuedLines = 1024;
  static constexpr unsigned kQueuedBursts = 256;

  rdma::Supervisor supervisor;
  rdma::PacketCutter packet_cutter;
  rdma::ReadCutter read_cutter;
  rdma::Tlb tlb;
  /// Keeps the writer's decision out of the path to the queue's many block RAMs.
  packet_buffer::Outlet<rdma::QueuedLine> outlet;
  rdma::Writer writer;
  rdma::Issuer issuer;
  rdma::Collector collector;

  hls::stream<rdma::QueuedLine> queued_lines, next_lines;
  hls::stream<rdma::Piece> pieces;
  hls::stream<rdma::LineAddress> write_addresses, read_addresses;
  hls::stream<rdma::Translation> write_translations, read_translations;
  hls::stream<rdma::TableRead> table_reads;
  hls::stream<rdma::Ticket> tickets;
  hls::stream<rdma::Refill> refills;

  rdma::Order order = {false, false};
  bool writes_round = false;
  bool reads_round = false;

  void step(hls::stream<apenet::Flit>& packets, hls::stream<VirtualRead>& virtual_reads,
            hls::stream<VirtualLine>& virtual_lines, hls::stream<MemoryWrite>& writes,
            hls::stream<MemoryRead>& reads, hls::stream<MemoryLine>& answers, const DmaSettings& settings,
            const Cycles& now, const apenet::Forecast& forecast, DmaCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = queued_lines depth = kQueuedLines
#pragma HLS STREAM variable = write_addresses depth = kQueuedBursts
#pragma HLS STREAM variable = pieces depth = 32
#pragma HLS STREAM variable = write_translations depth = rdma::kTranslationDepth
#pragma HLS STREAM variable = read_translations depth = rdma::kTranslationDepth
#pragma HLS STREAM variable = table_reads depth = 2 * rdma::kSlots
#pragma HLS STREAM variable = tickets depth = rdma::kTicketDepth
#pragma HLS STREAM variable = refills depth = 4
    supervisor.step(settings, writes_round, reads_round, order, counters.status);
    packet_cutter.step(packets, queued_lines, write_addresses, order, now);
    read_cutter.step(virtual_reads, pieces, read_addresses, order);
    tlb.step(write_addresses, write_translations, write_translations.size(), read_addresses,
             read_translations, read_translations.size(), table_reads, refills, settings, order, forecast,
             counters.tlb);
    outlet.step(queued_lines, next_lines);
    writer.step(next_lines, write_translations, writes, writes.size(), settings, order, now, writes_round,
                counters.writes);
    issuer.step(pieces, read_translations, table_reads, reads, tickets, tickets.size(), settings, order);
    collector.step(tickets, answers, virtual_lines, refills, order, reads_round, counters.reads);
  }
};

}  // namespace nanet
