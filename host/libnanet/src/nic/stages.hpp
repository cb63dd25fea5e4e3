// What the card does between its links and its streams, on the CPU: the merge, the ring finder, the trigger's
// decision and its primitives. One thread at a time uses it.
#pragma once

#include "decider.hpp"
#include "offload_library.hpp"
#include "parts.hpp"
#include "primitives.hpp"
#include "tables.hpp"
#include "transmitter.hpp"

namespace libnanet::nic {

/// The card's counters `pace`.
class PaceMeter {
 public:
  uint64_t gaps = 0, clocks = 0;

  void add(uint32_t timestamp) {
    const auto step = seen_ ? static_cast<int32_t>(timestamp - last_) : -1;
    if (step >= 0 && step_before_ >= 0) ++gaps, clocks += step_before_;
    step_before_ = step, last_ = timestamp, seen_ = true;
  }

 private:
  bool seen_ = false;
  uint32_t last_ = 0;
  int32_t step_before_ = -1;
};

class Stages {
 public:
  /// Some events and their ring records. They last until the next call.
  struct Kept {
    struct Event {
      const uint8_t* data;
      size_t bytes;
      nanet_ring_event rings;
    };
    std::vector<Event> events;
    uint32_t first = 0;
  };

  Stages(Parts& parts, OffloadLibrary& offload, Transmitter& transmitter)
      : parts_(parts), registers_(parts.registers), offload_(offload), transmitter_(transmitter) {
    offload.reset();
    view_.identify();
    for (const Field* each : view_.fields()) {
      const bool of_trigger = each->under("trigger.") || each->under("primitives.");
      if (each->writable && (of_trigger || is_offloaded(*each) || is_own(each->name)))
        watched_.push_back({each, each->reset, of_trigger});
    }
  }

  /// Takes over what the program has changed.
  void follow_settings() {
    const uint64_t settings = registers_.setting_changes, tables = registers_.table_changes;
    if (std::exchange(settings_seen_, settings) == settings && tables_seen_ == tables) return;
    const auto scale = static_cast<int64_t>(registers_.get(kScale));
    const bool reload = std::exchange(tables_seen_, tables) != tables || unit_mm_at(scale) != unit_mm_;
    if (reload) offload_.load_geometry({});  // which fits any scale
    for (Watched& each : watched_) {
      const uint64_t bits = registers_.get(*each.setting);
      if (std::exchange(each.bits, bits) == bits) continue;
      if (each.of_trigger) {
        decider_.note_set(*each.setting, each.setting->value_of(bits));
        framer.forget_settings();
      } else {
        offload_.set(each.setting->name, each.setting->value_of(bits));
      }
    }
    unit_mm_ = unit_mm_at(offload_.get(kScale));
    if (reload) load_tables();
    select_ = registers_.get("trigger.select");
    sample_ = registers_.get("trigger.sample");
    if (!select_ || !sample_) unwanted_ = 0;
    primitives_port_ = registers_.get("primitives.port");
    finds_rings_ = registers_.get("delivery.rings");
    timeout_ = time_of_cycles(registers_.get("event_merger.timeout"));
  }

  const Kept& merge(const nanet_buffer& raw) { return decide(offload_.merge(raw)); }

  /// No datagram has come for so long.
  const Kept& idle(Time silence) {
    const Kept& kept = decide(offload_.idle(silence));
    if (primitives_port_ && silence > timeout_) send_primitives(*this, nullptr, primitives_port_, 0);
    return kept;
  }

  /// The silence that lets all out that can come out before a `flush`. A time-out would make the hits in time
  /// sorters late.
  Time last_silence() const {
    return view_.has_time_sorter() ? time_of_cycles(registers_.get("ttc.drain")) : kNever;
  }

  const Kept& flush() { return decide(offload_.flush()); }
  bool sends_primitives() const { return primitives_port_ != 0; }

  void publish_counts() {
    for (const auto& counts : {offload_.counters(), decider_.counters()}) {
      for (const auto& [name, value] : counts) {
        if (Counter* counter = counter_named(name)) counter->set(value);
      }
    }
    const nanet_primitive_totals& sent = framer.totals;
    const nanet_counter own[] = {
        {"trigger.sampled", sampled_},
        {"trigger.withheld", withheld_},
        {"pace.gaps", pace_.gaps},
        {"pace.clocks", pace_.clocks},
        {"pace.long_clocks", pace_.clocks >> 16},
        {"primitives.encoder.primitives", sent.primitives + sent.late + sent.surplus},
        {"primitives.sender.frames", sent.frames},
        {"primitives.sender.primitives", sent.primitives},
        {"primitives.framer.leaps", sent.leaps},
        {"primitives.framer.dropped.late_primitive", sent.late},
        {"primitives.framer.dropped.surplus_primitive", sent.surplus}};
    for (const auto& [name, value] : own) counter_named(name)->set(value);
  }

  // What send_primitives asks of a device.
  PrimitiveFramer framer;
  Card& card() { return view_; }
  double unit_mm() const { return unit_mm_; }
  static uint64_t now_ns() { return 0; }
  nanet_status send(const nanet_message* messages, size_t count, uint64_t /*timeout_ns*/, size_t& accepted) {
    for (accepted = 0; accepted < count; ++accepted) transmitter_.send(messages[accepted]);
    return NANET_OK;
  }

 private:
  struct Watched {
    const Field* setting;
    uint64_t bits;
    bool of_trigger;
  };

  static nanet_transport reading(RegisterFile& registers) {
    nanet_transport transport = {};
    transport.context = &registers;
    transport.read = [](void* self, uint32_t address, uint32_t* word) -> const char* {
      *word = static_cast<RegisterFile*>(self)->read(address);
      return nullptr;
    };
    return transport;
  }

  void load_tables() {
    std::vector<nanet_tube> tubes;
    std::vector<uint32_t> by_mask[2];
    for (uint32_t channel = 0; channel < registers_.geometry.size(); ++channel) {
      const Geometry::Tube tube = Geometry::tube_in(registers_.geometry[channel]);
      if (tube.mapped) tubes.push_back({channel, tube.x * unit_mm_, tube.y * unit_mm_});
      by_mask[registers_.mask[channel] != 0].push_back(channel);
    }
    offload_.load_geometry(tubes);
    for (const bool masked : {false, true}) offload_.mask(by_mask[masked], masked);
  }

  const Kept& decide(const nanet_buffer& events) {
    kept_.first += kept_.events.size();
    kept_.events.clear();
    if (events.records == 0 && !ends_burst(events)) return kept_;
    const bool has_rings = finds_rings_ || parts_.streams[NANET_RINGS].until() != Stream::kClosed;
    const nanet_buffer rings = has_rings ? offload_.find_rings(events) : nanet_buffer{};
    const nanet_buffer decided = decider_.decide(view_, unit_mm_, &events, has_rings ? &rings : nullptr);
    if (primitives_port_ && has_rings) send_primitives(*this, &decided, primitives_port_, 0);

    const auto stamp = static_cast<uint32_t>(cycles_in(now()));
    for (uint32_t place = 0; place < events.records; ++place) {
      nanet_ring_event record = ring_record(decided, place);
      pace_.add(record.timestamp);
      if (select_ && !record.lines && !samples()) continue;
      record.event = kept_.first + kept_.events.size();
      record.stamp = stamp;
      const uint32_t start = events.index[place],
                     end = place + 1 < events.records ? events.index[place + 1] : events.bytes;
      kept_.events.push_back({static_cast<const uint8_t*>(events.data) + start, end - start, record});
    }
    return kept_;
  }

  /// Of an event that was not accepted.
  bool samples() {
    const bool taken = sample_ && unwanted_++ % sample_ == 0;
    ++(taken ? sampled_ : withheld_);
    return taken;
  }

  /// Null for the library's own, which the workers make needless. The names last for ever.
  Counter* counter_named(const char* name) {
    const auto [found, is_new] = counters_.try_emplace(name, nullptr);
    if (is_new && std::string_view(name).rfind("offload.", 0) != 0)
      found->second = &registers_.counter_at(view_.field_named(name));
    return found->second;
  }

  Parts& parts_;
  RegisterFile& registers_;
  OffloadLibrary& offload_;
  Transmitter& transmitter_;
  Card view_{{reading(registers_)}, true};
  Decider decider_;
  PaceMeter pace_;
  std::vector<Watched> watched_;
  std::map<const char*, Counter*> counters_;
  uint64_t settings_seen_ = 0, tables_seen_ = 0;
  double unit_mm_ = usual_unit_mm();
  bool select_ = false, finds_rings_ = false;
  uint16_t primitives_port_ = 0;
  Time timeout_ = 0;
  uint64_t sample_ = 0, unwanted_ = 0, sampled_ = 0, withheld_ = 0;
  Kept kept_;
};

}  // namespace libnanet::nic
