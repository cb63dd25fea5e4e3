// What a forked child must not keep, or use.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <set>

namespace os {

/// It changes in a forked child, and costs no system call.
inline unsigned process_generation() {
  static std::atomic<unsigned> generation{0};
  static const int once = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  static_cast<void>(once);
  return generation;
}

/// Owns a descriptor whose last close matters, and so closes it in a forked child.
class UnsharedFile {
 public:
  explicit UnsharedFile(int descriptor) : descriptor_(descriptor) {
    static const int once = pthread_atfork([] { turn().lock(); }, [] { turn().unlock(); }, close_in_child);
    static_cast<void>(once);
    const std::lock_guard lock(turn());
    all().insert(descriptor);
  }
  UnsharedFile(const UnsharedFile&) = delete;
  UnsharedFile& operator=(const UnsharedFile&) = delete;
  ~UnsharedFile() {
    const std::lock_guard lock(turn());
    if (generation_ == process_generation() && all().erase(descriptor_)) close(descriptor_);
  }

  int get() const { return descriptor_; }

 private:
  static std::mutex& turn() {
    static std::mutex mutex;
    return mutex;
  }

  static std::set<int>& all() {
    static auto& descriptors = *new std::set<int>;
    return descriptors;
  }

  static void close_in_child() {
    for (const int descriptor : all()) close(descriptor);
    all().clear();
    turn().unlock();
  }

  int descriptor_;
  unsigned generation_ = process_generation();
};

}  // namespace os
