// The ring of puts, and the events of those that were sent and received.
#pragma once

#include <array>
#include <cstring>
#include <deque>

#include "clop.hpp"
#include "regions.hpp"

namespace libnanet {

using Clops = std::array<std::unique_ptr<Clop>, kClops>;

class Puts {
 public:
  Puts(Card& card, PageTable& table, const Clops& clops, std::function<void()> drain)
      : regions(card, table, std::move(drain)),
        card_(card),
        clops_(clops),
        ring_(card, std::make_shared<Memory>(kRingBytes, NANET_PAGE_4K), false),
        allowed_(card.get(field("put.receiver.told")) + NANET_MAX_RECEIVED) {
    card.post(field("put.ring"), table.enter(ring_.pages()));
    card.post(allowed_field_, allowed_);
    card.post(field("put.run"), 1);
  }

  Regions regions;

  void check(const nanet_put_request* requests, size_t count) {
    for (size_t n = 0; n < count; ++n) source_of(requests[n], n);
    if (sent_.size() >= kMostUntaken)
      refuse(NANET_BAD_STATE, sent_.size(), " sent events wait; take them, or flush the puts");
  }

  /// Takes as many as there is room for, from number `taken` on, and tells the card once.
  nanet_status offer(const nanet_put_request* requests, size_t count, size_t& taken) {
    std::vector<Source> sources;  // first, since another thread may have released one
    for (size_t n = taken; n < count && waiting_.size() + sources.size() < NANET_MAX_PUTS; ++n)
      sources.push_back(source_of(requests[n], n));
    for (const Source& source : sources) describe(requests[taken++], source);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    if (!sources.empty()) card_.post(posted_field_, posted_);
    return taken == count ? NANET_OK : NANET_AGAIN;
  }

  /// Returns false if the completion is another block's.
  bool complete(const nanet_completion& completion) {
    nanet_put_report report;
    std::memcpy(&report, &completion.footer, sizeof report);
    const bool ours = report.kind >= NANET_PUT_SENT && report.kind <= NANET_PUT_LOADED;
    // The rdma tells of a put's lost write in the next of either kind, and so no later than its event.
    if ((ours || report.kind == NANET_SENT) && completion.faults)
      card_.fail(text("the card could not write a put at 0x", std::hex, completion.fault_address));
    if (report.kind == NANET_PUT_SENT && !stopped_) note_sent(report);
    if (report.kind == NANET_PUT_RECEIVED) note_received(report);
    if (report.kind == NANET_PUT_LOADED) regions.note_loaded();
    return ours;
  }

  size_t waiting() const { return waiting_.size(); }

  nanet_status take_sent(nanet_put_event& event) {
    if (sent_.empty()) return waiting_.empty() ? NANET_END : NANET_AGAIN;
    event = sent_.front();
    sent_.pop_front();
    return NANET_OK;
  }

  nanet_status take_received(nanet_put_event& event) {
    if (received_.empty()) return NANET_AGAIN;
    event = received_.front();
    received_.pop_front();
    const Region* region = event.outcome == NANET_PUT_DONE ? regions.with_key(event.key) : nullptr;
    if (region) event.data = region->memory().start() + event.offset;
    card_.post(allowed_field_, ++allowed_);
    return NANET_OK;
  }

  /// Once no put waits, takes every sent event and reports the failures.
  nanet_status flush() {
    if (!waiting_.empty()) return NANET_AGAIN;
    const auto failed = [](const nanet_put_event& event) { return event.outcome != NANET_PUT_DONE; };
    const std::deque<nanet_put_event> events = std::exchange(sent_, {});
    const auto first = std::find_if(events.begin(), events.end(), failed);
    if (first == events.end()) return NANET_OK;
    const nanet_node& node = first->node;
    refuse(NANET_NOT_SENT, std::count_if(first, events.end(), failed), " put(s) failed; the first, of ",
           first->bytes, " bytes to node ", +node.x, ",", +node.y, ",", +node.z, ", ",
           kCauses[first->outcome]);
  }

  /// For good. Puts that wait are cancelled, whatever the card's last reports say.
  void stop() {
    card_.stop_puts();
    stopped_ = true;
    while (!waiting_.empty()) end_oldest(NANET_PUT_CANCELLED, 0);
  }

  bool overlaps(const Memory& memory) {
    return ring_.memory()->overlaps(memory) || regions.overlapping(memory);
  }

  std::vector<uint64_t> bus_addresses() const {
    std::vector<uint64_t> all = ring_.bus_addresses();
    for (const auto& [ticket, region] : regions.all())
      all.insert(all.end(), region.mapping.bus_addresses().begin(), region.mapping.bus_addresses().end());
    return all;
  }

 private:
  static constexpr size_t kRingBytes = NANET_MAX_PUTS * sizeof(nanet_put_descriptor);
  static constexpr size_t kMostUntaken = 65536;
  static constexpr size_t kLongestPut = UINT32_MAX / NANET_PUT_UNIT * NANET_PUT_UNIT;
  static constexpr unsigned kCoordinateBits = 4, kLastCoordinate = (1U << kCoordinateBits) - 1;
  static constexpr const char* kCauses[] = {"was accepted",
                                            "was refused: no region there has its key",
                                            "was refused: it would end past its region",
                                            "was refused: the program there has too many events to take",
                                            "was refused: one of its packets was lost",
                                            "is for a node outside the torus",
                                            "timed out; is every cable on its way up?",
                                            "could not be read from memory",
                                            "has a descriptor that the card found wrong",
                                            "was cancelled"};
  static_assert(std::size(kCauses) == NANET_PUT_CANCELLED + 1);

  /// An empty put has neither a region nor a CLOP.
  struct Source {
    uint64_t address = 0;  ///< virtual
    Region* region = nullptr;
    Clop* clop = nullptr;
    size_t place = 0;
  };

  struct Waiting {
    nanet_put_request request;
    Source source;
  };

  Source source_of(const nanet_put_request& request, size_t number) {
    const auto wrong = [&](const auto&... why) { refuse(NANET_BAD_ARGUMENT, "put ", number, why...); };
    const auto start = reinterpret_cast<uintptr_t>(request.data);
    if ((request.node.x | request.node.y | request.node.z) > kLastCoordinate)
      wrong(" is for a node outside every torus: coordinates are 0 to ", kLastCoordinate);
    if (request.bytes % NANET_PUT_UNIT || request.bytes > kLongestPut)
      wrong(" has ", request.bytes, " bytes, and not a multiple of ", NANET_PUT_UNIT, " up to ", kLongestPut);
    if (request.offset % NANET_ALIGNMENT)
      wrong(" has the offset ", request.offset, ", which is no multiple of ", NANET_ALIGNMENT);
    if (request.bytes == 0) return {};
    if (start % NANET_PUT_UNIT) wrong("'s data does not start on a multiple of ", NANET_PUT_UNIT, " bytes");

    if (Region* region = regions.holding(start, request.bytes))
      return {region->address + (start - region->memory().address()), region};
    for (const auto& clop : clops_) {
      if (const auto place = clop ? clop->held_place_of(start, request.bytes) : std::nullopt)
        return {clop->virtual_address_of(start), nullptr, clop.get(), *place};
    }
    refuse(NANET_BAD_ARGUMENT, "put ", number, "'s data lies within no region, nor any buffer that is held");
  }

  void describe(const nanet_put_request& request, const Source& source) {
    const nanet_node& node = request.node;
    reinterpret_cast<nanet_put_descriptor*>(ring_.memory()->start())[posted_++ % NANET_MAX_PUTS] = {
        source.address,
        request.offset,
        static_cast<uint32_t>(request.bytes),
        request.key,
        request.tag,
        static_cast<uint16_t>((node.z << kCoordinateBits | node.y) << kCoordinateBits | node.x),
        0};
    waiting_.push_back({request, source});
    if (source.region) ++source.region->readers;
    if (source.clop) source.clop->begin_read(source.place);
  }

  void end_oldest(uint32_t outcome, uint32_t stamp) {
    const auto [put, source] = waiting_.front();
    waiting_.pop_front();
    sent_.push_back({put.data, put.bytes, put.node, put.key, put.offset, put.tag, outcome, stamp});
    if (source.region) --source.region->readers;
    if (source.clop) source.clop->end_read(source.place);
  }

  void note_sent(const nanet_put_report& report) {
    if (waiting_.empty() || report.outcome > NANET_PUT_CANCELLED)
      card_.fail("the card wrote a put's sent event that does not match what was posted");
    end_oldest(report.outcome, report.stamp);
  }

  void note_received(const nanet_put_report& report) {
    const Region* region = regions.with_key(report.key);
    const bool fits =
        region && report.bytes <= region->bytes && report.offset <= region->bytes - report.bytes;
    if (report.outcome > NANET_PUT_BROKEN || (report.outcome == NANET_PUT_DONE && !fits))
      card_.fail("the card wrote a received event that fits no region");
    const auto coordinate = [&](unsigned dimension) {
      return static_cast<uint8_t>(report.node >> kCoordinateBits * dimension & kLastCoordinate);
    };
    const nanet_node node = {coordinate(0), coordinate(1), coordinate(2)};
    received_.push_back(
        {nullptr, report.bytes, node, report.key, report.offset, report.tag, report.outcome, report.stamp});
  }

  Card& card_;
  const Clops& clops_;
  Mapping ring_;
  const Field& posted_field_ = field("put.posted");
  const Field& allowed_field_ = field("put.allowed");
  uint64_t posted_ = 0;
  uint64_t allowed_;
  bool stopped_ = false;
  std::deque<Waiting> waiting_;
  std::deque<nanet_put_event> sent_, received_;
};

/// The node's place, the torus's size, and which ports are up, as JSON.
inline std::string describe_node(Card& card) {
  const auto triple = [&](const char* group) {
    const auto of = [&](char axis) { return card.get(field(text("torus.", group, ".", axis))); };
    return text("[", of('x'), ",", of('y'), ",", of('z'), "]");
  };
  constexpr unsigned kPorts = 6;
  std::string up;
  for (unsigned port = 0; port < kPorts; ++port)
    up += text(port ? "," : "", card.get(field(text("torus.port[", port, "].status.up"))));
  return text("{\"node\":", triple("node"), ",\"size\":", triple("size"), ",\"up\":[", up, "]}");
}

}  // namespace libnanet
