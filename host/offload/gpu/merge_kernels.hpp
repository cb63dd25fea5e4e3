// The merge on the GPU: list the fragments, sort them by time, cut them into events, and write those.
#pragma once

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "batch.hpp"
#include "runtime.hpp"

namespace offload::gpu {

/// Its channels stay packed where they came, until its event is written.
struct Fragment {
  Moment time;
  uint32_t word;  ///< its first
  uint8_t board;
  uint8_t kept;  ///< hits that the mask leaves
  bool dropped;
};

struct MergeJob {
  MergePlan plan;
  const SlicePlan* slices;
  const Hole* holes;
  const bool* masked;  ///< by channel
  const uint32_t* words;
  const uint32_t* buffer;  ///< stands for `buffer_words` of those, from `buffer_word` on
  uint32_t buffer_word, buffer_words;
  Fragment* fragments;
  uint64_t *unsorted_keys, *keys;
  uint32_t *unsorted_order, *order;
  uint64_t* sizes;   ///< at the place in `order` where an event starts: 1 << 32, plus its bytes
  uint64_t* places;  ///< the sum of the sizes before: the event's number, and its offset
  uint8_t* events;
  uint32_t* index;
  Fragment* next_fragments;  ///< the next batch's, for those that cannot be merged yet
  uint32_t* next_words;
  BatchTally* tally;

  __device__ const uint32_t* word_at(uint32_t word) const {
    return word - buffer_word < buffer_words ? buffer + (word - buffer_word) : words + word;
  }

  /// Dropped fragments sort last.
  __device__ uint64_t dropped_key() const { return uint64_t{1} << (plan.key_bits - 1); }

  /// The first place after the event that starts at this one.
  __device__ uint32_t end_of_event(uint32_t first) const {
    const uint64_t end = keys[first] + plan.span;
    uint32_t place = first + 1;
    while (place < plan.fragments && keys[place] < end) ++place;
    return place;
  }

  template <class Visit>
  __device__ void each_kept_hit(const Fragment& fragment, const Visit& visit) const {
    const uint32_t* first = word_at(fragment.word);
    const unsigned hits = FragmentHeader{*first}.hits();
    for (unsigned hit = 0; hit < hits; ++hit) {
      const uint32_t word = first[1 + hit / mgp::kHitsPerWord];
      const unsigned channel = fragment.board * kChannelsPerBoard + channel_in(word, hit % mgp::kHitsPerWord);
      if (!masked[channel]) visit(channel);
    }
  }
};

/// A thread to a slice, since each fragment's place depends on the one before.
static __global__ void list_fragments(MergeJob job) {
  if (thread_number() >= job.plan.slices) return;
  const SlicePlan slice = job.slices[thread_number()];
  for (uint32_t found = 0, word = slice.word; found < slice.fragments; ++found) {
    const FragmentHeader header = {*job.word_at(word)};
    job.fragments[slice.first_fragment + found] = {slice.base + (header.after_base() >> kFineShift), word,
                                                   static_cast<uint8_t>(slice.board), 0, false};
    word += header.words();
  }
}

/// A thread to a fragment, and one more for the end of the sizes.
static __global__ void make_keys(MergeJob job) {
  const uint32_t number = thread_number();
  if (number <= job.plan.fragments) job.sizes[number] = 0;
  if (number >= job.plan.fragments) return;
  Fragment& fragment = job.fragments[number];
  if (number >= job.plan.carried) {
    unsigned kept = 0;
    job.each_kept_hit(fragment, [&](unsigned /*channel*/) { ++kept; });
    const unsigned hits = FragmentHeader{*job.word_at(fragment.word)}.hits();
    const bool emptied = kept == 0 && hits != 0;
    const bool late = !emptied && earlier(fragment.time, job.plan.origin);
    count(job.tally->board[fragment.board].masked_hit, hits - kept);
    count(job.tally->board[fragment.board].masked_fragment, emptied);
    count(job.tally->late_fragment, late);
    fragment.kept = static_cast<uint8_t>(kept);
    fragment.dropped = emptied || late;
  }
  job.unsorted_keys[number] = fragment.dropped ? job.dropped_key() : fragment.time - job.plan.origin;
  job.unsorted_order[number] = number;
}

/// Where an event starts depends on where the last one did, but a fragment that is over a window after the
/// one before it surely starts one. Its thread follows the events from there to the next such fragment.
static __global__ void cut_into_events(MergeJob job) {
  const auto surely_starts = [&](uint32_t place) {
    return place == 0 || job.keys[place] - job.keys[place - 1] >= job.plan.span;
  };
  uint32_t first = thread_number();
  if (first >= job.plan.fragments || !surely_starts(first)) return;
  do {
    const uint64_t end_key = job.keys[first] + job.plan.span;
    if (job.keys[first] == job.dropped_key() || end_key > job.plan.limit) return;
    const uint32_t end = job.end_of_event(first);
    unsigned hits = 0;
    for (uint32_t place = first; place < end; ++place) hits += job.fragments[job.order[place]].kept;
    job.sizes[first] = uint64_t{1} << 32 | event_bytes(least(hits, +kMaxEventHits));
    if (end == job.plan.fragments || job.keys[end] == job.dropped_key() ||
        job.keys[end] + job.plan.span > job.plan.limit) {
      job.tally->merged = end;
      job.tally->closed_end = end_key;
    }
    first = end;
  } while (first < job.plan.fragments && !surely_starts(first));
}

__device__ inline unsigned flags_of_event(const MergeJob& job, uint32_t first) {
  uint32_t previous = first == 0 ? 0 : first - 1;
  while (job.sizes[previous] == 0) --previous;  // the first place starts an event
  const Moment start = job.plan.origin + job.keys[first], end = start + job.plan.span;
  const Moment previous_end = job.plan.origin + job.keys[previous] + job.plan.span;
  unsigned flags = first == 0 && job.tally->late_fragment != 0 ? m2egp::kLateFragment : 0;
  for (unsigned each = 0; each < job.plan.holes; ++each) {
    const Hole& hole = job.holes[each];
    const bool carried = hole.carried_until != 0 && earlier(start, hole.carried_until) &&
                         (first == 0 || !earlier(hole.from, previous_end));
    if (earlier(hole.from, end) && (carried || earlier(start, hole.to))) flags |= hole.flags;
  }
  return flags;
}

__device__ inline void write_event(const MergeJob& job, uint32_t first) {
  const auto offset = static_cast<uint32_t>(job.places[first]);
  job.index[job.places[first] >> 32] = offset;
  auto* channels = reinterpret_cast<uint16_t*>(job.events + offset + kEventWordBytes);
  const uint32_t end = job.end_of_event(first);
  unsigned seen[kBoards] = {}, listed = 0;
  for (unsigned board = 0; board < kBoards; ++board) {
    for (uint32_t place = first; place < end; ++place) {
      const Fragment& fragment = job.fragments[job.order[place]];
      if (fragment.board != board) continue;
      seen[board] += fragment.kept;
      job.each_kept_hit(fragment, [&](unsigned channel) {
        if (listed < kMaxEventHits) channels[listed++] = static_cast<uint16_t>(channel);
      });
    }
  }
  while (listed % nanet::kHitsPerWord != 0) channels[listed++] = 0;

  const Instant time = job.fragments[job.order[first]].time << kFineShift;
  const EventHeader header = EventHeader::cut_to_size(time, seen, flags_of_event(job, first));
  *reinterpret_cast<EventHeader*>(job.events + offset) = header;
  count(job.tally->truncated, (header.flags() & m2egp::kTruncated) != 0);
}

__device__ inline void carry_over(const MergeJob& job, uint32_t place) {
  Fragment fragment = job.fragments[job.order[place]];
  const uint32_t* from = job.word_at(fragment.word);
  const unsigned words = FragmentHeader{*from}.words();
  fragment.word = atomicAdd(&job.tally->carried_words, words);
  for (unsigned word = 0; word < words; ++word) job.next_words[fragment.word + word] = from[word];
  job.next_fragments[place - job.tally->merged] = fragment;
  count(job.tally->carried, 1);
}

/// A thread to a place in time order.
static __global__ void write_events(MergeJob job) {
  const uint32_t place = thread_number();
  if (place == 0) {
    job.tally->events = static_cast<unsigned>(job.places[job.plan.fragments] >> 32);
    job.tally->event_bytes = static_cast<unsigned>(job.places[job.plan.fragments]);
  }
  if (place >= job.plan.fragments || job.keys[place] == job.dropped_key()) return;
  if (job.sizes[place] != 0) write_event(job, place);
  if (place >= job.tally->merged) carry_over(job, place);
}

/// The arrays that only the merge uses. One batch is merged at a time.
class MergeWorkshop {
 public:
  explicit MergeWorkshop(uint32_t fragments)
      : keys_(device_array<uint64_t>(2 * size_t{fragments})),
        order_(device_array<uint32_t>(2 * size_t{fragments})),
        sizes_(device_array<uint64_t>(2 * (size_t{fragments} + 1))),
        capacity_(fragments) {}

  void run(MergeJob job, const Stream& stream) {
    const uint32_t fragments = job.plan.fragments;
    job.unsorted_keys = keys_.get(), job.keys = keys_.get() + capacity_;
    job.unsorted_order = order_.get(), job.order = order_.get() + capacity_;
    job.sizes = sizes_.get(), job.places = sizes_.get() + capacity_ + 1;

    launch(list_fragments, job.plan.slices, stream, job);
    if (fragments == 0) return;
    launch(make_keys, fragments + 1, stream, job);
    // It is stable, so a board's fragments of one time keep their order.
    with_scratch([&](void* scratch, size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, job.unsorted_keys, job.keys, job.unsorted_order,
                                             job.order, fragments, 0, job.plan.key_bits, stream.get());
    });
    launch(cut_into_events, fragments, stream, job);
    with_scratch([&](void* scratch, size_t& bytes) {
      return cub::DeviceScan::ExclusiveSum(scratch, bytes, job.sizes, job.places, fragments + 1,
                                           stream.get());
    });
    launch(write_events, fragments, stream, job);
  }

 private:
  /// Given no scratch memory, CUB only says how much it needs.
  template <class Algorithm>
  void with_scratch(const Algorithm& algorithm) {
    size_t bytes = 0;
    check(algorithm(nullptr, bytes), "size its scratch memory");
    if (bytes > scratch_bytes_) {
      check(cudaDeviceSynchronize(), "finish with its scratch memory");
      scratch_ = device_array<uint8_t>(scratch_bytes_ = 2 * bytes);
    }
    check(algorithm(scratch_.get(), bytes), "sort or sum");
  }

  DeviceArray<uint64_t> keys_;
  DeviceArray<uint32_t> order_;
  DeviceArray<uint64_t> sizes_;
  size_t capacity_;
  DeviceArray<uint8_t> scratch_;
  size_t scratch_bytes_ = 0;
};

}  // namespace offload::gpu
