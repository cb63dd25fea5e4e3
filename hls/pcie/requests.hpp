// From the host's requests to register accesses, a dword at a time.
#pragma once

#include "common/register_bus.hpp"
#include "pcie/sorter.hpp"

namespace nanet {
namespace pcie {

struct PacketWord {
  Dword word;
  bool last;
};

/// Passes on the dwords of sound requests, padding included.
template <unsigned Bits>
struct WordCutter {
  static constexpr unsigned kLastLane = Bits / Dword::width - 1;

  RequestBeat<Bits> beat = {0, false};
  ap_uint<is_wide_bus<Bits>() ? 3 : 2> lane = 0;
  bool sound = false;
  bool wants_beat = false;
  bool has_beat = false;

  void step(hls::stream<RequestBeat<Bits>>& beats, hls::stream<bool>& verdicts,
            hls::stream<PacketWord>& words) {
#pragma HLS PIPELINE II = 1 style = flp
    if (wants_beat) {
      if (beats.empty()) return;
      beat = beats.read();
      wants_beat = false;
      has_beat = true;
    } else if (has_beat) {
      const Quad part = lane >> 2 != 0 ? top_quad(beat.data) : Quad(beat.data);
      const Dword low = lane[0] ? dword(part, 1) : dword(part, 0);
      const Dword high = lane[0] ? dword(part, 3) : dword(part, 2);
      if (sound) words.write({lane[1] ? high : low, lane == kLastLane && beat.last});
      has_beat = lane != kLastLane;
      wants_beat = lane == kLastLane && !beat.last;
      ++lane;
    } else if (!verdicts.empty()) {
      sound = verdicts.read();
      wants_beat = true;
    }
  }
};

using DwordAddress = ap_uint<RegisterAddress::width - 2>;

/// The longest read that is served. It needs one completion, whatever the host's limits.
constexpr unsigned kMostReadDwords = 32;

/// One word to write, or a request that wants a completion.
struct Request {
  bool write;
  DwordAddress address;
  Dword first;   ///< of the header
  Dword second;  ///< of the header; or the word to write
};

/// Reads a header, and then each word that a write holds.
struct RequestDecoder {
  enum Phase : unsigned { kHeader, kParse, kFetch, kWrite, kAsk, kSkip, kPhases };

  ap_uint<kPhases> phase = 1U << kHeader;  ///< one-hot
  bool taking = true;
  ap_uint<4> lane = 1;  ///< one-hot
  Dword first = 0, second = 0, third = 0, word = 0;
  bool ended = false;

  bool is_write = false;
  bool is_message = false;
  bool padded = false;
  DwordAddress address = 0;
  ap_uint<7> words_left = 0;
  bool on_last = false;
  tlp::FirstEnables::Value enables = 0;
  Tally partial, messages;

  void step(hls::stream<PacketWord>& words, hls::stream<Request>& requests, Counter& partial_writes,
            Counter& ignored_messages) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    partial.show(partial_writes);
    messages.show(ignored_messages);
    const ap_uint<kPhases> now = phase;
    const bool whole = enables == tlp::kAllBytes;
    if (now[kAsk] || (now[kWrite] && whole)) {
      requests.write({now[kWrite], address, first, now[kWrite] ? word : second});
    }
    partial.note(now[kWrite] && !whole && enables != 0);
    messages.note(now[kParse] && is_message);

    const bool took = taking && !words.empty();
    PacketWord next = {0, false};
    if (took) next = words.read();
    advance(now, took, next.last);
    on_last = now[kHeader] ? tlp::Length::of(first) == 1 : now[kParse] ? on_last : words_left == 1;
    if (now[kParse]) parse();
    if (now[kWrite]) next_word();
    is_write = tlp::is_write(first);
    is_message = tlp::is_message(first);
    if (!took) return;

    if (lane[0] && now[kHeader]) first = next.word;
    if (lane[1]) second = next.word;
    if (lane[2]) third = next.word;
    if (now[kHeader]) lane = lane << 1 | lane >> 3;
    word = next.word;
    ended = next.last;
    padded = false;
  }

 private:
  void advance(const ap_uint<kPhases>& now, bool took, bool last) {
    const bool data_in_header = tlp::Wide::of(first) == 0 && tlp::OddDword::of(third) != 0;
    const bool wants_word = (now[kParse] && is_write && !data_in_header) || (now[kWrite] && !on_last);
    const bool served = now[kAsk] || (now[kParse] && is_message) || (now[kWrite] && on_last);
    const bool has_header = took && lane[3];
    const bool has_word = now[kFetch] && took && !padded;
    const bool run_out = took && last;

    phase[kHeader] = (now[kHeader] && !has_header) || ((wants_word || served) && ended) ||
                     (run_out && (now[kSkip] || (now[kFetch] && padded)));
    phase[kParse] = has_header;
    phase[kFetch] = (wants_word && !ended) || (now[kFetch] && !has_word && !run_out);
    phase[kWrite] = has_word || (now[kParse] && is_write && data_in_header);
    phase[kAsk] = now[kParse] && !is_write && !is_message;
    phase[kSkip] = (served && !ended) || (now[kSkip] && !run_out);
    taking = !phase[kParse] && !phase[kWrite] && !phase[kAsk];
  }

  void parse() {
    const bool wide = tlp::Wide::of(first);
    address = (wide ? word : third) >> 2;
    padded = wide && tlp::OddDword::of(word) != 0;
    words_left = tlp::Length::of(first);
    enables = tlp::FirstEnables::of(second);
  }

  void next_word() {
    enables = words_left == 2 ? tlp::LastEnables::of(second) : tlp::LastEnables::Value(tlp::kAllBytes);
    ++address;
    --words_left;
  }
};

}  // namespace pcie
}  // namespace nanet
