// Holds each event against the lines' ranges, a ring a clock. The ring finder gives them no faster.
#pragma once

#include <hls_stream.h>

#include "common/stale_read.hpp"
#include "primitives/primitives.rdl.hpp"
#include "trigger/trigger.rdl.hpp"
#include "trigger/words.hpp"

namespace nanet {
namespace menu {

/// One ring, and its event's own figures. An event with no rings has one probe too.
struct Probe {
  Ring ring;
  bool has_ring;
  bool last;
  ap_uint<8> hits;
  bool flagged;
  ScoreBits scores[NANET_MAX_SCORES];
  ap_uint<2> top_score;
  Route route;
};

struct Match {
  LineMask lines;
  LineMask enabled;
  RingCount electrons;
  bool too_few_rings;
  bool too_few_electrons;
  Route route;
};

struct Scanner {
  Candidate event = {{0, 0, 0, false, 0, {}}, {0, 0, 0, 0}, 0, Route::kDropped};
  bool has_event = false;

  void step(hls::stream<Candidate>& in, hls::stream<Probe>& probes, hls::stream<Candidate>& waiting) {
#pragma HLS PIPELINE II = 1 style = flp
    if (has_event) {
      RingEvent& found = event.found;
      has_event = found.count > 1;
      probes.write(next_probe());
      for (unsigned place = 1; place < kMaxRings; ++place) found.rings[place - 1] = found.rings[place];
      --found.count;
    }
    if (has_event) return;
    has_event = read_or_spoil(in, event);
    if (has_event) waiting.write(event);
  }

 private:
  Probe next_probe() const {
    const RingEvent& found = event.found;
    Probe probe = {found.rings[0],
                   found.count != 0,
                   !has_event,
                   event.hits,
                   found.flags != 0 || found.cut,
                   {0, 0, 0, 0},
                   0,
                   event.route};
    for (unsigned score = 0; score < NANET_MAX_SCORES; ++score) {
      probe.scores[score] = event.scores[score];
      bool beats_earlier = true;
      for (unsigned earlier = 0; earlier < score; ++earlier)
        beats_earlier &= event.scores[score] > event.scores[earlier];
      if (beats_earlier) probe.top_score = score;
    }
    return probe;
  }
};

template <class Value, class Range>
bool within(const Value& value, const Range& range) {
  return value >= range.min && value <= range.max;
}

struct Matcher {
  struct Count {
    RingCount rings = 0;
    RingCount electrons = 0;

    /// Returns the count with this ring, and forgets it after the event's last.
    Count add(bool ring, bool electron, bool last) {
      const Count sum = {rings + ring, electrons + (ring && electron)};
      *this = last ? Count() : sum;
      return sum;
    }
  };

  Count of_event;
  Count of_line[kLines];

  void step(hls::stream<Probe>& probes, hls::stream<Match>& out, const TriggerSettings& settings,
            const PrimitiveSettings& common) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 2
    Probe probe;
    if (!read_or_spoil(probes, probe)) return;

    const bool electron = probe.ring.r >= common.electron_min && probe.ring.r <= common.electron_max;
    const Count all = of_event.add(probe.has_ring, electron, probe.last);
    const bool too_few_rings = all.rings < common.min_rings;
    const bool too_few_electrons = !too_few_rings && all.electrons < common.min_electrons;
    const bool eligible = probe.route != Route::kDropped && !too_few_rings && !too_few_electrons;

    Match match = {0, 0, all.electrons, too_few_rings, too_few_electrons, probe.route};
    for (unsigned number = 0; number < kLines; ++number) {
      const TriggerLineSettings& line = settings.line[number];
      const Count own = of_line[number].add(probe.has_ring && takes(line, probe.ring), electron, probe.last);
      const bool in_ranges = within(probe.hits, line.hits) && within(own.rings, line.rings) &&
                             within(own.electrons, line.electrons) &&
                             within(probe.scores[line.rules.score], line.score) &&
                             within(probe.top_score, line.top_score);
      match.enabled[number] = line.enabled;
      match.lines[number] = eligible && line.enabled && matches(line.rules.flagged, probe.flagged, in_ranges);
    }
    if (probe.last) out.write(match);
  }

 private:
  static bool takes(const TriggerLineSettings& line, const Ring& ring) {
    return within(ring.r, line.radius) && within(ring.x, line.x) && within(ring.y, line.y) &&
           within(ring.quality, line.quality);
  }
};

}  // namespace menu
}  // namespace nanet
