// The AF_XDP back end: the XDP program, and a socket for each receive queue.
#include "backend.hpp"

#ifdef NANET_WITH_XDP
#include <linux/if_packet.h>

#include "forwarder.hpp"
#include "xdp_queue.hpp"
#endif

namespace libnanet::nic {

#ifdef NANET_WITH_XDP
namespace {

class XdpBackend : public Backend {
 public:
  explicit XdpBackend(const Wanted& wanted) : interface_(wanted.interface), link_(interface_.link()) {
    kind = NANET_XDP;
    check_possible();
    const unsigned all = interface_.receive_queues(), first = wanted.first_queue;
    const unsigned count = wanted.queues ? wanted.queues : all - std::min(first, all - 1);
    if (first >= all || count > all - first) {
      refuse(NANET_BAD_ARGUMENT, interface_.name(), " has only the receive queues 0 to ", all - 1,
             "; `ethtool -L ", interface_.name(), "` changes that");
    }
    if (count > NANET_MAX_WORKERS)
      refuse(NANET_BAD_ARGUMENT, "there are ", count, " queues; choose up to ", NANET_MAX_WORKERS,
             " of them");
    for (const uint16_t port : wanted.ports) reserve(port);

    forwarder_ = std::make_unique<Forwarder>(interface_, all, link_.mtu > kLongestInOnePage);
    in_driver = forwarder_->in_driver();
    zero_copy = huge_pages = true;
    const FrameJudge judge = {link_.mac,
                              interface_.addresses(true),
                              wanted.promiscuous,
                              wanted.ignore_checksums,
                              link_.is_virtual_wire(),
                              &wanted.strangers};
    for (unsigned queue = first; queue < first + count; ++queue) add(queue, chunks_for(count), judge);
    if (wanted.promiscuous) open_mac_filter();
    await_carrier();
    for (const uint16_t port : wanted.ports) forwarder_->take(port);
    manner = zero_copy   ? "AF_XDP, with no copy"
             : in_driver ? "AF_XDP, with one copy, because the driver has no zero-copy mode for these frames"
                         : "AF_XDP in Linux's slower generic mode, because the driver refused the program";
  }

  uint64_t unbound() const override { return forwarder_->unbound(); }

 private:
  /// Some drivers keep their own data in a frame's page, and then refuse a program that cannot take parts.
  static constexpr unsigned kLongestInOnePage = 3498;
  static constexpr unsigned kMostFramingBytes = kEthernetBytes + 2 * 4;

  /// 64 MiB a queue, as long as all take no more than 256 MiB.
  static uint32_t chunks_for(unsigned queues) {
    uint32_t chunks = 16384;
    while (chunks > 2048 && chunks * queues > 65536) chunks /= 2;
    return chunks;
  }

  void check_possible() const {
    if (link_.type != ARPHRD_ETHER && !link_.is_loopback())
      refuse(NANET_NO_CARD, "AF_XDP needs Ethernet, which ", interface_.name(), " is not");
    const File probe(socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0));
    if (probe.forbidden()) refuse(NANET_NO_CARD, kNeedsPrivileges);
    if (probe.error()) refuse(NANET_NO_CARD, "this Linux has no AF_XDP: ", reason(probe.error()));
  }

  /// Or Linux might give it to some program's request, whose reply we would then take. It gives none so low.
  void reserve(uint16_t port) {
    if (port >= IPPORT_RESERVED) reserved_.push_back(bound_socket(interface_, port));
  }

  void add(unsigned number, uint32_t chunks, const FrameJudge& judge) {
    auto queue = std::make_unique<XdpQueue>(chunks, interface_.numa_node(), judge);
    const bool in_parts = link_.mtu + kMostFramingBytes > XdpQueue::kMostInChunk;
    const uint16_t flags = (in_parts ? XdpQueue::kBindInParts : 0) | (in_driver ? 0 : XDP_COPY);
    int error = queue->bind(interface_, number, flags);
    // Linux frees a queue some time after its last socket has closed.
    for (const Time end = now() + 2 * kSecond; error == EBUSY && now() < end;) {
      sleep_for(20 * kMillisecond);
      error = queue->bind(interface_, number, flags);
    }
    if (error == ENOBUFS || error == ENOMEM || error == EAGAIN) {
      refuse(NANET_NO_CARD, "AF_XDP cannot lock ", queue->memory().bytes() >> 20,
             " MiB for each queue; raise `ulimit -l`, or give the program CAP_IPC_LOCK");
    }
    if (error == EINVAL && in_parts) {
      refuse(NANET_NO_CARD, "with an MTU of ", link_.mtu,
             ", AF_XDP needs Linux 6.6 or later; or lower it with ", "`ip link set dev ", interface_.name(),
             " mtu ", kLongestInOnePage, "`");
    }
    if (error)
      refuse(NANET_NO_CARD, "AF_XDP cannot have queue ", number, " of ", interface_.name(), ": ",
             reason(error));
    forwarder_->lead(number, queue->descriptor());
    zero_copy = zero_copy && queue->zero_copy();
    huge_pages = huge_pages && queue->memory().in_reserved_pages();
    queue_bytes = queue->memory().bytes();
    queues.push_back(std::move(queue));
  }

  /// Through a socket that receives nothing, so that Linux undoes it however the program ends.
  void open_mac_filter() {
    const packet_mreq request = {static_cast<int>(interface_.index()), PACKET_MR_PROMISC, 0, {}};
    const File& socket = reserved_.emplace_back(new_socket(AF_PACKET, SOCK_RAW));
    if (!set_option(socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, request))
      refuse(NANET_NO_CARD, interface_.name(), " cannot be made promiscuous: ", reason(errno));
  }

  /// Some drivers reset their link to attach a program or a socket.
  void await_carrier() const {
    for (const Time end = now() + 15 * kSecond; !(interface_.link().flags & IFF_RUNNING);
         sleep_for(20 * kMillisecond)) {
      if (now() > end)
        refuse(NANET_NO_CARD, "the link of ", interface_.name(), " did not come back with XDP");
    }
  }

  const Interface& interface_;
  Link link_;
  std::vector<File> reserved_;
  std::unique_ptr<Forwarder> forwarder_;
};

}  // namespace

std::unique_ptr<Backend> open_xdp(const Wanted& wanted) { return std::make_unique<XdpBackend>(wanted); }
#else
std::unique_ptr<Backend> open_xdp(const Wanted& /*wanted*/) {
  refuse(NANET_NO_CARD,
         "libnanet was built without AF_XDP, which needs libxdp, libbpf and clang; on Debian, `apt install "
         "libxdp-dev clang`, and build again");
}
#endif

}  // namespace libnanet::nic
