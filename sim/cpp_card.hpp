// The card of C simulation, as the driver wants it. nanet_sim/engines/trace_layout.py compiles this file too.
#pragma once

#include "watched_stream.hpp"
// The streams come first.
#include "cabled_card.hpp"
#include "card.hpp"
#include "driver.hpp"

#ifndef NANET_LINKS
#define NANET_LINKS 1
#endif

namespace nanet {
namespace sim {

struct CppCard : Cabled<Card<NANET_LINKS, RingReco>> {
  static bool holds_word(unsigned /*link*/) { return false; }
  static bool offers_write() { return false; }
  static std::string blockage() { return ""; }

#if NANET_KM3LINK
  static bool stream_holds(const std::string& /*name*/) { return false; }

  // Its links never rest.
  static void watch(const WatchedStream& /*stream*/) {}
  static Activity activity() {
    Activity always;
    always.works = true;
    return always;
  }
#else
  /// Call it for each stream. rtl_card.hpp tells the same streams apart by their names.
  void watch(const WatchedStream& stream) {
    const auto feeds_decoder = [&](const hls::stream<PayloadBeat>& own) { return &own == stream.address; };
    if (stream.address == &event_merger.items) {
      *stream.on_read = [this](const void* word) {
        const auto& item = *static_cast<const merger::Item*>(word);
        seen_.note_item(item.kind, item.stamp.to_uint());
      };
    } else if (std::any_of(std::begin(packets), std::end(packets), feeds_decoder)) {
      *stream.on_read = [this](const void* /*word*/) { seen_.works = seen_.decodes = true; };
    } else if (!moves_at_rest(*stream.word_type) && !is_of_node(stream.address)) {
      *stream.on_read = [this](const void* /*word*/) { seen_.works = true; };
    }
  }

  /// Whether a word waits in one of the streams round the user's kernels.
  bool stream_holds(const std::string& name) {
    for (unsigned board = 0; board < kBoards; ++board) {
      if (name == "packets[" + std::to_string(board) + "]") return !packets[board].empty();
    }
#if NANET_FILTER
    if (name == "filter_in") return !filter_in.empty();
#endif
#if NANET_CLASSIFIER
    if (name == "classifier_events") return !classifier_events.empty();
    if (name == "classifier_rings") return !classifier_rings.empty();
#endif
    return false;  // nothing pushes back on their outputs
  }

  Activity activity() {
    seen_.works |= !held.empty();
#if NANET_FILTER
    seen_.works |= !filter_guard.questions.empty();
#endif
    return std::exchange(seen_, {});
  }

 private:
  static bool moves_at_rest(const std::type_info& word) {
    return word == typeid(FarEnd::Word) || word == typeid(RegisterRequest) ||
           word == typeid(RegisterInquiry) || word == typeid(RegisterResponse) ||
           word == typeid(nanet::primitives::Entry);
  }

  Activity seen_;
#endif
};

using CppDriver = Driver<CppCard, NANET_LINKS>;

}  // namespace sim
}  // namespace nanet
