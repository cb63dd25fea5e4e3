// Plays the world round a card: the far ends of its links, the register bus, and the takers of its
// deliveries.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "card.hpp"
#include "deliveries.hpp"
#include "mac/xgmii_wire.hpp"

namespace nanet {
namespace sim {

constexpr uint64_t kBytesPerCycle = 8;
constexpr size_t kMinFrameBytes = 60;

/// Longer than a jumbo frame takes to cross the card, or an event to cross the ring finder.
constexpr uint64_t kMarginCycles = 8192;
/// How much an unbounded card is fed between two rests.
constexpr uint64_t kBytesBetweenRests = kBytesPerCycle << 16;
/// Far longer than any backlog takes to drain. A card that still delivers then has run wild.
constexpr uint64_t kMaxDrainCycles = 1 << 28;
/// The clock stops this far short of a frame's start, so that another link's frame can start with it.
constexpr uint64_t kLookAheadCycles = 2;

/// `Device` has Card's step(), and says whether it `holds_word(link)` of XGMII that the card has not
/// accepted. If its streams are `kUnbounded`, nothing in it pushes back.
///
/// Cycles count from the first traffic, so setting the card up takes no time.
template <class Device, unsigned Links>
class Driver {
 public:
  Device device;
  Deliveries deliveries;

  uint32_t access(uint32_t address, uint32_t data, bool write) {
    const std::string refusal = "the card refused register address ";
    if (address >> RegisterAddress::width) throw std::runtime_error(refusal + std::to_string(address));
    requests_.write({address, data, write});
    for (uint64_t waited = 0; responses_.empty(); ++waited) {
      if (waited == kMarginCycles) throw std::runtime_error("the register bus does not answer");
      tick();
    }
    const RegisterResponse response = responses_.read();
    if (response.refused) throw std::runtime_error(refusal + std::to_string(address));
    if (write) quiet_ = 0;
    return response.data.to_uint();
  }

  /// The longest time-out that the card is set to. Idle stretches are simulated until it has expired.
  void set_timeout(uint64_t cycles) { timeout_ = cycles; }

  /// An idle stretch is not skipped while the card counts the experiment's clock.
  void set_skipping(bool allowed) { skips_ = allowed; }

  /// The experiment's clock on the TTC pins, and the level of their burst signal from its next falling edge.
  void drive_ttc(bool clock_runs, bool burst) {
    ttc_clock_runs_ = clock_runs;
    ttc_burst_ = burst;
    quiet_ = 0;
  }

  /// Starts a frame when it is due, in byte times, or as soon after as its wire is free. Returns the cycle in
  /// which it will end. The clock does not go back, so give frames in the order in which they start.
  uint64_t send(unsigned link, wire::Bytes frame, uint64_t due, wire::Damage damage) {
    if (Device::kUnbounded && bytes_since_rest_ >= kBytesBetweenRests) rest();
    time_runs_ = true;
    frame.resize(std::max(frame.size(), kMinFrameBytes));
    bytes_since_rest_ += frame.size();

    const uint64_t first_cycle = encoders_[link].send(frame, due, damage) / kBytesPerCycle;
    while (cycle_ + kLookAheadCycles < first_cycle) {
      if (skips_ && at_rest()) {
        skip(first_cycle - kLookAheadCycles - cycle_);
      } else {
        tick();
      }
    }
    quiet_ = 0;
    const uint64_t terminate = encoders_[link].end() - 1;
    return (terminate + kBytesPerCycle - 1) / kBytesPerCycle;
  }

  /// Queues a payload for the card to send.
  void transmit(unsigned link, const uint8_t* payload, size_t size, uint16_t port) {
    for (size_t start = 0; start == 0 || start < size; start += kBeatBytes) {
      const size_t count = std::min<size_t>(size - start, kBeatBytes);
      unsigned long long data = 0;
      for (size_t i = 0; i < count; ++i) data |= static_cast<unsigned long long>(payload[start + i]) << 8 * i;
      to_send_[link].write({data, (1U << count) - 1, start + count == size, port});
    }
    quiet_ = 0;
  }

  void run(uint64_t cycles) {
    time_runs_ = true;
    for (uint64_t i = 0; i < cycles; ++i) tick();
  }

  uint64_t cycle() const { return cycle_; }

  /// Nothing has gone in or come out for longer than any work takes, so at most a time-out is running.
  bool waiting() const { return quiet_ >= kMarginCycles; }
  /// Every time-out has expired too.
  bool at_rest() const { return quiet_ >= timeout_ + kMarginCycles; }

  void flush() {
    time_runs_ = true;
    quiet_ = 0;
    run_until([this] { return at_rest(); }, timeout_ + kMaxDrainCycles);
    if (deliveries.in_mid_record()) throw std::runtime_error("the card stopped in the middle of a delivery");
    if (words_to_send() != 0) throw std::runtime_error("the card stopped taking payloads to send");
  }

 private:
  /// One clock of the card, and of the wires unless time stands still.
  void tick() {
    ++quiet_;
    ++since_event_;
    for (unsigned link = 0; link < Links; ++link) {
      const wire::Word word = time_runs_ ? encoders_[link].next() : wire::kIdleWord;
      if (!is_idle(word)) quiet_ = 0;
      xgmii_in_[link].write({static_cast<unsigned long long>(word.data), word.control});
    }
    const size_t offered = words_to_send();
    device.step(xgmii_in_, xgmii_out_, requests_, responses_, to_send_, raw_, events_, rings_, ttc_pins());
    if (words_to_send() != offered) quiet_ = 0;
    if (time_runs_) ++cycle_;

    for (unsigned link = 0; link < Links; ++link) {
      if (!xgmii_in_[link].empty() || device.holds_word(link)) {
        throw std::runtime_error("the card refused a word of XGMII, but a link cannot be stalled");
      }
      listen(link);
      for (; !raw_[link].empty(); quiet_ = 0) deliveries.add(raw_[link].read(), link);
    }
    for (; !events_.empty(); quiet_ = since_event_ = 0) deliveries.add(events_.read());
    for (; !rings_.empty(); quiet_ = since_event_ = 0) deliveries.add(rings_.read(), cycle_);
  }

  const TtcPins& ttc_pins() {
    const uint32_t phase = cycle_ * ttc::kClocksPerCycle;
    ttc_pins_.clock = ttc_clock_runs_ && phase >> 31;
    if (!ttc_pins_.clock) ttc_pins_.burst = ttc_burst_;
    return ttc_pins_;
  }

  /// Takes what the card puts on a wire, and holds it to the standard.
  void listen(unsigned link) {
    wire::Decoder& decoder = decoders_[link];
    if (xgmii_out_[link].empty()) {
      if (decoder.now() != 0) throw std::runtime_error("the card left out a word of XGMII");
      return;  // the first word is still on its way
    }
    const XgmiiWord sent = xgmii_out_[link].read();
    const wire::Word word = {sent.data.to_uint64(), static_cast<uint8_t>(sent.control.to_uint())};
    decoder.take(word);
    if (!decoder.violations.empty()) throw std::runtime_error("the card sent " + decoder.violations.front());
    if (is_idle(word)) return;
    quiet_ = 0;
    for (const wire::Frame& frame : decoder.frames) {
      if (frame.good) deliveries.add(frame.bytes, link, cycle_);  // the MAC counts those that it gave up
    }
    decoder.frames.clear();
  }

  static bool is_idle(wire::Word word) {
    return word.control == wire::kIdleWord.control && word.data == wire::kIdleWord.data;
  }

  size_t words_to_send() {
    size_t words = 0;
    for (auto& stream : to_send_) words += stream.size();
    return words;
  }

  void skip(uint64_t cycles) {
    for (wire::Encoder& encoder : encoders_) encoder.skip(cycles);
    cycle_ += cycles;
  }

  template <class Condition>
  void run_until(Condition done, uint64_t limit = kMaxDrainCycles) {
    for (uint64_t cycles = 0; !done(); ++cycles) {
      if (cycles > limit) throw std::runtime_error("the card never comes to rest");
      tick();
    }
  }

  /// Lets an overloaded card work off its backlog of events while time stands still, so that memory stays
  /// bounded.
  void rest() {
    for (const wire::Encoder& encoder : encoders_) run_until([&] { return encoder.empty(); });
    time_runs_ = false;
    constexpr uint32_t kPaused = offsetof(nanet_t, clock.paused);
    const uint32_t was_paused = access(kPaused, 0, false);
    access(kPaused, 1, true);
    since_event_ = 0;
    run_until([this] { return since_event_ >= kMarginCycles; });
    access(kPaused, was_paused, true);
    bytes_since_rest_ = 0;
  }

  hls::stream<XgmiiWord> xgmii_in_[Links], xgmii_out_[Links];
  hls::stream<RegisterRequest> requests_;
  hls::stream<RegisterResponse> responses_;
  hls::stream<PayloadBeat> to_send_[Links], raw_[Links];
  hls::stream<EventWord> events_;
  hls::stream<RingEvent> rings_;
  wire::Encoder encoders_[Links];
  wire::Decoder decoders_[Links];

  TtcPins ttc_pins_ = {false, false};
  bool ttc_clock_runs_ = false;
  bool ttc_burst_ = false;
  bool skips_ = true;
  bool time_runs_ = false;
  uint64_t cycle_ = 0;        ///< skipped stretches included
  uint64_t quiet_ = 0;        ///< cycles since anything went in or came out
  uint64_t since_event_ = 0;  ///< cycles since an event or its rings came out
  uint64_t timeout_ = 0;
  uint64_t bytes_since_rest_ = 0;
};

}  // namespace sim
}  // namespace nanet
