// libnanet_gpu: the merge and the ring finder on an NVIDIA GPU. docs/reference/gpu.md is its manual.
//
// Calls return a nanet_status. Any thread may make any call; those on one handle take turns.
#ifndef NANET_GPU_H
#define NANET_GPU_H

#include "nanet_offload.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Why this thread's latest call failed. Valid until its next call.
const char* nanet_gpu_error(void);

typedef struct nanet_gpu nanet_gpu;

/// Buffers that may have been submitted and not yet collected.
#define NANET_GPU_DEPTH 2

enum nanet_gpu_result { NANET_GPU_EVENTS = 1, NANET_GPU_RINGS = 2 };

/// A member that is left at zero takes its default.
struct nanet_gpu_options {
  uint32_t device;        ///< 0; CUDA's number for the GPU
  uint32_t buffer_bytes;  ///< 256 KiB; the largest that will be submitted, up to 16 MiB
  uint32_t results;       ///< NANET_GPU_RINGS; the nanet_gpu_result bits of what comes back
};

/// Takes the settings, the search, the geometry and the mask that `like` has now. `options` may be null.
int nanet_gpu_open(nanet_offload* like, const struct nanet_gpu_options* options, nanet_gpu** gpu);
/// Frees its CLOPs too, so release their streams first.
int nanet_gpu_close(nanet_gpu* gpu);
int nanet_gpu_read_name(nanet_gpu* gpu, char* name, size_t capacity);

/// Sets `memory` and `memory_bytes` to host memory that CUDA has pinned, for nanet_register. From other
/// memory a copy cannot overlap with the GPU's work.
int nanet_gpu_pin_clop(nanet_gpu* gpu, int stream, struct nanet_clop* clop);

/// Allocates a CLOP in the GPU's own memory, and exports it for nanet_register_dma_buf, to which you pass the
/// same `clop`. Close the descriptor once that has returned. Such buffers are worked on where they lie.
int nanet_gpu_allocate_clop(nanet_gpu* gpu, int stream, struct nanet_clop* clop,
                            struct nanet_dma_buf* dma_buf);

/// Release its stream first.
int nanet_gpu_free_clop(nanet_gpu* gpu, const struct nanet_dma_buf* dma_buf);

/// Starts on a buffer of raw datagrams, which is merged, or of events. Keep it until it has been collected.
/// A null buffer ends the burst, as one that closed with NANET_BURST or NANET_STOPPING does.
int nanet_gpu_submit(nanet_gpu* gpu, const struct nanet_buffer* buffer);

/// Waits for the results of the oldest submission; NANET_END if there is none. They last until the next such
/// call. Either pointer may be null, and what was not asked for at the open has no records. Damaged events in
/// the GPU's memory are refused here, and that ends their submission.
int nanet_gpu_collect(nanet_gpu* gpu, struct nanet_buffer* events, struct nanet_buffer* rings);

/// As nanet_offload_read_counters. They are whole when everything has been collected.
int nanet_gpu_read_counters(nanet_gpu* gpu, struct nanet_counter* counters, size_t capacity, size_t* count);

#ifdef __cplusplus
}
#endif

#endif
