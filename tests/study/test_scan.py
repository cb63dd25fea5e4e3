"""`nanet scan`: its figures, what it simulates, its files and its refusals."""

import csv
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from nanet.errors import NanetError
from nanet_tools import study
from nanet_tools.scans import sweep
from support import ROOT, nanet, read_jsonl

MOODY = ROOT / "tests/own/moody.hpp"  # whose card the tests of the sockets build too
RADIUS = "menu.electron.min_radius_mm"


def tables(folder):
    return {path.name: path.read_text() for path in Path(folder).glob("*.csv")}


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize(
    ("key", "values"),
    [(RADIUS, [170, 185, 188.1]), ("menu.multi.prescale", [0, 3]), ("trigger.line[2].hits.min", [20, 35])],
)
def test_the_model_gives_what_simulation_does_without_simulating(result, simulated, key, values):
    modelled = study.scan(result, key, values, out="model", formats=[], jobs=1)
    assert modelled.simulations == len(simulated) == 0
    card = study.scan(result, key, values, out="card", formats=[], jobs=1, simulate=True)
    assert card.simulations == len(simulated) == len(values)
    assert tables("model") == tables("card") and len(tables("card")) == 3
    assert len(set(card.points["fired"])) == len(values)


def test_they_also_agree_for_a_detector_of_another_size():
    small = {"max_radius_mm": 30, "min_radius_mm": 13}
    run = study.run(study.generate("a.pcap", "a.jsonl", events=100, **small), min_electrons=1, **small)
    assert run.stats["settings"]["scale"] < 0.2
    modelled, card = (
        study.scan(run, "electron_min_mm", [26.51, 27.77], jobs=1, simulate=simulate)
        for simulate in (False, True)
    )
    assert (modelled.simulations, card.simulations) == (0, 3) and len(set(card.points["fired"])) == 3
    assert repr(modelled.points) == repr(card.points) and modelled.points["efficiency"][0] > 0.9


def test_lost_events_do_not_trigger_and_are_told(result):
    events = Path(shutil.copytree(result.path, "r"), "events.jsonl")
    events.write_text("".join(events.read_text().splitlines(True)[20:]))
    with pytest.warns(study.NanetWarning) as told:
        points = study.scan("r", RADIUS, [185]).points
    assert any("r: 20 event(s) were lost" in str(warning.message) for warning in told)
    assert points["fired"] == result.fired("electron")[20:].sum() < result.fired("electron").sum()
    assert points["efficiency_of"] == study.scan(result, RADIUS, [185]).points["efficiency_of"]


def test_a_capture_is_simulated_once_for_the_trigger_and_at_each_point_for_the_rings(bursts, simulated):
    window = study.scan(bursts[0], "electron_min_mm", "170:195", min_electrons=1, jobs=1)
    assert (window.simulations, len(simulated), len(window.points), window.species) == (1, 1, 26, "e")
    hits = study.scan(bursts[0], "min_hits", [9], min_electrons=1, jobs=1)
    assert [setup.quantity("min_hits") for setup in simulated[1:]] == [9, 5] and hits.simulations == 2
    ours, theirs = (scan.points[scan.points["working_point"]] for scan in (window, hits))
    assert (ours["value"], theirs["value"]) == (185, 5)
    assert ours[["fired", "efficiency", "rate_hz"]] == theirs[["fired", "efficiency", "rate_hz"]]
    assert hits.points["fired"][1] < hits.points["fired"][0]


def test_a_capture_keeps_its_map_and_scale_as_a_result_does(bursts, menu, result):
    radii, wider = [100, 205, 300], {"scale": 1.5, "max_radius_mm": 205}
    ours, theirs = (
        study.scan(each, "max_radius_mm", radii, menu=menu, species="e", jobs=1, **wider).points
        for each in (bursts[0], study.run(bursts[0], **wider))
    )
    assert repr(ours) == repr(theirs) and ours["efficiency"][2] > 0.8
    for each in (bursts[0], result):
        with pytest.raises(NanetError, match=r"max_radius_mm=260: .* at a scale of 1$"):
            study.scan(each, "max_radius_mm", [205, 260])


@pytest.mark.parametrize(
    ("key", "values", "line", "species"),
    [
        (RADIUS, "175:190:5", None, "e"),
        ("min_rings", "0:3", "multi", None),
        ("menu.multi.prescale", "1:4", None, None),
    ],
)
def test_a_species_is_chosen_only_if_it_stands_out(result, key, values, line, species):
    assert study.scan(result, key, values, line=line).species == species


def test_a_result_made_with_select_is_simulated_again_or_refused(bursts, menu, result, simulated):
    capture = shutil.copy(bursts[0].captures[0], "copy.pcap")
    selected = study.run(capture, truth=bursts[0].truth, menu=menu, select=True)
    scans = [study.scan(each, RADIUS, [160, 185]) for each in (selected, result)]
    assert [scan.simulations for scan in scans] == [1, 0] and len(simulated) == 2
    assert scans[0].points.tolist() == scans[1].points.tolist()
    for fate, spoil in (("changed", lambda path: path.write_bytes(b"x")), ("gone", Path.unlink)):
        spoil(Path(capture))
        with pytest.raises(
            NanetError, match=rf"`select` kept \d+ events out of it, but .*copy.pcap has {fate}"
        ):
            study.scan(selected, RADIUS, [160, 185])


def test_another_menu_needs_no_simulation_but_another_ring_finder_does(result, simulated, capsys):
    Path("new.toml").write_text("[menu.big]\nmin_hits = 10\n")
    for more, simulations in (((), 0), (("--min-hits", 5), 0), (("--set", "ring_reco.min_hits=7"), 1)):
        vary = ("--vary", "menu.big.min_hits=10,20", "--json")
        assert nanet("scan", result.path, "--settings", "new.toml", *more, *vary) == 0
        printed = json.loads(capsys.readouterr().out)
        assert printed["simulations"] == len(simulated) == simulations
        assert [p["fired"] for p in printed["points"]] == [
            (result.events["nhits"] >= n).sum() for n in (10, 20)
        ]


def test_the_usual_settings_do_not_override_a_result_s(result, monkeypatch, capsys):
    Path("usual.toml").write_text("[menu.other]\n")
    monkeypatch.setenv("NANET_SETTINGS", "usual.toml")
    assert nanet("scan", result.path, "--vary", f"{RADIUS}=180,190") == 0
    assert capsys.readouterr().out.strip().endswith(repr(study.scan(result, RADIUS, [180, 190]))[-200:])


def test_a_filter_s_register_and_a_classifier_s_score_are_scanned(monkeypatch):
    monkeypatch.setenv("NANET_QUICK_BUILD", "1")
    burst = study.generate("a.pcap", "a.jsonl", events=40)
    own = dict.fromkeys(("decoder", "filter", "classifier"), MOODY)
    mood = MOODY.read_text().partition("struct Filter {")[2].partition("kDropsSmall")[0].count(",")
    run = study.run(burst, **own, registers={"filter.mood": mood}, menu={"net": {"min_score": 2}})
    truth = read_jsonl(burst.truth)
    assert 0 < len(run.events) == sum(len(event["hits"]) >= 20 for event in truth) < 40
    assert np.array_equal(run.scores[:, 0], run.events["nrings"]) and run.stats["scores"]["efficiency"] > 0.8

    scores = study.scan(run, "menu.net.min_score", [1, 2])
    assert scores.points["fired"].tolist() == [(run.events["nrings"] >= n).sum() for n in (1, 2)]
    assert scores.simulations == 0

    points = study.scan(run, "filter.min_hits", [0, 255], menu={"all": {}}, species="any", jobs=1).points
    assert points[["value", "fired", "working_point"]].tolist() == [
        (0, 40, False),
        (20, len(run.events), True),
        (255, 0, False),
    ]
    assert points["efficiency"][[0, 2]].tolist() == [1, 0] and len(set(points["efficiency_of"])) == 1
    assert points["rate_hz"][2] == 0 and len(set(points["seconds"])) == 1


def test_bursts_add_up_even_if_one_lacks_a_species(bursts, menu, result):
    Path("kaons.jsonl").write_text(Path(bursts[1].truth).read_text().replace('"pi"', '"K"'))
    other = study.Burst(bursts[1].captures, "kaons.jsonl")
    first, second, both = (
        study.scan(each, RADIUS, [180, 185], menu=menu, jobs=1) for each in (result, other, [result, other])
    )
    for column in ("events", "seconds", "fired", "efficiency_of", "rejection_of"):
        assert both.points[column] == pytest.approx(first.points[column] + second.points[column])
    kaons = [scan.view(species="K").points for scan in (second, both)]
    assert np.array_equal(kaons[1]["rejection_of"], kaons[0]["rejection_of"] + 200)


def test_turn_on_curves_count_the_events_of_each_bin(bursts, result):
    truth, fired = read_jsonl(bursts[0].truth), result.fired("electron")
    places = {"radius_mm": {}, "hits": {}}
    for event in truth:
        if (
            event["rings"]
            and len((largest := max(event["rings"], key=lambda r: (r["r"], len(r["hits"]))))["hits"]) >= 8
        ):
            places["radius_mm"][event["event"]] = largest["r"]
        if sizes := [len(ring["hits"]) for ring in event["rings"] if ring["species"] == "mu"]:
            places["hits"][event["event"]] = max(sizes)
    table = study.scan(result, RADIUS, [185], species="mu").turn_on
    for axis, own in places.items():
        bins = table[table["against"] == axis]
        assert len(bins) > 3 and bins["efficiency_of"].sum() == len(own)
        for low, high, efficiency in bins[["low", "high", "efficiency"]].tolist():
            assert efficiency == fired[[n for n, place in own.items() if low <= place < high]].mean()


def test_with_no_truth_or_no_rings_it_gives_rates(bursts, capsys):
    Path("menu.toml").write_text("[menu.big]\nprescale = 60\n")
    arguments = (*bursts[0].captures, "--settings", "menu.toml", "--mode", "events", "--format", "svg")
    assert nanet("scan", *arguments, "--vary", "menu.big.min_hits=0,20", "--out", "s") == 0
    assert {path.name for path in Path("s").iterdir()} == {
        "scan.csv",
        "all_lines.csv",
        "scan.svg",
        "scan.json",
    }
    big = sum(len(event["hits"]) >= 20 for event in read_jsonl(bursts[0].truth))
    assert [(row["value"], int(row["passed"]), row["efficiency"]) for row in rows("s/scan.csv")] == [
        ("0", 200, ""),
        ("20", big, ""),
        ("", 200, ""),
    ]
    assert (
        "After the prescale" in (picture := Path("s/scan.svg").read_text()) and "mathdefault" not in picture
    )


def test_values_may_be_text_and_a_setting_that_changes_nothing_is_told(result):
    with pytest.warns(study.NanetWarning, match="no count changes"):
        scan = study.scan(result, "menu.electron.flagged", "reject,accept")
    assert scan.points["value"].tolist() == ["reject", "accept", "cut"]
    labels = scan.picture("scan").figure.axes[0].get_xticklabels()
    assert [label.get_text() for label in labels] == ["reject", "accept", "cut"]
    enabled = study.scan(result, "menu.multi.enabled", [True, False])
    assert (len(enabled.points), len(enabled.view(line="").points)) == (1, 2)


def test_the_roc_curve_shows_the_table(result):
    scan = study.scan(result, RADIUS, "175:190:5")
    (axes,) = scan.picture("roc").figure.axes
    curve, star = (container.lines[0].get_xydata() for container in axes.containers)
    expected = 100 * np.array(scan.points[["efficiency", "rejection"]].tolist())
    assert np.allclose(curve.astype(float), expected) and np.allclose(star.astype(float), expected[2])
    assert "185" in [text.get_text() for text in axes.texts]


def test_a_scan_replaces_only_its_own_files(result, simulated, capsys):
    scan = study.scan(result, RADIUS, [180, 185])
    scan.save("s", formats=["svg"])
    Path("s/notes.txt").write_text("mine")
    assert sorted(scan.save("s", formats=[])) == sorted(set(Path("s").iterdir()) - {Path("s/notes.txt")})
    for name in ("roc.png", "scan.csv", "scan.json"):
        path = Path(shutil.copytree("s", name), name)
        path.write_text("mine")
        assert nanet("scan", result.path, "--vary", "min_hits=4,6", "--out", name, "--jobs", 1) == 1
        assert "is not as a scan wrote it" in capsys.readouterr().err
        assert path.read_text() == "mine" and not simulated


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--vary min_hits", "expected KEY=START:STOP"),
        ("--vary min_hits=9:3", "must rise"),
        ("--vary min_hits=3:9:0", "must be above 0"),
        ("--vary min_hits=3:nan", "expected KEY=START:STOP"),
        ("--vary electron_min_mm=0:1e30:1e-30", "at most 1000"),
        ("--vary window_ns=1:20:0.1", "the limit is 100"),
        ("--vary electron_min_mm=170:1950", "does not fit the register"),
        ("--vary electron_min_mm=190,210", "electron_min_mm=210: electron_min_mm, 210, is above"),
        ("--vary min_hits=4:6:0.5", "min_hits=4.5: min_hits: expected a whole number"),
        ("--vary min_hit=4,5", "the nearest is min_hits"),
        ("--vary menu.muon.min_hits=1,2", "no line 'muon'"),
        ("--vary filter.min_hits=1,2", "needs a filter"),
        ("--vary mode=raw,rings", "raw mode has no trigger"),
        ("--vary min_hits=4,5 --line electrons", "the nearest is electron"),
        ("--vary min_hits=4,5 --species K", "choose from e, mu, pi, any"),
        ("--vary min_hits=4,5 --vary effort=1,2", "give --vary once"),
        ("--vary min_hits=4,5 --truth a b", "need as many truths"),
        ("--vary min_hits=4,5 --truth a", "a does not exist"),
        ("RESULT --vary min_hits=4,5", "given twice"),
        ("CAPTURE --vary min_hits=4,5", "has no truth, and other bursts have"),
        ("CAPTURE --vary min_hits=4,5 --truth TRUTH TRUTH", "have different triggers"),
    ],
)
def test_a_mistake_is_refused_before_any_work(bursts, result, simulated, capsys, arguments, cause):
    named = {"RESULT": result.path, "CAPTURE": bursts[1].captures[0], "TRUTH": bursts[1].truth}
    words = [named.get(word, word) for word in arguments.split()]
    try:
        assert nanet("scan", result.path, *words, "--out", "s", "--jobs", 1) == 1
    except SystemExit as end:
        assert end.code == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not simulated and not Path("s").exists()


@pytest.mark.parametrize(
    ("key", "text", "values"),
    [
        ("min_rings", "0:3", [0, 1, 2, 3]),
        (RADIUS, "180:185", [180 + n / 4 for n in range(21)]),
        (RADIUS, "184.7:185:0.1", [184.7, 184.8, 184.9, 185]),
        (RADIUS, "190, 185,190", [185, 190]),
    ],
)
def test_a_range_has_the_points_that_the_setting_can_take(result, key, text, values):
    assert study.scan(result, key, text).points["value"].tolist() == values


def test_any_text_is_a_sweep_or_is_refused():
    rng, parsed = random.Random(1), 0
    parts = [*'0123456789::::,,..-e[]= "\n', "1e99", "1e-99", "nan", "true", "٣"]
    for _ in range(20_000):
        try:
            _, values = sweep.parse("k=" + "".join(rng.choices(parts, k=rng.randint(0, 7))))
            if isinstance(values, sweep.Span):
                listed = values.values(30, lambda _: rng.random() < 0.5)
                assert 2 <= len(listed) <= sweep.MOST_POINTS and listed == sorted(listed)
                parsed += 1
        except NanetError:
            pass
    assert parsed > 50
