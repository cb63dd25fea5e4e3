// libnanet_offload, which has the decoders, the merge and the ring finder of one detector. It is loaded only
// here, because libnanet serves every detector, and raw datagrams need none.
#pragma once

#include <dlfcn.h>

#include <vector>

#include "error.hpp"
#include "nanet_offload.h"

namespace libnanet::nic {

class OffloadLibrary {
 public:
  /// It stays loaded, as the names of its counters must.
  OffloadLibrary(const char* path, uint32_t threads)
      : library_(dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)),
        options_{threads, NANET_TRIPLETS, nullptr} {
    if (!library_) refuse(NANET_BAD_FILE, "libnanet_offload cannot be loaded: ", dlerror());
    check(open_(&options_, &handle_));
  }
  OffloadLibrary(const OffloadLibrary&) = delete;
  OffloadLibrary& operator=(const OffloadLibrary&) = delete;
  ~OffloadLibrary() { close_(handle_); }

  /// As it was when it had been opened.
  void reset() {
    check(close_(handle_));
    check(open_(&options_, &handle_));
  }

  void set(const char* name, int64_t value) { check(set_(handle_, name, value)); }
  int64_t get(const char* name) const { return result<int64_t>(get_, name); }
  void load_geometry(const std::vector<nanet_tube>& tubes) {
    check(load_geometry_(handle_, tubes.data(), tubes.size()));
  }
  void mask(const std::vector<uint32_t>& channels, bool masked) {
    check(mask_(handle_, channels.data(), channels.size(), masked));
  }

  nanet_buffer merge(const nanet_buffer& raw) { return result<nanet_buffer>(merge_, &raw); }
  nanet_buffer idle(uint64_t nanoseconds) { return result<nanet_buffer>(idle_, nanoseconds); }
  nanet_buffer flush() { return result<nanet_buffer>(flush_); }
  nanet_buffer find_rings(const nanet_buffer& events) { return result<nanet_buffer>(find_rings_, &events); }

  std::vector<nanet_counter> counters() const { return list<nanet_counter>(read_counters_); }
  std::vector<nanet_own_register> own_registers() const {
    return list<nanet_own_register>(list_own_registers_);
  }

 private:
  void* find(const char* name) const {
    void* call = library_ ? dlsym(library_, name) : nullptr;
    if (library_ && !call)
      refuse(NANET_BAD_FILE, "that is not this release's libnanet_offload: it has no ", name);
    return call;
  }

  void check(int status) const {
    if (status < 0) refuse(static_cast<nanet_status>(status), error_());
  }

  template <class Result, class Call, class... Arguments>
  Result result(Call call, Arguments... arguments) const {
    Result written = {};
    check(call(handle_, arguments..., &written));
    return written;
  }

  template <class Item, class Call>
  std::vector<Item> list(Call call) const {
    constexpr size_t kMost = 2048;
    std::vector<Item> items(kMost);
    items.resize(std::min(result<size_t>(call, items.data(), kMost), kMost));
    return items;
  }

  void* library_;
  nanet_offload_options options_;
  nanet_offload* handle_ = nullptr;

#define NANET_CALL(name)                                \
  decltype(&nanet_offload_##name) name##_ =             \
      reinterpret_cast<decltype(name##_)>(find("nanet_" \
                                               "offload_" #name))
  NANET_CALL(error);
  NANET_CALL(open);
  NANET_CALL(close);
  NANET_CALL(set);
  NANET_CALL(get);
  NANET_CALL(load_geometry);
  NANET_CALL(mask);
  NANET_CALL(merge);
  NANET_CALL(idle);
  NANET_CALL(flush);
  NANET_CALL(find_rings);
  NANET_CALL(read_counters);
  NANET_CALL(list_own_registers);
#undef NANET_CALL
};

}  // namespace libnanet::nic
