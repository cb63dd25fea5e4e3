// How a block reads memory through the rdma.
#pragma once

#include "common/apenet.hpp"

namespace nanet {

/// The rdma splits it at page and burst limits.
struct VirtualRead {
  VirtualAddress address;  ///< a multiple of kLineBytes
  ap_uint<9> lines;        ///< 1 or more
};

/// Each read gets all its lines, in the order of the reads, whatever fails. A reader must have room for all
/// that it has asked for, because page-table entries come by the same path.
struct VirtualLine {
  Line data;
  bool last;          ///< of the read
  ap_uint<2> faults;  ///< NANET_UNMAPPED or NANET_READ_FAILED: the data is void
};

}  // namespace nanet
