"""The host's ring finder against the model, which tests/sim/test_ring_model.py holds the kernels to."""

import random

import pytest

from nanet.binding.headers import ffi
from nanet_sim.ring_model import MAX_RINGS, SEARCHES, Settings, find_rings, to_units
from offload.bursts import LOWEST, TUBES, event_buffer, instruction_sets, ring_finder_for, rings_in
from ring_trials import odd_trial, perfect_trials
from support import toy_burst

POSITIONS = to_units(TUBES)


@pytest.mark.parametrize("count", [15, pytest.param(600, marks=pytest.mark.soak)])
@pytest.mark.parametrize("search", SEARCHES)
def test_every_instruction_set_finds_the_models_rings(search, count):
    rng, counts = random.Random(count), set()
    trials = [odd_trial(rng, LOWEST) for _ in range(count)]
    trials += [trial[:3] for trial in perfect_trials(rng, count // 3)]
    trials.append((Settings(), POSITIONS, [event.hits for event in toy_burst(20 * count, 10)]))
    trials.append((Settings(), POSITIONS, [rng.sample(sorted(POSITIONS), n) for n in range(256)]))
    for settings, positions, events in trials:
        expected = [find_rings(hits, positions, settings, search) for hits in events]
        counts |= set(map(len, expected))
        for instructions in instruction_sets():
            offload = ring_finder_for(settings, positions, search=search, instructions=instructions)
            assert rings_in(offload.find_rings(event_buffer(events))) == expected, instructions
    assert counts == set(range(MAX_RINGS + 1))


@pytest.mark.parametrize(
    "change",
    [
        {"effort": 7},
        {"ring_cost": 0},
        {"likely_min_radius": 800},
        {"likely_max_radius": 600},
        {"small_cost": 1023},
        {"large_cost": 0},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_setting_of_the_triplet_search_is_followed_and_changes_the_rings(change):
    events = [event.hits for event in toy_burst(100, 10)]
    settings = Settings(**change)
    offload = ring_finder_for(Settings(), POSITIONS)
    before = rings_in(offload.find_rings(event_buffer(events)))
    offload.follow(ring_finder_for(settings, {}))
    assert {name: offload[f"ring_reco.{name}"] for name in change} == change
    after = rings_in(offload.find_rings(event_buffer(events)))
    assert after == [find_rings(hits, POSITIONS, settings) for hits in events] != before


@pytest.mark.parametrize("threads", [2, 7])
def test_threads_change_no_record_and_no_count(threads):
    events = [event.hits for event in toy_burst(1000, 10)]
    alone, shared = (ring_finder_for(Settings(), POSITIONS, threads=n) for n in (1, threads))
    for count in (1000, 0, 1, 31, 32, 33, 500) * 10:
        buffer = event_buffer(events[:count])
        assert shared.find_rings(buffer).data.tobytes() == alone.find_rings(buffer).data.tobytes()
    assert shared.counters() == alone.counters()


def test_a_record_describes_its_event_and_odd_hits_are_counted():
    offload = ring_finder_for(Settings(), {channel: (0, channel) for channel in range(100)})
    records = offload.find_rings(event_buffer([[], [1, 1, 500, 60000], range(65)], first=2**32 - 1)).rings
    described = [records[name].tolist() for name in ("event", "timestamp", "fine", "count_and_cut")]
    assert described == [[2**32 - 1, 0, 1], [1000, 1001, 1002], [0, 1, 2], [0, 0, 128]]
    assert {name: count for name, count in offload.counters().items() if count} == {
        "ring_reco.input.events": 3,
        "ring_reco.input.cut_events": 1,
        "ring_reco.table.unmapped_hits": 2,
        "ring_reco.table.repeated_hits": 1,
        "ring_reco.output.events": 3,
    }


def test_events_need_no_index():
    offload = ring_finder_for(Settings(), POSITIONS)
    indexed, bare = (event_buffer([event.hits for event in toy_burst(50, 10)]) for _ in range(2))
    bare.as_struct().index, bare.as_struct().records = ffi.NULL, 0
    assert rings_in(offload.find_rings(bare)) == rings_in(offload.find_rings(indexed))
