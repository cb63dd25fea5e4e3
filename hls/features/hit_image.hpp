// An event's hits as a coarse image. nanet.features.image gives the same numbers in Python.
#pragma once

#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "common/stale_read.hpp"
#include "features/values.hpp"
#include "ring_reco/arithmetic.hpp"
#include "ring_reco/ring_types.hpp"

namespace nanet {
namespace features {

/// Counts the hits in each cell, and gives the counts row by row. It takes a word in every clock.
///
/// Rows, Columns: the image's size.
/// Most: where a count stops.
/// CellOf: for each channel, Columns × row + column; or -1 if its hits are ignored.
template <unsigned Rows, unsigned Columns, unsigned Most, const short (&CellOf)[kChannels]>
struct HitImage {
  using Count = ap_uint<bits_for(Most)>;
  using Word = Values<Count, Rows * Columns>;

  bool in_event = false;
  ap_uint<8> hits_left = 0;
  Word image;  ///< each header clears it

  HitImage() {
    for (Count& count : image.of) count = 0;
  }

  void step(hls::stream<EventWord>& events, hls::stream<RingEvent>& rings, hls::stream<Word>& out) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS ARRAY_PARTITION variable = image.of complete
    RingEvent unused;
    read_or_spoil(rings, unused);
    EventWord word;
    if (!read_or_spoil(events, word)) return;

    Place places[kHitsPerWord];
    for (unsigned lane = 0; lane < kHitsPerWord; ++lane) places[lane] = place_of(word, lane);
    for (unsigned cell = 0; cell < Rows * Columns; ++cell) {
      const ap_uint<bits_for(Most + kHitsPerWord)> sum = image.of[cell] + hits_in(cell, places);
      image.of[cell] = !in_event ? Count(0) : sum > Most ? Count(Most) : Count(sum);
    }
    if (word.last) out.write(image);

    // Any words of values come when no hits are left.
    const ap_uint<8> rest = hits_left > kHitsPerWord ? ap_uint<8>(hits_left - kHitsPerWord) : ap_uint<8>(0);
    hits_left = in_event ? rest : m2egp::unpack(word.data).hits;
    in_event = !word.last;
  }

 private:
  using Address = ap_uint<bits_for(kChannels - 1)>;
  static constexpr unsigned kNoRow = Rows;
  static constexpr int kColumnBits = bits_for(Columns - 1);
  static constexpr unsigned kReadsOfARom = 2;

  /// The cells of a row share its comparison, and so do those of a column.
  struct Place {
    ap_uint<bits_for(kNoRow)> row;
    ap_uint<kColumnBits> column;
  };

  struct Table {
    unsigned short copies[kHitsPerWord / kReadsOfARom][1U << Address::width] = {};

    constexpr Table() {
      for (auto& copy : copies) {
        for (unsigned channel = 0; channel < 1U << Address::width; ++channel) {
          const int cell = channel < kChannels ? CellOf[channel] : -1;
          copy[channel] = cell < 0 ? kNoRow << kColumnBits : cell / Columns << kColumnBits | cell % Columns;
        }
      }
    }
  };

  Place place_of(const EventWord& word, unsigned lane) const {
    static constexpr Table kTable;
    const unsigned entry = kTable.copies[lane / kReadsOfARom][Address(m2egp::hit(word.data, lane))];
    return {lane < hits_left ? entry >> kColumnBits : +kNoRow, entry};
  }

  static ap_uint<4> hits_in(unsigned cell, const Place (&places)[kHitsPerWord]) {
    ap_uint<4> inside[kHitsPerWord];
    for (unsigned lane = 0; lane < kHitsPerWord; ++lane)
      inside[lane] = (places[lane].row == cell / Columns) & (places[lane].column == cell % Columns);
    return ring::sum(inside);
  }
};

}  // namespace features
}  // namespace nanet
