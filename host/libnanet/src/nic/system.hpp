// What reception needs of Linux: its clock, threads, sockets and large memory.
#pragma once

#include <linux/mempolicy.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <chrono>
#include <climits>
#include <csignal>
#include <cstring>
#include <thread>

#include "error.hpp"
#include "file.hpp"

namespace libnanet::nic {

using os::File;
using os::reason;

/// Nanoseconds of CLOCK_MONOTONIC, which an XDP program reads too.
using Time = uint64_t;
constexpr Time kNever = UINT64_MAX;
constexpr Time kMicrosecond = 1000, kMillisecond = 1000 * kMicrosecond, kSecond = 1000 * kMillisecond;

inline Time nanoseconds_in(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

inline Time now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time = {};
  clock_gettime(clock, &time);
  return nanoseconds_in(time);
}

/// Records and settings count a card's cycles of 6.4 ns.
constexpr uint64_t cycles_in(Time time) { return time / 32 * 5 + time % 32 * 5 / 32; }
constexpr Time time_of_cycles(uint64_t cycles) { return cycles * 32 / 5; }

inline void sleep_for(Time time) { std::this_thread::sleep_for(std::chrono::nanoseconds(time)); }

inline bool wait_for_input(int descriptor, Time longest) {
  pollfd watched = {descriptor, POLLIN, 0};
  const timespec limit = {static_cast<time_t>(longest / kSecond), static_cast<long>(longest % kSecond)};
  return ppoll(&watched, 1, &limit, nullptr) > 0;
}

/// For a call that has no usual reason to fail.
template <class Result>
Result checked(Result result, const char* what) {
  if (result < 0) refuse(NANET_NO_CARD, what, " failed: ", reason(errno));
  return result;
}

inline File new_socket(int family, int type, int protocol = 0) {
  return File(checked(socket(family, type | SOCK_CLOEXEC, protocol), "making a socket"));
}

template <class Value>
bool set_option(const File& socket, int level, int name, const Value& value) {
  return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

/// What an older kernel does not fill in stays zero.
template <class Value>
Value option(int socket, int level, int name) {
  Value value = {};
  socklen_t bytes = sizeof value;
  getsockopt(socket, level, name, &value, &bytes);
  return value;
}

template <class Value>
Value load(const void* unaligned) {
  Value value;
  std::memcpy(&value, unaligned, sizeof value);
  return value;
}

/// The program's signals stay with its own threads.
template <class Work>
std::thread start_thread(const std::string& name, Work work) {
  struct Blocked {
    sigset_t before = {};
    Blocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const blocked;
  std::thread thread(std::move(work));
  pthread_setname_np(thread.native_handle(), name.c_str());
  return thread;
}

/// In reserved huge pages if there are enough, and else in transparent ones if Linux makes those.
class LargeMemory {
 public:
  static constexpr size_t kHugePage = size_t{2} << 20;

  /// `bytes` is a multiple of kHugePage. `node` is the NUMA node to prefer, or -1.
  LargeMemory(size_t bytes, int node) : bytes_(bytes) {
    reserved_ = map(bytes, MAP_HUGETLB | 21 << MAP_HUGE_SHIFT);
    if (!reserved_ && !map(bytes + kHugePage, 0))
      refuse(NANET_NO_MEMORY, "there is no room for ", bytes, " bytes");
    start_ = mapped_ + -reinterpret_cast<uintptr_t>(mapped_) % kHugePage;
    madvise(start_, bytes, MADV_HUGEPAGE);
    madvise(start_, bytes, MADV_DONTFORK);
    if (node < 0 || node >= LONG_BIT - 1) return;
    const unsigned long nodes = 1UL << node;
    syscall(SYS_mbind, start_, bytes, MPOL_PREFERRED, &nodes, LONG_BIT, 0);
  }
  LargeMemory(const LargeMemory&) = delete;
  LargeMemory& operator=(const LargeMemory&) = delete;
  ~LargeMemory() { munmap(mapped_, mapped_bytes_); }

  uint8_t* start() const { return start_; }
  size_t bytes() const { return bytes_; }
  bool in_reserved_pages() const { return reserved_; }

 private:
  bool map(size_t bytes, int flags) {
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    mapped_ = static_cast<uint8_t*>(start);
    mapped_bytes_ = bytes;
    return start != MAP_FAILED;
  }

  size_t bytes_, mapped_bytes_ = 0;
  uint8_t *mapped_ = nullptr, *start_ = nullptr;
  bool reserved_ = false;
};

}  // namespace libnanet::nic
