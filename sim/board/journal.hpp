// What has happened on the board, for board_sim/model.py to read.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace board {

using Bytes = std::vector<uint8_t>;
using Femtoseconds = uint64_t;
constexpr Femtoseconds kNanosecond = 1'000'000;

/// model.py mirrors it.
enum class Event : uint8_t {
  kTlpSent,      ///< its bytes, as on the link
  kTlpTaken,     ///< a received one has left the buffer; `source` is its ticket
  kErrorReport,  ///< `source` is cpl_err
  kFrameSent,    ///< `source` is the link
  kFrameBroken,  ///< why, in words
  kRuleBroken,   ///< which, in words
  kSmaChanged,   ///< `source` is the new level of SMA_CLKOUT
  kClockBegan,   ///< the first edge on SMA_CLKIN
};

/// An entry is the event (1 byte), its source (2), its time (8), a size (2), and so many bytes.
class Journal {
 public:
  Femtoseconds now = 0;

  void add(Event event, unsigned source = 0, const Bytes& bytes = {}) {
    put(static_cast<uint8_t>(event), 1);
    put(source, 2);
    put(now, 8);
    put(bytes.size(), 2);
    gathered_.insert(gathered_.end(), bytes.begin(), bytes.end());
  }

  void require(bool holds, const char* otherwise) {
    if (!holds) add(Event::kRuleBroken, 0, bytes_of(otherwise));
  }

  /// The entries since the last call. They stay valid until the next.
  const Bytes& take() {
    taken_.clear();
    taken_.swap(gathered_);
    return taken_;
  }

  static Bytes bytes_of(const std::string& text) { return {text.begin(), text.end()}; }

 private:
  void put(uint64_t value, unsigned bytes) {
    for (unsigned i = 0; i < bytes; ++i) gathered_.push_back(static_cast<uint8_t>(value >> 8 * i));
  }

  Bytes gathered_, taken_;
};

}  // namespace board
