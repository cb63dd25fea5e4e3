"""docs/tutorials/own-boards.md, run as it is written."""

import fcntl
import json
import os
import re
import runpy
import shutil
import subprocess
import sys

import pytest

import pages
from nanet.sources import build_folder
from nanet_sim.building.build import build_target
from support import ROOT, read_jsonl, read_stats
from waiting import play, same_either_way, timeouts, watch

PAGE = (ROOT / "docs/tutorials/own-boards.md").read_text()
EXAMPLE = ROOT / "examples/own_board"
STEPS = ("Before you start", "3. The testbench", "4. Rings")


def commands(*headings):
    sections = {text.split("\n")[0]: text for text in PAGE.split("\n## ")}
    return "".join(re.search(r"```sh\n(.*?)```", sections[name], re.DOTALL)[1] for name in headings)


@pytest.fixture
def place():
    """The tests take turns in one folder, and so share its engines and benches."""
    build_folder().mkdir(parents=True, exist_ok=True)
    with (build_folder() / "tutorial.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        place = pages.lasting_place("own-boards")
        (place / "examples").symlink_to(ROOT / "examples")
        yield place


def check(folder, printed, engines):
    cases = (EXAMPLE / "decoder_tb.cpp").read_text().count("TEST_CASE")
    assert len(re.findall(rf"test cases: +{cases} \| +{cases} passed", printed)) == 2

    truth = read_jsonl(folder / "truth.jsonl")
    assert any(not event["hits"] for event in truth)
    rings = (folder / "mgp/rings.csv").read_text()
    assert rings.count("\n") > len(truth) / 2
    for result, engine in engines.items():
        stats = read_stats(folder / result)
        assert (stats["engine"], stats["events"], stats["dropped"]) == (engine, len(truth), {})
        assert "latency_ns" not in stats  # the meter reads MGP
        assert (folder / result / "rings.csv").read_text() == rings
        assert read_jsonl(folder / result / "events.jsonl") == read_jsonl(folder / "mgp/events.jsonl")


def test_the_tutorial_leads_from_a_testbench_on_the_rtl_to_rings(place):
    lines = commands(*STEPS).splitlines(keepends=True)
    printed = pages.follow("".join(line for line in lines if "own_rtl" not in line), place)
    check(place / "my_board", printed, {"own_c": "csim"})


def test_waits_behind_a_decoder_with_no_horizons_are_skipped_exactly(place, monkeypatch):
    monkeypatch.setenv("NANET_QUICK_BUILD", "1")  # the tutorial's engine
    decoder = shutil.copytree(EXAMPLE, place / "my_board") / "decoder.hpp"
    events = [{"timestamp": time, "fine": 0, "hits": [7, 519]} for time in (10, 4500)]
    frames = list(runpy.run_path(EXAMPLE / "write_capture.py")["frames"](map(json.dumps, events)))

    def scenario(card):
        buffers = watch(card, 2000)
        card.registers["event_merger.timeout"] = 14_000
        play(card, frames)
        return buffers

    seen = same_either_way(scenario, "csim", decoder=decoder)
    assert seen.counters["event_merger.collector.events"] == 2
    assert timeouts(seen)[2:] == [2, 2]


@pytest.mark.slow  # it builds one more card's RTL
def test_the_whole_tutorial_leads_to_rings_on_the_rtl(place):
    printed = pages.follow(commands(*STEPS, "5. What having no horizon costs"), place)
    check(place / "my_board", printed, {"own_c": "csim", "own_rtl": "verilator"})
    measured = [json.loads(line) for line in printed.splitlines() if line.startswith('{"events"')]
    assert [list(figures.values()) for figures in measured] == stated_delays()


def stated_delays():
    rows = re.findall(r"^\| (?:MGP|Hit lists)[^|]*\| \d+ µs \|(.*)\|$", PAGE, re.MULTILINE)
    return [[float(cell) for cell in row.split("|")] for row in rows]


def test_the_code_that_is_quoted_is_the_example_s():
    source = " ".join(
        ((EXAMPLE / "decoder.hpp").read_text() + (EXAMPLE / "decoder_tb.cpp").read_text()).split()
    )
    quoted = re.findall(r"```cpp\n(.*?)```", PAGE, re.DOTALL)
    assert len(quoted) >= 3
    for block in quoted:
        assert " ".join(block.split()) in source


@pytest.mark.slow
def test_the_board_s_project_has_the_decoder(tmp_path):
    command = [sys.executable, ROOT / "integration/de5net/command.py", "--build", tmp_path]
    environment = os.environ | {"DECODER": str(EXAMPLE / "decoder.hpp")}
    listed = subprocess.run(
        [*command, "targets"], env=environment, capture_output=True, text=True, check=True
    )
    for target in listed.stdout.split():
        folder = build_target(target)
    (tmp_path / "dev").symlink_to(folder)
    subprocess.run([*command, "build"], env=environment, check=True)
    verilog = (tmp_path / "de5net/merge/rtl/card_x1_no_rings.v").read_text()
    assert "module card_x1_no_rings_Checker" in verilog and "SequenceTracker" not in verilog
