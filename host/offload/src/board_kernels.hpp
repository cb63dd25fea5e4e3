// One board's decoder and any time sorter, as the card's own C++. kernels/board_kernels.cpp has them.
#pragma once

#include <cstddef>
#include <memory>

#include "board_counters.hpp"
#include "word.hpp"

namespace offload {

class BoardKernels {
 public:
  enum class Output { kNothing, kWord, kEndOfBurst };

  explicit BoardKernels(unsigned board);
  ~BoardKernels();

  /// The decoder then gets a beat of it in each cycle.
  void feed(const uint8_t* payload, unsigned bytes, uint16_t port, uint8_t sender);
  void step_epoch();
  /// The words of the registers of a user's decoder.
  void configure(const uint32_t (&words)[kDecoderWords]);

  /// One cycle.
  Output step(unsigned lateness, Word& word);

  /// Whether further cycles would change nothing.
  bool at_rest() const;
  size_t waiting_words() const;

  /// Brings the totals up to date. The kernels' counters must not have wrapped twice since the last call.
  void count(BoardCounters& totals) const;

 private:
  struct Kernels;
  std::unique_ptr<Kernels> kernels_;
};

}  // namespace offload
