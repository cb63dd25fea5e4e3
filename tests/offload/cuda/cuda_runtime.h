// A stand-in for the little of CUDA that libnanet_gpu uses, so that its kernels' own source runs on a CPU.
//
// It is as unkind as CUDA may be. A stream does nothing until something waits for it, fresh memory holds
// junk, and each thread of a warp runs on alone until the next call that the whole warp must make.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <set>
#include <vector>

#include "exported_memory.h"

#define __global__
#define __device__
#define __shared__ static

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation };
enum { cudaStreamNonBlocking, cudaEventDisableTiming, cudaMemcpyDefault, cudaHostRegisterDefault };

struct dim3 {
  dim3(unsigned x = 1) : x(x) {}
  unsigned x;
};
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

struct CUstream_st {
  std::deque<std::function<void()>> waiting;
  size_t done = 0;

  size_t queued() const { return done + waiting.size(); }
  void run_until(size_t operations) {
    const stand_in::GpuAtWork gpu;
    for (; done < operations; ++done, waiting.pop_front()) waiting.front()();
  }
};

struct CUevent_st {
  CUstream_st* stream = nullptr;
  size_t operations = 0;

  void await() const {
    if (stream) stream->run_until(operations);
  }
};

using cudaStream_t = CUstream_st*;
using cudaEvent_t = CUevent_st*;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

struct cudaDeviceProp {
  char name[256];
};

namespace stand_in {

inline std::set<cudaStream_t> streams;

class Warp {
 public:
  static constexpr unsigned kLanes = 32;
  using Values = std::vector<int>;

  static Warp& instance() {
    static Warp warp;
    return warp;
  }

  void run(const std::function<void()>& kernel, unsigned first_thread) {
    kernel_ = &kernel;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      getcontext(&lanes_[lane]);
      lanes_[lane].uc_stack.ss_sp = stacks_.data() + lane * kStackBytes;
      lanes_[lane].uc_stack.ss_size = kStackBytes;
      lanes_[lane].uc_link = &scheduler_;
      makecontext(&lanes_[lane], [] { (*instance().kernel_)(); }, 0);
    }
    do {
      met_ = 0;
      backwards_ = !backwards_;  // so that a missing __syncwarp shows, whichever way the data go
      for (unsigned turn = 0; turn < kLanes; ++turn) {
        lane_ = backwards_ ? kLanes - 1 - turn : turn;
        threadIdx.x = first_thread + lane_;
        swapcontext(&scheduler_, &lanes_[lane_]);
      }
      if (met_ % kLanes != 0) fail("only part of a warp made a call that all of it must");
      agreed_ = offered_;
    } while (met_ != 0);
  }

  /// Returns every lane's value.
  const Values& meet(int value) {
    offered_[lane_] = value;
    ++met_;
    swapcontext(&lanes_[lane_], &scheduler_);
    return agreed_;
  }

 private:
  static constexpr size_t kStackBytes = 64 << 10;

  const std::function<void()>* kernel_ = nullptr;
  std::vector<char> stacks_ = std::vector<char>(kLanes * kStackBytes);
  ucontext_t scheduler_ = {}, lanes_[kLanes] = {};
  unsigned lane_ = 0, met_ = 0;
  bool backwards_ = false;
  Values offered_ = Values(kLanes), agreed_;
};

}  // namespace stand_in

inline void __syncwarp() { stand_in::Warp::instance().meet(0); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

inline int __shfl_xor_sync(unsigned /*mask*/, int value, int apart) {
  const unsigned lane = threadIdx.x % stand_in::Warp::kLanes;
  return stand_in::Warp::instance().meet(value)[lane ^ apart];
}

inline unsigned __ballot_sync(unsigned /*mask*/, bool vote) {
  unsigned lanes = 0, lane = 0;
  for (const int value : stand_in::Warp::instance().meet(vote))
    lanes |= static_cast<unsigned>(value) << lane++;
  return lanes;
}

inline unsigned atomicAdd(unsigned* counter, unsigned more) { return (*counter += more) - more; }

template <class Job>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Job), const Job& job) {
  config->stream->waiting.emplace_back([config = *config, kernel, job] {
    gridDim = config.gridDim, blockDim = config.blockDim;
    for (blockIdx.x = gridDim.x; blockIdx.x-- != 0;) {
      for (unsigned first = 0; first < blockDim.x; first += stand_in::Warp::kLanes)
        stand_in::Warp::instance().run([&] { kernel(job); }, first);
    }
  });
  return cudaSuccess;
}

inline cudaError_t cudaMalloc(void** memory, size_t bytes) {
  *memory = std::malloc(bytes);
  if (!*memory) return cudaErrorMemoryAllocation;
  std::memset(*memory, 0xCD, bytes);
  stand_in::allocations[static_cast<char*>(*memory)] = {bytes, false};
  return cudaSuccess;
}

inline cudaError_t cudaFree(void* memory) {
  stand_in::forget_exports(memory);
  return std::free(memory), cudaSuccess;
}
inline cudaError_t cudaMallocHost(void** memory, size_t bytes) { return cudaMalloc(memory, bytes); }
inline cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }
inline cudaError_t cudaHostRegister(void* /*memory*/, size_t /*bytes*/, int /*flags*/) { return cudaSuccess; }
inline cudaError_t cudaHostUnregister(void* /*memory*/) { return cudaSuccess; }

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, int /*kind*/,
                                   cudaStream_t stream) {
  if (stand_in::is_exported(from)) stand_in::bytes_copied_from_exports += bytes;
  return stream->waiting.emplace_back([=] { std::memcpy(to, from, bytes); }), cudaSuccess;
}

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int /*flags*/) {
  return stand_in::streams.insert(*stream = new CUstream_st), cudaSuccess;
}

inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return stand_in::streams.erase(stream), delete stream, cudaSuccess;
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return stream->run_until(stream->queued()), cudaSuccess;
}

inline cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event) {
  return stream->waiting.emplace_back([recorded = *event] { recorded.await(); }), cudaSuccess;
}

inline cudaError_t cudaDeviceSynchronize() {
  for (cudaStream_t stream : stand_in::streams) cudaStreamSynchronize(stream);
  return cudaSuccess;
}

inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int /*flags*/) {
  return *event = new CUevent_st, cudaSuccess;
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return *event = {stream, stream->queued()}, cudaSuccess;
}
inline cudaError_t cudaEventSynchronize(cudaEvent_t event) { return event->await(), cudaSuccess; }

enum cudaDeviceAttr { cudaDevAttrGPUDirectRDMAFlushWritesOptions, cudaDevAttrGPUDirectRDMAWritesOrdering };
enum { cudaFlushGPUDirectRDMAWritesOptionHost = 1, cudaGPUDirectRDMAWritesOrderingOwner = 100 };
enum { cudaFlushGPUDirectRDMAWritesTargetCurrentDevice, cudaFlushGPUDirectRDMAWritesToOwner };

/// A GPU that keeps no order by itself, and that the host can flush.
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int /*device*/) {
  *value = which == cudaDevAttrGPUDirectRDMAWritesOrdering ? 0 : cudaFlushGPUDirectRDMAWritesOptionHost;
  return cudaSuccess;
}

inline cudaError_t cudaDeviceFlushGPUDirectRDMAWrites(int /*target*/, int /*scope*/) {
  return stand_in::flush_exports(), cudaSuccess;
}

inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaSetDevice(int /*device*/) { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t /*status*/) { return "out of memory"; }

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  return *properties = {"a stand-in on the CPU"}, cudaSuccess;
}
