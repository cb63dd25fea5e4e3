// One receive queue's AF_XDP socket, with its own memory.
#pragma once

#include <xdp/xsk.h>

#include "frame_judge.hpp"

namespace libnanet::nic {

class XdpQueue : public Queue {
 public:
  static constexpr uint32_t kChunkBytes = 4096;
  /// A longer frame comes in parts, which needs Linux 6.6.
  static constexpr uint32_t kMostInChunk = kChunkBytes - XDP_PACKET_HEADROOM;
  /// XDP_USE_SG and XDP_PKT_CONTD, which older headers lack.
  static constexpr uint16_t kBindInParts = 1 << 4, kContinued = 1;

  /// `chunks` is a power of two.
  XdpQueue(uint32_t chunks, int numa_node, FrameJudge judge)
      : memory_(size_t{chunks} * kChunkBytes, numa_node), chunks_(chunks), judge_(std::move(judge)) {}

  /// Returns an errno, or 0. Linux chooses zero-copy if the driver has it, unless `flags` forbid that.
  int bind(const Interface& interface, unsigned queue, uint16_t flags) {
    socket_.reset();
    umem_.reset();
    const xsk_umem_config layout = {chunks_, kUnusedRing, kChunkBytes, 0, 0};
    xsk_umem* umem = nullptr;
    if (const int error = xsk_umem__create(&umem, memory_.start(), memory_.bytes(), &free_, &sent_, &layout))
      return -error;
    umem_.reset(umem);
    fcntl(xsk_umem__fd(umem), F_SETFD, FD_CLOEXEC);

    xsk_socket_config options = {};
    options.rx_size = chunks_;
    options.libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD;
    options.bind_flags = flags | XDP_USE_NEED_WAKEUP;
    xsk_socket* socket = nullptr;
    if (const int error =
            xsk_socket__create(&socket, interface.name().c_str(), queue, umem, &filled_, nullptr, &options))
      return -error;
    socket_.reset(socket);
    give(chunks_, [](uint32_t chunk) { return uint64_t{chunk} * kChunkBytes; });
    return 0;
  }

  void receive(Batch& batch) override {
    // Or a short batch might only be the rest of what libxdp saw earlier.
    filled_.cached_prod = __atomic_load_n(filled_.producer, __ATOMIC_ACQUIRE);
    held_ = xsk_ring_cons__peek(&filled_, Batch::kMost, &first_held_);
    batch.drained = held_ < Batch::kMost;
    for (; held_ && (held(held_ - 1).options & kContinued); --held_) xsk_ring_cons__cancel(&filled_, 1);

    const Time present = held_ ? now() : 0;
    uint8_t* joined = joined_.data();
    for (uint32_t place = 0, fetched = 0; place < held_; ++place) {
      while (fetched < std::min(place + kLookAhead, held_)) prefetch(held(fetched++));
      uint8_t* frame = memory_.start() + held(place).addr;
      Datagram& datagram = batch.datagrams[batch.count];
      datagram.time = time_of(frame, present);
      size_t bytes = held(place).len;
      if (held(place).options & kContinued) {
        bytes = join(place, frame = joined);
        joined += bytes;
      }
      const Verdict verdict = judge_.judge(frame, bytes, datagram.packet);
      ++(verdict == kDatagram ? batch.count : batch.dropped[verdict]);
      ++batch.frames;
      batch.bytes += bytes;
    }
  }

  void release() override {
    give(held_, [&](uint32_t place) { return held(place).addr / kChunkBytes * kChunkBytes; });
    xsk_ring_cons__release(&filled_, held_);
    held_ = 0;
  }

  int descriptor() const override { return xsk_socket__fd(socket_.get()); }

  bool half_full() override {
    return __atomic_load_n(filled_.producer, __ATOMIC_RELAXED) - *filled_.consumer > chunks_ / 2;
  }

  uint64_t overflows() const override {
    const auto counts = option<xdp_statistics>(descriptor(), SOL_XDP, XDP_STATISTICS);
    return counts.rx_dropped + counts.rx_ring_full;
  }

  bool zero_copy() const {
    return option<xdp_options>(descriptor(), SOL_XDP, XDP_OPTIONS).flags & XDP_OPTIONS_ZEROCOPY;
  }
  const LargeMemory& memory() const { return memory_; }

 private:
  static constexpr uint32_t kUnusedRing = 64, kLookAhead = 6;

  const xdp_desc& held(uint32_t place) const {
    return *xsk_ring_cons__rx_desc(&filled_, first_held_ + place);
  }

  /// Another core or the interface has just written it. Each chunk is a page, where the processor's own
  /// prefetching begins afresh.
  void prefetch(const xdp_desc& part) const {
    for (size_t line = 0; line < part.len; line += 64)
      __builtin_prefetch(memory_.start() + part.addr + line, 0, 2);
  }

  /// From the low 48 bits that the XDP program has left in the sender's MAC address.
  static Time time_of(const uint8_t* frame, Time present) {
    return present - (present - mac_at(frame + 6)) % (Time{1} << 48);
  }

  /// Leaves `place` at the frame's last part. Returns its length.
  size_t join(uint32_t& place, uint8_t* whole) const {
    for (size_t bytes = 0;; ++place) {
      const xdp_desc& part = held(place);
      std::memcpy(whole + bytes, memory_.start() + part.addr, part.len);
      bytes += part.len;
      if (!(part.options & kContinued)) return bytes;
    }
  }

  /// The ring has a place for every chunk. A driver that has run out of them sleeps until it is woken.
  template <class AddressOf>
  void give(uint32_t count, const AddressOf& address_of) {
    uint32_t first = 0;
    while (xsk_ring_prod__reserve(&free_, count, &first) != count) wake();
    for (uint32_t place = 0; place < count; ++place)
      *xsk_ring_prod__fill_addr(&free_, first + place) = address_of(place);
    xsk_ring_prod__submit(&free_, count);
    if (xsk_ring_prod__needs_wakeup(&free_)) wake();
  }

  void wake() const { recv(descriptor(), nullptr, 0, MSG_DONTWAIT); }

  LargeMemory memory_;
  uint32_t chunks_;
  FrameJudge judge_;
  xsk_ring_prod free_ = {};
  xsk_ring_cons filled_ = {}, sent_ = {};
  std::unique_ptr<xsk_umem, int (*)(xsk_umem*)> umem_{nullptr, xsk_umem__delete};
  std::unique_ptr<xsk_socket, void (*)(xsk_socket*)> socket_{nullptr, xsk_socket__delete};
  uint32_t first_held_ = 0, held_ = 0;
  std::vector<uint8_t> joined_ = std::vector<uint8_t>(Batch::kMost * kChunkBytes);
};

}  // namespace libnanet::nic
