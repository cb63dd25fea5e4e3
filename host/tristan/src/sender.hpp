// Sends generated datagrams over UDP, at a steady rate.
#pragma once

#include <arpa/inet.h>
#include <netinet/udp.h>

#include "generator.hpp"

namespace tristan {

class Sender {
 public:
  Sender(const nanet_tristan_traffic& traffic, uint32_t ip, uint16_t port)
      : generator_(traffic),
        to_{AF_INET, htons(port), {htonl(ip)}, {}},
        train_(std::min<size_t>(kMostInTrain, kTrainBytes / traffic.bytes)) {
    using libnanet::nic::set_option;
    set_option(socket_, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);  // a receiver would not join fragments
    if (!set_option(socket_, SOL_UDP, UDP_SEGMENT, static_cast<int>(traffic.bytes))) train_ = 1;
  }

  /// Linux cuts a train of datagrams apart, which costs far less than a call for each.
  void send(uint64_t count, double rate) {
    using libnanet::nic::kSecond;
    using libnanet::nic::now;
    if (sent_ == 0) start_ = now();
    for (const uint64_t end = sent_ + count; sent_ < end;) {
      const double due = rate > 0 ? static_cast<double>(now() - start_) / kSecond * rate + 1 - sent_ : train_;
      if (due < 1) {
        if (const double pause = (1 - due) / rate * kSecond; pause > kShortestSleepNs)
          libnanet::nic::sleep_for(pause);
        continue;
      }
      const size_t train =
          std::min<double>({due, static_cast<double>(train_), static_cast<double>(end - sent_)});
      for (size_t place = 0; place < train; ++place)
        generator_.write(sent_ + place, &payloads_[place * generator_.bytes()]);
      if (sendto(socket_.get(), payloads_.data(), train * generator_.bytes(), 0,
                 reinterpret_cast<const sockaddr*>(&to_), sizeof to_) >= 0) {
        sent_ += train;
      } else if (errno != EINTR) {
        explain(errno, train);
      }
    }
  }

 private:
  static constexpr size_t kTrainBytes = 65000, kMostInTrain = 64;
  static constexpr double kShortestSleepNs = 100'000;

  void explain(int error, size_t train) {
    if (error == EIO && train > 1) {  // before Linux 6.11, trains need the interface's checksums
      train_ = 1;
      return;
    }
    if (error == EMSGSIZE || error == EINVAL) {
      refuse(NANET_NOT_SENT, "datagrams of ", generator_.bytes(), " bytes need an MTU of ",
             generator_.bytes() + 28, "; raise it with `ip link set dev INTERFACE mtu 9000`");
    }
    refuse(NANET_NOT_SENT, "datagram ", sent_, " cannot be sent: ", os::reason(error));
  }

  Generator generator_;
  sockaddr_in to_;
  size_t train_;
  os::File socket_ = libnanet::nic::new_socket(AF_INET, SOCK_DGRAM);
  std::vector<uint8_t> payloads_ = std::vector<uint8_t>(kTrainBytes);
  uint64_t sent_ = 0, start_ = 0;
};

}  // namespace tristan
