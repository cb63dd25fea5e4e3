// What only C can ask of nanet_decide. tests/menu holds its decisions against the model.
#include "mock_card.hpp"

namespace {

nanet_buffer buffer_of(const std::vector<nanet_ring_event>& records) {
  nanet_buffer rings = {};
  rings.stream = NANET_RINGS;
  rings.data = records.data();
  rings.records = records.size();
  rings.bytes = records.size() * sizeof(nanet_ring_event);
  return rings;
}

std::vector<int> lines_of(const nanet_buffer& rings) {
  const auto* records = static_cast<const nanet_ring_event*>(rings.data);
  std::vector<int> lines(rings.records);
  for (size_t place = 0; place < lines.size(); ++place) lines[place] = records[place].lines;
  return lines;
}

}  // namespace

TEST_SUITE_BEGIN("mock");

TEST_CASE_FIXTURE(OnMock, "a decision may replace its own buffer, and be decided again") {
  std::vector<nanet_ring_event> records(3);
  records[1].count = 2;
  records[2].count = 127;  // more than a record has room for
  nanet_buffer rings = buffer_of(records);
  REQUIRE_EQ(nanet_set(device, "primitives.min_rings", 1), NANET_OK);
  REQUIRE_EQ(nanet_decide(device, nullptr, &rings, &rings), NANET_OK);
  CHECK_EQ(lines_of(rings), std::vector{0, 1, 1});
  CHECK_EQ(lines_of(buffer_of(records)), std::vector{0, 0, 0});

  REQUIRE_EQ(nanet_set(device, "trigger.line[7].rings.min", 7), NANET_OK);
  REQUIRE_EQ(nanet_set(device, "trigger.line[7].enabled", 1), NANET_OK);
  REQUIRE_EQ(nanet_decide(device, nullptr, &rings, &rings), NANET_OK);
  CHECK_EQ(lines_of(rings), std::vector{0, 0, 128});
  REFUSED(nanet_decide(device, nullptr, &rings, nullptr), NANET_BAD_ARGUMENT, "decided");
}

TEST_CASE_FIXTURE(OnMock, "the menu is read once a burst, so another program's change holds from the next") {
  const std::vector<nanet_ring_event> records(1);
  nanet_buffer rings = buffer_of(records);
  REQUIRE_EQ(nanet_decide(device, nullptr, &rings, &buffer), NANET_OK);
  card.put("trigger.line[1].enabled", 1);
  const uint64_t reads = card.reads;
  rings.reason = NANET_BURST;
  REQUIRE_EQ(nanet_decide(device, nullptr, &rings, &buffer), NANET_OK);
  CHECK_EQ(lines_of(buffer), std::vector{1});
  CHECK_EQ(card.reads, reads);
  REQUIRE_EQ(nanet_decide(device, nullptr, &rings, &buffer), NANET_OK);
  CHECK_EQ(lines_of(buffer), std::vector{2});
}

TEST_CASE_FIXTURE(OnMock, "with a menu, the card's own ring buffers need no decision before they are sent") {
  REQUIRE_EQ(nanet_set(device, "trigger.line[0].enabled", 1), NANET_OK);
  add(NANET_RINGS);
  card.deliver(NANET_RINGS);
  CHECK_NE(take().decided, 0);
}

TEST_SUITE_END();
