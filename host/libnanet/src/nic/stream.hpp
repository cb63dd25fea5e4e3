// Fills one CLOP, as the card's tcl does. Several workers may fill it at once, with no lock.
//
// A worker reserves room for a batch in the open buffer with one compare-and-swap, and then copies. Whoever
// finishes a closed buffer last posts its completion, and those of any finished ones that waited for it.
#pragma once

#include "completions.hpp"
#include "register_file.hpp"
#include "software_card.hpp"

namespace libnanet::nic {

class Stream {
 public:
  struct Layout {
    uint8_t *data, *index;
    size_t stride, index_stride;
    uint32_t buffers, bytes, max_records;
    Time gather;
    bool several_writers;
    PacketFunction function;  ///< if there is one, it gets the datagrams, and the buffers stay empty
  };

  /// The memory may be touched only while one of these lives and is true.
  class Use {
   public:
    explicit Use(Stream& stream) : stream_(stream) {
      ++stream.users_;
      until_ = stream.until_;
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { --stream_.users_; }
    explicit operator bool() const { return until_ != kClosed; }

   private:
    Stream& stream_;
    Time until_;
  };

  static constexpr Time kClosed = 0;

  Stream(nanet_stream number, RegisterFile& registers, Completions& completions)
      : records(registers.counter_at(clop_field(number, "records"))),
        delivered(registers.counter_at(clop_field(number, "delivered"))),
        idle(registers.counter_at(clop_field(number, "idle"))),
        no_buffer_(registers.counter_at(clop_field(number, "dropped.no_buffer"))),
        too_long_(registers.counter_at(clop_field(number, "dropped.longer_than_buffer"))),
        closed_(registers.counter_at(clop_field(number, "closed"))),
        number_(number),
        completions_(completions) {}

  void start(const Layout& layout) {
    layout_ = layout;
    layout_.max_records = std::min(layout.max_records, kMostRecords);
    slots_ = std::vector<Slot>(layout.buffers);
    open_ = Fill{};
    posted_ = released_ = undeclared_drops_ = stalled_since_ = 0;
    next_record_ = 0;
    numbered_ = stamped_ = false;
    tolerated_delay_ = layout.function ? kNever : layout.max_records == 1 ? 0 : layout.gather / 2;
    until_ = kNever;
  }

  /// How long a datagram may be left in Linux's queue, by what the consumer has asked for.
  Time tolerated_delay() const { return until_ == kClosed ? kNever : tolerated_delay_.load(); }

  /// What came up to that time is still delivered.
  void stop_at(Time time) {
    Time running = kNever;
    until_.compare_exchange_strong(running, time);
  }

  /// kNever while it runs, the time of its stop while that is under way, and then kClosed.
  Time until() const { return until_; }

  /// Posts its last completions, unless another thread has. `until` is what the caller saw. Hold no Use.
  void finish(Time until) {
    if (until == kClosed || !until_.compare_exchange_strong(until, kClosed)) return;
    while (users_) std::this_thread::yield();
    close(NANET_STOPPING);
    nanet_footer last = {};
    last.dropped = static_cast<uint32_t>(undeclared_drops_);
    last.first = next_record_ + last.dropped;
    last.stream = number_;
    last.reason = NANET_STOPPED;
    completions_.post(last);
    completions_.announce();
  }

  /// With no completion, once the writers have ended.
  void forget() { until_ = kClosed; }

  void note_released(uint32_t buffers) { released_ = buffers; }
  /// Whether its consumer has given back all that it got, and so may be waiting for more.
  bool starves() const { return until_ != kClosed && (posted_ - released_) % kNumbers == 0; }

  // The rest needs a Use.

  const Layout& layout() const { return layout_; }

  /// For one writer whose records have numbers already. Only the first call counts.
  void number_from(uint32_t first) {
    if (!std::exchange(numbered_, true)) next_record_ = first;
  }

  /// Returns how many of the records it has dealt with: fewer than `count` if no buffer is free.
  template <class SizeOf, class Write>
  size_t append(size_t count, const SizeOf& size_of, const Write& write) {
    size_t done = 0;
    for (Fill before = open_; done < count;) {
      if (size_of(done) > layout_.bytes) {
        close(NANET_GAP);
        drop(1, too_long_);
        ++done;
        continue;
      }
      if (before.records == 0 && (before.number - released_) % kNumbers >= layout_.buffers) {
        if (open_.compare_exchange_strong(before, before)) break;  // or it was out of date
        continue;
      }
      Fill after = before;
      size_t end = done;
      for (; end < count && after.records < layout_.max_records &&
             after.bytes() + size_of(end) <= layout_.bytes;
           ++end)
        after.add(size_of(end));
      const bool full = after.records == layout_.max_records || end < count;
      if (!open_.compare_exchange_weak(before, full ? before.next() : after)) continue;

      const size_t place = place_of(before);
      if (before.records == 0) note_opened(slots_[place]);
      uint32_t* entry = index_of(place) + before.records;
      for (size_t offset = before.bytes(); done < end; offset += size_of(done++)) {
        *entry++ = static_cast<uint32_t>(offset);
        write(done, data_of(place) + offset);
      }
      const int64_t written = after.records - before.records;
      delivered += written;
      settle(slots_[place], written + (full ? describe(place, after, NANET_FULL) : 0));
      before = open_;
    }
    return done;
  }

  void drop_for_want_of_buffers(size_t count) { drop(count, no_buffer_); }

  /// How long it has had no free buffer. Call it after each `append`.
  Time stall(bool stalled) {
    if (!stalled) {
      if (stalled_since_.load(std::memory_order_relaxed)) stalled_since_ = 0;
      return 0;
    }
    completions_.announce();
    Time since = 0;
    const Time time = now();
    return stalled_since_.compare_exchange_strong(since, time) ? 0 : time - std::min(since, time);
  }

  void close(nanet_reason reason) {
    Fill last = open_;
    while (last.records && !open_.compare_exchange_weak(last, last.next())) {
    }
    if (!last.records) return;
    const size_t place = place_of(last);
    settle(slots_[place], describe(place, last, reason));
  }

  /// Closes the open buffer if its time has run out. Returns when it will, or kNever.
  Time close_if_due() {
    if (open_.load().records == 0) return kNever;
    if (const Time due = opened_ + layout_.gather; due > now()) return due;
    close(NANET_TIMED_OUT);
    return kNever;
  }

  Counter &records, &delivered, &idle;

 private:
  static constexpr uint32_t kNumbers = 1 << 15, kMostRecords = (1 << 22) - 1, kUnitBytes = 16;
  static constexpr int64_t kSettled = int64_t{1} << 32;

  /// The open buffer, in one atomic word.
  struct Fill {
    uint64_t number : 15, records : 22, units : 27;

    size_t bytes() const { return size_t{units} * kUnitBytes; }
    void add(size_t more) { ++records, units += more / kUnitBytes; }
    Fill next() const { return {(number + 1U) % kNumbers, 0, 0}; }
  };

  struct alignas(64) Slot {
    /// Writers add the records that they have written, and the closer kSettled less all that were reserved.
    std::atomic<int64_t> balance{0};
    nanet_footer footer = {};
  };

  /// The caller has a share in that buffer, so it has not been posted.
  size_t place_of(Fill fill) const {
    const uint64_t posted = posted_;
    return (posted + (fill.number - posted) % kNumbers) % layout_.buffers;
  }

  uint8_t* data_of(size_t place) const { return layout_.data + place * layout_.stride; }
  uint32_t* index_of(size_t place) const {
    return reinterpret_cast<uint32_t*>(layout_.index + place * layout_.index_stride);
  }

  void drop(size_t count, Counter& cause) {
    cause += count;
    undeclared_drops_ += count;
  }

  void note_opened(Slot& slot) {
    opened_ = now();
    slot.footer.opened = cycles_in(opened_);
    slot.footer.dropped = static_cast<uint32_t>(undeclared_drops_.exchange(0));
  }

  /// Returns the closer's share of the balance.
  int64_t describe(size_t place, Fill fill, nanet_reason reason) {
    nanet_footer& footer = slots_[place].footer;
    footer.bytes = fill.bytes();
    footer.records = fill.records;
    footer.buffer = place;
    footer.stream = number_;
    footer.reason = reason;
    footer.arrived = footer.closed = cycles_in(now());
    return kSettled - fill.records;
  }

  /// One thread at a time posts. Another that has a buffer ready meanwhile leaves it to that one.
  void settle(Slot& slot, int64_t share) {
    const int64_t balance = slot.balance += share;
    if (balance != kSettled || requests_++ != 0) return;
    for (uint32_t served = 1; served; served = requests_ -= served) {
      while (slots_[posted_ % layout_.buffers].balance == kSettled) post(slots_[posted_ % layout_.buffers]);
    }
  }

  void post(Slot& slot) {
    nanet_footer footer = slot.footer;
    footer.first = next_record_ + footer.dropped;
    next_record_ = footer.first + footer.records;
    if (layout_.several_writers) order_stamps(footer);
    slot.balance = 0;
    ++posted_;
    closed_ += 1;
    completions_.post(footer);
    completions_.announce(layout_.buffers - layout_.buffers / 4);
  }

  /// A card's stamps never go back, and libnanet_offload would take a step back for a wrap.
  void order_stamps(const nanet_footer& footer) {
    for (uint32_t record = 0; record < footer.records; ++record) {
      uint8_t* start = data_of(footer.buffer) + index_of(footer.buffer)[record];
      uint32_t& stamp = reinterpret_cast<nanet_datagram*>(start)->stamp;
      // Both count back from the close, so that a pause of over a wrap is not taken for a step back.
      if (stamped_ && footer.closed - stamp > footer.closed - latest_stamp_) stamp = latest_stamp_;
      latest_stamp_ = stamp;
      stamped_ = true;
    }
  }

  Counter &no_buffer_, &too_long_, &closed_;
  nanet_stream number_;
  Completions& completions_;
  Layout layout_ = {};
  std::vector<Slot> slots_;
  std::atomic<Time> until_{kClosed}, opened_{0}, stalled_since_{0}, tolerated_delay_{0};
  std::atomic<Fill> open_{Fill{}};
  std::atomic<uint32_t> users_{0}, requests_{0}, released_{0};
  std::atomic<uint64_t> posted_{0}, undeclared_drops_{0};
  // The poster's.
  uint32_t next_record_ = 0, latest_stamp_ = 0;
  bool numbered_ = false, stamped_ = false;
};

/// Appends, and waits for the consumer if need be. What is left when `give_up(stalled_for)` is dropped.
template <class SizeOf, class Write, class GiveUp>
void deliver(Stream& stream, size_t count, const SizeOf& size_of, const Write& write, const GiveUp& give_up) {
  constexpr Time kRetry = 50 * kMicrosecond;
  stream.records += count;
  for (size_t done = 0;; sleep_for(kRetry)) {
    const Stream::Use use(stream);
    if (!use) {
      stream.idle += count - done;
      return;
    }
    const size_t first = done;
    done += stream.append(
        count - first, [&](size_t n) { return size_of(first + n); },
        [&](size_t n, uint8_t* target) { write(first + n, target); });
    if (done > first) stream.stall(false);
    if (done == count) return;
    if (!give_up(stream.stall(true))) continue;
    stream.drop_for_want_of_buffers(count - done);
    return;
  }
}

/// A consumer may leave one stream alone for so long before its records are dropped for the others' sake.
constexpr Time kPatience = 100 * kMillisecond;

}  // namespace libnanet::nic
