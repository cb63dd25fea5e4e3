// One event's hits on the CPU. Every loop over them is of whole vectors, with the spare lanes idle.
#pragma once

#include "counters.hpp"
#include "ring_fit.hpp"
#include "ring_record.hpp"

namespace offload {

/// Tells whether a channel has come before in an event, and needs no clearing between events.
struct Sightings {
  uint64_t event = 0;
  uint64_t latest[kChannels] = {};
};

/// A small number for each hit.
struct alignas(64) ByHit {
  uint8_t of[kMaxRingHits];
};

template <int VectorBytes>
class EventHits {
 public:
  NANET_SHARED EventHits(const uint8_t* channels, unsigned hits, const RingTables& tables,
                         Sightings& sightings, RingCounters& counters) {
    const uint64_t event = ++sightings.event;
    int count = 0;
    for (unsigned kept = 0; kept < least(hits, kMaxRingHits); ++kept) {
      const auto channel = load<uint16_t>(channels + sizeof(uint16_t) * thinned_place(kept, hits));
      if (NANET_RARELY(channel >= kChannels || tables.positions[channel].x == kNowhere)) {
        ++counters.unmapped_hits;
      } else if (NANET_RARELY(sightings.latest[channel] == event)) {
        ++counters.repeated_hits;
      } else {
        sightings.latest[channel] = event;
        points_[count++] = tables.positions[channel];
      }
    }
    resize(count);
  }

  NANET_SHARED int count() const { return count_; }

  /// The count, in whole vectors.
  NANET_SHARED int lanes() const { return (count_ + kLanes - 1) & -kLanes; }
  NANET_SHARED const Point& operator[](int hit) const { return points_[hit]; }

  /// The same hits, but those that have another owner are nowhere.
  NANET_SHARED EventHits owned_by(uint8_t owner, const ByHit& owners) const {
    EventHits own(count_);
    for (int hit = 0; hit < lanes(); ++hit) {
      const auto point = load<uint32_t>(&points_[hit]);  // as one word, which the compiler can vectorise
      store(&own.points_[hit], owners.of[hit] == owner ? point : kNowhere * 0x10001U);
    }
    return own;
  }

  /// In two loops, so that the second has only shorts, whose products one instruction makes and adds.
  NANET_SHARED Sums gather(const Annulus& annulus) const {
    alignas(64) int16_t near[kMaxRingHits], u[kMaxRingHits], v[kMaxRingHits], e[kMaxRingHits];
    for (int hit = 0; hit < lanes(); ++hit) {
      const Offset offset = annulus.measure(points_[hit].x, points_[hit].y);
      near[hit] = offset.near, u[hit] = offset.u, v[hit] = offset.v, e[hit] = offset.e();
    }
    Sums sums = {};
    for (int hit = 0; hit < lanes(); ++hit) sums.add(near[hit], u[hit], v[hit], e[hit]);
    return sums;
  }

  NANET_SHARED Tally tally(const Annulus& annulus) const {
    Tally tally = {};
    for (int hit = 0; hit < lanes(); ++hit) tally.add(annulus.measure(points_[hit].x, points_[hit].y));
    return tally;
  }

  NANET_SHARED void remove(const Annulus& annulus) {
    alignas(64) int near[kMaxRingHits];
    for (int hit = 0; hit < lanes(); ++hit) near[hit] = annulus.measure(points_[hit].x, points_[hit].y).near;
    int left = 0;
    for (int hit = 0; hit < count_; ++hit) {
      points_[left] = points_[hit];
      left += 1 - near[hit];
    }
    resize(left);
  }

 private:
  static constexpr int kLanes = VectorBytes / sizeof(int16_t);
  static_assert(kMaxRingHits % kLanes == 0);

  NANET_SHARED explicit EventHits(int count) : count_(count) {}

  NANET_SHARED void resize(int count) {
    count_ = count;
    for (int lane = 0; lane < kLanes; ++lane) points_[count + lane] = {kNowhere, kNowhere};
  }

  int count_ = 0;
  alignas(64) Point points_[kMaxRingHits + kLanes];
};

}  // namespace offload
