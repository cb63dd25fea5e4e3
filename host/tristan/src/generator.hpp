// Datagrams of random events. As in the DQDK paper, channels and energies are uniform, which is the hardest
// case for the histograms.
#pragma once

#include <algorithm>
#include <vector>

#include "format.hpp"

namespace tristan {

class Generator {
 public:
  explicit Generator(const nanet_tristan_traffic& traffic)
      : detector_(traffic.detector), bytes_(traffic.bytes), key_(mixed(traffic.seed)) {
    if (bytes_ == 0 || bytes_ % sizeof(Event) || bytes_ > NANET_MAX_PAYLOAD_BYTES) {
      refuse(NANET_BAD_ARGUMENT, "a datagram's size is a multiple of ", sizeof(Event), " up to ",
             NANET_MAX_PAYLOAD_BYTES, " bytes, not ", bytes_);
    }
    for (size_t place = 0; place < noise_.size(); ++place)
      noise_[place] = kBaseline + mixed(key_ - place) % 16;
  }

  size_t bytes() const { return bytes_; }

  void write(uint64_t number, uint8_t* payload) const {
    const size_t events = detector_.has_samples() ? 1 : bytes_ / sizeof(Event);
    for (size_t place = 0; place < events; ++place) {
      const Event made = event(number * events + place);
      std::memcpy(payload + place * sizeof made, &made, sizeof made);
    }
    if (!detector_.has_samples()) return;
    if (detector_.mode == NANET_TRISTAN_WAVEFORM) std::memset(payload + 4, 0, kWaveformHeadBytes - 4);
    std::memcpy(payload + detector_.head_bytes(), &noise_[number % (noise_.size() / 2)],
                bytes_ - detector_.head_bytes());
  }

 private:
  static constexpr uint16_t kBaseline = 1000;

  /// The finaliser of SplitMix64.
  static uint64_t mixed(uint64_t value) {
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
    value = (value ^ value >> 27) * 0x94D049BB133111EB;
    return value ^ value >> 31;
  }

  Event event(uint64_t number) const {
    const uint64_t random = mixed(key_ + (number + 1) * 0x9E3779B97F4A7C15);
    return Event::of(number, (random >> 40) * detector_.channels() >> 24, random & 0xFFFFFF,
                     (random >> 24 & 0xFFFF) * detector_.histograms >> 16, 1, number);
  }

  Detector detector_;
  size_t bytes_;
  uint64_t key_;
  std::vector<uint16_t> noise_ = std::vector<uint16_t>(NANET_MAX_PAYLOAD_BYTES);
};

}  // namespace tristan
