// The intakes of the event and ring streams. Neither ever stalls: a record is queued whole or not at all.
#pragma once

#include <hls_stream.h>

#include "common/m2egp.hpp"
#include "tcl/messages.hpp"
#include "trigger/words.hpp"

namespace nanet {
namespace tcl {

constexpr unsigned kQueueLines = 512;  ///< the depth of the even queue, and of the odd
constexpr unsigned kEventQueueRecords = 2 * kQueueLines;
constexpr unsigned kRingQueueRecords = kQueueLines;

/// Admits a record, at its first granule, if the longest would fit.
template <unsigned LongestRecord>
struct Admission {
  bool in_record = false;
  bool admitted = false;
  bool to_odd = false;
  bool missed = false;  ///< a record since the last that was queued
  bool has_room = true;
  bool will_have_room = true;
  Granules granules = 0;

  bool expecting() const { return in_record && admitted; }

  /// Call it first in every clock. The comparison then has a clock to itself.
  void watch(Level even_level) {
    has_room = will_have_room;
    will_have_room = even_level < kQueueLines - kSlack - (LongestRecord + 1) / 2;
  }

  /// Every record has a granule in these queues, so the queue of records has room if they have. Of `record`,
  /// the size is filled in here.
  void take(const Granule& granule, bool last, Record record, bool admitting, hls::stream<Granule>& even,
            hls::stream<Granule>& odd, hls::stream<Record>& records, hls::stream<Arrivals>& arrivals) {
    if (!in_record) {
      admitted = admitting && has_room;
      arrivals.write({1, !admitting, 0, admitting && !has_room});
      granules = 0;
    }
    in_record = !last;
    if (!admitted) {
      missed = true;
      return;
    }

    if (to_odd) {
      odd.write(granule);
    } else {
      even.write(granule);
    }
    to_odd = !to_odd;
    ++granules;
    if (!last) return;
    record.granules = granules;
    record.after_gap = record.after_gap || missed;
    records.write(record);
    missed = false;
  }
};

/// A word a clock. Events are numbered from reset.
struct EventIntake {
  Admission<m2egp::kMostWords> admission;
  Counter number = 0;

  void step(hls::stream<EventWord>& in, hls::stream<Granule>& even, hls::stream<Granule>& odd,
            hls::stream<Record>& records, hls::stream<Arrivals>& arrivals, Level even_level,
            const bool& admitting, const Epoch& settled, const Cycles& now, bool& expecting) {
#pragma HLS PIPELINE II = 1 style = flp
    expecting = admission.expecting();
    admission.watch(even_level);
    if (in.empty()) return;
    const EventWord word = in.read();
    admission.take({word.data(63, 0), word.data(127, 64)}, word.last, {0, number, now, settled, false},
                   admitting, even, odd, records, arrivals);
    number += word.last;
  }
};

/// A result every five clocks.
struct RingIntake {
  static constexpr unsigned kGranules = sizeof(nanet_ring_event) / kGranuleBytes;
  static_assert(
      offsetof(nanet_ring_event, rings) == kGranuleBytes && 2 * sizeof(nanet_ring) == kGranuleBytes &&
          kMaxRings == NANET_MAX_RINGS &&
          offsetof(nanet_ring_event, scores) + sizeof(nanet_ring) == sizeof(nanet_ring_event),
      "a record is a granule of header, then granules of two rings; the scores take the last ring's place");
  /// `settled` is a wire, and may overtake the last two results of its burst, which wait in the FIFO.
  static constexpr unsigned kEpochLag = 2 * kGranules + 1;

  Admission<kGranules> admission;
  RingRecord result = {0, {0, 0, 0, false, 0, {}}, 0, {0, 0, 0, 0}};
  Record record = {0, 0, 0, 0, false};
  Counter successor = 0;  ///< of the result before
  ap_uint<3> left = 0;    ///< granules
  Epoch epoch = 0;
  ap_uint<4> lag = 0;

  void step(hls::stream<RingRecord>& in, hls::stream<Granule>& even, hls::stream<Granule>& odd,
            hls::stream<Record>& records, hls::stream<Arrivals>& arrivals, Level even_level,
            const bool& admitting, const Epoch& settled, const Cycles& now, bool& expecting) {
#pragma HLS PIPELINE II = 1 style = flp
    expecting = admission.expecting();
    admission.watch(even_level);
    if (left != 0) {
      admission.take(next_granule(), left == 1, record, admitting, even, odd, records, arrivals);
      if (left == kGranules) record.after_gap = record.number != successor;
      if (left == 1) successor = record.number + 1;
      --left;
    }
    if (left == 0 && !in.empty()) {
      result = in.read();
      record = {0, result.number, now, epoch, false};
      left = kGranules;
    }
    if (lag == kEpochLag) {
      epoch = settled;
      lag = 0;
    } else if (epoch != settled) {
      ++lag;
    }
  }

 private:
  Granule next_granule() const {
    Granule granule = left == kGranules ? header() : Granule{0, 0};
    for (unsigned i = 0; i < kMaxRings; ++i) {
      if (left != kGranules - 1 - i / 2) continue;
      if (i % 2 == 0) {
        granule.low = lane_of(result.found.rings[i]);
      } else {
        granule.high = lane_of(result.found.rings[i]);
      }
    }
    for (unsigned score = 0; score < NANET_MAX_SCORES; ++score) {
      if (left == 1) granule.high(16 * score + 15, 16 * score) = ap_uint<16>(result.scores[score]);
    }
    return granule;
  }

  Granule header() const {
    // Bit-fields have no offsetof: `count` and `cut` share the byte after `fine`.
    constexpr int kCountBit = 8 * (offsetof(nanet_ring_event, fine) + 1);
    ap_uint<128> word = 0;
    NANET_TCL_FIELD(word, nanet_ring_event, event) = record.number;
    NANET_TCL_FIELD(word, nanet_ring_event, timestamp) = result.found.timestamp;
    NANET_TCL_FIELD(word, nanet_ring_event, fine) = result.found.fine;
    word(kCountBit + 6, kCountBit) = result.found.count;
    word[kCountBit + 7] = result.found.cut;
    NANET_TCL_FIELD(word, nanet_ring_event, flags) = result.found.flags;
    NANET_TCL_FIELD(word, nanet_ring_event, lines) = result.lines;
    NANET_TCL_FIELD(word, nanet_ring_event, stamp) = record.stamp;
    return {word(63, 0), word(127, 64)};
  }

  static ap_uint<64> lane_of(const Ring& ring) {
    ap_uint<64> lane = 0;
    NANET_TCL_FIELD(lane, nanet_ring, x) = ap_uint<16>(ap_int<16>(ring.x));
    NANET_TCL_FIELD(lane, nanet_ring, y) = ap_uint<16>(ap_int<16>(ring.y));
    NANET_TCL_FIELD(lane, nanet_ring, r) = ring.r;
    NANET_TCL_FIELD(lane, nanet_ring, hits) = ring.hits;
    NANET_TCL_FIELD(lane, nanet_ring, quality) = ring.quality;
    return lane;
  }
};

}  // namespace tcl
}  // namespace nanet
