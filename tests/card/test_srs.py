"""CERN's SRS through the card: docs/tutorials/srs-events.md as it is written, and real captures."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import detectors
import pages
from nanet import settings
from nanet.capture import Capture, Frame, write
from nanet_sim.building.build import build_target
from nanet_sim.card import Card
from support import ROOT, nanet, read_jsonl, reference, run, udp_frame

pytestmark = pytest.mark.slow
WAYS = {"csim": (), "verilator": ("--engine", "verilator"), "host": ("--process", "host")}
each_way = pytest.mark.parametrize("way", WAYS)


def reference_hits(name):
    """Each hit's FEC, channel, time and ADC."""
    command = [sys.executable, "-B", reference("srs/hits.py"), reference(f"srs/{name}.pcapng")]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [tuple(map(int, row)) for row in csv.reader(lines[1:])]


def by_the_window_rule(hits, fecs):
    events = []
    for fec, channel, time, adc in sorted(hits, key=lambda hit: hit[2]):
        if not events or time - events[-1][0] > 8:
            events.append((time, []))
        events[-1][1].append((1024 * fecs.index(fec) + channel, adc))
    return [(time % 2**32, sorted(own, key=lambda hit: hit[0] // 1024)) for time, own in events]


def through_the_card(name, fecs, out, way):
    sources = ",".join(f"10.0.0.{fec}" for fec in fecs)
    options = ("--decoder", "srs", "--sources", sources, "--promiscuous", *WAYS[way])
    return run(reference(f"srs/{name}.pcapng"), out, *options), read_events(out / "events.jsonl")


def read_events(path):
    return [(e["timestamp"], list(zip(e["hits"], e["values"], strict=True))) for e in read_jsonl(path)]


@each_way
@pytest.mark.parametrize(("name", "fecs"), [("example", [1, 2]), ("example_pad", [2])])
def test_a_real_capture_gives_exactly_the_events_of_the_window_rule(tmp_path, name, fecs, way):
    stats, events = through_the_card(name, fecs, tmp_path, way)
    assert events == by_the_window_rule(reference_hits(name), fecs)
    assert stats["dropped"] == {"untimed_hit": 28_009} if name == "example" else not stats["dropped"]


@pytest.mark.parametrize(
    "way",
    ["csim", pytest.param("host", marks=pytest.mark.soak), pytest.param("verilator", marks=pytest.mark.soak)],
)
def test_every_hit_of_four_slow_fecs_is_delivered_or_counted(tmp_path, way):
    fecs, hits = [1, 2, 4, 5], reference_hits("example_rpc")
    stats, events = through_the_card("example_rpc", fecs, tmp_path, way)
    assert stats["dropped"] == {"not_udp": 12, "invalid_offset_hit": 7, "untimed_hit": 3, "wild_hit": 2}
    expected = by_the_window_rule(hits, fecs)
    assert sum(len(own) for _, own in events) + 2 == len(hits)
    delivered = {time for time, _ in events}
    assert [event for event in expected if event[0] in delivered] == events


@pytest.fixture
def generated(tmp_path):
    (tmp_path / "srs.toml").write_text(detectors.SRS)

    def generate(*options):
        words = ("--settings", tmp_path / "srs.toml", "--truth", tmp_path / "truth.jsonl", *options)
        assert nanet("generate", tmp_path / "x.pcap", *words) == 0
        return [(time, sorted(hits)) for time, hits in read_events(tmp_path / "truth.jsonl")]

    return generate


def delivered(folder):
    return [(time, sorted(hits)) for time, hits in read_events(folder / "events.jsonl")]


@each_way
@pytest.mark.parametrize("rate_mhz", [0.0001, 0.5])
def test_sparse_and_dense_events_all_come_back(tmp_path, generated, rate_mhz, way):
    truth = generated("--events", 300, "--rate-mhz", rate_mhz)
    stats = run(tmp_path / "x.pcap", tmp_path / "out", "--settings", tmp_path / "srs.toml", *WAYS[way])
    assert (stats["dropped"], stats["flagged"]) == ({}, {})
    assert delivered(tmp_path / "out") == truth


@each_way
def test_a_pause_longer_than_the_time_out_loses_nothing(tmp_path, generated, way):
    truth = generated("--events", 3000, "--rate-mhz", 1)
    with Capture(tmp_path / "x.pcap", bytes(6)) as original:
        frames = list(original)
    paused = [frame._replace(time_ns=frame.time_ns + 10**10 * (n > 6)) for n, frame in enumerate(frames)]
    write(tmp_path / "paused.pcap", [*paused, Frame(2 * 10**10, udp_frame(b"other", port=53))])
    stats = run(tmp_path / "paused.pcap", tmp_path / "out", "--settings", tmp_path / "srs.toml", *WAYS[way])
    assert (stats["dropped"], stats["flagged"], stats["lost_hits"]) == ({"unknown_port": 1}, {}, 0)
    assert delivered(tmp_path / "out") == truth


def test_the_hits_that_a_selection_withholds_are_not_called_lost(tmp_path, generated):
    generated("--events", 300, "--rate-mhz", 1)
    options = (
        "--select",
        "--sample",
        3,
        "--set=trigger.line[0].enabled=1",
        "--set=trigger.line[0].prescale=0",
    )
    stats = run(
        tmp_path / "x.pcap", tmp_path / "out", "--settings", tmp_path / "srs.toml", *options, *WAYS["host"]
    )
    assert (stats["events"], stats["dropped"]) == (100, {}) and "lost_hits" not in stats


@each_way
def test_a_fec_that_lags_while_the_other_sends_is_given_up_and_its_hits_are_counted(tmp_path, generated, way):
    truth = generated("--events", 3000, "--rate-mhz", 1)
    with Capture(tmp_path / "x.pcap", bytes(6)) as original:
        frames = [frame._replace(time_ns=frame.time_ns + 10**7 * (frame.data[29] == 2)) for frame in original]
    write(tmp_path / "lagging.pcap", sorted(frames, key=lambda frame: frame.time_ns))
    options = ("--settings", tmp_path / "srs.toml", "--timeout-us", 1000, *WAYS[way])
    stats = run(tmp_path / "lagging.pcap", tmp_path / "out", *options)
    assert stats["counters"]["event_merger.sorter.timeouts[1]"] >= 1
    assert stats["dropped"].keys() == {"late_fragment"}
    hits = [sum(len(own) for _, own in events) for events in (truth, delivered(tmp_path / "out"))]
    assert stats["lost_hits"] == hits[0] - hits[1] > 5000


def test_two_fecs_that_fill_a_link_lose_nothing_on_the_rtl(tmp_path, generated):
    truth = generated("--events", 20_000, "--rate-mhz", 1.8)
    options = ("--settings", tmp_path / "srs.toml", "--engine", "verilator", "--back-to-back")
    stats = run(tmp_path / "x.pcap", tmp_path / "out", *options)
    assert stats["cycles"] < 1130 * stats["frames_in"] and stats["frames_in"] > 100
    assert (stats["dropped"], stats["flagged"]) == ({}, {})
    assert delivered(tmp_path / "out") == truth


def test_nanet_capture_gets_the_hits_that_the_time_sorters_still_hold_at_its_end(tmp_path, generated):
    options = ("--settings", tmp_path / "srs.toml")
    capture = [
        Path(sys.executable).with_name("nanet"),
        "capture",
        "--out",
        tmp_path / "live",
        "--seconds",
        0.002,
    ]
    generated("--events", 400, "--rate-mhz", 1)
    assert nanet("simulate", tmp_path / "x.pcap", *options, "--back-to-back", "--", *capture) == 0
    counters = json.loads((tmp_path / "live/stats.json").read_text())["counters"]
    sent = counters["hit_decoder[0].hits"] + counters["hit_decoder[1].hits"]
    assert sent == sum(len(hits) for _, hits in delivered(tmp_path / "live")) > 1000
    assert not (tmp_path / "live/geometry.csv").exists()


def test_a_program_gets_none_of_the_hits_that_the_last_one_left_in_the_time_sorters(tmp_path, generated):
    generated("--events", 400, "--rate-mhz", 1)
    setup = settings.load(tmp_path / "srs.toml")
    with Card(shape=setup.shape) as card, Capture(tmp_path / "x.pcap", bytes(6)) as frames:
        setup.load(card.device, 1)
        card.send(next(iter(frames)).data)
        card.run(20_000)
        assert card.device["hit_decoder[0].hits"] + card.device["hit_decoder[1].hits"] > 0
        card.device.reset()
        card.device.register("events")
        card.device.stop("events")
        assert sum(buffer.records for buffer in card.device.buffers("events")) == 0
        assert card.registers["event_merger.collector.events"] > 0


def test_the_board_s_project_is_built_for_the_settings(tmp_path):
    (tmp_path / "srs.toml").write_text(detectors.SRS)
    command = [sys.executable, ROOT / "integration/de5net/command.py", "--build", tmp_path]
    options = {
        "env": os.environ | {"SETTINGS": str(tmp_path / "srs.toml")},
        "capture_output": True,
        "text": True,
    }
    for target in subprocess.run([*command, "targets"], check=True, **options).stdout.split():
        folder = build_target(target)
    (tmp_path / "dev").symlink_to(folder)
    assert (
        "for 2 SRS boards of 1024 channels"
        in subprocess.run([*command, "build"], check=True, **options).stdout
    )
    verilog = (tmp_path / "de5net/merge/rtl/card_x1_no_rings.v").read_text()
    assert "module card_x1_no_rings_HitTimer" in verilog and "SequenceTracker" not in verilog


def test_the_tutorial_prints_what_it_says_and_draws_its_pictures(tmp_path):
    commands, printed = pages.session("srs-events")
    (tmp_path / "srs.toml").write_text(*pages.blocks("srs-events", "toml"))
    (tmp_path / "charge.py").write_text(*pages.blocks("srs-events", "python"))
    assert pages.follow(f"source .venv/bin/activate\n{commands}", tmp_path) == printed
    assert (tmp_path / "result/overview.png").read_bytes().startswith(b"\x89PNG")
