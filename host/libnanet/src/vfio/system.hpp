// What the VFIO layer needs of the system: failures, and mapped registers.
//
// Nothing in this folder knows what the device is.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

#include "../file.hpp"

namespace vfio {

using os::File;
using os::reason;

/// One line, with the cause and, where there is one, the cure.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream joined;
  joined.imbue(std::locale::classic());
  (joined << ... << parts);
  throw Failure(joined.str());
}

/// For a call that has no usual reason to fail.
inline int checked(int result, const char* what) {
  if (result < 0) fail(what, " failed: ", reason(errno));
  return result;
}

/// Orders this processor's accesses to memory and to registers, as a device sees them.
inline void device_barrier() {
#if defined(__x86_64__) || defined(__i386__)
  asm volatile("" ::: "memory");  // uncached accesses keep their order with cached ones
#elif defined(__aarch64__)
  asm volatile("dmb osh" ::: "memory");  // a thread's fence stops short of devices
#elif defined(__riscv)
  asm volatile("fence iorw, iorw" ::: "memory");
#else
  __sync_synchronize();
#endif
}

/// A mapped BAR of 32-bit registers.
class Registers {
 public:
  Registers(int descriptor, uint64_t offset, size_t bytes)
      : start_(
            mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, static_cast<off_t>(offset))),
        bytes_(bytes),
        error_(start_ == MAP_FAILED ? errno : 0) {}
  Registers(Registers&& other) noexcept
      : start_(std::exchange(other.start_, MAP_FAILED)), bytes_(other.bytes_), error_(other.error_) {}
  ~Registers() {
    if (start_ != MAP_FAILED) munmap(start_, bytes_);
  }

  /// Why it could not be mapped, or 0.
  int error() const { return error_; }

  /// Memory that is read afterwards holds all that the device wrote before it answered.
  uint32_t read(size_t offset) const {
    const uint32_t value = word(offset);
    device_barrier();
    return value;
  }

  /// Earlier accesses to memory come first: a descriptor's stores, and the loads from a buffer given back.
  void write(size_t offset, uint32_t value) const {
    volatile uint32_t& target = word(offset);
    device_barrier();
    target = value;
  }

 private:
  volatile uint32_t& word(size_t offset) const {
    if (offset % 4 || offset >= bytes_) fail("the device has no register at 0x", std::hex, offset);
    return static_cast<volatile uint32_t*>(start_)[offset / 4];
  }

  void* start_;
  size_t bytes_;
  int error_;
};

}  // namespace vfio
