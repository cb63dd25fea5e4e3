// A network interface as a card: its registers steer the reception, and its DMA is the workers' copying.
#include <functional>

#include "advice.hpp"
#include "memory.hpp"
#include "reception.hpp"

namespace libnanet {
namespace nic {
namespace {

constexpr const char* kUsualOffload = "libnanet_offload.so." NANET_SOVERSION;
constexpr Time kUsualPause = 500 * kMicrosecond, kLongestPause = 10 * kMillisecond;
/// A host's scheduler and a switch's queues delay packets far longer than a card's link does.
constexpr Time kMergeTimeout = 100 * kMillisecond;
/// Only after so long is it worth saying that nothing has come.
constexpr Time kUsualSilence = 5 * kSecond;
constexpr unsigned kSrsMtu = 9000;

/// It steps in the child. Asking for the process's id would cost a system call at each register.
unsigned forks() {
  static unsigned count = (pthread_atfork(nullptr, nullptr, [] { ++count; }), 0);
  return count;
}

class Nic : public SoftwareCard {
 public:
  Nic(const nanet_nic_options& options, bool spins)
      : options_(options),
        spins_(spins),
        interface_(not_null(options.interface, "the interface")),
        offload_(load_offload()),
        parts_(built("boards", options.boards ? options.boards : kUsualBoards),
               built("boards", options.boards ? options.boards : kUsualBoards) *
                   built("channels_per_board", 512)) {
    if (!options_.pause_ns) options_.pause_ns = kUsualPause;
    if (!options_.least_mtu && built("features.srs", 0)) options_.least_mtu = kSrsMtu;
    describe_build();
  }

  ~Nic() override { reception_.reset(); }

  // The transport.

  uint32_t read(uint32_t address) const { return registers_.read(address); }

  void write(uint32_t address, uint32_t word) {
    for (const Field* own : own_addresses_) {
      if (address - own->address < 4 * own->words) return;
    }
    const uint32_t before = registers_.read(address);
    registers_.write(address, word);
    for (int stream = 0; stream < kClops; ++stream) {
      if (address == released_[stream]->address) return parts_.streams[stream].note_released(word);
    }
    if (address == posted_.address) return transmit(before, word);
    if (word == before) return;
    ++registers_.setting_changes;
    if (const auto found = reactions_.find(address); found != reactions_.end()) found->second(word);
  }

  /// Pages that are in memory beforehand cost a worker no fault.
  void map(void* memory, size_t bytes) {
    if (mlock(memory, bytes) == 0) {
      locked_[memory] = bytes;
    } else {
      constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack
      madvise(memory, bytes, kPopulateWrite);
      all_locked_ = false;
    }
  }

  void unmap(void* memory) {
    if (const auto found = locked_.extract(memory)) munlock(memory, found.mapped());
  }

  void wait(uint64_t& nanoseconds) {
    const Time start = now();
    parts_.completions.wait(nanoseconds);
    if (reception_ && start - checked_ > kSecond / 2) {
      checked_ = start;
      interface_.link();  // which refuses if it has gone
    }
    nanoseconds -= std::min(nanoseconds, now() - start);
  }

  /// Its threads stay behind in the parent of a fork.
  bool is_ours() const { return forks() == forks_; }

  // The rest.

  void preset() override {
    stages_.reset();
    registers_.clear_counters();
    const std::vector<Address> addresses = interface_.addresses();
    registers_.set("link_0.stack.mac", interface_.link().mac);
    registers_.set("link_0.stack.ip", addresses.empty() ? 0 : addresses[0].ip);
    registers_.set("link_0.stack.netmask", addresses.empty() ? UINT32_MAX : addresses[0].netmask);
    registers_.set("event_merger.timeout", cycles_in(kMergeTimeout));
  }

  void check_change(const Field& setting, int64_t value) const override {
    if (value == setting.value_of(registers_.get(setting))) return;
    if (setting.under("link_0.stack.destination_mac"))
      refuse(NANET_BAD_ARGUMENT,
             "Linux finds the destination's MAC address; give it a fixed one with `ip neighbour add`, and "
             "not here");
    for (const char* of_card :
         {"link_0.generator.", "link_0.mac.", "trigger_output.", "ttc.source", "ttc.stage", "clock."}) {
      if (setting.under(of_card))
        refuse(NANET_BAD_ARGUMENT, setting.name, " needs a card; a network interface has no such part");
    }
    for (const char* chooses : {"multistream.table_", "multistream.source", "multistream.raw_any_port",
                                "link_0.stack.promiscuous", "link_0.stack.ignore_checksums"}) {
      if (reception_ && setting.under(chooses))
        refuse(NANET_BAD_STATE, "on a network interface, set ", setting.name,
               " before the first stream is registered");
    }
  }

  void prepare(int stream, PacketFunction function) override {
    if (stream != NANET_RAW && !offload_)
      refuse(NANET_BAD_ARGUMENT, "events and rings need libnanet_offload, so take raw datagrams; ",
             why_no_offload_);
    if (stream == NANET_RAW) function_ = function;
    if (reception_) return;
    if (offload_ && !stages_) stages_.emplace(parts_, *offload_, transmitter_);
    reception_.emplace(parts_, interface_, options_, spins_, stages_ ? &*stages_ : nullptr, strangers_);
    const Backend& backend = reception_->backend();
    state_.backend = backend.kind;
    state_.workers = backend.queues.size();
    state_.in_driver = backend.in_driver;
    state_.zero_copy = backend.zero_copy;
    state_.huge_pages = backend.huge_pages;
    state_.queue_bytes = backend.queue_bytes;
    fill(state_.why, reception_->why());
    lasting_advice_ = backend.advice;
    advise_from_ = now() + kUsualSilence;
  }

  void abandon(int stream) override { parts_.streams[stream].finish(parts_.streams[stream].until()); }
  void rest() override { reception_.reset(); }

  void refresh_counts() override {
    if (reception_ && is_ours()) attempt([&] { reception_->refresh_counts(); });  // a wait reports its loss
    transmitter_.refresh_counts();
  }

  uint64_t count(const Field& counter) const override { return registers_.counter_at(counter).get(); }
  std::pair<uint64_t, uint64_t> handled() const override {
    return {parts_.handled.get(), parts_.handled_bytes.get()};
  }

  nanet_nic_state state() override try {
    refresh_counts();
    const Link link = interface_.link();
    std::string advice;
    for (const auto& lines :
         {lasting_advice_, advice_on(registers_, interface_, link, strangers_,
                                     static_cast<nanet_backend>(state_.backend), now() >= advise_from_)}) {
      for (const std::string& line : lines) advice += line + "\n";
    }
    fill(state_.interface, interface_.name());
    fill(state_.advice, advice);
    state_.mtu = link.mtu;
    state_.numa_node = interface_.numa_node();
    state_.locked = all_locked_;
    return state_;
  } catch (const Error&) {
    // The interface has gone. The next wait fails the card for that, and programs then keep what they have.
    return state_;
  }

 private:
  template <size_t Bytes>
  static void fill(char (&target)[Bytes], const std::string& words) {
    std::snprintf(target, Bytes, "%s", words.c_str());
  }

  /// Only one that is named must be there.
  std::unique_ptr<OffloadLibrary> load_offload() {
    const char* named =
        options_.offload_library ? options_.offload_library : from_environment("NANET_OFFLOAD_LIBRARY");
    if (*named) return std::make_unique<OffloadLibrary>(named, options_.threads);
    std::unique_ptr<OffloadLibrary> usual;
    if (options_.offload_library) {
      why_no_offload_ = "the interface was opened without it";
    } else if (const char* cause = attempt(
                   [&] { usual = std::make_unique<OffloadLibrary>(kUsualOffload, options_.threads); })) {
      why_no_offload_ = text(cause, "; install it beside libnanet, or set NANET_OFFLOAD_LIBRARY");
    }
    return usual;
  }

  uint32_t built(const char* name, uint32_t without_offload) const {
    return offload_ ? offload_->get(text("build.", name).c_str()) : without_offload;
  }

  void describe_build() {
    registers_.set("build.links", 1);
    registers_.set("build.boards", registers_.boards());
    registers_.set("build.channels_per_board", registers_.geometry.size() / registers_.boards());
    registers_.set("build.queue_words", built("queue_words", 8192));
    for (const char* name : {"sorter_places", "features.values", "features.srs"})
      registers_.set(text("build.", name), built(name, 0));
    registers_.set("build.features.nic", 1);
    if (!offload_) return;
    registers_.set("build.features.merger", 1);
    registers_.set("build.features.ring_finder", 1);
    registers_.set("build.features.own_decoder", offload_->get("offload.own_decoder"));
    std::string description = OwnFields::describe(offload_->own_registers());
    description.resize(round_up(description.size() + 1, 4));
    for (size_t done = 0; done < description.size(); done += 4)
      registers_.write(kOwnDescription + done, load<uint32_t>(&description[done]));
  }

  std::map<uint32_t, std::function<void(uint32_t)>> reactions() {
    std::map<uint32_t, std::function<void(uint32_t)>> all;
    const auto on = [&](const std::string& name, auto reaction) {
      all[registers_.named(name).address] = reaction;
    };
    on("dma.enable", [this](uint32_t enabled) { enabled ? start_dma() : stop_dma(); });
    on("dma.invalidate", [this](uint32_t request) { registers_.set("dma.status.invalidated", request); });
    on("multistream.to_raw", [this](uint32_t open) { parts_.to_raw.set(open, now()); });
    on("multistream.to_boards", [this](uint32_t) { steer_merge(now()); });
    on("ttc.burst", [this](uint32_t running) { mark_burst(running); });
    for (int stream = 0; stream < kClops; ++stream)
      on(clop_field(stream, "run").name,
         [this, stream](uint32_t run) { run ? start(stream) : stop(stream); });
    return all;
  }

  /// Bus addresses are this process's own, and the pages of one mapping follow one another.
  uint8_t* at(uint64_t virtual_address) const {
    const size_t page_bytes =
        page_bytes_of(static_cast<nanet_page_size>(virtual_address >> NANET_PAGE_SIZE_BIT));
    const auto* table = reinterpret_cast<const uint64_t*>(registers_.get(page_table_));
    const uint64_t entry = table[virtual_address / page_bytes % PageTable::kPages];
    return reinterpret_cast<uint8_t*>(entry / page_bytes * page_bytes + virtual_address % page_bytes);
  }

  void start_dma() {
    parts_.completions.start(reinterpret_cast<nanet_completion*>(registers_.get("dma.queue")),
                             size_t{1} << registers_.get("dma.queue_bits"), registers_.get("dma.interrupts"));
  }

  void stop_dma() {
    reception_.reset();
    for (Stream& stream : parts_.streams) stream.forget();
  }

  void start(int stream) {
    const auto get = [&](const char* name) { return registers_.get(clop_field(stream, name)); };
    if (stream == NANET_RAW) {
      for (auto& seen : parts_.seen) seen = 0;
      parts_.handled.set(0);
      parts_.handled_bytes.set(0);
    }
    parts_.streams[stream].start(
        {at(get("base")), at(get("index_base")), get("stride"), get("index_stride"),
         static_cast<uint32_t>(get("buffers")), static_cast<uint32_t>(get("buffer_bytes")),
         static_cast<uint32_t>(get("max_records")), time_of_cycles(get("timeout")),
         stream == NANET_RAW && state_.workers > 1, stream == NANET_RAW ? function_ : PacketFunction()});
    steer_merge(now());
  }

  void stop(int stream) {
    const Time time = advise_from_ = now();
    steer_merge(time);
    parts_.streams[stream].stop_at(time);
  }

  /// The merge runs only for a stream.
  void steer_merge(Time time) {
    const bool wanted =
        registers_.get(clop_field(NANET_EVENTS, "run")) || registers_.get(clop_field(NANET_RINGS, "run"));
    if (parts_.to_boards.set(wanted && registers_.get("multistream.to_boards"), time) && reception_)
      reception_->end_burst_at(time, true);
  }

  void mark_burst(bool running) {
    constexpr uint64_t kRunning = 0, kIdle = 3;
    registers_.set("ttc.status.phase", running ? kRunning : kIdle);
    registers_.counter(running ? "ttc.starts" : "ttc.ends") += 1;
    if (running || !reception_) return;
    reception_->end_burst_at(now() + time_of_cycles(registers_.get("ttc.drain")), false);
  }

  /// Those from one count of descriptors to the next.
  void transmit(uint32_t before, uint32_t posted) {
    if (!registers_.get(transmit_run_)) {
      sent_ = 0;
      return;
    }
    const auto* ring = reinterpret_cast<const nanet_descriptor*>(at(registers_.get(transmit_ring_)));
    nanet_footer footer = {};
    footer.stream = NANET_SENT;
    footer.first = sent_;
    footer.records = (posted - before) & posted_.ones();
    for (uint32_t done = 0; done < footer.records; ++done) {
      const nanet_descriptor& each = ring[sent_++ % NANET_MAX_DESCRIPTORS];
      transmitter_.send({at(each.address), each.bytes, each.port, each.link});
    }
    if (footer.records) parts_.completions.post(footer);
  }

  nanet_nic_options options_;  ///< its strings last only for the constructor
  bool spins_;
  unsigned forks_ = forks();
  Interface interface_;
  std::string why_no_offload_;
  std::unique_ptr<OffloadLibrary> offload_;
  Parts parts_;
  RegisterFile& registers_ = parts_.registers;
  Transmitter transmitter_{interface_, registers_};
  Strangers strangers_;
  std::optional<Stages> stages_;
  std::optional<Reception> reception_;

  std::map<uint32_t, std::function<void(uint32_t)>> reactions_ = reactions();
  const Field* released_[kClops] = {&clop_field(0, "released"), &clop_field(1, "released"),
                                    &clop_field(2, "released")};
  /// They show the interface's, whatever a program that was written for a card sets.
  const Field* own_addresses_[3] = {&field("link_0.stack.mac"), &field("link_0.stack.ip"),
                                    &field("link_0.stack.netmask")};
  const Field &posted_ = field("transmit.posted"), &transmit_run_ = field("transmit.run"),
              &transmit_ring_ = field("transmit.ring"), &page_table_ = field("dma.page_table");

  PacketFunction function_;
  uint32_t sent_ = 0;
  Time checked_ = 0, advise_from_ = kNever;
  std::map<void*, size_t> locked_;
  bool all_locked_ = true;
  nanet_nic_state state_ = {};
  std::vector<std::string> lasting_advice_;
};

template <class Action>
const char* on_nic(void* self, const Action& action) {
  Nic& nic = *static_cast<Nic*>(self);
  return nic.is_ours() ? attempt([&] { action(nic); }) : "it was opened by the parent of this process";
}

void check(const nanet_nic_options& options, unsigned flags) {
  if (flags & NANET_INSPECT)
    refuse(NANET_BAD_ARGUMENT,
           "a network interface has registers only inside the program that receives; `nanet monitor` shows "
           "its counters");
  if (options.backend > NANET_SOCKET)
    refuse(NANET_BAD_ARGUMENT, options.backend, " is not NANET_AUTO, NANET_XDP or NANET_SOCKET");
  if (options.backend == NANET_SOCKET && (options.first_queue || options.queues))
    refuse(NANET_BAD_ARGUMENT, "sockets get every queue's packets; only the xdp back end chooses queues");
  if (options.boards && (options.boards < kLeastBoards || options.boards > kMostBoards))
    refuse(NANET_BAD_ARGUMENT, "there are ", kLeastBoards, " to ", kMostBoards, " boards, not ",
           options.boards);
  if (options.pause_ns > kLongestPause)
    refuse(NANET_BAD_ARGUMENT, "the pause is ", kLongestPause, " ns at most, not ", options.pause_ns);
}

}  // namespace
}  // namespace nic

Source open_nic(const nanet_nic_options& options, unsigned flags) {
  using nic::Nic;
  using nic::on_nic;
  nic::check(options, flags);
  auto* card = new Nic(options, flags & NANET_POLL);
  const nanet_transport transport = {
      NANET_TRANSPORT_VERSION,
      card,
      [](void* self, uint32_t address, uint32_t* word) {
        return on_nic(self, [&](Nic& own) { *word = own.read(address); });
      },
      [](void* self, uint32_t address, uint32_t word) {
        return on_nic(self, [&](Nic& own) { own.write(address, word); });
      },
      [](void* self, void* memory, size_t pages, size_t page_bytes, int, uint64_t* addresses) {
        for (size_t page = 0; page < pages; ++page)
          addresses[page] = reinterpret_cast<uintptr_t>(memory) + page * page_bytes;
        return on_nic(self, [&](Nic& own) { own.map(memory, pages * page_bytes); });
      },
      [](void* self, void* memory) { return on_nic(self, [&](Nic& own) { own.unmap(memory); }); },
      [](void* self, uint64_t* nanoseconds) {
        return on_nic(self, [&](Nic& own) { own.wait(*nanoseconds); });
      },
      [](void* self) { on_nic(self, [](Nic& own) { delete &own; }); }};
  return {transport, card};
}

}  // namespace libnanet
