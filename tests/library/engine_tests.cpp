// The library on the engine in $NANET_DEVICE. Link 0 is looped back, so the card makes its own traffic.
#include "mock_card.hpp"
#include "transports.hpp"

namespace {

constexpr uint16_t kPort = 58913;
constexpr uint64_t kLongEnoughNs = 1'000'000;

struct OnEngine {
  nanet_device* device = nullptr;
  nanet_buffer buffer = {};

  ~OnEngine() { CHECK_MESSAGE(nanet_close(device) == NANET_OK, std::string(nanet_error())); }

  void open(unsigned flags = 0) {
    REQUIRE_MESSAGE(nanet_open(nullptr, flags, &device) == NANET_OK, std::string(nanet_error()));
    loop_back();
  }

  void set(const char* name, int64_t value) { REQUIRE_EQ(nanet_set(device, name, value), NANET_OK); }

  uint64_t value(const char* name) {
    int64_t read = 0;
    REQUIRE_EQ(nanet_get(device, name, &read), NANET_OK);
    return read;
  }

  void loop_back() {
    set("link_0.mac.loopback", 1);
    set("link_0.stack.destination", UINT32_MAX);
  }

  void start_traffic() {
    const nanet_clop clop = {4, 4096, 2000, 0, 0, 4096, nullptr, 0};
    REQUIRE_EQ(nanet_register(device, NANET_RAW, &clop), NANET_OK);
    set("link_0.generator.port", kPort);
    set("link_0.generator.size", 500);
    set("link_0.generator.run", 1);
    next();
  }

  void next() { REQUIRE_EQ(nanet_wait(device, NANET_RAW, kLongEnoughNs, &buffer), NANET_OK); }

  void let_time_pass(uint64_t cycles) {
    for (const uint64_t start = value("link_0.generator.datagrams");
         value("link_0.generator.datagrams") < start + cycles / 70;) {
    }
  }
};

}  // namespace

TEST_SUITE_BEGIN("engine");

TEST_CASE_FIXTURE(OnEngine, "what is sent comes back, by interrupt or by polling") {
  uint32_t page_bytes = 4 << 10;
  SUBCASE("interrupts") { open(); }
  SUBCASE("polling") {
    open(NANET_POLL);
    page_bytes = 64 << 10;
  }
  const nanet_clop clop = {32, 9024, 3000, 0, 0, page_bytes, nullptr, 0};
  REQUIRE_EQ(nanet_register(device, NANET_RAW, &clop), NANET_OK);
  std::vector<uint8_t> noise(10'000);
  for (size_t n = 0; n < noise.size(); ++n) noise[n] = n * n % 251;
  std::vector<nanet_message> messages;
  for (const size_t bytes : {0, 1, 31, 32, 33, 1024, 8972, 4097, 0, 255, 8972, 64})
    messages.push_back({&noise[messages.size()], bytes, kPort, 0});
  REQUIRE_EQ(nanet_send(device, messages.data(), messages.size(), 0, nullptr), NANET_OK);
  REQUIRE_EQ(nanet_flush(device, kLongEnoughNs), NANET_OK);

  for (size_t seen = 0; seen < messages.size();) {
    next();
    CHECK_EQ(buffer.first, seen);
    for (uint32_t record = 0; record < buffer.records; ++record, ++seen) {
      const auto* header = reinterpret_cast<const nanet_datagram*>(static_cast<const char*>(buffer.data) +
                                                                   buffer.index[record]);
      REQUIRE_EQ(header->bytes, messages.at(seen).bytes);
      CHECK_EQ(std::memcmp(header + 1, messages[seen].payload, header->bytes), 0);
    }
    CHECK_EQ(nanet_give_back(device, &buffer), NANET_OK);
  }
  CHECK_EQ(value("transmit.sent.datagrams"), messages.size());
}

TEST_CASE_FIXTURE(OnEngine, "a held buffer stays as it is, and every record is delivered or counted") {
  open();
  start_traffic();
  const std::string held(static_cast<const char*>(buffer.data), buffer.bytes);
  let_time_pass(20'000);
  REQUIRE_EQ(nanet_stop(device, NANET_RAW), NANET_OK);
  CHECK(held == std::string(static_cast<const char*>(buffer.data), buffer.bytes));

  nanet_totals totals;
  REQUIRE_EQ(nanet_read_totals(device, NANET_RAW, &totals), NANET_OK);
  CHECK_EQ(totals.completions, 4);
  CHECK_GT(totals.dropped, 0);
  CHECK_EQ(totals.records, value("tcl.clop[0].delivered"));
  CHECK_EQ(totals.records + totals.dropped + value("tcl.clop[0].idle"), value("tcl.clop[0].records"));
}

TEST_CASE_FIXTURE(OnEngine, "streams are released and the card is reset under traffic") {
  open();
  for (int round = 0; round < 6; ++round) {
    start_traffic();
    CHECK_EQ(buffer.place, 0);
    CHECK_EQ(buffer.first, 0);
    CHECK_EQ(buffer.faults, 0);
    let_time_pass(70 * round);
    if (round % 2 == 0) {
      CHECK_EQ(nanet_release(device, NANET_RAW), NANET_OK);
      CHECK_EQ(value("dma.writes.dropped.refused_writes"), 0);
    } else {
      CHECK_EQ(nanet_reset(device), NANET_OK);
      CHECK_EQ(value("link_0.generator.run"), 0);
      loop_back();
    }
  }
}

TEST_CASE_FIXTURE(OnEngine, "the memory of a program that crashed is written no more") {
  const nanet_transport transport = libnanet::open_source(nullptr, 0).transport;
  // The crash: from then on nothing that the first device does reaches the card.
  static nanet_transport card;
  static bool crashed;
  card = transport;
  crashed = false;
  nanet_transport doomed = transport;
  doomed.write = [](void* context, uint32_t address, uint32_t word) {
    return crashed ? "crashed" : card.write(context, address, word);
  };
  doomed.unmap = [](void* /*context*/, void* /*memory*/) { return "crashed"; };
  doomed.close = nullptr;
  REQUIRE_EQ(nanet_attach(&doomed, 0, &device), NANET_OK);
  loop_back();
  start_traffic();
  nanet_lease old;
  REQUIRE_EQ(nanet_lease_memory(device, NANET_RAW, &old), NANET_OK);
  crashed = true;
  CHECK_EQ(nanet_close(device), NANET_CARD_FAILED);
  uint32_t enabled = 0;
  transport.read(transport.context, libnanet::field("dma.enable").address, &enabled);
  REQUIRE_EQ(enabled, 1);

  REQUIRE_EQ(nanet_attach(&transport, 0, &device), NANET_OK);
  const std::string left(static_cast<const char*>(old.memory), old.bytes);
  loop_back();
  start_traffic();
  CHECK_EQ(buffer.first, 0);
  let_time_pass(2000);
  CHECK(left == std::string(static_cast<const char*>(old.memory), old.bytes));
  CHECK_EQ(nanet_end_lease(old.ticket), NANET_OK);
}

TEST_SUITE_END();
