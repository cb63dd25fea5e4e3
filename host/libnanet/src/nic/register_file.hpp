// The registers and tables of the card that a network interface stands in for. Any thread may use them.
#pragma once

#include <atomic>

#include "fields.hpp"

namespace libnanet::nic {

class Counter {
 public:
  /// Workers share it, so they add only once a batch, and only what is not zero.
  void operator+=(uint64_t more) {
    if (more) value_.fetch_add(more, std::memory_order_relaxed);
  }
  void set(uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_{0};
};

class RegisterFile {
 public:
  using Table = std::vector<std::atomic<uint32_t>>;

  RegisterFile(unsigned boards, uint32_t channels) : geometry(channels), mask(channels), boards_(boards) {
    for (const Field* each : fields_of(boards)) set(*each, each->reset);
  }

  unsigned boards() const { return boards_; }

  template <class... Parts>
  const Field& named(const Parts&... name) const {
    return field(text(name...), boards_);
  }

  uint32_t read(uint32_t address) const { return words_[address / 4 % kWords]; }

  void write(uint32_t address, uint32_t word) {
    for (const auto& [table, first] :
         {std::pair(&geometry, kTubeX.address), {&mask, kChannelMasked.address}}) {
      if ((address - first) / 4 >= kChannelsInPage) continue;
      const size_t channel = get(page_) * kChannelsInPage + (address - first) / 4;
      if (channel < table->size()) (*table)[channel] = word;
      ++table_changes;
      return;
    }
    words_[address / 4 % kWords] = word;
  }

  uint64_t get(const Field& source) const { return whole(source) >> source.low & source.ones(); }
  uint64_t get(std::string_view name) const { return get(field(name, boards_)); }

  void set(const Field& target, uint64_t value) {
    const uint64_t changed = (whole(target) & ~target.placed(target.ones())) | target.placed(value);
    for (unsigned word = 0; word < target.words; ++word)
      words_[target.address / 4 + word] = static_cast<uint32_t>(changed >> 32 * word);
  }
  void set(std::string_view name, uint64_t value) { set(field(name, boards_), value); }

  Counter& counter_at(const Field& source) { return counters_[source.address / 4]; }
  const Counter& counter_at(const Field& source) const { return counters_[source.address / 4]; }

  template <class... Parts>
  Counter& counter(const Parts&... name) {
    return counter_at(named(name...));
  }

  void clear_counters() {
    for (Counter& each : counters_) each.set(0);
  }

  Table geometry, mask;
  /// They step after a write, so that the merge knows when to look again.
  std::atomic<uint64_t> setting_changes{1}, table_changes{1};

 private:
  static constexpr size_t kWords = 0x10000 / 4;

  uint64_t whole(const Field& source) const {
    return read(source.address) | (source.words > 1 ? uint64_t{read(source.address + 4)} << 32 : 0);
  }

  unsigned boards_;
  Table words_ = Table(kWords);
  std::vector<Counter> counters_ = std::vector<Counter>(kWords);
  const Field& page_ = field("tables.page");
};

}  // namespace libnanet::nic
