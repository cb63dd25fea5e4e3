"""libnanet_gpu against the CPU: on a stand-in for CUDA, or on a GPU if $NANET_GPU_LIBRARY is set."""

import gc
import json
import random
import weakref

import pytest

from nanet.binding.buffers import OwnBuffer
from nanet.binding.library import DeviceError
from nanet.gpu import Gpu
from nanet.m2egp import Flags
from nanet.offload import Offload
from nanet.settings import parse
from nanet.settings.card_setup import Setup
from nanet_sim.card import Card
from nanet_sim.ring_model import SEARCHES, Settings, to_units
from nanet_tools.bench.recorded_burst import ring_records
from offload import bursts
from offload.bursts import (
    datagrams_of,
    event_buffer,
    listed,
    offload_for,
    random_trial,
    raw_buffers,
    ring_finder_for,
)
from ring_trials import odd_trial, perfect_trials
from support import FIRST_PORT, nanet, toy_burst

BUFFER_BYTES = 1 << 16

pytestmark = pytest.mark.usefixtures("gpu_library")


def merged_by_both(trial, size):
    """The events and the counts of the GPU, and those of the CPU."""
    cpu, buffers = offload_for(trial), raw_buffers(datagrams_of(trial.packets), size)
    with Gpu(cpu, BUFFER_BYTES, events=True, rings=False) as gpu:
        results = [result.events for result in gpu.process([*buffers, None])]
        assert [buffer.first for buffer in results[1:]] == [b.first + b.records for b in results[:-1]]
        theirs = listed(results), gpu.counters()
    return theirs, (listed([*map(cpu.merge, buffers), cpu.flush()]), cpu.counters())


@pytest.mark.parametrize("seed", range(12))
def test_a_sound_burst_is_merged_as_on_the_cpu(seed):
    gpu, cpu = merged_by_both(random_trial(seed), size=(1, 7, 30)[seed % 3])
    assert gpu == cpu


@pytest.mark.parametrize(
    "fault",
    [
        bursts.lose,
        bursts.repeat,
        bursts.reorder,
        bursts.damage_header,
        bursts.damage_body,
        bursts.disorder,
        bursts.restart,
    ],
)
def test_a_faulty_burst_gives_the_cpus_events_flags_and_counts(fault):
    for seed in range(6):
        gpu, cpu = merged_by_both(random_trial(seed, [fault]), size=7)
        assert gpu == cpu, seed


def test_a_silent_board_holds_events_back_only_until_its_time_out():
    packets = [
        p for p in bursts.sound_packets(random.Random(1), first_clock=0) if p.board != 2 or p.time_ns < 20_000
    ]
    cpu = Offload()
    cpu["event_merger.timeout"] = 3000
    with Gpu(cpu, BUFFER_BYTES, events=True, rings=False) as gpu:
        events = listed(result.events for result in gpu.process(raw_buffers(datagrams_of(packets), 3)))
        assert gpu.counters()["event_merger.sorter.timeouts[2]"] == 1
    assert events == listed([cpu.merge(OwnBuffer.of_datagrams(datagrams_of(packets)))])
    assert {flags & Flags.MISSING_BOARD for *_, flags in events} == {0, Flags.MISSING_BOARD}


@pytest.mark.parametrize("search", SEARCHES)
def test_rings_are_the_cpus(search):
    rng = random.Random(5)
    trials = [odd_trial(rng, bursts.LOWEST) for _ in range(6)]
    trials += [trial[:3] for trial in perfect_trials(rng, 2, rings=4)]
    trials.append((Settings(), to_units(bursts.TUBES), [event.hits for event in toy_burst(150, 10)]))
    for settings, positions, events in trials:
        cpu = ring_finder_for(settings, positions, search=search)
        buffers = [event_buffer(events[:10], 7), event_buffer([], 17), event_buffer(events[10:], 17)]
        with Gpu(cpu, BUFFER_BYTES) as gpu:
            found = ring_records(result.rings for result in gpu.process(buffers))
            assert found.tobytes() == ring_records(map(cpu.find_rings, buffers)).tobytes()
            assert gpu.counters() == cpu.counters()
    assert cpu["ring_reco.output.rings"] > 100


def test_the_card_s_menu_decides_on_its_rings():
    events = event_buffer([event.hits for event in toy_burst(60, 10)])
    menu = {"two": {"min_rings": 2}, "large": {"min_hits": 20}}
    cpu = ring_finder_for(Settings(), to_units(bursts.TUBES))
    with Gpu(cpu, BUFFER_BYTES) as gpu, Card("csim") as card:
        Setup.from_values(parse({"menu": menu})).load(card.device, 1)
        (result,) = gpu.process([events])
        lines = card.device.decide(events, result.rings).rings["lines"].tolist()
    pairs = zip(cpu.find_rings(events).ring_counts, events.events(), strict=True)
    assert lines == [(rings >= 2) + 2 * (len(event.hits) >= 20) for rings, event in pairs]
    assert {0, 3} <= set(lines)


def test_boards_that_share_a_port_are_told_apart_by_their_senders():
    trial = random_trial(0)
    expected = merged_by_both(trial, size=7)[1][0]
    cpu = offload_for(trial)
    for board in range(4):
        cpu[f"multistream.table_{board}.port"], cpu[f"multistream.table_{board}.by_source"] = 6006, 1
    sent = [(6006, stamp, data, port - FIRST_PORT + 1) for port, stamp, data in datagrams_of(trial.packets)]
    buffers = raw_buffers([*sent, (*sent[-1][:3], 0)], 7)
    with Gpu(cpu, BUFFER_BYTES, events=True, rings=False) as gpu:
        assert listed(result.events for result in gpu.process([*buffers, None])) == expected != []
        assert gpu.counters()["offload.dropped.unknown_port"] == 1
    assert listed([*map(cpu.merge, buffers), cpu.flush()]) == expected
    assert cpu["offload.dropped.unknown_port"] == 1


def test_misuse_is_refused():
    raw = OwnBuffer.of_datagrams([(FIRST_PORT, 0, bytes(100))])
    with pytest.raises(DeviceError, match="a multiple of 32"):
        Gpu(Offload(), 100)
    with pytest.raises(DeviceError, match="no GPU 99"):
        Gpu(Offload(), device=99)
    with Gpu(Offload(), 64) as gpu, pytest.raises(DeviceError, match="opened for 64"):
        gpu.submit(raw)
    with Gpu(Offload(), BUFFER_BYTES) as gpu:
        assert gpu.collect() is None
        gpu.submit(raw)
        with pytest.raises(DeviceError, match="and not both"):
            gpu.submit(event_buffer([[1]]))
        gpu.submit(raw)
        with pytest.raises(DeviceError, match="collect one first"):
            gpu.submit(raw)


def test_an_empty_first_burst_does_not_choose_the_stream():
    with Gpu(Offload(), BUFFER_BYTES) as gpu:
        assert [result.rings.records for result in gpu.process([None, event_buffer([[1]]), None])] == [
            0,
            1,
            0,
        ]


def test_the_benchmark_checks_every_stage_in_a_pinned_clop(capsys, monkeypatch):
    monkeypatch.setattr("nanet_tools.bench.gpu_bench.MOST_LAPS", 1)
    assert nanet("bench", "gpu", "--events", 60, "--rate-mhz", 0.1, "--json") == 0
    stages = json.loads(capsys.readouterr().out)["stages"]
    # The burst lasts 0.6 ms, and so fills three buffers or two.
    expected = [(206_000, 20)] * 3 + [(450_000, 30)] * 3
    assert [(row["gather_ns"], row["events_per_buffer"]) for row in stages] == expected


def test_pinned_memory_keeps_its_gpu_open():
    gpu = Gpu(Offload())
    view, owner = memoryview(gpu.pinned("events", buffers=1, buffer_bytes=4096)), weakref.ref(gpu)
    gpu.close()
    del gpu
    gc.collect()
    view[-1] = 7
    assert owner() and view[-1] == 7
    del view
    gc.collect()
    assert not owner()
