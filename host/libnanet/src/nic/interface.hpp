// What Linux knows of a network interface.
#pragma once

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <memory>
#include <vector>

#include "system.hpp"

namespace libnanet::nic {

/// Addresses have their first byte highest, as in the card's registers.
inline std::string spelt_mac(uint64_t mac) {
  std::string all;
  for (int shift = 40; shift >= 0; shift -= 8)
    all += text(all.empty() ? "" : ":", std::hex, mac >> (shift + 4) & 0xF, mac >> shift & 0xF);
  return all;
}

inline std::string spelt_ip(uint32_t ip) {
  return text(ip >> 24, ".", ip >> 16 & 0xFF, ".", ip >> 8 & 0xFF, ".", ip & 0xFF);
}

inline uint64_t mac_at(const uint8_t* bytes) {
  return uint64_t{ntohs(load<uint16_t>(bytes))} << 32 | ntohl(load<uint32_t>(bytes + 2));
}

/// As it is at one moment.
struct Link {
  unsigned flags = 0, type = 0, mtu = 0;
  uint64_t mac = 0;
  std::string kind;  ///< of a virtual interface
  uint64_t missed = 0, too_long = 0, damaged = 0, discarded = 0, other_mac = 0;

  bool is_loopback() const { return (flags & IFF_LOOPBACK) != 0; }
  /// Its senders are on this host.
  bool is_virtual_wire() const { return is_loopback() || kind == "veth"; }
};

struct Address {
  uint32_t ip, netmask;
};

class Interface {
 public:
  explicit Interface(const std::string& name) : name_(name), index_(if_nametoindex(name.c_str())) {
    if (index_ && name.size() < IFNAMSIZ && name.find(':') == name.npos) return;
    std::string others;
    const std::unique_ptr<struct if_nameindex, void (*)(struct if_nameindex*)> all(if_nameindex(),
                                                                                   if_freenameindex);
    for (const auto* each = all.get(); each && each->if_name; ++each)
      others += text(others.empty() ? "" : ", ", each->if_name);
    refuse(NANET_NO_CARD, "there is no network interface '", name, "'; this host has ", others);
  }

  const std::string& name() const { return name_; }
  unsigned index() const { return index_; }

  /// Asked of netlink, because /sys may show another network namespace.
  Link link() const {
    struct {
      nlmsghdr header;
      ifinfomsg link;
    } request = {{sizeof request, RTM_GETLINK, NLM_F_REQUEST, 1, 0}, {}};
    request.link.ifi_index = static_cast<int>(index_);
    std::vector<uint8_t> reply(size_t{1} << 16);
    checked(send(netlink_.get(), &request, sizeof request, 0), "asking netlink");
    checked(recv(netlink_.get(), reply.data(), reply.size(), 0), "asking netlink");
    auto* header = reinterpret_cast<nlmsghdr*>(reply.data());
    if (header->nlmsg_type != RTM_NEWLINK) refuse(NANET_NO_CARD, "the interface ", name_, " has gone");

    auto* message = static_cast<ifinfomsg*>(NLMSG_DATA(header));
    Link link;
    link.flags = message->ifi_flags;
    link.type = message->ifi_type;
    int left = IFLA_PAYLOAD(header);
    for (rtattr* each = IFLA_RTA(message); RTA_OK(each, left); each = RTA_NEXT(each, left)) read(*each, link);
    return link;
  }

  /// Its own IPv4 addresses, or those of every interface but the loopback.
  std::vector<Address> addresses(bool of_host = false) const {
    ifaddrs* first = nullptr;
    checked(getifaddrs(&first), "listing the addresses");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> all(first, freeifaddrs);
    const auto ip_in = [](const sockaddr* address) {
      return ntohl(load<sockaddr_in>(address).sin_addr.s_addr);
    };
    std::vector<Address> found;
    for (const ifaddrs* each = first; each; each = each->ifa_next) {
      const std::string_view label = each->ifa_name;
      const bool own = label.substr(0, label.find(':')) == name_;
      if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
          (own || (of_host && !(each->ifa_flags & IFF_LOOPBACK))))
        found.push_back({ip_in(each->ifa_addr), ip_in(each->ifa_netmask)});
    }
    return found;
  }

  unsigned receive_queues() const {
    ethtool_channels channels = {};
    channels.cmd = ETHTOOL_GCHANNELS;
    ifreq request = {};
    name_.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = reinterpret_cast<char*>(&channels);
    ioctl(new_socket(AF_INET, SOCK_DGRAM).get(), SIOCETHTOOL, &request);  // a driver of one queue may refuse
    return std::max(channels.rx_count + channels.combined_count, 1U);
  }

  /// -1 if it has none.
  int numa_node() const {
    int node = 0;
    return of_device("numa_node") >> node ? node : -1;
  }

  /// Those that this thread may use: on the interface's node, unless it may use none there.
  std::vector<int> cores() const {
    cpu_set_t allowed, near;
    checked(sched_getaffinity(0, sizeof allowed, &allowed), "listing the cores");
    CPU_ZERO(&near);
    std::ifstream list = of_device("local_cpulist");  // such as 0-3,8
    for (int first = 0, last = 0; list >> first; list.ignore()) {
      last = first;
      if (list.peek() == '-') list.ignore() >> last;
      for (int core = first; core <= last && core < CPU_SETSIZE; ++core) CPU_SET(core, &near);
    }
    CPU_AND(&near, &near, &allowed);
    std::vector<int> cores;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, CPU_COUNT(&near) ? &near : &allowed)) cores.push_back(core);
    }
    return cores;
  }

 private:
  static void read(rtattr& attribute, Link& link) {
    auto* value = static_cast<uint8_t*>(RTA_DATA(&attribute));
    const size_t bytes = RTA_PAYLOAD(&attribute);
    if (attribute.rta_type == IFLA_MTU) link.mtu = load<uint32_t>(value);
    if (attribute.rta_type == IFLA_ADDRESS && bytes == 6) link.mac = mac_at(value);
    if (attribute.rta_type == IFLA_LINKINFO && load<rtattr>(value).rta_type == IFLA_INFO_KIND)
      link.kind = reinterpret_cast<const char*>(value + sizeof(rtattr));
    if (attribute.rta_type != IFLA_STATS64) return;
    const auto count = [&](size_t offset) { return offset < bytes ? load<uint64_t>(value + offset) : 0; };
    using Counts = rtnl_link_stats64;
    link.missed = count(offsetof(Counts, rx_missed_errors)) + count(offsetof(Counts, rx_fifo_errors));
    link.too_long = count(offsetof(Counts, rx_length_errors));
    link.damaged = count(offsetof(Counts, rx_crc_errors));
    link.discarded = count(offsetof(Counts, rx_dropped));
    link.other_mac = count(offsetof(Counts, rx_nohandler) + 8);  // rx_otherhost_dropped, since Linux 5.19
  }

  std::ifstream of_device(const char* file) const {
    return std::ifstream(system_root() / "sys/class/net" / name_ / "device" / file);
  }

  std::string name_;
  unsigned index_;
  File netlink_ = new_socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
};

/// UDP's InCsumErrors, of this network namespace.
inline uint64_t bad_udp_checksums() {
  std::ifstream table("/proc/thread-self/net/snmp");
  for (std::string head, row; std::getline(table, head) && std::getline(table, row);) {
    if (head.rfind("Udp: ", 0) != 0) continue;
    std::istringstream names(head), values(row);
    for (std::string name, value; names >> name && values >> value;) {
      if (name == "InCsumErrors") return std::stoull(value);
    }
  }
  return 0;
}

}  // namespace libnanet::nic
