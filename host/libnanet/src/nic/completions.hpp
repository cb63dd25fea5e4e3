// The event queue and its interrupt, from the card's side. Any thread may post.
#pragma once

#include <sys/eventfd.h>

#include <atomic>
#include <mutex>

#include "system.hpp"

namespace libnanet::nic {

class Completions {
 public:
  void start(nanet_completion* entries, size_t count, bool interrupts) {
    entries_ = entries;
    count_ = count;
    interrupts_ = interrupts;
    posted_ = 0;
  }

  void post(const nanet_footer& footer) {
    const uint64_t number = posted_++;
    nanet_completion& entry = entries_[number % count_];
    entry.footer = footer;
    entry.routed = entry.written = footer.closed;
    __atomic_store_n(&entry.sequence, static_cast<uint32_t>(number + 1), __ATOMIC_RELEASE);
    ++unannounced_;
  }

  /// Waking the consumer costs as much as copying dozens of packets, so that is done for several at once.
  void announce(uint32_t at_least = 1) {
    if (unannounced_ >= at_least && unannounced_.exchange(0) && interrupts_)
      eventfd_write(interrupt_.get(), 1);
  }

  /// From a thread that cannot go on. The next wait reports it.
  void fail(const std::string& cause) {
    const std::lock_guard lock(turn_);
    if (failure_.empty()) failure_ = cause;
  }

  void wait(Time longest) {
    eventfd_t count = 0;
    if (interrupts_ && wait_for_input(interrupt_.get(), longest)) eventfd_read(interrupt_.get(), &count);
    const std::lock_guard lock(turn_);
    if (!failure_.empty()) refuse(NANET_CARD_FAILED, std::exchange(failure_, {}));
  }

 private:
  nanet_completion* entries_ = nullptr;
  size_t count_ = 0;
  bool interrupts_ = true;
  std::atomic<uint64_t> posted_{0};
  std::atomic<uint32_t> unannounced_{0};
  File interrupt_{checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
  std::mutex turn_;
  std::string failure_;
};

}  // namespace libnanet::nic
