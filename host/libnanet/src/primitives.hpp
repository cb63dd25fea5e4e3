// Ring records become MTP packets, word for word as in the card's primitives block.
#pragma once

#include "callers_records.hpp"
#include "primitives/constants.hpp"
#include "trigger_settings.hpp"

namespace libnanet {

namespace mtp = nanet::mtp;

class PrimitiveFramer {
 public:
  using Packet = std::vector<uint32_t>;

  nanet_primitive_totals totals = {};
  uint16_t port = 0;  ///< of the latest call, for the frame that is open when the device closes

  /// Register reads are slow, so they are made once a burst, and after a setting has changed.
  void configure(Card& card) {
    if (configured_) return;
    const auto get = [&](const char* name) { return read_setting(card, text("primitives.", name)); };
    settings_ = {get("link"), get("sub_id"), get("offset")};
    cuts_ = CommonCuts::of(card);
    configured_ = true;
  }

  void forget_settings() { configured_ = false; }
  uint16_t link() const { return static_cast<uint16_t>(settings_.link); }
  bool has_menu() const { return cuts_.enabled != 0; }

  /// Appends the packets of the frames that this event has closed.
  void add(const nanet_ring_event& event, std::vector<Packet>& packets) {
    const uint64_t time = (uint64_t{event.timestamp} << 8 | event.fine) + settings_.offset;
    const uint32_t frame = time >> 16 & kFrameMask;
    const uint32_t ahead = (frame - frame_) & kFrameMask, behind = (frame_ - frame) & kFrameMask;
    const bool wanted = has_menu() ? event.lines != 0 : cuts_.has_rings(event) && cuts_.has_electrons(event);
    if (in_burst_ && behind != 0 && behind <= kLateFrames) {
      totals.late += wanted;
      return;
    }
    if (!in_burst_ || ahead > mtp::kLongestLull) {
      totals.leaps += in_burst_ && ahead < behind;
      close(packets);
      frame_ = frame;
    }
    while (frame_ != frame) send(packets);
    in_burst_ = open_ = true;
    if (!wanted) return;
    if (primitives_.size() == mtp::kMaxPrimitives) {
      ++totals.surplus;
    } else {
      primitives_.push_back(id_of(event) << 16 | (time & 0xFFFF));
    }
  }

  void close(std::vector<Packet>& packets) {
    if (open_) send(packets);
  }

  /// The headers of the next frames that found no room, at most so many. They go before any later frame.
  std::vector<Packet> owed_headers(size_t most) const {
    std::vector<Packet> headers;
    for (size_t n = 0; n < std::min<size_t>(owed_, most); ++n)
      headers.push_back(header((first_owed_ + n) & kFrameMask, 0));
    return headers;
  }

  bool owes() const { return owed_ != 0; }

  void note_repaid(size_t headers) {
    first_owed_ = (first_owed_ + headers) & kFrameMask;
    owed_ -= headers;
    totals.blocked_frames -= headers;
    totals.frames += headers;
  }

  void note_sent(const Packet& packet) {
    ++totals.frames;
    totals.primitives += primitives_in(packet);
  }

  /// Its primitives are lost, but the trigger processor keeps in step by counting packets.
  void note_blocked(const Packet& packet) {
    const uint32_t frame = packet[0] & kFrameMask;
    if (frame != ((first_owed_ + owed_) & kFrameMask)) {
      first_owed_ = frame;
      owed_ = 0;
    }
    ++owed_;
    ++totals.blocked_frames;
    totals.blocked_primitives += primitives_in(packet);
  }

  /// What is still owed would be counted as the next burst's.
  void end_burst() {
    in_burst_ = configured_ = false;
    owed_ = 0;
  }

 private:
  static constexpr uint32_t kFrameMask = 0xFFFFFF;
  /// Time that goes back further has begun again.
  static constexpr uint32_t kLateFrames = nanet::kLeapClocks >> 8;

  static unsigned primitives_in(const Packet& packet) { return packet[1] >> 16 & 0xFF; }

  uint32_t id_of(const nanet_ring_event& event) const {
    return mtp::id_of(rings_in(event), cuts_.electrons_in(event), event.cut, event.flags != 0, event.lines,
                      cuts_.enabled);
  }

  Packet header(uint32_t frame, uint32_t count) const {
    const uint32_t bytes = sizeof(uint32_t) * (count == 0 ? 2 : count + 3);
    return {mtp::kSource << 24 | frame, static_cast<uint32_t>(settings_.sub_id) << 24 | count << 16 | bytes};
  }

  void send(std::vector<Packet>& packets) {
    Packet packet = header(frame_, static_cast<uint32_t>(primitives_.size()));
    if (!primitives_.empty()) packet.push_back(frame_);
    packet.insert(packet.end(), primitives_.begin(), primitives_.end());
    packets.push_back(std::move(packet));
    primitives_.clear();
    frame_ = (frame_ + 1) & kFrameMask;
    open_ = false;
  }

  struct {
    int64_t link, sub_id, offset;
  } settings_ = {};
  CommonCuts cuts_;
  bool configured_ = false;
  bool in_burst_ = false;
  bool open_ = false;   ///< an event has come for frame_
  uint32_t frame_ = 0;  ///< the next to be sent
  std::vector<uint32_t> primitives_;
  uint32_t first_owed_ = 0;
  uint64_t owed_ = 0;
};

/// `Device` has card(), now_ns(), unit_mm(), send() and `framer`.
template <class Device>
nanet_status send_primitives(Device& device, const nanet_buffer* rings, uint16_t port, uint64_t timeout_ns) {
  constexpr size_t kBatch = 256;  ///< packets
  device.card().refuse_with_km3link("trigger primitives");
  if (port == 0) refuse(NANET_BAD_ARGUMENT, "primitives need a port above 0");
  if (rings) check_rings(*rings, device.unit_mm());
  PrimitiveFramer& framer = device.framer;
  framer.configure(device.card());
  if (framer.link() >= device.card().links())
    refuse(NANET_BAD_STATE, "primitives.link is ", framer.link(), ", and the card has ",
           device.card().links());
  if (rings && !rings->decided && framer.has_menu()) {
    refuse(NANET_BAD_STATE,
           "the card has a trigger menu, but no decision on these records; pass them through nanet_decide");
  }

  framer.port = port;
  const uint64_t start = device.now_ns();
  nanet_status status = NANET_OK;
  const auto offer = [&](const std::vector<PrimitiveFramer::Packet>& batch) {
    std::vector<nanet_message> messages;
    for (const auto& packet : batch)
      messages.push_back({packet.data(), sizeof(uint32_t) * packet.size(), port, framer.link()});
    size_t accepted = 0;
    const uint64_t left = timeout_ns - std::min(timeout_ns, device.now_ns() - start);
    if (device.send(messages.data(), messages.size(), left, accepted) != NANET_OK) status = NANET_AGAIN;
    return accepted;
  };
  std::vector<PrimitiveFramer::Packet> packets;
  const auto send = [&] {
    for (size_t repaid = kBatch; framer.owes() && repaid == kBatch;) {
      repaid = offer(framer.owed_headers(kBatch));
      framer.note_repaid(repaid);
    }
    const size_t accepted = framer.owes() ? 0 : offer(packets);
    for (size_t n = 0; n < packets.size(); ++n)
      n < accepted ? framer.note_sent(packets[n]) : framer.note_blocked(packets[n]);
    packets.clear();
  };
  for (uint32_t record = 0; rings && record < rings->records; ++record) {
    framer.add(ring_record(*rings, record), packets);
    if (packets.size() >= kBatch) send();
  }
  const bool is_last = rings && ends_burst(*rings);
  if (!rings || is_last) framer.close(packets);
  send();
  if (is_last) framer.end_burst();
  return status;
}

}  // namespace libnanet
