// Merged events in, rings out, with the events shared among threads.
#pragma once

#include <atomic>

#include "buffers.hpp"
#include "histogram_search.hpp"
#include "instruction_set.hpp"
#include "stopwatch.hpp"
#include "triplet_search.hpp"
#include "workers.hpp"

namespace offload {

class RingFinder {
 public:
  RingTables tables;

  RingFinder(InstructionSet set, unsigned threads) : set_(set), benches_(threads), workers_(threads) {}

  nanet_buffer find(const nanet_buffer& given) {
    const nanet_buffer events = checked_events(given, made_index_);
    if (events.records > UINT32_MAX / sizeof(nanet_ring_event))
      refuse(NANET_BAD_ARGUMENT, "the rings of ", events.records, " events would take over 4 GiB");
    while (index_.size() < events.records) index_.push_back(index_.size() * sizeof(nanet_ring_event));
    records_.resize(index_.size());

    std::atomic<uint32_t> next{0};
    const auto work = [&](unsigned thread) {
      Bench& bench = benches_[thread];
      const Stopwatch stopwatch(bench.busy_ns);
      for (uint32_t first = 0; (first = next.fetch_add(kShare)) < events.records;)
        Vectorised<Share>::run(set_, events, first, least(first + kShare, events.records), tables, bench,
                               records_.data());
    };
    workers_.run(std::cref(work), events.records / (2 * kShare));

    nanet_buffer rings = made_of(events, NANET_RINGS);
    rings.data = records_.data();
    rings.index = index_.data();
    rings.records = events.records;
    rings.bytes = events.records * sizeof(nanet_ring_event);
    rings.first = events.first;
    rings.dropped = events.dropped;
    rings.unit_mm = tables.settings.unit_mm;
    return rings;
  }

  RingCounters counters() const {
    RingCounters total = {};
    for (const Bench& bench : benches_) total += bench.counters;
    return total;
  }

  uint64_t busy_ns() const {
    uint64_t total = 0;
    for (const Bench& bench : benches_) total += bench.busy_ns;
    return total;
  }

 private:
  static constexpr uint32_t kShare = 16;  ///< events that a thread takes at a time

  /// What a thread has to itself.
  struct alignas(64) Bench {
    RingCounters counters = {};
    uint64_t busy_ns = 0;
    Sightings sightings;
  };

  struct Share {
    template <int VectorBytes>
    NANET_SHARED static void run(const nanet_buffer& events, uint32_t first, uint32_t end,
                                 const RingTables& tables, Bench& bench, nanet_ring_event* records) {
      for (uint32_t place = first; place < end; ++place) {
        const uint8_t* event = bytes_of(events) + events.index[place];
        const auto header = load<EventHeader>(event);
        EventHits<VectorBytes> hits(event + kEventWordBytes, header.hits(), tables, bench.sightings,
                                    bench.counters);
        nanet_ring_event& record = records[place];
        start_record(record, header, events.first + place, events.stamps.arrived);
        const unsigned found = tables.settings.histogram
                                   ? peel_rings<HistogramSearch<VectorBytes>>(hits, tables, record.rings)
                                   : choose_rings<TripletSearch<VectorBytes>>(hits, tables, record.rings);
        record.count = found;
        bench.counters += {1, header.hits() > kMaxRingHits, 0, 0, found};
      }
    }
  };

  InstructionSet set_;
  std::vector<Bench> benches_;
  std::vector<uint32_t> made_index_;
  std::vector<uint32_t> index_ = {0};
  std::vector<nanet_ring_event> records_;
  Workers workers_;
};

}  // namespace offload
