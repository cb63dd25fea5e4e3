// What a back end gives: queues of datagrams, in batches.
#pragma once

#include <atomic>
#include <set>

#include "interface.hpp"

namespace libnanet::nic {

/// The card's limit, without the FCS.
constexpr size_t kLongestFrame = 9216;
constexpr size_t kEthernetBytes = 14, kIpBytes = 20, kUdpBytes = 8;
constexpr size_t kHeaderBytes = kEthernetBytes + kIpBytes + kUdpBytes;

/// The card's reasons to drop a frame, of those that can apply to UDP for one of its ports.
enum Verdict : uint8_t {
  kOversize,
  kTruncated,
  kOtherMac,
  kIpHeader,
  kIpChecksum,
  kOtherIp,
  kFragment,
  kUdpLength,
  kUdpChecksum,
  kDatagram
};
constexpr const char* kDropNames[kDatagram] = {"oversize",  "truncated",   "other_mac",
                                               "ip_header", "ip_checksum", "other_ip",
                                               "fragment",  "udp_length",  "udp_checksum"};

struct Datagram {
  nanet_packet packet;
  Time time;  ///< when Linux got it, or 0 if it did not say
};

struct Batch {
  static constexpr size_t kMost = 64;

  std::array<Datagram, kMost> datagrams;
  size_t count = 0;
  /// Of all that was taken from the queue.
  uint64_t frames = 0, bytes = 0;
  std::array<uint64_t, kDatagram> dropped = {};
  bool drained = false;  ///< the queue had no more

  void clear() { count = frames = bytes = 0, dropped = {}; }
  Datagram* begin() { return datagrams.data(); }
  Datagram* end() { return datagrams.data() + count; }
};

/// One thread receives from it.
class Queue {
 public:
  virtual ~Queue() = default;
  /// Never waits. The payloads last until `release`.
  virtual void receive(Batch& batch) = 0;
  virtual void release() {}
  /// Readable when there is more.
  virtual int descriptor() const = 0;
  virtual bool half_full() = 0;
  /// Packets that found it full. Any thread may ask.
  virtual uint64_t overflows() const = 0;
};

/// The last destinations that were not ours, to tell the user.
struct Strangers {
  std::atomic<uint64_t> mac{0};
  std::atomic<uint32_t> ip{0};
};

/// What to receive.
struct Wanted {
  const Interface& interface;
  std::set<uint16_t> ports;
  bool promiscuous, ignore_checksums;
  unsigned first_queue, queues;
  Strangers& strangers;
};

class Backend {
 public:
  virtual ~Backend() = default;
  /// Packets that came on a queue that is not among `queues`.
  virtual uint64_t unbound() const { return 0; }

  std::vector<std::unique_ptr<Queue>> queues;
  nanet_backend kind = NANET_SOCKET;
  bool in_driver = false, zero_copy = false, huge_pages = false;
  size_t queue_bytes = 0;
  std::string manner;               ///< in words
  std::vector<std::string> advice;  ///< on what it cannot do
};

/// They refuse with the cause and its remedy.
std::unique_ptr<Backend> open_sockets(const Wanted& wanted);
std::unique_ptr<Backend> open_xdp(const Wanted& wanted);

/// Also keeps Linux from giving the port to another program.
File bound_socket(const Interface& interface, uint16_t port);

}  // namespace libnanet::nic
