// Decides where each record of a stream goes, and when a buffer closes. It never sees the data.
#pragma once

#include <hls_stream.h>

#include "common/stale_read.hpp"
#include "tcl/ledger.hpp"
#include "tcl/messages.hpp"

namespace nanet {
namespace tcl {

constexpr unsigned kOrderQueueDepth = 32;
constexpr unsigned kIndexQueueDepth = 64;  ///< also of the footers, of which there are no more than orders

/// Records and index entries are gathered until they make a packet of this size.
constexpr unsigned kGatherBytes = 256;
constexpr unsigned kGatherEntries = kGatherBytes / kEntryBytes;

enum class Phase : unsigned char {
  kStopped,
  kRunning,
  kDraining,  ///< no more records are admitted
  kEnding,    ///< the last footer is on its way out
};

/// What the planner tells the stream's intake.
struct Gate {
  bool admitting;
  bool busy;
};

/// Counts the buffers that the card has taken against those that the host has released.
struct Ownership {
  ap_uint<16> taken = 0;
  ap_uint<16> held = 0;  ///< huge if `released` is ahead, so that no buffer is free
  bool just_taken = false;
  bool some_free = false;  ///< neither is true while `held` catches up
  bool none_free = false;

  void advance(bool takes, ap_uint<16> released, ap_uint<11> buffers) {
    none_free = held >= buffers;
    some_free = !none_free && !takes && !just_taken;
    held = taken - released;
    taken += takes;
    just_taken = takes;
  }
};

/// The gathering time. The subtraction and the comparison have a clock each.
struct GatherTimer {
  Cycles began = 0;
  Cycles age = 0;
  bool has_age = false;
  bool expired = false;

  void advance(bool stays_open, Cycles now, Cycles timeout) {
    expired = stays_open && has_age && age >= timeout;
    has_age = stays_open;
    age = now - began;
    if (!stays_open) began = now;
  }
};

/// Writes a word a clock after it was decided on, which keeps the way to its queue's block RAM out of the
/// decision.
template <class Word>
struct Outbox {
  Word word = {};
  bool full = false;

  /// The word is taken either way, so that its many registers need no enable.
  void write_if(bool wanted, const Word& next) {
    word = next;
    full = wanted;
  }

  void empty_into(hls::stream<Word>& queue) {
    if (full) queue.write(word);
    full = false;
  }
};

/// Places a record a clock; closing a buffer takes a clock of its own. It never stalls, but pauses while its
/// orders pile up, so it sees every change of `run`.
template <nanet_stream Stream>
struct Planner {
  static constexpr unsigned kShortestRecord = (Stream == NANET_RAW     ? sizeof(nanet_datagram)
                                               : Stream == NANET_RINGS ? sizeof(nanet_ring_event)
                                                                       : kGranuleBytes) /
                                              kGranuleBytes;
  /// With this much room, any two records fit. That keeps the test of a record short.
  static constexpr int kRoomyBit = Granules::width + 1;
  /// After so long without a record, none that came before is still on its way here.
  static constexpr unsigned kQuietClocks = 31;

  // The run, with the settings of its start.
  Phase phase = Phase::kStopped;
  Placement placed = {{0, 0}, {0, 0}};
  ap_uint<11> buffers = 0;
  Offset capacity = 0;
  bool has_index = false;
  ap_uint<27> last_record = 0;

  // The next record.
  Record head = {0, 0, 0, 0, false};
  bool has_head = false;
  bool fits = false;  ///< in the open buffer, or else in an empty one
  bool may_order = false;
  ap_uint<5> quiet_clocks = 0;
  Epoch last_settled = 0;

  // The buffer that is open, or will be next.
  bool open = false;
  Footer contents = {0, 0, 0, 0, 0, 0, 0, 0, 0};
  Offset room = 0;
  bool roomy = false;
  bool index_full = false;
  bool in_last_buffer = false;  ///< a clock late
  Epoch epoch = 0;

  // What has been placed or dropped, but not yet ordered.
  Granules gathered = 0;
  bool discarding = false;
  LineCount gathered_from = 0;
  ap_uint<7> gathered_entries = 0;
  LineCount entries_from = 0;
  IndexLine index_line = {{0, 0, 0, 0, 0, 0, 0, 0}};
  bool line_begun = false;
  FooterCount footers_ordered = 0;

  Outbox<Order> next_order;
  Outbox<IndexLine> next_index_line;
  Outbox<Footer> next_footer;
  Ownership ownership;
  GatherTimer timer;
  Ledger<Stream> ledger;

  /// `expecting` says that the intake has admitted a record that it has not yet queued.
  void step(hls::stream<Record>& records, hls::stream<Arrivals>& arrivals, const bool& expecting,
            hls::stream<Order>& orders, hls::stream<IndexLine>& index, hls::stream<Footer>& footers,
            Level order_level, Level index_level, const FooterCount& footers_sent,
            const ClopSettings& settings, const Epoch& settled, const Cycles& now, Gate& gate,
            Placement& placement, Filling& filling, ClopCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    gate = {phase == Phase::kRunning, phase != Phase::kStopped};
    placement = placed;
    filling = {contents.granules / 2, contents.records / kEntriesPerLine, in_last_buffer,
               phase != Phase::kStopped};
    counters = ledger.counts;
    counters.status.busy = phase != Phase::kStopped;

    next_order.empty_into(orders);
    next_index_line.empty_into(index);
    next_footer.empty_into(footers);

    Arrivals arrived = {0, 0, 0, 0};
    if (!arrivals.empty()) arrived = arrivals.read();
    ledger.count_arrivals(arrived);
    if (phase == Phase::kStopped) {
      if (settings.run) start(settings);
      return;
    }

    const ap_uint<kRoomyBit> little_room = room;
    static_assert(kShortestRecord < 8, "only three bits are compared, which is quicker");
    const bool full = index_full || (!roomy && little_room >> 3 == 0 && ap_uint<3>(room) < kShortestRecord);
    const bool new_burst = head.epoch != epoch;
    const bool draining = phase == Phase::kDraining;
    const bool quiet = quiet_clocks == kQuietClocks && !has_head;
    const bool ends_before_head = index_full || timer.expired || new_burst || head.after_gap || !fits;
    const bool ends_by_itself = full || timer.expired || (quiet && (draining || last_settled != epoch));

    const bool decides = may_order && has_head;
    const bool places = decides && (open ? !ends_before_head : fits && ownership.some_free);
    const bool drops = decides && !open && (!fits || (draining && ownership.none_free));
    const bool closes = may_order && open && (has_head ? ends_before_head : ends_by_itself);
    const bool stops = may_order && !open && draining && quiet;
    const bool all_sent = footers_sent == footers_ordered;
    const bool wraps = ap_uint<11>(contents.buffer + 1) == buffers;
    in_last_buffer = wraps;

    Footer footer = contents;
    footer.dropped = ledger.unreported;
    footer.closed = now;
    footer.reason = stops                        ? NANET_STOPPED
                    : full                       ? NANET_FULL
                    : has_head && new_burst      ? NANET_BURST
                    : has_head && head.after_gap ? NANET_GAP
                    : has_head && !fits          ? NANET_FULL
                    : timer.expired              ? NANET_TIMED_OUT
                    : draining                   ? NANET_STOPPING
                                                 : NANET_BURST;
    next_footer.write_if(closes || stops, footer);
    footers_ordered += closes || stops;
    order(closes, stops, wraps);

    const bool starved = has_head && !open && ownership.none_free && all_sent;
    ledger.count_fates(arrived.shed, starved, {places, drops && !fits, drops && fits, closes, stops});
    ownership.advance(places && !open, settings.released, buffers);
    timer.advance(open && !closes, now, settings.timeout);
    follow_phase(settings.run, stops, all_sent, has_head || expecting, settled);
    may_order = order_level < kOrderQueueDepth - kSlack && index_level < kIndexQueueDepth - 2 * kSlack;

    discarding = drops;
    if (places || drops) gathered += head.granules;
    const bool empties = closes || (!open && !places);
    const bool takes = !has_head || places || drops;
    Record next;
    if (takes) has_head = read_or_spoil(records, next);
    look_ahead(next.granules, takes, places, empties);
    if (places) place();
    if (closes) contents.buffer = wraps ? ap_uint<11>(0) : ap_uint<11>(contents.buffer + 1);
    if (empties) empty_buffer();
    if (takes) head = next;
  }

 private:
  void start(const ClopSettings& settings) {
    phase = Phase::kRunning;
    placed = {{settings.base >> kLineBits, settings.stride >> kLineBits},
              {settings.index_base >> kLineBits, settings.index_stride >> kLineBits}};
    buffers = settings.buffers;
    capacity = settings.buffer_bytes >> kLineBits << 1;
    has_index = settings.max_records != 0;
    last_record = settings.max_records - 1;
    contents.buffer = 0;
    ownership.taken = 0;
  }

  /// Makes every comparison that the next clock could need, so that none follows this clock's decision.
  void look_ahead(const Granules& next, bool takes, bool places, bool empties) {
    const auto holds = [&](bool ample, const ap_uint<kRoomyBit>& little, const Granules& granules) {
      return has_index && (ample || little >= granules);
    };
    const bool large = capacity >> kRoomyBit != 0;
    const bool next_after_head = holds(room >> kRoomyBit != 0, room - head.granules, next);
    const bool next_here = holds(roomy, room, next);
    const bool next_in_empty = holds(large, capacity, next);
    const bool head_in_empty = holds(large, capacity, head.granules);
    if (empties) {
      fits = takes ? next_in_empty : head_in_empty;
    } else if (takes) {
      fits = places ? next_after_head : next_here;
    }
  }

  void follow_phase(bool run, bool stops, bool all_sent, bool active, Epoch settled) {
    const bool begins_to_drain = phase == Phase::kRunning && !run;
    if (active || begins_to_drain || settled != last_settled) {
      quiet_clocks = 0;
    } else if (quiet_clocks != kQuietClocks) {
      ++quiet_clocks;
    }
    last_settled = settled;

    if (phase == Phase::kEnding && all_sent) phase = Phase::kStopped;
    if (begins_to_drain) phase = Phase::kDraining;
    if (stops) phase = Phase::kEnding;
  }

  /// Orders what earlier clocks have gathered. An odd granule waits for the rest of its line.
  void order(bool closes, bool stops, bool wraps) {
    // A very long record starts a packet, which would otherwise outgrow kMaxPayloadBytes.
    const bool before_jumbo = Stream == NANET_RAW && has_head && head.granules[Granules::width - 1];
    const bool enough = gathered >= kGatherBytes / kGranuleBytes || before_jumbo;
    const Granules odd = gathered & 1;
    const Granules kept = closes || discarding ? Granules(0) : enough ? odd : gathered;
    const Granules granules = gathered ^ kept;
    gathered = kept;

    const bool sends_entries = closes || gathered_entries >= kGatherEntries;
    const ap_uint<7> entries = sends_entries ? gathered_entries : ap_uint<7>(0);
    const bool line_ends = line_begun && (closes || gathered_entries % kEntriesPerLine == 0);
    next_index_line.write_if(line_ends, index_line);
    if (line_ends) line_begun = false;
    if (sends_entries) gathered_entries = 0;

    next_order.write_if(
        granules != 0 || sends_entries || stops,
        {granules, discarding, gathered_from, entries, entries_from, closes || stops, wraps, stops});
    if (kept < 2) gathered_from = contents.granules / 2;
  }

  void place() {
    if (!open) {
      contents.first = head.number;
      contents.opened = head.stamp;
      epoch = head.epoch;
    }
    open = true;
    for (unsigned slot = 0; slot < kEntriesPerLine; ++slot) {
      if (ap_uint<3>(contents.records) == slot) index_line.entry[slot] = contents.granules;
    }
    line_begun = true;
    ++gathered_entries;
    entries_from = contents.records / kGatherEntries * (kGatherEntries / kEntriesPerLine);
    index_full = contents.records == last_record;
    ++contents.records;
    contents.granules += head.granules;
    contents.arrived = head.stamp;
    roomy = room >> kRoomyBit != 0;
    room -= head.granules;
  }

  void empty_buffer() {
    open = false;
    contents.granules = 0;
    contents.records = 0;
    index_full = false;
    room = capacity;
    roomy = capacity >> kRoomyBit != 0;
  }
};

}  // namespace tcl
}  // namespace nanet
