// The card's Verilated model, or its VHDL in GHDL, as the driver wants it.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "agenda.hpp"
#include "cabled_card.hpp"
#include "far_end.hpp"
#include "rtl_ports.hpp"
// The ports come first.
#include "rtl_block.hpp"

namespace nanet {
namespace sim {

class RtlCard : public Cabled<hls2rtl::RtlBlock<RtlPorts>> {
 public:
  RtlCard() {
    never_stall(FarEnd::kOutput);
    pace(FarEnd::kOutput);
    never_stall("responses");
    if (UsualLink::kFeatures & NANET__BUILD__FEATURES__APELINK_bm) never_stall("apelink_out");
    const std::vector<hls2rtl::StreamInfo> streams = RtlPorts::streams();
    for (size_t index = 0; index < streams.size(); ++index) watch(streams[index], end_of(index));
  }

  bool holds_word(unsigned link) const { return pins()[link].holding; }  // the card's first ports
  bool offers_write() const { return *writes_.valid != 0; }
  std::string blockage() { return jam().blocks() ? jam().describe() : ""; }

  bool stream_holds(const std::string& name) {
    const std::vector<hls2rtl::StreamInfo> streams = RtlPorts::streams();
    for (size_t index = 0; index < streams.size(); ++index) {
      if (name == streams[index].name) return end_of(index).holds();
    }
    return false;
  }

  void stall_memory(unsigned percent) {
    set_stalls(0, percent);
    stalls_ = percent != 0;
  }

  Activity activity() const {
    const auto any = [](const Ends& ends, bool (hls2rtl::StreamEnd::*does)() const) {
      return std::any_of(ends.begin(), ends.end(), [does](const auto& end) { return (end.*does)(); });
    };
    Activity seen;
    seen.decodes = any(packets_, &hls2rtl::StreamEnd::moves);
    seen.stalls = stalls_;
    seen.works =
        seen.decodes || any(awaited_, &hls2rtl::StreamEnd::holds) || any(others_, &hls2rtl::StreamEnd::moves);
    for (const hls2rtl::StreamEnd& items : items_) {
      if (!items.moves()) continue;
      uint32_t stamp = 0;
      std::memcpy(&stamp, items.data + 1, sizeof stamp);
      seen.note_item(static_cast<merger::Item::Kind>(items.data[0]), stamp);
    }
    return seen;
  }

 private:
  using Ends = std::vector<hls2rtl::StreamEnd>;

  /// cpp_card.hpp tells the same streams apart by their types. The driver watches the ports.
  void watch(const hls2rtl::StreamInfo& info, const hls2rtl::StreamEnd& end) {
    const std::string name = info.name, fields = info.fields;
    const auto begins = [&name](const char* start) { return name.rfind(start, 0) == 0; };
    const auto has = [](const std::string& text, const char* part) { return text.find(part) != text.npos; };
    const bool moves_at_rest = (begins("registers.") && has(name, "chain")) || has(name, "mac.looped") ||
                               name == "primitives.entries" || begins("node.");
    if (name == "event_merger.items") {
      if (!has(fields, R"(["kind", 0, 8,)") || !has(fields, R"(["stamp", 8, 32,)"))
        throw std::logic_error("the merger's items do not begin with their kind and their stamp");
      items_.push_back(end);
    } else if (name == "held" || name == "filter_guard.questions") {
      awaited_.push_back(end);
    } else if (begins("packets[")) {
      packets_.push_back(end);
    } else if (*info.port == 0 && !moves_at_rest) {
      others_.push_back(end);
    }
  }

  const hls2rtl::Pins& writes_ = *std::find_if(
      pins().begin(), pins().end(), [](const hls2rtl::Pins& port) { return port.info.name == "writes"; });
  Ends items_, awaited_, packets_, others_;  ///< a card with no merger has no items
  bool stalls_ = false;
};

}  // namespace sim
}  // namespace nanet
