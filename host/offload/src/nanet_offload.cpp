// The C interface. Calls on a handle take turns.
#include "nanet_offload.h"

#include "entry.hpp"
#include "following.hpp"
#include "geometry_file.hpp"
#include "merger.hpp"
#include "ring_finder.hpp"
#include "shape.hpp"

namespace offload {
namespace {

using libnanet::guarded;
using libnanet::list_of;
using Handles = libnanet::Registry<struct Offload>;

struct Offload {
  Offload(const nanet_offload_options& chosen, InstructionSet set)
      : options{chosen.threads, chosen.search, kInstructionSetNames[static_cast<int>(set)]},
        merger(set),
        finder(set, chosen.threads) {
    apply();
  }

  void apply() {
    merger.settings = merger_settings(registers, channels);
    finder.tables.load(ring_settings(registers, static_cast<nanet_search>(options.search)), channels);
  }

  /// Changes nothing if the geometry does not fit their scale.
  void adopt(const Registers& changed) {
    const int64_t scale = changed.get(libnanet::kScale);
    if (scale != registers.get(libnanet::kScale)) load(geometry.at_scale(scale));
    registers = changed;
    apply();
  }

  void load(libnanet::Geometry given) {
    geometry = std::move(given);
    for (unsigned number = 0; number < kChannels; ++number) {
      const libnanet::Geometry::Tube tube = geometry.tube(number);
      channels[number] = {tube.x, tube.y, tube.mapped, channels[number].masked};
    }
    apply();
  }

  std::vector<nanet_counter> counters() const { return named(merger.counters, finder.counters()); }

  std::mutex turn;
  nanet_offload_options options;
  Registers registers;
  libnanet::Geometry geometry{kChannels};
  Channels channels = {};
  Merger merger;
  RingFinder finder;
  uint64_t merging_ns = 0, finding_ns = 0;
};

template <class Call>
int with(nanet_offload* handle, const Call& call) {
  return guarded([&] {
    const auto open = Handles::instance().find(libnanet::ticket_of(handle));
    if (!open) refuse(NANET_BAD_HANDLE, handle ? "that is not an open offload" : "the offload is null");
    const std::lock_guard turn(open->turn);
    call(*open);
  });
}

template <class Call>
int merging(nanet_offload* handle, nanet_buffer* events, const Call& call) {
  return with(handle, [&](Offload& open) {
    not_null(events, "events");
    const Stopwatch stopwatch(open.merging_ns);
    *events = call(open.merger);
  });
}

}  // namespace
}  // namespace offload

using namespace offload;

const char* nanet_offload_error(void) { return libnanet::latest_error; }

int nanet_offload_open(const nanet_offload_options* options, nanet_offload** offload) {
  return guarded([&] {
    *not_null(offload, "offload") = nullptr;
    nanet_offload_options chosen = options ? *options : nanet_offload_options{};
    chosen.threads = most(chosen.threads, 1U);
    if (chosen.threads > NANET_MAX_THREADS)
      refuse(NANET_BAD_ARGUMENT, "there are 1 to ", NANET_MAX_THREADS, " threads, not ", chosen.threads);
    if (chosen.search > NANET_HISTOGRAM)
      refuse(NANET_BAD_ARGUMENT, chosen.search, " is not NANET_TRIPLETS or NANET_HISTOGRAM");
    const auto open = std::make_shared<Offload>(chosen, instruction_set_named(chosen.instructions));
    *offload = reinterpret_cast<nanet_offload*>(Handles::instance().add(open));
  });
}

int nanet_offload_close(nanet_offload* offload) {
  return with(offload, [&](Offload&) { Handles::instance().remove(libnanet::ticket_of(offload)); });
}

int nanet_offload_read_options(nanet_offload* offload, nanet_offload_options* options) {
  return with(offload, [&](Offload& open) { *not_null(options, "options") = open.options; });
}

int nanet_offload_set(nanet_offload* offload, const char* name, int64_t value) {
  return with(offload, [&](Offload& open) {
    Registers changed = open.registers;
    changed.set(not_null(name, "name"), value);
    open.adopt(changed);
  });
}

int nanet_offload_get(nanet_offload* offload, const char* name, int64_t* value) {
  return with(offload, [&](Offload& open) {
    not_null(value, "value");
    if (open.registers.has(not_null(name, "name"))) {
      *value = open.registers.get(name);
      return;
    }
    std::vector<nanet_counter> readings = open.counters();
    readings.insert(readings.end(), std::begin(kBuild), std::end(kBuild));
    for (const nanet_counter& reading : readings) {
      if (std::string_view(name) != reading.name) continue;
      *value = static_cast<int64_t>(reading.value);
      return;
    }
    refuse(NANET_BAD_ARGUMENT, field_named(name).name, " is a register of the card alone");
  });
}

int nanet_offload_follow(nanet_offload* offload, nanet_device* device) {
  return with(offload, [&](Offload& open) {
    open.adopt(settings_of_card([&](const std::string& name) {
      int64_t value = 0;
      const int status = nanet_get(device, name.c_str(), &value);
      // The card need not have the decoder that runs here.
      if (status == NANET_BAD_ARGUMENT && libnanet::is_own(name)) return open.registers.get(name);
      if (status) refuse(static_cast<nanet_status>(status), nanet_error());
      return value;
    }));
  });
}

int nanet_offload_read_counters(nanet_offload* offload, nanet_counter* counters, size_t capacity,
                                size_t* count) {
  return with(offload,
              [&](Offload& open) { libnanet::hand_over(open.counters(), counters, capacity, count); });
}

int nanet_offload_list_own_registers(nanet_offload* offload, nanet_own_register* registers, size_t capacity,
                                     size_t* count) {
  return with(offload,
              [&](Offload&) { libnanet::hand_over(decoder_fields().listed(), registers, capacity, count); });
}

int nanet_offload_load_geometry(nanet_offload* offload, const nanet_tube* tubes, size_t count) {
  return with(offload, [&](Offload& open) {
    open.load(
        libnanet::Geometry::of(list_of(tubes, count, "tubes"), count, kChannels, open.geometry.unit_mm()));
  });
}

int nanet_offload_load_geometry_file(nanet_offload* offload, const char* path) {
  return with(offload, [&](Offload& open) {
    open.load(libnanet::read_chosen_geometry(path, kChannels, open.geometry.unit_mm()));
  });
}

int nanet_offload_mask(nanet_offload* offload, const uint32_t* channels, size_t count, int masked) {
  return with(offload, [&](Offload& open) {
    libnanet::check_channels(list_of(channels, count, "channels"), count, kChannels);
    for (size_t n = 0; n < count; ++n) open.channels[channels[n]].masked = masked != 0;
    open.apply();
  });
}

int nanet_offload_read_channels(nanet_offload* offload, nanet_channel channels[NANET_CHANNELS]) {
  return with(offload, [&](Offload& open) {
    if (kChannels > NANET_CHANNELS) {
      refuse(NANET_BAD_ARGUMENT, "this library has ", kChannels, " channels, which is over NANET_CHANNELS; ",
             "use nanet_offload_list_channels");
    }
    std::fill_n(not_null(channels, "channels"), NANET_CHANNELS, nanet_channel{});
    std::copy_n(open.channels, least<unsigned>(kChannels, NANET_CHANNELS), channels);
  });
}

int nanet_offload_list_channels(nanet_offload* offload, nanet_channel* channels, size_t capacity,
                                size_t* count) {
  return with(offload, [&](Offload& open) {
    const std::vector<nanet_channel> all(open.channels, open.channels + kChannels);
    libnanet::hand_over(all, channels, capacity, count);
  });
}

int nanet_offload_merge(nanet_offload* offload, const nanet_buffer* raw, nanet_buffer* events) {
  return merging(offload, events, [&](Merger& merger) { return merger.merge(*not_null(raw, "raw")); });
}

int nanet_offload_idle(nanet_offload* offload, uint64_t nanoseconds, nanet_buffer* events) {
  return merging(offload, events, [&](Merger& merger) { return merger.idle(nanoseconds); });
}

int nanet_offload_flush(nanet_offload* offload, nanet_buffer* events) {
  return merging(offload, events, [&](Merger& merger) { return merger.flush(); });
}

int nanet_offload_find_rings(nanet_offload* offload, const nanet_buffer* events, nanet_buffer* rings) {
  return with(offload, [&](Offload& open) {
    not_null(rings, "rings");
    const Stopwatch stopwatch(open.finding_ns);
    *rings = open.finder.find(*not_null(events, "events"));
  });
}

int nanet_offload_read_times(nanet_offload* offload, nanet_offload_times* times) {
  return with(offload, [&](Offload& open) {
    *not_null(times, "times") = {open.merging_ns, open.finding_ns, open.finder.busy_ns()};
  });
}
