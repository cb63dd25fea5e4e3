// One stream's buffers, and who owns each.
#pragma once

#include <deque>
#include <optional>
#include <tuple>

#include "device_pages.hpp"
#include "dma_buf.hpp"
#include "entry.hpp"

namespace libnanet {

class Clop {
 public:
  Clop(Card& card, const ClopLayout& layout, const DevicePages& pages)
      : card_(card), layout_(layout), start_(pages.address), pages_{pages.bus_addresses, layout.page_size} {}

  Clop(Card& card, const ClopLayout& layout, const DmaBufPart& part)
      : card_(card),
        layout_(layout),
        dma_buf_(std::in_place, card, part),
        start_(part.given.address),
        pages_(dma_buf_->pages()) {}

  Clop(Card& card, const ClopLayout& layout, std::shared_ptr<Memory> memory)
      : card_(card),
        layout_(layout),
        mapping_(std::in_place, card, std::move(memory), false),
        start_(mapping_->memory()->address()),
        pages_(mapping_->pages()) {
    for_each_guard([](uint8_t* from, uint8_t* to, auto&&...) { std::fill(from, to, kGuard); });
  }

  void start(PageTable& table) {
    address_ = table.enter(pages_);
    post("base", address_ + layout_.data.offset);
    post("stride", layout_.data.stride);
    post("index_base", address_ + layout_.index.offset);
    post("index_stride", layout_.index.stride);
    post("buffers", layout_.buffers);
    post("buffer_bytes", layout_.data.bytes);
    post("max_records", layout_.max_records);
    post("timeout", layout_.cycles);
    post("released", 0);
    if (layout_.stream == NANET_RAW) card_.post(field("tcl.prescale"), layout_.prescale);
    post("run", 1);
  }

  void ask_to_stop() {
    state_ = State::kStopping;
    post("run", 0);
  }

  void complete(const nanet_completion& completion) {
    const nanet_footer& footer = completion.footer;
    if (const char* fault = fault_in(footer))
      card_.fail(text("the card wrote a completion of the ", name(), " stream ", fault));
    totals_.dropped += footer.dropped;
    totals_.faults |= completion.faults;
    if (footer.reason == NANET_STOPPED) {
      state_ = State::kStopped;
      return;
    }
    ++totals_.completions;
    totals_.records += footer.records;
    totals_.bytes += footer.bytes;

    const uint64_t ticket = new_ticket();
    slots_[footer.buffer] = {ticket, Owner::kLibrary};
    ready_.push_back({reinterpret_cast<const void*>(start_ + layout_.data.at(footer.buffer)),
                      reinterpret_cast<const uint32_t*>(start_ + layout_.index.at(footer.buffer)),
                      footer.bytes,
                      footer.records,
                      footer.first,
                      footer.dropped,
                      static_cast<uint32_t>(layout_.stream),
                      footer.buffer,
                      footer.reason,
                      completion.faults,
                      completion.fault_address,
                      ticket,
                      {footer.opened, footer.arrived, footer.closed, completion.routed, completion.written},
                      0,
                      0});
  }

  /// The oldest buffer that has not been taken, or null. Tickets rise in the order of completion.
  const nanet_buffer* next() const { return ready_.empty() ? nullptr : &ready_.front(); }

  nanet_buffer take() {
    const nanet_buffer buffer = ready_.front();
    ready_.pop_front();
    slots_[buffer.place].owner = Owner::kUser;
    ++totals_.held;
    return buffer;
  }

  void give_back(const nanet_buffer& buffer) {
    Slot* slot = buffer.place < slots_.size() ? &slots_[buffer.place] : nullptr;
    if (!slot || slot->ticket != buffer.ticket || slot->owner != Owner::kUser)
      refuse(NANET_BAD_STATE, "that buffer has been given back already, or is not of this stream");
    slot->owner = Owner::kCard;
    --totals_.held;
    release_in_turn();
  }

  /// Hands the records of the buffers that are ready to `function`, in the place of the user.
  void serve() {
    while (function && next()) {
      const nanet_buffer buffer = take();
      if (buffer.faults) card_.fail(text("the card could not write to 0x", std::hex, buffer.fault_address));
      in_packet_function = true;
      for (uint32_t record = 0; record < buffer.records; ++record) {
        const auto* datagram = reinterpret_cast<const nanet_datagram*>(
            static_cast<const uint8_t*>(buffer.data) + buffer.index[record]);
        function({datagram + 1, datagram->bytes, datagram->port, 0, 0, datagram->sender, datagram->stamp,
                  datagram->link});
      }
      in_packet_function = false;
      give_back(buffer);
    }
  }

  /// Of the buffer that the user holds, and whose data or index has these bytes.
  std::optional<size_t> held_place_of(uintptr_t start, size_t bytes) const {
    for (const auto* row : {&layout_.data, &layout_.index}) {
      const size_t offset = start - start_ - row->offset, place = offset / row->stride;
      if (place < slots_.size() && slots_[place].owner == Owner::kUser &&
          offset % row->stride + bytes <= row->bytes)
        return place;
    }
    return std::nullopt;
  }

  uint64_t virtual_address_of(uintptr_t start) const { return address_ + (start - start_); }

  /// The card does not get a buffer back while a put reads it.
  void begin_read(size_t place) { ++slots_[place].readers, ++readers_; }
  void end_read(size_t place) {
    --slots_[place].readers, --readers_;
    release_in_turn();
  }
  size_t readers() const { return readers_; }

  void check_guards() const {
    for_each_guard([&](uint8_t* from, uint8_t* to, const char* where, size_t place) {
      if (std::any_of(from, to, [](uint8_t byte) { return byte != kGuard; })) {
        refuse(NANET_OVERWRITTEN, "the guard bytes ", where, " ", place, " of the ", name(),
               " stream have been overwritten");
      }
    });
  }

  nanet_totals totals() const {
    nanet_totals totals = totals_;
    if (function && card_.software()) std::tie(totals.records, totals.bytes) = card_.software()->handled();
    totals.buffers = static_cast<uint32_t>(slots_.size());
    totals.free = static_cast<uint32_t>(slots_.size() - (totals_.completions - released_));
    return totals;
  }

  bool running() const { return state_ == State::kRunning; }
  bool stopped() const { return state_ == State::kStopped; }
  bool guarded() const { return layout_.guarded; }
  uint64_t address() const { return address_; }
  const std::vector<uint64_t>& bus_addresses() const { return pages_.addresses; }
  bool overlaps(const DmaBufPart& part) const { return dma_buf_ && dma_buf_->part().overlaps(part); }
  /// Null in device pages and in a dma-buf.
  std::shared_ptr<Memory> memory() const { return mapping_ ? mapping_->memory() : nullptr; }

  PacketFunction function;

 private:
  enum class State { kRunning, kStopping, kStopped };
  enum class Owner { kCard, kLibrary, kUser };
  struct Slot {
    uint64_t ticket = 0;
    Owner owner = Owner::kCard;
    size_t readers = 0;
  };
  static constexpr uint8_t kGuard = 0xA5;

  const char* name() const { return stream_name(layout_.stream); }
  void post(const char* setting, uint64_t value) { card_.post(clop_field(layout_.stream, setting), value); }

  void release_in_turn() {
    const auto is_free = [](const Slot& slot) { return slot.owner == Owner::kCard && slot.readers == 0; };
    const uint64_t before = released_;
    while (released_ < totals_.completions && is_free(slots_[released_ % slots_.size()])) ++released_;
    if (released_ != before && !stopped()) card_.post(released_field_, released_);
  }

  const char* fault_in(const nanet_footer& footer) const {
    if (stopped()) return "after its last";
    if (footer.reason > NANET_STOPPED) return "with an unknown reason";
    if (footer.reason == NANET_STOPPED) return running() ? "that says it has stopped, unasked" : nullptr;
    if (footer.buffer != totals_.completions % slots_.size()) return "for a buffer out of turn";
    if (totals().free == 0) return "for a buffer that it does not own";
    if (footer.bytes > layout_.data.bytes) return "with more bytes than a buffer holds";
    if (footer.records > layout_.max_records) return "with more records than an index holds";
    return nullptr;
  }

  template <class Visitor>
  void for_each_guard(const Visitor& visit) const {
    if (!layout_.guarded) return;
    uint8_t* start = memory()->start();
    visit(start, start + layout_.data.offset, "before buffer", 0);
    for (size_t place = 0; place < layout_.buffers; ++place) {
      for (const auto* row : {&layout_.data, &layout_.index}) {
        visit(start + row->at(place) + row->bytes, start + row->at(place + 1),
              row == &layout_.data ? "after buffer" : "after index", place);
      }
    }
  }

  Card& card_;
  ClopLayout layout_;
  std::optional<Mapping> mapping_;
  std::optional<DmaBuf> dma_buf_;
  uintptr_t start_;  ///< as the caller knows it
  BusPages pages_;
  const Field& released_field_ = clop_field(layout_.stream, "released");
  uint64_t address_ = 0;  ///< virtual
  State state_ = State::kRunning;
  std::vector<Slot> slots_ = std::vector<Slot>(layout_.buffers);
  std::deque<nanet_buffer> ready_;
  uint64_t released_ = 0;
  size_t readers_ = 0;
  nanet_totals totals_{};
};

}  // namespace libnanet
