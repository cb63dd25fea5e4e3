"""The trigger's part of `nanet score`."""

import json
import math
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from nanet import capture
from nanet_tools import study
from nanet_tools.analysis.estimates import share
from support import nanet, read_jsonl


def scored(capsys, *arguments):
    capsys.readouterr()
    assert nanet("score", *arguments, "--json") == 0
    return json.loads(capsys.readouterr().out)


def counts(stage):
    return {
        row["species"]: [row[name] and (row[name]["events"], row[name]["of"]) for name in list(row)[1:]]
        for row in stage["by_species"]
    }


def by_hand(truth, triggered):
    """The manual's definitions. `triggered` holds the numbers of true events."""

    def of(events, wanted):
        events = list(events)
        return (sum((e["event"] in triggered) == wanted for e in events), len(events)) if events else None

    def has(event, species, hits):
        return any(species in (None, r.get("species")) and len(r["hits"]) >= hits for r in event["rings"])

    return {
        species: [
            of((e for e in truth if has(e, species, 8)), True),
            of((e for e in truth if not has(e, species, 0)), False),
            species
            and of(
                (
                    e
                    for e in truth
                    if has(e, species, 8) and all(r.get("species") == species for r in e["rings"])
                ),
                True,
            ),
        ]
        for species in {None, *(ring.get("species") for event in truth for ring in event["rings"])}
    }


def radii_in(folder):
    radii = defaultdict(list)
    for row in (folder / "rings.csv").read_text().splitlines()[1:]:
        radii[int(row.split(",")[0])].append(float(row.split(",")[6]))
    return radii


def write_truth(events):
    Path("truth.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    return "truth.jsonl"


def test_each_line_s_figures_are_those_of_the_definitions(bursts, result, capsys):
    truth, radii = read_jsonl(bursts[0].truth), radii_in(result.path)
    busy = {event["event"] for event in truth if len(event["hits"]) >= 35}
    large = {number for number, own in radii.items() if max(own) >= 185}
    multi = [number for number, own in radii.items() if len(own) >= 2]
    assert busy & large and len(multi) > 20
    expected = {"electron": (large - busy,) * 2, "multi": (multi, multi[::3]), "busy": (busy, ())}

    found = scored(capsys, result.path)["trigger"]
    times = [256 * event["timestamp"] + event["fine"] for event in truth]
    seconds = (times[-1] - times[0]) / 256 / 40.078e6 * 200 / 199
    assert (found["events"], found["seconds"]) == (200, pytest.approx(seconds, rel=1e-4))
    for name, stages in expected.items():
        for stage, events in zip(("before_prescale", "after_prescale"), stages, strict=True):
            figures = found["lines"][name][stage]
            assert counts(figures) == by_hand(truth, set(events))
            assert figures["hz"] == pytest.approx(len(events) / seconds, rel=1e-4)
            assert figures["error_hz"] == pytest.approx(math.sqrt(len(events)) / seconds, rel=1e-4)
    assert counts(found["whole"]) == by_hand(truth, large - busy | set(multi[::3]))


def test_withheld_events_change_no_figure_that_is_still_given(bursts, menu, result, capsys):
    selected = study.run(bursts[0], "selected", menu=menu, select=True, sample=10)
    assert len(selected.events) < 130 and selected.events["sampled"].any()
    whole, part = scored(capsys, result.path), scored(capsys, "selected")
    assert part["pairing"]["removed"] == part["pairing"]["only_truth"] == 200 - len(selected.events)
    assert part["efficiency"] > 0.9
    assert counts(part["trigger"]["whole"]) == counts(whole["trigger"]["whole"])
    ours, theirs = (each["trigger"]["lines"]["multi"] for each in (part, whole))
    assert counts(ours["after_prescale"]) == counts(theirs["after_prescale"])
    assert ours["before_prescale"]["hz"] == pytest.approx(theirs["before_prescale"]["hz"], rel=0.05)
    assert counts(ours["before_prescale"])["e"] == [None] * 3

    assert nanet("score", "selected") == 0
    printed = capsys.readouterr()
    assert "multi, after its prescale" in printed.out and "of these alone" in printed.out and not printed.err
    assert nanet("score", "selected", "--by", "number") == 1
    assert "cannot be paired by number" in capsys.readouterr().err


def test_a_truth_with_no_times_does_not_cost_a_selecting_run_its_result(bursts, capsys):
    truth = write_truth({"hits": e["hits"], "rings": e["rings"]} for e in read_jsonl(bursts[0].truth))
    with pytest.warns(study.NanetWarning, match="no times to pair"):
        run = study.run(bursts[0].captures, "r", truth=truth, min_rings=2, select=True)
    assert "scores" not in run.stats and len(run.events)
    assert nanet("score", "r") == 0
    printed = capsys.readouterr()
    assert "only times can pair" in printed.err and "kHz" in printed.out and "efficiency" not in printed.out


def test_the_truth_of_another_capture_is_told_and_stops_a_scan(bursts, result, capsys):
    (capture,), wrong = bursts[0].captures, bursts[1].truth
    told = f"{wrong} does not fit this run: the hits agree in only "
    for command in (
        ("score", result.path, wrong),
        ("plot", result.path, "--truth", wrong, "--out", "pictures", "--events", 1, "--only", "events"),
        ("run", capture, "--truth", wrong, "--out", "r", "--min-rings", 2, "--select"),
    ):
        assert nanet(*command) == 0 and f"warning: {told}" in capsys.readouterr().err
    mismatch = scored(capsys, result.path, wrong)["pairing"]["mismatch"]
    assert mismatch["agreeing"] < 10 and mismatch["of"] == 200  # events with next to no hits agree with any
    with pytest.warns(study.NanetWarning, match="does not fit this run"):
        len(study.Result(result.path, wrong).true_rings)
    assert nanet("scan", capture, "--truth", wrong, "--vary", "min_rings=0,1", "--out", "s") == 1
    assert f"{capture}: {told}" in capsys.readouterr().err and not Path("s").exists()


def test_masked_and_piled_up_hits_are_no_mismatch(bursts):
    with pytest.warns(study.NanetWarning, match="are paired by time"):
        pairing = study.run(bursts[0], mask="0-1400", window_ns=300).stats["pairing"]
    assert pairing["only_truth"] > 20 and "mismatch" not in pairing


def test_a_true_event_that_the_run_lacks_did_not_trigger(bursts, result, capsys):
    truth = read_jsonl(bursts[0].truth)
    ring = {"x": 0, "y": 0, "r": 190, "hits": list(range(9)), "species": "e"}
    lost = {"event": 200, "timestamp": truth[-1]["timestamp"] + 500, "fine": 0, "hits": [1], "rings": [ring]}
    before, after = (
        counts(scored(capsys, result.path, *own)["trigger"]["whole"])["e"][0]
        for own in ((), [write_truth([*truth, lost])])
    )
    assert after == (before[0], before[1] + 1)


def test_species_are_any_text_or_number_and_may_be_absent(bursts, result, capsys):
    truth, names = read_jsonl(bursts[0].truth), {"e": 11, "mu": '$\\mu$, "x"\n', "pi": None}
    for event in truth:
        event["rings"] = [ring | {"species": names[ring["species"]]} for ring in event["rings"]]
    usual = counts(scored(capsys, result.path)["trigger"]["whole"])
    renamed = counts(scored(capsys, result.path, write_truth(truth))["trigger"]["whole"])
    assert renamed == {"11": usual["e"], names["mu"].strip(): usual["mu"], None: usual[None]}
    vary = ("--vary", "min_rings=0,1", "--species", names["mu"].strip())
    assert nanet("scan", result.path, "--truth", "truth.jsonl", *vary, "--out", "s", "--format", "svg") == 0
    assert "$\\mu$" in Path("s/roc.svg").read_text()

    for number, event in enumerate(truth):
        event["rings"] = [ring | {"species": f"track {number}"} for ring in event["rings"]]
    assert len(counts(scored(capsys, result.path, write_truth(truth))["trigger"]["whole"])) == 17


def test_with_no_truth_the_rate_leaves_out_the_gap_between_bursts(bursts, result, capsys):
    frames = list(capture.written_frames(bursts[0].captures[0]))
    capture.write(Path("twice.pcap"), frames + [f._replace(time_ns=f.time_ns + 10**9) for f in frames])
    assert nanet("run", "twice.pcap", "--out", "twice", "--min-rings", 2) == 0
    found = scored(capsys, "twice")
    assert list(found) == ["trigger"] and not found["trigger"]["lines"]
    once = scored(capsys, result.path)["trigger"]["lines"]["multi"]["before_prescale"]
    whole = found["trigger"]["whole"]
    assert (whole["events"], whole["hz"], whole["by_species"]) == (
        2 * once["events"],
        pytest.approx(once["hz"]),
        [],
    )


def test_a_model_that_disagrees_with_the_card_is_not_believed(result, capsys):
    stats = Path(shutil.copytree(result.path, "r"), "stats.json")
    edited = json.loads(stats.read_text())
    edited["settings"]["menu"]["multi"]["min_rings"] = 1
    stats.write_text(json.dumps(edited))
    assert counts(scored(capsys, "r")["trigger"]["lines"]["multi"]["before_prescale"])["e"] == [None] * 3


@pytest.mark.parametrize(("events", "of"), [(0, 1), (1, 1), (0, 50), (7, 50), (50, 50), (999_999, 10**6)])
def test_an_interval_ends_one_standard_deviation_from_the_count(events, of):
    found = share(events, of)
    assert 0 <= found.low <= found.value <= found.high <= 1 and found.low < found.high
    for end in (found.low, found.high):
        assert (events - of * end) ** 2 == pytest.approx(of * end * (1 - end), abs=1e-6)
