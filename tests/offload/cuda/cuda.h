// A stand-in for the calls of CUDA's driver that export memory. They refuse what NVIDIA's documents rule out.
#pragma once

#include <string>

#include "cuda_runtime.h"

using CUdevice = int;
using CUdeviceptr = unsigned long long;
enum CUresult { CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE };
enum {
  CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED,
  CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
  CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD
};
enum { cudaEnableDefault };

inline CUresult cuDeviceGet(CUdevice* device, int number) { return *device = number, CUDA_SUCCESS; }

inline CUresult cuDeviceGetAttribute(int* value, int /*which*/, CUdevice /*device*/) {
  return *value = std::getenv("STAND_IN_WITHOUT_DMA_BUF") == nullptr, CUDA_SUCCESS;
}

inline CUresult cuPointerSetAttribute(const void* value, int /*which*/, CUdeviceptr address) {
  const auto found = stand_in::holding(stand_in::allocations, reinterpret_cast<char*>(address));
  if (found == stand_in::allocations.end()) return CUDA_ERROR_INVALID_VALUE;
  return found->second.synchronous = *static_cast<const unsigned*>(value), CUDA_SUCCESS;
}

inline CUresult cuMemGetHandleForAddressRange(void* handle, CUdeviceptr address, size_t bytes, int /*type*/,
                                              unsigned long long flags) {
  char* const start = reinterpret_cast<char*>(address);
  const auto found = stand_in::holding(stand_in::allocations, start);
  if (found == stand_in::allocations.end() || start + bytes > found->first + found->second.bytes ||
      !found->second.synchronous || (address | bytes) % getpagesize() != 0 || flags != 0)
    return CUDA_ERROR_INVALID_VALUE;
  const int file = memfd_create("stand-in", MFD_CLOEXEC);
  if (ftruncate(file, static_cast<off_t>(bytes)) != 0) stand_in::fail("no memfd can be made");
  const stand_in::GpuAtWork gpu;
  stand_in::exports[start] = {bytes, file};
  return *static_cast<int*>(handle) = dup(file), CUDA_SUCCESS;
}

inline cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** found, unsigned /*version*/,
                                                    int /*flags*/) {
  std::map<std::string, void*> calls = {
      {"cuDeviceGet", reinterpret_cast<void*>(cuDeviceGet)},
      {"cuDeviceGetAttribute", reinterpret_cast<void*>(cuDeviceGetAttribute)},
      {"cuPointerSetAttribute", reinterpret_cast<void*>(cuPointerSetAttribute)},
      {"cuMemGetHandleForAddressRange", reinterpret_cast<void*>(cuMemGetHandleForAddressRange)}};
  return *found = calls[name], cudaSuccess;
}
