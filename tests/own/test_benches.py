"""`nanet testbench` for a filter and a classifier, and what it says of a header that does not fit."""

import json
import shutil

import pytest

import pages
from support import ROOT, nanet

CLASSIFIER_BENCH = """#include "sockets/bench.hpp"
using namespace nanet;

void classify(Classifier::Mood mood) {
  Dut<Classifier> dut;
  const ClassifierSettings settings = {mood, 3};
  ClassifierCounters counters = {};
  std::vector<bench::EventWithRings> given;
  for (unsigned n = 0; n < 6; ++n) given.push_back({bench::event_with_hits(n, 40), std::vector<Ring>(n)});
  CHECK(bench::run_classifier(dut, given, settings, counters).at(5).of[0] == 15);
}

std::vector<bench::Event> filter(Filter::Mood mood) {
  Dut<Filter> dut;
  FilterSettings settings = FilterSettings::after_reset();
  settings.mood = mood;
  FilterCounters counters = {};
  return bench::run_filter(dut, {{1, 2, {0, 513}}, bench::event_with_hits(9, 30)}, settings, counters);
}

TEST_CASE("sound") {
  classify(Classifier::kSound);
  CHECK(filter(Filter::kMirrors).at(0) == bench::Event{1, 2, {511, 1022}});
}
"""
CAUSES = {
    "classify(Classifier::kIgnoresEvents)": "every word of `events`",
    "classify(Classifier::kIgnoresRings)": "every word of `rings`",
    "classify(Classifier::kSkipsOne)": "one word for each event",
    "classify(Classifier::kRepeats)": "one word for each event",
    "filter(Filter::kSilentlyDrops)": "write dropped_event()",
    "filter(Filter::kNeverReads)": "every word of `in`",
    "filter(Filter::kCutsShort)": "where the header's hits end",
    "filter(Filter::kShiftsTime)": "must have its timestamp",
    "filter(Filter::kAddsAnswers)": "one answer for each event",
    "filter(Filter::kMiscounts)": "must add up",
    "filter(Filter::kInventsChannels)": "a channel of the detector",
}


@pytest.mark.slow
def test_the_helpers_hold_a_kernel_to_its_contract(tmp_path, capfd):
    bench = tmp_path / "bench.cpp"
    bench.write_text(CLASSIFIER_BENCH + "".join(f'TEST_CASE("{call}") {{ {call}; }}\n' for call in CAUSES))
    assert nanet("testbench", bench, "--classifier", ROOT / "tests/own/moody.hpp", "--json") == 1
    sound, *others = json.loads(capfd.readouterr().out)["cases"]
    assert sound["passed"]
    for case, cause in zip(others, CAUSES.values(), strict=True):
        assert not case["passed"] and cause in " ".join(case["messages"]), case


@pytest.mark.slow
def test_a_header_that_does_not_fit_is_told_with_its_line_and_cure(capfd):
    place = pages.lasting_place("misfit")
    header, rdl, bench = (place / name for name in ("filter.hpp", "filter.rdl", "bench.cpp"))
    bench.touch()

    def complaint(old, new, edited=header):
        for path in (header, rdl):
            shutil.copy(ROOT / "examples/own_filter" / path.name, path)
        edited.write_text(edited.read_text().replace(old, new))
        assert nanet("testbench", bench, "--filter", header) == 1
        return capfd.readouterr().err.splitlines()[-1].removeprefix("nanet: ")

    assert complaint("const nanet::FilterSettings&", "nanet::FilterSettings&") == (
        f"{header}:12: Filter needs void step(hls::stream<EventWord>& in, hls::stream<EventWord>& out, "
        "const FilterSettings& settings, FilterCounters& counters)"
    )
    assert complaint("struct Filter", "struct Sieve").startswith(f"{header} must define `struct Filter`")
    assert complaint('"filter.rdl.hpp"', '"cuts.rdl.hpp"').startswith(f"{header}:4: there is no cuts.rdl.hpp")
    assert complaint("tally", "setting", rdl) == (
        f"{header}:10: there is no FilterCounters; for that, {rdl} needs a tally in "
        "`regfile filter { ... };`"
    )
