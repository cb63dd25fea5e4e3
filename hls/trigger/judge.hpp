// From the lines that match to those that fire, and to what the host gets.
#pragma once

#include <hls_stream.h>

#include "trigger/matcher.hpp"

namespace nanet {
namespace menu {

struct Verdict {
  LineMask fired;
  LineMask enabled;
  RingCount electrons;
  Route route;
  bool kept;
};

/// Passes the first of every `factor` events that are offered, and none if that is 0.
struct Prescaler {
  using Factor = decltype(TriggerLineSettings::prescale);

  Factor place = 1;  ///< of the next event among its `factor`

  bool passes(bool offered, const Factor& factor, bool runs) {
    const bool first = offered && place == 1 && factor != 0;
    if (offered) place = place >= factor ? Factor(1) : Factor(place + 1);
    if (!runs) place = 1;
    return first;
  }
};

/// An event a clock.
struct Judge {
  Prescaler of_line[kLines];
  Prescaler of_sample;
  TriggerCounters counts = {};

  void step(hls::stream<Match>& matches, hls::stream<Verdict>& out, const TriggerSettings& settings,
            TriggerCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
    counters = counts;
    Match match = {0, 0, 0, false, false, Route::kDropped};
    const bool came = matches.read_nb(match);
    const bool judged = match.route != Route::kDropped;

    LineMask fired = 0;
    for (unsigned number = 0; number < kLines; ++number) {
      const TriggerLineSettings& line = settings.line[number];
      const bool matched = match.lines[number];
      const bool vetoed = matched && (match.lines & line.rules.veto) != 0;
      const bool fires = of_line[number].passes(matched && !vetoed, line.prescale, line.enabled);
      fired[number] = fires;
      counts.line[number].matched += matched;
      counts.line[number].vetoed += vetoed;
      counts.line[number].fired += fires;
    }
    if (match.enabled == 0) fired = judged && !match.too_few_rings && !match.too_few_electrons;

    const bool unwanted = judged && settings.select && fired == 0;
    const bool sampled = of_sample.passes(unwanted, settings.sample, settings.select && settings.sample != 0);
    const bool withheld = unwanted && !sampled;
    counts.events += judged;
    counts.too_few_rings += judged && match.too_few_rings;
    counts.too_few_electrons += judged && match.too_few_electrons;
    counts.accepted += fired != 0;
    counts.sampled += sampled;
    counts.withheld += withheld;
    if (came) out.write({fired, match.enabled, match.electrons, match.route, judged && !withheld});
  }
};

}  // namespace menu
}  // namespace nanet
