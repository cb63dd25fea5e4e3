// The router's kernels: an inlet steers one input's packets, and an outlet chooses among one output's.
#pragma once

#include <hls_stream.h>

#include <cstdint>

#include "common/apenet.hpp"

namespace nanet {
namespace router {

constexpr unsigned kMaxPorts = 1U << apenet::Port::width;

/// The bit of a router's `Connected` that lets `input` reach `output`.
constexpr std::uint64_t pair(unsigned input, unsigned output) {
  return std::uint64_t{1} << (kMaxPorts * input + output);
}

/// Which kernels and streams a router needs. A stream of flits is large, so a pair gets one only if its input
/// has several outputs and its output several inputs.
template <unsigned Inputs, unsigned Outputs, std::uint64_t Connected>
struct Topology {
  static constexpr unsigned kInputs = Inputs;
  static constexpr unsigned kOutputs = Outputs;

  using InputStreams = hls::stream<apenet::Flit>[Inputs];
  using Crosspoints = hls::stream<apenet::Flit>[Inputs][Outputs];
  using OutputStreams = hls::stream<apenet::Flit>[Outputs];

  static constexpr bool connects(unsigned input, unsigned output) {
    return (Connected & pair(input, output)) != 0;
  }

  /// An input with just one output is read by that output's outlet.
  static constexpr bool has_inlet(unsigned input) {
    unsigned outputs = 0;
    for (unsigned output = 0; output < Outputs; ++output) outputs += connects(input, output) ? 1 : 0;
    return outputs != 1;
  }

  /// An output that just one inlet reaches is written by that inlet.
  static constexpr bool has_outlet(unsigned output) {
    unsigned inlets = 0;
    for (unsigned input = 0; input < Inputs; ++input) {
      if (!connects(input, output)) continue;
      if (!has_inlet(input)) return true;
      ++inlets;
    }
    return inlets > 1;
  }
};

/// Each flips once a packet, at the kernel that reads it from the router's input. Unlike a pulse, a flip
/// counts once however long that kernel then stalls.
struct Marks {
  bool routed;
  bool dropped;

  void note(bool routable) {
    routed ^= routable;
    dropped ^= !routable;
  }
};

template <class Map, unsigned Input>
struct Inlet {
  apenet::Port destination = 0;
  bool in_packet = false;
  Marks noted = {};

  void step(hls::stream<apenet::Flit>& in, typename Map::Crosspoints& crosspoints,
            typename Map::OutputStreams& out, Marks& marks) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    marks = noted;
    if (in.empty()) return;

    const apenet::Flit flit = in.read();
    if (!in_packet) destination = flit.header.destination;
    in_packet = !flit.last;

    bool routable = false;
    for (unsigned output = 0; output < Map::kOutputs; ++output) {
      if (!Map::connects(Input, output) || destination != output) continue;
      routable = true;
      if (Map::has_outlet(output)) {
        crosspoints[Input][output].write(flit);
      } else {
        out[output].write(flit);
      }
    }
    if (flit.last) noted.note(routable);
  }
};

/// Round robin by whole packets.
template <class Map, unsigned Output>
struct Outlet {
  /// The only input that is read. It is chosen a clock ahead, which keeps the choice out of the wide
  /// multiplexer's path.
  ap_uint<(Map::kInputs > 4 ? 3 : 2)> served = 0;
  bool in_packet = false;
  bool routable = false;
  Marks noted = {};

  void step(typename Map::InputStreams& in, typename Map::Crosspoints& crosspoints,
            hls::stream<apenet::Flit>& out, Marks& marks) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    marks = noted;
    unsigned waiting = 0;
    for (unsigned input = 0; input < Map::kInputs; ++input) {
      if (Map::connects(input, Output) && !source(input, in, crosspoints).empty()) waiting |= 1U << input;
    }
    if (waiting == 0) return;

    apenet::Flit flit;
    bool arrived = false;
    bool steered = false;
    for (unsigned input = 0; input < Map::kInputs; ++input) {
      if (!Map::connects(input, Output) || served != input) continue;
      arrived = source(input, in, crosspoints).read_nb(flit);
      steered = Map::has_inlet(input);
    }
    if (arrived) {
      if (!in_packet) routable = flit.header.destination == Output;
      if (routable) out.write(flit);
      if (flit.last && !steered) noted.note(routable);
      in_packet = !flit.last;
    }
    if (!in_packet) served = next_among(waiting);
  }

 private:
  static hls::stream<apenet::Flit>& source(unsigned input, typename Map::InputStreams& in,
                                           typename Map::Crosspoints& crosspoints) {
    return Map::has_inlet(input) ? crosspoints[input][Output] : in[input];
  }

  /// The lowest waiting input above the one served, or else the lowest of all.
  unsigned next_among(unsigned waiting) const {
    unsigned next = 0;
    for (unsigned input = Map::kInputs; input-- > 0;) {
      if ((waiting >> input & 1) != 0) next = input;
    }
    for (unsigned input = Map::kInputs; input-- > 0;) {
      if ((waiting >> input & 1) != 0 && input > served) next = input;
    }
    return next;
  }
};

}  // namespace router
}  // namespace nanet
