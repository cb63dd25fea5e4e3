// The datagrams of one SRS front-end card with VMM3a chips in, its fragment stream out.
#pragma once

#include <hls_stream.h>

#include "srs/frames.hpp"
#include "srs/hit_timer.hpp"
#include "time_sorter/time_sorter.hpp"

namespace nanet {

/// `Places` is the sorter's. The default is what a FEC's gigabit link carries in one turn of the BCID,
/// rounded up.
template <unsigned ChannelsPerBoard = 1024, bool Values = true, unsigned Places = 2048>
struct SrsDecoder {
  static_assert(ChannelsPerBoard != 0 && ChannelsPerBoard % srs::kChannelsPerChip == 0,
                "a board has a whole number of chips of 64 channels");
  static constexpr unsigned kRoomForChips = ChannelsPerBoard / srs::kChannelsPerChip;
  static constexpr unsigned kChips = kRoomForChips < srs::kChips ? kRoomForChips : srs::kChips;

  static constexpr unsigned kBufferedBeats = 2560;
  static constexpr unsigned kBufferedFrames = 32;
  static_assert(kBufferedBeats > 2 * srs::kMaxBeats, "a frame that leaves and the next must fit");

  srs::FrameChecker checker;
  srs::FrameTracker tracker;
  srs::RecordReader reader;
  srs::HitTimer<kChips> timer;
  TimeSorter<Places, ChannelsPerBoard, Values ? srs::kAdcBits : 0, 0> sorter;

  hls::stream<ap_uint<64>> bodies;
  hls::stream<srs::CheckedFrame> checked;
  hls::stream<srs::Verdict> verdicts;
  hls::stream<srs::Piece> pieces;
  hls::stream<SorterInput> hits;

  void step(hls::stream<PayloadBeat>& in, hls::stream<FragmentWord>& out, unsigned board, const Epoch& epoch,
            const SrsSettings& settings, SrsCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STABLE variable = board
#pragma HLS STREAM variable = bodies depth = kBufferedBeats
#pragma HLS STREAM variable = verdicts depth = kBufferedFrames
    checker.step(in, bodies, checked, epoch);
    tracker.step(checked, verdicts, counters.frames);
    reader.step(verdicts, bodies, pieces);
    timer.step(pieces, hits, counters.records);
    sorter.step(hits, out, board, settings.lateness, counters.sorter);
  }
};

}  // namespace nanet
