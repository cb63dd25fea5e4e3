// Gathers the card's output words into whole records, laid out as nanet_sim/card.py reads them.
#pragma once

#include <cstdint>
#include <vector>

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

  /// The same, behind a header of two 16-bit numbers: a label, and the record's size.
  void close_labelled(unsigned label) {
    std::vector<uint8_t> body;
    body.swap(open_);
    put(label, 2);
    put(body.size(), 2);
    open_.insert(open_.end(), body.begin(), body.end());
    close();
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

  void add(const PayloadBeat& beat) {
    datagrams.put(beat.data.to_uint64(), __builtin_popcount(beat.keep.to_uint()));
    if (beat.last) datagrams.close_labelled(beat.port.to_uint());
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
    for (unsigned i = 0; i < kMaxRings && i < event.count; ++i) {
      const Ring& ring = event.rings[i];
      for (const int value : {ring.x.to_int(), ring.y.to_int(), ring.r.to_int(), ring.hits.to_int()}) {
        rings.put(value, 2);
      }
    }
    rings.close();
  }

  bool in_mid_record() const { return datagrams.open_bytes() != 0 || events.open_bytes() != 0; }
};

}  // namespace sim
}  // namespace nanet
