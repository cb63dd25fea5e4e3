// An open card.
//
// A transport may call `wait` and `give_back` from inside any of its reads and waits, and other threads make
// calls while `block` gives way. So the streams are in order whenever the card is asked for something.
#pragma once

#include <array>
#include <optional>

#include "clop.hpp"
#include "counters.hpp"
#include "decider.hpp"
#include "event_queue.hpp"
#include "km3link.hpp"
#include "primitives.hpp"
#include "publisher.hpp"
#include "puts.hpp"
#include "sender.hpp"
#include "tables.hpp"
#include "time_sorters.hpp"
#include "turns.hpp"

namespace libnanet {

inline void check_flags(unsigned flags) {
  if (flags & ~unsigned{NANET_POLL | NANET_UNPUBLISHED | NANET_INSPECT | NANET_THROUGH_VFIO})
    refuse(NANET_BAD_ARGUMENT, "unknown flags");
}

class Device {
 public:
  Device(const Source& source, unsigned flags) : card_(source, flags & NANET_INSPECT), flags_(flags) {}

  Turns turns;
  Decider decider;
  PrimitiveFramer framer;

  void open() {
    check_flags(flags_);
    if (flags_ & NANET_INSPECT) {
      card_.identify();
      counters_ = std::make_unique<Counters>(card_, false);
      return;
    }
    if (!(flags_ & NANET_UNPUBLISHED)) publisher_.emplace();
    reset();
  }

  void reset() {
    check_owned();
    card_.forgive();
    try {
      card_.identify();
      card_.halt();
      free_memory();
      start_clean();
    } catch (const Error& error) {
      // Whatever the cause, half a reset leaves nothing that can be used.
      card_.disable(error.what());
      throw;
    }
  }

  /// Goes through every step, and then reports the first that failed.
  void close() {
    std::exception_ptr first;
    const auto attempt = [&](const auto& step) {
      try {
        step();
      } catch (const std::exception&) {
        if (!first) first = std::current_exception();
      }
    };
    attempt([&] { finish_sending(); });
    attempt([&] { finish_puts(); });
    for (int stream = 0; stream < kClops; ++stream) {
      if (clops_[stream]) attempt([&] { release(card_.stream_of(stream)); });
    }
    attempt([&] { card_.check_health(); });
    attempt([&] {
      card_.forgive();
      if (flags_ & NANET_INSPECT) return;
      card_.halt();
      card_.restore_settings();  // or a generator would go on sending
    });
    free_memory();
    attempt([&] { card_.check_health(); });
    publisher_.reset();
    card_.close();
    closed_ = true;
    if (first) std::rethrow_exception(first);
  }

  void check_process() const {
    if (card_.is_another_process())
      refuse(NANET_BAD_HANDLE, "the device belongs to the process that opened it, and not to a forked child");
  }

  void check_open() const {
    if (closed_) refuse(NANET_BAD_HANDLE, "the device has been closed");
  }

  uint64_t now_ns() const { return card_.now_ns(); }

  Card& card() {
    card_.check_health();
    return card_;
  }

  void set(const char* name, int64_t value) {
    const Field& setting = card_.field_named(name);
    if (setting.writable && steers_dma(setting))
      refuse(NANET_BAD_ARGUMENT, name, " steers the DMA, so only the library sets it");
    if (&setting == &field(kPage))
      refuse(NANET_BAD_ARGUMENT, name, " steers the tables, so only the library sets it");
    if (!card_.has(setting)) card_.refuse_with_km3link(name);
    if (!card_.has(setting)) refuse(NANET_BAD_ARGUMENT, name, " is of a kind of link that the card lacks");
    setting.check(value);
    if (card_.software()) card_.software()->check_change(setting, value);
    if (&setting == &field(kScale)) rescale(value);
    card().set(setting, value);
    if (setting.under("primitives.") || setting.under("trigger.")) {
      decider.note_set(setting, value);
      framer.forget_settings();
    }
  }

  /// Asks nothing of a card that is ours.
  double unit_mm() { return flags_ & NANET_INSPECT ? unit_mm_at(get(kScale)) : geometry_.unit_mm(); }

  void load(Geometry geometry) {
    geometry.load(card());
    geometry_ = std::move(geometry);
  }

  int64_t get(const char* name) {
    const Field& source = card_.field_named(name);
    if (source.under("nic.") && !card().software()) return 0;  // a card has nothing at those addresses
    const uint64_t bits = counters().read(source);
    return source.is_signed ? source.value_of(bits) : static_cast<int64_t>(bits);
  }

  Counters& counters() {
    card_.check_health();
    return *counters_;
  }

  void publish() {
    check_owned();
    if (!publisher_) refuse(NANET_BAD_STATE, "the device was opened with NANET_UNPUBLISHED");
    const auto folder = publisher_->folder();
    if (const int cause = try_to_publish())
      refuse(NANET_BAD_FILE, folder, ": ", std::generic_category().message(cause));
  }

  void add(int stream, const nanet_clop& options, PacketFunction function = {}) {
    const ClopLayout layout(stream, options, !options.memory);
    check_can_add(layout, layout.page_size);
    start(stream, std::make_unique<Clop>(card_, layout, memory_for(layout, options)), function);
  }

  void add(int stream, const nanet_clop& options, const nanet_pages& pages) {
    if (card_.software())
      refuse(NANET_BAD_ARGUMENT,
             "only a card can write another device's pages, and this is a network interface");
    const ClopLayout layout = layout_in_device_pages(stream, options);
    check_can_add(layout, layout.page_size);
    start(stream, std::make_unique<Clop>(card_, layout, device_pages_for(layout, pages)));
  }

  void add(int stream, const nanet_clop& options, const nanet_dma_buf& dma_buf) {
    if (options.memory || options.memory_bytes)
      refuse(NANET_BAD_ARGUMENT, "a CLOP lies in `memory` or in a dma-buf, and not in both");
    const ClopLayout layout(stream, options, false);
    check_can_add(layout, NANET_PAGE_2M);
    const DmaBufPart part(dma_buf, layout.bytes);
    for (const auto& other : clops_) {
      if (other && other->overlaps(part))
        refuse(NANET_BAD_ARGUMENT, "that part of the dma-buf overlaps one that the card has already");
    }
    start(stream, std::make_unique<Clop>(card_, layout, part));
  }

  void stop(int stream) {
    Clop& stopping = clop(stream);
    card_.check_health();
    if (!stopping.running()) return;
    switch_source_off(stream);
    // A network interface may hold much more than the buffers do, and goes on until it has delivered that.
    if (card_.software()) return stopping.ask_to_stop();
    if (stream != NANET_RAW && card_.has_time_sorter() && !card_.get(field("multistream.to_boards")))
      empty_time_sorters(card_, [&] { drain(); });
    stopping.ask_to_stop();
    await_stop(stream);
  }

  void release(int stream) {
    if (puts_) drain();
    if (const size_t readers = clop(stream).readers())
      refuse(NANET_BAD_STATE, readers, " put(s) still read the stream's buffers; wait for their sent events");
    stop(stream);
    if (card_.software()) {
      card_.software()->abandon(stream);
      await_stop(stream);
    }
    table_->remove(clop(stream).address());
    std::unique_ptr<Clop> released = std::exchange(clops_[clop_of(stream)], nullptr);
    if (card_.software() && clops_ == Clops{}) card_.software()->rest();
    released->check_guards();
    released.reset();  // which may find that the card has failed
    card_.check_health();
  }

  Clop& clop(int stream) {
    card_.check_kind_of(checked_stream(stream));
    if (!clops_[clop_of(stream)])
      refuse(NANET_BAD_STATE, "the ", stream_name(stream), " stream is not registered");
    return *clops_[clop_of(stream)];
  }

  nanet_status wait(int stream, uint64_t timeout_ns, nanet_buffer& buffer) {
    nanet_status status = NANET_AGAIN;
    block(timeout_ns, [&] { return (status = take(stream, buffer)) != NANET_AGAIN; });
    return status;
  }

  void give_back(const nanet_buffer& buffer) { clop(static_cast<int>(buffer.stream)).give_back(buffer); }

  nanet_totals totals(int stream) {
    if (!card_.failed()) drain();
    if (stream != NANET_SENT) return clop(stream).totals();
    return sender_ ? sender_->totals() : nanet_totals{};
  }

  nanet_status send(const nanet_message* messages, size_t count, uint64_t timeout_ns, size_t& accepted) {
    check_owned();
    for (size_t n = 0; n < count; ++n) check(messages[n], n);
    if (card_.has_km3link()) check_slow_control(card(), messages, count);
    const bool done = block(timeout_ns, [&] {
      if (!sender_) {
        sender_ = std::make_unique<Sender>(card_);
        sender_->start(*table_);
      }
      accepted += sender_->offer(messages + accepted, count - accepted);
      return accepted == count;
    });
    return done ? NANET_OK : NANET_AGAIN;
  }

  nanet_status round_trip(unsigned link, uint64_t timeout_ns, double& nanoseconds) {
    return block(timeout_ns, [&] { return read_round_trip(card_, link, nanoseconds); }) ? NANET_OK
                                                                                        : NANET_AGAIN;
  }

  nanet_status flush(uint64_t timeout_ns) {
    if (!block(timeout_ns, [&] { return !sender_ || !sender_->waiting(); })) return NANET_AGAIN;
    if (sender_) sender_->report_failures();
    return NANET_OK;
  }

  /// The first call starts the card's block.
  Puts& puts() {
    check_owned();
    if (!card().has("apelink"))
      refuse(NANET_BAD_STATE, "the card was built without APElink, so it has no puts");
    if (!puts_) puts_ = std::make_unique<Puts>(card_, *table_, clops_, [this] { drain(); });
    return *puts_;
  }

  nanet_region add_region(void* start, size_t bytes, bool exposed) {
    Regions& regions = puts().regions;
    return regions.add(unclaimed(Regions::memory_for(start, bytes)), bytes, exposed);
  }

  /// Until `attempt` gives something other than NANET_AGAIN.
  template <class Attempt>
  nanet_status wait_on_puts(uint64_t timeout_ns, const Attempt& attempt) {
    nanet_status status = NANET_AGAIN;
    block(timeout_ns, [&] { return (status = attempt(puts())) != NANET_AGAIN; });
    return status;
  }

 private:
  static constexpr uint64_t kPollNs = 500;
  /// After so long without a completion, a wait asks whether the card is still there.
  static constexpr uint64_t kQuietNs = 10'000'000;
  /// What a close allows for messages that are still in the ring: five times what a link needs for all of it.
  static constexpr uint64_t kLingerNs = 10'000'000;

  void check_owned() const {
    if (flags_ & NANET_INSPECT)
      refuse(NANET_BAD_STATE, "the device was opened with NANET_INSPECT, for its registers");
  }

  /// Before any memory is taken. The card will see it in pages of `largest` at best.
  void check_can_add(const ClopLayout& layout, nanet_page_size largest) const {
    check_owned();
    card_.check_health();
    card_.check_has_source(layout.stream);
    if (clops_[clop_of(layout.stream)])
      refuse(NANET_BAD_STATE, "the ", stream_name(layout.stream), " stream is registered already");
    table_->find_room(layout.bytes / page_bytes_of(largest));
  }

  void start(int stream, std::unique_ptr<Clop> made, PacketFunction function = {}) {
    table_->find_room(made->bus_addresses().size());
    made->function = function;
    if (card_.software()) card_.software()->prepare(stream, function);
    (clops_[clop_of(stream)] = std::move(made))->start(*table_);
    if (!card_.has_km3link())
      card_.post(field(stream == NANET_RAW ? "multistream.to_raw" : "multistream.to_boards"), 1);
    if (stream == NANET_RINGS) card_.post(field("delivery.rings"), 1);
    card_.check_alive();  // a read, so that all of this has happened when the call returns
  }

  /// The card's table cannot be read back, so only the program that loaded it can keep it true.
  void rescale(int64_t scale) {
    if (flags_ & NANET_INSPECT)
      refuse(NANET_BAD_STATE, kScale, " goes with the geometry, so only the card's own program sets it");
    if (unit_mm_at(scale) != geometry_.unit_mm()) load(geometry_.at_scale(scale));
  }

  void start_clean() {
    card_.check_health();
    if (card_.has_time_sorter() &&
        !card_.software()) {  // or another program's hits would open this one's events
      card_.post(field("multistream.to_boards"), 0);
      empty_time_sorters(card_, [] {});
    }
    card_.restore_settings();
    if (card_.software()) card_.software()->preset();
    clear_tables(card_);
    geometry_ = Geometry(card_.channels());
    decider = {};
    framer = {};
    table_ = std::make_unique<PageTable>(card_);
    queue_ = std::make_unique<EventQueue>(card_);
    card_.post(field("dma.interrupts"), flags_ & NANET_POLL ? 0 : 1);
    card_.post(field("dma.enable"), 1);
    counters_ = std::make_unique<Counters>(card_, true);
    if (!publisher_) return;
    publisher_->forget();
    try_to_publish();
  }

  void free_memory() {
    puts_.reset();
    clops_ = {};
    sender_.reset();
    queue_.reset();
    table_.reset();
  }

  std::shared_ptr<Memory> memory_for(const ClopLayout& layout, const nanet_clop& options) const {
    if (!options.memory) {
      if (options.memory_bytes) refuse(NANET_BAD_ARGUMENT, "memory_bytes is set, but memory is null");
      return std::make_shared<Memory>(layout.bytes, layout.page_size);
    }
    if (options.memory_bytes < layout.bytes)
      refuse(NANET_BAD_ARGUMENT, "this CLOP needs ", layout.bytes, " bytes, not ", options.memory_bytes);
    return unclaimed(std::make_shared<Memory>(options.memory, layout.bytes, layout.page_size));
  }

  std::shared_ptr<Memory> unclaimed(std::shared_ptr<Memory> memory) const {
    bool taken = memory->overlaps(table_->memory()) || memory->overlaps(queue_->memory()) ||
                 (sender_ && memory->overlaps(sender_->memory())) || (puts_ && puts_->overlaps(*memory));
    for (const auto& other : clops_)
      taken = taken || (other && other->memory() && memory->overlaps(*other->memory()));
    if (taken) refuse(NANET_BAD_ARGUMENT, "the memory overlaps some that the card has already");
    return memory;
  }

  DevicePages device_pages_for(const ClopLayout& layout, const nanet_pages& given) const {
    DevicePages pages(layout, given);
    pages.check_apart_from(table_->bus_addresses());
    pages.check_apart_from(queue_->bus_addresses());
    if (sender_) pages.check_apart_from(sender_->bus_addresses());
    if (puts_) pages.check_apart_from(puts_->bus_addresses());
    for (const auto& other : clops_) {
      if (other) pages.check_apart_from(other->bus_addresses());
    }
    return pages;
  }

  void switch_source_off(int stream) {
    if (card_.has_km3link()) return;  // a floor never stops
    if (stream == NANET_RAW) return card_.post(field("multistream.to_raw"), 0);
    if (card_.get(field("primitives.port"))) return;
    if (stream == NANET_RINGS) card_.post(field("delivery.rings"), 0);
    const auto& other = clops_[stream == NANET_RINGS ? NANET_EVENTS : NANET_RINGS];
    if (!other || !other->running()) card_.post(field("multistream.to_boards"), 0);
  }

  void await_stop(int stream) {
    card_.await([&] { return drain(), clop(stream).stopped(); },
                text("the ", stream_name(stream), " stream did not stop"));
  }

  /// Hands each new completion to its stream.
  void drain() {
    card_.check_health();
    for (nanet_completion completion; queue_ && queue_->take(completion);) {
      heard_ns_ = card_.now_ns();
      if (puts_ && puts_->complete(completion)) continue;
      const unsigned stream = completion.footer.stream;
      if (stream == NANET_SENT && sender_) {
        sender_->complete(completion);
      } else if (stream < kClops && clops_[stream]) {
        clops_[stream]->complete(completion);
      } else {
        card_.fail(text("the card wrote a completion of stream ", stream, ", which is not registered"));
      }
    }
  }

  nanet_status take(int stream, nanet_buffer& buffer) {
    const Clop* only = stream == NANET_ANY ? nullptr : &clop(stream);
    Clop* oldest = nullptr;
    bool more = false;
    if (clops_[NANET_RAW]) clops_[NANET_RAW]->serve();
    for (const auto& candidate : clops_) {
      if (!candidate || (only && candidate.get() != only)) continue;
      more = more || !candidate->stopped();
      const nanet_buffer* next = candidate->next();
      if (next && (!oldest || next->ticket < oldest->next()->ticket)) oldest = candidate.get();
    }
    if (!oldest) return more ? NANET_AGAIN : NANET_END;
    buffer = oldest->take();
    if (buffer.stream == NANET_RINGS) {
      buffer.unit_mm = geometry_.unit_mm();
      buffer.decided = 1;
    }
    return NANET_OK;
  }

  /// Whether `done` came true in time. With no time-out this asks nothing of the card.
  template <class Condition>
  bool block(uint64_t timeout_ns, const Condition& done) {
    const uint64_t start = card_.now_ns();
    const uint64_t slice = flags_ & NANET_POLL ? kPollNs
                           : card_.software()  ? Card::kSoftwareSliceNs
                                               : Card::kSliceNs;
    for (;;) {
      if (timeout_ns && publisher_ && publisher_->due()) try_to_publish();
      drain();
      if (done()) return true;
      const uint64_t waited = card_.now_ns() - start;
      if (waited >= timeout_ns) return false;
      card_.pass(std::min(timeout_ns - waited, slice));
      if (card_.now_ns() - heard_ns_ >= kQuietNs) {
        heard_ns_ = card_.now_ns();
        card_.check_alive();
      }
      turns.unlock();
      turns.lock();
      check_open();
    }
  }

  void check(const nanet_message& message, size_t number) const {
    const auto wrong = [&](const auto&... why) { refuse(NANET_BAD_ARGUMENT, "message ", number, why...); };
    if (message.bytes > NANET_MAX_PAYLOAD_BYTES)
      wrong(" has ", message.bytes, " bytes, and the limit is ", NANET_MAX_PAYLOAD_BYTES);
    if (message.bytes && !message.payload) wrong(" has a null payload");
    if (message.link >= card_.links())
      wrong(" is for link ", message.link, ", and the card has ", card_.links());
  }

  void finish_sending() {
    if (framer.port) send_primitives(*this, nullptr, framer.port, kLingerNs);
    if (!sender_) return;
    const uint64_t start = card_.now_ns();
    for (drain(); sender_->waiting(); drain()) {
      if (card_.now_ns() - start >= kLingerNs)
        refuse(NANET_NOT_SENT, sender_->waiting(), " message(s) were still waiting to be sent");
      card_.pass(Card::kSliceNs);
    }
    sender_->report_failures();
  }

  void finish_puts() {
    if (!puts_) return;
    const uint64_t start = card_.now_ns();
    for (drain(); puts_->waiting() && card_.now_ns() - start < kLingerNs; drain()) card_.pass(Card::kSliceNs);
    puts_->stop();
    puts_->flush();
  }

  /// Returns an errno, since data taking must not fail for want of a monitor.
  int try_to_publish() {
    const std::vector<nanet_counter> counts = counters().read_all();
    Publisher::Streams streams;
    for (int stream = 0; stream <= NANET_SENT; ++stream) {
      if (stream == NANET_SENT ? sender_ != nullptr : clops_[stream] != nullptr) {
        const int own = stream == NANET_SENT ? stream : card_.stream_of(stream);
        streams.emplace_back(stream_name(own), totals(own));
      }
    }
    const std::string torus = card_.has("apelink") ? describe_node(card_) : "null";
    return publisher_ ? publisher_->publish(counts, streams, torus) : 0;
  }

  Card card_;
  unsigned flags_;
  bool closed_ = false;
  uint64_t heard_ns_ = 0;
  Geometry geometry_{0};
  std::unique_ptr<PageTable> table_;
  std::unique_ptr<EventQueue> queue_;
  Clops clops_;
  std::unique_ptr<Sender> sender_;
  std::unique_ptr<Puts> puts_;
  std::unique_ptr<Counters> counters_;
  std::optional<Publisher> publisher_;
};

}  // namespace libnanet
