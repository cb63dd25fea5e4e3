// What the simulation has to know of the card's settings. It learns them from the writes that pass.
#pragma once

#include <algorithm>
#include <cstdint>

#include "agenda.hpp"
#include "register_file.hpp"
#include "ttc/ttc.hpp"
#include "usual_link.hpp"

namespace nanet {
namespace sim {

template <unsigned Links>
class KnownSettings {
 public:
  KnownSettings() { update(); }

  void note(uint32_t address, uint32_t word) {
    if (TableWrite::reaches(address)) return;
    WithoutAbsentBlocks<Links, UsualLink::kFeatures, RegisterWriter> writer = {{address, word}};
    visit_settings(settings_, writer);
    update();
  }

  /// The longest that the card may be silent with something still to come.
  uint64_t longest_silence() const { return longest_silence_; }

  const Timers& timers() const { return timers_; }
  const CardSettings& written() const { return settings_; }

  /// The card then counts the experiment's clock, so an idle stretch cannot be skipped.
  bool keeps_time() const { return settings_.ttc.source != ttc::kData; }

  bool paused() const { return settings_.clock.paused; }

  bool has_a_taker() const {
    const auto runs = [](const auto& clop) { return clop.run; };
    const auto& clops = settings_.tcl.clop;
    return settings_.primitives.port != 0 || settings_.trigger_output.pulse.width != 0 ||
           std::any_of(std::begin(clops), std::end(clops), runs);
  }

 private:
  void update() {
    const auto raise = [](uint64_t& longest, bool applies, uint64_t wait) {
      if (applies) longest = std::max(longest, wait);
    };
    // Staged settings come into force unseen, so any that was written since may be the one that counts.
    const bool staged = settings_.ttc.stage;
    if (!staged) timers_.merger = timers_.deadline = 0, timers_.sends_primitives = false;
    raise(timers_.merger, true, settings_.event_merger.timeout.to_uint64());
    const uint64_t clocks_per_cycle = std::max<uint64_t>(  // in units of 2^-32
        settings_.ttc.ticks_per_cycle.to_uint64() * settings_.ttc.clocks_per_tick.to_uint64(), 1);
    raise(timers_.deadline, true, (settings_.primitives.deadline.to_uint64() << 32) / clocks_per_cycle);
    timers_.deadline_spread = Timers::kLeastSpread + (Timers::kSpreadClocks << 32) / clocks_per_cycle;
    timers_.sends_primitives |= settings_.primitives.port != 0;
    const uint64_t deadline = timers_.sends_primitives ? timers_.deadline : 0;

    uint64_t wait = 0, gathering = 0;
    raise(wait, !settings_.ttc.burst || keeps_time(), settings_.ttc.drain.to_uint64());
    for (const NetworkPortSettings& link : settings_.link)
      raise(wait, link.generator.run, link.generator.gap.to_uint64());
    // A drain and a generator's run keep the settings that they began with.
    const auto generates = [](const NetworkPortSettings& link) { return link.generator.run; };
    const bool under_way =
        !settings_.ttc.burst || std::any_of(settings_.link, settings_.link + Links, generates);
    begun_ = under_way ? std::max(begun_, wait) : 0;
    for (const NetworkPortSettings& link : settings_.link) {
      const bool asks = link.stack.destination != 0 && link.stack.destination_mac == 0;
      raise(wait, asks, link.stack.arp_timeout.to_uint64());
    }
    // A pulse's width is in simulated clocks, and its event may lie a little ahead of the card's time.
    const PulseSettings& pulse = settings_.trigger_output.pulse;
    const uint64_t delay = pulse.delay == 0 ? 0 : pulse.delay.to_uint64() + kLeapClocks;
    const uint64_t pulse_cycles = pulse.width.to_uint64() + pulse.holdoff.to_uint64();
    raise(wait, pulse.width != 0, (delay << 32) / clocks_per_cycle + pulse_cycles);
    timers_.unskipped = std::max(wait, begun_);
    raise(timers_.unskipped, staged, std::max(timers_.merger, deadline + timers_.deadline_spread));
    timers_.gathering.clear();
    for (const auto& clop : settings_.tcl.clop) {
      if (clop.run) timers_.gathering.push_back(clop.timeout.to_uint64());
      raise(gathering, clop.run, clop.timeout.to_uint64());
    }
    if (settings_.put.run) timers_.gathering.push_back(settings_.put.timeout.to_uint64());
    raise(gathering, settings_.put.run, settings_.put.timeout.to_uint64());

    // A wait for data, a deadline and a gathering time can follow one another.
    raise(wait, settings_.multistream.to_boards, timers_.merger);
    longest_silence_ = wait + deadline + gathering;
  }

  CardSettings settings_ = reset_settings<Links>();
  Timers timers_;
  uint64_t begun_ = 0;
  uint64_t longest_silence_ = 0;
};

}  // namespace sim
}  // namespace nanet
