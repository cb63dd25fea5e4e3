// The card's registers and memory port, on the Stratix V hard IP's Avalon-ST ports. See
// docs/reference/blocks/pcie.md.
#pragma once

#include "pcie/reorder_buffer.hpp"
#include "pcie/replies.hpp"

namespace nanet {

/// `Bits` is the width of the hard IP's bus.
template <unsigned Bits>
struct PcieOf {
  pcie::ConfigSampler<Bits> sampler;
  pcie::ErrorReporter reporter;
  pcie::Sorter<Bits> sorter;
  pcie::Configuration config = {0, false, false, false, false, 0, 0, 0};

  pcie::WordCutter<Bits> word_cutter;
  pcie::RequestDecoder decoder;
  pcie::ReplyPlanner reply_planner;
  pcie::Dispatcher dispatcher;
  pcie::Answerer answerer;
  pcie::ReplyPacker<Bits> packer;
  hls::stream<pcie::RequestBeat<Bits>> request_beats;
  hls::stream<bool> verdicts, fences;
  hls::stream<pcie::PacketWord> request_words, reply_words;
  hls::stream<pcie::Request> decoded;
  hls::stream<pcie::Plan> plans;
  hls::stream<pcie::ReplyStep> steps;
  pcie::RequestCount answered = 0;

  pcie::Halver<Bits> halver;
  pcie::WritePlanner write_planner;
  pcie::Scheduler scheduler;
  pcie::HeaderBuilder<Bits> builder;
  pcie::Merger<Bits> merger;
  hls::stream<pcie::Burst> bursts;
  hls::stream<pcie::Mark> marks;
  hls::stream<pcie::Order> posted, read_orders;
  hls::stream<pcie::SizedOrder> orders;
  hls::stream<pcie::Head<Bits>> heads;
  hls::stream<pcie::TxBeat<Bits>> payload, replies;

  pcie::Ticker ticker;
  pcie::ReadIssuer issuer;
  pcie::Matcher<Bits> matcher;
  pcie::Placer<Bits> placer;
  pcie::Retirer retirer;
  pcie::Fetcher<Bits> fetcher;
  pcie::Buffer<Bits> buffer;
  pcie::Joiner<Bits> joiner;
  hls::stream<pcie::Opening> openings;
  hls::stream<pcie::Ticket> tickets;
  hls::stream<pcie::CompletionHeader> headers;
  hls::stream<pcie::CompletionBeat<Bits>> completion_beats;
  hls::stream<pcie::Placement<Bits>> placements;
  hls::stream<pcie::Outcome> outcomes;
  hls::stream<pcie::Delivery> deliveries;
  hls::stream<pcie::BufferWrite<Bits>> stores;
  hls::stream<pcie::BufferRead<Bits>> fetches;
  hls::stream<pcie::FetchedBeat<Bits>> fetched;
  pcie::Ticks ticks = 0;
  pcie::TagCount retired = 0;
  pcie::TagMask quarantined = 0;

  /// While `core_up` is low, no write or read is taken, and a burst that has begun is dropped.
  void step(hls::stream<pcie::RxBeat<Bits>>& rx, hls::stream<pcie::TxBeat<Bits>>& tx,
            const pcie::IpStatus& ip, pcie::IpControl& control, hls::stream<RegisterRequest>& requests,
            hls::stream<RegisterResponse>& responses, hls::stream<MemoryWrite>& writes,
            hls::stream<MemoryRead>& reads, hls::stream<MemoryLine>& lines, const pcie::Timeout& timeout,
            const bool& core_up, pcie::Settled& settled, PcieCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = request_beats depth = pcie::kQueueDepth
#pragma HLS STREAM variable = verdicts depth = pcie::kQueueDepth
#pragma HLS STREAM variable = steps depth = pcie::kQueueDepth
#pragma HLS STREAM variable = replies depth = pcie::kQueueDepth
#pragma HLS STREAM variable = fences depth = pcie::kQueueDepth
#pragma HLS STREAM variable = payload depth = pcie::kQueueDepth
#pragma HLS STREAM variable = bursts depth = pcie::kQueueDepth / 2
#pragma HLS STREAM variable = marks depth = pcie::kQueueDepth / 2
#pragma HLS STREAM variable = tickets depth = pcie::kTags
#pragma HLS STREAM variable = deliveries depth = pcie::kTags
#pragma HLS STREAM variable = headers depth = pcie::kQueueDepth
#pragma HLS STREAM variable = completion_beats depth = pcie::kQueueDepth
#pragma HLS STREAM variable = fetched depth = pcie::kQueueDepth
    PcieDrops& dropped = counters.dropped;
    sampler.step(ip, config, counters.status, counters.built.status);
    sorter.step(rx, request_beats, verdicts, headers, completion_beats, request_beats.size(), headers.size(),
                completion_beats.size(), answered, control.rx_ready, control.rx_mask, dropped.damaged_packet);

    word_cutter.step(request_beats, verdicts, request_words);
    decoder.step(request_words, decoded, dropped.partial_write, dropped.message);
    reply_planner.step(decoded, plans, config);
    dispatcher.step(plans, requests, steps, counters.register_reads, counters.register_writes,
                    dropped.unsupported_request);
    answerer.step(steps, responses, reply_words);
    packer.step(reply_words, replies, fences);

    ticker.step(timeout, ticks);
    issuer.step(reads, read_orders, openings, tickets, config, retired, quarantined, ticks, core_up,
                control.reading, settled.reads);
    matcher.step(headers, openings, placements, quarantined, dropped.unexpected_completion);
    placer.step(placements, completion_beats, stores, outcomes);
    retirer.step(tickets, outcomes, deliveries, ticks, quarantined, dropped.failed_read,
                 dropped.timed_out_read);
    fetcher.step(deliveries, fetches, fetched.size(), retired);
    buffer.step(stores, fetches, fetched);
    joiner.step(fetched, lines);

    halver.step(writes, fences, payload, bursts, marks, config, core_up, settled.writes);
    write_planner.step(marks, bursts, posted, config, dropped.forbidden_write, dropped.cut_write,
                       dropped.forbidden_interrupt);
    scheduler.step(posted, read_orders, orders, counters.memory_writes, counters.memory_reads,
                   counters.interrupts);
    builder.step(orders, heads, config);
    merger.step(heads, payload, replies, tx, answered);
    reporter.step(dropped.timed_out_read, dropped.unexpected_completion, dropped.unsupported_request,
                  control.errors);
  }
};

using Pcie = PcieOf<pcie::kGen2Bits>;
using PcieGen3 = PcieOf<pcie::kGen3Bits>;

}  // namespace nanet
