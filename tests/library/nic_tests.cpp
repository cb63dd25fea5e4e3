// The parts of the reception that need no network: the checksum, and what the workers share without locks.
#ifdef __linux__
#include <doctest/doctest.h>

#include <random>

#include "nic/backlog.hpp"
#include "nic/checksum.hpp"
#include "nic/parts.hpp"

using namespace libnanet::nic;

TEST_CASE("the vector checksum is RFC 1071's, at every length and alignment") {
  std::mt19937 random(1);
  std::vector<uint8_t> noise(kLongestFrame + 4), ones(noise.size(), 0xFF);
  for (uint8_t& byte : noise) byte = random();
  for (const auto* data : {&noise, &ones}) {
    for (size_t bytes = 0; bytes <= kLongestFrame; bytes += bytes < 200 || bytes > 9100 ? 1 : 97) {
      const uint8_t* start = data->data() + bytes % 4;
      uint64_t sum = 0;
      for (size_t place = 0; place < bytes; ++place) sum += start[place] << (place % 2 ? 0 : 8);
      CHECK(ntohs(folded(sum_of(start, bytes))) == folded(sum));
      CHECK(ntohs(folded(sum_in_vectors<FourLanes>(start, bytes))) == folded(sum));
    }
  }
  for (const uint32_t carries_twice : {0x2FFFEU, 0x8FFFEU})
    CHECK(folded(carries_twice) == carries_twice % 0xFFFF);
}

TEST_CASE("writers that share a stream lose nothing, keep their order, and fill the buffers in turn") {
  constexpr uint32_t kWriters = 4, kRecords = 40'000, kBuffers = 61, kBytes = 320, kMostRecords = 8;
  Parts parts(4, 2048);
  std::vector<nanet_completion> queue(256);
  std::vector<nanet_datagram> data(kBuffers * kBytes / sizeof(nanet_datagram));
  std::vector<uint32_t> index(kBuffers * kMostRecords);
  parts.completions.start(queue.data(), queue.size(), true);
  Stream& stream = parts.streams[NANET_RAW];
  stream.start({reinterpret_cast<uint8_t*>(data.data()),
                reinterpret_cast<uint8_t*>(index.data()),
                kBytes,
                4 * kMostRecords,
                kBuffers,
                kBytes,
                kMostRecords,
                0,
                true,
                {}});

  std::atomic<uint32_t> ended{0};
  const auto write = [&](uint32_t writer) {
    for (uint32_t first = 0; first < kRecords; first += 5) {
      deliver(
          stream, 5, [&](size_t place) { return record_bytes((first + place) % 70); },
          [&](size_t place, uint8_t* target) {
            const uint8_t payload[70] = {};
            const auto number = static_cast<uint32_t>(first + place);
            write_record({payload, number % 70, static_cast<uint16_t>(writer), 0, 0, number, 0, 0}, target);
          },
          [](Time) { return false; });
      if (const Stream::Use use(stream); first % 35 == 0) stream.close_if_due();
    }
    if (++ended == kWriters) stream.finish(kNever);
  };
  std::vector<std::thread> writers;
  for (uint32_t writer = 0; writer < kWriters; ++writer) writers.emplace_back(write, writer);

  uint32_t next[kWriters] = {}, records = 0, taken = 0, faults = 0;
  for (;; stream.note_released(++taken & 0xFFFF)) {
    const nanet_completion& entry = queue[taken % queue.size()];
    while (__atomic_load_n(&entry.sequence, __ATOMIC_ACQUIRE) != taken + 1)
      parts.completions.wait(kMillisecond);
    const nanet_footer footer = entry.footer;
    if (footer.reason == NANET_STOPPED) break;
    faults +=
        footer.buffer != taken % kBuffers || footer.first != records || footer.dropped || !footer.records;
    uint32_t end = 0;
    for (uint32_t record = 0; record < footer.records; ++record, ++records) {
      const nanet_datagram& datagram = data[(footer.buffer * kBytes + end) / sizeof(nanet_datagram)];
      faults +=
          index[footer.buffer * kMostRecords + record] != end || datagram.sender != next[datagram.port]++;
      end += record_bytes(datagram.bytes);
    }
    faults += end != footer.bytes;
  }
  for (std::thread& writer : writers) writer.join();
  CHECK(faults == 0);
  CHECK(records == kWriters * kRecords);
  CHECK(taken > 1 << 15);  // so that the buffers' numbers have wrapped
}

TEST_CASE("the backlog keeps whole records round its end, and refuses what has no room") {
  Backlog backlog(LargeMemory::kHugePage, -1);
  std::vector<uint8_t> payload(kLongestFrame - kHeaderBytes);
  const auto size_of = [&](uint64_t number) {
    return static_cast<uint32_t>(number * 997 % (payload.size() + 1));
  };
  uint64_t pushed = 0, popped = 0, faults = 0;
  for (int round = 0; round < 12; ++round) {
    for (;; ++pushed) {
      std::fill(payload.begin(), payload.end(), pushed);
      if (!backlog.push({{payload.data(), size_of(pushed), 0, 0, 0, 0, 0, 0}, pushed})) break;
    }
    backlog.publish();
    CHECK(backlog.half_full());
    for (; popped + round < pushed; backlog.pop(), ++popped) {
      const uint8_t* start = backlog.front()->record() + sizeof(nanet_datagram);
      faults += backlog.front()->time != popped ||
                std::count(start, start + size_of(popped), static_cast<uint8_t>(popped)) != size_of(popped);
    }
  }
  CHECK(faults == 0);
  CHECK(popped > 4000);
}
#endif
