// A merge sort as a pipeline: each stage joins two sorted runs into one of twice the length, a hit a clock.
#pragma once

#include <hls_stream.h>

#include "time_sorter/words.hpp"

namespace nanet {
namespace time_sorter {

/// Deals runs to two queues in turn. A seal goes to both, so that a run with no partner need not wait for
/// one.
template <class Shape>
struct RunDealer {
  bool to_second = false;

  void deal(const Entry<Shape>& entry, hls::stream<Entry<Shape>>& first, hls::stream<Entry<Shape>>& second) {
    if (entry.is_seal || !to_second) first.write(entry);
    if (entry.is_seal || to_second) second.write(entry);
    to_second = !entry.is_seal && to_second != entry.ends_run;
  }
};

/// Deals whole blocks, each with its seal, to two queues in turn.
template <class Shape>
struct BlockDealer {
  bool to_second = false;

  void deal(const Entry<Shape>& entry, hls::stream<Entry<Shape>>& first, hls::stream<Entry<Shape>>& second) {
    if (!to_second) first.write(entry);
    if (to_second) second.write(entry);
    to_second = to_second != entry.is_seal;
  }
};

/// The oldest entry of a queue.
template <class Shape>
struct Head {
  Entry<Shape> entry = {0, 0, false, true};
  bool present = false;

  bool is_hit() const { return present && !entry.is_seal; }
  bool is_seal() const { return present && entry.is_seal; }

  void refill(hls::stream<Entry<Shape>>& queue, bool taken) {
    if (present && !taken) return;
    Entry<Shape> fresh;
    present = queue.read_nb(fresh);
    if (present) entry = fresh;
  }
};

/// Of equal times the first queue's goes first, which keeps the order of arrival.
template <class Shape, class Dealer>
struct RunMerger {
  Head<Shape> first, second;
  bool first_done = false;  ///< its run has ended, and the other's has not
  bool second_done = false;
  Dealer dealer;

  void step(hls::stream<Entry<Shape>>& first_in, hls::stream<Entry<Shape>>& second_in,
            hls::stream<Entry<Shape>>& first_out, hls::stream<Entry<Shape>>& second_out) {
#pragma HLS PIPELINE II = 1 style = flp
    const bool first_bids = first.is_hit() && !first_done, second_bids = second.is_hit() && !second_done;
    const bool first_known = first.present || first_done, second_known = second.present || second_done;
    const bool takes = first_known && second_known && (first_bids || second_bids);
    const bool second_wins = second_bids && (!first_bids || before(second.entry.key, first.entry.key));
    const bool take_first = takes && !second_wins, take_second = takes && second_wins;
    const bool sealed = first.is_seal() && second.is_seal();

    first_done |= take_first && first.entry.ends_run;
    second_done |= take_second && second.entry.ends_run;
    Entry<Shape> entry = second_wins ? second.entry : first.entry;
    entry.ends_run = first_done && second_done;
    if (entry.ends_run || sealed) first_done = second_done = false;
    if (takes || sealed) dealer.deal(entry, first_out, second_out);

    first.refill(first_in, take_first || sealed);
    second.refill(second_in, take_second || sealed);
  }
};

/// Merges what is left of one block with the next, as far as the older one's seal. Then the two change roles.
template <class Shape>
struct BlockMerger {
  Head<Shape> first;
  Head<Shape> second = {{0, 0, false, true}, true};  ///< an empty block, to go before the very first
  bool second_is_older = true;

  void step(hls::stream<Entry<Shape>>& first_in, hls::stream<Entry<Shape>>& second_in,
            hls::stream<Entry<Shape>>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    // At one time, the older block's hits go first, then the newer's, then the seal.
    const bool second_wins_tie = second_is_older ? !second.entry.is_seal : first.entry.is_seal;
    const bool second_earlier = second_wins_tie ? !before(first.entry.key, second.entry.key)
                                                : before(second.entry.key, first.entry.key);
    const bool newer_has_ended = second_is_older ? first.entry.is_seal : second.entry.is_seal;
    const bool take_second = newer_has_ended ? second_is_older : second_earlier;
    const bool ready = first.present && second.present;
    if (ready) {
      const Entry<Shape> entry = take_second ? second.entry : first.entry;
      out.write(entry);
      second_is_older = second_is_older != entry.is_seal;
    }
    first.refill(first_in, ready && !take_second);
    second.refill(second_in, ready && take_second);
  }
};

/// A queue holds one run, and what arrives while its partner's first hit is on the way.
constexpr unsigned kQueueSlack = 8;

/// Takes two queues of sorted runs of `Run` hits, and gives all hits in order.
template <class Shape, unsigned Run, unsigned Places, bool Last = 2 * Run == Places>
struct MergeSort {
  static constexpr unsigned kDepth = 2 * Run + kQueueSlack;

  RunMerger<Shape, RunDealer<Shape>> merger;
  MergeSort<Shape, 2 * Run, Places> rest;
  hls::stream<Entry<Shape>> first, second;

  void step(hls::stream<Entry<Shape>>& first_in, hls::stream<Entry<Shape>>& second_in,
            hls::stream<Entry<Shape>>& out) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = first depth = kDepth
#pragma HLS STREAM variable = second depth = kDepth
    merger.step(first_in, second_in, first, second);
    rest.step(first, second, out);
  }
};

template <class Shape, unsigned Run, unsigned Places>
struct MergeSort<Shape, Run, Places, true> {
  static constexpr unsigned kDepth = Places + kQueueSlack;

  RunMerger<Shape, BlockDealer<Shape>> merger;
  BlockMerger<Shape> block_merger;
  hls::stream<Entry<Shape>> first, second;

  void step(hls::stream<Entry<Shape>>& first_in, hls::stream<Entry<Shape>>& second_in,
            hls::stream<Entry<Shape>>& out) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = first depth = kDepth
#pragma HLS STREAM variable = second depth = kDepth
    merger.step(first_in, second_in, first, second);
    block_merger.step(first, second, out);
  }
};

}  // namespace time_sorter
}  // namespace nanet
