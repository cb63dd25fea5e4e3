// Holds an Ethernet frame against the rules of the card's UDP stack, in the same order.
#pragma once

#include "backend.hpp"
#include "checksum.hpp"

namespace libnanet::nic {

struct FrameJudge {
  uint64_t mac = 0;
  std::vector<Address> addresses;
  bool promiscuous = false, ignore_checksums = false;
  /// A sender on this host leaves its checksum to the hardware. Over a virtual wire, nothing finishes it.
  bool virtual_wire = false;
  Strangers* strangers = nullptr;

  /// For a frame that the XDP program has taken for UDP over IPv4. Fills in `packet` if it is good.
  Verdict judge(const uint8_t* frame, size_t bytes, nanet_packet& packet) const {
    if (bytes > kLongestFrame) return kOversize;
    if (bytes < kHeaderBytes) return kTruncated;
    if (const uint64_t to = mac_at(frame); to != mac && to != kBroadcastMac && !promiscuous) {
      strangers->mac.store(to, std::memory_order_relaxed);
      return kOtherMac;
    }
    const uint8_t *ip = frame + kEthernetBytes, *const end = frame + bytes;
    for (int tag = 0; tag < 2 && be16(ip - 2) != kTypeIpv4; ++tag) ip += 4;

    const size_t header_bytes = 4 * (ip[0] & 0xF), ip_bytes = be16(ip + 2);
    if (ip[0] >> 4 != 4 || header_bytes < kIpBytes || ip_bytes < header_bytes) return kIpHeader;
    if (ip_bytes > static_cast<size_t>(end - ip)) return kTruncated;
    if (!ignore_checksums && folded(short_sum(ip, header_bytes)) != 0xFFFF) return kIpChecksum;
    if (const uint32_t to = ntohl(load<uint32_t>(ip + 16)); !takes(to)) {
      strangers->ip.store(to, std::memory_order_relaxed);
      return kOtherIp;
    }
    if (be16(ip + 6) & 0x3FFF) return kFragment;

    const uint8_t* udp = ip + header_bytes;
    if (ip_bytes - header_bytes < kUdpBytes) return kUdpLength;
    const size_t udp_bytes = be16(udp + 4);
    if (udp_bytes < kUdpBytes || udp_bytes > ip_bytes - header_bytes) return kUdpLength;
    if (!ignore_checksums && !checksum_holds(ip, udp, udp_bytes)) return kUdpChecksum;

    packet = {};
    packet.payload = udp + kUdpBytes;
    packet.bytes = udp_bytes - kUdpBytes;
    packet.port = be16(udp + 2);
    packet.source_port = be16(udp);
    packet.source_ip = ntohl(load<uint32_t>(ip + 12));
    return kDatagram;
  }

 private:
  static constexpr uint64_t kBroadcastMac = 0xFFFF'FFFF'FFFF;
  static constexpr uint16_t kTypeIpv4 = 0x0800;

  static uint16_t be16(const uint8_t* bytes) { return ntohs(load<uint16_t>(bytes)); }

  static uint64_t short_sum(const uint8_t* data, size_t bytes) {
    uint64_t sum = 0;
    for (size_t done = 0; done < bytes; done += 4) sum += load<uint32_t>(data + done);
    return sum;
  }

  bool takes(uint32_t ip) const {
    const auto matches = [&](const Address& own) { return ip == own.ip || ip == (own.ip | ~own.netmask); };
    return promiscuous || ip == INADDR_BROADCAST || std::any_of(addresses.begin(), addresses.end(), matches);
  }

  bool checksum_holds(const uint8_t* ip, const uint8_t* udp, size_t udp_bytes) const {
    const auto given = load<uint16_t>(udp + 6);
    if (given == 0) return true;
    const uint64_t pseudo_header = short_sum(ip + 12, 8) + htons(IPPROTO_UDP) + load<uint16_t>(udp + 4);
    return folded(pseudo_header + sum_of(udp, udp_bytes)) == 0xFFFF ||
           (virtual_wire && given == folded(pseudo_header));
  }
};

}  // namespace libnanet::nic
