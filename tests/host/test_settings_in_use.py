"""One settings file, through the commands and onto the card."""

import json
import re
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest

from nanet import settings
from nanet.binding.building import load_library
from nanet_sim.building.build import build_engine
from support import ROOT, nanet, read_jsonl, read_stats

PAGE = (ROOT / "docs/reference/settings.md").read_text()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The folder in which the manual's commands have run."""
    folder = tmp_path_factory.mktemp("example")
    (folder / "detector.toml").write_text(re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for line in re.findall(r"^nanet (.*)", PAGE, re.MULTILINE):
            assert nanet(*shlex.split(line)) == 0
    return folder


@pytest.fixture(scope="module")
def engine():
    return build_engine("csim")


@pytest.fixture(autouse=True)
def detector(example, engine, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NANET_SETTINGS", str(example / "detector.toml"))
    monkeypatch.setenv("NANET_MONITOR_DIR", str(tmp_path))
    monkeypatch.setenv("NANET_DEVICE", f"sim:{engine}")
    monkeypatch.setenv("NANET_LIBRARY", str(load_library()))
    capsys.readouterr()


def as_json(capsys, *arguments, status=0):
    assert nanet(*arguments, "--json") == status
    return json.loads(capsys.readouterr().out)


def fewest_hits(result):
    return min(int(row.split(",")[7]) for row in (result / "rings.csv").read_text().splitlines()[1:])


def test_the_card_follows_the_file_and_a_flag_overrides_it(example):
    stats = read_stats(example / "result")
    assert stats["links"][0]["ip"].startswith("10.0.0.5") and stats["datagrams"] == stats["frames_in"] > 0
    assert stats["events"] == 200 and not stats["flagged"]  # so no event was split, or waited for board 3
    hits = Counter(hit for event in read_jsonl(example / "result/events.jsonl") for hit in event["hits"])
    assert {hit // 512 for hit in hits} == {0, 1, 2} and not hits.keys() & {7, 600, 601}
    assert (fewest_hits(example / "result"), fewest_hits(example / "stricter")) == (6, 9)


def test_a_result_s_settings_repeat_the_run(example):
    for name in ("rings.csv", "events.jsonl", "settings.toml"):
        assert (example / "again" / name).read_text() == (example / "result" / name).read_text()


def test_align_finds_the_offsets_of_the_file_and_prints_lines_for_it(example, capsys):
    found = as_json(capsys, "align", example / "burst.pcap")
    assert found["offsets_ns"] == pytest.approx([0, -6.05, 39.96, 0], abs=0.1)
    assert found["mask"] == "7,600-601" and found["hot_tubes"] == []
    assert [pair["boards"] for pair in found["pairs"]] == [[0, 1], [0, 2], [1, 2]]
    assert nanet("align", example / "burst.pcap") == 0
    Path("lines.toml").write_text(re.split(r"For .*:\n", capsys.readouterr().out)[1])
    cure = {"offsets_ns": tuple(found["offsets_ns"]), "mask": [7, 600, 601]}
    assert settings.read(Path("lines.toml")) == cure


def test_a_simulated_program_gets_the_settings_with_the_geometry_of_the_flag(example):
    Path("one.csv").write_text("channel,x_mm,y_mm\n0,0,0\n")
    Path("mine.toml").write_text('geometry = "one.csv"\n' + (example / "detector.toml").read_text())
    options = ["--settings", "mine.toml", "--geometry", example / "result/geometry.csv"]
    program = [sys.executable, "-c", "import nanet_tools.cli; exit(nanet_tools.cli.main())"]
    capture = ["capture", "--out", "out", "--seconds", 0.001]
    assert nanet("simulate", example / "burst.pcap", *options, "--", *program, *capture) == 0
    assert Path("out/rings.csv").read_text() == (example / "result/rings.csv").read_text()


def test_bench_scores_with_the_thresholds(capsys):
    bench = ["bench", "--engine", "csim", "--search", "triplets", "--events", 30]
    report = as_json(capsys, *bench, "--min-hits", 64)
    assert (report["settings"]["min_hits"], report["settings"]["effort"]) == (64, 2)
    assert report["cards"]["triplets"]["scores"]["efficiency"] == 0


def test_the_commands_for_a_card_take_the_file_and_answer_in_json(capsys):
    state = as_json(capsys, "up", "--seconds", 1e-9)
    assert (state["ip"], state["mac"], state["pings"]) == ("10.0.0.5/24", "02:00:00:00:00:05", 0)
    report = as_json(capsys, "loopback", "--count", 5)
    assert report["passed"] and set(report["stages"].values()) == {5}
    assert as_json(capsys, "set", "event_merger.window=80") == {"event_merger.window": 80}


def test_a_loopback_that_fails_says_why_in_json(capsys, monkeypatch):
    monkeypatch.setattr("nanet_tools.live.loopback.PATIENCE_NS", 100_000)
    options = ["--to", 0, "--count", 2, "--set", "link_0.stack.arp_timeout=100"]
    report = as_json(capsys, "loopback", *options, status=1)
    assert not report["passed"] and "only 0 of 2" in report["fault"]
    assert report["registers"]["link_0.mac.receiver.frames"] == 0
