"""`nanet bench`: its search for the highest rate, its report and its refusals."""

import itertools
import json
import os
import random
import shutil
import statistics
from xml.etree import ElementTree

import pytest

from nanet import geometry
from nanet.errors import NanetError
from nanet.formats.events import Event
from nanet.layers import M2EGP
from nanet.settings.quantities import QUANTITIES
from nanet_sim import performance_page, ring_model
from nanet_sim.building import build
from nanet_tools.analysis import scoring
from nanet_tools.bench import benchmark, effort_bench, plots, ring_labels, trials
from nanet_tools.bench.rate_search import Limit, highest_rate
from nanet_tools.bench.trials import Rig, Trial
from support import nanet, read_jsonl, run, toy_burst


def queue(card_mhz, link_mhz, spills_mhz, tried):
    """A card whose events, once it loses packets, come out misleadingly fast."""

    def trial(rate):
        tried.append(rate)
        carried = min(rate, link_mhz)
        if carried > spills_mhz:
            return Trial(rate, carried, carried, {"overflow": 1})
        return Trial(rate, carried, min(carried, card_mhz), {})

    return trial


def test_the_search_ends_just_below_the_throughput_and_names_the_bottleneck():
    rng = random.Random(1)
    for _ in range(500):
        card, link, tried = 10 ** rng.uniform(-1, 1.8), rng.uniform(5, 60), []
        limit = min(card, link)
        found = highest_rate(queue(card, link, 1.3 * card, tried), limit * rng.uniform(0.7, 1.5), 67)
        assert 0.975 * limit <= found.rate_mhz <= limit * (1 + trials.TOLERANCE)
        assert found.rate_mhz in tried
        assert len(tried) <= 7
        if abs(card / link - 1) > 0.01:
            assert found.limited_by == ("card" if card < link else "link")


def test_the_search_stays_below_losses_that_come_before_saturation():
    found = highest_rate(queue(20, 30, 12, []), 20, 67)
    assert 12 / 1.02 <= found.rate_mhz <= 12


def test_the_search_says_when_it_finds_no_limit_or_no_rate():
    assert highest_rate(queue(100, 100, 100, []), 50, 67) == (67, "generator")
    with pytest.raises(NanetError, match="no loss-free rate"):
        highest_rate(queue(20, 30, 0, []), 20, 67)


def test_events_that_go_missing_or_split_are_losses_even_if_uncounted():
    assert trials.losses({"link_0.buffer.dropped.overflow": 0}, 10, 10) == {}
    assert trials.losses({"link_0.buffer.dropped.overflow": 2}, 10, 7) == {"overflow": 2, "missing_events": 3}
    assert trials.losses({}, 10, 11) == {"extra_events": 1}


@pytest.mark.parametrize("rate_mhz", [0.5, 10, 67])
def test_a_burst_has_its_rate_and_keeps_events_apart(rate_mhz):
    burst = Rig([Event(0, [1]), Event(1, [2])], {}).burst(rate_mhz, 4000)
    assert [hits for _, hits in burst] == [[1], [2]] * 2000
    assert 4000 / (burst[-1].time * 24.951 / 256e3) == pytest.approx(rate_mhz, rel=0.002)
    gaps = [b.time - a.time for a, b in itertools.pairwise(burst)]
    assert min(gaps) >= 3 * 51
    assert statistics.pstdev(gaps) == pytest.approx(statistics.fmean(gaps) - 3 * 51, rel=0.06, abs=0.5)


def test_latency_is_measured_at_10_mhz_only_if_the_card_holds_it():
    assert benchmark.latency_rates(14.7) == [1.5, 5.9, 10, 13, 14.7]
    assert benchmark.latency_rates(3.14) == [0.31, 1.3, 2.2, 2.8, 3.14]


def test_efficiency_by_ring_count():
    scorer = scoring.Scorer()
    rings = [{"x": x, "y": 0, "r": 150, "hits": [0] * hits} for x, hits in ((0, 8), (99, 9), (200, 7))]
    for truth in ([], rings[:1], rings, rings[2:] * 2):
        scorer.add(truth, [scoring.Circle(0, 0, 150)])
    assert scorer.by_ring_count() == [
        {"rings": 1, "findable": 1, "efficiency": 1},
        {"rings": 3, "findable": 2, "efficiency": 0.5},
    ]


def report_of(capsys, *options):
    capsys.readouterr()
    assert nanet("bench", *options, "--json") == 0
    return json.loads(capsys.readouterr().out)


def labels(svg):
    return {element.text for element in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")}


def test_c_simulation_gives_the_scores_of_generate_and_run(tmp_path, capsys):
    sample = ("--events", 300, "--seed", 3, "--noise-hits", 4)
    assert nanet("generate", tmp_path / "in.pcap", *sample, "--rate-mhz", 10, "--truth", tmp_path / "t") == 0
    stats = run(tmp_path / "in.pcap", tmp_path / "out", "--truth", tmp_path / "t")
    options = ("--engine", "csim", "--search", "triplets", "--plots", tmp_path / "plots")
    report = report_of(capsys, "card", *sample, *options)
    assert set(report["cards"]["triplets"]) == {"scores", "by_ring_count"}
    assert report["cards"]["triplets"]["scores"] == stats["scores"]
    assert [path.name for path in (tmp_path / "plots").iterdir()] == ["efficiency.svg"]
    assert {"Efficiency", "triplets", "4"} <= labels(tmp_path / "plots" / "efficiency.svg")


def efforts():
    least, most = QUANTITIES["effort"].limits
    return list(range(least, most + 1))


def test_each_effort_has_the_scores_of_a_card_that_is_set_to_it(tmp_path, capsys):
    (tmp_path / "detector.toml").write_text("effort = 2\nmin_hits = 7\n")
    options = ("--engine", "csim", "--events", 60, "--settings", tmp_path / "detector.toml")
    report = report_of(capsys, "effort", *options)
    assert [point["effort"] for point in report["efforts"]] == efforts()
    assert (report["settings"]["min_hits"], "effort" in report["settings"]) == (7, False)
    for point in (report["efforts"][0], report["efforts"][-1]):
        alone = report_of(capsys, "--search", "triplets", "--effort", point["effort"], *options)
        assert point["scores"] == alone["cards"]["triplets"]["scores"]


def test_the_sweep_shows_each_efforts_own_rate(tmp_path, capsys, monkeypatch):
    """The rates are made up from the register, and C simulation finds the rings."""
    play = Rig.play
    monkeypatch.setattr(Rig, "play", lambda rig, burst: play(rig._replace(engine="csim"), burst))
    monkeypatch.setattr(Rig, "probe_mhz", lambda rig: 20 - rig.thresholds["ring_reco.effort"])
    monkeypatch.setattr(benchmark, "highest_rate", lambda trial, guess, most: Limit(guess, "card"))
    plots.effort([], tmp_path / "effort.svg")  # an earlier run's, which may be replaced
    report = report_of(capsys, "effort", "--events", 20, "--plots", tmp_path)
    default = QUANTITIES["effort"].default
    assert [path.name for path in tmp_path.iterdir()] == ["effort.svg"]
    assert {f"{n} (default)" if n == default else str(n) for n in efforts()} <= labels(
        tmp_path / "effort.svg"
    )
    head, rates, _, efficiencies, *_ = (
        line[24:].split() for line in effort_bench.table(report).splitlines()[2:]
    )
    assert head == [f"{n}*" if n == default else str(n) for n in efforts()]
    assert rates == [str(20 - n) for n in efforts()]
    assert efficiencies == [f"{point['scores']['efficiency']:.3f}" for point in report["efforts"]]


def test_ring_counts_are_held_against_a_files_labels(tmp_path, capsys):
    positions = ring_model.to_units(geometry.built_in())
    with_count = {len(ring_model.find_rings(hits, positions)): hits for _, hits in toy_burst(100, 1)}
    pairs = [(0, 0), (0, 1), (1, 1), (1, 1), (2, 3), (3, 2), (3, 3), (7, 3)]  # of label and count
    events = (M2EGP(hits=with_count[count], flags=0x3F, reserved=0x300 | label) for label, count in pairs)
    (tmp_path / "theirs.m2egp").write_bytes(b"".join(map(bytes, events)))
    options = ("--engine", "csim", "--search", "triplets", "--from", tmp_path / "theirs.m2egp")
    report = report_of(capsys, *options)
    assert [" ".join(line.split()) for line in benchmark.table(report).splitlines()[3:]] == [
        "count equals label 4",
        "3 and more as one 5",
        "",
        "rings found: triplets 0 1 2 3",
        "labelled 0 1 1 . .",
        "labelled 1 . 2 . .",
        "labelled 2 . . . 1",
        "labelled 3 . . 1 1",
        "labelled 7 . . . 1",
    ]
    assert nanet("bench", *options, "--plots", tmp_path) == 1
    assert "--plots needs --engine verilator" in capsys.readouterr().err


def test_an_event_that_is_played_again_is_compared_once():
    agreed = ring_labels.agreement([1, 4], [1, 5] * 3)
    assert (agreed["events"], agreed["equal"], agreed["same_class"]) == (2, 1, 2)


def test_the_cards_own_events_have_no_labels_even_if_flagged(tmp_path, capsys):
    assert nanet("generate", tmp_path / "in.pcap", "--events", 20, "--boards", "0,1") == 0
    assert run(tmp_path / "in.pcap", tmp_path / "out", "--also", "m2egp")["flagged"]
    assert nanet("bench", "--engine", "csim", "--from", tmp_path / "out/events.m2egp") == 1
    assert "has no true rings" in capsys.readouterr().err


def test_the_merger_alone_is_limited_by_the_link(tmp_path, capsys):
    """Events of 3 hits on each board are 32 bytes. Every 6.39 µs, four frames add 82 bytes each."""
    hits = [512 * board + channel for board in range(4) for channel in range(3)]
    (tmp_path / "one.jsonl").write_text(json.dumps({"hits": hits}))
    merger = report_of(capsys, "--from", tmp_path / "one.jsonl", "--mode", "events")["cards"]["merger"]
    link_mhz = (1250 - 4 * 82 / 6.3875) / 32
    assert merger["limited_by"] == "link"
    assert 0.985 * link_mhz <= merger["highest_rate_mhz"] <= link_mhz * (1 + trials.TOLERANCE)


def test_the_report_on_rtl(tmp_path, capsys, monkeypatch):
    """Short laps and few loads, for speed. At the default effort the link would be the limit."""
    monkeypatch.setattr(trials, "MIN_LAP_EVENTS", 600)
    monkeypatch.setattr(benchmark, "LOADS", (0.4,))
    report = report_of(capsys, "--search", "triplets", "--effort", 5, "--events", 600, "--plots", tmp_path)
    card = report["cards"]["triplets"]
    assert (10 < card["highest_rate_mhz"] < 20, card["limited_by"]) == (True, "card")
    assert any(not trial["sustained"] for trial in card["trials"])
    low, *_, high = card["latency_ns"]
    assert high["rate_mhz"] == card["highest_rate_mhz"]
    assert 0 < low["min"] < low["p50"] < low["p90"] < low["p99"] <= low["max"] < high["max"]
    assert {"triplets, median", "triplets, worst"} <= labels(tmp_path / "latency.svg")
    rows = [line.split() for line in benchmark.table(report).splitlines()]
    assert ["loss-free", "up", "to,", "MHz", str(card["highest_rate_mhz"])] in rows
    assert ["efficiency", f"{card['scores']['efficiency']:.3f}"] in rows
    assert rows[-1][-1] == f"{high['max'] / 1000:.1f}"


@pytest.mark.slow
def test_the_two_searches_are_different_builds(capsys):
    cards = report_of(capsys, "--engine", "csim", "--events", 2000)["cards"]
    assert (
        0.78 < cards["histogram"]["scores"]["efficiency"] < 0.87 < cards["triplets"]["scores"]["efficiency"]
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--events 0", "--events must be from 1"),
        ("--events 200001", "--events must be from 1"),
        ("--engine csim --mode events", "finds no rings"),
        ("--engine csim --from hits.jsonl", "has no true rings"),
        ("--from empty.jsonl", "holds no events"),
        ("--from absent.jsonl", "No such file"),
        ("--from hits.jsonl --photons 20", "not those of --from"),
        ("--mode events --plots here", "needs --mode rings"),
        ("--events 9 --plots hits.jsonl", "not a folder"),
        ("effort --events 9 --plots hits.jsonl", "not a folder"),
        ("effort --search histogram", "only the triplet search"),
        ("effort --mode events", "only the triplet search"),
        ("effort --effort 2", "tries every effort"),
        ("effort --events 9 --engine csim --plots here", "needs --engine verilator and true rings"),
        ("effort --from hits.jsonl --plots here", "needs --engine verilator and true rings"),
    ],
)
def test_refusals_come_before_any_simulation(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(benchmark, "measure")
    (tmp_path / "hits.jsonl").write_text('{"hits": [1]}\n')
    (tmp_path / "empty.jsonl").touch()
    assert nanet("bench", *options.split()) == 1
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.jsonl", "hits.jsonl"]


def test_without_verilator_it_says_what_to_do(monkeypatch, capsys):
    monkeypatch.setattr(shutil, "which", lambda tool: None)
    assert nanet("bench", "--events", 9) == 1
    assert "need Verilator (see `nanet doctor`); --engine csim" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("configured", "asked", "rings", "folder", "option"),
    [
        ("OFF", "triplets", True, "dev", None),
        ("OFF", "histogram", True, "histogram/dev", "ON"),
        ("OFF", "histogram", False, "dev", None),
        ("ON", None, True, "dev", None),
        ("ON", "histogram", True, "dev", None),
        ("ON", "triplets", True, "triplets/dev", "OFF"),
    ],
)
def test_the_other_search_has_its_own_folder(tmp_path, monkeypatch, configured, asked, rings, folder, option):
    builds = []
    monkeypatch.setenv("NANET_BUILD_DIR", str(tmp_path))
    monkeypatch.setattr(
        build.BuildFolder, "build", lambda self, _: builds.append((self.path, self.options[2:]))
    )
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev" / "CMakeCache.txt").write_text(f"A:BOOL=ON\nNANET_HISTOGRAM_SEARCH:BOOL={configured}\n")
    for _ in range(2):
        build.build_engine("verilator", rings=rings, search=asked)
    assert builds == [(tmp_path / folder, [f"-DNANET_HISTOGRAM_SEARCH={option}"] if option else [])] * 2
    assert os.path.realpath(tmp_path / folder / "rtl" / "cache") == str(tmp_path / "dev" / "rtl" / "cache")


def test_the_toy_can_be_brighter_noisier_and_shifted(tmp_path):
    def means(*options):
        assert (
            nanet("generate", tmp_path / "a.pcap", "--events", 2000, "--truth", tmp_path / "t", *options) == 0
        )
        events = read_jsonl(tmp_path / "t")
        rings = [ring for event in events for ring in event["rings"]]
        noise = [
            set(event["hits"]).difference(*(ring["hits"] for ring in event["rings"])) for event in events
        ]
        values = ([len(r["hits"]) for r in rings], map(len, noise), *([r[k] for r in rings] for k in "xy"))
        return [statistics.fmean(each) for each in values]

    usual, (hits, noise, _, _) = means(), means("--photons", 16.5, "--noise-hits", 2)
    assert (hits / usual[0], noise) == pytest.approx((16.5 / 13.2, 2), rel=0.05)
    assert means("--centre-mm", "-60,40")[2:] == pytest.approx([-60, 40], abs=5)


@pytest.mark.parametrize("option", ["--photons=nan", "--noise-hits=-1", "--centre-mm=1", "--centre-mm=0,inf"])
def test_bad_light_is_refused(tmp_path, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        nanet("generate", tmp_path / "a.pcap", option)
    assert "expected" in capsys.readouterr().err


def test_refreshing_the_page_replaces_only_what_the_commands_printed():
    page = "a\n```console\n$ nanet bench --seed 1\nold\n\nold\n```\nb\n"
    page += "```console\n$ nanet bench\n```\n```sh\nc\n```\n"
    assert performance_page.refreshed(page, lambda words: f"{words}\n") == (
        "a\n```console\n$ nanet bench --seed 1\n['bench', '--seed', '1']\n```\nb\n"
        "```console\n$ nanet bench\n['bench']\n```\n```sh\nc\n```\n"
    )
