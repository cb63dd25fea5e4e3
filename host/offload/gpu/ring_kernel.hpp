// The ring finder on the GPU: a warp to an event.
#pragma once

#include "warp_histogram.hpp"
#include "warp_triplets.hpp"

namespace offload::gpu {

struct RingJob {
  const RingTables* tables;
  const uint8_t* events;
  const uint32_t* index;
  uint32_t first;  ///< event's number
  uint32_t stamp;
  nanet_ring_event* records;
  BatchTally* tally;  ///< says how many events there are, which the host does not know after a merge
};

/// For a buffer that the CPU cannot check.
static __global__ void count_damaged_events(RingJob job) {
  if (thread_number() >= job.tally->events) return;
  const uint64_t start = job.index[thread_number()], bytes = job.tally->event_bytes;
  bool sound = start % kEventWordBytes == 0 && start + kEventWordBytes <= bytes;
  if (sound) {
    const EventHeader header = *reinterpret_cast<const EventHeader*>(job.events + start);
    sound = header.marked() && start + event_bytes(header.hits(), header.has_values()) <= bytes;
  }
  count(job.tally->damaged_events, !sound);
}

/// A kernel for each search, so that neither holds the registers and the shared memory of the other.
template <bool Histogram>
__global__ void find_rings_of_events(RingJob job) {
  __shared__ WarpHits::Memory memories[kBlock / kWarp];
  if (job.tally->damaged_events != 0) return;
  const unsigned warps = gridDim.x * blockDim.x / kWarp;
  for (uint32_t place = thread_number() / kWarp; place < job.tally->events; place += warps) {
    const uint8_t* event = job.events + job.index[place];
    const EventHeader header = *reinterpret_cast<const EventHeader*>(event);
    WarpHits hits(reinterpret_cast<const uint16_t*>(event + kEventWordBytes), header.hits(), *job.tables,
                  memories[threadIdx.x / kWarp], *job.tally);
    nanet_ring_event record;
    start_record(record, header, job.first + place, job.stamp);
    if constexpr (Histogram) {
      record.count = peel_rings<WarpHistogram>(hits, *job.tables, record.rings);
    } else {
      record.count = choose_rings<WarpTriplets>(hits, *job.tables, record.rings);
    }
    if (lane_number() != 0) continue;
    job.records[place] = record;
    count(job.tally->cut_events, record.cut);
    count(job.tally->rings, record.count);
  }
}

}  // namespace offload::gpu
