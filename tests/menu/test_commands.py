"""A menu through the commands, wherever the work is done."""

import json
import sys
from pathlib import Path

import pytest

from nanet import capture, settings
from pages import blocks, follow, session
from random_menus import awkward_frames
from support import nanet, run

PROCESSES = ("card", "split", "host")
ON_RINGS = """\
select = true
sample = 5
primitives = "192.0.2.50:58914"
[menu."e, or so"]
min_radius_mm = 185
flagged = "reject"
[menu.several]
min_rings = 2
prescale = 2
[menu.busy]
min_hits = 70
veto = true
"""
ON_HITS = """\
select = true
sample = 5
mode = "events"
[menu.large]
min_hits = 20
[menu.flagged]
flagged = "only"
"""


@pytest.fixture
def burst(tmp_path):
    capture.write(tmp_path / "in.pcap", awkward_frames())
    return tmp_path / "in.pcap"


def files_of(result):
    names = ("events.jsonl", "rings.csv", "primitives.csv")
    return {name: (result / name).read_text() for name in names if (result / name).exists()}


@pytest.mark.parametrize(("text", "files"), [(ON_RINGS, 3), (ON_HITS, 1)], ids=["rings", "events"])
def test_the_card_and_the_host_write_the_same_results(tmp_path, burst, text, files):
    (tmp_path / "menu.toml").write_text(text)
    options = ("--settings", tmp_path / "menu.toml", "--buffer-bytes", 2048)
    card, *others = (run(burst, tmp_path / name, "--process", name, *options) for name in PROCESSES)
    assert min(card["trigger"][count] for count in ("accepted", "sampled", "withheld")) > 5
    assert len(files_of(tmp_path / "card")) == files
    for name, stats in zip(PROCESSES[1:], others, strict=True):
        assert files_of(tmp_path / name) == files_of(tmp_path / "card")
        for key in ("trigger", "events", "rings", "primitives", "flagged", "dropped"):
            assert stats[key] == card[key], (name, key)
    assert settings.load(tmp_path / "host/settings.toml").menu == settings.load(tmp_path / "menu.toml").menu


@pytest.mark.parametrize("process", ["card", "split"])
def test_a_capture_under_simulate_has_the_menu(tmp_path, burst, process):
    (tmp_path / "menu.toml").write_text(ON_RINGS.replace("primitives =", "#"))
    expected = run(burst, tmp_path / "run", "--settings", tmp_path / "menu.toml")["trigger"]
    program = (Path(sys.executable).with_name("nanet"), "capture", "--seconds", 0.002, "--process", process)
    assert (
        nanet(
            "simulate", burst, "--settings", tmp_path / "menu.toml", "--", *program, "--out", tmp_path / "c"
        )
        == 0
    )
    assert files_of(tmp_path / "c") == files_of(tmp_path / "run")
    found = json.loads((tmp_path / "c/stats.json").read_text())["trigger"]
    assert [found[key] for key in ("accepted", "withheld", "select")] == [
        expected[key] for key in ("accepted", "withheld", "select")
    ]


def test_the_manual_s_menus_do_what_it_says(tmp_path):
    first, *others = blocks("how-to/trigger", "toml")
    for text in others:
        (tmp_path / "other.toml").write_text(text)
        assert settings.load(tmp_path / "other.toml").line_names()
    (tmp_path / "menu.toml").write_text(first)
    (tmp_path / "decide.py").write_text(*blocks("how-to/trigger", "python"))
    commands, printed = session("how-to/trigger")
    assert follow(f"PATH=.venv/bin:$PATH\n{commands}", tmp_path) == printed
