// The histogram mode. All workers share one set, which is far larger than any cache.
#pragma once

#include <algorithm>

#include "format.hpp"

namespace tristan {

class Histograms {
 public:
  explicit Histograms(const Detector& detector)
      : channels_(detector.channels()),
        classes_(detector.histograms),
        memory_((bytes() + LargeMemory::kHugePage - 1) / LargeMemory::kHugePage * LargeMemory::kHugePage,
                -1) {
    bring_in(memory_);
  }

  uint32_t* bins() const { return reinterpret_cast<uint32_t*>(memory_.start()); }

  /// Nearly every event misses the cache. So the bins of a whole run are first asked for, and their fetches
  /// overlap; by the time that they are counted in, most have arrived.
  void fill(const uint8_t* events, size_t count, nanet_tristan_counts& counts) const {
    for (size_t first = 0; first < count; first += kRun) {
      uint32_t* wanted[kRun];
      size_t good = 0;
      for (size_t place = first; place < std::min(first + kRun, count); ++place) {
        const auto event = load<Event>(events + place * sizeof(Event));
        if (event.channel() >= channels_) {
          ++counts.bad_channel;
        } else if (event.histogram() >= classes_) {
          ++counts.bad_class;
        } else {
          wanted[good] = bins() +
                         size_t{event.channel() * classes_ + event.histogram()} * NANET_TRISTAN_BINS +
                         event.bin();
          __builtin_prefetch(wanted[good++], 1);
        }
      }
      size_t full = 0;
      for (size_t place = 0; place < good; ++place) full += !increment(wanted[place]);
      counts.kept += good - full;
      counts.full_bin += full;
    }
  }

 private:
  static constexpr size_t kRun = 256;

  size_t bytes() const { return size_t{channels_} * classes_ * NANET_TRISTAN_BINS * sizeof(uint32_t); }

  /// A bin that is full stays so.
  static bool increment(uint32_t* bin) {
    for (uint32_t count = __atomic_load_n(bin, __ATOMIC_RELAXED); count != UINT32_MAX;) {
      if (__atomic_compare_exchange_n(bin, &count, count + 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return true;
    }
    return false;
  }

  uint32_t channels_, classes_;
  LargeMemory memory_;
};

}  // namespace tristan
