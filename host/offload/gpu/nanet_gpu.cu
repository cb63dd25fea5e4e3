// The C interface. Calls on a handle take turns.
#include "nanet_gpu.h"

#include <list>

#include "device_clop.hpp"
#include "entry.hpp"
#include "memory.hpp"
#include "pipeline.hpp"
#include "shape.hpp"

namespace offload::gpu {
namespace {

using libnanet::guarded;
using Handles = libnanet::Registry<struct Gpu>;

static_assert(kIsNa62, "libnanet_gpu is only for NA62's shape and MGP; build it with no detector's sizes");

constexpr uint32_t kUsualBufferBytes = 256 << 10, kLargestBufferBytes = 16 << 20;

/// Ordinary pages that CUDA then pins, because the card's IOMMU has to map them too.
class PinnedClop {
 public:
  PinnedClop(size_t bytes, nanet_page_size size) : memory(bytes, size) {
    check(cudaHostRegister(memory.start(), memory.bytes(), cudaHostRegisterDefault), "pin the CLOP");
  }
  PinnedClop(const PinnedClop&) = delete;
  PinnedClop& operator=(const PinnedClop&) = delete;
  ~PinnedClop() { cudaHostUnregister(memory.start()); }

  libnanet::Memory memory;
};

struct Gpu {
  Gpu(const nanet_gpu_options& options, const MergerSettings& settings, const RingTables& tables)
      : device(static_cast<int>(options.device)), pipeline(options, settings, tables) {}

  std::list<DeviceClop>::iterator clop_at(const void* place) {
    const auto has_it = [&](const DeviceClop& clop) { return clop.holds(place, 0); };
    return std::find_if(device_clops.begin(), device_clops.end(), has_it);
  }

  void submit(const nanet_buffer& buffer) {
    const auto clop = clop_at(buffer.data);
    if (clop == device_clops.end()) return pipeline.submit(buffer, false);
    const auto lies_in_it = [&](const void* part, uint64_t bytes) {
      return clop->holds(part, bytes) && reinterpret_cast<uintptr_t>(part) % NANET_ALIGNMENT == 0;
    };
    if (!lies_in_it(buffer.data, buffer.bytes) || !lies_in_it(buffer.index, uint64_t{4} * buffer.records))
      refuse(NANET_BAD_ARGUMENT, "the buffer or its index does not lie in its CLOP as the card puts it");
    clop->flush_writes();
    pipeline.submit(buffer, true);
  }

  std::mutex turn;
  int device;
  std::list<PinnedClop> clops;
  std::list<DeviceClop> device_clops;
  Pipeline pipeline;
};

template <class Call>
int with(nanet_gpu* handle, const Call& call) {
  return guarded([&] {
    const auto open = Handles::instance().find(libnanet::ticket_of(handle));
    if (!open) refuse(NANET_BAD_HANDLE, handle ? "that is not an open GPU" : "the GPU is null");
    const std::lock_guard turn(open->turn);
    check(cudaSetDevice(open->device), "choose the GPU");
    return call(*open);
  });
}

void pass_on(int status, const char* (*cause)()) {
  if (status < 0) refuse(static_cast<nanet_status>(status), cause());
}

nanet_gpu_options with_defaults(nanet_gpu_options options) {
  if (options.buffer_bytes == 0) options.buffer_bytes = kUsualBufferBytes;
  if (options.results == 0) options.results = NANET_GPU_RINGS;
  if (options.buffer_bytes % NANET_ALIGNMENT || options.buffer_bytes > kLargestBufferBytes) {
    refuse(NANET_BAD_ARGUMENT, "a buffer's size is a multiple of ", NANET_ALIGNMENT, " up to ",
           kLargestBufferBytes, " bytes, not ", options.buffer_bytes);
  }
  if (options.results > (NANET_GPU_EVENTS | NANET_GPU_RINGS)) refuse(NANET_BAD_ARGUMENT, "unknown results");
  return options;
}

void choose(uint32_t device) {
  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices); status != cudaSuccess)
    refuse(NANET_NO_CARD, "CUDA finds no GPU: ", cudaGetErrorString(status));
  if (device >= static_cast<unsigned>(devices))
    refuse(NANET_NO_CARD, "there is no GPU ", device, ": CUDA finds ", devices);
  check(cudaSetDevice(static_cast<int>(device)), "choose the GPU");
}

std::shared_ptr<Gpu> open_like(nanet_offload* like, const nanet_gpu_options& options) {
  const auto read = [&](const char* name) {
    int64_t value = 0;
    pass_on(nanet_offload_get(like, name, &value), nanet_offload_error);
    return value;
  };
  for (const nanet_counter& size : kBuild) {
    if (const uint64_t theirs = read(size.name); theirs != size.value) {
      refuse(NANET_BAD_ARGUMENT, "libnanet_gpu is only for NA62's shape and MGP, but this offload's ",
             size.name, " is ", theirs, ", not ", size.value);
    }
  }
  nanet_offload_options own = {};
  Channels channels;
  pass_on(nanet_offload_read_options(like, &own), nanet_offload_error);
  pass_on(nanet_offload_read_channels(like, channels), nanet_offload_error);
  const Registers registers = Registers::from(read);
  const auto tables = std::make_unique<RingTables>();
  tables->load(ring_settings(registers, static_cast<nanet_search>(own.search)), channels);
  choose(options.device);
  return std::make_shared<Gpu>(options, merger_settings(registers, channels), *tables);
}

}  // namespace
}  // namespace offload::gpu

using namespace offload;
using namespace offload::gpu;

const char* nanet_gpu_error(void) { return libnanet::latest_error; }

int nanet_gpu_open(nanet_offload* like, const nanet_gpu_options* options, nanet_gpu** gpu) {
  return guarded([&] {
    *not_null(gpu, "gpu") = nullptr;
    const auto open = open_like(like, with_defaults(options ? *options : nanet_gpu_options{}));
    *gpu = reinterpret_cast<nanet_gpu*>(Handles::instance().add(open));
  });
}

int nanet_gpu_close(nanet_gpu* gpu) {
  return with(gpu, [&](Gpu& /*open*/) { Handles::instance().remove(libnanet::ticket_of(gpu)); });
}

int nanet_gpu_read_name(nanet_gpu* gpu, char* name, size_t capacity) {
  return with(gpu, [&](Gpu& open) {
    cudaDeviceProp properties = {};
    check(cudaGetDeviceProperties(&properties, open.device), "name the GPU");
    std::snprintf(libnanet::list_of(name, capacity, "name"), capacity, "%s", properties.name);
  });
}

int nanet_gpu_pin_clop(nanet_gpu* gpu, int stream, nanet_clop* clop) {
  return with(gpu, [&](Gpu& open) {
    size_t bytes = 0;
    pass_on(nanet_clop_bytes(stream, not_null(clop, "clop"), &bytes), nanet_error);
    const libnanet::Memory& memory = open.clops.emplace_back(bytes, NANET_PAGE_2M).memory;
    clop->memory = memory.start();
    clop->memory_bytes = memory.bytes();
  });
}

int nanet_gpu_allocate_clop(nanet_gpu* gpu, int stream, nanet_clop* clop, nanet_dma_buf* dma_buf) {
  return with(gpu, [&](Gpu& open) {
    nanet_clop paged = *not_null(clop, "clop");
    if (paged.page_bytes == 0) paged.page_bytes = DeviceClop::kPageBytes;
    size_t bytes = 0;
    pass_on(nanet_clop_bytes(stream, &paged, &bytes), nanet_error);
    if (stream == NANET_RAW || stream == NANET_EVENTS)
      open.pipeline.check_size(paged.buffer_bytes ? paged.buffer_bytes : kUsualBufferBytes);
    not_null(dma_buf, "dma_buf");
    DeviceClop made(open.device, bytes);
    *dma_buf = made.exported();
    open.device_clops.push_back(std::move(made));
    *clop = paged;
  });
}

int nanet_gpu_free_clop(nanet_gpu* gpu, const nanet_dma_buf* dma_buf) {
  return with(gpu, [&](Gpu& open) {
    const auto clop = open.clop_at(reinterpret_cast<const void*>(not_null(dma_buf, "dma_buf")->address));
    if (clop == open.device_clops.end()) refuse(NANET_BAD_ARGUMENT, "that is not a CLOP of this GPU");
    if (open.pipeline.reads(*clop))
      refuse(NANET_BAD_STATE, "a buffer of that CLOP is in flight; collect it first");
    open.device_clops.erase(clop);
  });
}

int nanet_gpu_submit(nanet_gpu* gpu, const nanet_buffer* buffer) {
  return with(gpu, [&](Gpu& open) { open.submit(buffer ? *buffer : open.pipeline.end_of_burst()); });
}

int nanet_gpu_collect(nanet_gpu* gpu, nanet_buffer* events, nanet_buffer* rings) {
  bool collected = false;
  const int status = with(gpu, [&](Gpu& open) {
    nanet_buffer unwanted = {};
    collected = open.pipeline.collect(events ? *events : unwanted, rings ? *rings : unwanted);
  });
  return status < 0 || collected ? status : libnanet::report(NANET_END, "nothing is in flight");
}

int nanet_gpu_read_counters(nanet_gpu* gpu, nanet_counter* counters, size_t capacity, size_t* count) {
  return with(gpu,
              [&](Gpu& open) { libnanet::hand_over(open.pipeline.counters(), counters, capacity, count); });
}
