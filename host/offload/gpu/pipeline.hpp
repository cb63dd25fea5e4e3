// Buffers go to the GPU, are worked on and come back on three streams, so that copies overlap with the work.
#pragma once

#include <array>

#include "device_clop.hpp"
#include "drafter.hpp"
#include "merge_kernels.hpp"
#include "nanet_gpu.h"
#include "ring_kernel.hpp"

namespace offload::gpu {

/// What the worst buffer needs: one that is all fragments with no hits, each an event.
struct Capacities {
  uint32_t buffer_bytes;
  uint32_t buffer_words = buffer_bytes / 4;
  uint32_t new_words = buffer_words + Drafter::kMostKeptWords;  ///< and as many slices
  /// If more than this is carried over, the next merge waits for no board.
  uint32_t crowded_words = most(buffer_words, 1U << 17);
  uint32_t carried_words = crowded_words + new_words;
  uint32_t words = carried_words + new_words;  ///< and as many fragments, and events
  size_t event_bytes = size_t{kEventWordBytes} * words;
};

class Pipeline {
 public:
  Pipeline(const nanet_gpu_options& options, const MergerSettings& settings, const RingTables& tables)
      : results_(options.results),
        room_{options.buffer_bytes},
        settings_(settings),
        unit_mm_(tables.settings.unit_mm),
        find_rings_(tables.settings.histogram ? find_rings_of_events<true> : find_rings_of_events<false>),
        slots_{Slot(room_), Slot(room_)} {
    bool masked[kChannels];
    for (unsigned board = 0; board < kBoards; ++board)
      std::copy_n(settings.board[board].masked, kChannelsPerBoard,
                  masked + size_t{kChannelsPerBoard} * board);
    copy(masked_.get(), masked, kChannels, in_);
    copy(tables_.get(), &tables, 1, in_);
    check(cudaStreamSynchronize(in_.get()), "load its tables");
  }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { cudaDeviceSynchronize(); }

  void check_size(uint32_t bytes) const {
    if (bytes > room_.buffer_bytes)
      refuse(NANET_BAD_ARGUMENT, "the buffer has ", bytes, " bytes, and the GPU was opened for ",
             room_.buffer_bytes);
  }

  bool reads(const DeviceClop& clop) const {
    for (uint64_t number = collected_; number < submitted_; ++number) {
      if (clop.holds(slots_[number % NANET_GPU_DEPTH].source.data, 0)) return true;
    }
    return false;
  }

  /// A buffer that is `in_gpu` is worked on where it lies.
  void submit(const nanet_buffer& given, bool in_gpu) {
    if (submitted_ - collected_ == NANET_GPU_DEPTH)
      refuse(NANET_BAD_STATE, NANET_GPU_DEPTH, " buffers are in flight; collect one first");
    check_size(given.bytes);
    const bool raw = given.stream == NANET_RAW;
    if (has_had_data_ && raw != merges_)
      refuse(NANET_BAD_STATE, "a handle takes raw datagrams or events, and not both");
    Slot& slot = slots_[submitted_ % NANET_GPU_DEPTH];
    const uint32_t most_events = raw ? merge(given, in_gpu, slot) : take_events(given, in_gpu, slot);
    const bool in_place = in_gpu && !raw;
    slot.events_at = in_place ? bytes_of(given) : slot.events.get();
    slot.index_at = in_place ? given.index : slot.index.get();
    const RingJob job = {tables_.get(),        slot.events_at,   slot.index_at,   slot.source.first,
                         given.stamps.arrived, slot.rings.get(), slot.tally.get()};
    if (in_place) launch(count_damaged_events, most_events, work_, job);
    if (results_ & NANET_GPU_RINGS)
      launch(find_rings_, size_t{kWarp} * least(most_events, kMostWarps), work_, job);
    copy(slot.report.get(), slot.tally.get(), 1, work_);
    check(cudaEventRecord(slot.done.get(), work_.get()), "mark the end of its work");
    merges_ = raw;
    has_had_data_ |= given.records != 0 || given.bytes != 0;
    ++submitted_;
  }

  bool collect(nanet_buffer& events, nanet_buffer& rings) {
    if (collected_ == submitted_) return false;
    await(collected_ + 1);
    const Slot& slot = slots_[collected_++ % NANET_GPU_DEPTH];
    const BatchTally& tally = slot.report[0];
    if (tally.damaged_events != 0) {
      refuse(NANET_BAD_ARGUMENT, tally.damaged_events, " of the buffer's ", tally.events,
             " events have no M2EGP header, or do not lie in it");
    }
    events = made_of(slot.source, NANET_EVENTS);
    rings = made_of(slot.source, NANET_RINGS);
    rings.unit_mm = unit_mm_;
    events.first = rings.first = slot.source.first;
    events.dropped = rings.dropped = slot.source.dropped;
    events.data = events_.get(), events.index = index_.get(), rings.data = rings_.get();
    if (results_ & NANET_GPU_EVENTS) {
      events.records = tally.events, events.bytes = tally.event_bytes;
      copy(events_.get(), slot.events_at, events.bytes, out_);
      copy(index_.get(), slot.index_at, events.records, out_);
    }
    if (results_ & NANET_GPU_RINGS) {
      rings.records = tally.events, rings.bytes = tally.events * sizeof(nanet_ring_event);
      copy(rings_.get(), slot.rings.get(), rings.records, out_);
    }
    while (ring_index_.size() < rings.records)
      ring_index_.push_back(ring_index_.size() * sizeof(nanet_ring_event));
    rings.index = ring_index_.data();
    check(cudaStreamSynchronize(out_.get()), "copy the results back");
    return true;
  }

  /// An empty buffer of the stream in use, which ends the burst.
  nanet_buffer end_of_burst() const {
    nanet_buffer buffer = {};
    buffer.stream = merges_ ? NANET_RAW : NANET_EVENTS;
    buffer.reason = NANET_BURST;
    return buffer;
  }

  std::vector<nanet_counter> counters() const { return named(merger_counters_, ring_counters_); }

 private:
  static constexpr uint32_t kMostWarps = 16384;

  struct Slot {
    explicit Slot(const Capacities& room)
        : words(device_array<uint32_t>(room.words)),
          slices(device_array<SlicePlan>(room.new_words)),
          fragments(device_array<Fragment>(room.words)),
          events(device_array<uint8_t>(room.event_bytes)),
          index(device_array<uint32_t>(room.words)),
          rings(device_array<nanet_ring_event>(room.words)),
          drafted_slices(pinned_array<SlicePlan>(room.new_words)) {}

    DeviceArray<uint32_t> words;  ///< what was carried over, the raw buffer, and what the planner had kept
    DeviceArray<SlicePlan> slices;
    DeviceArray<Fragment> fragments;
    DeviceArray<uint8_t> events;
    DeviceArray<uint32_t> index;
    DeviceArray<nanet_ring_event> rings;
    DeviceArray<BatchTally> tally = device_array<BatchTally>(1);
    DeviceArray<Hole> holes = device_array<Hole>(MergePlan::kMostHoles);
    PinnedArray<SlicePlan> drafted_slices;
    PinnedArray<Hole> drafted_holes = pinned_array<Hole>(MergePlan::kMostHoles);
    PinnedArray<uint32_t> kept_words = pinned_array<uint32_t>(Drafter::kMostKeptWords);
    PinnedArray<BatchTally> report = pinned_array<BatchTally>(1);  ///< the tally, on its way there and back
    const uint8_t* events_at = nullptr;                            ///< here, or in the CLOP
    const uint32_t* index_at = nullptr;
    std::vector<uint32_t> made_index;
    Event arrived = new_event(), done = new_event();
    nanet_buffer source = {};  ///< with the events' first number and their drops
  };

  /// These two return how many events there may be.
  uint32_t take_events(const nanet_buffer& given, bool in_gpu, Slot& slot) {
    check_stream(given, NANET_EVENTS, "event");
    const nanet_buffer events = slot.source = in_gpu ? given : checked_events(given, slot.made_index);
    if (events.records > room_.words)
      refuse(NANET_BAD_ARGUMENT, "the buffer's ", events.records, " events overlap");
    if (!in_gpu) {
      copy(slot.events.get(), bytes_of(events), events.bytes, in_);
      copy(slot.index.get(), events.index, events.records, in_);
    }
    slot.report[0] = {};
    slot.report[0].events = events.records, slot.report[0].event_bytes = events.bytes;
    start_work(slot);
    return events.records;
  }

  uint32_t merge(const nanet_buffer& raw, bool in_gpu, Slot& slot) {
    const nanet_buffer outlines = reader_.open(raw, in_gpu);
    uint32_t* const copied = slot.words.get() + room_.carried_words;
    if (!in_gpu) copy(reinterpret_cast<uint8_t*>(copied), bytes_of(raw), raw.bytes, in_);
    await(submitted_);  // the plan needs to know what the last merge left
    const Sheet sheet = {room_.carried_words, room_.carried_words + room_.buffer_words,
                         slot.drafted_slices.get(), slot.kept_words.get(), slot.drafted_holes.get()};
    const MergePlan plan = drafter_.draft(outlines, reader_, crowded_, sheet);
    slot.source = raw;
    slot.source.first = static_cast<uint32_t>(merger_counters_.events), slot.source.dropped = 0;
    copy(slot.slices.get(), sheet.slices, plan.slices, in_);
    copy(slot.words.get() + sheet.kept_word, sheet.kept, plan.kept_words, in_);
    copy(slot.holes.get(), sheet.holes, plan.holes, in_);
    slot.report[0] = {};
    start_work(slot);

    const Slot& next = slots_[(submitted_ + 1) % NANET_GPU_DEPTH];
    MergeJob job = {};
    job.plan = plan;
    job.slices = slot.slices.get(), job.holes = slot.holes.get(), job.masked = masked_.get();
    job.words = slot.words.get(), job.fragments = slot.fragments.get();
    job.buffer = in_gpu ? static_cast<const uint32_t*>(raw.data) : copied;
    job.buffer_word = sheet.buffer_word, job.buffer_words = room_.buffer_words;
    job.events = slot.events.get(), job.index = slot.index.get();
    job.next_words = next.words.get(), job.next_fragments = next.fragments.get();
    job.tally = slot.tally.get();
    workshop_.run(job, work_);
    return plan.fragments;
  }

  void start_work(Slot& slot) {
    copy(slot.tally.get(), slot.report.get(), 1, in_);
    check(cudaEventRecord(slot.arrived.get(), in_.get()), "mark the end of a copy");
    check(cudaStreamWaitEvent(work_.get(), slot.arrived.get()), "wait for a copy");
  }

  /// Until so many submissions are done, and counted.
  void await(uint64_t submissions) {
    for (; counted_ < submissions; ++counted_) {
      const Slot& slot = slots_[counted_ % NANET_GPU_DEPTH];
      check(cudaEventSynchronize(slot.done.get()), "finish its work");
      const BatchTally& tally = slot.report[0];
      if (results_ & NANET_GPU_RINGS && tally.damaged_events == 0)
        ring_counters_ +=
            {tally.events, tally.cut_events, tally.unmapped_hits, tally.repeated_hits, tally.rings};
      if (!merges_) continue;
      count_merge(tally);
      drafter_.learn(tally);
      crowded_ = tally.carried_words > room_.crowded_words;
    }
  }

  void count_merge(const BatchTally& tally) {
    for (unsigned number = 0; number < kBoards; ++number) {
      BoardCounters& board = merger_counters_.board[number];
      const BatchTally::Board& found = tally.board[number];
      board.masked_hit += found.masked_hit;
      board.masked_fragment += found.masked_fragment;
    }
    merger_counters_.events += tally.events;
    merger_counters_.truncated += tally.truncated;
    merger_counters_.late_fragment += tally.late_fragment;
  }

  unsigned results_;
  Capacities room_;
  MergerSettings settings_;
  double unit_mm_;
  void (*find_rings_)(RingJob);
  MergerCounters merger_counters_ = {};
  RingCounters ring_counters_ = {};
  Drafter drafter_{settings_, merger_counters_};

  Stream in_ = new_stream(), work_ = new_stream(), out_ = new_stream();
  DeviceArray<RingTables> tables_ = device_array<RingTables>(1);
  DeviceArray<bool> masked_ = device_array<bool>(kChannels);
  RawReader reader_{room_.buffer_bytes, in_};
  MergeWorkshop workshop_{room_.words};
  std::array<Slot, NANET_GPU_DEPTH> slots_;
  PinnedArray<uint8_t> events_ = pinned_array<uint8_t>(room_.event_bytes);
  PinnedArray<uint32_t> index_ = pinned_array<uint32_t>(room_.words);
  PinnedArray<nanet_ring_event> rings_ = pinned_array<nanet_ring_event>(room_.words);
  std::vector<uint32_t> ring_index_ = {0};

  uint64_t submitted_ = 0, counted_ = 0, collected_ = 0;
  bool merges_ = true, has_had_data_ = false;
  bool crowded_ = false;
};

}  // namespace offload::gpu
