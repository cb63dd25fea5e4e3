// What the tcl's kernels tell each other.
#pragma once

#include <cstddef>

#include "common/apenet.hpp"
#include "common/burst.hpp"
#include "tcl/tcl.rdl.hpp"

/// The bits of `word` that hold a member of a struct of nanet_layout.h, if the word starts where the struct
/// does.
#define NANET_TCL_FIELD(word, type, member) \
  (word)(8 * (offsetof(type, member) + sizeof(type::member)) - 1, 8 * offsetof(type, member))

namespace nanet {

constexpr unsigned kClops = sizeof(TclSettings::clop) / sizeof(ClopSettings);  ///< by nanet_stream
static_assert(decltype(ClopSettings::base)::width == VirtualAddress::width, "tcl.rdl has another width");

namespace tcl {

/// Half a line, the unit of every record. A stream's granules wait in two queues, even and odd by turns, so
/// that a whole line can leave in one clock wherever a record starts.
struct Granule {
  ap_uint<64> low;
  ap_uint<64> high;
};

constexpr unsigned kGranuleBytes = kLineBytes / 2;
constexpr unsigned kEntryBytes = 4;  ///< of an index
constexpr unsigned kEntriesPerLine = kLineBytes / kEntryBytes;

using Granules = ap_uint<10>;  ///< in a record or a packet
using Offset = ap_uint<27>;    ///< granules into a buffer
using Level = ap_uint<11>;     ///< of a queue

/// A kernel that must not stall leaves this much of a queue free, for the words in its own pipeline.
constexpr unsigned kSlack = 8;

/// A record whose granules are queued, or follow without a pause.
struct Record {
  Granules granules;
  Counter number;
  Cycles stamp;
  Epoch epoch;
  bool after_gap;  ///< its number does not follow that of the record queued before it
};

/// The records that came in one clock, and those of them that were not queued.
struct Arrivals {
  ap_uint<3> records;
  ap_uint<3> idle;
  ap_uint<3> prescaled;
  ap_uint<3> shed;
};

struct IndexLine {
  Offset entry[kEntriesPerLine];
};

struct Footer {
  Offset granules;
  ap_uint<27> records;
  Counter first;
  Counter dropped;
  ap_uint<11> buffer;
  ap_uint<3> reason;
  Cycles opened;
  Cycles arrived;
  Cycles closed;
};

constexpr int kLineBits = 5;
static_assert(kLineBytes == 1U << kLineBits, "addresses count lines");
using LineAddress = ap_uint<VirtualAddress::width - kLineBits>;
using LineCount = ap_uint<31 - kLineBits>;

/// What to send next, in this order.
struct Order {
  Granules granules;    ///< whole lines, unless they end the buffer or are discarded
  bool discard;         ///< the granules go nowhere
  LineCount data_line;  ///< where in the buffer they go
  ap_uint<7> entries;
  LineCount index_line;
  bool footer;
  bool wraps;  ///< with footer: the next buffer is buffer 0
  bool stops;  ///< with footer: it is the stream's last
};

/// Where the buffers, or their indexes, are.
struct Series {
  LineAddress base;
  LineCount stride;
};

/// The addresses as they were at the start.
struct Placement {
  Series buffers;
  Series indexes;
};

/// How far the planner has come in the buffer that is open, or will be next.
struct Filling {
  LineCount data;
  LineCount index;
  bool last_buffer;
  bool running;
};

/// Where the packetiser's buffer and its index start.
struct Starts {
  LineAddress data;
  LineAddress index;
};

/// The parts disagree while orders wait, and by then the data itself is about to ask for its pages.
struct Outlook {
  Placement placement;
  Filling filling;
  Starts starts;
};

using FooterCount = ap_uint<6>;  ///< wraps, but counts further than orders can wait

}  // namespace tcl
}  // namespace nanet
