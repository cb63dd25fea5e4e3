// Sends datagrams to `link_0.stack.destination`, through Linux. It never waits.
#pragma once

#include <linux/errqueue.h>

#include <memory>
#include <mutex>

#include "backend.hpp"
#include "register_file.hpp"

namespace libnanet::nic {

class Transmitter {
 public:
  Transmitter(const Interface& interface, RegisterFile& registers)
      : interface_(interface), registers_(registers) {}

  void send(const nanet_message& message) {
    const std::lock_guard lock(turn_);
    const auto destination = static_cast<uint32_t>(registers_.get(destination_));
    if (destination == 0) {
      no_route_ += 1;
      return;
    }
    const sockaddr_in to = {AF_INET, htons(message.port), {htonl(destination)}, {}};
    const auto failure = [&] {
      const auto* address = reinterpret_cast<const sockaddr*>(&to);
      return sendto(socket().get(), message.payload, message.bytes, MSG_DONTWAIT, address, sizeof to) < 0
                 ? errno
                 : 0;
    };
    int error = failure();
    while (error && take_reports()) error = failure();  // it was an earlier datagram's
    if (error) {
      (error == EAGAIN || error == ENOBUFS ? no_room_ : no_route_) += 1;
      return;
    }
    for (Counter* sent : sent_) *sent += 1;
    for (Counter* bytes : bytes_) *bytes += kHeaderBytes + message.bytes;
  }

  void refresh_counts() {
    const std::lock_guard lock(turn_);
    if (socket_) take_reports();
  }

 private:
  /// If the source port is taken, Linux chooses another.
  const File& socket() {
    const auto port = static_cast<uint16_t>(registers_.get(source_port_));
    if (socket_ && port == port_) return *socket_;
    socket_.reset();
    if (attempt([&] { socket_ = std::make_unique<File>(bound_socket(interface_, port)); }))
      socket_ = std::make_unique<File>(bound_socket(interface_, 0));
    port_ = port;
    set_option(*socket_, SOL_SOCKET, SO_BROADCAST, 1);
    set_option(*socket_, SOL_SOCKET, SO_SNDBUF, 4 << 20);
    set_option(*socket_, IPPROTO_IP, IP_RECVERR, 1);
    return *socket_;
  }

  /// Of datagrams that failed after they were taken. Returns whether there were any.
  bool take_reports() {
    for (bool any = false;; any = true) {
      alignas(cmsghdr) uint8_t report[CMSG_SPACE(sizeof(sock_extended_err) + sizeof(sockaddr_in))];
      msghdr header = {};
      header.msg_control = report;
      header.msg_controllen = sizeof report;
      if (recvmsg(socket_->get(), &header, MSG_ERRQUEUE | MSG_DONTWAIT) < 0) return any;
      unresolved_ += load<sock_extended_err>(CMSG_DATA(CMSG_FIRSTHDR(&header))).ee_errno == EHOSTUNREACH;
    }
  }

  const Interface& interface_;
  RegisterFile& registers_;
  const Field &destination_ = field("link_0.stack.destination"),
              &source_port_ = field("link_0.stack.source_port");
  Counter* sent_[3] = {&registers_.counter("link_0.stack.transmit.datagrams"),
                       &registers_.counter("link_0.stack.transmit.frames"),
                       &registers_.counter("link_0.mac.transmitter.frames")};
  Counter* bytes_[2] = {&registers_.counter("link_0.stack.transmit.bytes"),
                        &registers_.counter("link_0.mac.transmitter.bytes")};
  Counter &no_route_ = registers_.counter("link_0.stack.transmit.dropped.no_route"),
          &unresolved_ = registers_.counter("link_0.stack.transmit.dropped.unresolved"),
          &no_room_ = registers_.counter("nic.transmit.dropped.no_room");
  std::mutex turn_;
  std::unique_ptr<File> socket_;
  uint16_t port_ = 0;
};

}  // namespace libnanet::nic
