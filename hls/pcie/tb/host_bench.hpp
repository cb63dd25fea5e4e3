// For testbenches: the hard IP and the host behind it. It shares no field definition with the kernels.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <random>
#include <vector>

#include "common/testbench.hpp"
#include "pcie/ports.hpp"

namespace nanet {
namespace bench {

using Words = std::vector<uint32_t>;

#if NANET_PCIE_GEN3
constexpr bool kGen3 = true;
#else
constexpr bool kGen3 = false;
#endif
constexpr unsigned kBusBits = kGen3 ? 256 : 128;
constexpr unsigned kBeatDwords = kBusBits / 32;
using RxBeat = pcie::RxBeat<kBusBits>;
using TxBeat = pcie::TxBeat<kBusBits>;

constexpr uint32_t kCardId = 0x1A18;
constexpr uint32_t kHostId = 0x00F8;
constexpr uint32_t kJunk = 0xDEADDEAD;

/// What the host's memory holds at an address.
inline uint32_t stored_at(uint64_t address) { return (address * 0x9E3779B97F4A7C15) >> 29; }

struct Tlp {
  Words header;
  Words data;
  int corrupt_quad = -1;  ///< the beat that holds these four dwords is marked
  unsigned clock = 0;     ///< when it left the card, or may reach it

  unsigned kind() const { return header[0] >> 24; }
  unsigned length() const { return header[0] & 0x3FF; }
  bool is_write() const { return (kind() & 0xDF) == 0x40; }
  bool is_read() const { return (kind() & 0xDF) == 0x00; }
  bool is_completion() const { return (kind() & 0x1E) == 0x0A; }
  bool is_non_posted() const { return !is_write() && !is_completion() && (kind() & 0x18) != 0x10; }
  uint64_t address() const { return header.size() == 4 ? uint64_t(header[2]) << 32 | header[3] : header[2]; }
  unsigned tag() const { return header[is_completion() ? 2 : 1] >> 8 & 0xFF; }
  /// The lane, counted over all beats, of the first dword of data.
  size_t data_lane() const { return header.size() + (header.size() % 2 != (header.back() >> 2) % 2); }
};

inline Tlp request(unsigned kind, uint64_t address, unsigned dwords, unsigned enables,
                   const Words& data = {}) {
  Tlp tlp = {{kind << 24 | (dwords & 0x3FF), kHostId << 16 | enables}, data};
  if (address >> 32 != 0) {
    tlp.header[0] |= 1U << 29;
    tlp.header.push_back(address >> 32);
  }
  tlp.header.push_back(address);
  return tlp;
}
inline Tlp read_of(uint64_t address, unsigned dwords = 1) {
  return request(0x00, address, dwords, dwords == 1 ? 0x0F : 0xFF);
}
inline Tlp write_of(uint64_t address, const Words& data) {
  return request(0x40, address, data.size(), data.size() == 1 ? 0x0F : 0xFF, data);
}

/// The completions of a read, cut at multiples of `boundary`.
inline std::vector<Tlp> completions_of(const Tlp& read, unsigned boundary) {
  std::vector<Tlp> parts;
  const uint64_t end = read.address() + 4 * read.length();
  for (uint64_t at = read.address(); at != end;) {
    const uint64_t stop = std::min(end, (at / boundary + 1) * boundary);
    Tlp part = {{0x4A000000 | uint32_t(stop - at) / 4, uint32_t(end - at),
                 (read.header[1] & ~0xFFU) | uint32_t(at & 0x7F)},
                {}};
    for (; at != stop; at += 4) part.data.push_back(stored_at(at));
    parts.push_back(part);
  }
  return parts;
}

inline Tlp refusal_of(const Tlp& read, unsigned status) {
  return {{0x0A000000, status << 13 | 4, read.header[1] & ~0xFFU}, {}};
}

/// Call before() and after() round each step of the block. It checks the hard IP's rules in every clock.
struct Host {
  /// From rx_ready to the block's port: the guide's two clocks, the bridge's register, and three to spare.
  static constexpr unsigned kReadyLatency = 6;
  static constexpr unsigned kUnmaskable = 10;

  bool bus_master = true;
  bool msi_enabled = true;
  uint64_t msi_address = 0xFEE00000;
  uint32_t msi_data = 0x4071;
  unsigned max_payload = 256;
  unsigned max_read = 512;
  unsigned config_clocks = 8;
  bool index_may_be_late = false;  ///< any of its bits, by a clock

  bool answers_reads = true;
  bool shuffles = false;
  unsigned read_latency = 20;
  unsigned boundary = 256;

  hls::stream<RxBeat> rx;
  hls::stream<TxBeat> tx;
  pcie::IpStatus ip = {0, 0, kGen3 ? 0x1083 : 0x1082, 195, 781};
  pcie::IpControl control = {false, false, 0, false};

  std::deque<Tlp> inbound;
  std::vector<Tlp> sent, writes, reads, completions;  ///< by the card: all, and by kind
  std::map<unsigned, unsigned> errors;                ///< pulses, by bit of cpl_err
  unsigned clock = 0;
  unsigned paused_clocks = 0;
  std::mt19937 random;

  void before() {
    const unsigned turn = clock / config_clocks % 16;
    const bool late = index_may_be_late && clock % config_clocks == 0;
    ip.config_index = late ? turn ^ ((turn ^ ip.config_index.to_uint()) & random()) : turn;
    ip.config_word = clock % config_clocks == 3 ? config_word(turn) : uint32_t(random());

    ready_ = ready_ << 1 | control.rx_ready;
    if (!control.rx_mask) masked_requests_ = 0;
    if (beats_.empty()) start_packet();
    if (beats_.empty()) return;
    if ((ready_ >> (kReadyLatency - 1) & 1) == 0) {
      ++paused_clocks;
      return;
    }
    rx.write(beats_.front());
    beats_.pop_front();
  }

  void after(bool tx_was_ready) {
    if (!rx.empty()) FAIL("the block did not take a beat");
    if (tx.empty() && tx_was_ready && !lanes_.empty()) FAIL("a gap in a packet");
    if (!tx.empty()) receive(tx.read());
    if (control.errors != 0) {
      CHECK(clock - last_error_ >= 8);
      last_error_ = clock;
      for (int bit = 0; bit < 7; ++bit) {
        if (control.errors[bit]) ++errors[bit];
      }
    }
    ++clock;
  }

 private:
  static uint32_t size_code(unsigned bytes) { return bytes == 128 ? 0 : 1 + size_code(bytes / 2); }

  uint32_t config_word(unsigned index) const {
    if (index == 0) return (size_code(max_read) << 12 | size_code(max_payload) << 5 | 0x81F) << 16;
    if (index == 3) return (bus_master ? 6 : 2) << 8;
    if (index == 5) return (msi_address & 0xFFF) << 20;
    if (index == 6) return (msi_address >> 32 & 0xFFF) << 20;
    if (index == 9) return msi_address & 0xFFFFF000;
    if (index == 11) return msi_address >> 44 << 12;
    if (index == 13) return 0x80 | msi_enabled;
    return index == 15 ? msi_data << 16 | kCardId >> 3 : ~0U;
  }

  /// Posted requests and completions pass masked reads. Completions of one tag keep their order.
  void start_packet() {
    auto next = std::find_if(inbound.begin(), inbound.end(), [&](const Tlp& tlp) {
      return tlp.clock <= clock && !(tlp.is_non_posted() && masked_requests_ == kUnmaskable);
    });
    if (next == inbound.end()) return;
    if (shuffles && next->is_completion()) {
      const unsigned tag = inbound[random() % inbound.size()].tag();
      const auto other = std::find_if(inbound.begin(), inbound.end(), [&](const Tlp& tlp) {
        return tlp.is_completion() && tlp.tag() == tag;
      });
      if (other != inbound.end()) next = other;
    }
    masked_requests_ += next->is_non_posted();

    Words lanes = next->header;
    if (!next->data.empty()) lanes.resize(next->data_lane(), kJunk);
    lanes.insert(lanes.end(), next->data.begin(), next->data.end());
    lanes.resize((lanes.size() + kBeatDwords - 1) / kBeatDwords * kBeatDwords, kJunk);
    for (size_t at = 0; at < lanes.size(); at += kBeatDwords) {
      const bool corrupt =
          next->corrupt_quad >= 0 && 4U * next->corrupt_quad / kBeatDwords == at / kBeatDwords;
      RxBeat beat = {0, at == 0, at + kBeatDwords == lanes.size(), corrupt};
      for (unsigned i = 0; i < kBeatDwords; ++i) beat.data(32 * i + 31, 32 * i) = lanes[at + i];
      beats_.push_back(beat);
    }
    inbound.erase(next);
  }

  void receive(const TxBeat& beat) {
    REQUIRE(beat.first == lanes_.empty());
    for (unsigned i = 0; i < kBeatDwords - (beat.last ? 2 * beat.empty.to_uint() : 0); ++i) {
      lanes_.push_back(beat.data(32 * i + 31, 32 * i).to_uint());
    }
    if (!beat.last) return;

    Tlp tlp = {Words(lanes_.begin(), lanes_.begin() + 3 + (lanes_[0] >> 29 & 1)), {}, -1, clock};
    const bool has_data = (lanes_[0] >> 30 & 1) != 0;
    const size_t end = has_data ? tlp.data_lane() + tlp.length() : tlp.header.size();
    REQUIRE(lanes_.size() == (end + 1) / 2 * 2);
    if (has_data) tlp.data.assign(lanes_.begin() + tlp.data_lane(), lanes_.begin() + end);
    lanes_.clear();

    CHECK((tlp.header[1] >> 16) == kCardId);
    if (!tlp.is_completion()) check_request(tlp);
    sent.push_back(tlp);
    (tlp.is_write() ? writes : tlp.is_read() ? reads : completions).push_back(tlp);
    if (!tlp.is_read() || !answers_reads) return;
    for (Tlp& part : completions_of(tlp, boundary)) {
      part.clock = clock + read_latency;
      inbound.push_back(part);
    }
  }

  void check_request(const Tlp& tlp) const {
    CHECK((tlp.header[0] & ~0x600003FFU) == 0);
    CHECK((tlp.header.size() == 4) == (tlp.address() >> 32 != 0));
    CHECK((tlp.header[1] & 0xFF) == (tlp.length() == 1 ? 0x0F : 0xFF));
    CHECK(tlp.length() != 0);
    CHECK(4 * tlp.length() <= (tlp.is_write() ? max_payload : max_read));
    CHECK(tlp.address() % 4096 + 4 * tlp.length() <= 4096);
    CHECK(tlp.tag() < 32);
  }

  std::deque<RxBeat> beats_;
  Words lanes_;
  uint32_t ready_ = 0;
  unsigned masked_requests_ = 0;
  unsigned last_error_ = 0;
};

}  // namespace bench
}  // namespace nanet
