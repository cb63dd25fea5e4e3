"""The ring model against geometry and truth, and the ring_reco kernels against the model."""

import dataclasses
import itertools
import math
import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

from hls2rtl.tools import simulation_headers
from nanet import geometry
from nanet.formats.events import read_events
from nanet_sim import ring_model
from nanet_sim.building.register_headers import write_register_headers
from nanet_sim.ring_model import Settings, crawford_fit, find_rings, thin, to_units
from nanet_sim.ring_model.fit import fixed_point_fit
from nanet_sim.ring_model.triplets import triplets
from nanet_sim.ring_model.values import Circle
from nanet_sim.traffic import toy
from nanet_tools.analysis import scoring
from ring_trials import FIT_ERROR, arc, odd_trial, perfect_trials

ROOT = Path(__file__).parents[2]
RICH = ROOT.parent / "shared" / "rich"


def toy_events(count, seed):
    return list(itertools.islice(toy.events(geometry.built_in(), np.random.default_rng(seed)), count))


def scores(events, positions_mm, search):
    positions, scorer = to_units(positions_mm), scoring.Scorer()
    for event in events:
        rings = find_rings(event.hits, positions, search=search)
        scorer.add(event.rings, [scoring.Circle(*ring.mm) for ring in rings])
    return scorer.scores()


@pytest.fixture
def real_map():
    if not RICH.is_dir():
        pytest.skip(f"{RICH} is absent")
    return geometry.load(RICH / "na62_pmt_map.csv", 1000)


def test_crawford_fit_goes_through_three_points():
    assert crawford_fit([(4, 6), (-4, 2), (1, -3)]) == pytest.approx((1, 2, 5))


def test_crawford_fit_takes_the_root_mean_square_radius():
    assert crawford_fit([(1, 0), (-1, 0), (0, 7), (0, -7)]) == pytest.approx((0, 0, 5))


@pytest.mark.parametrize("points", [[], [(0, 0), (1, 1)], [(0, 0), (1, 2), (3, 6)], [(5, 5)] * 4])
def test_crawford_fit_needs_a_plane(points):
    assert crawford_fit(points) is None


@pytest.mark.parametrize(("turns", "tolerance_mm"), [(1, 0.2), (0.5, 0.25), (0.3, 0.5)])
def test_fixed_point_fit_agrees_with_floating_point(turns, tolerance_mm):
    rng = random.Random(1)
    for _ in range(500):
        x, y, r = rng.randint(-2000, 2000), rng.randint(-2000, 2000), rng.randint(400, 820)
        points = arc(rng, x, y, r, rng.randint(8, 64), turns, blur=30)
        seed = Circle(*(value + rng.randint(-30, 30) for value in (x, y, r)))
        assert fixed_point_fit(points, seed) == pytest.approx(crawford_fit(points), abs=4 * tolerance_mm)


def test_thinning_keeps_64_hits_at_even_steps():
    for n in range(256):
        kept = thin(range(n))
        assert len(kept) == min(n, 64)
        assert {b - a for a, b in itertools.pairwise([-1, *kept])} <= {max(n // 64, 1), math.ceil(n / 64)}


def test_triplets_are_distinct_hits_and_seldom_share_a_pair():
    tries = {2: 0, 3: 20, 16: 20, 17: 32, 32: 44, 33: 56, 41: 64, 64: 64}
    assert {n: len(ring_model.triplets(n)) for n in tries} == tries
    for n in range(3, 65):
        triplets = ring_model.triplets(n)
        assert all(len(set(triplet) & set(range(n))) == 3 for triplet in triplets)
        pairs = {pair for triplet in triplets for pair in itertools.combinations(sorted(triplet), 2)}
        assert len(pairs) >= 0.8 * min(3 * len(triplets), math.comb(n, 2))


def test_an_unknown_search_is_refused():
    with pytest.raises(ValueError, match="triplets, histogram"):
        find_rings([], {}, search="hough")


@pytest.mark.parametrize(
    ("search", "efficiency", "fakes"), [("triplets", 0.89, 0.06), ("histogram", 0.79, 0.12)]
)
def test_efficiency_on_the_toy(search, efficiency, fakes):
    result = scores(toy_events(2000, seed=1), geometry.built_in(), search)
    assert result["efficiency"] >= efficiency
    assert result["efficiency_single"] >= 0.96
    assert result["fake_rate"] <= fakes


def test_triplets_on_brighter_and_noisier_events(monkeypatch, real_map):
    monkeypatch.setattr(toy, "FULL_RING_PHOTONS", 16.5)
    monkeypatch.setattr(toy, "NOISE_HITS", 2.0)
    monkeypatch.setattr(toy, "CENTRE_MM", (-60.0, 40.0))
    events = itertools.islice(toy.events(real_map, np.random.default_rng(1)), 3000)
    assert scores(events, real_map, "triplets")["efficiency"] >= 0.87


def test_triplets_on_the_scoring_sample(real_map):
    result = scores(read_events(RICH / "scoring_sample.jsonl"), real_map, "triplets")
    assert result["efficiency"] >= 0.89
    assert result["efficiency_single"] >= 0.975
    assert result["fake_rate"] <= 0.06
    assert result["count_accuracy"] >= 0.97
    assert result["radius_rms_mm"] <= 3.0


def test_the_histogram_on_the_scoring_sample(real_map):
    result = scores(read_events(RICH / "scoring_sample.jsonl"), real_map, "histogram")
    assert result["efficiency"] >= 0.81
    assert result["efficiency_single"] >= 0.966
    assert result["fake_rate"] <= 0.11
    assert result["radius_rms_mm"] <= 2.9


@pytest.mark.parametrize("steps", [17, pytest.param(1024, marks=pytest.mark.soak)])
@pytest.mark.parametrize("search", ring_model.SEARCHES)
def test_every_accepted_value_of_every_setting_finds_perfect_rings(search, steps):
    missed, tried = [], 0
    for settings, positions, events, circles in perfect_trials(random.Random(1), steps):
        for hits, circle in zip(events, circles, strict=True):
            tried += 1
            found = find_rings(hits, positions, settings, search)
            errors = [np.abs(np.subtract(ring[:3], circle)).max() for ring in found]
            if [ring.hits for ring in found] != [len(hits)] or errors[0] > FIT_ERROR:
                missed.append((settings, circle, len(hits), found))
    # Once in a long while a few hits line up better from a wrong centre of the histogram's coarse grid.
    assert len(missed) <= (tried // 10_000 if search == "histogram" else 0), missed
    assert tried > 1000


def test_the_kernels_equal_the_model(tmp_path):
    rng = random.Random(2)
    positions = to_units(geometry.built_in())
    trials = [odd_trial(rng) for _ in range(60)]
    trials += [trial[:3] for trial in perfect_trials(rng, 3, rings=6)]
    trials.append((Settings(), positions, [event.hits for event in toy_events(1000, seed=3)]))
    trials.append((Settings(), positions, [rng.sample(sorted(positions), n) for n in range(256)]))

    # The table outlives a trial.
    table, lines, expected = {}, [], {search: [] for search in ring_model.SEARCHES}
    for settings, positions, events in trials:
        table |= positions
        lines.append(("settings", *dataclasses.astuple(settings)))
        lines += [("tube", channel, x, y) for channel, (x, y) in positions.items()]
        lines += [("event", *hits) for hits in events]
        for search, results in expected.items():
            results += [find_rings(hits, table, settings, search) for hits in events]
    for results in expected.values():
        assert {len(rings) for rings in results[: 60 * 30]} == set(range(ring_model.MAX_RINGS + 1))

    driver = tmp_path / "ring_driver"
    flags = ["-std=c++14", "-O1", "-w", "-I", ROOT / "hls", "-isystem", simulation_headers(), "-o", driver]
    flags += ["-I", write_register_headers(tmp_path / "registers")]
    subprocess.run(
        [os.environ.get("CXX", "c++"), *flags, Path(__file__).with_name("ring_driver.cpp")], check=True
    )
    text = "\n".join(" ".join(map(str, line)) for line in lines)
    for search, build in [("histogram", "histogram"), ("triplets", "2"), ("triplets", "16")]:
        run = subprocess.run(
            [driver, build], input=text, stdout=subprocess.PIPE, text=True, check=True, timeout=300
        )
        for line, rings in zip(run.stdout.splitlines(), expected[search], strict=True):
            assert [int(word) for word in line.split()] == [number for ring in rings for number in ring], (
                build
            )
