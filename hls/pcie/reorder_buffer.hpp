// Gathers completions in the slots of their tags, and hands the slots to the card in order.
#pragma once

#include "pcie/read_path.hpp"

namespace nanet {
namespace pcie {

/// A read's data ends at the end of its slot, so a completion's byte count gives its place.
template <unsigned Bits>
struct Slot {
  static constexpr unsigned kBeats = 8 * kSlotBytes / Bits;
  using Offset = ap_uint<is_wide_bus<Bits>() ? 3 : 4>;
  using Address = ap_uint<Tag::width + Offset::width>;

  static Offset offset_of_last(const SlotLines& lines) { return kBeats - kBeats / kSlotLines * lines; }
  static Address place(const Tag& tag, const Offset& offset) {
    return Address(tag) << Offset::width | offset;
  }
};

template <unsigned Bits>
struct Placement {
  Outcome outcome;
  typename Slot<Bits>::Offset offset;
  bool expected;
  bool has_data;
};

/// Accepts a completion only if it is the very next that an open request is owed.
template <unsigned Bits>
struct Matcher {
  enum Phase : unsigned { kIdle, kLook, kJudge, kPlace, kPhases };

  ap_uint<kPhases> phase = 1U << kIdle;                  ///< one-hot
  ap_uint<kTags> owed[SlotLines::width] = {0, 0, 0, 0};  ///< lines by tag, one bit of them a mask
  Opening opening = {0, 0};
  bool has_opening = false;

  CompletionHeader header = {0, 0, 0, 0, 0, false, false};
  SlotLines was_owed = 0;
  ap_int<SlotLines::width + 1> rest = 0;
  bool known = false, refusal = false, in_lines = false;
  SlotLines still_owed = 0;
  bool expected = false;
  Tally strays;

  void step(hls::stream<CompletionHeader>& headers, hls::stream<Opening>& openings,
            hls::stream<Placement<Bits>>& placements, const TagMask& quarantined,
            Counter& unexpected_completions) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    strays.show(unexpected_completions);
    const ap_uint<kPhases> now = phase;
    const bool starting = now[kIdle] && !headers.empty();
    phase = now << 1;
    phase[kIdle] = (now[kIdle] && !starting) || now[kPlace];
    phase[kLook] = starting;

    const Tag tag = header.tag;
    const SlotLines claimed = header.bytes_left >> kLineShift;
    SlotLines owed_now = 0;
    for (int bit = 0; bit < SlotLines::width; ++bit) owed_now[bit] = bool(owed[bit][tag.to_uint()]);

    if (now[kPlace]) {
      const Outcome outcome = {tag, still_owed == 0, refusal || header.spoilt};
      placements.write({outcome, Slot<Bits>::offset_of_last(claimed), expected, header.has_data});
      strays.note(!expected);
    }
    update(tag, quarantined);

    expected =
        now[kJudge] && known && was_owed != 0 && (refusal || (in_lines && rest >= 0 && claimed == was_owed));
    still_owed = refusal ? SlotLines(0) : SlotLines(rest);

    was_owed = owed_now;
    rest = claimed - SlotLines(header.dwords / kLineDwords);
    known = header.tag >> Tag::width == 0;
    refusal = header.status != tlp::kSuccessful;
    in_lines = header.has_data && header.dwords != 0 && is_lines(4 * header.dwords) &&
               is_lines(header.bytes_left) && ap_uint<kLineShift>(header.lower_address) == 0;

    if (starting) header = headers.read();
    has_opening = !openings.empty();
    if (has_opening) opening = openings.read();
  }

 private:
  /// Whether so many bytes are a number of lines that SlotLines can hold.
  static bool is_lines(const ap_uint<12>& bytes) {
    return ap_uint<kLineShift>(bytes) == 0 && bytes >> (kLineShift + SlotLines::width) == 0;
  }

  void update(const Tag& tag, const TagMask& quarantined) {
    const TagMask opened = TagMask(has_opening) << opening.tag;
    const TagMask served = TagMask(expected) << tag;
    for (int bit = 0; bit < SlotLines::width; ++bit) {
      const TagMask rest_of_served = still_owed[bit] ? served : TagMask(0);
      const TagMask all_of_opened = opening.lines[bit] ? opened : TagMask(0);
      owed[bit] = ((owed[bit] & ~served) | rest_of_served | all_of_opened) & ~quarantined;
    }
  }
};

template <unsigned Bits>
struct BufferWrite {
  typename Slot<Bits>::Address address;
  ap_uint<Bits> data;
};

template <unsigned Bits>
struct Placer {
  Placement<Bits> placement = {{0, false, false}, 0, false, false};
  bool in_packet = false;
  bool ending = false;

  void step(hls::stream<Placement<Bits>>& placements, hls::stream<CompletionBeat<Bits>>& beats,
            hls::stream<BufferWrite<Bits>>& stores, hls::stream<Outcome>& outcomes) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    if (ending && placement.expected) outcomes.write(placement.outcome);
    ending = false;
    if (in_packet) {
      CompletionBeat<Bits> beat;
      if (!beats.read_nb(beat)) return;
      if (placement.expected)
        stores.write({Slot<Bits>::place(placement.outcome.tag, placement.offset), beat.data});
      ++placement.offset;
      placement.outcome.failed = placement.outcome.failed || beat.corrupt;
      in_packet = !beat.last;
      ending = beat.last;
    } else if (!placements.empty()) {
      placement = placements.read();
      in_packet = placement.has_data;
      ending = !placement.has_data;
    }
  }
};

template <unsigned Bits>
struct BufferRead {
  typename Slot<Bits>::Address address;
  bool last;
  bool failed;
};

/// Reads a slot out, and frees its tag. It leaves room in the queue that follows, so the buffer never stalls.
template <unsigned Bits>
struct Fetcher {
  Delivery delivery = {0, false, false};
  bool busy = false;
  bool freeing = false;
  bool has_room = false;
  typename Slot<Bits>::Offset offset = 0;
  TagCount freed = 0;

  void step(hls::stream<Delivery>& deliveries, hls::stream<BufferRead<Bits>>& fetches, QueueLevel level,
            TagCount& retired) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    retired = freed;
    const bool had_room = has_room;
    has_room = level < kQueueDepth / 2;
    const Tag slot = freed;
    freed += freeing;
    freeing = false;
    if (busy) {
      if (!had_room) return;
      const bool ending = offset == Slot<Bits>::kBeats - 1;
      fetches.write({Slot<Bits>::place(slot, offset), ending && delivery.last, delivery.failed});
      ++offset;
      busy = !ending;
      freeing = ending;
    } else if (!deliveries.empty()) {
      delivery = deliveries.read();
      offset = Slot<Bits>::offset_of_last(delivery.lines);
      busy = delivery.lines != 0;
      freeing = !busy;
    }
  }
};

template <unsigned Bits>
struct FetchedBeat {
  ap_uint<Bits> data;
  bool last;
  bool failed;
};

/// A slot is fetched only when its request has ended, so no word is needed in the clock that writes it.
template <unsigned Bits>
struct Buffer {
  /// A block RAM answers late in the clock. Of a wide beat's wires, some would then be too long, unless each
  /// block has so few that all their registers fit beside it.
  static constexpr int kStripBits = is_wide_bus<Bits>() ? 16 : Bits;
  static constexpr int kStrips = Bits / kStripBits;

  ap_uint<kStripBits> strips[kStrips][kTags * Slot<Bits>::kBeats] = {};

  void step(hls::stream<BufferWrite<Bits>>& stores, hls::stream<BufferRead<Bits>>& fetches,
            hls::stream<FetchedBeat<Bits>>& fetched) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS BIND_STORAGE variable = strips type = ram_2p
#pragma HLS DEPENDENCE variable = strips type = intra dependent = false
    BufferRead<Bits> fetch;
    if (fetches.read_nb(fetch)) {
      ap_uint<Bits> data = 0;
      for (int i = 0; i < kStrips; ++i) data |= ap_uint<Bits>(strips[i][fetch.address]) << kStripBits * i;
      fetched.write({data, fetch.last, fetch.failed});
    }
    BufferWrite<Bits> store;
    if (!stores.read_nb(store)) return;
    for (int i = 0; i < kStrips; ++i) strips[i][store.address] = store.data >> kStripBits * i;
  }
};

/// On the wide bus, a beat is a line already.
template <unsigned Bits>
struct Joiner {
  Quad low = 0;
  bool has_low = false;

  void step(hls::stream<FetchedBeat<Bits>>& fetched, hls::stream<MemoryLine>& lines) {
#pragma HLS PIPELINE II = 1 style = flp
    FetchedBeat<Bits> beat;
    if (!fetched.read_nb(beat)) return;
    if (is_wide_bus<Bits>()) {
      lines.write({beat.data, beat.last, beat.failed});
      return;
    }
    if (has_low) lines.write({joined(low, beat.data), beat.last, beat.failed});
    low = beat.data;
    has_low = !has_low;
  }
};

}  // namespace pcie
}  // namespace nanet
