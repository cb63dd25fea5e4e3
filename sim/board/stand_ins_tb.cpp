// The stand-ins judge the board, so here they are held to the guide's figures, and shown to object.
#include <doctest/doctest.h>

#include "avalon_st.hpp"
#include "si570.hpp"

namespace {

using board::Beat;
using board::Bytes;

bool says(board::Journal& journal, const std::string& words) {
  const Bytes& entries = journal.take();
  return std::string(entries.begin(), entries.end()).find(words) != std::string::npos;
}

struct Ports {
  unsigned beat_dwords = board::kNarrowDwords;
  board::Journal journal = {};
  std::mt19937 random{1};
  board::ReceivePort receive{journal, random, beat_dwords};
  board::TransmitPort transmit{journal, random, beat_dwords};

  std::vector<Beat> beats_of(const Bytes& tlp) {
    receive.queue(tlp, 0, 0);
    std::vector<Beat> beats;
    for (int clock = 0; clock < 8; ++clock) {
      const Beat beat = receive.tick(true, false);
      if (beat.valid) beats.push_back(beat);
    }
    return beats;
  }

  void send(const std::vector<Beat>& beats, int idle_clocks = 3) {
    for (int clock = 0; clock < idle_clocks; ++clock) transmit.tick({});
    for (const Beat& beat : beats) transmit.tick(beat);
  }
};

/// Of the two dwords 0x13121110 and 0x17161514.
Bytes write_to(bool long_header, uint8_t address) {
  Bytes tlp = {uint8_t(long_header ? 0x60 : 0x40), 0, 0, 2, 1, 2, 3, 0xFF};
  if (long_header) tlp.insert(tlp.end(), {0, 0, 0, 1});
  tlp.insert(tlp.end(), {0, 0, 0, address, 0x10, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17});
  return tlp;
}

/// An I²C master, on a part that has had its time to power up.
struct Bus {
  board::Journal journal;
  board::Si570 si570;
  unsigned step_ns = 900;
  bool sda = true, pulled = false;

  explicit Bus(const board::Si570Part& part = {}) : si570(journal, part) { wait_ms(10); }

  void wait_ms(unsigned milliseconds) {
    journal.now += milliseconds * 1'000'000 * board::kNanosecond;
    drive(true, true);
  }

  /// Returns the level of SDA.
  bool drive(bool scl, bool level) {
    journal.now += step_ns * board::kNanosecond;
    sda = level;
    pulled = si570.tick(scl, sda && !pulled);
    return sda && !pulled;
  }

  bool bit(bool level) { return drive(false, sda), drive(false, level), drive(true, level); }
  void start() { bit(true), drive(true, false); }
  void stop() { bit(false), drive(true, true); }

  /// Nine bits each way, of which the last is the acknowledgement.
  unsigned exchange(unsigned bits) {
    unsigned seen = 0;
    for (int n = 8; n >= 0; --n) seen = seen << 1 | (bit((bits >> n & 1) != 0) ? 1 : 0);
    return seen;
  }

  /// Returns whether each byte was acknowledged.
  bool send(const Bytes& bytes) {
    bool acknowledged = true;
    start();
    for (const uint8_t byte : bytes) acknowledged = exchange(byte << 1 | 1) % 2 == 0 && acknowledged;
    return acknowledged;
  }

  bool write(const Bytes& bytes) {
    const bool acknowledged = send(bytes);
    stop();
    return acknowledged;
  }

  uint64_t read_bank(uint8_t first) {
    send({0, first}), send({1});
    uint64_t bank = 0;
    for (int n = 0; n < 6; ++n) bank = bank << 8 | exchange(n < 5 ? 0x1FE : 0x1FF) >> 1;
    stop();
    return bank;
  }

  /// The data sheet's example, for 161.1328125 MHz from a nominal crystal.
  void set_example(uint8_t first) {
    write({0, 137, 0x10});
    write({0, first, 0x01, 0xC2, 0xD1, 0xE1, 0x27, 0x88});
    write({0, 137, 0x00});
    write({0, 135, 0x40});
  }
};

}  // namespace

TEST_CASE("a payload starts where its header and address put it, and comes back the same") {
  struct Figure {
    bool long_header;
    uint8_t address;
    unsigned first_dword, empty;
  };
  for (const Figure figure : {Figure{false, 0, 4, 1}, {false, 4, 3, 1}, {true, 0, 4, 1}, {true, 4, 5, 0}}) {
    Ports ports;
    const Bytes tlp = write_to(figure.long_header, figure.address);
    const std::vector<Beat> beats = ports.beats_of(tlp);
    REQUIRE(beats.size() == 2);
    CHECK(beats[0].data[1] == 0x010203FF);
    CHECK(beats[figure.first_dword / 4].data[figure.first_dword % 4] == 0x13121110);
    CHECK(beats[1].empty == figure.empty);
    ports.send(beats);
    CHECK(says(ports.journal, {tlp.begin(), tlp.end()}));
  }
}

TEST_CASE(
    "on the wide bus a payload starts in its header's beat, and each count of empty qwords is checked") {
  struct Figure {
    uint8_t address, dwords;
    unsigned first_dword, beats, empty;
  };
  for (const Figure figure : {Figure{4, 1, 3, 1, 2}, {0, 2, 4, 1, 1}, {0, 3, 4, 1, 0}, {4, 6, 3, 2, 3}}) {
    Ports ports{board::kWideDwords};
    Bytes tlp = write_to(false, figure.address);
    tlp[3] = figure.dwords;
    tlp.resize(12 + 4 * figure.dwords, 0x55);
    std::vector<Beat> beats = ports.beats_of(tlp);
    REQUIRE(beats.size() == figure.beats);
    CHECK(beats[0].data[figure.first_dword] == 0x13121110);
    CHECK(beats.back().empty == figure.empty);
    ports.send(beats);
    CHECK(says(ports.journal, {tlp.begin(), tlp.end()}));

    beats.back().empty ^= 2;
    ports.send(beats);
    CHECK(says(ports.journal, "tx_st_empty"));
  }
}

TEST_CASE("the transmit port objects to each broken rule") {
  Ports ports;
  std::vector<Beat> beats = ports.beats_of(write_to(true, 4));
  std::string rule;
  int idle_clocks = 3;
  SUBCASE("early") { rule = "without tx_st_ready", idle_clocks = 2; }
  SUBCASE("a gap") { rule = "fell within", beats.insert(beats.begin() + 1, Beat{}); }
  SUBCASE("two starts") { rule = "tx_st_sop", beats[1].sop = true; }
  SUBCASE("no end") { rule = "tx_st_eop", beats[1].eop = false; }
  SUBCASE("empty") { rule = "tx_st_empty", beats[1].empty = 1; }
  ports.send(beats, idle_clocks);
  CHECK(says(ports.journal, rule));
}

TEST_CASE("the receive port gives two more beats after ready falls, and ten more reads after the mask") {
  Ports ports;
  for (int n = 0; n < 40; ++n) ports.receive.queue({0, 0, 0, 1, 0, 0, 0, 0xF, 0, 0, 0, 0}, 0, 0);
  const auto count = [&](int clocks, bool ready, bool mask) {
    int beats = 0;
    for (int clock = 0; clock < clocks; ++clock) beats += ports.receive.tick(ready, mask).valid ? 1 : 0;
    return beats;
  };
  // A call gives the next clock's beat, so one of the two has been counted by then.
  CHECK(count(5, true, false) == 4);
  CHECK(count(5, false, false) == 1);
  CHECK(count(30, true, true) == 10);
}

TEST_CASE("the Si570 follows the data sheet's example") {
  Bus bus({0, 156.25, 4, 8});
  CHECK_FALSE(bus.write({0x55 << 1}));
  CHECK(bus.read_bank(7) - 0x01'C2'BC'01'1E'B8 <= 1);  // the data sheet rounds down
  CHECK(bus.read_bank(13) == 0x07'C2'C0'00'00'00);
  bus.set_example(7);
  CHECK(bus.si570.megahertz() == 0);
  bus.wait_ms(10);
  CHECK(bus.si570.error_ppm(161.1328125) < 0.01);

  CHECK(bus.write({0, 135, 0x01}));
  CHECK(bus.read_bank(7) == 0x01'C2'D1'E1'27'88);
  bus.wait_ms(10);
  CHECK(bus.si570.error_ppm(156.25) < 0.01);
  CHECK_FALSE(bus.write({0, 135, 0x80}));
  CHECK(bus.journal.take().empty());
}

TEST_CASE("an Si570 is calibrated at its start-up frequency alone, and heeds the bank of its grade") {
  for (const bool seven_ppm_grade : {false, true}) {
    Bus bus({2000, 100, 5, 10, seven_ppm_grade});
    CHECK(bus.si570.error_ppm(100) < 0.01);
    bus.set_example(7);
    bus.wait_ms(10);
    CHECK(bus.si570.megahertz() == doctest::Approx(seven_ppm_grade ? 100 : 161.1328125 * 1.002));
    bus.set_example(13);
    bus.wait_ms(10);
    CHECK(bus.si570.megahertz() == doctest::Approx(161.1328125 * 1.002));
    CHECK(says(bus.journal, "no such register") == !seven_ppm_grade);
  }
}

TEST_CASE("the Si570 objects to each broken rule") {
  Bus bus;
  std::string rule;
  SUBCASE("running") { rule = "not frozen", bus.write({0, 7, 0x00}); }
  SUBCASE("frozen") { rule = "was frozen", bus.write({0, 137, 0x10}), bus.write({0, 135, 0x40}); }
  SUBCASE("late") {
    rule = "too late";
    bus.write({0, 137, 0x10}), bus.write({0, 137, 0x00}), bus.wait_ms(10), bus.write({0, 135, 0x40});
  }
  SUBCASE("a slow DCO") {
    rule = "out of range";
    bus.write({0, 137, 0x10}), bus.write({0, 8, 0x41}), bus.write({0, 137, 0x00}), bus.write({0, 135, 0x40});
  }
  SUBCASE("over 400 kHz") { rule = "too fast", bus.step_ns = 800, bus.write({0, 137}); }
  SUBCASE("a short START") { rule = "START is too short", bus.step_ns = 500, bus.write({0}); }
  SUBCASE("an early STOP") { rule = "STOP is too soon", bus.step_ns = 500, bus.write({0}); }
  SUBCASE("no pause") { rule = "too soon after STOP", bus.write({0}), bus.drive(true, false); }
  CHECK(says(bus.journal, rule));
}
