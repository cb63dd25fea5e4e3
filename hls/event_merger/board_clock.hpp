// Follows one board's time, and judges each word by it. In plain integers, which the host's software shares.
#pragma once

#include "event_merger/constants.hpp"

namespace nanet {
namespace merger {

/// What a word says of its board's time.
struct Dating {
  uint32_t clock;
  uint8_t fine;
  bool horizon;
  bool restart;  ///< the decoder says that time has jumped
  uint8_t flags;
  bool checked;  ///< the decoder would have said so, if a fragment lay far past its packet's horizon
};

struct Judgement {
  bool unordered;   ///< drop the word
  bool steps_back;  ///< the board's time goes on from this word, which is earlier than the last
  bool leaps;       ///< it goes on from this word, after a stretch that the board has said nothing of
  bool far;         ///< with leaps: the stretch is over kFarClocks long
  bool exact;       ///< with leaps: a horizon ends the stretch, and no packet is missing from it
};

/// It believes every jump. Whether a jump was true is for the planner, which sees the other boards too.
class BoardClock {
 public:
  /// The time of the last word that was believed.
  uint32_t clock() const { return clock_; }
  uint8_t fine() const { return fine_; }

  /// If so, fragments that are in order and follow closely need no judgement but `pass`.
  bool steady() const { return started_ && !new_burst_; }

  void pass(uint32_t clock, uint8_t fine) {
    clock_ = clock;
    fine_ = fine;
  }

  /// The next word may have any time at all.
  void begin_burst() { new_burst_ = true; }
  void forget() { started_ = has_horizon_ = false; }

  Judgement judge(const Dating& word) {
    const uint64_t time = uint64_t{word.clock} << 8 | word.fine, mark = uint64_t{clock_} << 8 | fine_;
    const bool earlier = started_ && ((time - mark) >> 39 & 1) != 0;
    const bool far_back = clock_before(word.clock + kLeapClocks, clock_);
    const bool long_after = clock_before(clock_, word.clock - kLeapClocks);
    const bool far_ahead = clock_before(clock_, word.clock - kFarClocks);

    // A horizon that trails the fragments is only cautious, unless it takes back the horizon before it.
    const bool cautious =
        word.horizon && (has_horizon_ ? !clock_before(word.clock, horizon_) : !word.restart);
    const bool straggler = (word.flags & m2egp::kReorderedPacket) != 0;
    const bool steps_back =
        earlier && !straggler && (new_burst_ || (!cautious && (word.restart || far_back)));
    const bool leaps =
        !started_ || (!earlier && time != mark &&
                      (word.restart || far_ahead || (long_after && !word.horizon && !word.checked)));
    const bool exact = leaps && word.horizon && started_ && !in_hole_;

    if (!earlier || steps_back) pass(word.clock, word.fine);
    if (word.horizon) horizon_ = word.clock;
    has_horizon_ |= word.horizon;
    in_hole_ = (word.flags & (m2egp::kLostPacket | m2egp::kMissingBoard)) != 0;
    started_ = true;
    new_burst_ = false;
    return {earlier && !steps_back && !word.horizon, steps_back, leaps, leaps && far_ahead, exact};
  }

 private:
  uint32_t clock_ = 0;
  uint8_t fine_ = 0;
  bool started_ = false;
  bool new_burst_ = false;
  bool in_hole_ = false;  ///< packets are missing after the last word
  bool has_horizon_ = false;
  uint32_t horizon_ = 0;  ///< the last one
};

}  // namespace merger
}  // namespace nanet
