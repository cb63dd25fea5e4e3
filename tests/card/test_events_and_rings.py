"""The whole card against the reference models, and against the figures that it must reach."""

import csv
import random
import runpy

import pytest

from nanet import capture, geometry, registers
from nanet.capture import Frame
from nanet.formats.events import read_events
from nanet.m2egp import Flags
from nanet.packets import mgp
from nanet.settings import addresses
from nanet_sim import merger_model, ring_model
from nanet_sim.card import Card
from nanet_sim.recording import configure
from nanet_sim.replay import Replay, Schedule
from nanet_sim.traffic import packer
from support import FIRST_PORT, each_engine, nanet, read_jsonl, reference, run, toy_burst, udp_frame

TUBES = geometry.built_in()


def play(engine, mode, frames, back_pressure=0):
    """Returns the events, the rings and the counters."""
    with Card(engine, rings=mode == "rings") as card:
        configure(card, mode, TUBES)
        if back_pressure:
            card.set_back_pressure(back_pressure)
        taken = list(Replay(card, Schedule([frames])))
        return (
            [e for t in taken for e in t.events],
            [r for t in taken for r in t.rings],
            card.registers.counters(),
        )


def timeouts(counters):
    return [counters[f"event_merger.sorter.timeouts[{board}]"] for board in range(4)]


def frames_of(burst):
    return list(packer.frames(burst, addresses.default()))


def piled_up_boards(seed, periods=40):
    """Fragments so close that windows overlap, across the timestamp's wrap; and the frames that hold them."""
    rng = random.Random(seed)
    boards, frames = [[], [], [], []], []
    for period in range(periods):
        base = (period - periods // 2) * 256 % 2**32
        centres = [rng.randrange(2**16) for _ in range(5)] + [0, 2**16]
        for board in rng.sample(range(4), 4):
            times = [centre + rng.randint(-60, 60) for centre in centres for _ in range(rng.randrange(3))]
            fragments = [
                mgp.Fragment(
                    *divmod(time, 256), rng.choices(range(512), k=rng.choice((0, 1, 3, 8, 9, 17, 130)))
                )
                for time in sorted(time for time in times if 0 <= time < 2**16)
            ]
            boards[board] += [(base + o, f, [512 * board + c for c in hits]) for o, f, hits in fragments]
            horizon = (base + 256 + (period == periods - 1)) % 2**32
            packet = mgp.MGP(board=board, sequence=period, base=base, horizon=horizon, fragments=fragments)
            frames.append(Frame(6387 * period, udp_frame(bytes(packet), FIRST_PORT + board).ljust(60, b"\0")))
    return boards, frames


@pytest.mark.parametrize(("engine", "back_pressure"), [("csim", 0), ("verilator", 0), ("verilator", 60)])
def test_piled_up_fragments_merge_as_in_the_model(engine, back_pressure):
    boards, frames = piled_up_boards(seed=1)
    events, _, counters = play(engine, "events", frames, back_pressure)
    expected = list(merger_model.merge(boards))
    assert any(event.truncated for event in expected)
    assert events == [(e.timestamp, e.fine, tuple(e.hits), int(e.truncated), None) for e in expected]
    assert (registers.dropped(counters), timeouts(counters)) == ({}, [0, 0, 0, 0])


@pytest.mark.parametrize(("engine", "back_pressure"), [("csim", 0), ("verilator", 70)])
def test_rings_are_those_of_the_model(engine, back_pressure):
    burst = toy_burst(150, rate_mhz=0.8)
    odd = [[], [0], [5] * 20, [511, 1023], sorted(hit for event in burst[:8] for hit in event.hits)]
    burst += [packer.TimedHits(burst[-1].time + 1000 * n, hits) for n, hits in enumerate(odd, 1)]
    events, rings, counters = play(engine, "rings", frames_of(burst), back_pressure)
    assert [(e.timestamp * 256 + e.fine, list(e.hits)) for e in events] == burst
    assert [r[:2] for r in rings] == [e[:2] for e in events]
    positions = ring_model.to_units(TUBES)
    expected = [
        [(*r.mm, r.hits, r.quality / 16) for r in ring_model.find_rings(hits, positions)] for _, hits in burst
    ]
    assert [list(event.rings) for event in rings] == expected
    assert (registers.dropped(counters), timeouts(counters)) == ({}, [0, 0, 0, 0])


@each_engine
def test_a_silent_board_is_timed_out_and_the_others_go_on(engine):
    burst = toy_burst(50, rate_mhz=1)
    frames = [frame for frame in frames_of(burst) if int.from_bytes(frame.data[36:38]) != FIRST_PORT + 2]
    events, _, counters = play(engine, "events", frames)
    left = [tuple(hit for hit in hits if hit // 512 != 2) for _, hits in burst]
    assert [event.hits for event in events if event.hits] == [hits for hits in left if hits]
    assert timeouts(counters) == [0, 0, 1, 0]


@each_engine
@pytest.mark.parametrize("rate_mhz", [1e-6, 0.003])
def test_rare_events_close_without_a_time_out(engine, rate_mhz):
    burst = toy_burst(12, rate_mhz)
    events, _, counters = play(engine, "events", frames_of(burst))
    assert [list(event.hits) for event in events] == [event.hits for event in burst]
    assert timeouts(counters) == [0, 0, 0, 0]


@each_engine
def test_bad_packets_are_counted_and_disturb_nothing(engine):
    burst = toy_burst(40, rate_mhz=1)
    frames = frames_of(burst)
    time = frames[5].time_ns
    far_ahead = bytes(mgp.MGP(board=1, horizon=2**30, count=1))
    frames[6:6] = [Frame(time, udp_frame(far_ahead, FIRST_PORT + 1).ljust(60, b"\0")), frames[5]]
    events, _, counters = play(engine, "events", frames)
    assert [list(event.hits) for event in events] == [event.hits for event in burst]
    assert registers.dropped(counters) == {"bad_fragments": 1, "repeated": 1}


@each_engine
def test_a_lost_packet_flags_the_events_of_its_period_and_no_others(tmp_path, engine):
    burst = toy_burst(200, rate_mhz=3)
    frames = frames_of(burst)
    del frames[4 * 5 + 1]
    capture.write(tmp_path / "in.pcap", frames)
    stats = run(tmp_path / "in.pcap", tmp_path, "--engine", engine, "--mode", "events")
    events = read_jsonl(tmp_path / "events.jsonl")
    touched = [event["timestamp"] // 256 == 5 for event in events]
    assert [event.get("flags") for event in events] == [Flags.LOST_PACKET if t else None for t in touched]
    assert stats["flagged"] == {"lost_packet": sum(touched)} != {"lost_packet": 0}
    assert stats["counters"]["burst.present.lost_packets"] == 1


@each_engine
@pytest.mark.parametrize("pause_ns", [1000, 10**9])
def test_two_bursts_in_one_capture_lose_nothing(engine, pause_ns):
    first, second = toy_burst(250, rate_mhz=1), toy_burst(100, rate_mhz=1, seed=2)
    frames = frames_of(first)
    restart_ns = frames[-1].time_ns + pause_ns
    frames += [Frame(restart_ns + time_ns, data) for time_ns, data in frames_of(second)]
    events, _, counters = play(engine, "events", frames)
    assert [(list(e.hits), e.flags) for e in events] == [(event.hits, 0) for event in first + second]
    assert (registers.dropped(counters), counters["event_merger.sorter.restarts"]) == ({}, 1)


@each_engine
def test_the_published_events_pass_unchanged(tmp_path, engine):
    source = reference("rich/na62_events.m2egp")
    assert nanet("generate", tmp_path / "in.pcap", "--from", source) == 0
    run(tmp_path / "in.pcap", tmp_path, "--engine", engine, "--mode", "events")
    hits = [event["hits"] for event in read_jsonl(tmp_path / "events.jsonl")]
    assert len(hits) == 64
    assert hits == [event.hits for event in read_events(source)]


@pytest.fixture
def run_scoring_sample(tmp_path):
    """At 1 MHz. It leaves truth.jsonl in tmp_path."""
    sample, tubes = reference("rich/scoring_sample.jsonl"), reference("rich/na62_pmt_map.csv")
    pcap, truth = tmp_path / "in.pcap", tmp_path / "truth.jsonl"
    assert nanet("generate", pcap, "--from", sample, "--rate-mhz", 1, "--truth", truth) == 0
    return lambda out, *options: run(pcap, out, "--geometry", tubes, "--truth", sample, *options)


def test_the_scoring_sample_at_1_mhz(tmp_path, run_scoring_sample):
    sample, truth = reference("rich/scoring_sample.jsonl"), tmp_path / "truth.jsonl"
    stats = run_scoring_sample(tmp_path / "c")

    events = read_jsonl(tmp_path / "c" / "events.jsonl")
    assert [event["hits"] for event in events] == [event["hits"] for event in read_jsonl(sample)]
    assert events == [{key: line[key] for key in events[0]} for line in read_jsonl(truth)]
    defining = runpy.run_path(str(reference("rich/score.py")))
    scores = defining["score"](read_jsonl(sample), defining["read_rings"](tmp_path / "c" / "rings.csv"))
    assert scores == stats["scores"]
    assert scores["efficiency"] >= 0.89
    assert scores["efficiency_single"] >= 0.975
    with (tmp_path / "c" / "rings.csv").open() as lines:
        rows = csv.DictReader(lines)
        assert ",".join(rows.fieldnames) == "event,timestamp,fine,ring,x_mm,y_mm,r_mm,hits,flags,quality_mm"
        assert all(int(row["timestamp"]) == events[int(row["event"])]["timestamp"] for row in rows)
    assert stats["dropped"] == {}


@pytest.mark.slow
def test_the_scoring_sample_at_1_mhz_gives_the_same_files_on_rtl(tmp_path, run_scoring_sample):
    run_scoring_sample(tmp_path / "c")
    on_rtl = run_scoring_sample(tmp_path / "rtl", "--engine", "verilator")
    for name in ("events.jsonl", "rings.csv"):
        assert (tmp_path / "rtl" / name).read_bytes() == (tmp_path / "c" / name).read_bytes()
    assert on_rtl["dropped"] == {}
    assert on_rtl["cycles"] == pytest.approx(5000 / 6.4e-3, rel=0.05)
    latency = on_rtl["latency_ns"]
    assert 0 < latency["p50"] < latency["p99"] <= latency["max"] < 1e6


def test_an_overloaded_c_simulation_loses_nothing_and_keeps_its_backlog_bounded():
    """The card rests every 512 KiB. Frames for another card bring that to the middle of the burst."""
    burst = toy_burst(2400, rate_mhz=25)
    fillers = [Frame(0, udp_frame(bytes(8000 - 42), ip="192.0.2.77"))] * 61
    frames = fillers + frames_of(burst)
    with Card("csim") as card:
        configure(card, "rings", TUBES)
        card.registers["ring_reco.effort"] = 6  # at its default, the ring finder keeps up with the link
        backlog = [
            card.registers["event_merger.collector.events"] - card.registers["ring_reco.output.events"]
            for _ in Replay(card, Schedule([frames], back_to_back=True))
        ]
        counters = card.registers.counters()
    assert 300 < max(backlog) < len(burst) / 2
    assert counters["ring_reco.output.events"] == len(burst)
    assert (registers.dropped(counters), timeouts(counters)) == ({"other_ip": len(fillers)}, [0, 0, 0, 0])
