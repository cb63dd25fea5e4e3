"""Rings of 10 mm and of 600 mm, in the model: as good as NA62's, and in true millimetres."""

import functools
import itertools

import numpy as np
import pytest

from nanet import geometry
from nanet.results.writing import write_geometry
from nanet.settings.card_setup import Setup
from nanet_sim import ring_model
from nanet_sim.traffic import toy
from nanet_tools.analysis import scoring

EVENTS = 600


def drawn(setup, tubes):
    return list(
        itertools.islice(toy.events(tubes, np.random.default_rng(2), toy.light_for(setup, tubes)), EVENTS)
    )


def scores(events, setup, tubes, size):
    find = ring_model.finder(setup, tubes)
    return scoring.score(events, ((event.number, find(event.hits)) for event in events), size).scores()


@functools.cache
def na62():
    setup, tubes = Setup().fitted()
    events = drawn(setup, tubes)
    return events, scores(events, setup, tubes, 1)


def assert_as_good_as_na62(result, size):
    """The margins allow for so few events, and for the likely radii that only NA62's limits bring."""
    _, usual = na62()
    assert result["efficiency"] >= usual["efficiency"] - 0.02 >= 0.91
    assert result["fake_rate"] <= usual["fake_rate"] + 0.02 <= 0.05
    assert result["radius_rms_mm"] == pytest.approx(usual["radius_rms_mm"] * size, rel=0.1)


@pytest.mark.parametrize("full_mm", [10, 600])
@pytest.mark.parametrize(("low", "high"), [(90, 205), (95, 210)], ids=["likely radii", "none"])
def test_na62_at_another_size_scores_as_na62_does(tmp_path, full_mm, low, high):
    size = full_mm / toy.FULL_RADIUS_MM
    usual = scores(na62()[0], *Setup.from_values({"min_radius_mm": low, "max_radius_mm": high}).fitted(), 1)
    write_geometry(tmp_path / "map.csv", geometry.built_in(size))
    given = {"min_radius_mm": low * size, "max_radius_mm": high * size, "geometry": tmp_path / "map.csv"}
    events = [
        event._replace(rings=[ring | {name: ring[name] * size for name in "xyr"} for ring in event.rings])
        for event in na62()[0]
    ]
    result = scores(events, *Setup.from_values(given).fitted(), size)
    assert result["efficiency"] >= usual["efficiency"] - 0.01 >= 0.9
    assert result["fake_rate"] <= usual["fake_rate"] + 0.01
    assert result["radius_rms_mm"] == pytest.approx(usual["radius_rms_mm"] * size, rel=0.05)


@pytest.mark.parametrize(("low", "high"), [(7, 12), (400, 650)])
def test_the_toy_of_a_detector_that_states_only_its_radii(low, high):
    setup, tubes = Setup.from_values({"min_radius_mm": low, "max_radius_mm": high}).fitted()
    events = drawn(setup, tubes)
    rings = [ring for event in events for ring in event.rings]
    radii = [ring["r"] for ring in rings]
    assert low < min(radii) < low + 0.25 * (high - low) and high - 0.15 * (high - low) < max(radii) < high
    usual_hits = np.mean([len(ring["hits"]) for event in na62()[0] for ring in event.rings])
    assert np.mean([len(ring["hits"]) for ring in rings]) == pytest.approx(usual_hits, rel=0.05)
    assert_as_good_as_na62(scores(events, setup, tubes, setup.sizing.size), high / 205)


def test_the_toy_shines_on_a_map_wherever_it_lies(tmp_path):
    pixels = {32 * row + column: (60 + 1.5 * column, 1.5 * row) for row in range(32) for column in range(32)}
    write_geometry(tmp_path / "map.csv", pixels)
    given = {"min_radius_mm": 7, "max_radius_mm": 12, "geometry": tmp_path / "map.csv"}
    setup, tubes = Setup.from_values(given).fitted()
    events = drawn(setup, tubes)
    assert np.mean([len(ring["hits"]) for event in events for ring in event.rings]) > 8
    assert scores(events, setup, tubes, setup.sizing.size)["efficiency_single"] > 0.97


@pytest.mark.parametrize(
    ("size", "miss_mm", "efficiency"), [(0.05, 0.45, 1), (0.05, 0.55, 0), (3, 29, 1), (3, 31, 0)]
)
def test_the_scorer_s_tolerances_go_by_the_size(size, miss_mm, efficiency):
    scorer = scoring.Scorer(size)
    scorer.add([{"x": 0, "y": 0, "r": 100, "hits": range(8)}], [scoring.Circle(0, 0, 100 + miss_mm)])
    assert scorer.scores()["efficiency"] == efficiency
