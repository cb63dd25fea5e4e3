// A CLOP in the GPU's memory, exported as a dma-buf for the card to write.
#pragma once

#include <cuda.h>

#include "memory.hpp"
#include "runtime.hpp"

namespace offload::gpu {

/// One of the CUDA driver's, found through the runtime so that nothing links to the driver.
template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  constexpr unsigned kFirstWithDmaBuf = 11070;
  void* found = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &found, kFirstWithDmaBuf, cudaEnableDefault),
        "ask its driver");
  if (!found) libnanet::refuse(NANET_BAD_STATE, "CUDA's driver has no ", name);
  if (const CUresult result = reinterpret_cast<Function*>(found)(arguments...); result != CUDA_SUCCESS)
    libnanet::refuse(NANET_BAD_STATE, "CUDA's ", name, " failed with error ", result);
}
#define NANET_CALL_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

class DeviceClop {
 public:
  /// What the GPU's BAR is mapped in.
  static constexpr size_t kPageBytes = NANET_DEVICE_PAGE_BYTES;

  DeviceClop(int device, size_t bytes)
      : bytes_(libnanet::round_up(bytes, kPageBytes)),
        allocation_(device_array<uint8_t>(bytes_ + kPageBytes)),
        start_(libnanet::round_up(reinterpret_cast<uintptr_t>(allocation_.get()), kPageBytes)),
        device_(device),
        needs_flush_(attribute(cudaDevAttrGPUDirectRDMAWritesOrdering, device) <
                         cudaGPUDirectRDMAWritesOrderingOwner &&
                     attribute(cudaDevAttrGPUDirectRDMAFlushWritesOptions, device) &
                         cudaFlushGPUDirectRDMAWritesOptionHost) {}

  /// With a new descriptor, which is the caller's.
  nanet_dma_buf exported() const { return {export_memory(), 0, start_}; }

  bool holds(const void* place, uint64_t bytes) const {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(place) - start_;
    return offset < bytes_ && bytes <= bytes_ - offset;
  }

  /// After the completion has been seen, and before a launch: the data came by another path than that did.
  void flush_writes() const {
    if (!needs_flush_) return;
    check(cudaDeviceFlushGPUDirectRDMAWrites(cudaFlushGPUDirectRDMAWritesTargetCurrentDevice,
                                             cudaFlushGPUDirectRDMAWritesToOwner),
          "flush the card's writes");
  }

 private:
  static int attribute(cudaDeviceAttr which, int device) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device), "describe the GPU");
    return value;
  }

  int export_memory() const {
    CUdevice device = 0;
    int supported = 0, descriptor = -1;
    NANET_CALL_DRIVER(cuDeviceGet, &device, device_);
    NANET_CALL_DRIVER(cuDeviceGetAttribute, &supported, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, device);
    if (!supported) {
      libnanet::refuse(
          NANET_BAD_STATE, "this GPU cannot export a dma-buf; that takes a data-centre or ",
          "workstation GPU and NVIDIA's open kernel modules. Put the CLOP in pinned host memory");
    }
    // Or CUDA's synchronous copies to it might still be under way when they return.
    const unsigned on = 1;
    NANET_CALL_DRIVER(cuPointerSetAttribute, &on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, start_);
    NANET_CALL_DRIVER(cuMemGetHandleForAddressRange, &descriptor, start_, bytes_,
                      CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0);
    return descriptor;
  }

  size_t bytes_;
  DeviceArray<uint8_t> allocation_;
  uintptr_t start_;
  int device_;
  bool needs_flush_;
};

}  // namespace offload::gpu
