// The application's side of the PCIe hard IP. Its link and its configuration space are in board_sim/.
#pragma once

#include "avalon_st.hpp"

namespace board {

/// Shows the configuration space a word at a time. Its paths take two clocks, so in a word's first clock
/// each bit, the address's too, may still be the last word's.
class ConfigurationBus {
 public:
  static constexpr unsigned kWords = 16;
  std::array<uint32_t, kWords> words = {};
  unsigned clocks_a_word = 8;
  uint8_t address = 0;
  uint32_t word = 0;

  void tick(std::mt19937& random) {
    if (++clock_ < clocks_a_word) {
      address = settled_address_;
      word = settled_word_;
      return;
    }
    clock_ = 0;
    settled_address_ = (settled_address_ + 1) % kWords;
    settled_word_ = words[settled_address_];
    address ^= (address ^ settled_address_) & random();
    word ^= (word ^ settled_word_) & random();
  }

 private:
  unsigned clock_ = 0;
  uint8_t settled_address_ = 0;
  uint32_t settled_word_ = 0;
};

struct HardIpInputs {
  bool in_reset, rx_ready, rx_mask;
  Beat tx;
  uint8_t errors;
};

struct HardIpOutputs {
  Beat rx;
  bool tx_ready, link_up;
};

class HardIp {
 public:
  bool link_wanted = true;  ///< by the root port: not during a hot reset
  ReceivePort receive;
  TransmitPort transmit;
  ConfigurationBus configuration;

  HardIp(Journal& journal, std::mt19937& random, unsigned beat_dwords)
      : receive(journal, random, beat_dwords),
        transmit(journal, random, beat_dwords),
        journal_(journal),
        random_(random) {}

  bool link_up() const { return trained_ >= kTrainingClocks; }

  /// For PERST#, during which there is no tick.
  void lose_link() { trained_ = 0; }

  HardIpOutputs tick(const HardIpInputs& in) {
    configuration.tick(random_);
    trained_ = link_wanted && !in.in_reset ? trained_ + 1 : 0;
    if (!link_up()) {
      receive.reset();
      transmit.reset();
      return {};
    }
    if (in.errors != 0) journal_.add(Event::kErrorReport, in.errors);
    return {receive.tick(in.rx_ready, in.rx_mask), transmit.tick(in.tx), true};
  }

 private:
  static constexpr uint64_t kTrainingClocks = 256;

  Journal& journal_;
  std::mt19937& random_;
  uint64_t trained_ = 0;
};

}  // namespace board
