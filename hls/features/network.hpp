// The top function of an hls4ml project as a kernel: a word of features in, and a word of outputs out.
//
// A feature becomes the network's input type by that type's own rounding and overflow, as in `predict`.
#pragma once

#include <ap_int.h>
#include <hls_stream.h>

#ifndef __SYNTHESIS__
#include <mutex>
#endif

#include "common/constants.hpp"
#include "common/stale_read.hpp"
#include "features/values.hpp"

namespace nanet {
namespace features {

/// hls4ml keeps tables and line buffers in statics, and no event's outputs depend on what the last left in
/// them. So simulated cards on several threads stay apart if they take turns.
template <class Network>
struct Turn {
#ifndef __SYNTHESIS__
  static std::mutex& of_network() {
    static std::mutex mutex;
    return mutex;
  }
  const std::lock_guard<std::mutex> held{of_network()};
#endif
};

/// For `io_parallel`. `Top` takes an array of `Inputs` numbers, and fills one of `Outputs`.
template <class Features, class Input, unsigned Inputs, class Output, unsigned Outputs,
          void (&Top)(Input*, Output*)>
struct ParallelNetwork {
  using Word = Values<Output, Outputs>;

  /// It has no PIPELINE and is static, so that synthesis may give a `Top` that needs them many clocks.
  static void step(hls::stream<Features>& in, hls::stream<Word>& out) {
    Features features;
    if (!read_or_spoil(in, features)) return;
    Input inputs[Inputs];
#pragma HLS ARRAY_PARTITION variable = inputs complete
    for (unsigned i = 0; i < Inputs; ++i) {
#pragma HLS UNROLL
      inputs[i] = features.of[i];
    }
    Word outputs;
#pragma HLS ARRAY_PARTITION variable = outputs.of complete
    __attribute__((unused)) const Turn<ParallelNetwork> turn{};
    Top(inputs, outputs.of);
    out.write(outputs);
  }
};

/// Cuts each word of features into `Parts` of hls4ml's arrays.
template <class Features, class Part, unsigned Parts>
struct Splitter {
  Features rest = {};
  ap_uint<bits_for(Parts)> parts_left = 0;

  void step(hls::stream<Features>& in, hls::stream<Part>& out) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS ARRAY_PARTITION variable = rest.of complete
    if (parts_left != 0) {
      Part part;
      for (unsigned i = 0; i < Part::size; ++i) part[i] = rest.of[i];
      out.write(part);
      for (unsigned i = Part::size; i < Parts * Part::size; ++i) rest.of[i - Part::size] = rest.of[i];
      --parts_left;
    }
    if (parts_left == 0 && read_or_spoil(in, rest)) parts_left = Parts;
  }
};

/// Puts `Parts` of hls4ml's arrays together.
template <class Part, unsigned Parts>
struct Gatherer {
  static constexpr unsigned kNumbers = Parts * Part::size;
  using Word = Values<typename Part::value_type, kNumbers>;

  Word word = {};
  ap_uint<bits_for(Parts)> parts = 0;

  void step(hls::stream<Part>& in, hls::stream<Word>& out) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS ARRAY_PARTITION variable = word.of complete
    Part part;
    if (!read_or_spoil(in, part)) return;
    for (unsigned i = Part::size; i < kNumbers; ++i) word.of[i - Part::size] = word.of[i];
    for (unsigned i = 0; i < Part::size; ++i) word.of[kNumbers - Part::size + i] = part[i];
    const bool whole = parts == Parts - 1;
    if (whole) out.write(word);
    parts = whole ? 0U : unsigned(parts + 1);
  }
};

/// For `io_stream`. `Top` reads `Inputs` numbers in arrays of the type `Input`, and writes `Outputs`
/// likewise.
template <class Features, class Input, unsigned Inputs, class Output, unsigned Outputs,
          void (&Top)(hls::stream<Input>&, hls::stream<Output>&)>
struct StreamedNetwork {
  static constexpr unsigned kInputParts = Inputs / Input::size;
  using Word = Values<typename Output::value_type, Outputs>;

  Splitter<Features, Input, kInputParts> splitter;
  Gatherer<Output, Outputs / Output::size> gatherer;
  hls::stream<Input> inputs;
  hls::stream<Output> outputs;

  void step(hls::stream<Features>& in, hls::stream<Word>& out) {
#pragma HLS DATAFLOW
    splitter.step(in, inputs);
#ifdef __SYNTHESIS__
    Top(inputs, outputs);
#else
    // The layers wait for their words, which C++ cannot do.
    if (inputs.size() >= kInputParts) {
      const Turn<StreamedNetwork> turn{};
      Top(inputs, outputs);
    }
#endif
    gatherer.step(outputs, out);
  }
};

}  // namespace features
}  // namespace nanet
