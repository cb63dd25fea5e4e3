// Gathers the card's output words into whole records, laid out as nanet_sim/card.py reads them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "card_registers.hpp"
#include "common/m2egp.hpp"
#include "ring_reco/ring_types.hpp"

namespace nanet {
namespace sim {

/// Little-endian records. Only whole ones are handed out.
class Records {
 public:
  void put(uint64_t value, unsigned bytes) {
    for (unsigned i = 0; i < bytes; ++i) open_.push_back(static_cast<uint8_t>(value >> 8 * i));
  }

  size_t open_bytes() const { return open_.size(); }

  void close() {
    closed_.insert(closed_.end(), open_.begin(), open_.end());
    open_.clear();
  }

  /// Bytes behind their 16-bit size.
  void put_sized(const std::vector<uint8_t>& bytes) {
    put(bytes.size(), 2);
    open_.insert(open_.end(), bytes.begin(), bytes.end());
  }

  /// Those closed since the last call. They stay valid until the next.
  const std::vector<uint8_t>& take() {
    taken_.clear();
    taken_.swap(closed_);
    return taken_;
  }

 private:
  std::vector<uint8_t> open_, closed_, taken_;
};

struct Deliveries {
  Records datagrams;
  Records events;
  Records rings;
  Records frames;                            ///< that the card sent
  std::vector<uint8_t> payloads[kMaxLinks];  ///< of the datagrams that each link is delivering

  void add(const PayloadBeat& beat, unsigned link) {
    uint64_t data = beat.data.to_uint64();
    for (unsigned keep = beat.keep.to_uint(); keep != 0; keep >>= 1, data >>= 8) {
      payloads[link].push_back(static_cast<uint8_t>(data));
    }
    if (!beat.last) return;
    datagrams.put(link, 1);
    datagrams.put(beat.port.to_uint(), 2);
    datagrams.put_sized(payloads[link]);
    datagrams.close();
    payloads[link].clear();
  }

  void add(const std::vector<uint8_t>& frame, unsigned link, uint64_t cycle) {
    frames.put(link, 1);
    frames.put(cycle, 8);
    frames.put_sized(frame);
    frames.close();
  }

  void add(const EventWord& word) {
    events.put(ap_uint<64>(word.data).to_uint64(), 8);
    events.put(ap_uint<64>(word.data >> 64).to_uint64(), 8);
    if (word.last) events.close();
  }

  void add(const RingEvent& event, uint64_t cycle) {
    rings.put(cycle, 8);
    rings.put(event.timestamp.to_uint(), 4);
    rings.put(event.fine.to_uint(), 1);
    rings.put(event.count.to_uint(), 1);
    rings.put(event.flags.to_uint(), 2);
    rings.put(event.cut, 1);
    for (unsigned i = 0; i < kMaxRings && i < event.count; ++i) {
      const Ring& ring = event.rings[i];
      for (const int value :
           {ring.x.to_int(), ring.y.to_int(), ring.r.to_int(), ring.hits.to_int(), ring.quality.to_int()}) {
        rings.put(value, 2);
      }
    }
    rings.close();
  }

  bool in_mid_record() const {
    const auto is_open = [](const std::vector<uint8_t>& payload) { return !payload.empty(); };
    return events.open_bytes() != 0 || std::any_of(std::begin(payloads), std::end(payloads), is_open);
  }
};

}  // namespace sim
}  // namespace nanet
