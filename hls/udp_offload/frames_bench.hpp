// For testbenches: builds frames, and says byte by byte what a receiver must make of one.
// It takes no constant and no function from the kernels.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/payload_bench.hpp"
#include "udp_offload/receiver_registers.hpp"

namespace nanet {
namespace bench {

constexpr std::uint64_t kCardMac = 0x024e41000001;
constexpr std::uint32_t kCardIp = 0xc0000201;

inline UdpReceiverSettings card_settings() { return {kCardMac, kCardIp, 0xFFFFFF00, false, false}; }

inline std::uint64_t get(const Bytes& bytes, std::size_t at, std::size_t size) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size; ++i) value = value << 8 | bytes.at(at + i);
  return value;
}

inline void set(Bytes& bytes, std::size_t at, std::size_t size, std::uint64_t value) {
  for (std::size_t i = size; i-- > 0; value >>= 8) bytes.at(at + i) = value;
}

inline void append(Bytes& bytes, std::size_t size, std::uint64_t value) {
  bytes.resize(bytes.size() + size);
  set(bytes, bytes.size() - size, size, value);
}

inline unsigned raw_sum(const Bytes& bytes, std::size_t at, std::size_t size) {
  unsigned sum = 0;
  for (std::size_t i = 0; i < size; ++i) sum += bytes.at(at + i) << (i % 2 == 0 ? 8 : 0);
  return sum;
}

inline unsigned fold(unsigned sum) {
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  return sum;
}

inline unsigned udp_sum(const Bytes& frame, std::size_t ip, std::size_t udp, unsigned length) {
  return fold(raw_sum(frame, ip + 12, 8) + 17 + length + raw_sum(frame, udp, length));
}

/// A frame with one datagram. Left alone, it is a good one for the card.
struct FrameRecipe {
  std::uint64_t mac = kCardMac;
  std::vector<unsigned> tags;  ///< the type of each VLAN tag
  unsigned type = 0x0800;
  unsigned version = 4;
  unsigned id = 0x1234;
  unsigned fragment = 0x4000;  ///< don't fragment
  unsigned protocol = 17;
  std::uint32_t source = 0xc0000264;
  std::uint32_t ip = kCardIp;
  Bytes options;
  unsigned port = 58913;
  Bytes payload = Bytes(30, 0x5A);
  int ip_length_error = 0;
  int udp_length_error = 0;
  bool udp_checksum = true;
  std::size_t padded_size = 60;
  std::uint8_t padding = 0;

  std::size_t ip_start() const { return 14 + 4 * tags.size(); }
  std::size_t udp_start() const { return ip_start() + 20 + options.size(); }
  Datagram datagram() const { return {port, payload}; }

  void set_tags(unsigned count) {
    tags.assign(count, 0x8100);
    if (count > 1) tags.front() = 0x88A8;
  }

  Bytes build() const {
    Bytes frame;
    append(frame, 6, mac);
    append(frame, 6, 0x020000000064);
    for (const unsigned tag : tags) append(frame, 4, tag << 16 | 0x0123);
    append(frame, 2, type);

    append(frame, 2, version << 12 | (5 + options.size() / 4) << 8);
    append(frame, 2, 28 + options.size() + payload.size() + ip_length_error);
    append(frame, 4, id << 16 | fragment);
    append(frame, 4, 64 << 24 | protocol << 16);
    append(frame, 4, source);
    append(frame, 4, ip);
    frame.insert(frame.end(), options.begin(), options.end());
    set(frame, ip_start() + 10, 2, ~fold(raw_sum(frame, ip_start(), 20 + options.size())));

    const unsigned length = 8 + payload.size() + udp_length_error;
    append(frame, 4, 50000U << 16 | port);
    append(frame, 4, length << 16);
    frame.insert(frame.end(), payload.begin(), payload.end());
    if (frame.size() < padded_size) frame.resize(padded_size, padding);
    if (udp_checksum && udp_start() + length <= frame.size()) {
      const unsigned checksum = 0xFFFF - udp_sum(frame, ip_start(), udp_start(), length);
      set(frame, udp_start() + 6, 2, checksum == 0 ? 0xFFFF : checksum);
    }
    return frame;
  }
};

constexpr const char* kDelivered = "delivered";

struct Outcome {
  std::string fate;  ///< kDelivered, or the name of a drop counter
  Datagram datagram = {};
};

inline Outcome expected_outcome(const Bytes& frame, bool bad, const UdpReceiverSettings& settings) {
  if (bad) return {"bad_frame"};
  if (frame.size() > 9216) return {"oversize"};
  if (frame.size() < 42) return {"truncated"};
  const std::uint64_t mac = get(frame, 0, 6);
  if (!settings.promiscuous && mac != settings.mac.to_uint64() && mac != 0xFFFFFFFFFFFF) return {"other_mac"};

  std::size_t ip = 14;
  while (ip < 22 && (get(frame, ip - 2, 2) == 0x8100 || get(frame, ip - 2, 2) == 0x88A8)) ip += 4;
  if (get(frame, ip - 2, 2) != 0x0800) return {"not_ipv4"};

  const std::size_t header = 4 * (frame[ip] & 15);
  const std::size_t total = get(frame, ip + 2, 2);
  if (frame[ip] >> 4 != 4 || header < 20 || total < header) return {"ip_header"};
  if (ip + total > frame.size()) return {"truncated"};
  if (!settings.ignore_checksums && fold(raw_sum(frame, ip, header)) != 0xFFFF) return {"ip_checksum"};
  const std::uint32_t to = get(frame, ip + 16, 4);
  const std::uint32_t own = settings.ip.to_uint();
  const bool broadcast = to == 0xFFFFFFFF || to == (own | ~settings.netmask.to_uint());
  if (!settings.promiscuous && to != own && !broadcast) return {"other_ip"};
  if ((get(frame, ip + 6, 2) & 0x3FFF) != 0) return {"fragment"};
  if (frame[ip + 9] != 17) return {"not_udp"};

  const std::size_t udp = ip + header;
  if (total < header + 8) return {"udp_length"};
  const std::size_t length = get(frame, udp + 4, 2);
  if (length < 8 || length > total - header) return {"udp_length"};
  const bool checked = !settings.ignore_checksums && get(frame, udp + 6, 2) != 0;
  if (checked && udp_sum(frame, ip, udp, length) != 0xFFFF) return {"udp_checksum"};
  const unsigned port = get(frame, udp + 2, 2);
  return {kDelivered, {port, Bytes(frame.begin() + udp + 8, frame.begin() + udp + length)}};
}

/// How many frames met each fate.
inline std::map<std::string, unsigned> fates(const UdpReceiverCounters& counters) {
  const UdpReceiverDrops& dropped = counters.dropped;
  return {
      {kDelivered, counters.datagrams},       {"bad_frame", dropped.bad_frame},
      {"oversize", dropped.oversize},         {"other_mac", dropped.other_mac},
      {"not_ipv4", dropped.not_ipv4},         {"ip_header", dropped.ip_header},
      {"truncated", dropped.truncated},       {"ip_checksum", dropped.ip_checksum},
      {"other_ip", dropped.other_ip},         {"fragment", dropped.fragment},
      {"not_udp", dropped.not_udp},           {"udp_length", dropped.udp_length},
      {"udp_checksum", dropped.udp_checksum},
  };
}

/// A frame as a MAC hands it over. The lanes that are not kept hold junk.
inline void write_frame(hls::stream<Beat>& link, const Bytes& frame, bool bad = false) {
  for (Beat beat : to_beats<Beat>(frame, 0xA5)) {
    beat.bad = bad && beat.last;
    link.write(beat);
  }
}

}  // namespace bench
}  // namespace nanet
