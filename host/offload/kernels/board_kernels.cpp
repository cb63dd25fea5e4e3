// Wired as in integration/card.hpp.
#include "board_kernels.hpp"

#include <hls_sim/quick_ap_int.h>

#include <cstdlib>
#include <new>

#include "fitted_sorter.hpp"
#include "stage.hpp"

#ifdef NANET_OWN_DECODER
#include "fitted_decoder.hpp"
#else
#include "srs/srs.hpp"
#define NANET_DECODER_REGISTERS(board)
#endif

namespace offload {
namespace {

/// Far longer than the project's own kernels go on without moving a word.
constexpr unsigned kBriefCycles = 16;

#ifdef NANET_OWN_DECODER
using Decoder = nanet::FittedDecoder;
constexpr unsigned kDecoderCycles = 4096 + kBriefCycles;  // the longest wait that its contract allows
#else
using Decoder = nanet::SrsDecoder<kChannelsPerBoard>;
constexpr unsigned kDecoderCycles = kBriefCycles;
#endif

/// A decoder that no datagram comes to quicker than a beat a cycle.
struct Decoding {
  hls::stream<nanet::PayloadBeat> link, in;
  Decoder decoder;
  nanet::DecompressorCounters packets;
#if NANET_SORTER_PLACES
  hls::stream<nanet::SorterInput> out;
  nanet::HitDecoderCounters records;
#else
  hls::stream<nanet::FragmentWord> out;
#endif
#ifdef NANET_OWN_DECODER
  nanet::OwnSettings own_settings = nanet::OwnSettings::after_reset();
  nanet::OwnCounters own_counters;  ///< it counts in those of board 0
#endif

  void step(unsigned board, const nanet::Epoch& epoch) {
    if (!link.empty()) in.write(link.read());
#if NANET_SORTER_PLACES
    decoder.step(in, out, board, epoch, packets, records NANET_DECODER_REGISTERS(0));
#else
    decoder.step(in, out, board, epoch, packets NANET_DECODER_REGISTERS(0));
#endif
  }
};

#if NANET_SORTER_PLACES
struct Sorting {
  hls::stream<nanet::SorterInput> in;
  nanet::FittedSorter sorter;
  hls::stream<nanet::FragmentWord> out;
  nanet::TimeSorterCounters counters;

  void step(unsigned board, const nanet::Lateness& lateness) {
    sorter.step(in, out, board, lateness, counters);
  }
};
#endif

void convert(const nanet::FragmentWord& from, Word& word) {
  word.time = instant(from.timestamp.to_uint()) + fine_units(from.fine.to_uint());
  word.flags = from.flags.to_uint();
  word.restart = from.restart;
  word.horizon = from.horizon;
  word.last = from.last;
  word.hits = from.horizon ? 0 : least(from.hits.to_uint(), +nanet::kHitsPerWord);
  for (unsigned lane = 0; lane < word.hits; ++lane) {
    const unsigned value = kValues ? nanet::m2egp::hit(from.values, lane).to_uint() : 0;
    word.channels[lane] = nanet::m2egp::hit(from.channels, lane).to_uint() | value << 16;
  }
}

void catch_up(uint64_t& total, const nanet::Counter& counter) {
  total += counter.to_uint() - static_cast<uint32_t>(total);
}

#ifdef NANET_OWN_DECODER
struct OwnWriter {
  const uint32_t* words;

  template <class Member, class Piece>
  void operator()(Member& member, const Piece& piece) const {
    piece.set(member, words[(piece.address - kDecoderRegisters) / 4]);
  }
};

struct OwnReader {
  uint64_t* totals;

  template <class Member, class Piece>
  void operator()(const Member& member, const Piece& piece) const {
    const unsigned word = (piece.address - kDecoderRegisters) / 4;
    if (word < kDecoderWords) catch_up(totals[word], piece.get(member));
  }
};
#endif

}  // namespace

struct BoardKernels::Kernels {
  /// As on the card, what a kernel does not initialise starts at zero.
  static void* operator new(size_t bytes) {
    if (void* memory = std::calloc(1, bytes)) return memory;
    throw std::bad_alloc();
  }
  static void operator delete(void* memory) { std::free(memory); }

  unsigned board = 0;
  nanet::Epoch epoch = 0;
  Stage<Decoding, kDecoderCycles> decoding;
#if NANET_SORTER_PLACES
  Stage<Sorting, kBriefCycles> sorting;

  bool at_rest() const { return decoding.at_rest() && sorting.at_rest(); }
  size_t waiting() const { return decoding.waiting() + sorting.waiting(); }

  hls::stream<nanet::FragmentWord>& step(unsigned lateness) {
    decoding.step(board, epoch);
    if (!decoding.block().out.empty()) sorting.block().in.write(decoding.block().out.read());
    sorting.step(board, nanet::Lateness(lateness));
    return sorting.block().out;
  }
#else
  bool at_rest() const { return decoding.at_rest(); }
  size_t waiting() const { return decoding.waiting(); }

  hls::stream<nanet::FragmentWord>& step(unsigned /*lateness*/) {
    decoding.step(board, epoch);
    return decoding.block().out;
  }
#endif
};

BoardKernels::BoardKernels(unsigned board) : kernels_(new Kernels) { kernels_->board = board; }
BoardKernels::~BoardKernels() = default;

void BoardKernels::feed(const uint8_t* payload, unsigned bytes, uint16_t port, uint8_t sender) {
  for (unsigned start = 0; start == 0 || start < bytes; start += 8) {
    const unsigned kept = least(bytes - start, 8U);
    uint64_t data = 0;
    memcpy(&data, payload + start, kept);
    kernels_->decoding.block().link.write({data, (1U << kept) - 1, start + kept == bytes, port, sender});
  }
}

void BoardKernels::step_epoch() {
  ++kernels_->epoch;
  kernels_->decoding.wake();
}

void BoardKernels::configure([[gnu::unused]] const uint32_t (&words)[kDecoderWords]) {
#ifdef NANET_OWN_DECODER
  const OwnWriter writer = {words};
  nanet::visit_own_settings(kernels_->decoding.block().own_settings, writer);
#endif
}

BoardKernels::Output BoardKernels::step(unsigned lateness, Word& word) {
  hls::stream<nanet::FragmentWord>& out = kernels_->step(lateness);
  if (out.empty()) return Output::kNothing;
  const nanet::FragmentWord given = out.read();
  if (given.ends_burst) return Output::kEndOfBurst;
  if (given.blank) return Output::kNothing;
  convert(given, word);
  return Output::kWord;
}

bool BoardKernels::at_rest() const { return kernels_->at_rest(); }
size_t BoardKernels::waiting_words() const { return kernels_->waiting(); }

void BoardKernels::count(BoardCounters& totals) const {
  const nanet::DecompressorCounters& packets = kernels_->decoding.block().packets;
  catch_up(totals.packets, packets.packets);
  catch_up(totals.gaps, packets.gaps);
  catch_up(totals.skipped, packets.skipped);
  catch_up(totals.reordered, packets.reordered);
  catch_up(totals.restarts, packets.restarts);
  catch_up(totals.bad_length, packets.dropped.bad_length);
  catch_up(totals.wrong_source, packets.dropped.wrong_source);
  catch_up(totals.wrong_version, packets.dropped.wrong_version);
  catch_up(totals.wrong_board, packets.dropped.wrong_board);
  catch_up(totals.bad_fragments, packets.dropped.bad_fragments);
  catch_up(totals.repeated, packets.dropped.repeated);
#ifdef NANET_OWN_DECODER
  const OwnReader reader = {totals.own};
  nanet::visit_own_counters(kernels_->decoding.block().own_counters, reader);
#endif
#if NANET_SORTER_PLACES
  const nanet::HitDecoderCounters& records = kernels_->decoding.block().records;
  catch_up(totals.hits, records.hits);
  catch_up(totals.markers, records.markers);
  catch_up(totals.unused_markers, records.unused_markers);
  catch_up(totals.foreign_hit, records.dropped.foreign_hit);
  catch_up(totals.untimed_hit, records.dropped.untimed_hit);
  catch_up(totals.invalid_offset_hit, records.dropped.invalid_offset_hit);
  const nanet::TimeSorterCounters& sorter = kernels_->sorting.block().counters;
  catch_up(totals.clock_restarts, sorter.follower.restarts);
  catch_up(totals.late_hit, sorter.follower.dropped.late_hit);
  catch_up(totals.wild_hit, sorter.follower.dropped.wild_hit);
  catch_up(totals.sorted_hits, sorter.cutter.hits);
  catch_up(totals.displaced_hit, sorter.cutter.dropped.displaced_hit);
#endif
}

}  // namespace offload
