// A raw buffer as the CPU's share of the merge reads it, in host memory or in the GPU's.
#pragma once

#include <vector>

#include "buffers.hpp"
#include "outline.hpp"
#include "runtime.hpp"

namespace offload::gpu {

struct OutlineJob {
  const uint8_t* buffer;
  const uint32_t* index;
  uint32_t bytes, records;
  Outline* outlines;
};

static __global__ void outline_datagrams(OutlineJob job) {
  const uint32_t record = thread_number();
  if (record < job.records) job.outlines[record] = outline_of(job.buffer, job.bytes, job.index[record]);
}

class RawReader {
 public:
  RawReader(uint32_t buffer_bytes, const Stream& stream)
      : stream_(stream),
        on_gpu_(device_array<Outline>(buffer_bytes / sizeof(nanet_datagram))),
        outlines_(pinned_array<Outline>(buffer_bytes / sizeof(nanet_datagram))),
        fetched_(pinned_array<uint8_t>(buffer_bytes)) {}

  /// Checks the buffer, and returns one like it whose records are outlines.
  nanet_buffer open(const nanet_buffer& raw, bool in_gpu) {
    in_gpu ? check_stream(raw, NANET_RAW, "raw") : check_raw(raw);
    if (raw.records > raw.bytes / sizeof(nanet_datagram))
      refuse(NANET_BAD_ARGUMENT, "the buffer's ", raw.records, " datagrams overlap");
    buffer_ = bytes_of(raw), in_gpu_ = in_gpu;
    if (in_gpu) {
      launch(outline_datagrams, raw.records, stream_,
             {buffer_, raw.index, raw.bytes, raw.records, on_gpu_.get()});
      copy(outlines_.get(), on_gpu_.get(), raw.records, stream_);
      check(cudaStreamSynchronize(stream_.get()), "outline the datagrams");
      check_datagrams(
          raw, [&](uint32_t record) { return outlines_[record].start; },
          [&](uint32_t record) { return outlines_[record].datagram.bytes; });
    } else {
      for (uint32_t record = 0; record < raw.records; ++record)
        outlines_[record] = outline_of(buffer_, raw.bytes, raw.index[record]);
    }
    while (index_.size() < raw.records) index_.push_back(index_.size() * sizeof(Outline));
    nanet_buffer outlined = raw;
    outlined.data = outlines_.get(), outlined.index = index_.data();
    return outlined;
  }

  /// From the GPU this is a copy, which lasts until the next buffer is opened.
  const uint8_t* read(uint32_t offset, uint32_t bytes) {
    if (!in_gpu_) return buffer_ + offset;
    copy(fetched_.get() + offset, buffer_ + offset, bytes, stream_);
    check(cudaStreamSynchronize(stream_.get()), "fetch a packet");
    return fetched_.get() + offset;
  }

 private:
  const Stream& stream_;
  DeviceArray<Outline> on_gpu_;
  PinnedArray<Outline> outlines_;
  PinnedArray<uint8_t> fetched_;
  std::vector<uint32_t> index_;
  const uint8_t* buffer_ = nullptr;
  bool in_gpu_ = false;
};

}  // namespace offload::gpu
