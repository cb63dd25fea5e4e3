// Plays the world round a card: the wire, the register bus and the takers of its deliveries.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "card.hpp"
#include "deliveries.hpp"

namespace nanet {
namespace sim {

/// Preamble before a frame; FCS and the gap after it.
constexpr uint64_t kPreambleBytes = 8;
constexpr uint64_t kFcsBytes = 4;
constexpr uint64_t kGapBytes = 12;

/// Longer than a jumbo frame takes to cross the card, or an event to cross the ring finder.
constexpr uint64_t kMarginCycles = 8192;
/// How much an unbounded card is fed between two rests.
constexpr uint64_t kBeatsBetweenRests = 1 << 16;
/// Far longer than any backlog takes to drain. A card that still delivers then has run wild.
constexpr uint64_t kMaxDrainCycles = 1 << 28;

/// `Device` has Card's step(), and says whether it `holds_beat()` that the card has not accepted. If its
/// streams are `kUnbounded`, nothing in it pushes back.
template <class Device>
class Driver {
 public:
  Device device;
  Deliveries deliveries;

  uint32_t access(uint32_t address, uint32_t data, bool write) {
    requests_.write({address, data, write});
    for (uint64_t waited = 0; responses_.empty(); ++waited) {
      if (waited == kMarginCycles) throw std::runtime_error("the register bus does not answer");
      tick();
    }
    const RegisterResponse response = responses_.read();
    if (response.refused || address >> RegisterAddress::width) {
      throw std::runtime_error("the card refused register address " + std::to_string(address));
    }
    return response.data.to_uint();
  }

  /// The longest time-out that the card is set to. Idle stretches are simulated until it has expired.
  void set_timeout(uint64_t cycles) { timeout_ = cycles; }

  /// Sends a frame when it is due, in byte times after the first, or as soon after as the wire is free.
  /// Returns the cycle in which it ends.
  uint64_t send(const uint8_t* frame, size_t size, uint64_t due) {
    if (size == 0) throw std::runtime_error("a frame cannot be empty");
    const uint64_t start = std::max(due, wire_free_);
    const uint64_t end = start + kPreambleBytes + size + kFcsBytes;
    wire_free_ = end + kGapBytes;

    const uint64_t first_beat = (start + kPreambleBytes) / kBeatBytes;
    while (cycle_ < first_beat && quiet_ < timeout_ + kMarginCycles) advance();
    cycle_ = std::max(cycle_, first_beat);

    for (size_t sent = 0; sent < size; sent += kBeatBytes) {
      link_.write(beat(frame + sent, size - sent));
      quiet_ = 0;
      advance();
      if (!link_.empty() || device.holds_beat()) {
        throw std::runtime_error("the card refused a beat, but a link cannot be stalled");
      }
      ++beats_since_rest_;
    }
    if (Device::kUnbounded && beats_since_rest_ >= kBeatsBetweenRests) rest();
    return (end + kBeatBytes - 1) / kBeatBytes;
  }

  /// Runs until every time-out has expired and nothing more comes out.
  void flush() {
    drain(timeout_ + kMarginCycles, [this] { advance(); });
    if (deliveries.in_mid_record()) throw std::runtime_error("the card stopped in the middle of a delivery");
  }

 private:
  static Beat beat(const uint8_t* bytes, size_t left) {
    const size_t count = std::min<size_t>(left, kBeatBytes);
    unsigned long long data = 0;
    for (size_t i = 0; i < count; ++i) data |= static_cast<unsigned long long>(bytes[i]) << 8 * i;
    return {data, (1U << count) - 1, count == left, false};
  }

  /// One clock of the card.
  void tick() {
    device.step(link_, requests_, responses_, raw_, events_, rings_);
    const bool delivered = !raw_.empty() || !events_.empty() || !rings_.empty();
    quiet_ = delivered ? 0 : quiet_ + 1;
    while (!raw_.empty()) deliveries.add(raw_.read());
    while (!events_.empty()) deliveries.add(events_.read());
    while (!rings_.empty()) deliveries.add(rings_.read(), cycle_ + 1);
  }

  /// One clock of the card and of the wire.
  void advance() {
    tick();
    ++cycle_;
  }

  template <class Clock>
  void drain(uint64_t quiet_cycles, Clock clock) {
    for (uint64_t cycles = 0; quiet_ < quiet_cycles; ++cycles) {
      if (cycles > kMaxDrainCycles + quiet_cycles) throw std::runtime_error("the card never comes to rest");
      clock();
    }
  }

  /// Lets an overloaded card work off its backlog while time stands still, so that memory stays bounded.
  void rest() {
    constexpr uint32_t kPaused = offsetof(nanet_t, clock.paused);
    const uint32_t was_paused = access(kPaused, 0, false);
    access(kPaused, 1, true);
    drain(kMarginCycles, [this] { tick(); });
    access(kPaused, was_paused, true);
    quiet_ = 0;
    beats_since_rest_ = 0;
  }

  hls::stream<Beat> link_;
  hls::stream<RegisterRequest> requests_;
  hls::stream<RegisterResponse> responses_;
  hls::stream<PayloadBeat> raw_;
  hls::stream<EventWord> events_;
  hls::stream<RingEvent> rings_;

  uint64_t cycle_ = 0;      ///< since the first frame began, skipped stretches included
  uint64_t wire_free_ = 0;  ///< in byte times
  uint64_t quiet_ = 0;      ///< cycles since a word went in or came out
  uint64_t timeout_ = 0;
  uint64_t beats_since_rest_ = 0;
};

}  // namespace sim
}  // namespace nanet
