// The card's port to host and GPU memory: what a PCIe block has to serve.
#pragma once

#include "common/apenet.hpp"

namespace nanet {

using BusAddress = ap_uint<64>;

/// A burst starts on a multiple of kLineBytes, and crosses no multiple of its limit.
constexpr unsigned kMaxWriteBytes = 256;
constexpr unsigned kMaxReadBytes = 512;

/// One line of a write burst. Bursts reach memory in order.
struct MemoryWrite {
  BusAddress address;  ///< on the first line
  ap_uint<9> bytes;  ///< on the first line: those of the burst, a multiple of 4. No byte past them is written
  Line data;
  bool last;
  bool interrupt;  ///< with last: raise the interrupt once this burst has landed
};

struct MemoryRead {
  BusAddress address;
  ap_uint<10> bytes;  ///< a multiple of kLineBytes
};

/// Each read gets all its lines, in the order of the reads. The card reads only what it has room for.
struct MemoryLine {
  Line data;
  bool last;
  bool failed;  ///< the data is void
};

}  // namespace nanet
