// The two Avalon-ST ports of the Stratix V hard IP, after its user guide (UG-01097_avst).
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <random>

#include "journal.hpp"

namespace board {

/// In a beat: of Gen2's bus, and of Gen3's with one packet a clock.
constexpr unsigned kNarrowDwords = 4, kWideDwords = 8;

struct Beat {
  bool valid, sop, eop;
  uint8_t empty;  ///< how many qwords at the top hold nothing
  std::array<uint32_t, kWideDwords> data;
};

/// Where a TLP lies on the bus, in dwords. A header's dwords have their first byte on top, and the payload's
/// at the bottom. The payload starts in the upper half of a qword if bit 2 of its address is set.
struct Layout {
  using Head = std::array<uint32_t, 4>;
  unsigned beat_dwords, header, first_payload, payload;

  Layout(const Head& head, unsigned dwords_a_beat) : beat_dwords(dwords_a_beat) {
    const bool has_data = (head[0] >> 30 & 1) != 0;
    header = 3 + (head[0] >> 29 & 1);
    payload = has_data ? (head[0] - 1) % 1024 + 1 : 0;
    const bool upper_half = (head[header - 1] & 4) != 0;
    first_payload = !has_data ? header : !upper_half ? 4 : header == 3 ? 3 : 5;
  }

  unsigned dwords() const { return first_payload + payload; }
  unsigned beats() const { return (dwords() + beat_dwords - 1) / beat_dwords; }
  uint8_t empty() const { return (beats() * beat_dwords - dwords()) / 2; }
};

/// A ready in clock n lets a beat pass in clock n + 2.
class ReadyLatency {
 public:
  /// Takes this clock's ready.
  void tick(bool ready) { history_ = history_ << 1 | (ready ? 1 : 0); }
  bool open_now() const { return (history_ & 4) != 0; }
  bool open_next() const { return (history_ & 2) != 0; }

 private:
  unsigned history_ = 0;
};

/// Hands TLPs to the application. Whatever the guide leaves undefined is random.
class ReceivePort {
 public:
  unsigned pause_percent = 0;  ///< of the clocks, also within a packet

  ReceivePort(Journal& journal, std::mt19937& random, unsigned beat_dwords)
      : journal_(journal), random_(random), beat_dwords_(beat_dwords) {}

  void queue(Bytes tlp, uint16_t ticket, Femtoseconds due) {
    waiting_.push_back({std::move(tlp), ticket, due});
  }

  void reset() {
    waiting_.clear();
    dwords_.clear();
    latency_ = {};
  }

  /// Takes this clock's ready and mask, and gives the next clock's beat.
  Beat tick(bool ready, bool mask) {
    if (!mask) past_mask_ = 0;
    latency_.tick(ready);
    const uint32_t noise = random_();
    Beat beat = {false, (noise & 1) != 0, (noise & 2) != 0, static_cast<uint8_t>(noise >> 2 & 3), {}};
    beat.data = {noise, ~noise, noise * 3, noise * 5, noise * 7, noise * 9, noise * 11, noise * 13};
    if (!latency_.open_next() || (noise >> 8) % 100 < pause_percent) return beat;
    const bool starts = dwords_.empty();
    if (starts && !choose(mask)) return beat;

    beat.valid = true;
    beat.sop = starts;
    std::copy_n(dwords_.begin(), beat_dwords_, beat.data.begin());
    dwords_.erase(dwords_.begin(), dwords_.begin() + beat_dwords_);
    beat.eop = dwords_.empty();
    if (beat.eop) beat.empty = empty_;
    return beat;
  }

 private:
  struct Waiting {
    Bytes tlp;
    uint16_t ticket;
    Femtoseconds due;
  };

  /// So many non-posted requests may still come once rx_st_mask is high. Then other packets pass them.
  static constexpr unsigned kRequestsPastMask = 10;

  static bool is_non_posted(const Bytes& tlp) {
    const unsigned type = tlp[0] & 0x1F;
    const bool is_write = type == 0 && (tlp[0] & 0x40) != 0, is_message = type >> 3 == 2;
    return !is_write && !is_message && type >> 1 != 5;
  }

  bool choose(bool mask) {
    const auto next = std::find_if(waiting_.begin(), waiting_.end(), [&](const Waiting& candidate) {
      return past_mask_ < kRequestsPastMask || !is_non_posted(candidate.tlp);
    });
    if (next == waiting_.end() || next->due > journal_.now) return false;
    past_mask_ += mask && is_non_posted(next->tlp) ? 1 : 0;
    lay_out(next->tlp);
    journal_.add(Event::kTlpTaken, next->ticket);
    waiting_.erase(next);
    return true;
  }

  static uint32_t dword_at(const Bytes& tlp, size_t dword) {
    uint32_t value = 0;
    for (size_t byte = 0; byte < 4 && 4 * dword + byte < tlp.size(); ++byte)
      value |= uint32_t{tlp[4 * dword + byte]} << 8 * byte;
    return value;
  }

  void lay_out(const Bytes& tlp) {
    Layout::Head head = {};
    for (unsigned n = 0; n < head.size(); ++n) head[n] = __builtin_bswap32(dword_at(tlp, n));
    const Layout layout(head, beat_dwords_);
    for (unsigned n = 0; n < layout.beats() * beat_dwords_; ++n) dwords_.push_back(random_());
    std::copy_n(head.begin(), layout.header, dwords_.begin());
    for (unsigned n = 0; n < layout.payload; ++n)
      dwords_[layout.first_payload + n] = dword_at(tlp, layout.header + n);
    empty_ = layout.empty();
  }

  Journal& journal_;
  std::mt19937& random_;
  unsigned beat_dwords_;
  std::deque<Waiting> waiting_;
  std::deque<uint32_t> dwords_;  ///< what is left of the TLP in hand
  unsigned past_mask_ = 0;
  uint8_t empty_ = 0;
  ReadyLatency latency_;
};

/// Takes TLPs from the application, holds it to the guide's rules, and pushes back when the link does.
class TransmitPort {
 public:
  unsigned pause_percent = 0;  ///< of the clocks, besides

  TransmitPort(Journal& journal, std::mt19937& random, unsigned beat_dwords)
      : journal_(journal), random_(random), beat_dwords_(beat_dwords) {}

  /// So many bytes of TLPs have left on the link.
  void release(size_t bytes) { held_ -= std::min(held_, bytes); }

  void reset() {
    held_ = 0;
    dwords_.clear();
    latency_ = {};
    ready_ = false;
  }

  /// Takes this clock's beat, and gives the next clock's ready.
  bool tick(const Beat& beat) {
    latency_.tick(ready_);
    if (beat.valid) {
      journal_.require(latency_.open_now(), "tx_st_valid without tx_st_ready two clocks before");
      take(beat);
    } else {
      journal_.require(dwords_.empty() || !latency_.open_now(), "tx_st_valid fell within a TLP");
    }
    ready_ = held_ + 4 * dwords_.size() < kBufferBeats * 4 * beat_dwords_ && random_() % 100 >= pause_percent;
    return ready_;
  }

 private:
  /// Just enough to keep the link full, since the news that a TLP has left comes up to a time step late.
  static constexpr size_t kBufferBeats = 96;

  void take(const Beat& beat) {
    journal_.require(beat.sop == dwords_.empty(), "tx_st_sop is not on a TLP's first beat alone");
    dwords_.insert(dwords_.end(), beat.data.begin(), beat.data.begin() + beat_dwords_);
    const Layout layout({dwords_[0], dwords_[1], dwords_[2], dwords_[3]}, beat_dwords_);
    const bool last = dwords_.size() == layout.beats() * beat_dwords_;
    journal_.require(beat.eop == last, "tx_st_eop disagrees with the TLP's length and address");
    if (!last) return;
    journal_.require(beat.empty % (beat_dwords_ / 2) == layout.empty(),
                     "tx_st_empty disagrees with the TLP's length");

    Bytes tlp;
    const auto put = [&](uint32_t dword) {
      for (unsigned byte = 0; byte < 4; ++byte) tlp.push_back(dword >> 8 * byte & 0xFF);
    };
    for (unsigned n = 0; n < layout.header; ++n) put(__builtin_bswap32(dwords_[n]));
    for (unsigned n = 0; n < layout.payload; ++n) put(dwords_[layout.first_payload + n]);
    journal_.add(Event::kTlpSent, 0, tlp);
    held_ += tlp.size();
    dwords_.clear();
  }

  Journal& journal_;
  std::mt19937& random_;
  unsigned beat_dwords_;
  std::vector<uint32_t> dwords_;  ///< of the TLP in hand
  size_t held_ = 0;
  ReadyLatency latency_;
  bool ready_ = false;
};

}  // namespace board
