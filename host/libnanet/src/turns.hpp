// A lock that threads get in the order of asking, so that one that waits in a loop starves no other.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

namespace libnanet {

class Turns {
 public:
  /// Its holder may take it again.
  void lock() {
    std::unique_lock guard(mutex_);
    if (holder_ != std::this_thread::get_id()) {
      const uint64_t turn = asked_++;
      changed_.wait(guard, [&] { return served_ == turn; });
      holder_ = std::this_thread::get_id();
    }
    ++depth_;
  }

  void unlock() {
    const std::lock_guard guard(mutex_);
    if (--depth_) return;
    holder_ = {};
    ++served_;
    changed_.notify_all();
  }

  /// For the holder: whether it is inside another call of its own.
  bool nested() const { return depth_ > 1; }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t asked_ = 0, served_ = 0;
  std::thread::id holder_;
  unsigned depth_ = 0;
};

}  // namespace libnanet
