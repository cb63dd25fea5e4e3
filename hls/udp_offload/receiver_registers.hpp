// The UDP receiver's settings and counters.
#pragma once

#include "common/types.hpp"
#include "udp_offload/protocols.hpp"

namespace nanet {

struct UdpReceiverSettings {
  MacAddress mac;
  IpAddress ip;
  IpAddress netmask;      ///< gives the subnet's broadcast address; 0 leaves only 255.255.255.255
  bool promiscuous;       ///< take any destination MAC and IP address
  bool ignore_checksums;  ///< of IPv4 and of UDP
};

/// A dropped frame counts under the first reason that applies.
struct UdpReceiverDrops {
  Counter bad_frame;     ///< marked bad by the MAC
  Counter oversize;      ///< over 9216 bytes
  Counter other_mac;     ///< neither for the card nor broadcast
  Counter not_ipv4;      ///< ARP, IPv6, LLC, a third VLAN tag...
  Counter ip_header;     ///< not version 4, or a header under 20 bytes or longer than its packet
  Counter truncated;     ///< shorter than its IP packet; also, before other_mac, any frame under 42 bytes
  Counter ip_checksum;   ///< wrong
  Counter other_ip;      ///< neither for the card nor broadcast
  Counter fragment;      ///< part of a fragmented IP packet
  Counter not_udp;       ///< ICMP, TCP...
  Counter udp_length;    ///< under 8, or more than the IP packet holds
  Counter udp_checksum;  ///< wrong, and not zero
};

/// In every clock, frames equals datagrams plus all of dropped.
struct UdpReceiverCounters {
  Counter frames;
  Counter bytes;  ///< of all frames, without the FCS
  Counter datagrams;
  UdpReceiverDrops dropped;
};

}  // namespace nanet
