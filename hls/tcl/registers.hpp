// The tcl's settings and counters. integration/registers/tcl.rdl describes each.
#pragma once

#include "common/apenet.hpp"

namespace nanet {

constexpr unsigned kClops = 3;  ///< by nanet_stream

struct ClopSettings {
  bool run;
  VirtualAddress base;
  ap_uint<31> stride;
  VirtualAddress index_base;
  ap_uint<31> index_stride;
  ap_uint<11> buffers;
  ap_uint<31> buffer_bytes;
  ap_uint<27> max_records;
  Cycles timeout;
  ap_uint<16> released;
};

struct TclSettings {
  ClopSettings clop[kClops];
  ap_uint<16> prescale;
};

struct ClopStatus {
  Counter busy;
};

struct ClopDrops {
  Counter no_buffer;
  Counter stalled;
  Counter longer_than_buffer;
};

/// At rest, records = delivered + idle + prescaled + dropped.
struct ClopCounters {
  Counter records;
  Counter delivered;
  Counter idle;
  Counter prescaled;
  Counter closed;  ///< buffers
  ClopStatus status;
  ClopDrops dropped;
};

struct TclCounters {
  ClopCounters clop[kClops];
};

}  // namespace nanet
