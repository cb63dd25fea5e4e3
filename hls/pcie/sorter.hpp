// Takes what the hard IP receives, and parts the host's requests from the completions of the card's reads.
#pragma once

#include <hls_stream.h>

#include "pcie/tlp.hpp"

namespace nanet {
namespace pcie {

template <unsigned Bits>
struct RequestBeat {
  ap_uint<Bits> data;
  bool last;
};

struct CompletionHeader {
  tlp::Tag::Value tag;
  tlp::Status::Value status;
  tlp::Length::Value dwords;
  tlp::ByteCount::Value bytes_left;
  tlp::LowerAddress::Value lower_address;
  bool has_data;  ///< beats follow
  bool spoilt;
};

/// Of the payload alone.
template <unsigned Bits>
struct CompletionBeat {
  ap_uint<Bits> data;
  bool last;
  bool corrupt;
};

/// Counts non-posted requests, modulo more than can be waiting.
using RequestCount = ap_uint<6>;

/// It never stalls: it asks the hard IP to pause while its queues still have room for what is on its way.
template <unsigned Bits>
struct Sorter {
  /// A request waits in its queue until it has ended sound, so the longest must fit below the pause level.
  static constexpr unsigned kMostDwords = 64;
  static constexpr unsigned kPauseLevel = 20;
  static_assert(kPauseLevel > kMostDwords / 4 + 2 && kQueueDepth - kPauseLevel >= 12,
                "the queues are too short");

  RxBeat<Bits> beat = {0, false, false, false};  ///< of the clock before, which the members below describe
  bool has_beat = false;
  bool is_completion = false;
  bool is_non_posted = false;
  bool oversized = false;
  bool poisoned = false;
  Quad carried = 0;  ///< the top of the beat before that
  RequestCount asked = 0;
  Tally damaged;

  void step(hls::stream<RxBeat<Bits>>& rx, hls::stream<RequestBeat<Bits>>& request_beats,
            hls::stream<bool>& verdicts, hls::stream<CompletionHeader>& headers,
            hls::stream<CompletionBeat<Bits>>& completion_beats, QueueLevel request_level,
            QueueLevel header_level, QueueLevel completion_level, const RequestCount& answered,
            bool& rx_ready, bool& rx_mask, Counter& damaged_packets) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    damaged.show(damaged_packets);
    rx_ready = request_level < kPauseLevel && header_level < kPauseLevel && completion_level < kPauseLevel;
    // Reads then wait in the hard IP, where writes and completions can pass them, however long tx is blocked.
    rx_mask = asked != answered;

    if (has_beat) pass_on(request_beats, verdicts, headers, completion_beats);
    has_beat = !rx.empty();
    if (!has_beat) return;
    const bool was_corrupt = beat.corrupt;
    carried = top_quad(beat.data);
    beat = rx.read();
    beat.corrupt = beat.corrupt || (was_corrupt && !beat.first);
    if (beat.first) begin(dword(beat.data, 0));
  }

 private:
  void pass_on(hls::stream<RequestBeat<Bits>>& request_beats, hls::stream<bool>& verdicts,
               hls::stream<CompletionHeader>& headers, hls::stream<CompletionBeat<Bits>>& completion_beats) {
    if (is_completion && beat.first) {
      headers.write(completion_header());
    } else if (is_completion) {
      completion_beats.write({payload(), beat.last, beat.corrupt});
    } else if (!oversized) {
      request_beats.write({beat.data, beat.last});
      if (beat.last) verdicts.write(!beat.corrupt && (is_non_posted || !poisoned));
      asked += beat.last && is_non_posted && !beat.corrupt;
    }
    damaged.note(beat.last && (beat.corrupt || poisoned || oversized));
  }

  /// On the wide bus each line straddles two beats. A payload that ends in the header's beat is no line.
  ap_uint<Bits> payload() const {
    return is_wide_bus<Bits>() ? ap_uint<Bits>(joined(carried, beat.data)) : beat.data;
  }

  void begin(const Dword& first) {
    is_completion = tlp::is_completion(first);
    is_non_posted = tlp::is_non_posted(first);
    oversized = tlp::HasData::of(first) != 0 && tlp::is_longer_than<kMostDwords>(first);
    poisoned = tlp::Poisoned::of(first);
  }

  CompletionHeader completion_header() const {
    const Dword second = dword(beat.data, 1);
    const Dword third = dword(beat.data, 2);
    return {tlp::Tag::of(third),        tlp::Status::of(second),      tlp::Length::of(dword(beat.data, 0)),
            tlp::ByteCount::of(second), tlp::LowerAddress::of(third), !beat.last,
            poisoned || beat.corrupt};
  }
};

}  // namespace pcie
}  // namespace nanet
