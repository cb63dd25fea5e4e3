// From a merged event to a train of at most 64 distinct positions.
#pragma once

#include "common/m2egp.hpp"
#include "ring_reco/arithmetic.hpp"
#include "ring_reco/trains.hpp"

namespace nanet {
namespace ring {

static_assert(kLanes == kHitsPerWord, "a word of an event becomes one beat");

/// What an event's result repeats from its header.
struct EventLabel {
  Timestamp timestamp = 0;
  FineTime fine = 0;
  ap_uint<16> flags = 0;
  bool cut = false;
};

/// The share of its hits that an event of each length keeps, rounded up. Sixteen bits are enough to choose
/// the same hits as the exact ratio would.
struct KeptShares {
  static constexpr int kBits = 16;
  unsigned of[kMaxEventHits + 1] = {};

  constexpr KeptShares() {
    for (unsigned hits = 0; hits <= kMaxEventHits; ++hits) {
      of[hits] = hits <= kMaxRingHits ? 1U << kBits : ((kMaxRingHits << kBits) + hits - 1) / hits;
    }
  }
};
constexpr KeptShares kKeptShares;

/// Gives each event a slot, or waits for one, and thins it: of n > 64 hits it keeps hit i when
/// 64 (i + 1) / n and 64 i / n differ in their whole parts.
struct Admitter {
  bool in_event = false;
  EventNumber admitted = 0;
  Slot slot = 0;
  ap_uint<8> hits = 0;
  ap_uint<8> hits_read = 0;
  ap_uint<8> hits_left = 0;
  RingInputCounters counts = {0, 0};

  void step(hls::stream<EventWord>& events, hls::stream<EventLabel>& labels, hls::stream<ChannelBeat>& out,
            const EventNumber& finished, RingInputCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    const bool slots_taken = EventNumber(admitted ^ finished) == kSlots;
    if (!in_event && slots_taken) return;
    EventWord word;
    if (!events.read_nb(word)) return;

    ChannelBeat beat;
    if (in_event) {
      beat = thin(word.data);
      hits_read += kLanes;
      hits_left = hits_left > kLanes ? ap_uint<8>(hits_left - kLanes) : ap_uint<8>(0);
    } else {
      const EventHeader header = m2egp::unpack(word.data);
      const bool cut = header.hits > kMaxRingHits;
      labels.write({header.timestamp, header.fine, header.flags, cut});
      slot = admitted++;
      hits = hits_left = header.hits;
      hits_read = 0;
      ++counts.events;
      if (cut) ++counts.cut_events;
    }
    beat.pass.slot = slot;
    beat.last = word.last;
    if (in_event || word.last) out.write(beat);
    in_event = !word.last;
  }

  ChannelBeat thin(const ap_uint<128>& word) const {
    constexpr int kBits = KeptShares::kBits;
    const ap_uint<kBits + 1> share = kKeptShares.of[hits];
    ap_uint<kBits> owed = hits_read * share;
    ChannelBeat beat;
    bool kept[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      const ap_uint<kBits + 1> due = owed + share;
      beat.lanes[lane] = m2egp::hit(word, lane);
      kept[lane] = lane < hits_left && due[kBits];
      owed = due;
    }
    return keep_lanes(beat, kept);
  }
};

/// Turns channels into positions. It drops unmapped hits, and repeats of a channel: three tubes that fire
/// twice are not six hits on a ring. Needs packed trains.
struct Locator {
  using Address = ap_uint<11>;
  static_assert(1 << Address::width == kChannels, "an address for each channel");

  struct Entry {
    Hit position = {};
    bool mapped = false;
  };

  struct Seen {
    Address address = 0;
    bool valid = false;
  };

  Entry table[kLanes][kChannels] = {};  ///< a copy for each lane
  Seen earlier[kMaxRingHits - kLanes] = {};
  ChannelBeat held = {};  ///< for a clock, so that the hundreds of comparisons start from a register
  bool holding = false;
  RingTableCounters counts = {0, 0, 0};

  void step(hls::stream<ChannelBeat>& in, hls::stream<Tube>& geometry, hls::stream<HitBeat>& out,
            RingTableCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS ARRAY_PARTITION variable = earlier complete
    counters = counts;
    if (holding) out.write(locate(held));
    holding = in.read_nb(held);
    Tube tube;
    if (geometry.read_nb(tube)) store(tube);
  }

  void store(const Tube& tube) {
    if (tube.channel >= kChannels) {
      ++counts.refused_tubes;
      return;
    }
    for (auto& copy : table) copy[Address(tube.channel)] = {{tube.x, tube.y}, tube.mapped};
  }

  HitBeat locate(const ChannelBeat& channels) {
    HitBeat hits;
    hits.pass = channels.pass;
    hits.last = channels.last;
    Seen now[kLanes];
    bool kept[kLanes];
    LaneCount unmapped[kLanes];
    LaneCount repeated[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      const Address address = channels.lanes[lane];
      const bool used = lane < channels.count;
      now[lane] = {address, used && channels.lanes[lane] < kChannels};

      bool seen = false;
      for (const Seen& other : earlier) seen |= other.valid && other.address == address;
      for (int other = 0; other < lane; ++other) seen |= now[other].valid && now[other].address == address;

      const Entry entry = table[lane][address];
      const bool mapped = now[lane].valid && entry.mapped;
      hits.lanes[lane] = entry.position;
      kept[lane] = mapped && !seen;
      unmapped[lane] = used && !mapped;
      repeated[lane] = mapped && seen;
    }
    counts.unmapped_hits += sum(unmapped);
    counts.repeated_hits += sum(repeated);

    for (int i = kMaxRingHits - kLanes - 1; i >= 0; --i) {
      earlier[i] = i < kLanes ? now[i] : earlier[i - kLanes];
      if (channels.last) earlier[i].valid = false;
    }
    return keep_lanes(hits, kept);
  }
};

}  // namespace ring
}  // namespace nanet
