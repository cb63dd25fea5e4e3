// Runs QEMU with the simulated card as a PCI device. Usage: nanet simulate CAPTURE -- card QEMU [OPTION...]
//
// The card is the engine's kernels from the memory port inwards. This file stands in for the PCIe block and
// the hard IP, and is as late with its writes as PCIe allows.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <utility>

#include "bench_registers.hpp"
#include "config_space.hpp"
#include "nanet_transport.h"
#include "outside_bus.hpp"
#include "remapping.hpp"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

void check(const char* cause) {
  if (cause) throw std::runtime_error(cause);
}

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  if (!value) throw std::runtime_error("run this under `nanet simulate`");
  return value;
}

class Card {
 public:
  explicit Card(Qemu& qemu) : qemu_(qemu), remapping_(qemu) {
    engine_ = dlopen(from_environment("NANET_DEVICE").substr(sizeof "sim").c_str(), RTLD_NOW);
    if (!engine_) check(dlerror());
    power_on();
  }

  void run() {
    for (;;) {
      const bool runs = config_.is_master() && !pulled_out_ && Clock::now() > quiet_at_;
      if (qemu_.has_message(runs ? 1 : 5)) {
        const std::optional<Message> message = qemu_.receive();
        if (!message) return;
        serve(*message);
      } else if (runs) {
        deliver();
        work();
      } else if (Clock::now() > deliver_at_) {
        deliver();
      }
    }
  }

 private:
  struct Write {
    uint64_t address;
    std::vector<uint8_t> bytes;
    bool interrupt;
  };

  /// A capture starts when the program has written nothing for 10 µs, which a slow guest must not seem to do.
  static constexpr std::chrono::milliseconds kQuiet{30};
  /// With bus mastering off, queued writes take this long unless a register read pushes them out.
  static constexpr std::chrono::milliseconds kLongestDelay{300};
  static constexpr uint64_t kSliceNs = 2000;
  static constexpr uint8_t kPoison = 0xAA;

  void power_on() {
    if (transport_.close) transport_.close(transport_.context);
    const auto open = reinterpret_cast<nanet_open_transport_function>(dlsym(engine_, "nanet_open_transport"));
    check(open(from_environment("NANET_FRAMES").c_str(), &transport_));
    const nanet::sim::OutsideBus bus = {
        this,
        [](void* self, uint64_t address, const void* bytes, size_t count, bool interrupt) {
          static_cast<Card*>(self)->post(address, static_cast<const uint8_t*>(bytes), count, interrupt);
        },
        [](void* self, uint64_t address, void* bytes, size_t count) {
          return static_cast<Card*>(self)->fetch(address, bytes, count);
        }};
    using UseBus = void (*)(void*, const nanet::sim::OutsideBus*);
    reinterpret_cast<UseBus>(dlsym(engine_, "nanet_sim_use_bus"))(transport_.context, &bus);
    queued_.clear();
    written_.clear();
    counts_.clear();
    deaf_ = false;
  }

  void work() {
    uint64_t nanoseconds = kSliceNs;
    check(transport_.wait(transport_.context, &nanoseconds));
  }

  void serve(const Message& message) {
    const uint32_t offset = message.bar.address % ConfigSpace::kBarBytes;
    uint32_t word = pulled_out_ ? UINT32_MAX : 0;
    switch (message.command) {
      case Message::kMemoryMap:
      case Message::kIrqFds:
        return;
      case Message::kConfigRead:
        if (!pulled_out_) word = read_config(message.config.address, message.config.bytes);
        break;
      case Message::kConfigWrite:
        write_config(message.config.address, message.config.value, message.config.bytes);
        break;
      case Message::kBarRead:
        if (!pulled_out_) check(transport_.read(transport_.context, offset, &word));
        deliver();
        break;
      case Message::kBarWrite:
        if (!pulled_out_ && !deaf_) check(transport_.write(transport_.context, offset, message.bar.value));
        quiet_at_ = Clock::now() + kQuiet;
        break;
      default:
        break;
    }
    qemu_.answer(word);
  }

  uint32_t read_config(uint32_t address, int bytes) {
    if (address < kPowerCycle || address >= kEnd) return config_.read(address, bytes);
    if (address != kNextPage) return counts_[address];
    if (written_.empty()) return 0;
    const auto page = written_.extract(written_.begin());
    counts_[kPageBytes] = page.mapped();
    return page.key();
  }

  void write_config(uint32_t address, uint32_t value, int bytes) {
    if (address == kPowerCycle) return power_on();
    deaf_ |= address == kDeaf;
    if (address == kPulledOut) {
      pulled_out_ = value;
      if (!pulled_out_) return;
      config_.write(PCI_COMMAND, 0, 2);  // a link that goes down resets it
      return queued_.clear();
    }
    if (pulled_out_) return;
    const bool was_master = config_.is_master();
    if (was_master) work();  // so that some writes are on their way
    config_.write(address, value, bytes);
    if (config_.is_master() && !was_master) remapping_.refresh();
    deliver_at_ = Clock::now() + kLongestDelay;
  }

  void post(uint64_t address, const uint8_t* bytes, size_t count, bool interrupt) {
    if (config_.is_master()) queued_.push_back({address, {bytes, bytes + count}, interrupt});
  }

  bool fetch(uint64_t address, void* bytes, size_t count) {
    if (!config_.is_master()) return false;
    const std::optional<uint64_t> physical = reach(address, false);
    if (physical) std::memcpy(bytes, qemu_.memory_at(*physical), count);
    return physical.has_value();
  }

  std::optional<uint64_t> reach(uint64_t address, bool writes) {
    counts_[kTranslated] += remapping_.active();
    const std::optional<uint64_t> physical = remapping_.translate(address, writes);
    if (physical && qemu_.memory_at(*physical)) return physical;
    ++counts_[kBlocked];
    return std::nullopt;
  }

  void deliver() {
    for (const Write& write : std::exchange(queued_, {})) {
      if (const std::optional<uint64_t> physical = reach(write.address, true)) store(*physical, write.bytes);
      if (!write.interrupt || !config_.has_msi()) continue;
      ++counts_[kInterrupts];
      qemu_.write(config_.msi_address(), config_.msi_data());
    }
  }

  /// A word at a time and in order, since a completion's last word says that it is whole.
  void store(uint64_t physical, const std::vector<uint8_t>& bytes) {
    uint8_t* place = qemu_.memory_at(physical);
    if (std::all_of(place, place + bytes.size(), [](uint8_t byte) { return byte == kPoison; }))
      ++counts_[kIntoFreePages];
    for (size_t at = 0; at < bytes.size(); at += sizeof(uint32_t)) {
      uint32_t word = 0;
      std::memcpy(&word, &bytes[at], sizeof word);
      __atomic_store_n(reinterpret_cast<uint32_t*>(place + at), word, __ATOMIC_RELEASE);
    }
    ++counts_[kWrites];
    written_[physical >> 12] += bytes.size();
  }

  Qemu& qemu_;
  Remapping remapping_;
  ConfigSpace config_;
  void* engine_;
  nanet_transport transport_ = {};
  std::vector<Write> queued_;
  std::map<uint32_t, uint32_t> counts_, written_;
  bool pulled_out_ = false, deaf_ = false;
  Clock::time_point quiet_at_, deliver_at_;
};

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  try {
    bench::Qemu qemu({words + 1, words + count});
    bench::Card(qemu).run();
  } catch (const std::exception& error) {
    std::cerr << "card: " << error.what() << "\n";
    return 1;
  }
}
