"""The model, on events that are few enough to decide by hand."""

import pytest

from nanet import settings
from nanet.formats.result_flags import THINNED
from nanet.settings.card_setup import Setup
from nanet_sim.trigger_model import Events, decide

# Each event's hits, flags, and its rings' x and radius.
LISTED = [
    (3, 0, []),
    (20, 0, [(-50, 190)]),
    (20, 0, [(50, 190), (-50, 150)]),
    (70, THINNED, [(0, 185), (0, 190), (0, 195), (0, 200), (0, 200.25)]),
    (9, 2, [(-50, 120)]),
]
SCORES = [[0, 0, 0, 0], [0.5, 1, 1, 0], [-1, -2, -3, -0.5], [0, 0, 2, 0], [3, 0, 0, 0]]
RINGS = [ring for _, _, rings in LISTED for ring in rings]
EVENTS = Events.from_results(
    *zip(*((hits, flags, len(rings)) for hits, flags, rings in LISTED), strict=True),
    x_mm=[x for x, _ in RINGS],
    y_mm=[0] * len(RINGS),
    r_mm=[radius for _, radius in RINGS],
    quality_mm=[2] * len(RINGS),
    scores=SCORES,
)


def decisions(**content):
    return decide(Setup.from_values(settings.parse(content)).trigger_registers(), EVENTS)


@pytest.mark.parametrize(
    ("line", "fires"),
    [
        ({}, "11111"),
        ({"min_hits": 9, "max_hits": 20}, "01101"),
        ({"max_x_mm": -50}, "01101"),
        ({"max_x_mm": -50, "min_electrons": 1}, "01000"),
        ({"min_radius_mm": 185, "max_rings": 0}, "10001"),
        ({"min_radius_mm": 185, "max_rings": 7}, "01110"),
        ({"min_radius_mm": 185, "max_rings": 7, "min_rings": 0}, "11111"),
        ({"min_radius_mm": 185, "max_electrons": 7}, "01110"),
        ({"min_electrons": 4, "max_electrons": 4}, "00010"),
        ({"max_quality_mm": 1.99}, "00000"),
        ({"min_hits": 20, "flagged": "reject"}, "01100"),
        ({"max_hits": 3, "flagged": "accept"}, "10011"),
        ({"max_hits": 20, "flagged": "only"}, "00001"),
        ({"score": 2, "min_score": 1}, "01010"),
        ({"min_top_score": 1, "max_top_score": 1}, "01000"),
        ({"prescale": 2}, "10101"),
        ({"prescale": 0}, "00000"),
    ],
)
def test_a_line_fires_for_these_events(line, fires):
    assert "".join(map(str, decisions(menu={"a": line}).fired)) == fires


def test_a_veto_goes_by_the_match_and_comes_before_the_prescale():
    found = decisions(menu={"a": {"veto": ["b"], "prescale": 2}, "b": {"max_hits": 9, "prescale": 0}})
    assert (found.matched.tolist(), found.vetoed.tolist()) == ([3, 1, 1, 1, 3], [1, 0, 0, 0, 1])
    assert found.fired.tolist() == [0, 1, 0, 1, 0]


def test_with_no_line_the_short_forms_decide_and_the_ids_have_no_line():
    found = decisions(min_rings=1, min_electrons=1, select=True, sample=2)
    assert found.ids.tolist() == [0, 0x4011, 0x4012, 0x4145, 0]
    assert (found.kept.tolist(), found.sampled.tolist()) == ([1, 1, 1, 1, 0], [1, 0, 0, 0, 0])
    counted = {name.removeprefix("trigger."): count for name, count in found.counters.items() if count}
    assert counted == {
        "events": 5,
        "too_few_rings": 1,
        "too_few_electrons": 1,
        "accepted": 3,
        "sampled": 1,
        "withheld": 1,
    }


def test_the_last_two_lines_take_a_bit_of_each_count():
    silent = {str(number): {"prescale": 0} for number in range(8)}
    assert decisions(menu=silent | {"0": {}}).ids[3:].tolist() == [0x4533, 0x4601]
    assert decisions(menu=silent | {"4": {}, "7": {}}).ids[3] == 0x413F


def test_rings_that_belong_to_no_event_are_refused():
    with pytest.raises(ValueError, match="not as long"):
        decide(Setup().trigger_registers(), EVENTS._replace(x=EVENTS.x[1:]))
