// What the kernels of transmit tell each other, and the sizes of the queues between them.
#pragma once

#include <cstddef>

#include "common/virtual_port.hpp"

namespace nanet {
namespace transmit {

/// Descriptors are fetched in aligned groups of up to this many.
constexpr unsigned kBatchDescriptors = 16;
/// Fewer than this many are fetched and not yet reported. Queues of descriptors are this deep, so none fills.
constexpr unsigned kWindow = 128;
/// The depth of the queue for payloads that are being read, and of each link's.
constexpr unsigned kQueueLines = 1024;

constexpr unsigned kMaxLines = (NANET_MAX_PAYLOAD_BYTES + kLineBytes - 1) / kLineBytes;
static_assert(2 * kMaxLines < kQueueLines, "the longest payload is read while the one before it is sent");
static_assert(2 * sizeof(nanet_descriptor) == kLineBytes, "a line holds two descriptors");

using DescriptorCount = ap_uint<8>;  ///< wraps
using LineCount = ap_uint<10>;       ///< wraps

/// The lines that a queue may still be promised. It is never quite filled, as that would stall its writer.
inline LineCount room_in_queue(const LineCount& promised, const LineCount& freed) {
  return (kQueueLines - 1) - LineCount(promised - freed);
}

enum class Failure : unsigned char {
  kNone,
  kTooLong,
  kAbsentLink,
  kBadAddress,
  kUnmapped,
  kUnreadable,
  kCancelled
};

/// One descriptor's datagram, on its way to be sent or dropped, and then reported.
struct Job {
  UdpPort port;
  ap_uint<14> bytes;
  LineCount lines;  ///< that are read for it: 0 if it is empty, or failed before its read
  ap_uint<2> link;
  Failure failure;
  bool opens_run;  ///< it is number 0
};

struct Descriptor {
  VirtualAddress address;
  Job job;
};

/// Which of the descriptors in a batch's lines belong to it.
struct BatchEnds {
  bool skips_first;
  bool skips_last;
  bool opens_run;
};

struct Batch {
  VirtualRead read;
  BatchEnds ends;
};

/// Says what the next lines from memory are: a batch, or a job's payload.
struct Tag {
  bool is_batch;
  BatchEnds ends;
  Job job;
};

}  // namespace transmit
}  // namespace nanet
