// What the counters suggest to someone whose packets do not arrive. The sentences have no counts, so that a
// program can tell a new one from one that it has shown.
#pragma once

#include "backend.hpp"
#include "routes.hpp"

namespace libnanet::nic {

inline std::vector<std::string> advice_on(RegisterFile& registers, const Interface& interface,
                                          const Link& link, const Strangers& strangers, nanet_backend backend,
                                          bool has_waited) {
  const std::string& name = interface.name();
  const auto count = [&](const auto&... parts) { return registers.counter(parts...).get(); };
  const auto dropped = [&](const char* reason) { return count("link_0.stack.receive.dropped.", reason); };
  const std::string own_mac = text(name, " is ", spelt_mac(link.mac));
  const std::string raise_mtu =
      text("its MTU is ", link.mtu, "; raise that with `ip link set dev ", name, " mtu 9000`");
  std::vector<std::string> all;
  const auto say = [&](uint64_t happened, const auto&... parts) {
    if (happened) all.push_back(text(parts...));
  };

  if (has_waited && count("link_0.stack.receive.frames") + count("nic.dropped.unbound_queue") == 0) {
    std::string ports;
    for (const uint16_t port : Routes(registers).ports()) ports += text(ports.empty() ? "" : ", ", port);
    say(true, "nothing has come yet for UDP port(s) ", ports, " of ",
        spelt_ip(registers.get("link_0.stack.ip")), "; ", own_mac,
        ", and drops frames for another MAC address unseen; `tcpdump -eni ", name,
        "` shows what the detector sends",
        backend == NANET_SOCKET ? ", and a firewall may stop it after that" : "");
  }
  say(count("nic.dropped.unbound_queue"),
      "packets came on a receive queue that has no worker; take every queue, or steer the ports to ",
      "those that you take, with `ethtool -N ", name, " flow-type udp4 dst-port PORT action QUEUE`");
  say(count("nic.dropped.kernel_ring"),
      "Linux's queue overflowed before a worker got to it; give the workers cores of their own",
      link.is_loopback()     ? ""
      : backend == NANET_XDP ? ", and spread the senders over more queues"
                             : ", and use the xdp back end");
  say(count("tcl.clop[0].dropped.no_buffer") + count("tcl.clop[1].dropped.no_buffer") +
          count("tcl.clop[2].dropped.no_buffer"),
      "records found no free buffer; give buffers back sooner, or register more or larger ones");
  say(count("nic.dropped.merge_backlog"),
      "the merge or the ring finder fell too far behind; use more threads, or record raw datagrams");
  say(dropped("other_mac"), "packets came for the MAC address ", spelt_mac(strangers.mac), ", but ", own_mac,
      "; correct the sender, or take them with promiscuous");
  say(dropped("other_ip"), "packets came for ", spelt_ip(strangers.ip),
      ", which is not this host's; correct the sender, or `ip address add ", spelt_ip(strangers.ip),
      "/24 dev ", name, "`, or take them with promiscuous");
  say(dropped("ip_checksum") + dropped("udp_checksum"),
      "packets had a wrong checksum; if all of a sender's do, it leaves them to hardware, ",
      "so ignore checksums; otherwise check the sender and the switches on the way");
  say(dropped("fragment"), "datagrams came in fragments, which are not joined; raise the sender's MTU");
  say(dropped("oversize"), "frames had over ", kLongestFrame, " bytes; lower the sender's MTU to 9000");
  say(count("multistream.link[0].dropped.unknown_port"),
      "datagrams came from a sender that is not among the boards' sources");
  say(count("link_0.stack.transmit.dropped.no_route"), "datagrams were not sent, because ", name,
      " has no route to their destination");
  say(count("link_0.stack.transmit.dropped.unresolved"),
      "nobody answered ARP for the destination; if it does not speak ARP, use `ip neighbour add ",
      spelt_ip(registers.get("link_0.stack.destination")), " lladdr MAC dev ", name, "`");
  say(count("nic.host.other_mac") && backend == NANET_SOCKET, "frames came for another MAC address, and ",
      own_mac, "; if they are the detector's, correct the sender");
  say(count("nic.host.bad_checksums") && backend == NANET_SOCKET,
      "Linux dropped UDP datagrams for a wrong checksum; if they are the detector's, check the sender, or "
      "ignore checksums with the xdp back end");
  say(count("nic.host.missed"), name,
      " itself had no room for some frames; enlarge its ring with `ethtool -G ", name, " rx N`");
  say(count("nic.host.damaged"), name, " got damaged frames; check the cable and its transceivers");
  say(count("nic.host.too_long"), name, " dropped frames for their length, and ", raise_mtu);
  say(count("nic.host.discarded") && !link.kind.empty() && link.mtu < 9000 &&
          !count("nic.dropped.kernel_ring"),
      name, " discarded frames, perhaps for their length: ", raise_mtu);
  return all;
}

}  // namespace libnanet::nic
