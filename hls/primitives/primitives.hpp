// The trigger output: the menu's decisions in, MTP datagrams out, with no host involved.
#pragma once

#include <hls_stream.h>

#include "primitives/sender.hpp"

namespace nanet {

/// decisions ─▶ encoder ─ entries ─▶ framer ─ words, frames ─▶ sender ─▶ datagrams
///                 └─▶ passed_on        ▲─────── timekeeper ──────▲
struct Primitives {
  primitives::Encoder encoder;
  primitives::Timekeeper timekeeper;
  primitives::Framer framer;
  primitives::Sender sender;

  bool events_due = false;
  primitives::Calendar calendar = {};
  hls::stream<primitives::Entry> entries;
  hls::stream<mtp::Word> words;
  hls::stream<primitives::ClosedFrame> frames;

  void step(hls::stream<Decision>& decisions, hls::stream<RingRecord>& passed_on,
            hls::stream<PayloadBeat>& datagrams, const MergerProgress& progress, const BurstClock& clock,
            const PrimitiveSettings& settings, Epoch& settled, PrimitiveCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = entries depth = 32
#pragma HLS STREAM variable = words depth = primitives::kQueuedWords
#pragma HLS STREAM variable = frames depth = primitives::kQueuedFrames
    encoder.step(decisions, passed_on, entries, progress, clock, settings, settled, events_due,
                 counters.encoder);
    timekeeper.step(clock, events_due, settings, calendar);
    framer.step(entries, words, frames, words.size(), frames.size(), calendar, settings, counters.framer);
    sender.step(frames, words, datagrams, calendar, settings, counters.sender);
  }
};

}  // namespace nanet
