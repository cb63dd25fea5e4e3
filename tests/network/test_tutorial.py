"""docs/tutorials/ring-counter.md, run as it is written."""

import re

import numpy as np
import pytest

import pages
from hls2rtl.estimates.fpga import Design
from hls2rtl.synthesis import synthesise
from nanet.result_folder import ResultFolder
from nanet.sources import build_folder
from nanet.units import CYCLE_NS, SCORE_STEPS
from nanet_sim.building.register_headers import write_register_headers
from networks import replay
from support import ROOT, read_stats

PAGE = "ring-counter"
START, TRAIN, RUN, ON_RTL, _FOR_THE_BOARD, ON_RINGS = pages.blocks(PAGE, "sh")
GENERATE = RUN.splitlines(keepends=True)[0]
EVENTS = 5000
ALL_AGREE = f"{EVENTS} of {EVENTS} events have exactly the scores of predict\n"
ALUTS, M20KS = 469_440, 2_560


def follow(name, then):
    place = pages.lasting_place(name)
    (place / "examples").symlink_to(ROOT / "examples")
    convert, said = pages.session(PAGE)
    printed = pages.follow(START + TRAIN + convert + then, place)
    assert said in printed
    return place / "my_counter", printed


def matrices(text):
    """The last that are in it: the network's, the ring finder's and the cut's."""
    rows = re.findall(r"^(?:[012]|3\+)((?: +\d+){12})$", text, re.MULTILINE)[-4:]
    return np.array([row.split() for row in rows], int).reshape(4, 3, 4).swapaxes(0, 1)


def accepted_by_the_menu(result):
    events = list(ResultFolder(result).events_with_rings())
    for event in events:
        by_network, by_finder = np.argmax(event.scores) >= 2, len(event.rings) >= 2
        assert event.lines == by_network + 2 * by_finder + 4 * (by_network and by_finder)
    return [event for event in events if event.lines]


def stated(pattern):
    return float(re.search(pattern, pages.page_text(PAGE))[1].replace(",", ""))


def test_the_counter_beats_the_cut_on_hits_matches_predict_and_holds_its_rate_on_the_rtl():
    folder, printed = follow("ring-counter", RUN)
    assert pages.blocks(PAGE, "toml") == [(folder / "menu.toml").read_text()]
    assert ALL_AGREE in printed

    network, finder, cut = matrices(printed)
    on_the_page = matrices(*pages.blocks(PAGE, "text"))
    assert np.array_equal((finder, cut), on_the_page[1:])
    assert network.trace() == pytest.approx(on_the_page[0].trace(), abs=0.01 * EVENTS)
    assert network.trace() > cut.trace() + 0.025 * EVENTS

    assert len(accepted_by_the_menu(folder / "result")) > EVENTS / 3

    events = list(ResultFolder(folder / "result").events_with_rings())
    header, hits, rings = (
        folder / "counter/classifier.hpp",
        [e.hits for e in events],
        [e.rings for e in events],
    )
    steps = np.array([event.scores for event in events]) * SCORE_STEPS
    assert np.array_equal(replay(header, hits[:500], rings[:500], "verilator")[0], steps[:500])
    scores, clocks = replay(header, hits, rings, "verilator", stalls=0)
    assert np.array_equal(scores, steps)
    last_words = np.cumsum([1 + -(-len(each) // 8) for each in hits])
    (latency,) = set(clocks - last_words)
    assert latency in (stated(r"\| Latency \| (\d+) or"), stated(r"\| Latency \| \d+ or (\d+) clocks"))
    assert 1000 * EVENTS / (clocks[-1] * CYCLE_NS) >= stated(r"\| Rate \| (\d+) MHz") > 10


@pytest.mark.soak
def test_the_whole_card_s_rtl_holds_10_mhz_with_the_counter(tmp_path):
    folder, printed = follow("ring-counter-rtl", GENERATE + ON_RTL)
    assert ALL_AGREE in printed
    stats = read_stats(folder / "on_rtl")
    assert (stats["engine"], stats["events"], stats["dropped"], stats["unsent"]) == (
        "verilator",
        EVENTS,
        {},
        {},
    )
    assert stats["primitives"] == len(accepted_by_the_menu(folder / "on_rtl")) > EVENTS / 3
    assert stats["latency_ns"]["max"] < 25_000  # of a burst of 500 µs, so nothing queued up

    folders = [ROOT / "hls", write_register_headers(tmp_path / "registers")]
    built = synthesise(folder / "counter/classifier.hpp", "Classifier", tmp_path, include_dirs=folders)
    area = Design(built.verilog.read_text(), "Classifier", build_folder() / "report").area()
    assert area.aluts == pytest.approx(stated(r"\| Size \| ([\d,]+) ALUTs"), rel=0.03)
    assert area.multipliers == 0
    assert counter_beside_the_card()[1] + area.block_rams < 0.75 * M20KS


def counter_beside_the_card():
    """The logic with the counter's, and the RAM without."""
    rows = re.findall(r"^\| `(?:full|classifier_guard)` \|(.*)", pages.page_text("resources"), re.MULTILINE)
    aluts, _, mlabs, m20ks = sum(np.array(row.replace(",", "").split("|")[:4], int) for row in rows)
    return aluts + mlabs + stated(r"\| Size \| ([\d,]+) ALUTs"), m20ks


def test_the_page_gives_the_counter_s_share_of_the_de5net():
    assert (
        round(100 * counter_beside_the_card()[0] / ALUTS) == stated(r"(\d+) % of the DE5-Net's logic") < 100
    )


@pytest.mark.xfail(
    strict=True, reason="the full card leaves 1,900 ALUTs under the mark, and the counter needs 9,000"
)
def test_the_counter_leaves_the_presets_room_for_routing():
    assert counter_beside_the_card()[0] < 0.75 * ALUTS


@pytest.mark.soak
def test_the_counter_on_the_rings_counts_as_the_page_says():
    _, printed = follow("ring-counter-rings", GENERATE + ON_RINGS)
    assert ALL_AGREE in printed
    right = 100 * matrices(printed)[0].trace() / EVENTS
    assert right == pytest.approx(stated(r"That network counts ([\d.]+) %"), abs=1)
