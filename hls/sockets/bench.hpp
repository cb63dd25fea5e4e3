// For the testbench of a user's filter or classifier: events as lists of hits, and as the words that carry
// them.
#pragma once

#include <algorithm>
#include <ostream>
#include <utility>
#include <vector>

#include "common/testbench.hpp"
#include "sockets/classifier.hpp"
#include "sockets/filter.hpp"

namespace nanet {
namespace bench {

/// As on the card: a kernel that owes an answer, and gives none for so long, has stopped.
constexpr unsigned kPatienceClocks = 1 << 14;
/// After the last answer, in which a kernel may read the rest, and must write nothing more.
constexpr unsigned kQuietClocks = 512;

struct Event {
  unsigned timestamp = 0;
  unsigned fine = 0;
  std::vector<unsigned> hits = {};    ///< their channels
  std::vector<unsigned> values = {};  ///< one a hit, if the detector has values
  unsigned flags = 0;

  bool operator==(const Event& other) const {
    return timestamp == other.timestamp && fine == other.fine && hits == other.hits &&
           values == other.values && flags == other.flags;
  }
  friend std::ostream& operator<<(std::ostream& out, const Event& event) {
    out << "the event at " << event.timestamp << "+" << event.fine << "/256, flags " << event.flags
        << ", hits";
    for (const unsigned channel : event.hits) out << " " << channel;
    return out;
  }
};

/// With so many hits, spread evenly over the detector.
inline Event event_with_hits(unsigned timestamp, unsigned hits) {
  Event event = {timestamp};
  for (unsigned hit = 0; hit < hits; ++hit) event.hits.push_back(hit * kChannels / hits);
  if (kValues) event.values.assign(hits, 1);
  return event;
}

inline std::vector<EventWord> to_words(const Event& event) {
  REQUIRE_MESSAGE(event.hits.size() <= +kMaxEventHits, "an event has 255 hits at most");
  REQUIRE_MESSAGE(event.values.size() == (kValues ? event.hits.size() : 0),
                  "an event has a value for each hit if the detector has values, and otherwise none");
  EventHeader header = {event.fine, event.timestamp, event.hits.size(), {0, 0, 0, 0}, event.flags};
  for (const unsigned channel : event.hits) {
    REQUIRE_MESSAGE(channel < +kChannels, "the detector has no such channel");
    ++header.board_hits[channel / kChannelsPerBoard / m2egp::kBoardsInCount];
  }
  std::vector<EventWord> words = {{m2egp::pack(header), false}};
  for (const std::vector<unsigned>* numbers : {&event.hits, &event.values}) {
    for (unsigned hit = 0; hit < numbers->size(); ++hit) {
      if (hit % kHitsPerWord == 0) words.push_back({0, false});
      words.back().data |= ap_uint<128>(ap_uint<16>((*numbers)[hit])) << 16 * (hit % kHitsPerWord);
    }
  }
  words.back().last = true;
  return words;
}

inline void write_event(hls::stream<EventWord>& stream, const Event& event) {
  for (const EventWord& word : to_words(event)) stream.write(word);
}

/// Of one whole event, which must be well formed.
inline Event to_event(const std::vector<EventWord>& words) {
  const EventHeader header = m2egp::unpack(words.at(0).data);
  const unsigned hits = header.hits.to_uint(), channel_words = m2egp::channel_words(header.hits);
  unsigned of_boards = 0;
  for (const ap_uint<8>& count : header.board_hits) of_boards += count.to_uint();
  REQUIRE_MESSAGE(m2egp::is_header(words[0].data), "an event must begin with a header from m2egp::pack()");
  REQUIRE_MESSAGE(of_boards == hits, "the header's board_hits must add up to its hits");
  REQUIRE_MESSAGE(header.flags.to_uint() < 256, "no flag above bit 7 may be set");
  REQUIRE_MESSAGE(words.size() == 1 + (kValues ? 2 : 1) * channel_words,
                  "`last` must be on the word where the header's hits end");
  Event event = {header.timestamp.to_uint(), header.fine.to_uint(), {}, {}, header.flags.to_uint()};
  for (unsigned hit = 0; hit < kHitsPerWord * channel_words; ++hit) {
    const unsigned word = 1 + hit / kHitsPerWord, lane = hit % kHitsPerWord;
    const unsigned channel = m2egp::hit(words[word].data, lane).to_uint();
    REQUIRE_MESSAGE(channel < +kChannels, "every lane, used or not, must have a channel of the detector");
    if (hit < hits) event.hits.push_back(channel);
    if (hit < hits && kValues)
      event.values.push_back(m2egp::hit(words[word + channel_words].data, lane).to_uint());
  }
  return event;
}

/// Calls `step` until `answers` has reached `asked` and a while longer, or until it has stopped growing.
template <class Step>
void run_until_answered(std::size_t asked, const Step& step) {
  std::size_t answers = 0;
  for (unsigned quiet = 0; answers <= asked && quiet < (answers < asked ? kPatienceClocks : kQuietClocks);) {
    const std::size_t before = std::exchange(answers, step());
    quiet = answers == before ? quiet + 1 : 0;
  }
}

/// Gives a filter these events, holds it to its contract, and returns those that it kept. `registers` are
/// its settings and its counters, if it has any.
template <class Block, class... Registers>
std::vector<Event> run_filter(Dut<Block>& dut, const std::vector<Event>& events, Registers&... registers) {
  hls::stream<EventWord> in, out;
  for (const Event& event : events) write_event(in, event);
  std::vector<std::vector<EventWord>> answers(1);
  run_until_answered(events.size(), [&] {
    dut.step(in, out, registers...);
    for (const EventWord& word : drain(out)) {
      answers.back().push_back(word);
      if (word.last) answers.emplace_back();
    }
    return answers.size() - 1;
  });
  REQUIRE_MESSAGE(drain(in).empty(), "the filter must read every word of `in`");
  REQUIRE_MESSAGE(answers.back().empty(), "the final word of an event must have `last` set");
  answers.pop_back();
  REQUIRE_MESSAGE(answers.size() == events.size(),
                  "`out` must get one answer for each event: write dropped_event() for one that you drop");
  std::vector<Event> kept;
  for (std::size_t n = 0; n < events.size(); ++n) {
    if (answers[n].size() == 1 && m2egp::is_dropped(answers[n][0].data)) continue;
    kept.push_back(to_event(answers[n]));
    const bool on_time = kept.back().timestamp == events[n].timestamp && kept.back().fine == events[n].fine;
    REQUIRE_MESSAGE(on_time, "the answer to event ", n, " must have its timestamp and its fine time");
  }
  return kept;
}

/// An event, and the rings that the ring finder is to have found in it. Lengths are in quarter millimetres.
struct EventWithRings {
  Event event;
  std::vector<Ring> rings = {};
};

/// Gives a classifier these events and their rings, holds it to its contract, and returns its scores.
template <class Block, class... Registers>
std::vector<Scores> run_classifier(Dut<Block>& dut, const std::vector<EventWithRings>& given,
                                   Registers&... registers) {
  hls::stream<EventWord> events;
  hls::stream<RingEvent> rings;
  hls::stream<Scores> scores;
  for (const EventWithRings& each : given) {
    REQUIRE_MESSAGE(each.rings.size() <= +kMaxRings, "an event has seven rings at most");
    RingEvent found = {each.event.timestamp, each.event.fine, each.event.flags, false, each.rings.size(), {}};
    std::copy(each.rings.begin(), each.rings.end(), found.rings);
    write_event(events, each.event);
    rings.write(found);
  }
  std::vector<Scores> answers;
  run_until_answered(given.size(), [&] {
    dut.step(events, rings, scores, registers...);
    for (const Scores& answer : drain(scores)) answers.push_back(answer);
    return answers.size();
  });
  for (unsigned clock = 0; clock < kPatienceClocks && !(events.empty() && rings.empty()); ++clock)
    dut.step(events, rings, scores, registers...);
  REQUIRE_MESSAGE(drain(events).empty(), "the classifier must read every word of `events`");
  REQUIRE_MESSAGE(drain(rings).empty(), "the classifier must read every word of `rings`");
  REQUIRE_MESSAGE(answers.size() + drain(scores).size() == given.size(),
                  "`scores` must get one word for each event");
  return answers;
}

}  // namespace bench
}  // namespace nanet
