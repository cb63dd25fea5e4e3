// libnanet on the real driver, in a guest whose PCI device is the simulated card. `make test-driver` runs it.
#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

#include "../../host/driver/nanet_ioctl.h"
#include "fields.hpp"
#include "guest.hpp"

namespace guest {
namespace {

constexpr size_t kMiB = 1 << 20;
constexpr nanet_clop kSmall = {8, 32768, 20'000, 0, 0, 0, nullptr, 0};
/// So that the card is still writing whenever a test acts.
constexpr nanet_clop kLarge = {48, kMiB, 0, 0, 0, 0, nullptr, 0};

size_t bytes_of(const nanet_clop& clop) {
  size_t bytes = 0;
  OK(nanet_clop_bytes(NANET_RAW, &clop, &bytes));
  return bytes;
}

bool says(const char* part) { return contains(nanet_error(), part); }

/// The generator's: each 8 bytes hold the datagram's number, their own place and the size.
void take_datagrams(const Card& card, uint32_t count) {
  for (uint32_t number = 0; number < count;) {
    nanet_buffer buffer;
    OK(nanet_wait(card, NANET_RAW, kPatienceNs, &buffer));
    REQUIRE(buffer.faults + buffer.dropped == 0);
    for (uint32_t record = 0; record < buffer.records; ++record, ++number) {
      const auto* datagram = reinterpret_cast<const nanet_datagram*>(
          static_cast<const uint8_t*>(buffer.data) + buffer.index[record]);
      std::vector<uint64_t> expected(1024 / 8);
      for (uint64_t n = 0; n < expected.size(); ++n) expected[n] = number | n << 32 | uint64_t{1024} << 48;
      REQUIRE(datagram->bytes == 1024);
      REQUIRE(std::memcmp(datagram + 1, expected.data(), 1024) == 0);
    }
    OK(nanet_give_back(card, &buffer));
  }
}

void check_that_the_card_works() {
  const Card card;
  OK(nanet_register(card, NANET_RAW, &kSmall));
  card.generate(20);
  take_datagrams(card, 20);
  OK(nanet_close(card));
}

/// Returns when its wait fails.
int receive_for_ever(bool into_dma_buf) {
  const Card card;
  std::optional<Udmabuf> memory;
  if (into_dma_buf) {
    const nanet_dma_buf whole = memory.emplace(bytes_of(kLarge)).from(0);
    OK(nanet_register_dma_buf(card, NANET_RAW, &kLarge, &whole));
    memory.reset();  // so that only the driver holds the pages
  } else {
    OK(nanet_register(card, NANET_RAW, &kLarge));
  }
  card.generate(0);
  nanet_buffer buffer;
  while (nanet_wait(card, NANET_RAW, NANET_FOREVER, &buffer) == NANET_OK) {
  }
  return says("has stopped answering") ? 0 : 1;
}

int error_of(int result) { return result < 0 ? errno : 0; }

}  // namespace

TEST_CASE_FIXTURE(Clean, "the example gives the rings that it gives with no guest") {
  const Child example([] {
    dup2(creat("/found.csv", 0600), STDOUT_FILENO);
    return execl("/bin/rings", "rings", "/geometry.csv", nullptr);
  });
  CHECK(example.status() == 0);
  const std::string expected = text_of("/expected.csv");
  CHECK(std::count(expected.begin(), expected.end(), '\n') > 1000);
  CHECK((text_of("/found.csv") == expected));
  CHECK((ask(bench::kTranslated) > 0) == has_iommu());
}

TEST_CASE_FIXTURE(Clean, "data lands in a dma-buf, and nowhere else") {
  size_t offset = 3 * kPage, whole = 4 * kMiB;
  nanet_clop clop = kSmall;
  unsigned flags = 0;
  SUBCASE("of scattered pages") {}
  SUBCASE("of huge pages") {
    flags = MFD_HUGETLB, offset = 2 * kMiB, whole = 6 * kMiB, clop.page_bytes = 2 * kMiB;
  }
  Udmabuf memory(whole, flags);
  const size_t bytes = bytes_of(clop);
  const Card card;
  const nanet_dma_buf part = memory.from(offset);
  OK(nanet_register_dma_buf(card, NANET_RAW, &clop, &part));
  memory.close_descriptor();
  card.generate(150);
  take_datagrams(card, 150);
  OK(nanet_stop(card, NANET_RAW));
  nanet_totals totals;
  OK(nanet_read_totals(card, NANET_RAW, &totals));
  OK(nanet_release(card, NANET_RAW));

  const std::set<uint64_t> lent = memory.physical_pages(offset, bytes);
  size_t inside = 0, outside = 0;
  for (const auto& [page, written] : take_written_pages()) (lent.count(page) ? inside : outside) += written;
  CHECK(inside >= totals.bytes + 150 * sizeof(uint32_t));
  CHECK(outside == (totals.completions + 1) * sizeof(nanet_completion));
  const auto untouched = [](uint8_t byte) { return byte == Udmabuf::kFill; };
  CHECK(std::all_of(memory.start(), memory.start() + offset, untouched));
  CHECK(std::all_of(memory.start() + offset + bytes, memory.start() + whole, untouched));
}

TEST_CASE_FIXTURE(Clean, "the card reads and writes pinned memory, and its interrupts arrive") {
  const auto interrupts = [] {
    const std::string table = text_of("/proc/interrupts");
    return std::stol(table.substr(table.find(':', table.rfind('\n', table.find("nanet-"))) + 1));
  };
  const long before = interrupts();
  const Card card;
  OK(nanet_register(card, NANET_RAW, nullptr));
  OK(nanet_set(card, "link_0.mac.loopback", 1));
  OK(nanet_set(card, "link_0.stack.destination", UINT32_MAX));
  const std::string text = "there and back";
  const nanet_message message = {text.data(), text.size(), static_cast<uint16_t>(card.port()), 0};
  OK(nanet_send(card, &message, 1, kPatienceNs, nullptr));
  nanet_buffer buffer;
  OK(nanet_wait(card, NANET_RAW, kPatienceNs, &buffer));
  CHECK(std::string(static_cast<const char*>(buffer.data) + sizeof(nanet_datagram), text.size()) == text);
  OK(nanet_close(card));
  CHECK(interrupts() > before);
}

TEST_CASE_FIXTURE(Clean, "a program ends under traffic") {
  for (const bool into_dma_buf : {false, true}) {
    const Child program([&] { return receive_for_ever(into_dma_buf); });
    await_writes(2000);
    kill(program.id(), SIGKILL);
    CHECK(program.status() == 128 + SIGKILL);
    const uint32_t writes = ask(bench::kWrites);
    std::this_thread::sleep_for(500ms);
    CHECK(ask(bench::kWrites) == writes);
    CHECK(pinned_pages() == 0);
  }
  const Child leaves_without_closing([]() -> int {
    const Card card;
    OK(nanet_register(card, NANET_RAW, &kLarge));
    card.generate(0);
    await_writes(2000);
    _exit(0);
  });
  CHECK(leaves_without_closing.status() == 0);

  const Card next;  // the generator is still running, and the card still holds the dead program's addresses
  OK(nanet_register(next, NANET_RAW, &kSmall));
  OK(nanet_close(next));
}

TEST_CASE_FIXTURE(Clean, "a card that will not stop is stopped by the driver") {
  Udmabuf memory(bytes_of(kLarge));
  const Card card;
  const nanet_dma_buf whole = memory.from(0);
  OK(nanet_register_dma_buf(card, NANET_RAW, &kLarge, &whole));
  card.generate(0);
  await_writes(2000);
  tell(bench::kDeaf, 1);
  CHECK(nanet_close(card) == NANET_CARD_FAILED);
  tell(bench::kPowerCycle, 1);
  check_that_the_card_works();
}

TEST_CASE_FIXTURE(Clean, "a forked child can neither use the card nor keep it") {
  const Card card;
  OK(nanet_register(card, NANET_RAW, &kSmall));
  card.generate(20);
  CHECK(Child([&] { return -nanet_close(card); }).status() == -NANET_BAD_HANDLE);
  take_datagrams(card, 20);
  const Child idle([] { return pause(); });
  std::this_thread::sleep_for(100ms);  // for it to return from the fork
  OK(nanet_close(card));
  CHECK_FALSE(is_master());
  OK(nanet_close(Card()));
  kill(idle.id(), SIGKILL);
  CHECK(idle.status() == 128 + SIGKILL);
}

TEST_CASE_FIXTURE(Clean, "the caller's memory serves again after a release, and after a reset") {
  nanet_clop clop = kSmall;
  clop.memory_bytes = bytes_of(clop);
  clop.memory = mmap(nullptr, clop.memory_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const Card card;
  const long pinned = pinned_pages();
  for (const bool resets : {false, true, false}) {
    OK(nanet_register(card, NANET_RAW, &clop));
    OK(nanet_set(card, "link_0.generator.run", 0));
    card.generate(20);
    take_datagrams(card, 20);
    OK(resets ? nanet_reset(card) : nanet_release(card, NANET_RAW));
    CHECK(pinned_pages() == pinned);
  }
  munmap(clop.memory, clop.memory_bytes);
}

TEST_CASE_FIXTURE(Clean, "the card is removed under traffic") {
  bool into_dma_buf = true;
  const char* way = "";
  SUBCASE("from its driver") { way = "unbind"; }
  SUBCASE("from the bus") { way = "remove", into_dma_buf = false; }
  SUBCASE("with no warning") { way = "pull"; }
  const Child program([&] { return receive_for_ever(into_dma_buf); });
  await_writes(2000);
  if (way == std::string("pull")) tell(bench::kPulledOut, 1);
  if (way == std::string("remove")) {
    store(std::string(kFunction) + "remove", "1");
  } else {
    store("/sys/bus/pci/drivers/nanet/unbind", kAddress);
  }
  CHECK(pinned_pages() == 0);
  CHECK_FALSE(std::filesystem::exists(kNode));
  CHECK(program.status() == 0);

  store("/sys/bus/pci/rescan", "1");
  tell(bench::kPulledOut, 0);
  store("/sys/bus/pci/drivers_probe", kAddress);
  std::this_thread::sleep_for(400ms);
  CHECK(ask(bench::kBlocked) + ask(bench::kIntoFreePages) == 0);
  tell(bench::kPowerCycle, 1);
  check_that_the_card_works();
}

TEST_CASE_FIXTURE(Clean, "after a removal the owner finds all ones, and can lend nothing") {
  const os::File node(kNode, O_RDWR);
  void* window = mmap(nullptr, 1 << 16, PROT_READ | PROT_WRITE, MAP_SHARED, node.get(), NANET_MMAP_REGISTERS);
  REQUIRE(window != MAP_FAILED);
  const auto* id = static_cast<volatile uint32_t*>(window) + libnanet::field("build.id").address / 4;
  CHECK(uint32_t{*id} == 0x4E614E65);
  store("/sys/bus/pci/drivers/nanet/unbind", kAddress);
  CHECK(uint32_t{*id} == UINT32_MAX);
  uint64_t nanoseconds = UINT64_MAX;
  CHECK(error_of(ioctl(node.get(), NANET_WAIT, &nanoseconds)) == ENODEV);
  nanet_loan loan = {};
  CHECK(error_of(ioctl(node.get(), NANET_PIN, &loan)) == ENODEV);
  store("/sys/bus/pci/drivers_probe", kAddress);
  check_that_the_card_works();  // beside the old owner, who still has the node open
  munmap(window, 1 << 16);
}

TEST_CASE_FIXTURE(Clean, "a bad or tiny dma-buf is refused, and the card goes on") {
  const Udmabuf tiny(kPage), good(bytes_of(kSmall));
  const os::File memfd(memfd_create("plain", 0)), file("/geometry.csv", O_RDWR);
  REQUIRE(ftruncate(memfd.get(), kMiB) == 0);
  const Card card;
  const std::pair<nanet_dma_buf, const char*> wrong[] = {
      {tiny.from(0), "and the dma-buf has 4096"},
      {good.from(kPage), "from offset 4096"},
      {good.from(64), "multiple of 4 KiB"},
      {{good.descriptor(), -kPage, 0}, "and the dma-buf has"},
      {{-1, 0, 0}, "is not open"},
      {{memfd.get(), 0, 0}, "is not a dma-buf"},
      {{file.get(), 0, 0}, "is not a dma-buf"}};
  for (const auto& [dma_buf, cause] : wrong) {
    CHECK(nanet_register_dma_buf(card, NANET_RAW, &kSmall, &dma_buf) == NANET_BAD_ARGUMENT);
    CHECK_MESSAGE(contains(nanet_error(), cause), std::string(nanet_error()));
  }
  const nanet_dma_buf whole = good.from(0);
  OK(nanet_register_dma_buf(card, NANET_RAW, &kSmall, &whole));
  CHECK(nanet_register_dma_buf(card, NANET_EVENTS, &kSmall, &whole) == NANET_BAD_ARGUMENT);
  card.generate(20);
  take_datagrams(card, 20);
}

TEST_CASE_FIXTURE(Clean, "the driver makes its own checks, and undoes half a loan") {
  const Udmabuf tiny(kPage);
  const os::File node(kNode, O_RDWR);
  auto* pages = static_cast<char*>(
      mmap(nullptr, 4 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(pages + 3 * kPage, kPage, PROT_READ) == 0);
  uint64_t addresses[4] = {};
  const auto start = reinterpret_cast<uintptr_t>(pages), list = reinterpret_cast<uintptr_t>(addresses);
  const auto lend = [&](unsigned long request, nanet_loan loan) {
    return error_of(ioctl(node.get(), request, &loan));
  };
  CHECK(lend(NANET_IMPORT, {0, 2 * kPage, list, tiny.descriptor(), 0}) == ERANGE);
  CHECK(lend(NANET_IMPORT, {-kPage, 2 * kPage, list, tiny.descriptor(), 0}) == EINVAL);
  CHECK(lend(NANET_IMPORT, {0, 0, list, tiny.descriptor(), 0}) == EINVAL);
  CHECK(lend(NANET_IMPORT, {0, kPage, 0, tiny.descriptor(), 0}) == EFAULT);
  CHECK(lend(NANET_IMPORT, {0, kPage, list, node.get(), 0}) == EBADF);
  CHECK(lend(NANET_PIN, {start, 4 * kPage, list, -1, 0}) == EFAULT);
  CHECK(lend(NANET_PIN, {start + 8, kPage, list, -1, 0}) == EINVAL);
  CHECK(lend(NANET_PIN, {start, kPage, 0, -1, 0}) == EFAULT);
  CHECK(lend(NANET_PIN, {start, uint64_t{1} << 60, list, -1, 0}) == ENOMEM);
  uint32_t handle = 1;
  CHECK(error_of(ioctl(node.get(), NANET_RELEASE, &handle)) == ENOENT);
  CHECK(mmap(nullptr, 2 << 16, PROT_READ, MAP_SHARED, node.get(), NANET_MMAP_REGISTERS) == MAP_FAILED);
  CHECK(mmap(nullptr, kPage, PROT_READ, MAP_PRIVATE, node.get(), NANET_MMAP_REGISTERS) == MAP_FAILED);
  CHECK(mmap(nullptr, 8 * kMiB, PROT_READ, MAP_SHARED, node.get(), NANET_MMAP_CONTIGUOUS) == MAP_FAILED);
  CHECK(number_in("/proc/self/status", "VmPin:") == 0);
  CHECK_FALSE(is_master());

  CHECK(lend(NANET_PIN, {start, 3 * kPage, list, -1, 0}) == 0);
  CHECK(number_in("/proc/self/status", "VmPin:") == 12);
  CHECK(is_master());
  munmap(pages, 4 * kPage);
}

TEST_CASE_FIXTURE(Clean, "a second opener is told who has the card, and disturbs nothing") {
  const Card card;
  OK(nanet_register(card, NANET_RAW, &kSmall));
  card.generate(100);
  nanet_device* second = nullptr;
  CHECK(nanet_open(kAddress, 0, &second) == NANET_NO_CARD);
  CHECK(contains(nanet_error(), "in use by process " + std::to_string(getpid())));
  const Child other([] { return os::File(kNode, O_RDWR).error(); });
  CHECK(other.status() == EBUSY);
  const Card looking(NANET_INSPECT);  // root may, through sysfs
  CHECK(looking.port() == card.port());
  take_datagrams(card, 100);
}

TEST_CASE_FIXTURE(Clean, "only root and the node's group may open it, within their limit on locked memory") {
  constexpr gid_t kGroup = 77;
  const auto as_user = [](gid_t group, rlim_t limit, const char* refusal) {
    return Child([&] {
             const rlimit locked = {limit, limit};
             if (setrlimit(RLIMIT_MEMLOCK, &locked) || setgroups(0, nullptr) || setgid(group) || setuid(1000))
               return 2;
             nanet_device* card = nullptr;
             const bool works = nanet_open(kAddress, NANET_UNPUBLISHED, &card) == NANET_OK &&
                                nanet_register(card, NANET_RAW, nullptr) == NANET_OK;
             return (refusal ? !works && says(refusal) : works) ? 0 : 1;
           }).status() == 0;
  };
  CHECK(as_user(0, 64 * kMiB, "usermod -aG nanet"));
  REQUIRE(chown(kNode, 0, kGroup) + chmod(kNode, 0660) == 0);  // as the udev rule does
  CHECK(as_user(kGroup + 1, 64 * kMiB, "usermod -aG nanet"));
  CHECK(as_user(kGroup, 6 * kMiB, "RLIMIT_MEMLOCK"));
  CHECK(as_user(kGroup, 64 * kMiB, nullptr));
  CHECK(os::File(kNode, O_RDONLY).error() == EACCES);
  REQUIRE(chown(kNode, 0, 0) + chmod(kNode, 0600) == 0);
}

TEST_CASE_FIXTURE(Clean, "opening it again and again loses no memory") {
  const auto free_kib = [] { return pinned_pages(), number_in("/proc/meminfo", "MemFree:"); };
  store("/proc/sys/vm/percpu_pagelist_high_fraction", "100000");  // or free pages wait uncounted
  check_that_the_card_works();
  const long before = free_kib();
  for (int n = 0; n < 12; ++n) OK(nanet_close(Card()));  // each takes 4.5 MiB
  CHECK(before - free_kib() < 2048);
}

TEST_CASE("the card is listed with nothing in its way") {
  nanet_found found;
  size_t count = 0;
  OK(nanet_find_cards(&found, 1, &count));
  REQUIRE(count == 1);
  CHECK(std::string(found.driver) == "nanet");
  CHECK(std::string(found.obstacle).empty());
}

}  // namespace guest
