// A back end with its threads, from the first stream's start to the last one's release.
#pragma once

#include "merging.hpp"

namespace libnanet::nic {

class Reception {
 public:
  /// `stages` is null if there is no merge.
  Reception(Parts& parts, const Interface& interface, const nanet_nic_options& options, bool spins,
            Stages* stages, Strangers& strangers)
      : parts_(parts), interface_(interface), link_(interface.link()) {
    check_link(options.least_mtu);
    const RegisterFile& registers = parts.registers;
    const Wanted wanted = {interface,
                           Routes(registers).ports(),
                           registers.get("link_0.stack.promiscuous") != 0,
                           registers.get("link_0.stack.ignore_checksums") != 0,
                           options.first_queue,
                           options.queues,
                           strangers};
    if (wanted.ports.empty())
      refuse(NANET_BAD_STATE,
             "no entry of multistream's table is enabled, so there is no port to receive on");
    choose(static_cast<nanet_backend>(options.backend), wanted);
    if (interface.addresses().empty() && !wanted.promiscuous) {
      backend_->advice.push_back(
          text(interface.name(),
               " has no IPv4 address, so senders cannot find it; give it the one that they send to, with ",
               "`ip address add ADDRESS/24 dev ", interface.name(), "`"));
    }
    counted_ = linux_counts();
    std::fill_n(counted_.begin(), kOfBackend, 0);

    const std::vector<int> cores = interface.cores();
    const size_t share =
        kBacklogBytes / backend_->queues.size() / LargeMemory::kHugePage * LargeMemory::kHugePage;
    const Time pause = std::min<Time>(options.pause_ns, backend_->queue_bytes / kBytesForNanosecond);
    for (const auto& queue : backend_->queues) {
      // From the last down, because Linux does its own chores on the first.
      const Worker::Options own = {cores[cores.size() - 1 - workers_.size() % cores.size()],
                                   interface.numa_node(), stages ? std::max(share, kLeastBacklogBytes) : 0,
                                   spins ? 0 : pause};
      workers_.push_back(std::make_unique<Worker>(parts, workers_, *queue, own));
    }
    for (const auto& worker : workers_) worker->start();
    if (stages) merging_.emplace(parts, *stages, workers_);
  }
  Reception(const Reception&) = delete;
  Reception& operator=(const Reception&) = delete;

  ~Reception() {
    for (const auto& worker : workers_) worker->ask_to_end();
    for (const auto& worker : workers_) worker->join();
    merging_.reset();
    attempt([&] { refresh_counts(); });  // the interface may have gone
  }

  void end_burst_at(Time time, bool input_ends) {
    if (merging_) merging_->end_burst_at(time, input_ends);
  }

  void refresh_counts() {
    const Counts counts = linux_counts();
    for (size_t place = 0; place < counts.size(); ++place) {
      // A driver may begin its counts again.
      *counters_[place] += counts[place] - std::min(counts[place], counted_[place]);
    }
    counted_ = counts;
  }

  const Backend& backend() const { return *backend_; }
  const std::string& why() const { return why_; }

 private:
  static constexpr size_t kBacklogBytes = 256 << 20, kLeastBacklogBytes = 8 << 20;
  /// At 25 Gbit/s, a worker's pause then fills under a quarter of Linux's queue.
  static constexpr size_t kBytesForNanosecond = 13;
  static constexpr size_t kOfBackend = 2;
  using Counts = std::array<uint64_t, 8>;

  void check_link(unsigned least_mtu) const {
    const std::string& name = interface_.name();
    if (!(link_.flags & IFF_UP))
      refuse(NANET_NO_CARD, name, " is down; bring it up with `ip link set dev ", name, " up`");
    if (link_.mtu < least_mtu) {
      refuse(NANET_NO_CARD, name, " has an MTU of ", link_.mtu, ", and the detector's packets need ",
             least_mtu, "; raise it with `ip link set dev ", name, " mtu ", least_mtu, "`");
    }
    // Linux notes a new carrier up to a second late.
    for (const Time end = now() + 2 * kSecond; !(interface_.link().flags & IFF_RUNNING);
         sleep_for(20 * kMillisecond)) {
      if (now() > end)
        refuse(NANET_NO_CARD, name, " has no link; check the cable, and that its other end is up");
    }
  }

  void choose(nanet_backend asked, const Wanted& wanted) {
    std::string not_xdp;
    if (asked == NANET_AUTO && link_.is_loopback()) {
      not_xdp = "AF_XDP gains nothing on the loopback";
    } else if (asked != NANET_SOCKET) {
      try {
        backend_ = open_xdp(wanted);
      } catch (const Error& error) {
        if (asked == NANET_XDP || error.status != NANET_NO_CARD) throw;
        not_xdp = error.what();
      }
    }
    if (backend_ && !backend_->in_driver && link_.is_virtual_wire()) {
      const std::string cause = text(
          "XDP runs in Linux's generic mode, which loses the datagrams that a local sender batches (GSO), ",
          "and counts each batch as one",
          link_.is_loopback() ? "" : "; give both ends of the veth the same MTU");
      if (asked == NANET_XDP) {
        backend_->advice.push_back(cause + "; the socket back end takes them all");
      } else {
        backend_.reset();
        not_xdp = cause;
      }
    }
    if (!backend_) backend_ = open_sockets(wanted);
    why_ = backend_->manner + (not_xdp.empty() ? "" : ", because " + not_xdp);
  }

  Counts linux_counts() const {
    uint64_t overflows = 0;
    for (const auto& queue : backend_->queues) overflows += queue->overflows();
    const Link link = interface_.link();
    return {overflows,    backend_->unbound(), link.missed,    link.too_long,
            link.damaged, link.discarded,      link.other_mac, bad_udp_checksums()};
  }

  Counter* counter(const char* name) { return &parts_.registers.counter("nic.", name); }

  Parts& parts_;
  const Interface& interface_;
  Link link_;
  std::array<Counter*, Counts().size()> counters_ = {
      counter("dropped.kernel_ring"), counter("dropped.unbound_queue"), counter("host.missed"),
      counter("host.too_long"),       counter("host.damaged"),          counter("host.discarded"),
      counter("host.other_mac"),      counter("host.bad_checksums")};
  Counts counted_ = {};
  std::unique_ptr<Backend> backend_;
  std::string why_;
  Workers workers_;
  std::optional<Merging> merging_;
};

}  // namespace libnanet::nic
