#include "register_file.hpp"

#include <map>
#include <random>

#include "common/testbench.hpp"
#include "multistream/multistream.hpp"

// The generated C header is the host's view of the map. The kernel's table is checked against it.
#define ADDRESS(member) offsetof(nanet_t, member)

namespace nanet {
namespace {

bool is_of_absent_block(unsigned address) {
  return !is_fitted(address, 0) ||
         (address >= ADDRESS(link_3) && address < ADDRESS(link_3) + sizeof(nanet_t::link_3)) ||
         (address >= ADDRESS(time_sorter.board) &&
          address < ADDRESS(hit_decoder) + sizeof(nanet_t::hit_decoder));
}

/// Gives each counter its address, so that a read shows which one answered.
struct Labeller {
  std::map<unsigned, unsigned> words;

  template <class Member, int Width, int MemberBit, int WordBit, int Bits>
  void operator()(Member& member, const Piece<Width, MemberBit, WordBit, Bits>& piece) {
    const unsigned label = 0xC0000000 + piece.address;
    piece.set(member, label);
    words[piece.address] |= is_of_absent_block(piece.address) ? 0 : label & ((1ULL << Bits) - 1) << WordBit;
  }
};

/// The writable bits at each address.
struct MaskLister {
  std::map<unsigned, unsigned> masks;

  template <class Member, int Width, int MemberBit, int WordBit, int Bits>
  void operator()(const Member& /*member*/, const Piece<Width, MemberBit, WordBit, Bits>& piece) {
    masks[piece.address] |= is_of_absent_block(piece.address) ? 0 : ((1ULL << Bits) - 1) << WordBit;
  }
};

struct Bench {
  Dut<ThreeLinkRegisterFile> dut;
  hls::stream<RegisterRequest> requests;
  hls::stream<RegisterResponse> responses;
  hls::stream<Tube> geometry;
  hls::stream<MaskBit> masks[kBoards];
  CardSettings settings = reset_settings<3>();
  RegisterWord source_hash = 0xC0FFEE01;
  RegisterWord features = NANET__BUILD__FEATURES__MERGER_bm;
  StagedSettings staged = {};
  BurstClock burst = {0, 0, 0, true, 0, BurstPhase::kRunning, 0, 0, false};
  CardCounters counters;
  Labeller labeller;

  Bench() { visit_counters(counters, labeller); }

  void run(size_t cycles) {
    for (size_t i = 0; i < cycles; ++i)
      dut.step(requests, responses, geometry, masks, burst, source_hash, features, settings, staged,
               counters);
  }

  RegisterResponse access(unsigned address, unsigned data, bool write) {
    requests.write({address, data, write});
    run(200);
    REQUIRE(responses.size() == 1);
    return responses.read();
  }

  unsigned read(unsigned address) {
    const RegisterResponse response = access(address, 0, false);
    CHECK_FALSE(response.refused);
    return response.data.to_uint();
  }

  void write(unsigned address, unsigned data) { CHECK_FALSE(access(address, data, true).refused); }
};

TEST_CASE_FIXTURE(Bench, "a reset brings back the documented defaults") {
  write(ADDRESS(event_merger.window), 7);
  write(ADDRESS(link_1.stack.mac), 0);
  dut.reset();
  CHECK(read(ADDRESS(event_merger.window)) == 51);
  for (unsigned link = 0; link < 3; ++link) {
    CHECK(settings.link[link].stack.mac == 0x024E41000001ULL + link);
    CHECK(settings.link[link].stack.ip == 0xC0000201 + link);
  }
  CHECK(settings.event_merger.timeout == 31250);
  CHECK(settings.ring_reco.grid_x == -440);
  for (unsigned entry = 0; entry < kPortTableEntries; ++entry) {
    CHECK(settings.multistream.table[entry].enabled == (entry < kBoards));
  }
  for (unsigned board = 0; board < kBoards; ++board) {
    CHECK(settings.multistream.table[board].port == 58913 + board);
    CHECK(settings.multistream.table[board].stream == board);
  }
}

TEST_CASE_FIXTURE(Bench, "writes reach wide, signed and shared registers") {
  write(ADDRESS(link_1.stack.mac), 0x33445566);
  write(ADDRESS(link_1.stack.mac) + 4, 0xFFFF1122);
  write(ADDRESS(ring_reco.grid_y), -3);
  write(ADDRESS(multistream.table_5), 0x80020035);
  CHECK(settings.link[1].stack.mac == 0x112233445566ULL);
  CHECK(settings.ring_reco.grid_y == -3);
  CHECK(settings.multistream.table[5].port == 0x35);
  CHECK(settings.multistream.table[5].stream == 2);
  CHECK(settings.multistream.table[5].enabled);
  CHECK(read(ADDRESS(link_1.stack.mac) + 4) == 0x1122);
  CHECK(read(ADDRESS(ring_reco.grid_y)) == 0x1FFD);
}

TEST_CASE_FIXTURE(Bench, "a counter is read at its own address") {
  REQUIRE(labeller.words.size() > 300);
  for (const auto& word : labeller.words) requests.write({word.first, 0, false});
  run(8 * labeller.words.size());
  REQUIRE(responses.size() == labeller.words.size());
  for (const auto& word : labeller.words) {
    const RegisterResponse response = responses.read();
    CHECK_FALSE(response.refused);
    CHECK(response.data == word.second);
  }
  CHECK(read(ADDRESS(link_2.stack.receive.frames)) == counters.link[2].stack.receive.frames);
  CHECK(read(ADDRESS(decompressor[2].dropped.repeated)) == counters.decompressor[2].dropped.repeated);
  CHECK(read(ADDRESS(event_merger.sorter.timeouts[3])) == counters.event_merger.sorter.timeouts[3]);
}

TEST_CASE_FIXTURE(Bench, "the card says how it was built, and an absent link reads as zero") {
  CHECK(read(ADDRESS(build.id)) == 0x4E614E65);
  CHECK(read(ADDRESS(build.version)) == 0x30000);
  CHECK(read(ADDRESS(build.boards)) == 4);
  CHECK(read(ADDRESS(build.channels_per_board)) == 512);
  CHECK(read(ADDRESS(build.queue_words)) == 8192);
  CHECK(read(ADDRESS(build.sorter_places)) == 0);
  CHECK(read(ADDRESS(build.source_hash)) == 0xC0FFEE01);
  CHECK(read(ADDRESS(build.links)) == 3);
  CHECK(read(ADDRESS(build.features)) == 1);
  CHECK(read(ADDRESS(pcie.memory_writes)) == 0);
  CHECK(read(ADDRESS(board.core_stops)) == 0);
  CHECK(access(ADDRESS(build.links), 4, true).refused);
  CHECK(read(ADDRESS(link_3.stack.ip)) == 0);
  write(ADDRESS(link_3.stack.ip), 7);
  CHECK(read(ADDRESS(link_3.stack.ip)) == 0);
  CHECK(read(ADDRESS(link_3.mac.receiver.starts)) == 0);
}

TEST_CASE_FIXTURE(Bench, "holes, odd addresses and the wrong direction are refused") {
  const unsigned window = ADDRESS(event_merger.window);
  for (const unsigned address : {0x00F0UL, window + 1UL, ADDRESS(geometry) + 2, sizeof(nanet_t)}) {
    CHECK(access(address, 0, false).refused);
    CHECK(access(address, 0, true).refused);
  }
  CHECK(access(ADDRESS(link_0.stack.receive.frames), 0, true).refused);
  CHECK(access(ADDRESS(geometry), 0, false).refused);
  CHECK(read(window) == 51);
  CHECK(read(ADDRESS(bus.refused)) == 10);
  CHECK(geometry.empty());
}

TEST_CASE_FIXTURE(Bench, "a write to the geometry becomes a tube") {
  write(ADDRESS(geometry.tube[0]), 0x80051FFF);
  write(ADDRESS(geometry.tube[kChannels - 1]), 0x10000FFF);
  const std::vector<Tube> tubes = drain(geometry);
  REQUIRE(tubes.size() == 2);
  CHECK((tubes[0].channel == 0 && tubes[0].x == -1 && tubes[0].y == 5 && tubes[0].mapped));
  CHECK((tubes[1].channel == 2047 && tubes[1].x == 4095 && tubes[1].y == -4096 && !tubes[1].mapped));
}

TEST_CASE_FIXTURE(Bench, "a write to the mask goes to its channel's board") {
  write(ADDRESS(mask.channel[511]), 1);
  write(ADDRESS(mask.channel[1536 + 7]), 2);
  CHECK(access(ADDRESS(mask), 0, false).refused);
  REQUIRE((masks[0].size() == 1 && masks[1].empty() && masks[2].empty() && masks[3].size() == 1));
  const MaskBit set = masks[0].read(), cleared = masks[3].read();
  CHECK((set.channel == 511 && set.masked && cleared.channel == 7 && !cleared.masked));
  CHECK(geometry.empty());
}

TEST_CASE_FIXTURE(Bench, "staged settings read back at once, and all act in one clock at a start of burst") {
  write(ADDRESS(event_merger.window), 10);
  CHECK(staged.event_merger.window == 10);
  write(ADDRESS(ttc.stage), 1);
  write(ADDRESS(event_merger.window), 20);
  write(ADDRESS(ring_reco.min_hits), 9);
  write(ADDRESS(primitives.port), 7);
  burst.phase = BurstPhase::kIdle;
  CHECK(read(ADDRESS(event_merger.window)) == 20);
  CHECK(staged.event_merger.window == 10);
  ++burst.starts;
  for (int clock = 0; clock < 10; ++clock) {
    run(1);
    const bool applied = staged.event_merger.window == 20;
    CHECK(((staged.ring_reco.min_hits == 9) == applied && (staged.primitives.port == 7) == applied));
  }
  write(ADDRESS(event_merger.window), 30);
  CHECK(staged.event_merger.window == 20);
}

TEST_CASE_FIXTURE(Bench, "staged table writes wait for the burst to be over, and too many are refused") {
  dut.set_stalls(0, 0);
  write(ADDRESS(ttc.stage), 1);
  for (unsigned i = 0; i < TableLoader::kMostWaiting; ++i) {
    requests.write({(i % 2 ? ADDRESS(mask) : ADDRESS(geometry)) + i / 2 % kChannels * 4, 1, true});
  }
  run(TableLoader::kMostWaiting + 100);
  for (const RegisterResponse& response : drain(responses)) CHECK_FALSE(response.refused);
  CHECK(access(ADDRESS(mask), 0, true).refused);
  CHECK((geometry.empty() && masks[0].empty()));

  SUBCASE("at its end") { burst.phase = BurstPhase::kIdle; }
  SUBCASE("or at a start that comes first") { ++burst.starts; }
  run(10);
  burst.phase = BurstPhase::kRunning;
  run(TableLoader::kMostWaiting + 100);
  size_t written = drain(geometry).size();
  for (auto& board : masks) written += drain(board).size();
  CHECK(written == +TableLoader::kMostWaiting);
  write(ADDRESS(mask), 1);
  CHECK(masks[0].empty());
  write(ADDRESS(ttc.stage), 0);
  CHECK(drain(masks[0]).size() == 1);
}

TEST_CASE_FIXTURE(Bench, "back-to-back requests each see the writes before them, at one a clock") {
  size_t cycles_each = 8;
  SUBCASE("under stalls") {}
  SUBCASE("at full rate") {
    dut.set_stalls(0, 0);
    cycles_each = 1;
  }
  MaskLister lister;
  visit_settings(settings, lister);
  const std::vector<std::pair<unsigned, unsigned>> registers(lister.masks.begin(), lister.masks.end());
  std::map<unsigned, unsigned> held;
  std::vector<unsigned> expected;
  std::mt19937 random(1);
  while (expected.size() < 2000) {
    const auto& chosen = registers[random() % registers.size()];
    const unsigned data = random();
    const bool is_write = random() % 2 || held.count(chosen.first) == 0;
    requests.write({chosen.first, data, is_write});
    if (is_write) held[chosen.first] = data & chosen.second;
    expected.push_back(is_write ? 0 : held[chosen.first]);
  }
  run(cycles_each * expected.size() + 64);
  std::vector<unsigned> answered;
  for (const RegisterResponse& response : drain(responses)) answered.push_back(response.data.to_uint());
  CHECK(answered == expected);
}

}  // namespace
}  // namespace nanet
