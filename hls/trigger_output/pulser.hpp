// Turns accepted events into pulses, each a fixed time after its event.
#pragma once

#include <hls_stream.h>

#include "common/stale_read.hpp"
#include "trigger_output/fine_clock.hpp"
#include "trigger_output/ports.hpp"
#include "trigger_output/trigger_output.rdl.hpp"

namespace nanet {
namespace pulse {

/// 200 microseconds of events at 10 MHz.
constexpr unsigned kWaiting = 2032;
/// The rest is room for the words in the scheduler's pipeline.
constexpr unsigned kQueueDepth = 2048;
/// Longer than the way from the scheduler to the shaper. A pulse that is due sooner may miss its time.
constexpr unsigned kNoticeCycles = 16;

struct Appointment {
  Time due;
  Run run;
  bool at_once;
};

struct SchedulerCounts {
  Counter events, late, stray, no_room, mistimed;
};

struct ShaperCounts {
  Counter sent, merged, stray, mistimed;
};

/// Gives each event its time. It sheds what its queue has no room for, so it never stalls.
struct Scheduler {
  SchedulerCounts counts = {0, 0, 0, 0, 0};

  void step(hls::stream<PulseRequest>& requests, hls::stream<Appointment>& queue, unsigned waiting,
            const FineNow& now, const PulseSettings& settings, SchedulerCounts& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS STABLE variable = settings
    counters = counts;
    PulseRequest request;
    if (!requests.read_nb(request) || settings.width == 0 || (request.lines & settings.lines) == 0) return;

    const Time happened = time_of(request.timestamp) + request.fine;
    const Time due = happened + time_of(settings.delay);
    const bool timed = settings.delay != 0;
    const bool stray =
        timed && (!now.known || Interval(happened - now.time) > Interval(time_of(kLeapClocks)));
    const bool late = timed && !stray && Interval(due - now.time) < Interval(now.cycle * kNoticeCycles);
    const bool refused = settings.strict && (late || stray);
    const bool has_room = waiting < kWaiting;
    if (!refused && has_room) queue.write({due, now.run, !timed || stray});

    ++counts.events;
    counts.late += late;
    counts.stray += stray;
    counts.mistimed += refused;
    counts.no_room += !refused && !has_room;
  }
};

/// Waits for the time of the queue's first event, and makes its pulse. A pulse is never stretched.
struct Shaper {
  Appointment next = {0, 0, false};
  bool has_next = false;
  bool high = false;
  ap_uint<16> left = 0;  ///< cycles of the pulse or of its holdoff, this one included

  // What became of an event in the last clock.
  bool fell_due = false;
  bool strayed = false;  ///< the clock began again while it waited

  ShaperCounts counts = {0, 0, 0, 0};

  void step(hls::stream<Appointment>& queue, const FineNow& now, const PulseSettings& settings, bool& pin,
            ShaperCounts& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS STABLE variable = settings
    pin = high;
    counters = counts;

    const bool refused = strayed && settings.strict;
    shape(fell_due && !refused, settings);
    counts.stray += strayed;
    counts.mistimed += refused;

    strayed = has_next && !next.at_once && next.run != now.run;
    fell_due = strayed || (has_next && (next.at_once || Interval(now.time - next.due) >= 0));
    if (fell_due || !has_next) has_next = read_or_spoil(queue, next);
  }

 private:
  void shape(bool wanted, const PulseSettings& settings) {
    const bool ends = left <= 1;
    const bool may_begin = !high && ends;
    counts.sent += wanted && may_begin;
    counts.merged += wanted && !may_begin;
    if (wanted && may_begin) {
      high = true;
      left = settings.width;
    } else if (!ends) {
      --left;
    } else if (high) {
      high = false;
      left = settings.holdoff;
    }
  }
};

/// A group of counters has one writer.
struct Reporter {
  void step(const SchedulerCounts& scheduler, const ShaperCounts& shaper, PulseCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS STABLE variable = scheduler
#pragma HLS STABLE variable = shaper
    counters = {scheduler.events,
                shaper.sent,
                shaper.merged,
                scheduler.late,
                scheduler.stray + shaper.stray,
                {scheduler.no_room, scheduler.mistimed + shaper.mistimed}};
  }
};

}  // namespace pulse

struct Pulser {
  pulse::FineClock fine_clock;
  pulse::Scheduler scheduler;
  pulse::Shaper shaper;
  pulse::Reporter reporter;

  hls::stream<pulse::Appointment> queue;
  pulse::FineNow now = {0, 0, false, 0};
  pulse::SchedulerCounts scheduled = {0, 0, 0, 0, 0};
  pulse::ShaperCounts shaped = {0, 0, 0, 0};

  void step(hls::stream<PulseRequest>& requests, const BurstClock& clock, const TtcSettings& ttc,
            const PulseSettings& settings, bool& pin, PulseCounters& counters) {
#pragma HLS DATAFLOW
#pragma HLS STREAM variable = queue depth = pulse::kQueueDepth
    fine_clock.step(clock, ttc, now);
    scheduler.step(requests, queue, queue.size(), now, settings, scheduled);
    shaper.step(queue, now, settings, pin, shaped);
    reporter.step(scheduled, shaped, counters);
  }
};

}  // namespace nanet
