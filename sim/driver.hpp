// Plays the world round a card: the far ends of its links, the register bus, the TTC and the memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "agenda.hpp"
#include "far_end.hpp"
#include "host_memory.hpp"
#include "known_settings.hpp"
#include "pin_log.hpp"
#include "shared_clock.hpp"

namespace nanet {
namespace sim {

/// Longer than a jumbo frame takes to cross the card, or an event to cross the ring finder.
constexpr uint64_t kMarginCycles = 8192;
/// Far longer than any backlog takes to drain. A card that still delivers then has run wild.
constexpr uint64_t kMaxDrainCycles = 1 << 28;
/// The clock stops this far short of a frame's start, so that another link's frame can start with it.
constexpr uint64_t kLookAheadCycles = 2;
/// This long after its last input, about 7 s, the clock of a card at rest may stand still. Until then ARP's
/// ticks are simulated, so a longer pause would cost more.
constexpr uint64_t kLongestPauseCycles = 1 << 30;
/// The same for the cards of a torus: about 13 ms.
constexpr uint64_t kTorusPauseCycles = 1 << 21;

/// How far to run. nanet_sim/engines/engine.py mirrors it.
enum class Goal : unsigned {
  kCycle,
  kNextInput,  ///< the same, but the card's clock may stand still in a long pause
  kRest,
  kEmptyWires,
  kNoBacklog,  ///< with the wires' time standing still, until the memory port has fallen quiet
};

/// `Device` has Card's step(), and says whether it `holds_word(link)` that the card has not
/// accepted, and whether it `offers_write()` that the memory has not. Its `blockage()` names any full stream,
/// and its `activity()` says what it did in the last clock.
///
/// Cycles count from the first traffic, so setting the card up takes no time.
template <class Device, unsigned Links>
class Driver {
 public:
  Device device;
  HostMemory memory;
  KnownSettings<Links> settings;
  SentFrames sent;
  PinLog edges;
  uint64_t clocks_a_call = 1 << 15;  ///< of advance()
  bool skips = true;                 ///< or else every cycle is simulated, with the same results
  SharedClock* shared = nullptr;     ///< in a torus

  /// Queues a write. No time passes.
  void post(uint32_t address, uint32_t data) {
    request(address, data, true);
    settings.note(address, data);
    if (address == offsetof(nanet_t, clock.added_ticks)) {  // mere time does not end a rest
      no_skip_until_ = clocks_ + requests_.size() + kTickCycles;
    } else {
      writes_until_ = clocks_ + requests_.size();
      note_input();
    }
  }

  /// Waits for the answer, behind any writes that were posted.
  uint32_t access(uint32_t address, uint32_t data, bool write) {
    write ? post(address, data) : request(address, 0, false);
    for (uint64_t left = unanswered_ + kMarginCycles; unanswered_ != 0; --left) {
      if (left == 0) stuck("the register bus does not answer");
      tick();
    }
    if (response_.refused) refuse(address);
    return response_.data.to_uint();
  }

  /// As on PCIe, where the answer to a read cannot overtake the card's writes.
  uint32_t read_behind_writes(uint32_t address) {
    const uint32_t word = access(address, 0, false);
    const uint64_t enough = memory.lines_written() + kPortLines;
    for (uint64_t waited = 0; device.offers_write() && memory.lines_written() < enough; ++waited) {
      if (waited == kMarginCycles)
        throw std::runtime_error("the memory bus is stalled, so no read is answered");
      tick();
    }
    return word;
  }

  /// The experiment's clock on the TTC pins, and the level of their burst signal from its next falling edge.
  void drive_ttc(bool clock_runs, bool burst) {
    ttc_clock_runs_ = clock_runs;
    ttc_burst_ = burst;
    note_input();
  }

  struct Slot {
    uint64_t run_until;  ///< before the next frame is given
    uint64_t end;        ///< the cycle in which the frame will end
  };

  /// Queues a frame to start when it is due, in ticks, or as soon after as its wire is free. The clock
  /// does not go back, so give frames in the order in which they start.
  Slot send(unsigned link, wire::Bytes frame, uint64_t due, wire::Damage damage) {
    if (!wires_empty()) note_input();  // an earlier frame may be about to start
    const Passage passage = ends_[link].send(std::move(frame), due, damage);
    next_start_ = passage.first - std::min(passage.first, kLookAheadCycles);
    return {next_start_, passage.last};
  }

  /// Returns false at an interrupt, and now and then so that Ctrl-C is heard; call it again to go on.
  bool advance(Goal goal, uint64_t cycle = 0) {
    if (goal == Goal::kNoBacklog && time_runs_) since_write_ = 0;
    if (goal == Goal::kRest && draining_ == 0) quiet_ = 0;  // a generator's work may show on no wire
    time_runs_ = goal != Goal::kNoBacklog;
    for (uint64_t clocks = 0; clocks < clocks_a_call && !std::exchange(memory.interrupted, false); ++clocks) {
      if (reached(goal, cycle)) {
        draining_ = 0;
        return true;
      }
      if (goal >= Goal::kRest && ++draining_ > settings.longest_silence() + kMaxDrainCycles) {
        stuck("the card never comes to rest");
      }
      if (!skip_towards(goal, cycle)) tick();
    }
    return false;
  }

  /// Until the first traffic, either way, or the first advance.
  bool setting_up() const { return !time_runs_ && cycle_ == 0; }

  /// Runs the card while cycles do not count yet. Returns the clocks that passed.
  uint64_t set_up(uint64_t most_clocks) {
    uint64_t clocks = 0;
    for (; clocks < most_clocks && setting_up() && !std::exchange(memory.interrupted, false); ++clocks)
      tick();
    return clocks;
  }

  FarEnd& far_end(unsigned link) { return ends_[link]; }

  uint64_t cycle() const { return cycle_; }
  /// That were simulated, which is what a run costs.
  uint64_t clocks() const { return clocks_; }
  /// The card's own count, which its stamps are in. It includes set-up, and leaves out when it stood still.
  uint32_t card_clock() const { return agenda_.now(); }

  /// Nothing has gone in or come out for longer than any work takes, so at most a time-out is running.
  bool waiting() const { return quiet_ >= kMarginCycles; }

  /// No work is left, and every time-out has expired.
  bool at_rest() const {
    const uint64_t idle = idle_cycles();
    // Where the agenda cannot tell, or the card is stuck, only a long silence shows it.
    return idle == Agenda::kForever || (idle == 0 && long_silent());
  }

  /// In which the card will do nothing unless it gets input, but for ARP's ticks.
  uint64_t idle_cycles() const {
    if (settings.keeps_time()) return 0;
    if (settings.paused()) return long_silent() ? Agenda::kForever : 0;
    return agenda_.idle_cycles(settings.timers());
  }

  bool is(const void* driver) const { return driver == this; }

  /// The clock that another card of its torus has just had.
  void follow(bool time_runs) {
    time_runs_ = time_runs;
    clock();
  }

  /// The cycles that may pass before the card has to be simulated again.
  uint64_t room_to_leap() const {
    const uint64_t since_tick = agenda_.now() % kCyclesPerTick;
    if (!may_skip() || settings.paused() || since_tick < kTickCycles) return 0;
    const uint64_t to_frame = wires_empty() ? UINT64_MAX : next_start_ - std::min(next_start_, cycle_);
    return std::min({idle_cycles(), to_frame, kCyclesPerTick - since_tick});
  }

  /// In a torus, whose clocks cost much: it has been at rest for a while, and no frame is to come.
  bool may_stand_still() const {
    return may_skip() && wires_empty() && agenda_.now() - last_input_ >= kTorusPauseCycles &&
           idle_cycles() == Agenda::kForever;
  }

  /// Has the card count one of its next clocks as that many cycles more.
  void leap(uint64_t cycles) {
    const auto write = [this](uint32_t address, uint32_t word) {
      request(address, word, true);
      settings.note(address, word);
    };
    const TtcSettings& ttc = settings.written().ttc;
    const uint64_t ticks = (cycles + 1) * ttc.ticks_per_cycle.to_uint64();
    write(offsetof(nanet_t, clock.leap_cycles), cycles + 1);
    write(offsetof(nanet_t, clock.leap), !settings.written().clock.leap);
    write(offsetof(nanet_t, ttc.leap_fraction), ticks);
    write(offsetof(nanet_t, ttc.leap_clocks), (ticks >> 32) * ttc.clocks_per_tick.to_uint());
    write(offsetof(nanet_t, ttc.leap), !ttc.leap);
    agenda_.note_leap(cycles);
    pass(cycles);
  }

  /// On the wires.
  void pass(uint64_t cycles) {
    for (FarEnd& end : ends_) end.skip(cycles);
    cycle_ += cycles;
    quiet_ += cycles;
  }

 private:
  static constexpr uint64_t kPortLines = 2;     ///< in the FIFO of the card's memory port
  static constexpr uint64_t kTickCycles = 128;  ///< for what one of ARP's ticks sets off to show as work
  /// An idle card's state repeats after this many clocks: the merger looks at the time in every 66th, and the
  /// primitives' encoder at the merger in every 4th. Leaps are multiples of it, so both keep their phase.
  static constexpr uint64_t kIdlePeriod = 132;

  [[noreturn]] static void refuse(uint32_t address) {
    throw std::runtime_error("the card refused register address " + std::to_string(address));
  }

  [[noreturn]] void stuck(const std::string& symptom) {
    const std::string blockage = device.blockage();
    throw std::runtime_error(blockage.empty() ? symptom : symptom + ": " + blockage);
  }

  void request(uint32_t address, uint32_t data, bool write) {
    if (address >> RegisterAddress::width) refuse(address);
    requests_.write({address, data, write});
    ++unanswered_;
  }

  void note_input() {
    quiet_ = 0;
    last_input_ = agenda_.now();
    agenda_.note_work(settings.timers());
  }

  bool long_silent() const { return quiet_ >= settings.longest_silence() + kMarginCycles; }

  bool wires_empty() const {
    return std::all_of(ends_, ends_ + Links, [](const FarEnd& end) { return end.empty(); });
  }

  bool reached(Goal goal, uint64_t cycle) {
    switch (goal) {
      case Goal::kRest:
        if (!at_rest() || !wires_empty()) return false;
        if (device.offers_write()) stuck("the memory bus is stalled, so the card cannot flush");
        if (memory.in_mid_burst()) stuck("the card stopped in the middle of a write");
        if (!device.blockage().empty()) stuck("the card is stuck");
        return true;
      case Goal::kEmptyWires:
        return wires_empty();
      case Goal::kNoBacklog:
        return since_write_ >= kMarginCycles;
      default:
        return cycle_ >= cycle;
    }
  }

  void tick() {
    clock();
    if (shared != nullptr) shared->catch_up(this, time_runs_);
  }

  /// One clock of the card, and of the wires unless time stands still.
  void clock() {
    bool moved = false;
    for (unsigned link = 0; link < Links; ++link) moved |= ends_[link].talk(line_in_[link], time_runs_);
    if (moved) last_input_ = agenda_.now();
    device.step(line_in_, line_out_, requests_, responses_, writes_, reads_, lines_, ttc_pins(),
                trigger_pins_);
    cycle_ += time_runs_;
    ++clocks_;

    for (unsigned link = 0; link < Links; ++link) {
      if (!line_in_[link].empty() || device.holds_word(link)) {
        stuck("the card refused a word of a link, which cannot be stalled");
      }
      const bool sends = ends_[link].listen(line_out_[link], sent, link, cycle_);
      time_runs_ |= sends && cycle_ == 0;
      moved |= sends;
    }
    for (; !responses_.empty(); --unanswered_) response_ = responses_.read();
    since_write_ = writes_.empty() ? since_write_ + 1 : 0;
    moved |= memory.serve(writes_, reads_, lines_, cycle_);
    moved |= edges.note(trigger_pins_, cycle_);
    quiet_ = moved ? 0 : quiet_ + 1;

    Activity activity = device.activity();
    // Stalls are drawn in each clock, so none is skipped while a word could still meet one.
    activity.works |= moved || (activity.stalls && !long_silent());
    agenda_.note_clock(activity, settings.timers(), settings.paused());
    if (clocks_ <= writes_until_) agenda_.note_work(settings.timers());
  }

  const TtcPins& ttc_pins() {
    const uint32_t phase = cycle_ * settings.written().ttc.ticks_per_cycle.to_uint();
    ttc_pins_.clock = ttc_clock_runs_ && phase >> 31;
    if (!ttc_pins_.clock) ttc_pins_.burst = ttc_burst_;
    return ttc_pins_;
  }

  bool may_skip() const { return skips && time_runs_ && !agenda_.leaping() && clocks_ >= no_skip_until_; }

  /// Returns false if the next clock must be simulated.
  bool skip_towards(Goal goal, uint64_t cycle) {
    if (!may_skip()) return false;
    const uint64_t idle = idle_cycles();
    if (idle == 0) return false;
    if (shared != nullptr && goal == Goal::kNextInput && shared->stand_still(cycle - cycle_)) return true;
    uint64_t until = goal <= Goal::kNextInput ? cycle : UINT64_MAX;
    if (!wires_empty()) until = std::min(until, next_start_);
    if (until < cycle_ + kIdlePeriod) return false;

    const bool long_pause = goal == Goal::kNextInput && agenda_.now() - last_input_ >= kLongestPauseCycles;
    if (shared == nullptr && (settings.paused() || (long_pause && idle == Agenda::kForever))) {
      pass((until - cycle_) / kIdlePeriod * kIdlePeriod);
      return true;
    }
    const uint64_t room =
        std::min(until - cycle_, shared != nullptr ? shared->room_to_leap() : room_to_leap());
    if (room < Agenda::kLeapClocks + kIdlePeriod) return false;
    const uint64_t cycles = (room - Agenda::kLeapClocks) / kIdlePeriod * kIdlePeriod;
    shared != nullptr ? shared->leap(cycles) : leap(cycles);
    return true;
  }

  // Named as in Card::step(), for traces.
  hls::stream<FarEnd::Word> line_in_[Links], line_out_[Links];
  hls::stream<RegisterRequest> requests_;
  hls::stream<RegisterResponse> responses_;
  hls::stream<MemoryWrite> writes_;
  hls::stream<MemoryRead> reads_;
  hls::stream<MemoryLine> lines_;
  FarEnd ends_[Links];

  uint64_t unanswered_ = 0;
  RegisterResponse response_ = {0, false};  ///< the latest
  TtcPins ttc_pins_ = {false, false};
  TriggerPins trigger_pins_ = {false, false};
  bool ttc_clock_runs_ = false;
  bool ttc_burst_ = false;
  bool time_runs_ = false;
  uint64_t cycle_ = 0;  ///< skipped stretches included
  Agenda agenda_;
  uint64_t last_input_ = 0;  ///< on the card's clock
  uint64_t clocks_ = 0;
  uint64_t writes_until_ = 0, no_skip_until_ = 0;  ///< in those clocks
  uint64_t quiet_ = 0;                             ///< cycles since anything went in or came out
  uint64_t since_write_ = 0;
  uint64_t next_start_ = 0;  ///< of the frame that was queued last
  uint64_t draining_ = 0;
};

}  // namespace sim
}  // namespace nanet
