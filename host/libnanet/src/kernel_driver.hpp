// A card through host/driver: its registers, its memory and its interrupt.
#pragma once

#include <sys/ioctl.h>
#include <sys/resource.h>

#include <map>

#include "../../driver/nanet_ioctl.h"
#include "error.hpp"
#include "forks.hpp"
#include "lender.hpp"
#include "vfio/function.hpp"

namespace libnanet {

class KernelDriver : public Lender {
 public:
  static constexpr const char* kName = "nanet";

  explicit KernelDriver(const vfio::Function& function)
      : node_(open_node(function).release()), registers_(node_.get(), NANET_MMAP_REGISTERS, kRegisterBytes) {
    if (registers_.error())
      vfio::fail("the registers of ", function.address(),
                 " cannot be mapped: ", os::reason(registers_.error()));
  }

  const vfio::Registers& registers() const { return registers_; }

  /// Memory that must be `contiguous` is blank, and its pages may be exchanged for others.
  void map(void* memory, size_t bytes, bool contiguous, uint64_t* addresses) {
    if (loans_.count(memory)) vfio::fail("that memory is mapped already");
    uint32_t handle = pin(memory, bytes, addresses);
    if (contiguous && !follow_one_another(addresses, bytes / NANET_LOAN_UNIT)) {
      release(handle);
      if (mmap(memory, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, node_.get(),
               NANET_MMAP_CONTIGUOUS) == MAP_FAILED) {
        vfio::fail("the kernel has no contiguous block so large: ", os::reason(errno),
                   "; as root: echo 1 > /proc/sys/vm/compact_memory");
      }
      handle = pin(memory, bytes, addresses);
      if (!follow_one_another(addresses, bytes / NANET_LOAN_UNIT)) {
        release(handle);
        vfio::fail("the IOMMU has not given contiguous memory contiguous addresses");
      }
    }
    // A fork would copy every pinned page, and the child's copy would never change.
    if (!contiguous) madvise(memory, bytes, MADV_DONTFORK);
    loans_[memory] = {handle, contiguous ? 0 : bytes};
  }

  void unmap(void* memory) {
    const auto found = loans_.extract(memory);
    if (!found) vfio::fail("that memory is not mapped");
    madvise(memory, found.mapped().unforked_bytes, MADV_DOFORK);
    release(found.mapped().handle);
  }

  uint32_t import(int dma_buf, uint64_t offset, uint64_t bytes, uint64_t* addresses) override {
    nanet_loan loan = {offset, bytes, reinterpret_cast<uintptr_t>(addresses), dma_buf, 0};
    if (call(NANET_IMPORT, &loan) == 0) return loan.handle;
    if (errno == EBADF) refuse(NANET_BAD_ARGUMENT, "descriptor ", dma_buf, " is not a dma-buf");
    if (errno == EOPNOTSUPP || errno == kKernelsNotSupported) {
      refuse(NANET_NO_MEMORY, "the dma-buf's exporter cannot map it for the card; ",
             "a GPU must be able to reach it peer to peer, as under one PCIe switch or root complex");
    }
    refuse(NANET_NO_MEMORY, "the dma-buf cannot be mapped for the card: ", os::reason(errno), "; see dmesg");
  }

  void release(uint32_t handle) override {
    // A removal has ended every loan.
    if (call(NANET_RELEASE, &handle) < 0 && errno != ENODEV) vfio::checked(-1, "NANET_RELEASE");
  }

  void stop_dma() noexcept override { ioctl(node_.get(), NANET_STOP); }

  /// A signal ends the sleep.
  void wait(uint64_t nanoseconds) const {
    if (ioctl(node_.get(), NANET_WAIT, &nanoseconds) >= 0 || errno == EINTR) return;
    if (errno == ENODEV) vfio::fail(kRemoved);
    vfio::checked(-1, "NANET_WAIT");
  }

 private:
  struct Loan {
    uint32_t handle;
    size_t unforked_bytes;
  };

  static constexpr size_t kRegisterBytes = 1 << 16;
  static constexpr int kKernelsNotSupported = 524;  ///< ENOTSUPP, which NVIDIA's exporter lets out
  static constexpr const char* kRemoved = "it has been removed from the bus, or from its driver";

  static os::File open_node(const vfio::Function& function) {
    const auto path = system_root() / "dev" / text(kName, "-", function.address());
    os::File node(path, O_RDWR);
    if (node.forbidden())
      vfio::fail("no permission for ", path.string(),
                 "; install the udev rule 60-nanet.rules, then as root: ",
                 "usermod -aG nanet USER, and log in again");
    if (node.error() == EBUSY) {
      vfio::fail(function.address(), " is in use by ", function.holder(path),
                 "; one process can have it at a time");
    }
    if (node.error() == ENOENT) vfio::fail(path.string(), " is missing; in a container, pass it in");
    if (node.error()) vfio::fail(path.string(), " cannot be opened: ", os::reason(node.error()));
    return node;
  }

  static bool follow_one_another(const uint64_t* addresses, size_t count) {
    const auto apart = [](uint64_t first, uint64_t second) { return second != first + NANET_LOAN_UNIT; };
    return std::adjacent_find(addresses, addresses + count, apart) == addresses + count;
  }

  int call(unsigned long request, void* argument) const {
    int result = 0;
    while ((result = ioctl(node_.get(), request, argument)) < 0 && errno == EINTR) {
    }
    return result;
  }

  uint32_t pin(void* memory, size_t bytes, uint64_t* addresses) const {
    nanet_loan loan = {reinterpret_cast<uintptr_t>(memory), bytes, reinterpret_cast<uintptr_t>(addresses), -1,
                       0};
    if (call(NANET_PIN, &loan) == 0) return loan.handle;
    const int error = errno;
    if (error == ENODEV) vfio::fail(kRemoved);
    if (rlimit limit = {}; error == EDQUOT && getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
      vfio::fail("with what is locked already, that is over the ", limit.rlim_cur / 1024,
                 " KiB of RLIMIT_MEMLOCK; raise `ulimit -l`, with memlock in /etc/security/limits.conf");
    }
    vfio::fail("the kernel would not pin it: ", os::reason(error),
               error == EINVAL   ? "; it must be whole pages of the system's"
               : error == EFAULT ? "; it must be ordinary memory, and writable"
                                 : "");
  }

  os::UnsharedFile node_;
  vfio::Registers registers_;
  std::map<void*, Loan> loans_;
};

}  // namespace libnanet
