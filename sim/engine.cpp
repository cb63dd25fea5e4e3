// The C interface of an engine, for libnanet and for nanet_sim/engines/engine.py. With NANET_RTL the card is
// its Verilated model, or its VHDL in GHDL.
//
// A call that can fail returns null, or the cause.
#include <hls_sim/quick_ap_int.h>

#include <iostream>
#include <map>
#include <memory>

#ifndef NANET_RTL
#include "cpp_card.hpp"
#endif
// Its streams come first.
#include "transport.hpp"
#include "word_log.hpp"

#ifdef NANET_RTL
#include "rtl_card.hpp"
#endif
#if NANET_APELINK
#include "torus.hpp"
#endif

#define NANET_SIM_API extern "C" __attribute__((visibility("default")))

namespace {

#ifdef NANET_RTL
using Device = nanet::sim::RtlCard;
#else
using Device = nanet::sim::CppCard;
#endif

struct Engine : nanet::sim::Simulation<Device, NANET_LINKS> {
  unsigned owners = 1;  ///< whoever opened it, and each transport to it
  nanet::sim::WordLog words;
#ifndef NANET_RTL
  std::map<uint64_t, nanet::sim::WatchedStream> streams;  ///< by their offsets in the driver
#endif
#if NANET_APELINK
  std::shared_ptr<nanet::sim::Torus<Engine>> torus;
  ~Engine() {
    const auto turn = nanet::sim::take_turn();
    if (torus) torus->remove(this);
  }
#endif
};

#ifdef NANET_RTL
std::unique_ptr<Engine> new_engine() { return std::make_unique<Engine>(); }
#else
std::unique_ptr<Engine> new_engine() {
  nanet::sim::StreamCensus census;  // NOLINT(misc-const-correctness): the streams write to it
  auto engine = std::make_unique<Engine>();
  const auto start = reinterpret_cast<uintptr_t>(static_cast<nanet::sim::CppDriver*>(engine.get()));
  for (const nanet::sim::WatchedStream& stream : census.streams) {
    const uint64_t offset = reinterpret_cast<uintptr_t>(stream.address) - start;
    if (offset >= sizeof(nanet::sim::CppDriver)) continue;
    engine->streams.emplace(offset, stream);
    engine->device.watch(stream);
  }
  return engine;
}
#endif

using nanet::sim::attempt;

#if NANET_APELINK
void join(const std::vector<Engine*>& engines, const nanet::sim::TorusPlan& plan) {
  const auto torus = std::make_shared<nanet::sim::Torus<Engine>>(plan, engines);
  for (Engine* engine : engines) engine->torus = torus;
  torus->start();
}

/// Of the torus that $NANET_TORUS describes, which lasts as long as the process. The frames are for its
/// first.
Engine& node_of_process(const char* name, const char* frames) {
  static const nanet::sim::TorusPlan kPlan = nanet::sim::TorusPlan::read(std::getenv("NANET_TORUS"));
  const size_t number = kPlan.number_of(name);
  static const std::vector<Engine*>& engines = *new std::vector<Engine*>([frames] {
    std::vector<Engine*> all(kPlan.nodes());
    for (Engine*& engine : all) {
      engine = new_engine().release();
      engine->sent.kept = engine->edges.kept = false;
    }
    if (frames != nullptr && *frames != 0) all[0]->traffic.open(frames);
    join(all, kPlan);
    return all;
  }());
  return *engines[number];
}
#endif

}  // namespace

NANET_SIM_API const char* nanet_sim_open(Engine** engine) {
  return attempt([&] { *engine = new_engine().release(); });
}

NANET_SIM_API void nanet_sim_close(void* handle) {
  auto* const engine = static_cast<Engine*>(handle);
  const bool last = --engine->owners == 0;
  if ((last || engine->shared != nullptr) && !engine->played_all()) {
    std::cerr << "nanet: warning: the card was closed before the captures had ended; they play only while "
                 "the program waits\n";
  }
  if (!last) return;
  // After an interrupted run, the streams would complain of what is left in them.
  std::streambuf* const out = std::cout.rdbuf(nullptr);
  delete engine;
  std::cout.rdbuf(out);
}

#if NANET_APELINK

NANET_SIM_API const char* nanet_open_node(const char* node, const char* frames, nanet_transport* transport) {
  return attempt([&] {
    Engine& engine = node_of_process(node, frames);
    if (engine.owners != 1) throw std::runtime_error(std::string("node ") + node + " is open already");
    ++engine.owners;
    *transport = engine.transport(nanet_sim_close);
  });
}

/// As many engines as the plan has nodes, in the order of their places.
NANET_SIM_API const char* nanet_sim_join(Engine* const* engines, const nanet::sim::TorusPlan* plan) {
  return attempt([&] { join({engines, engines + plan->nodes()}, *plan); });
}

NANET_SIM_API const char* nanet_sim_plug(Engine* engine, unsigned port, bool plugged) {
  return attempt([&] { engine->torus->plug(engine, port, plugged); });
}

#endif

/// For a program that has only libnanet: closing the transport ends the simulation, unless it is a torus's.
NANET_SIM_API const char* nanet_open_transport(const char* frames, nanet_transport* transport) {
#if NANET_APELINK
  if (std::getenv("NANET_TORUS") != nullptr) return nanet_open_node("0,0,0", frames, transport);
#endif
  return attempt([&] {
    auto engine = new_engine();
    engine->sent.kept = engine->edges.kept = false;
    if (frames != nullptr && *frames != 0) engine->traffic.open(frames);
    *transport = engine.release()->transport(nanet_sim_close);
  });
}

/// The engine lasts until this transport has been closed too.
NANET_SIM_API void nanet_sim_transport(Engine* engine, nanet_transport* transport) {
  ++engine->owners;
  *transport = engine->transport(nanet_sim_close);
}

/// `engine` may be a transport's context.
NANET_SIM_API void nanet_sim_use_bus(Engine* engine, const nanet::sim::OutsideBus* bus) {
  engine->memory.outside = *bus;
}

NANET_SIM_API const char* nanet_sim_access(Engine* engine, uint32_t address, uint32_t* word, bool write) {
  return attempt([&] { *word = engine->access(address, *word, write); });
}

NANET_SIM_API bool nanet_sim_stream_holds(Engine* engine, const char* name) {
  return engine->device.stream_holds(name);
}

NANET_SIM_API void nanet_sim_drive_ttc(Engine* engine, bool clock_runs, bool burst) {
  engine->drive_ttc(clock_runs, burst);
}

NANET_SIM_API const char* nanet_sim_send(Engine* engine, unsigned link, const uint8_t* frame, size_t size,
                                         uint64_t due, bool wrong_fcs, Engine::Slot* slot) {
  using nanet::wire::Damage;
  return attempt([&] {
    *slot = engine->send(link, {frame, frame + size}, due, wrong_fcs ? Damage::kWrongFcs : Damage::kNone);
  });
}

NANET_SIM_API const char* nanet_sim_advance(Engine* engine, nanet::sim::Goal goal, uint64_t cycle,
                                            bool* reached) {
  return attempt([&] { *reached = engine->advance(goal, cycle); });
}

NANET_SIM_API void nanet_sim_skip_waiting(Engine* engine, bool skips) { engine->skips = skips; }

struct EngineStatus {
  uint64_t cycle;
  uint64_t clocks;
  uint32_t card_clock;
  uint32_t state;  ///< working (0), waiting for a time-out (1), or at rest (2)
  nanet::sim::PortTraffic traffic;
};

NANET_SIM_API void nanet_sim_get_status(Engine* engine, EngineStatus* status) {
  const uint32_t state = engine->at_rest() ? 2 : engine->waiting() ? 1 : 0;
  *status = {engine->cycle(), engine->clocks(), engine->card_clock(), state, engine->memory.traffic};
}

/// The frames that were sent since the last call, valid until the next.
NANET_SIM_API const uint8_t* nanet_sim_take_frames(Engine* engine, size_t* size) {
  const nanet::wire::Bytes& bytes = engine->sent.take();
  *size = bytes.size();
  return bytes.data();
}

/// The same for the edges of the trigger pulse and of BUSY.
NANET_SIM_API const void* nanet_sim_take_edges(Engine* engine, size_t* size) {
  const std::vector<uint64_t>& edges = engine->edges.take();
  *size = edges.size() * sizeof(uint64_t);
  return edges.data();
}

/// Logs a stream's words. Its place is its index in the map on RTL, and its offset in C simulation.
NANET_SIM_API const char* nanet_sim_listen(Engine* engine, uint64_t place) {
  const auto listener = [engine, place](const void* word, size_t bytes) {
    engine->words.add(place, engine->cycle(), word, bytes);
  };
#ifdef NANET_RTL
  return attempt([&] { engine->device.listen_to(place, listener); });
#else
  return attempt([&] { *engine->streams.at(place).listener = listener; });
#endif
}

/// The words that were logged since the last call, valid until the next.
NANET_SIM_API const uint8_t* nanet_sim_take_words(Engine* engine, size_t* size) {
  const std::vector<uint8_t>& bytes = engine->words.take();
  *size = bytes.size();
  return bytes.data();
}

#ifndef NANET_RTL

/// Finds the first stream, at `*place` or after it, that holds words. Returns how many, or 0 if none does.
NANET_SIM_API size_t nanet_sim_find_unread(Engine* engine, uint64_t* place) {
  for (auto at = engine->streams.lower_bound(*place); at != engine->streams.end(); ++at) {
    *place = at->first;
    if (const size_t words = at->second.words(at->second.address)) return words;
  }
  return 0;
}

#else

/// Null past the last.
NANET_SIM_API const hls2rtl::StreamInfo* nanet_sim_stream_info(size_t index) {
  static const std::vector<hls2rtl::StreamInfo> kStreams = RtlPorts::streams();
  return index < kStreams.size() ? &kStreams[index] : nullptr;
}

/// Which streams hold words and why, in one line that is valid until the next call.
NANET_SIM_API const char* nanet_sim_jam(Engine* engine, const char** line, bool* blocks) {
  return attempt([&] {
    thread_local std::string text;
    const hls2rtl::Jam jam = engine->device.jam();
    text = jam.describe();
    *line = text.c_str();
    *blocks = jam.blocks();
  });
}

NANET_SIM_API const char* nanet_sim_trace(Engine* engine, const char* vcd_path) {
  return attempt([&] { engine->device.trace_to(vcd_path); });
}

/// Straight after opening.
NANET_SIM_API const char* nanet_sim_run_in_ghdl(Engine* engine, const char* program) {
  engine->clocks_a_call = 256;  // about a second
  return attempt([&] { engine->device.run_in_ghdl(program); });
}

NANET_SIM_API void nanet_sim_stall_memory(Engine* engine, unsigned percent) {
  engine->device.stall_memory(percent);
}

#endif

#if NANET_KM3LINK
#include "far_ends/floor_calls.hpp"
#endif
