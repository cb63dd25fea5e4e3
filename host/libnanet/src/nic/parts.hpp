// What the program's thread, the workers and the merge share.
#pragma once

#include "routes.hpp"
#include "stream.hpp"

namespace libnanet::nic {

/// A switch that goes by when a packet came, and not by when a worker gets to it.
class Gate {
 public:
  /// Returns whether that closed it.
  bool set(bool open, Time time) {
    if (open == (until_ == kNever)) return false;
    until_ = open ? kNever : time;
    return !open;
  }

  Time until() const { return until_; }

 private:
  std::atomic<Time> until_{0};
};

struct Parts {
  Parts(unsigned boards, uint32_t channels) : registers(boards, channels) {}

  RegisterFile registers;
  Completions completions;
  Stream streams[3] = {{NANET_RAW, registers, completions},
                       {NANET_EVENTS, registers, completions},
                       {NANET_RINGS, registers, completions}};
  Gate to_raw, to_boards;
  /// For the raw stream's prescale: each board's datagrams, and then those of no board.
  std::atomic<uint64_t> seen[Routes::kNoBoard + 1] = {};
  Counter handled, handled_bytes;
};

}  // namespace libnanet::nic
