// Is a packet new, and does it follow on from the last? In plain integers, which the host's software shares.
// docs/reference/blocks/decompressor.md has the rules.
#pragma once

#include "common/constants.hpp"
#include "decompressor/constants.hpp"

namespace nanet {
namespace mgp {

/// What can be said of a sound packet before the rule's state is asked.
struct Heading {
  uint16_t sequence;
  uint16_t predecessor;
  uint32_t base;
  uint32_t horizon;
  uint32_t length;       ///< from its base to its horizon
  uint32_t far_later;    ///< than its horizon
  uint32_t first_clock;  ///< of its first fragment
  uint16_t print;        ///< tells most packets of one number apart
  bool has_body;
  bool disordered;
  bool after_pause;
  bool is_zero;  ///< its number
  bool follows;  ///< its number is one more than the last sound packet's, whatever became of that
};

/// A sound packet's header, and what its checker saw of its body.
struct Outline {
  uint16_t sequence;
  uint16_t fragments;
  uint32_t base;
  uint32_t horizon;
  uint32_t first_word;   ///< of its body, or zero
  uint32_t second_word;  ///< the same
  bool disordered;       ///< a fragment is earlier than the one before it
};

/// `last` is the number of the sound packet before.
inline Heading heading(const Outline& packet, uint16_t last, bool after_pause) {
  const uint16_t predecessor = packet.sequence - 1;
  // A base is a promise too.
  const uint32_t horizon = clock_before(packet.horizon, packet.base) ? packet.base : packet.horizon;
  const uint32_t mixed = packet.base ^ packet.first_word ^ packet.second_word;
  return {packet.sequence,
          predecessor,
          packet.base,
          horizon,
          horizon - packet.base,
          horizon + kFarClocks,
          packet.base + (packet.first_word >> kClocksBit),
          uint16_t((mixed >> 16 ^ mixed) + (packet.fragments << 6)),
          packet.fragments != 0,
          packet.disordered,
          after_pause,
          packet.sequence == 0,
          predecessor == last};
}

/// The words that a packet gives, in their order: the start of a hole, its base, its body and its horizon.
struct Verdict {
  uint8_t hole;  ///< the flags for the time before its base, if hits may be missing there
  uint32_t hole_start;
  bool restarts;  ///< the board's time begins with this packet
  bool jumps;     ///< its base does not follow on from the last horizon, and so goes first as a horizon
  uint32_t base;
  bool has_body;
  bool use_body;
  bool sound;  ///< or else it has no horizon
  uint32_t horizon;
  uint8_t flags;  ///< of its base, its fragments and its horizon
};

struct Finding {
  Verdict verdict;
  bool repeated;
  bool reordered;
  bool renumbered;
  bool gap;
  uint16_t skipped;  ///< with gap
};

/// Follows a board's sequence numbers and horizons, and judges each packet at once. If it takes a stray
/// packet for a restart, the merger finds that out, because the other boards do not restart.
class SequenceRule {
 public:
  /// The next packet is the first: any number and time will do.
  void begin_burst() { started_ = false; }

  /// Sets a packet against the state. On the card that takes a clock of its own.
  void compare(const Heading& packet) {
    const uint16_t age = newest_ - packet.sequence, advance = packet.sequence - newest_;
    const uint32_t since = seen_ >> (age % kMemory);  // bit 0 is this packet, and the others are older
    uint32_t same_prints = 0;  // side by side, which is quicker in logic than to pick one first
    for (unsigned slot = 0; slot < kMemory; ++slot)
      same_prints |= uint32_t{prints_[slot] == packet.print} << slot;
    found_ = {uint8_t(age % kMemory),
              uint8_t(advance % kMemory),
              age >> 15 != 0,
              age < kMemory,
              advance<kMemory, advance>
                  kLongestGapToZero,
              (since & 1) != 0,
              since <= 1,
              (same_prints >> (packet.sequence % kMemory) & 1) != 0,
              packet.predecessor == newest_,
              packet.predecessor == before_restart_,
              clock_before(horizon_, packet.horizon),
              clock_before(packet.horizon, horizon_),
              clock_before(packet.far_later, horizon_),
              clock_before(horizon_, packet.base),
              clock_before(packet.base, horizon_),
              packet.length > length_,
              clock_before(packet.first_clock, horizon_)};
  }

  /// After `compare`.
  Finding judge(const Heading& packet) {
    const bool old = started_ && !found_.ahead && !found_.moved_on;
    const bool straggler = found_.remembered && !found_.seen;

    // If packets carry on long before a lone newest one, that one strayed in from another time.
    const bool resumes = lone_ && found_.far_back && (straggler || !found_.remembered);
    const bool is_another = found_.remembered && found_.seen && !found_.same_print;
    const bool begins_again =
        found_.remembered ? packet.after_pause && found_.moved_back && (packet.is_zero || found_.oldest)
                          : packet.is_zero || packet.after_pause || packet.follows;
    const bool is_new = !old || resumes || is_another || begins_again;
    if (is_new || straggler) prints_[packet.sequence % kMemory] = packet.print;
    if (is_new) return take(packet, !started_ || old || found_.moved_back || overlaps(packet));

    if (found_.remembered) seen_ |= uint32_t{1} << found_.age;
    const uint8_t flags = (straggler ? m2egp::kReorderedPacket : m2egp::kRepeatedPacket) | doubt();
    const Verdict verdict = {0,         0,    false,    false, packet.base, packet.has_body,
                             straggler, true, horizon_, flags};
    return {verdict, !straggler, straggler, false, false, 0};
  }

 private:
  struct Comparison {
    uint8_t age, advance;  ///< from the newest number, within the memory
    bool ahead;
    bool remembered;  ///< not ahead, and within the memory
    bool near;        ///< ahead, and within it
    bool far;
    bool seen;
    bool oldest;  ///< no older packet has been seen
    bool same_print;
    bool is_next;
    bool follows_former;  ///< on from the packet before the newest
    // Its times, against the last horizon.
    bool moved_on, moved_back, far_back, base_is_later, base_is_earlier, longer, starts_earlier;
  };

  uint8_t doubt() const { return in_doubt_ ? m2egp::kLateFragment : 0; }

  /// Whether the clock has stepped back by no more than a packet's length, so that only the base shows it. A
  /// packet that is longer for its early base has not moved, nor has one that only adds to the last horizon.
  bool overlaps(const Heading& packet) const {
    const bool adds = !found_.moved_on && packet.has_body && !found_.starts_earlier;
    return abuts_ && found_.base_is_earlier && !found_.longer && !adds;
  }

  Finding take(const Heading& packet, bool restarts) {
    const bool undoes_restart = restarted_ && found_.follows_former && !restarts;
    const bool broken = started_ && !found_.is_next && !undoes_restart;
    const bool renumbered = broken && (restarts || !found_.ahead || (packet.is_zero && found_.far));
    const bool gap = broken && !renumbered;
    const bool jumps = restarts || found_.base_is_later;

    // The merger will drop fragments that are out of order, from events that it cannot name.
    in_doubt_ = packet.disordered || (packet.has_body && !restarts && found_.starts_earlier);
    const bool was_away = restarts ? !packet.is_zero : packet.is_zero ? jumps && !gap : renumbered;
    const uint8_t hole = (gap ? m2egp::kLostPacket : 0) | (was_away ? m2egp::kMissingBoard : 0) | doubt();
    const Verdict verdict = {hole,           restarts ? packet.base : horizon_,
                             restarts,       jumps,
                             packet.base,    packet.has_body,
                             true,           true,
                             packet.horizon, doubt()};
    const Finding finding = {verdict, false, false, renumbered, gap, uint16_t(packet.predecessor - newest_)};

    const bool keeps_memory = started_ && !renumbered && found_.near;
    seen_ = keeps_memory ? seen_ << found_.advance | 1 : 1;
    lone_ = !started_ || broken;
    restarted_ = started_ && restarts;
    before_restart_ = newest_;
    newest_ = packet.sequence;
    abuts_ = started_ && (jumps ? abuts_ : !found_.base_is_earlier);
    length_ = packet.length;
    horizon_ = packet.horizon;
    started_ = true;
    return finding;
  }

  Comparison found_ = {};
  uint16_t prints_[kMemory] = {};  ///< of the packets that are remembered, by number
  bool started_ = false;
  uint16_t newest_ = 0;
  uint32_t horizon_ = 0;    ///< the last that was passed on
  uint32_t length_ = 0;     ///< of the newest packet
  bool abuts_ = false;      ///< the board begins each packet at its last horizon
  bool in_doubt_ = false;   ///< the newest packet's fragments were out of order
  bool lone_ = false;       ///< the newest did not follow on from the one before
  bool restarted_ = false;  ///< it was taken for a restart
  uint16_t before_restart_ = 0;
  uint32_t seen_ = 0;  ///< bit n: packet newest - n has come
  static_assert(kMemory == 32, "a bit of seen_ for each");
};

}  // namespace mgp
}  // namespace nanet
