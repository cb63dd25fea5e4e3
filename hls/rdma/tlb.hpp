// Translates virtual addresses to bus addresses.
#pragma once

#include <hls_stream.h>

#include "rdma/pages.hpp"
#include "rdma/supervisor.hpp"

namespace nanet {
namespace rdma {

constexpr unsigned kTlbEntries = 128;
constexpr unsigned kSlots = kTlbEntries / NANET_PAGES_PER_LINE;
using Slot = ap_uint<bits_for(kSlots)>;

/// Each client has a port of its own, so that one's miss or stall does not hold up the other.
enum Client : unsigned char { kWrites, kReads, kClients };

/// The queue of a client's translations. It is deep, so that a miss is hidden behind whatever already waits.
/// The TLB serves the client only while it has room for what the pipeline holds, and so never stalls.
constexpr unsigned kTranslationDepth = 256;
constexpr unsigned kTranslationPause = kTranslationDepth - 8;
using TranslationLevel = ap_uint<bits_for(kTranslationDepth) + 1>;

struct Translation {
  BusAddress address;  ///< void with a fault
  Faults faults;
};

/// Asks for a group of the table. At most one a slot is outstanding.
struct TableRead {
  Group group;
  Slot slot;
};

struct TableLine {
  Entry entries[kEntriesPerLine];
  bool failed;
};

/// Half of the answer to a TableRead.
struct Refill {
  TableLine line;
  Slot slot;
  bool last;
};
static_assert(kGroupLines == 2, "`last` tells a group's lines apart");

/// Fully associative, with a group of entries in each slot. Each client gets its answers in order, and one in
/// two clocks at best: the tags are compared in one clock, and the outcome is acted on in the next.
struct Tlb {
  using Slots = ap_uint<kSlots>;  ///< a bit for each
  static constexpr unsigned kPrefetch = kClients;

  struct Lookup {
    Place place = {0, 0, 0, 0, false};
    bool present = false;
    bool has_room = false;
    bool missed = false;
  };

  /// A comparison with the tags.
  struct Probe {
    Place place = {0, 0, 0, 0, false};
    ap_uint<kClients + 1> owner = 0;  ///< a bit for each client, and one for the prefetch
    Slots match = 0;
    bool outside = false;  ///< of the table
  };

  TableLine lines[kSlots * kGroupLines] = {};
  Group tags[kSlots];
  Slots tagged = 0;
  Slots loading = 0;  ///< outlives the tag, so that an old refill lands in a slot that nothing matches
  Slots failed = 0;
  Slots used = 0;  ///< since the hand last passed
  Slots hand = 1;  ///< the next to be replaced

  Lookup lookups[kClients];
  Probe probe;
  bool absent = false;  ///< no slot has `absent_group`. If none is free now, a later probe asks again
  Group absent_group = 0;
  Group next_group = 0;
  bool prefetch_wanted = false;
  ap_uint<8> invalidate = 0;
  TlbCounters counts = {};

  Tlb() {
    for (Group& tag : tags) tag = 0;
  }

  void step(hls::stream<LineAddress>& write_addresses, hls::stream<Translation>& write_translations,
            TranslationLevel writes_level, hls::stream<LineAddress>& read_addresses,
            hls::stream<Translation>& read_translations, TranslationLevel reads_level,
            hls::stream<TableRead>& table_reads, hls::stream<Refill>& refills, const DmaSettings& settings,
            const Order& order, const apenet::Forecast& forecast, TlbCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 2
#pragma HLS BIND_STORAGE variable = lines type = ram_2p
#pragma HLS STABLE variable = writes_level
#pragma HLS STABLE variable = reads_level
#pragma HLS STABLE variable = settings
#pragma HLS STABLE variable = order
#pragma HLS STABLE variable = forecast
    counters = counts;
    const Probe outcome = probe;
    start_probe(settings);
    if (!prefetch_wanted && forecast.valid) prefetch(place_of(forecast.address >> kLineShift).group);

    const bool hand_is_free = (hand.to_uint() & (used.to_uint() | loading.to_uint())) == 0;
    if (!hand_is_free) {
      used &= ~hand;
      turn_hand();
    }
    const bool replacing = absent && hand_is_free && order.running;
    if (outcome.owner != 0) answer(outcome, order.running, write_translations, read_translations);
    if (replacing) replace(absent_group, table_reads);
    absent = outcome.owner != 0 && outcome.match == 0 && !outcome.outside && !replacing;
    absent_group = outcome.place.group;
    if (!refills.empty()) store(refills.read());

    if (!order.running || invalidate != settings.invalidate) {
      tagged = 0;
      probe.match = 0;
    }
    invalidate = settings.invalidate;

    take(write_addresses, writes_level, lookups[kWrites]);
    take(read_addresses, reads_level, lookups[kReads]);
  }

 private:
  static Slot slot_of(const Slots& one_hot) {
    unsigned slot = 0;
    for (unsigned i = 0; i < kSlots; ++i) slot |= one_hot[i] ? i : 0;
    return slot;
  }

  static void take(hls::stream<LineAddress>& addresses, TranslationLevel level, Lookup& lookup) {
    lookup.has_room = level.to_uint() < kTranslationPause;
    if (lookup.present || addresses.empty()) return;
    lookup.place = place_of(addresses.read());
    lookup.present = true;
    lookup.missed = false;
  }

  void turn_hand() { hand = hand << 1 | hand >> (kSlots - 1); }

  bool may_probe(Client client) const {
    return lookups[client].present && lookups[client].has_room && !probe.owner[client];
  }

  void start_probe(const DmaSettings& settings) {
    const bool writes = may_probe(kWrites);
    const bool reads = may_probe(kReads);
    if (!writes && !reads && !prefetch_wanted) {
      probe.owner = 0;
      return;
    }

    probe.place = lookups[writes ? kWrites : kReads].place;
    probe.owner = writes ? 1U << kWrites : reads ? 1U << kReads : 1U << kPrefetch;
    if (!writes && !reads) {
      probe.place.group = next_group;
      probe.place.impossible = false;
      prefetch_wanted = false;
    }
    probe.outside = probe.place.impossible || probe.place.group >= settings.pages >> kGroupShift;
    unsigned match = 0;
    for (unsigned i = 0; i < kSlots; ++i) match |= tags[i] == probe.place.group ? 1U << i : 0;
    probe.match = tagged & match;
  }

  /// A lookup that gets no answer stays, and is probed again.
  void answer(const Probe& outcome, bool running, hls::stream<Translation>& write_translations,
              hls::stream<Translation>& read_translations) {
    used |= outcome.match;
    if (outcome.owner[kPrefetch]) return;

    const bool refused = outcome.outside || !running;
    const bool found = (outcome.match & ~loading) != 0;
    if (found || refused) {
      const Translation translation = translate(outcome, refused);
      if (outcome.owner[kWrites]) {
        write_translations.write(translation);
      } else {
        read_translations.write(translation);
      }
    }

    Lookup& lookup = lookups[outcome.owner[kWrites] ? kWrites : kReads];
    lookup.present = !found && !refused;
    const bool missed = lookup.missed;
    lookup.missed = true;
    if (refused) return;
    if (!missed && found) ++counts.hits;
    if (!missed && !found) ++counts.misses;
    if (!found) return;

    // A failed table read refuses one burst, and is then tried again.
    tagged &= ~(outcome.match & failed);
    // Any sooner, and the slow streams would each hold two slots.
    if (outcome.place.entry >= NANET_PAGES_PER_LINE / 2) prefetch(outcome.place.group + 1);
  }

  void prefetch(const Group& group) {
    next_group = group;
    prefetch_wanted = true;
  }

  Translation translate(const Probe& outcome, bool refused) const {
    const Place& place = outcome.place;
    const TableLine& line =
        lines[slot_of(outcome.match) * kGroupLines + place.entry.to_uint() / kEntriesPerLine];
    const Entry entry = line.entries[place.entry.to_uint() % kEntriesPerLine];

    // An addition, because a large page need not be aligned to its size on the bus.
    const Frame frame = entry.frame + (place.line >> (kFrameShift - kLineShift));
    const ap_uint<kFrameShift> offset = place.line << kLineShift;
    const bool mapped = entry.valid && entry.size == place.size;
    const Faults faults = refused       ? NANET_UNMAPPED
                          : line.failed ? NANET_READ_FAILED
                          : mapped      ? 0
                                        : NANET_UNMAPPED;
    return {BusAddress(frame) << kFrameShift | offset, faults};
  }

  void replace(const Group& group, hls::stream<TableRead>& table_reads) {
    for (unsigned i = 0; i < kSlots; ++i) {
      if (hand[i]) tags[i] = group;
    }
    tagged |= hand;
    loading |= hand;
    used |= hand;
    failed &= ~hand;
    table_reads.write({group, slot_of(hand)});
    ++counts.refills;
    turn_hand();
    probe.owner = 0;  // it saw the old tag
  }

  void store(const Refill& refill) {
    lines[refill.slot * kGroupLines + refill.last] = refill.line;
    const Slots slot = Slots(1) << refill.slot;
    if (refill.line.failed) failed |= slot;
    if (refill.last) loading &= ~slot;
  }
};

}  // namespace rdma
}  // namespace nanet
