// The thread that takes the workers' datagrams in the order of their arrival, and fills the streams of events
// and rings. Its time is that of the data, so the results do not depend on how far behind it is.
#pragma once

#include <deque>

#include "stages.hpp"
#include "worker.hpp"

namespace libnanet::nic {

class Merging {
 public:
  Merging(Parts& parts, Stages& stages, const Workers& workers)
      : parts_(parts), stages_(stages), workers_(workers) {
    thread_ = start_thread("nanet-merge", [this] {
      if (const char* cause = attempt([&] { run(); })) parts_.completions.fail(cause);
    });
  }
  Merging(const Merging&) = delete;
  Merging& operator=(const Merging&) = delete;

  /// The workers must have ended.
  ~Merging() {
    ending_ = true;
    thread_.join();
  }

  /// Once all that came up to then has been merged. If `input_ends`, the time-outs first run out.
  void end_burst_at(Time time, bool input_ends) {
    const std::lock_guard lock(turn_);
    ends_.push_back({time, input_ends});
  }

 private:
  static constexpr size_t kBatchBytes = 64 << 10;
  /// So that neither stream gets far ahead of the other.
  static constexpr size_t kEventsInTurn = 64;
  static constexpr Time kBusyPause = 100 * kMicrosecond, kIdlePause = kMillisecond;
  static constexpr Time kCountEvery = 100 * kMillisecond;

  struct End {
    Time time = kNever;
    bool input_ends = false;
  };

  void run() {
    while (!ending_) {
      const bool more = step();
      close_due_buffers();
      parts_.completions.announce();
      if (uncounted_ && now() - counted_ > kCountEvery) publish_counts();
      if (!more) sleep_for(now() - latest_ < 10 * kIdlePause ? kBusyPause : kIdlePause);
    }
    Counter& unmerged = parts_.registers.counter("nic.dropped.merge_backlog");
    for (const auto& worker : workers_) {
      for (; worker->backlog->front(); worker->backlog->pop()) unmerged += 1;
    }
    if (in_burst_) end_burst(true);
    publish_counts();
  }

  /// Returns whether more may be waiting.
  bool step() {
    // In this order, because the end of the input is announced before a stream's stop.
    const Time horizon = horizon_of(workers_), stops[] = {events_.until(), rings_.until()};
    const End end = next_end();
    Time limit = std::min(horizon, end.time);
    for (const Time stop : stops) limit = stop == Stream::kClosed ? limit : std::min(limit, stop);

    if (gather(limit)) {
      stages_.follow_settings();
      in_burst_ = uncounted_ = true;
      nanet_buffer raw = {};
      raw.data = batch_.data();
      raw.index = index_.data();
      raw.bytes = batch_.size();
      raw.records = index_.size();
      fill_streams(stages_.merge(raw));
      return true;
    }
    if (end.time <= limit) {
      if (in_burst_) end_burst(end.input_ends);
      const std::lock_guard lock(turn_);
      ends_.pop_front();
      return true;
    }
    if (in_burst_ && limit > latest_) fill_streams(stages_.idle(limit - latest_));
    for (const int stream : {NANET_EVENTS, NANET_RINGS}) {
      const Time stop = stops[stream - NANET_EVENTS];
      if (stop == Stream::kClosed || stop > limit) continue;
      publish_counts();
      parts_.streams[stream].finish(stop);
    }
    return false;
  }

  End next_end() {
    const std::lock_guard lock(turn_);
    return ends_.empty() ? End() : ends_.front();
  }

  bool gather(Time limit) {
    batch_.clear();
    index_.clear();
    while (batch_.size() < kBatchBytes) {
      Backlog* oldest = nullptr;
      Time time = limit;
      for (const auto& worker : workers_) {
        const Backlog::Entry* entry = worker->backlog->front();
        if (entry && entry->time <= time) oldest = worker->backlog.get(), time = entry->time;
      }
      if (!oldest) break;
      const Backlog::Entry& entry = *oldest->front();
      index_.push_back(batch_.size());
      batch_.insert(batch_.end(), entry.record(), entry.record() + entry.bytes);
      latest_ = time;
      oldest->pop();
    }
    return !index_.empty();
  }

  void end_burst(bool input_ends) {
    if (input_ends) fill_streams(stages_.idle(stages_.last_silence()));
    fill_streams(stages_.flush());
    for (Stream* stream : {&events_, &rings_}) {
      if (const Stream::Use use(*stream); use) stream->close(NANET_BURST);
    }
    in_burst_ = false;
    uncounted_ = true;
  }

  void fill_streams(const Stages::Kept& kept) {
    for (size_t first = 0; first < kept.events.size(); first += kEventsInTurn) {
      const Stages::Kept::Event* events = &kept.events[first];
      const size_t count = std::min(kEventsInTurn, kept.events.size() - first);
      fill(events_, rings_, events, count,
           [](const auto& event) { return std::pair(event.data, event.bytes); });
      fill(rings_, events_, events, count,
           [](const auto& event) { return std::pair(&event.rings, sizeof event.rings); });
      uncounted_ = true;
    }
  }

  /// The backlog takes up a pause of the consumer's. Half of it is kept for the merge's own.
  template <class RecordOf>
  void fill(Stream& stream, const Stream& other, const Stages::Kept::Event* events, size_t count,
            const RecordOf& record_of) {
    if (const Stream::Use use(stream); use) {
      stream.number_from(events->rings.event);
    } else {
      stream.records += count;
      stream.idle += count;
      return;
    }
    deliver(
        stream, count, [&](size_t place) { return record_of(events[place]).second; },
        [&](size_t place, uint8_t* target) {
          const auto [data, bytes] = record_of(events[place]);
          std::memcpy(target, data, bytes);
        },
        [&](Time stalled) {
          close_due_buffers();
          const auto half_full = [](const auto& worker) { return worker->backlog->half_full(); };
          return ending_ || std::any_of(workers_.begin(), workers_.end(), half_full) ||
                 (stalled > kPatience && (other.starves() || stages_.sends_primitives()));
        });
  }

  void close_due_buffers() {
    for (Stream* stream : {&events_, &rings_}) {
      if (const Stream::Use use(*stream); use) stream->close_if_due();
    }
  }

  void publish_counts() {
    stages_.publish_counts();
    counted_ = now();
    uncounted_ = in_burst_;  // a time-out may yet run out
  }

  Parts& parts_;
  Stages& stages_;
  const Workers& workers_;
  Stream &events_ = parts_.streams[NANET_EVENTS], &rings_ = parts_.streams[NANET_RINGS];
  std::vector<uint8_t> batch_;
  std::vector<uint32_t> index_;
  Time latest_ = 0, counted_ = 0;
  bool in_burst_ = false, uncounted_ = false;
  std::mutex turn_;
  std::deque<End> ends_;
  std::atomic<bool> ending_{false};
  std::thread thread_;
};

}  // namespace libnanet::nic
