// Follows one board's time, and judges each word by it.
#pragma once

#include "common/fragment.hpp"
#include "event_merger/instant.hpp"

namespace nanet {
namespace merger {

/// Numbers the words that follow a leap, until it is clear whether the leap was true. Zero for other words.
using Trial = ap_uint<4>;

struct Judgement {
  bool unordered;   ///< drop the word
  bool steps_back;  ///< the board's time goes on from this word, which is earlier than the last
  bool restarts;    ///< with steps_back: its clock began again. Otherwise the words before were misdated
  Trial trial;
};

/// It is a part for a kernel, which judges one word a clock.
class BoardClock {
 public:
  const Instant& mark() const { return mark_; }  ///< the time of the board's last word
  bool started() const { return started_; }
  bool punctual() const { return punctual_; }  ///< it sends horizons, so its silence is a fault
  Trial refuted() const { return refuted_; }   ///< the last trial that found its words misdated

  void forget() { started_ = punctual_ = on_trial_ = strict_ = false; }

  /// The board was given up on, and may come back with any time at all.
  void lapse() { strict_ = false; }

  Judgement judge(const FragmentWord& word) {
    const Instant time = instant(word.timestamp, word.fine);
    const Timestamp leap_later = word.timestamp + kLeapClocks;
    const Timestamp leap_earlier = word.timestamp - kLeapClocks;
    const bool straggler = (word.flags & m2egp::kReorderedPacket) != 0;
    const bool far_back = started_ && !straggler && before(leap_later, timestamp_of(mark_));
    const bool leaps = !started_ || before(timestamp_of(mark_), leap_earlier);

    const bool refutes = far_back && on_trial_ && (first_trial_ || !before(leap_later, before_leap_));
    const bool announced = word.restart && started_ && earlier(time, mark_);
    const bool insists = far_back && (word.horizon || strays_ == kMaxStrays);
    const bool restarts = !refutes && (announced || insists);
    const bool steps_back = refutes || announced || insists || (far_back && !strict_);

    // A horizon is always believed, so that one wrong time does not shut the board out.
    const bool unordered = strict_ && !word.horizon && behind(time, mark_) && !steps_back;
    if (word.last) strays_ = unordered && far_back ? Strays(strays_ + 1) : Strays(0);

    const Trial following = trial_ == kLastTrial ? Trial(1) : Trial(trial_ + 1);
    if (refutes) refuted_ = trial_;
    if (leaps) {
      if (refuted_ == following) refuted_ = 0;
      trial_ = following;
      first_trial_ = !started_;
      before_leap_ = timestamp_of(mark_);
    }
    const bool on_trial = leaps || (on_trial_ && !steps_back);

    // A trial ends at the second horizon, since a whole packet may be misdated, or else the fourth fragment.
    const ap_uint<3> weight = word.horizon ? 2 : word.last && !punctual_ ? 1 : 0;
    const ap_uint<3> evidence = leaps ? weight : ap_uint<3>(evidence_ + weight);
    on_trial_ = on_trial && !evidence[2];
    evidence_ = evidence;

    if (!unordered) mark_ = time;
    started_ = strict_ = true;
    punctual_ = punctual_ || word.horizon;
    return {unordered, steps_back, restarts, on_trial ? trial_ : Trial(0)};
  }

 private:
  using Strays = ap_uint<4>;
  static constexpr unsigned kMaxStrays = 15;
  static constexpr unsigned kLastTrial = (1U << Trial::width) - 1;

  Instant mark_ = 0;
  bool started_ = false;
  bool strict_ = false;  ///< a fragment behind the mark is dropped
  bool punctual_ = false;
  Strays strays_ = 0;  ///< fragments in a row that were a leap behind
  bool on_trial_ = false;
  bool first_trial_ = false;  ///< of the board's first words, so there is no time before it
  Timestamp before_leap_ = 0;
  ap_uint<2> evidence_ = 0;
  Trial trial_ = 0;
  Trial refuted_ = 0;
};

}  // namespace merger
}  // namespace nanet
