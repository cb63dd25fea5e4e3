// Stands round a user's filter, so that the rest of the card sees only well-formed events.
#pragma once

#include <hls_stream.h>

#include "common/stale_read.hpp"
#include "sockets/filter.hpp"
#include "sockets/sockets.rdl.hpp"

namespace nanet {
namespace sockets {

/// What the answer to an event must repeat.
struct Question {
  Timestamp timestamp;
  FineTime fine;
  ap_uint<8> flags;
};

struct Questioner {
  bool in_event = false;
  FilterGuardInputCounters counts = {};

  void step(hls::stream<EventWord>& in, hls::stream<EventWord>& to_filter, hls::stream<Question>& questions,
            FilterGuardInputCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    EventWord word;
    if (!in.read_nb(word)) return;
    if (!in_event) {
      const EventHeader header = m2egp::unpack(word.data);
      questions.write({header.timestamp, header.fine, header.flags});
      ++counts.events;
    }
    to_filter.write(word);
    in_event = !word.last;
  }
};

/// Queues each answer, cut to the length that its header gives, and then says whether it is sound.
struct AnswerChecker {
  enum class Fault : unsigned char { kNone, kHeader, kTime, kLength, kChannel };

  bool in_answer = false;
  ap_uint<7> words_left = 0;  ///< that are still to be queued
  ap_uint<6> channel_words_left = 0;
  Fault fault = Fault::kNone;
  FilterGuardOutputCounters counts = {};

  void step(hls::stream<EventWord>& answers, hls::stream<Question>& questions, hls::stream<EventWord>& queue,
            hls::stream<bool>& sound, FilterGuardOutputCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    EventWord word;
    if (!answers.read_nb(word)) return;
    const bool first = !in_answer;
    in_answer = !word.last;

    bool rejects = false;
    if (first) {
      Question question;
      if (!read_or_spoil(questions, question)) {
        ++counts.dropped.filtered_unasked;
        return;
      }
      rejects = m2egp::is_dropped(word.data);
      begin(word.data, question, rejects);
    } else if (words_left == 0) {
      return;
    } else {
      if (fault == Fault::kNone && channel_words_left != 0 && has_foreign_channel(word.data))
        fault = Fault::kChannel;
      channel_words_left -= channel_words_left != 0;
      --words_left;
    }

    const bool ends = word.last || words_left == 0;
    queue.write({word.data, ends});
    if (!ends) return;
    const Fault found = fault == Fault::kNone && word.last != (words_left == 0) ? Fault::kLength : fault;
    words_left = 0;
    sound.write(found == Fault::kNone);
    count(found, rejects);
  }

 private:
  /// An event that may be incomplete keeps saying so, whatever the filter does with its flags. One that is
  /// dropped keeps its timestamp.
  void begin(ap_uint<128>& word, const Question& question, bool rejects) {
    const EventHeader header = m2egp::unpack(word);
    channel_words_left = rejects ? 0 : m2egp::channel_words(header.hits);
    words_left = ap_uint<7>(channel_words_left) << kValues;
    unsigned of_boards = 0;
    for (const ap_uint<8>& hits : header.board_hits) of_boards += hits.to_uint();
    const bool well_formed = m2egp::is_header(word) && header.flags >> 8 == 0 && of_boards == header.hits;
    const bool on_time = header.timestamp == question.timestamp && header.fine == question.fine;
    fault = rejects ? Fault::kNone : !well_formed ? Fault::kHeader : !on_time ? Fault::kTime : Fault::kNone;
    word(m2egp::kTimestampBit + 31, m2egp::kTimestampBit) = question.timestamp;
    word |= ap_uint<128>(question.flags) << m2egp::kFlagsBit;
  }

  static bool has_foreign_channel(const ap_uint<128>& word) {
    bool foreign = false;
    for (unsigned lane = 0; lane < kHitsPerWord; ++lane) foreign |= m2egp::hit(word, lane) >= kChannels;
    return foreign;
  }

  void count(Fault found, bool rejects) {
    counts.kept += found == Fault::kNone && !rejects;
    counts.rejected += found == Fault::kNone && rejects;
    counts.dropped.filtered_bad_header += found == Fault::kHeader;
    counts.dropped.filtered_wrong_time += found == Fault::kTime;
    counts.dropped.filtered_bad_length += found == Fault::kLength;
    counts.dropped.filtered_bad_channel += found == Fault::kChannel;
  }
};

/// An unsound answer leaves as a dropped event.
struct Releaser {
  bool has_verdict = false;
  bool passes = false;
  bool in_answer = false;

  void step(hls::stream<bool>& sound, hls::stream<EventWord>& queue, hls::stream<EventWord>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    EventWord word;
    if (has_verdict && read_or_spoil(queue, word)) {
      EventWord in_its_place = dropped_event();
      in_its_place.data(m2egp::kHitsBit - 1, 0) = word.data(m2egp::kHitsBit - 1, 0);
      if (passes || !in_answer) out.write(passes ? word : in_its_place);
      has_verdict = in_answer = !word.last;
    }
    if (!has_verdict) has_verdict = read_or_spoil(sound, passes);
  }
};

}  // namespace sockets

///   in ─▶ questioner ─ to_filter ─▶ (the filter) ─ answers ─▶ checker ─ queue, sound ─▶ releaser ─▶ out
///             └──────────────────── questions ──────────────────▲
///
/// A word a clock, and one event or one dropped_event() out for each event in.
struct FilterGuard {
  static constexpr unsigned kOpenQuestions = 512;
  static constexpr unsigned kQueuedWords = 256;
  static_assert(kQueuedWords > 2 * m2egp::kMostWords, "an answer waits whole, while the one before leaves");

  sockets::Questioner questioner;
  sockets::AnswerChecker checker;
  sockets::Releaser releaser;

  hls::stream<sockets::Question> questions;
  hls::stream<EventWord> queue;
  hls::stream<bool> sound;

  /// A question takes three clocks through its FIFO, so `to_filter` must be over 32 words deep too.
  void step(hls::stream<EventWord>& in, hls::stream<EventWord>& to_filter, hls::stream<EventWord>& answers,
            hls::stream<EventWord>& out, FilterGuardCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = questions depth = kOpenQuestions
#pragma HLS STREAM variable = queue depth = kQueuedWords
#pragma HLS STREAM variable = sound depth = 32
    questioner.step(in, to_filter, questions, counters.input);
    checker.step(answers, questions, queue, sound, counters.output);
    releaser.step(sound, queue, out);
  }
};

}  // namespace nanet
