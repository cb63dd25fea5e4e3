// The back end that needs no privileges: a UDP socket for each port, read with recvmmsg.
#include <linux/sock_diag.h>

#include "backend.hpp"

namespace libnanet::nic {
namespace {

/// Linux doubles it, for its own overheads.
constexpr int kWantedBufferBytes = 32 << 20;

class SocketQueue : public Queue {
 public:
  SocketQueue(const Interface& interface, uint16_t port)
      : socket_(bound_socket(interface, port)), port_(port) {
    if (!set_option(socket_, SOL_SOCKET, SO_RCVBUFFORCE, kWantedBufferBytes))
      set_option(socket_, SOL_SOCKET, SO_RCVBUF, kWantedBufferBytes);
    set_option(socket_, SOL_SOCKET, SO_TIMESTAMPNS, 1);
    for (size_t place = 0; place < Batch::kMost; ++place) {
      slots_[place].room = {slots_[place].payload, sizeof slots_[place].payload};
      arm(place);
    }
  }

  void receive(Batch& batch) override {
    const int taken =
        recvmmsg(socket_.get(), messages_.data(), Batch::kMost, MSG_DONTWAIT | MSG_TRUNC, nullptr);
    if (taken < 0 && errno != EAGAIN && errno != EINTR) checked(taken, "recvmmsg");
    batch.drained = taken < static_cast<int>(Batch::kMost);
    const Time to_monotonic = taken > 0 ? now() - now(CLOCK_REALTIME) : 0;
    for (int place = 0; place < taken; ++place) {
      const Slot& slot = slots_[place];
      const uint32_t bytes = messages_[place].msg_len;
      ++batch.frames;
      batch.bytes += kHeaderBytes + bytes;
      if (bytes > sizeof slot.payload) {
        ++batch.dropped[kOversize];
      } else {
        Datagram& datagram = batch.datagrams[batch.count++] = {};
        datagram.packet.payload = slot.payload;
        datagram.packet.bytes = bytes;
        datagram.packet.port = port_;
        datagram.packet.source_port = ntohs(slot.source.sin_port);
        datagram.packet.source_ip = ntohl(slot.source.sin_addr.s_addr);
        if (cmsghdr* stamp = CMSG_FIRSTHDR(&messages_[place].msg_hdr))
          datagram.time = nanoseconds_in(load<timespec>(CMSG_DATA(stamp))) + to_monotonic;
      }
      arm(place);
    }
  }

  int descriptor() const override { return socket_.get(); }
  bool half_full() override { return about(SK_MEMINFO_RMEM_ALLOC) > buffer_bytes() / 2; }
  uint64_t overflows() const override { return about(SK_MEMINFO_DROPS); }
  size_t buffer_bytes() const { return about(SK_MEMINFO_RCVBUF); }

 private:
  struct Slot {
    alignas(64) uint8_t payload[kLongestFrame - kHeaderBytes];
    alignas(cmsghdr) uint8_t stamp[CMSG_SPACE(sizeof(timespec))];
    sockaddr_in source;
    iovec room;
  };

  void arm(size_t place) {
    Slot& slot = slots_[place];
    msghdr& header = messages_[place].msg_hdr;
    header.msg_name = &slot.source;
    header.msg_namelen = sizeof slot.source;
    header.msg_iov = &slot.room;
    header.msg_iovlen = 1;
    header.msg_control = slot.stamp;
    header.msg_controllen = sizeof slot.stamp;
  }

  uint32_t about(size_t what) const {
    return option<std::array<uint32_t, SK_MEMINFO_VARS>>(socket_.get(), SOL_SOCKET, SO_MEMINFO)[what];
  }

  File socket_;
  uint16_t port_;
  std::array<Slot, Batch::kMost> slots_ = {};
  std::array<mmsghdr, Batch::kMost> messages_ = {};
};

}  // namespace

File bound_socket(const Interface& interface, uint16_t port) {
  File socket = new_socket(AF_INET, SOCK_DGRAM);
  const std::string& name = interface.name();
  if (setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, name.c_str(), name.size()))
    refuse(NANET_NO_CARD, "a socket cannot be bound to ", name, ": ", reason(errno),
           "; before Linux 5.7 that needs root");
  const sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_ANY)}, {}};
  if (bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return socket;
  if (errno == EADDRINUSE) {
    refuse(NANET_BAD_STATE, "another program has UDP port ", port, "; `ss -ulpn sport = ", port,
           "` names it");
  }
  refuse(NANET_NO_CARD, "UDP port ", port, " cannot be opened: ", reason(errno),
         errno == EACCES ? "; a port below 1024 needs CAP_NET_BIND_SERVICE" : "");
}

std::unique_ptr<Backend> open_sockets(const Wanted& wanted) {
  auto backend = std::make_unique<Backend>();
  for (const uint16_t port : wanted.ports) {
    auto queue = std::make_unique<SocketQueue>(wanted.interface, port);
    backend->queue_bytes = queue->buffer_bytes();
    backend->queues.push_back(std::move(queue));
  }
  backend->manner = "sockets";
  if (backend->queue_bytes < size_t{2} * kWantedBufferBytes) {
    backend->advice.push_back(text("Linux limits each socket to ", backend->queue_bytes >> 10,
                                   " KiB, which a short stall can fill; raise that with `sysctl "
                                   "net.core.rmem_max=",
                                   kWantedBufferBytes, "`"));
  }
  if (wanted.promiscuous)
    backend->advice.emplace_back(
        "sockets get only what is for this host; promiscuous needs the xdp back end");
  if (wanted.ignore_checksums)
    backend->advice.emplace_back("Linux checks checksums for sockets; ignoring them needs the xdp back end");
  return backend;
}

}  // namespace libnanet::nic
