// Memory that is not this process's, such as a virtual machine's, behind a simulated card's memory port.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nanet {
namespace sim {

struct OutsideBus {
  void* context;
  /// An interrupt follows the bytes if `interrupt` is set.
  void (*write)(void* context, uint64_t address, const void* bytes, size_t count, bool interrupt);
  /// False if the read fails.
  bool (*read)(void* context, uint64_t address, void* bytes, size_t count);
};

}  // namespace sim
}  // namespace nanet
