// The packets that cross the router. They follow APEnet+ in kind; the layout is this project's own.
#pragma once

#include "common/nanet_layout.h"
#include "common/types.hpp"

namespace nanet {

constexpr unsigned kLineBytes = NANET_ALIGNMENT;

using Line = ap_uint<8 * kLineBytes>;  ///< byte 0 is bits 7:0
using VirtualAddress = ap_uint<NANET_PAGE_SIZE_BIT + 2>;

namespace apenet {

using Port = ap_uint<3>;
constexpr unsigned kHostPort = 0;
constexpr unsigned kFirstLinkPort = 1;  ///< link k is this plus k

/// Holds the longest datagram with its record's header.
constexpr unsigned kMaxPayloadBytes = 9216 + kLineBytes;

struct Header {
  Port destination;
  ap_uint<2> stream;       ///< a nanet_stream
  VirtualAddress address;  ///< for the host, a multiple of kLineBytes; for a link, the UDP port
  ap_uint<14> bytes;       ///< of payload; for the host, a multiple of 4
};

/// A packet is a header, ceil(bytes / 32) flits of payload, and perhaps a footer. The header travels beside
/// the first flit, and so takes no clock. A packet with neither payload nor footer is one flit, whose data is
/// unused.
///
/// A sender starts a packet only when it can finish it: the router keeps an output for a packet's whole
/// length.
struct Flit {
  Header header;  ///< on the first flit
  Line data;
  bool footer;  ///< the data is a nanet_footer, which makes a completion. Only a last flit can be one
  bool last;
};

/// An address in the host that a packet may soon have. It is only advice, and goes round the router.
struct Forecast {
  VirtualAddress address;
  bool valid;
};

}  // namespace apenet
}  // namespace nanet
