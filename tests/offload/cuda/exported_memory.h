// The stand-in's dma-bufs. The CPU faults on their memory, and a peer's writes reach it only at a flush.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>

namespace stand_in {

[[noreturn]] inline void fail(const char* cause) {
  std::fprintf(stderr, "CUDA's stand-in: %s\n", cause);
  std::abort();
}

struct Allocation {
  size_t bytes;
  bool synchronous;
};

struct Export {
  size_t bytes;
  int file;  ///< a memfd, which is what the peer writes
};

inline std::map<char*, Allocation> allocations;
inline std::map<char*, Export> exports;
inline size_t bytes_copied_from_exports = 0;

/// The entry of either map that holds this place.
template <class Map>
auto holding(Map& map, const void* place) {
  auto found = map.upper_bound(const_cast<char*>(static_cast<const char*>(place)));
  if (found == map.begin()) return map.end();
  --found;
  return place < found->first + found->second.bytes ? found : map.end();
}

inline bool is_exported(const void* place) { return holding(exports, place) != exports.end(); }

class GpuAtWork {
 public:
  GpuAtWork() {
    if (depth_++ == 0) protect(PROT_READ | PROT_WRITE);
  }
  GpuAtWork(const GpuAtWork&) = delete;
  ~GpuAtWork() {
    if (--depth_ == 0) protect(PROT_NONE);
  }

 private:
  static void protect(int access) {
    for (const auto& [start, exported] : exports) mprotect(start, exported.bytes, access);
  }

  static inline unsigned depth_ = 0;
};

inline void flush_exports() {
  const GpuAtWork gpu;
  for (const auto& [start, exported] : exports) {
    if (pread(exported.file, start, exported.bytes, 0) < 0) fail("a dma-buf cannot be read");
  }
}

inline void forget_exports(void* memory) {
  const auto allocation = allocations.extract(static_cast<char*>(memory));
  const GpuAtWork gpu;
  for (auto at = exports.lower_bound(allocation.key());
       at != exports.end() && at->first < allocation.key() + allocation.mapped().bytes;
       at = exports.erase(at))
    close(at->second.file);
}

}  // namespace stand_in

extern "C" __attribute__((used)) inline size_t nanet_stand_in_bytes_copied() {
  return stand_in::bytes_copied_from_exports;
}
