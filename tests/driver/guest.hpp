// What the guest's tests use: the bench's registers, udmabuf, traffic, and the kernel's own books.
#pragma once

#include <doctest/doctest.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <thread>
#include <vector>

#include "bench_registers.hpp"
#include "file.hpp"
#include "nanet.h"

#define OK(call) REQUIRE_MESSAGE((call) == NANET_OK, std::string(nanet_error()))

namespace guest {

using namespace std::chrono_literals;

constexpr const char* kAddress = "0000:00:05.0";
constexpr const char* kNode = "/dev/nanet-0000:00:05.0";
constexpr const char* kFunction = "/sys/bus/pci/devices/0000:00:05.0/";
constexpr size_t kPage = 4096;
constexpr uint64_t kPatienceNs = 20'000'000'000;

inline std::string text_of(const std::string& path) {
  std::ostringstream whole;
  whole << std::ifstream(path).rdbuf();
  return whole.str();
}

inline void store(const std::string& path, const std::string& text) {
  REQUIRE((std::ofstream(path) << text).flush().good());
}

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != text.npos;
}

/// The number after a name, in a file such as /proc/vmstat.
inline long number_in(const std::string& path, const std::string& name) {
  const std::string text = text_of(path);
  REQUIRE(contains(text, name));
  return std::stol(text.substr(text.find(name) + name.size()));
}

inline bool has_iommu() { return std::filesystem::exists(std::string(kFunction) + "iommu_group"); }

inline uint32_t ask(uint32_t address) {
  uint32_t word = 0;
  const os::File config(std::string(kFunction) + "config", O_RDONLY);
  REQUIRE(pread(config.get(), &word, sizeof word, address) == sizeof word);
  return word;
}

inline void tell(bench::Register address, uint32_t word) {
  const os::File config(std::string(kFunction) + "config", O_WRONLY);
  REQUIRE(pwrite(config.get(), &word, sizeof word, address) == sizeof word);
}

inline bool is_master() { return ask(4) & 4; }

/// The bytes that the card has written to each physical page.
inline std::map<uint64_t, size_t> take_written_pages() {
  std::map<uint64_t, size_t> pages;
  while (const uint32_t page = ask(bench::kNextPage)) pages[page] = ask(bench::kPageBytes);
  return pages;
}

inline void await_writes(uint32_t more) {
  const uint32_t enough = ask(bench::kWrites) + more;
  for (int tries = 0; ask(bench::kWrites) < enough; ++tries) {
    REQUIRE(tries < 1000);
    std::this_thread::sleep_for(20ms);
  }
}

/// A memfd's pages, exported by udmabuf.
class Udmabuf {
 public:
  static constexpr uint8_t kFill = 0x5C;

  explicit Udmabuf(size_t bytes, unsigned flags = 0)
      : memory_(memfd_create("clop", MFD_ALLOW_SEALING | flags)), bytes_(bytes) {
    REQUIRE(ftruncate(memory_.get(), static_cast<off_t>(bytes)) == 0);
    REQUIRE(fcntl(memory_.get(), F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    start_ =
        static_cast<uint8_t*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0));
    REQUIRE(start_ != MAP_FAILED);
    std::memset(start_, kFill, bytes);
    udmabuf_create request = {static_cast<uint32_t>(memory_.get()), UDMABUF_FLAGS_CLOEXEC, 0, bytes};
    exported_.emplace(ioctl(os::File("/dev/udmabuf", O_RDWR).get(), UDMABUF_CREATE, &request));
    REQUIRE(exported_->error() == 0);
  }
  Udmabuf(const Udmabuf&) = delete;
  ~Udmabuf() { munmap(start_, bytes_); }

  int descriptor() const { return exported_ ? exported_->get() : -1; }
  void close_descriptor() { exported_.reset(); }
  uint8_t* start() const { return start_; }
  nanet_dma_buf from(uint64_t offset) const {
    return {descriptor(), offset, reinterpret_cast<uintptr_t>(start_ + offset)};
  }

  std::set<uint64_t> physical_pages(size_t offset, size_t bytes) const {
    const os::File map("/proc/self/pagemap", O_RDONLY);
    std::set<uint64_t> pages;
    for (size_t at = offset; at < offset + bytes; at += kPage) {
      uint64_t entry = 0;
      const auto place = static_cast<off_t>(reinterpret_cast<uintptr_t>(start_ + at) / kPage * sizeof entry);
      REQUIRE(pread(map.get(), &entry, sizeof entry, place) == sizeof entry);
      pages.insert(entry % (uint64_t{1} << 55));
    }
    return pages;
  }

 private:
  os::File memory_;
  std::optional<os::File> exported_;
  size_t bytes_;
  uint8_t* start_;
};

class Card {
 public:
  explicit Card(unsigned flags = 0) { OK(nanet_open(kAddress, flags | NANET_UNPUBLISHED, &device_)); }
  Card(const Card&) = delete;
  ~Card() { nanet_close(device_); }
  operator nanet_device*() const { return device_; }  // NOLINT(google-explicit-constructor)

  /// The link's own generator, back into the card. It never ends if `datagrams` is 0.
  void generate(int64_t datagrams, int64_t bytes = 1024) const {
    const std::pair<const char*, int64_t> settings[] = {{"link_0.mac.loopback", 1},
                                                        {"link_0.stack.destination", UINT32_MAX},
                                                        {"link_0.generator.port", port()},
                                                        {"link_0.generator.size", bytes},
                                                        {"link_0.generator.count", datagrams},
                                                        {"link_0.generator.run", 1}};
    for (const auto& [name, value] : settings) OK(nanet_set(device_, name, value));
  }

  int64_t port() const {
    int64_t port = 0;
    OK(nanet_get(device_, "multistream.table_0.port", &port));
    return port;
  }

 private:
  nanet_device* device_ = nullptr;
};

/// A process that has run `work`, or is still at it.
class Child {
 public:
  template <class Work>
  explicit Child(const Work& work) : process_(fork()) {
    if (process_ != 0) return;
    try {
      _exit(work());
    } catch (...) {
      _exit(100);
    }
  }

  pid_t id() const { return process_; }

  /// As a shell gives it.
  int status() const {
    int status = 0;
    waitpid(process_, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

 private:
  pid_t process_;
};

/// Each test starts on a fresh card, and must leave nothing behind.
struct Clean {
  Clean() { tell(bench::kPowerCycle, 1); }
  Clean(const Clean&) = delete;
  ~Clean() {
    std::this_thread::sleep_for(400ms);  // for writes that were left on their way
    CHECK(ask(bench::kBlocked) == 0);
    CHECK(ask(bench::kIntoFreePages) == 0);
    CHECK_FALSE(is_master());
    CHECK(pinned_pages() == 0);
    CHECK(contains(text_of("/sys/kernel/debug/dma_buf/bufinfo"), "Total 0 objects"));
    CHECK(text_of("/sys/module/nanet/refcnt") == "0\n");
  }

  static long pinned_pages() {
    store("/proc/sys/vm/stat_refresh", "1");
    return number_in("/proc/vmstat", "nr_foll_pin_acquired") -
           number_in("/proc/vmstat", "nr_foll_pin_released");
  }
};

}  // namespace guest
