// Puts the boards' batches in the order in which their packets arrived, each with the time of that.
#pragma once

#include <hls_stream.h>

#include "common/ticks.hpp"
#include "event_merger/bracket.hpp"
#include "event_merger/intake.hpp"

namespace nanet {
namespace merger {

struct Arrival {
  Cycles stamp = 0;
  Era era = 0;
};

/// The clock that time-outs run on. Batches that are not stamped as their packets arrive are stamped as they
/// leave the intake, and then it must stand still while the merger holds the intakes up.
struct ArrivalClock {
  Cycles time = 0;
  Leap passed = 0;
  Leap last_now = 0;
  bool started = false;
  bool last_heartbeat = false;

  void step(const Cycles& now, const bool& heartbeat, bool stamped, Cycles& time_out) {
#pragma HLS PIPELINE II = 1 style = flp
    time_out = time;
    time += passed;
    passed = started && (stamped || heartbeat != last_heartbeat) ? Leap(now - last_now) : Leap(0);
    last_now = now;
    started = true;
    last_heartbeat = heartbeat;
  }
};

/// Notes each arrival of one board. It has no input stream, so it is not held up by the board's decoder.
struct Stamper {
  PacketCount noted = 0;
  Era era = 0;

  void step(const PacketCount& packets, const IntakeStatus& intake, const Era& current_era,
            const Cycles& time, bool stamped, hls::stream<Arrival>& arrivals, Era& era_out) {
#pragma HLS PIPELINE II = 1 style = flp
    era_out = era;
    if (noted != (stamped ? packets : intake.batches)) {
      arrivals.write({time, era});
      ++noted;
    } else {
      era = stamped ? current_era : intake.era;
    }
  }
};

struct Item {
  enum class Kind : unsigned char { kBatch, kTime, kEndOfBurst };

  Kind kind;
  Cycles stamp;  ///< with kTime: nothing arrived earlier that has not been passed on
  Board board;
  Batch batch;
};

template <unsigned Boards>
struct Usher {
  using Mask = ap_uint<Boards>;
  using Player = typename Bracket<Boards>::Player;
  enum class Phase : unsigned char { kCompare, kChoose, kForward };

  static constexpr unsigned kTickCycles = 64;
  static constexpr unsigned kInFlightCycles = 16;  ///< longer than from a stamper to here

  Arrival head[Boards];
  Mask has_head = 0;
  Bracket<Boards> bracket;   ///< of the heads of this era
  ap_uint<2> stale_for = 0;  ///< clocks until the bracket knows the head after the one just served
  Phase phase = Phase::kCompare;
  Mask served = 0;
  Era era = 0;
  ap_uint<5> era_over_for = 0;  ///< choices since every stamper left it
  ap_uint<7> since_item = 0;    ///< up to kTickCycles. A leap counts as one, so the ticks keep their phase
  bool last_cycle = false;
  bool tick_due = false;

  void step(hls::stream<Arrival> (&arrivals)[Boards], hls::stream<Batch> (&batches)[Boards],
            hls::stream<Item>& out, const Era (&stampers)[Boards], const Cycles& time, const bool& waiting,
            Era& era_out) {
#pragma HLS PIPELINE II = 1 style = flp
    era_out = era;
    since_item += time[0] != last_cycle && since_item < kTickCycles;
    last_cycle = time[0];
    const Mask vacant = ~has_head;
    if (phase == Phase::kCompare) {
      compare();
      tick_due = waiting && since_item >= kTickCycles;
    } else if (phase == Phase::kChoose) {
      choose(stampers, time, out);
    } else {
      forward(batches, out);
    }
    for (unsigned board = 0; board < Boards; ++board) {
      Arrival arrival;
      if (!vacant[board] || !arrivals[board].read_nb(arrival)) continue;
      head[board] = arrival;
      has_head[board] = true;
    }
  }

  void compare() {
    if (stale_for == 0) phase = Phase::kChoose;
    if (stale_for != 0) --stale_for;
    bracket.play([&](unsigned board) {
      const bool ready = has_head[board] && head[board].era == era;
      return Player{head[board].stamp, ready ? 1U << board : 0, ready};
    });
  }

  void choose(const Era (&stampers)[Boards], const Cycles& time, hls::stream<Item>& out) {
    const Player first = bracket.winner();
    served = first.board;
    phase = first.present ? Phase::kForward : Phase::kCompare;
    stale_for = first.present ? Bracket<Boards>::kRounds - 1 : 0;
    bool over = !first.present;
    for (const Era& stamper : stampers) over &= stamper != era;
    const bool ends = over && era_over_for == kInFlightCycles / 2;
    era_over_for = over && !ends ? ap_uint<5>(era_over_for + 1) : ap_uint<5>(0);
    if (ends) {
      out.write({Item::Kind::kEndOfBurst, 0, 0, {}});
      ++era;
    } else if (has_head == 0 && tick_due) {
      out.write({Item::Kind::kTime, time - kInFlightCycles, 0, {}});
      since_item = 0;
    }
  }

  void forward(hls::stream<Batch> (&batches)[Boards], hls::stream<Item>& out) {
    Batch taken[Boards] = {};
    Mask found = 0, ended = 0;
    for (unsigned board = 0; board < Boards; ++board) {
      if (!served[board] || batches[board].empty()) continue;
      taken[board] = batches[board].read();
      found[board] = true;
      ended[board] = taken[board].ends_packet;
    }
    const Item item = the_one<Boards>(served, [&](unsigned board) {
      return Item{Item::Kind::kBatch, head[board].stamp, board, taken[board]};
    });
    if (found != 0) out.write(item);
    has_head &= Mask(~ended);
    if (ended != 0) phase = Phase::kCompare;
    since_item = 0;
  }
};

}  // namespace merger
}  // namespace nanet
