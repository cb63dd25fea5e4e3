// The packet function. What is a worker's own needs no lock, since its calls follow one another.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "histograms.hpp"
#include "recording.hpp"

namespace tristan {

class Application {
 public:
  Application(const Detector& detector, uint64_t memory_bytes) : detector_(detector) {
    if (detector.mode == NANET_TRISTAN_HISTOGRAM) {
      histograms.emplace(detector);
    } else {
      recording = std::make_unique<Recording>(memory_bytes);
    }
  }

  void take(const nanet_packet& packet) {
    Worker& worker = workers_[packet.worker];
    nanet_tristan_counts counts = {};
    counts.datagrams = 1;
    const auto* payload = static_cast<const uint8_t*>(packet.payload);
    const size_t unit = detector_.has_samples() ? kSampleBytes : sizeof(Event);
    if (packet.bytes < detector_.head_bytes() || packet.bytes % unit) {
      counts.bad_length = 1;
    } else {
      const size_t events = detector_.has_samples() ? 1 : packet.bytes / sizeof(Event);
      follow_ids(worker, packet, load<uint16_t>(payload),
                 load<uint16_t>(payload + (events - 1) * sizeof(Event)), counts);
      if (histograms) {
        histograms->fill(payload, events, counts);
      } else if (detector_.has_samples()) {
        record_waveform(worker, payload, packet.bytes, counts);
      } else {
        record_events(worker, payload, events, counts);
      }
    }
    const auto more = load<Counts>(&counts);
    for (size_t place = 0; place < more.size(); ++place) {
      std::atomic<uint64_t>& total = worker.totals[place];
      total.store(total.load(std::memory_order_relaxed) + more[place], std::memory_order_relaxed);
    }
  }

  nanet_tristan_counts counts() const {
    Counts sums = {};
    for (const Worker& worker : workers_) {
      for (size_t place = 0; place < sums.size(); ++place) sums[place] += worker.totals[place];
    }
    return load<nanet_tristan_counts>(&sums);
  }

  void finish() {
    for (Worker& worker : workers_) {
      if (recording) recording->hand_in(worker.chunk);
    }
  }

  std::optional<Histograms> histograms;
  std::unique_ptr<Recording> recording;

 private:
  using Counts = std::array<uint64_t, sizeof(nanet_tristan_counts) / sizeof(uint64_t)>;
  /// A detector has a few. Without a limit, stray traffic could fill the memory.
  static constexpr size_t kMostSenders = 4096;

  struct alignas(64) Worker {
    std::array<std::atomic<uint64_t>, Counts().size()> totals = {};
    std::unordered_map<uint64_t, uint16_t> next_ids;
    Recording::Chunk* chunk = nullptr;
  };

  static void follow_ids(Worker& worker, const nanet_packet& packet, uint16_t first, uint16_t last,
                         nanet_tristan_counts& counts) {
    const uint64_t host = packet.source_ip ? packet.source_ip : packet.sender;
    if (worker.next_ids.size() > kMostSenders) worker.next_ids.clear();
    uint16_t& next =
        worker.next_ids.try_emplace(host << 32 | uint64_t{packet.source_port} << 16 | packet.port, first)
            .first->second;
    counts.gaps = first != next;
    counts.skipped_ids = static_cast<uint16_t>(first - next);
    next = last + 1;
  }

  void record_waveform(Worker& worker, const uint8_t* payload, size_t bytes, nanet_tristan_counts& counts) {
    const size_t head_bytes = detector_.head_bytes();
    nanet_tristan_head head = {{}, static_cast<uint32_t>((bytes - head_bytes) / kSampleBytes)};
    std::memcpy(head.bytes, payload, head_bytes);
    if (load<Event>(head.bytes).channel() >= detector_.channels()) {
      ++counts.bad_channel;
    } else if (!recording->make_room(worker.chunk, bytes - head_bytes)) {
      ++counts.no_memory;
    } else {
      worker.chunk->add(payload + head_bytes, bytes - head_bytes);
      worker.chunk->add(head);
      ++counts.kept;
    }
  }

  void record_events(Worker& worker, const uint8_t* payload, size_t events, nanet_tristan_counts& counts) {
    if (!recording->make_room(worker.chunk, events * sizeof(Event))) {
      counts.no_memory += events;
      return;
    }
    for (const uint8_t* event = payload; event < payload + events * sizeof(Event); event += sizeof(Event)) {
      const bool good = load<Event>(event).channel() < detector_.channels();
      if (good) worker.chunk->add(event, sizeof(Event));
      ++(good ? counts.kept : counts.bad_channel);
    }
  }

  Detector detector_;
  std::array<Worker, NANET_MAX_WORKERS> workers_;
};

}  // namespace tristan
