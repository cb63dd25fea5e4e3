// The C interface of an engine, for nanet_sim/card.py. With NANET_RTL the card is its Verilated model.
//
// A call that can fail returns null, or the cause.
#include <iostream>
#include <memory>
#include <string>

#include "driver.hpp"

#ifdef NANET_RTL
#include "rtl_ports.hpp"
// The ports come first.
#include "rtl_block.hpp"
#endif

#ifndef NANET_LINKS
#define NANET_LINKS 1
#endif

#define NANET_API extern "C" __attribute__((visibility("default")))

namespace {

#ifdef NANET_RTL
struct Device : hls2rtl::RtlBlock<RtlPorts> {
  static constexpr bool kUnbounded = false;
  Device() { never_stall("xgmii_out"); }
  bool holds_word(unsigned link) const { return pins()[link].holding; }  // the card's first ports
};
#else
struct Device : nanet::Card<NANET_LINKS, nanet::RingReco> {
  static constexpr bool kUnbounded = true;
  static bool holds_word(unsigned /*link*/) { return false; }
};
#endif

using Engine = nanet::sim::Driver<Device, NANET_LINKS>;

template <class Action>
const char* attempt(Action action) {
  thread_local std::string cause;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    cause = error.what();
    return cause.c_str();
  }
}

}  // namespace

NANET_API const char* nanet_open(Engine** engine) {
  return attempt([&] { *engine = new Engine(); });
}

NANET_API void nanet_close(Engine* engine) {
  // After an interrupted run, the vendor's streams would complain of what is left in them.
  std::streambuf* const out = std::cout.rdbuf(nullptr);
  delete engine;
  std::cout.rdbuf(out);
}

NANET_API const char* nanet_access(Engine* engine, uint32_t address, uint32_t* word, bool write) {
  return attempt([&] { *word = engine->access(address, *word, write); });
}

NANET_API void nanet_set_timeout(Engine* engine, uint64_t cycles, bool may_skip) {
  engine->set_timeout(cycles);
  engine->set_skipping(may_skip);
}

NANET_API void nanet_drive_ttc(Engine* engine, bool clock_runs, bool burst) {
  engine->drive_ttc(clock_runs, burst);
}

NANET_API const char* nanet_send(Engine* engine, unsigned link, const uint8_t* frame, size_t size,
                                 uint64_t due, bool wrong_fcs, uint64_t* end_cycle) {
  using nanet::wire::Damage;
  return attempt([&] {
    *end_cycle =
        engine->send(link, {frame, frame + size}, due, wrong_fcs ? Damage::kWrongFcs : Damage::kNone);
  });
}

NANET_API const char* nanet_transmit(Engine* engine, unsigned link, const uint8_t* payload, size_t size,
                                     uint16_t port) {
  return attempt([&] { engine->transmit(link, payload, size, port); });
}

/// The card is then working (0), waiting for a time-out (1), or at rest (2).
NANET_API const char* nanet_run(Engine* engine, uint64_t cycles, unsigned* state) {
  return attempt([&] {
    engine->run(cycles);
    *state = engine->at_rest() ? 2 : engine->waiting() ? 1 : 0;
  });
}

NANET_API uint64_t nanet_cycle(Engine* engine) { return engine->cycle(); }

NANET_API const char* nanet_flush(Engine* engine) {
  return attempt([&] { engine->flush(); });
}

/// The datagrams (0), events (1), rings (2) or sent frames (3) since the last call, valid until the next.
NANET_API const uint8_t* nanet_take(Engine* engine, unsigned kind, size_t* size) {
  nanet::sim::Deliveries& all = engine->deliveries;
  nanet::sim::Records* const kinds[] = {&all.datagrams, &all.events, &all.rings, &all.frames};
  const std::vector<uint8_t>& bytes = kinds[kind]->take();
  *size = bytes.size();
  return bytes.data();
}

#ifdef NANET_RTL

NANET_API const char* nanet_trace(Engine* engine, const char* vcd_path) {
  return attempt([&] { engine->device.trace_to(vcd_path); });
}

NANET_API void nanet_refuse(Engine* engine, unsigned percent) { engine->device.set_stalls(0, percent); }

#endif
