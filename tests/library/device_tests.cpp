// Opening, closing, registers and tables, against the mock.
#include <cmath>
#include <random>

#include "mock_card.hpp"

using libnanet::field;
using libnanet::fields_of;

TEST_SUITE_BEGIN("mock");

TEST_CASE("a card that was left running has its DMA stopped before anything else, and starts clean") {
  MockCard card;
  for (const auto* setting : fields_of())
    if (setting->writable) card.put(setting->name, ~setting->reset);
  for (const char* busy : {"dma.status.busy", "tcl.clop[1].status.busy", "transmit.status.busy"})
    card.put(busy, 1);
  card.words[libnanet::kChannelMasked.address + 4 * 2047] = 1;
  card.words[libnanet::kTubeX.address] = UINT32_MAX;

  std::vector<size_t> writes_at_wait;
  card.on_wait = [&] {
    writes_at_wait.push_back(card.writes.size());
    CHECK(card.pages.empty());
  };
  const nanet_transport transport = card.transport();
  nanet_device* device = nullptr;
  REQUIRE_EQ(nanet_attach(&transport, NANET_UNPUBLISHED, &device), NANET_OK);
  card.on_wait = nullptr;

  CHECK(card.writes[0] == std::make_pair(field("dma.enable").address, 0U));
  CHECK(writes_at_wait == std::vector<size_t>{1, 5});  // for the DMA, and then for the streams and transmit
  for (const auto* setting : fields_of()) {
    if (setting->writable && setting->fitted_with(0) && !setting->under("dma."))
      CHECK_EQ(card.get(setting->name), setting->reset);
  }
  CHECK_EQ(card.words[libnanet::kChannelMasked.address + 4 * 2047], 0);
  CHECK_EQ(card.words[libnanet::kTubeX.address], 0);
  CHECK_EQ(nanet_set(device, "link_0.generator.run", 1), NANET_OK);
  CHECK_EQ(nanet_close(device), NANET_OK);
  CHECK_EQ(card.get("link_0.generator.run"), 0);
  CHECK_EQ(card.get("dma.enable"), 0);
  CHECK_EQ(card.closes, 1);
}

TEST_CASE("an open that fails closes the transport, and writes nothing to a foreign device") {
  MockCard card;
  const nanet_transport transport = card.transport();
  nanet_device* device = nullptr;
  const auto refused = [&](int status, const char* words, bool untouched,
                           unsigned flags = NANET_UNPUBLISHED) {
    REFUSED(nanet_attach(&transport, flags, &device), status, words);
    CHECK_EQ(card.writes.empty(), untouched);
  };
  SUBCASE("flags") { refused(NANET_BAD_ARGUMENT, "flags", true, 64); }
  SUBCASE("id") {
    card.put("build.id", 0x1234);
    refused(NANET_NO_CARD, "0x1234", true);
  }
  SUBCASE("an earlier version, whose ring records have 48 bytes") {
    card.put("build.version", 0x10001);
    refused(NANET_NO_CARD, "version 1.1, and this library needs 3.0 or a later minor version", true);
  }
  SUBCASE("an earlier version, whose ring records have no lines") {
    card.put("build.version", 0x20002);
    refused(NANET_NO_CARD, "version 2.2", true);
  }
  SUBCASE("a later version") {
    card.put("build.version", 0x40003);
    refused(NANET_NO_CARD, "4.3", true);
  }
  SUBCASE("silence") {
    card.read_error = "no link";
    refused(NANET_CARD_FAILED, "no link", true);
  }
  SUBCASE("a DMA that does not stop") {
    card.put("dma.status.busy", 1);
    card.obeys = false;
    refused(NANET_CARD_FAILED, "dma.status.busy", false);
  }
  SUBCASE("no memory") {
    card.map_error = "locked memory limit";
    refused(NANET_NO_MEMORY, "locked memory limit", false);
  }
  CHECK_EQ(device, nullptr);
  CHECK_EQ(card.closes, 1);
}

TEST_CASE("wrong names and transports are refused") {
  nanet_device* device = nullptr;
  REFUSED(nanet_open("card", 0, &device), NANET_NO_CARD, "no device 'card'");
  REFUSED(nanet_open("", 0, &device), NANET_NO_CARD, "NANET_DEVICE");
  REFUSED(nanet_open("sim:absent.so", 0, &device), NANET_NO_CARD, "absent.so");
  REFUSED(nanet_open("card", 0, nullptr), NANET_BAD_ARGUMENT, "null");
  REFUSED(nanet_attach(nullptr, 0, &device), NANET_BAD_ARGUMENT, "null");
  nanet_transport transport = {};
  REFUSED(nanet_attach(&transport, 0, &device), NANET_BAD_ARGUMENT, "version 0");
  transport.version = NANET_TRANSPORT_VERSION;
  REFUSED(nanet_attach(&transport, 0, &device), NANET_BAD_ARGUMENT, "lacks");
}

TEST_CASE_FIXTURE(OnMock, "every call refuses a null, closed or foreign handle") {
  card.put("build.version", 0x30007);  // a later minor version will do
  nanet_device* closed = device;
  open(NANET_UNPUBLISHED);
  int64_t number = 0;
  size_t count = 0;
  nanet_totals read;
  nanet_lease lease;
  for (nanet_device* wrong :
       {closed, static_cast<nanet_device*>(nullptr), reinterpret_cast<nanet_device*>(&card)}) {
    for (const int status :
         {nanet_reset(wrong), nanet_close(wrong), nanet_set(wrong, "tcl.prescale", 1),
          nanet_get(wrong, "build.id", &number), nanet_read_counters(wrong, nullptr, 0, &count),
          nanet_publish(wrong), nanet_load_geometry(wrong, nullptr, 0), nanet_load_geometry_file(wrong, "x"),
          nanet_mask(wrong, nullptr, 0, 1), nanet_register(wrong, 0, nullptr), nanet_stop(wrong, 0),
          nanet_release(wrong, 0), nanet_check_guards(wrong, 0), nanet_wait(wrong, 0, 0, &buffer),
          nanet_give_back(wrong, &buffer), nanet_read_totals(wrong, 0, &read),
          nanet_lease_memory(wrong, 0, &lease), nanet_send(wrong, nullptr, 0, 0, nullptr),
          nanet_flush(wrong, 0)})
      CHECK_EQ(status, NANET_BAD_HANDLE);
  }
}

TEST_CASE_FIXTURE(OnMock, "every call refuses a null pointer") {
  add(NANET_RAW);
  int64_t number = 0;
  size_t count = 0;
  for (const int status :
       {nanet_set(device, nullptr, 1), nanet_get(device, nullptr, &number),
        nanet_get(device, "build.id", nullptr), nanet_read_counters(device, nullptr, 1, &count),
        nanet_read_counters(device, nullptr, 0, nullptr), nanet_load_geometry(device, nullptr, 1),
        nanet_mask(device, nullptr, 1, 1), nanet_clop_bytes(0, nullptr, nullptr),
        nanet_wait(device, 0, 0, nullptr), nanet_give_back(device, nullptr),
        nanet_read_totals(device, 0, nullptr), nanet_lease_memory(device, 0, nullptr),
        nanet_send(device, nullptr, 1, 0, nullptr)})
    CHECK_EQ(status, NANET_BAD_ARGUMENT);
}

TEST_CASE_FIXTURE(OnMock, "settings are checked, and share registers") {
  CHECK_EQ(nanet_set(device, "multistream.table_1.stream", 3), NANET_OK);
  CHECK_EQ(card.words[field("multistream.table_1.port").address], 0x80030000 + 58914);
  CHECK_EQ(nanet_set(device, "link_1.stack.mac", 0xFFFFFFFFFFFE), NANET_OK);
  CHECK_EQ(value("link_1.stack.mac"), 0xFFFFFFFFFFFE);
  for (const int64_t offset : {-8388608, -1, 8388607}) {
    CHECK_EQ(nanet_set(device, "primitives.offset", offset), NANET_OK);
    CHECK_EQ(value("primitives.offset"), offset);
  }

  const size_t writes = card.writes.size();
  REFUSED(nanet_set(device, "primitives.offset", 8388608), NANET_BAD_ARGUMENT, "-8388608 to 8388607");
  REFUSED(nanet_set(device, "primitives.offset", -8388609), NANET_BAD_ARGUMENT, "not -8388609");
  REFUSED(nanet_set(device, "primitives.port", -1), NANET_BAD_ARGUMENT, "0 to 65535");
  REFUSED(nanet_set(device, "primitives", 0), NANET_BAD_ARGUMENT, "no register primitives");
  REFUSED(nanet_set(device, "ttc.starts", 0), NANET_BAD_ARGUMENT, "read-only");
  for (const char* name : {"dma.enable", "dma.page_table", "tcl.clop[2].base", "transmit.posted"})
    REFUSED(nanet_set(device, name, 0), NANET_BAD_ARGUMENT, "only the library");
  CHECK_EQ(card.writes.size(), writes);
}

TEST_CASE_FIXTURE(OnMock, "counters count from the open, past a wrap, and only for the card's links") {
  for (const char* name : {"ttc.ends", "ttc.status.time", "burst.present.events"}) card.put(name, 0xFFFFFFF0);
  CHECK_EQ(nanet_reset(device), NANET_OK);
  CHECK_EQ(value("ttc.ends"), 0);
  CHECK_EQ(value("ttc.status.time"), 0xFFFFFFF0);
  CHECK_EQ(value("burst.present.events"), 0xFFFFFFF0);
  card.put("ttc.ends", 0xFFFFFFFF);
  CHECK_EQ(value("ttc.ends"), 15);
  card.put("ttc.ends", 0xFFFFFFF7);

  size_t count = 0;
  REQUIRE_EQ(nanet_read_counters(device, nullptr, 0, &count), NANET_OK);
  std::vector<nanet_counter> counters(count);
  REQUIRE_EQ(nanet_read_counters(device, counters.data(), count, &count), NANET_OK);
  std::map<std::string, uint64_t> named;
  for (const auto& [name, total] : counters) named[name] = total;
  CHECK_EQ(named.at("ttc.ends"), 0x100000007);
  for (const char* name : {"link_1.buffer.packets", "multistream.link[1].raw", "decompressor[3].gaps"})
    CHECK_EQ(named.count(name), 1);
  for (const char* name : {"link_2.buffer.packets", "multistream.link[2].raw", "ttc.status.time", "build.id"})
    CHECK_EQ(named.count(name), 0);
}

TEST_CASE_FIXTURE(OnMock, "a card that stops answering is reported until a reset") {
  add(NANET_RAW);
  int64_t number = 0;
  SUBCASE("reads fail") {
    card.read_error = "the link is down";
    REFUSED(nanet_get(device, "ttc.ends", &number), NANET_CARD_FAILED, "the link is down");
  }
  SUBCASE("reads give all ones") {
    card.gone = true;
    REFUSED(nanet_get(device, "ttc.ends", &number), NANET_CARD_FAILED, "stopped answering");
  }
  SUBCASE("during a wait with no end") {
    card.gone = true;
    REFUSED(nanet_wait(device, NANET_ANY, NANET_FOREVER, &buffer), NANET_CARD_FAILED, "stopped answering");
  }
  SUBCASE("a stream does not stop") {
    card.obeys = false;
    const size_t pages = card.pages.size();
    REFUSED(nanet_release(device, NANET_RAW), NANET_CARD_FAILED, "raw stream did not stop");
    CHECK_EQ(card.pages.size(), pages);
  }
  SUBCASE("memory cannot be unmapped") {
    card.unmap_error = "busy";
    REFUSED(nanet_release(device, NANET_RAW), NANET_CARD_FAILED, "busy");
  }
  card.read_error = card.unmap_error = nullptr;
  card.gone = false;
  card.obeys = true;
  CHECK_EQ(nanet_wait(device, NANET_ANY, 0, &buffer), NANET_CARD_FAILED);
  CHECK_EQ(nanet_register(device, NANET_EVENTS, nullptr), NANET_CARD_FAILED);
  CHECK_EQ(nanet_reset(device), NANET_OK);
  add(NANET_RAW);
  card.deliver(NANET_RAW);
  CHECK_EQ(take().first, 0);
}

TEST_CASE_FIXTURE(OnMock, "memory that a stuck card may yet write is never freed") {
  add(NANET_RAW);
  card.deliver(NANET_RAW, 7);
  take();
  card.obeys = false;
  CHECK_EQ(nanet_close(device), NANET_CARD_FAILED);
  CHECK_EQ(card.closes, 1);
  CHECK_EQ(*static_cast<const uint32_t*>(buffer.data), 7);
}

namespace {

struct WithTables : OnMock {
  uint32_t tube(uint32_t channel) { return card.words[libnanet::kTubeX.address + 4 * channel]; }
  uint32_t masked(uint32_t channel) { return card.words[libnanet::kChannelMasked.address + 4 * channel]; }

  int load(const std::string& content) {
    FILE* file = std::tmpfile();
    std::fwrite(content.data(), 1, content.size(), file);
    std::fflush(file);
    const int status =
        nanet_load_geometry_file(device, ("/proc/self/fd/" + std::to_string(fileno(file))).c_str());
    std::fclose(file);
    return status;
  }
};

}  // namespace

TEST_CASE_FIXTURE(WithTables, "a geometry replaces the last, and a wrong one changes nothing") {
  const nanet_tube first[] = {{5, 1, 1}}, second[] = {{0, -0.25, 1023.75}, {2047, 0.125, 0.375}};
  CHECK_EQ(nanet_load_geometry(device, first, 1), NANET_OK);
  CHECK_EQ(nanet_load_geometry(device, second, 2), NANET_OK);
  for (const nanet_tube wrong : {nanet_tube{2048, 0, 0}, {1, 1024, 0}, {1, 0, NAN}, {5, 0, 0}}) {
    const nanet_tube tubes[] = {first[0], wrong};
    CHECK_EQ(nanet_load_geometry(device, tubes, 2), NANET_BAD_ARGUMENT);
  }
  CHECK_EQ(tube(5), 0);
  CHECK_EQ(tube(0), 0x8FFF1FFF);
  CHECK_EQ(tube(2047), 0x80020000);  // halves go to even, as in Python
}

TEST_CASE_FIXTURE(WithTables,
                  "the geometry follows the scale, and a scale that it does not fit changes nothing") {
  const nanet_tube near[] = {{5, 100, 1}}, far[] = {{5, 2000, 1}};
  CHECK_EQ(nanet_load_geometry(device, near, 1), NANET_OK);
  CHECK_EQ(nanet_set(device, "units.scale", 250000), NANET_OK);
  CHECK_EQ(tube(5), 0x80100640);
  REFUSED(nanet_set(device, "units.scale", 50000), NANET_BAD_ARGUMENT, "outside the card's range");
  REFUSED(nanet_set(device, "units.scale", 0), NANET_BAD_ARGUMENT, "1000 or more");
  REFUSED(nanet_load_geometry(device, far, 1), NANET_BAD_ARGUMENT, "a larger units.scale");
  CHECK_EQ(tube(5), 0x80100640);
  CHECK_EQ(card.words[libnanet::field("units.scale").address], 250000);
  CHECK_EQ(nanet_set(device, "units.scale", 4000000), NANET_OK);
  CHECK_EQ(nanet_load_geometry(device, far, 1), NANET_OK);
  CHECK_EQ(tube(5), 0x800107D0);
  CHECK_EQ(nanet_reset(device), NANET_OK);
  CHECK_EQ(nanet_load_geometry(device, near, 1), NANET_OK);
  CHECK_EQ(tube(5), 0x80040190);
}

TEST_CASE_FIXTURE(WithTables, "a mask changes only the channels given") {
  const uint32_t channels[] = {0, 2047, 9, 2048};
  CHECK_EQ(nanet_mask(device, channels, 2, 1), NANET_OK);
  CHECK_EQ(nanet_mask(device, channels, 1, 0), NANET_OK);
  REFUSED(nanet_mask(device, channels, 4, 1), NANET_BAD_ARGUMENT, "2048 is not a channel");
  CHECK(std::vector{masked(0), masked(2047), masked(9)} == std::vector{0U, 1U, 0U});
}

TEST_CASE_FIXTURE(WithTables, "geometry files are read as people save them") {
  for (const std::string content : {
           "channel,x_mm,y_mm\n3,1.5,-2",
           "\xEF\xBB\xBF\"Channel\", X_MM ,y_mm\r\n\r\n3.0, +1.5,\"-2\",\r\n,,\r\n",
           "A title\n# y_mm;note;channel;x_mm\n-2;\"a;b\";3;1,5\n# the end\n",
           "channel\tx_mm\ty_mm\r3\t15e-1\t-2\r",
           "Channel  X (mm)\tY [mm]\n 3  1.5  \u22122\nChannel  X (mm)\tY [mm]\n",
           "note|channel|x mm|y mm\n1\" tube|3|1.5|-2\n",
           "note,channel,\"x\n(mm)\",y_mm\n\"a \"\"b,\"\"\n4,1,1\",3,1.5,-2\n",
       }) {
    CHECK_EQ(nanet_load_geometry(device, nullptr, 0), NANET_OK);
    CHECK_MESSAGE(load(content) == NANET_OK, std::string(nanet_error()));
    CHECK_EQ(tube(3), 0x9FF80006);
  }
  const std::string header = "channel,x_mm,y_mm\n";
  std::string little = "\xFF\xFE", big = "\xFE\xFF";
  for (const char letter : header + "4,1.5,-2") little += {letter, 0}, big += {0, letter};
  for (const std::string& utf16 : {little, big}) {
    CHECK_EQ(nanet_load_geometry(device, nullptr, 0), NANET_OK);
    CHECK_EQ(load(utf16), NANET_OK);
    CHECK_EQ(tube(4), 0x9FF80006);
  }
  CHECK_EQ(load(header + "3,1.5,-2"), NANET_OK);
  REFUSED(load(header + "#N/A,1,2\n"), NANET_BAD_FILE, ":2: channel must be a number");
  REFUSED(load(header + "3,\"1,2\n4,1,2\n"), NANET_BAD_FILE, ":2: a quotation mark is not closed");
  REFUSED(load("3,1,2\n"), NANET_BAD_FILE, "no header");
  REFUSED(load(header), NANET_BAD_FILE, "no channels");
  REFUSED(load(header + "3,1\n"), NANET_BAD_FILE, ":2: y_mm must be a number");
  REFUSED(load(header + "3,1,5,2,5\n"), NANET_BAD_FILE, "5 values under 3");
  REFUSED(load(header + "3.5,1,2\n"), NANET_BAD_FILE, "3.5 is not a channel");
  REFUSED(load(header + "1.000,1,2\n"), NANET_BAD_FILE, "ambiguous");
  REFUSED(load(header + "3,1,2\n3,1,2\n"), NANET_BAD_FILE, ":3: channel 3 is listed twice");
  REFUSED(load(header + "3,inf,2\n"), NANET_BAD_FILE, "x_mm must be a number");
  REFUSED(load(header + "3,1e9,2\n"), NANET_BAD_FILE, "outside the card's range");
  REFUSED(nanet_load_geometry_file(device, "absent.csv"), NANET_BAD_FILE, "absent.csv: No such file");
  REFUSED(nanet_load_geometry_file(device, "."), NANET_BAD_FILE, "directory");
  REFUSED(load(std::string(5 << 20, '\n')), NANET_BAD_FILE, "4 MiB");
  CHECK_EQ(tube(3), 0x9FF80006);
}

TEST_CASE_FIXTURE(WithTables, "a damaged geometry file is loaded whole or not at all") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  const std::string alphabet("0123456789,;.\"#+-e \r\n\0\xFF", 23);
  std::map<int, int> outcomes;
  for (int trial = 0; trial < 100; ++trial) {
    std::string content = "channel,x_mm,y_mm\n0,1.5,-2\n17,300,4e1\n2047,-1000.25,0\n";
    for (int change = 0; change <= trial % 3; ++change)
      content.replace(random() % content.size(), random() % 2, random() % 3,
                      alphabet[random() % alphabet.size()]);
    card.writes.clear();
    const int status = load(content);
    ++outcomes[status];
    CHECK_EQ(card.writes.size(), status == NANET_OK ? 2048 : 0);
  }
  CHECK_GT(outcomes[NANET_OK], 10);
  CHECK_EQ(outcomes[NANET_OK] + outcomes[NANET_BAD_FILE], 100);
}

TEST_SUITE_END();
