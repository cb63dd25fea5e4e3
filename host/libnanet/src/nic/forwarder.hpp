// Loads the XDP program, and attaches it for as long as this object and its process live.
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <optional>

#include "../forks.hpp"
#include "backend.hpp"

namespace libnanet::nic {

constexpr const char* kNeedsPrivileges =
    "AF_XDP needs root, or the capabilities CAP_NET_RAW, CAP_NET_ADMIN, CAP_BPF, CAP_PERFMON and "
    "CAP_IPC_LOCK";

class Forwarder {
 public:
  /// It passes everything until it is told to `take` a port.
  Forwarder(const Interface& interface, unsigned queues, bool frames_in_parts) {
    load(queues, frames_in_parts);
    const auto attach = [&](unsigned mode) {
      bpf_link_create_opts options = {};
      options.sz = sizeof options;
      options.flags = mode;
      return bpf_link_create(bpf_program__fd(program()), static_cast<int>(interface.index()), BPF_XDP,
                             &options);
    };
    int link = attach(XDP_FLAGS_DRV_MODE);
    in_driver_ = link >= 0;
    if (!in_driver_ && link != -EBUSY && link != -EEXIST) link = attach(XDP_FLAGS_SKB_MODE);
    if (link == -EBUSY || link == -EEXIST) {
      refuse(NANET_NO_CARD, interface.name(),
             " has an XDP program already; end the program that attached it, or ",
             "remove it with `ip link set dev ", interface.name(), " xdp off`");
    }
    check(link, "attached, which needs Linux 5.9 or later");
    attachment_.emplace(link);
  }

  bool in_driver() const { return in_driver_; }
  void lead(uint32_t queue, int socket) { put("sockets", queue, socket); }
  void take(uint16_t port) { put("ports", port, uint8_t{1}); }

  uint64_t unbound() const {
    const uint32_t only = 0;
    uint64_t count = 0;
    bpf_map_lookup_elem(map("unbound"), &only, &count);
    return count;
  }

 private:
  static void check(int result, const char* step) {
    if (result == -EPERM || result == -EACCES) refuse(NANET_NO_CARD, kNeedsPrivileges);
    if (result < 0) refuse(NANET_NO_CARD, "the XDP program cannot be ", step, ": ", reason(-result));
  }

  void load(unsigned queues, bool frames_in_parts) {
    static constexpr unsigned char kCompiled[] = {
#include "forwarder.inc"
    };
    // libbpf would print what we explain ourselves.
    const std::shared_ptr<void> quiet(
        nullptr, [before = libbpf_set_print(nullptr)](void*) { libbpf_set_print(before); });
    object_.reset(bpf_object__open_mem(kCompiled, sizeof kCompiled, nullptr));
    check(object_ ? 0 : -errno, "read");
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object_.get(), "sockets"), queues);
    if (frames_in_parts) bpf_program__set_flags(program(), BPF_F_XDP_HAS_FRAGS);
    check(bpf_object__load(object_.get()), "loaded");
  }

  bpf_program* program() const { return bpf_object__next_program(object_.get(), nullptr); }
  int map(const char* name) const { return bpf_object__find_map_fd_by_name(object_.get(), name); }

  template <class Value>
  void put(const char* name, uint32_t key, Value value) {
    check(bpf_map_update_elem(map(name), &key, &value, BPF_ANY), "set up");
  }

  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_{nullptr, bpf_object__close};
  /// A BPF link. Linux detaches the program when its last descriptor closes.
  std::optional<os::UnsharedFile> attachment_;
  bool in_driver_ = false;
};

}  // namespace libnanet::nic
