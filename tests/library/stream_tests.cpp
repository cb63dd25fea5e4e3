// Receiving and sending, against the mock.
#include <sys/mman.h>

#include <atomic>
#include <deque>
#include <random>
#include <thread>

#include "mock_card.hpp"

namespace {

uint32_t word_at(const nanet_buffer& buffer, size_t offset) {
  return static_cast<const uint32_t*>(buffer.data)[offset / 4];
}

}  // namespace

TEST_SUITE_BEGIN("mock");

TEST_CASE_FIXTURE(OnMock, "the defaults are 8 buffers of 256 KiB, closed after 200 microseconds") {
  REQUIRE_EQ(nanet_register(device, NANET_EVENTS, nullptr), NANET_OK);
  CHECK_EQ(card.get("tcl.clop[1].buffers"), 8);
  CHECK_EQ(card.get("tcl.clop[1].buffer_bytes"), 262144);
  CHECK_EQ(card.get("tcl.clop[1].max_records"), 16384);
  CHECK_EQ(card.get("tcl.clop[1].timeout"), 31250);
  REFUSED(nanet_register(device, NANET_EVENTS, nullptr), NANET_BAD_STATE, "registered already");
}

TEST_CASE_FIXTURE(OnMock,
                  "a buffer is where the card wrote it, with every size of page and in either memory") {
  constexpr size_t kRoom = 4 << 20;
  void* callers = std::aligned_alloc(2 << 20, kRoom);
  for (const uint32_t page_bytes : {4 << 10, 64 << 10, 2 << 20}) {
    for (void* memory : {static_cast<void*>(nullptr), callers}) {
      const nanet_clop clop = {3, 700'000, 640, 9, 5, page_bytes, memory, memory ? kRoom : 0};
      REQUIRE_EQ(nanet_register(device, NANET_RAW, &clop), NANET_OK);
      CHECK_EQ(card.get("tcl.clop[0].timeout"), 100);
      CHECK_EQ(card.get("tcl.clop[0].max_records"), 9);
      CHECK_EQ(card.get("tcl.prescale"), 5);
      for (uint32_t number = 0; number < 7; ++number) {
        card.deliver(NANET_RAW, number + page_bytes);
        take(NANET_RAW);
        if (memory) CHECK_EQ(buffer.data, static_cast<char*>(memory) + number % 3 * 700'000);
        for (const uint32_t found : {word_at(buffer, 0), word_at(buffer, 699'996), buffer.index[0]})
          CHECK_EQ(found, number + page_bytes);
        CHECK_EQ(nanet_give_back(device, &buffer), NANET_OK);
      }
      const uint64_t base = card.get("tcl.clop[0].base");
      CHECK_EQ(nanet_release(device, NANET_RAW), NANET_OK);
      CHECK(!card.at_virtual(base));
    }
  }
  std::free(callers);
}

TEST_CASE_FIXTURE(OnMock, "wrong CLOPs are refused, and change nothing") {
  constexpr size_t kPage = 4096;
  auto* memory = static_cast<char*>(
      mmap(nullptr, 8 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(memory + 7 * kPage, kPage, PROT_READ);
  const auto at = [](void* start, size_t bytes) { return nanet_clop{2, 2048, 0, 0, 0, 0, start, bytes}; };
  const nanet_clop first = at(memory + kPage, 2 * kPage);
  size_t needed = 0;
  CHECK_EQ(nanet_clop_bytes(NANET_RAW, &first, &needed), NANET_OK);
  CHECK_EQ(needed, 2 * kPage);
  REQUIRE_EQ(nanet_register(device, NANET_RAW, &first), NANET_OK);

  const size_t writes = card.writes.size(), pages = card.pages.size();
  const std::pair<nanet_clop, const char*> cases[] = {
      {{1025}, "1 to 1024"},
      {{0, 1000}, "multiple of 32"},
      {{0, 64}, "from 96"},
      {{0, 1U << 31}, "not 2147483648"},
      {{0, 0, UINT64_MAX}, "gathering time"},
      {{0, 0, 0, 0, 2}, "only the raw stream"},
      {{0, 0, 0, 0, 0, 8192}, "not 8192"},
      {at(nullptr, kPage), "memory is null"},
      {at(memory + 4 * kPage, kPage), "needs 8192 bytes"},
      {at(memory + 4 * kPage + 32, 2 * kPage), "not aligned"},
      {at(memory, 2 * kPage), "overlaps"},
      {at(memory + 2 * kPage, 2 * kPage), "overlaps"},
      {at(memory + 6 * kPage, 2 * kPage), "cannot write"},
  };
  for (const auto& wrong : cases)
    REFUSED(nanet_register(device, NANET_RINGS, &wrong.first), NANET_BAD_ARGUMENT, wrong.second);
  const nanet_clop huge = {1024, 1 << 30, 0, 0, 0, 4096};
  REFUSED(nanet_register(device, NANET_RINGS, &huge), NANET_NO_MEMORY, "page table");
  for (const int stream : {-1, int{NANET_SENT}})
    CHECK_EQ(nanet_register(device, stream, nullptr), NANET_BAD_ARGUMENT);
  card.map_error = "no room in the IOMMU";
  REFUSED(nanet_register(device, NANET_RINGS, nullptr), NANET_NO_MEMORY, "IOMMU");
  REFUSED(nanet_release(device, NANET_RINGS), NANET_BAD_STATE, "not registered");
  REFUSED(nanet_wait(device, NANET_RINGS, 0, &buffer), NANET_BAD_STATE, "not registered");
  REFUSED(nanet_check_guards(device, NANET_RAW), NANET_BAD_STATE, "no guard bytes");
  CHECK_EQ(card.writes.size(), writes);
  CHECK_EQ(card.pages.size(), pages);
  CHECK_EQ(nanet_release(device, NANET_RAW), NANET_OK);
  munmap(memory, 8 * kPage);
}

TEST_CASE_FIXTURE(OnMock, "a source stays on while anything needs it") {
  const auto switches = [&] {
    return std::vector{card.get("multistream.to_raw"), card.get("multistream.to_boards"),
                       card.get("delivery.rings")};
  };
  using On = std::vector<uint64_t>;
  for (const int stream : {NANET_RAW, NANET_EVENTS, NANET_RINGS}) add(stream);
  CHECK(switches() == On{1, 1, 1});
  nanet_release(device, NANET_EVENTS);
  nanet_release(device, NANET_RAW);
  CHECK(switches() == On{0, 1, 1});
  add(NANET_EVENTS);
  nanet_release(device, NANET_RINGS);
  CHECK(switches() == On{0, 1, 0});
  nanet_release(device, NANET_EVENTS);
  CHECK(switches() == On{0, 0, 0});
  add(NANET_RINGS);
  nanet_set(device, "primitives.port", 9);
  nanet_release(device, NANET_RINGS);
  CHECK(switches() == On{0, 1, 1});
}

TEST_CASE_FIXTURE(OnMock, "buffers come in order of completion, with all that the card said") {
  add(NANET_RAW);
  add(NANET_RINGS);
  nanet_footer footer = card.fill(NANET_RINGS, 0);
  footer.dropped = 6;
  footer.reason = NANET_GAP;
  card.complete(footer, NANET_UNMAPPED);
  for (const int stream : {NANET_RAW, NANET_RINGS, NANET_RAW}) card.deliver(stream);

  CHECK_EQ(take(NANET_RAW).first, 0);
  take();
  const nanet_stamps& stamps = buffer.stamps;
  CHECK(std::vector{buffer.stream, buffer.bytes, buffer.records, buffer.dropped, buffer.reason,
                    buffer.faults} ==
        std::vector<uint32_t>{NANET_RINGS, 4096, 1, 6, NANET_GAP, NANET_UNMAPPED});
  CHECK(std::vector{stamps.opened, stamps.arrived, stamps.closed, stamps.routed, stamps.written} ==
        std::vector<uint32_t>{10, 20, 30, 40, 50});
  CHECK_EQ(buffer.fault_address, 0xABC0);
  CHECK_EQ(take().stream, NANET_RINGS);
  CHECK_EQ(take().stream, NANET_RAW);
}

TEST_CASE_FIXTURE(OnMock, "buffers go back in any order, and the card gets them in its own") {
  add(NANET_EVENTS, 5);
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  const uint32_t released = libnanet::field("tcl.clop[1].released").address;
  const uint64_t reads = card.reads, waits = card.waits;
  std::deque<nanet_buffer> held;
  uint32_t filled = 0;
  // Past a wrap of the event queue, and of `released`.
  while (filled < 66'000) {
    if (static_cast<uint16_t>(filled - card.words[released]) < 5 && random() % 3) {
      card.complete({32, 1, filled, 0, static_cast<uint16_t>(filled % 5), NANET_EVENTS, NANET_FULL, 0, 0, 0});
      held.push_back(take());
      REQUIRE_EQ(buffer.first, filled++);
    } else if (!held.empty()) {
      const auto chosen = held.begin() + static_cast<int>(random() % held.size());
      REQUIRE_EQ(nanet_give_back(device, &*chosen), NANET_OK);
      held.erase(chosen);
      REQUIRE_EQ(card.words[released], (held.empty() ? filled : held.front().first) % 65536);
    }
  }
  CHECK_EQ(nanet_wait(device, NANET_ANY, 0, &buffer), NANET_AGAIN);
  CHECK_EQ(card.reads, reads);
  CHECK_EQ(card.waits, waits);
  CHECK_EQ(totals(NANET_EVENTS).held, held.size());
  CHECK_EQ(totals(NANET_EVENTS).free, 5 - (filled - held.front().first));
}

TEST_CASE_FIXTURE(OnMock, "a buffer goes back once, and only to its own stream") {
  add(NANET_RAW, 1);
  card.deliver(NANET_RAW);
  const nanet_buffer stale = take();
  CHECK_EQ(nanet_give_back(device, &stale), NANET_OK);
  REFUSED(nanet_give_back(device, &stale), NANET_BAD_STATE, "already");
  card.deliver(NANET_RAW);
  take();
  CHECK_EQ(nanet_give_back(device, &stale), NANET_BAD_STATE);

  OnMock other;
  other.add(NANET_RAW, 1);
  other.card.deliver(NANET_RAW);
  other.take();
  CHECK_EQ(nanet_give_back(device, &other.buffer), NANET_BAD_STATE);
  nanet_buffer junk;
  std::memset(&junk, 0xEE, sizeof junk);
  CHECK_EQ(nanet_give_back(device, &junk), NANET_BAD_ARGUMENT);
  junk.stream = NANET_RAW;
  CHECK_EQ(nanet_give_back(device, &junk), NANET_BAD_STATE);
  CHECK_EQ(card.get("tcl.clop[0].released"), 1);
}

TEST_CASE_FIXTURE(OnMock, "time-outs run on the card's time, with interrupts or without") {
  for (const unsigned poll : {0, int{NANET_POLL}}) {
    open(NANET_UNPUBLISHED | poll);
    CHECK_EQ(card.get("dma.interrupts"), !poll);
    add(NANET_RAW);
    const uint64_t start = card.now_ns;
    CHECK_EQ(nanet_wait(device, NANET_RAW, 250'001, &buffer), NANET_AGAIN);
    CHECK_EQ(card.now_ns - start, 250'001);
    card.on_wait = [&] { card.deliver(NANET_RAW); };
    CHECK_EQ(nanet_wait(device, NANET_RAW, NANET_FOREVER, &buffer), NANET_OK);
    CHECK_EQ(card.now_ns - start, 250'001 + (poll ? 500 : 0));
    card.on_wait = nullptr;
  }
}

TEST_CASE_FIXTURE(OnMock, "a stopped stream gives its last buffers, and then its end") {
  CHECK_EQ(nanet_wait(device, NANET_ANY, NANET_FOREVER, &buffer), NANET_END);
  add(NANET_RAW);
  card.deliver(NANET_RAW, 8);
  for (int again = 0; again < 2; ++again) CHECK_EQ(nanet_stop(device, NANET_RAW), NANET_OK);
  CHECK_EQ(word_at(take(), 0), 8);
  CHECK_EQ(nanet_give_back(device, &buffer), NANET_OK);
  CHECK_EQ(nanet_wait(device, NANET_RAW, NANET_FOREVER, &buffer), NANET_END);
  CHECK_EQ(totals(NANET_RAW).dropped, MockCard::kDroppedAtStop);
}

TEST_CASE_FIXTURE(OnMock, "a transport's callback may take and give back, and nothing else") {
  add(NANET_RAW);
  card.deliver(NANET_RAW);
  int taken = 0;
  card.on_wait = [&] {
    for (; nanet_wait(device, NANET_ANY, 0, &buffer) == NANET_OK; ++taken)
      CHECK_EQ(nanet_give_back(device, &buffer), NANET_OK);
    REFUSED(nanet_close(device), NANET_BAD_STATE, "callback");
    CHECK_EQ(nanet_wait(device, NANET_ANY, 1, &buffer), NANET_BAD_STATE);
  };
  CHECK_EQ(nanet_release(device, NANET_RAW), NANET_OK);
  CHECK_EQ(taken, 1);
}

TEST_CASE_FIXTURE(OnMock, "a thread that waits gives way to others, even to one that closes the device") {
  add(NANET_RAW);
  std::atomic<bool> waiting{false};
  card.on_wait = [&] { waiting = true; };
  int status = NANET_OK;
  std::thread waiter([&] { status = nanet_wait(device, NANET_RAW, NANET_FOREVER, &buffer); });
  while (!waiting) std::this_thread::yield();
  CHECK_EQ(value("build.links"), 2);
  CHECK_EQ(nanet_close(device), NANET_OK);
  waiter.join();
  CHECK_EQ(status, NANET_BAD_HANDLE);
}

TEST_CASE_FIXTURE(OnMock, "a byte either side of any buffer or index is noticed") {
  add(NANET_RAW, 2);
  for (int place = 0; place < 2; ++place) {
    card.deliver(NANET_RAW);
    take();
    auto* data = static_cast<char*>(const_cast<void*>(buffer.data));
    auto* index = reinterpret_cast<char*>(const_cast<uint32_t*>(buffer.index));
    for (char* outside : {data - 1, data + 4096, index - 1, index + 4096 / 32 * 4}) {
      CHECK_EQ(nanet_check_guards(device, NANET_RAW), NANET_OK);
      ++*outside;
      REFUSED(nanet_check_guards(device, NANET_RAW), NANET_OVERWRITTEN, "guard bytes");
      --*outside;
    }
    if (place == 1) data[4096] = 0;
  }
  REFUSED(nanet_release(device, NANET_RAW), NANET_OVERWRITTEN, "after buffer 1 of the raw stream");
  add(NANET_RAW);
}

TEST_CASE_FIXTURE(OnMock, "leased memory outlives its device") {
  add(NANET_RAW);
  card.deliver(NANET_RAW, 77);
  take();
  nanet_lease lease;
  REQUIRE_EQ(nanet_lease_memory(device, NANET_RAW, &lease), NANET_OK);
  CHECK_EQ(nanet_close(device), NANET_OK);
  CHECK_EQ(word_at(buffer, 0), 77);
  CHECK_EQ(nanet_end_lease(lease.ticket), NANET_OK);
  CHECK_EQ(msync(const_cast<void*>(lease.memory), 4096, MS_ASYNC), -1);
  CHECK_EQ(nanet_end_lease(lease.ticket), NANET_BAD_HANDLE);
}

TEST_CASE_FIXTURE(OnMock, "a nonsensical completion is refused, and the DMA stopped") {
  const std::pair<const char*, std::function<void(nanet_footer&)>> cases[] = {
      {"out of turn", [](auto& footer) { footer.buffer = 1000; }},
      {"more bytes", [](auto& footer) { footer.bytes = 4097; }},
      {"more records", [](auto& footer) { footer.records = 129; }},
      {"unknown reason", [](auto& footer) { footer.reason = 6; }},
      {"unasked", [](auto& footer) { footer.reason = NANET_STOPPED; }},
      {"stream 1, which", [](auto& footer) { footer.stream = NANET_EVENTS; }},
      {"stream 3, which", [](auto& footer) { footer.stream = NANET_SENT; }},
      {"stream 200", [](auto& footer) { footer.stream = 200; }},
      {"does not own", [&](auto& footer) { card.complete(footer); }},
      {"was due", [&](auto&) { card.sequence += 8192; }},
  };
  for (const auto& nonsense : cases) {
    add(NANET_RAW, 1);
    nanet_footer footer = card.fill(NANET_RAW, 0);
    nonsense.second(footer);
    card.complete(footer);
    REFUSED(nanet_wait(device, NANET_ANY, 0, &buffer), NANET_CARD_FAILED, nonsense.first);
    CHECK_EQ(card.get("dma.enable"), 0);
    REQUIRE_EQ(nanet_reset(device), NANET_OK);
  }
}

TEST_CASE_FIXTURE(OnMock, "messages of every size go out whole and in order, round both rings") {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  std::vector<uint8_t> noise(20'000);
  for (uint8_t& byte : noise) byte = random();
  std::vector<nanet_message> messages;
  for (uint16_t n = 0; n < 4000; ++n) {
    const size_t bytes = n < 1500 ? n % 70 : n % 9 ? random() % 8973 : 8972;
    messages.push_back({&noise[n], bytes, n, static_cast<uint16_t>(n % 2)});
  }
  size_t seen = 0, accepted = 0;
  CHECK_EQ(nanet_send(device, messages.data(), messages.size(), 0, &accepted), NANET_AGAIN);
  REQUIRE_EQ(accepted, 1024);
  CHECK_EQ(nanet_flush(device, 1000), NANET_AGAIN);
  card.on_wait = [&] {
    for (const auto& [descriptor, payload] : card.transmit(random() % 40)) {
      const nanet_message& message = messages.at(seen);
      CHECK(payload == std::vector<uint8_t>(&noise[seen], &noise[seen] + message.bytes));
      CHECK_EQ(descriptor.port, message.port);
      CHECK_EQ(descriptor.link, message.link);
      ++seen;
    }
  };
  CHECK_EQ(nanet_send(device, &messages[1024], 4000 - 1024, NANET_FOREVER, nullptr), NANET_OK);
  CHECK_EQ(nanet_flush(device, NANET_FOREVER), NANET_OK);
  CHECK_EQ(seen, 4000);
  CHECK_EQ(totals(NANET_SENT).records, 4000);
}

TEST_CASE_FIXTURE(OnMock, "what cannot be sent is reported") {
  const nanet_message good = {"x", 1, 9, 0};
  const std::pair<nanet_message, const char*> cases[] = {{{"x", 8973, 9, 0}, "message 1 has 8973 bytes"},
                                                         {{nullptr, 1, 9, 0}, "null"},
                                                         {{"x", 1, 9, 2}, "link 2"}};
  for (const auto& wrong : cases) {
    const nanet_message messages[] = {good, wrong.first};
    REFUSED(nanet_send(device, messages, 2, 0, nullptr), NANET_BAD_ARGUMENT, wrong.second);
  }
  CHECK_EQ(card.get("transmit.posted"), 0);

  CHECK_EQ(nanet_send(device, &good, 1, 0, nullptr), NANET_OK);
  SUBCASE("by a flush, once") {
    card.transmit(1, NANET_READ_FAILED);
    REFUSED(nanet_flush(device, 0), NANET_NOT_SENT, "1 message(s) could not be sent: the memory refused");
    CHECK_EQ(nanet_flush(device, 0), NANET_OK);
    CHECK_EQ(totals(NANET_SENT).dropped, 1);
  }
  SUBCASE("by a close") { REFUSED(nanet_close(device), NANET_NOT_SENT, "1 message(s) were still waiting"); }
  SUBCASE("unless the close sees it go") {
    card.on_wait = [&] { card.transmit(); };
    CHECK_EQ(nanet_close(device), NANET_OK);
  }
  SUBCASE("a sent event for more than was posted") {
    card.complete({0, 2, 0, 0, 0, NANET_SENT, 0, 0, 0, 0});
    REFUSED(nanet_flush(device, 0), NANET_CARD_FAILED, "sent event");
  }
}

TEST_SUITE_END();
