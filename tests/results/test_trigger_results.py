"""The trigger's output as results: primitives.csv, its counts, and what is cut on purpose."""

import copy
import hashlib
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import uproot

from nanet import capture
from nanet.errors import NanetError
from nanet.formats import pace
from nanet.mtp import MTP
from nanet.result_folder import ResultFolder
from nanet.results.hints import hints
from nanet.settings import addresses
from nanet.shape import NA62
from nanet.units import FINE_NS
from nanet_tools.plots import drawing, pages, stages
from support import mutations, nanet, run

EVENTS = 200
OUT = Path("out")
SENT = ("--primitives", "192.0.2.50:5000")
THREE_LINES = """
min_rings = 1
[menu.electron]
min_electrons = 1
veto = ["crowded"]
[menu.crowded]
min_hits = 40
prescale = 0
[menu.control]
prescale = 10
"""
# With so wide a window, some events have more than three rings of both kinds.
EIGHT_LINES = "electron_min_mm = 20\nelectron_max_mm = 250\n" + "".join(
    f"[menu.at_least_{hits}_hits_in_the_event]\nmin_hits = {hits}\nprescale = {1 + line % 3}\n"
    for line, hits in enumerate(range(12, 44, 4))
)
SELECTED = f"select = true\nsample = 7\n{THREE_LINES}"


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traffic")
    assert nanet("generate", folder / "in.pcap", "--events", EVENTS, "--truth", folder / "truth.jsonl") == 0
    return folder / "in.pcap"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_with(settings, pcap, out, *options):
    (path := out.with_suffix(".toml")).write_text(settings)
    run(pcap, out, "--settings", path, *options)
    return ResultFolder(out)


@pytest.fixture(scope="module")
def whole(traffic):
    return run_with(THREE_LINES, traffic, traffic.with_name("whole"), "--also", "root")


@pytest.fixture(scope="module")
def selected(traffic):
    truth = traffic.with_name("truth.jsonl")
    return run_with(SELECTED, traffic, traffic.with_name("selected"), "--truth", truth, *SENT)


def sent_primitives(folder):
    with capture.Capture(folder.path / "tx.pcap", bytes(6)) as frames:
        packets = [MTP(frame.data[42:]) for frame in frames]
    return [(packet.timestamp(p), p.fine, p.id) for packet in packets for p in packet.primitives]


def frames_of(path):
    with capture.Capture(Path(path), bytes(6)) as frames:
        return list(frames)


@pytest.mark.parametrize(
    ("settings", "offset"),
    [("", 0), ("min_electrons = 1\nscale = 1.3", -700), (THREE_LINES, 70_001), (EIGHT_LINES, 0)],
    ids=["no menu", "short form", "three lines", "eight lines"],
)
def test_the_file_has_what_the_packets_have(traffic, settings, offset):
    del (frames := frames_of(traffic))[41]  # so that some events have a flag
    capture.write(Path("in.pcap"), frames)
    folder = run_with(settings, "in.pcap", OUT, *SENT, "--set", f"primitives.offset={offset}")
    header, *rows = (OUT / "primitives.csv").read_text().splitlines()
    listed = [tuple(map(int, row.split(","))) for row in rows]
    assert header == "event,timestamp,fine,id" and listed == list(folder.primitives())
    assert [row[1:] for row in listed] == sent_primitives(folder)
    assert len(listed) == folder.trigger.accepted > 50 and any(row[3] >> 9 & 1 for row in listed)

    events = list(folder.events_with_rings())
    assert [(e.number, e.time + offset) for e in events if e.lines] == [
        (n, 256 * t + f) for n, t, f, _ in listed
    ]
    for name, line in folder.trigger.lines.items():
        assert sum(name in folder.lines_fired(event) for event in events) == line.fired
    if settings == EIGHT_LINES:
        assert all(line.fired for line in folder.trigger.lines.values())
        assert any(len(event.rings) > 3 and event.lines for event in events)


def test_the_file_is_the_same_when_nothing_is_sent_and_is_a_tree_too(traffic, whole):
    sent = run_with(THREE_LINES, traffic, OUT, *SENT)
    text = (whole.path / "primitives.csv").read_bytes()
    assert text == (sent.path / "primitives.csv").read_bytes() and not whole.stats["primitives"]
    assert whole.stats["sha256"]["primitives.csv"] == hashlib.sha256(text).hexdigest()
    with uproot.open(whole.path / "result.root") as file:
        assert "scores" not in file
        tree = file["primitives"].arrays().tolist()
    assert [(r["event"], r["timestamp"], r["fine"], r["id"]) for r in tree] == list(whole.primitives())
    assert [row["lines"] for row in tree] == [
        event.lines for event in whole.events_with_rings() if event.lines
    ]


def test_the_counts_and_rates_are_those_of_the_events(whole):
    events, trigger = list(whole.events_with_rings()), whole.stats["trigger"]
    ringed = [event for event in events if event.rings]
    electrons = [event for event in ringed if any(185 <= ring.r_mm <= 200 for ring in event.rings)]
    crowded = [event for event in ringed if len(event.hits) >= 40]
    vetoed = [event for event in electrons if event in crowded]
    assert {
        name: [line[key] for key in ("matched", "vetoed", "fired")] for name, line in trigger["lines"].items()
    } == {
        "electron": [len(electrons), len(vetoed), len(electrons) - len(vetoed)],
        "crowded": [len(crowded), 0, 0],
        "control": [len(ringed), 0, len(ringed[::10])],
    }
    assert vetoed and trigger["too_few_rings"] == EVENTS - len(ringed)
    assert trigger["merged"] == trigger["seen"] == trigger["selected"] == EVENTS
    hertz = (EVENTS - 1) / ((events[-1].time - events[0].time) * FINE_NS * 1e-9)
    assert trigger["rates_hz"]["merged"] == pytest.approx(hertz, 1e-5)
    assert trigger["lines"]["control"]["rates_hz"]["fired"] == pytest.approx(
        hertz * len(ringed[::10]) / EVENTS, 1e-5
    )


def test_a_selection_keeps_the_accepted_and_marks_its_sample(whole, selected):
    events = list(whole.events_with_rings())
    sample = [event for event in events if not event.lines][::7]
    expected = [event._replace(sampled=event in sample) for event in events if event.lines or event in sample]
    assert list(selected.events_with_rings()) == [e._replace(number=n) for n, e in enumerate(expected)]
    trigger = selected.trigger
    assert (trigger.sampled, trigger.selected, trigger.left_out) == (
        len(sample),
        len(expected),
        EVENTS - len(expected),
    )
    assert trigger.seconds == pytest.approx(whole.trigger.seconds, 0.02)
    assert selected.stats["dropped"] == {} and not any(event.sampled for event in events)


def test_the_table_shows_the_trigger_only_if_it_is_in_use(traffic, capsys):
    run(traffic, OUT)
    assert "accepted" not in capsys.readouterr().out
    trigger = run_with(SELECTED, traffic, OUT).trigger
    printed = capsys.readouterr()
    rows = [line.split() for line in printed.out.splitlines()]
    for name, line in trigger.lines.items():
        assert [name, *map(str, (line.matched, line.vetoed, line.prescale, line.fired))] in [
            r[:5] for r in rows
        ]
    assert ["selected", f"{trigger.selected},"] in [row[:2] for row in rows]
    assert ["dropped", "nothing"] in rows and not printed.err


def test_a_trigger_that_keeps_nothing_says_so_and_knows_the_data_s_time(traffic, whole, capsys):
    folder = run_with("select = true\n[menu.huge]\nmin_hits = 250", traffic, OUT, "--mode", "events")
    assert "accepted none of 200 event(s)" in capsys.readouterr().err
    assert (folder.trigger.withheld, folder.has_primitives) == (EVENTS, False)
    assert folder.trigger.seconds == pytest.approx(whole.trigger.seconds, 0.02)
    assert nanet("plot", OUT, "--only", "funnel,hit_counts", "--format", "svg") == 0
    assert "the trigger kept no event" in capsys.readouterr().err


@pytest.mark.parametrize("process", ["card", "host"])
def test_bursts_have_their_own_counts_under_a_selection(traffic, selected, process):
    first = frames_of(traffic)
    capture.write(Path("two.pcap"), first + [capture.Frame(time + 5_000_000, data) for time, data in first])
    folder = run_with(SELECTED, "two.pcap", OUT, "--process", process)
    bursts = folder.stats["bursts"]
    assert [burst["counters"]["trigger.events"] for burst in bursts] == [EVENTS, EVENTS]
    assert bursts[0]["events"] == selected.stats["events"] == bursts[1]["first_event"]
    assert folder.trigger.seconds == pytest.approx(2 * selected.trigger.seconds, 1e-6)


def test_the_card_counts_the_gaps_between_all_events(whole, selected):
    times = [event.timestamp for event in whole.events()]
    counters = selected.stats["counters"]
    assert (counters[pace.GAPS], counters[pace.CLOCKS]) == (EVENTS - 2, times[-2] - times[0])


def test_the_pace_passes_over_a_misdated_event_and_outlasts_its_counter():
    meter = pace.PaceMeter()
    for times in ([5], [], [15, 10**9, 35], [45, 55], *[[55 + 2**30 * (n % 4)] for n in range(1, 7)]):
        meter.add(np.array(times, np.uint32))
    clocks = 3 * 10 + 5 * 2**30
    assert meter.counters() == {pace.GAPS: 8, pace.CLOCKS: clocks, pace.LONG_CLOCKS: clocks >> 16}
    on_the_card = meter.counters() | {pace.CLOCKS: clocks % 2**32}
    assert pace.seconds(on_the_card, 8, NA62) == pytest.approx(clocks / 40.078e6, 1e-4)


def test_the_funnel_names_each_cut_and_calls_none_a_loss(selected):
    funnel = stages.of_run(selected.stats)
    sections = {unit: {stage.name: stage for stage in each} for unit, each in funnel.sections}
    assert list(sections["events"]) == ["Merged", "min_rings", "Menu"]
    for unit in ("events", "events for the host", "primitives"):
        assert all(a.passed == b.came for a, b in itertools.pairwise(sections[unit].values()))
    offered = sections["events"]["min_rings"].passed
    assert {name: (stage.came, stage.passed) for name, stage in sections["lines of the menu"].items()} == {
        name: (offered, line.fired) for name, line in selected.trigger.lines.items()
    }
    assert sections["events for the host"]["Selection"].came == EVENTS and not funnel.lossy

    shown = drawing.read(selected, drawing.Request(), [])
    (axes,) = pages.page(shown, "funnel").axes
    texts = " ".join(text.get_text() for text in axes.texts)
    assert all(
        word in texts for word in ("electron", "vetoed", "by prescale 10", "withheld", "sampled", "Sent")
    )
    assert "nothing was lost" in axes.get_title()
    assert shown.tally.true_ring_counts.total() == selected.stats["events"]


def test_the_funnel_blames_no_prescale_for_a_line_that_never_fires(selected):
    stats = copy.deepcopy(selected.stats)
    line = stats["trigger"]["lines"]["electron"]
    line.update(prescale=0, vetoed=0, fired=0)
    shown = {stage.name: stage for stage in dict(stages.of_run(stats).sections)["lines of the menu"]}
    assert shown["electron"].aside["matched (it never fires)"] == line["matched"] > 0


def test_a_filter_s_faults_are_losses_and_its_rejections_are_not(whole):
    faults = {"filtered_bad_length": 2, "filtered_wrong_time": 1, "filtered_unasked": 4}
    counters = whole.stats["counters"] | {"event_merger.collector.events": EVENTS + 53}
    counters |= {f"filter_guard.output.dropped.{fault}": count for fault, count in faults.items()}
    trigger = whole.stats["trigger"] | {"filter": True, "merged": EVENTS + 53, "rejected": 50}
    stats = whole.stats | {"counters": counters, "trigger": trigger}
    funnel = stages.of_run(stats)
    merged, filtered, *_ = dict(funnel.sections)["events"]
    assert (filtered.name, filtered.came, filtered.aside) == ("Filter", merged.passed, {"rejected": 50})
    assert funnel.other_losses == {"filtered_unasked": 4} and filtered.lost | funnel.other_losses == faults
    notes = hints(stats, [addresses.default()], None, False)
    assert len(notes) == 3 and all("broke the filter's contract on filter_out" in note for note in notes)


def test_compare_finds_other_ids_and_explains_what_was_left_out(traffic, whole, selected, capsys):
    def compared(other):
        capsys.readouterr()
        assert nanet("compare", whole.path, other.path, "--json", "--limit", 0) == 1
        summary = json.loads(capsys.readouterr().out)
        return {kind: count for kind, count in summary["counts"].items() if count}, summary

    other = run_with(THREE_LINES.replace("prescale = 10", "prescale = 0"), traffic, OUT)
    counts, summary = compared(other)
    assert counts == {"ids": whole.trigger.lines["control"].fired}
    assert all("control) in A" in difference["detail"] for difference in summary["differences"])
    counts, summary = compared(selected)
    assert counts == {"only_a": selected.trigger.left_out}
    assert summary["notes"] == [
        f"B's trigger left out {counts['only_a']} event(s) on purpose, which the other list may have"
    ]


def test_a_user_s_own_files_of_these_names_stay(traffic, capsys):
    run(traffic, OUT)
    (OUT / "scores.csv").write_text("mine")
    run(traffic, OUT, "--mode", "events")
    assert not (OUT / "primitives.csv").exists()
    (OUT / "primitives.csv").write_text("mine too")
    assert run(traffic, OUT)["left_out"] == ["primitives.csv"]
    assert {event.lines for event in ResultFolder(OUT).events_with_rings()} == {None}

    capsys.readouterr()
    assert nanet("run", traffic, "--out", OUT, "--set", "trigger.line[0].enabled=1") == 1
    assert "primitives.csv is not a run's own file" in capsys.readouterr().err
    assert [(OUT / name).read_text() for name in ("scores.csv", "primitives.csv")] == ["mine", "mine too"]
    assert ResultFolder(OUT).stats["events"] == EVENTS


def test_damage_to_the_file_or_the_counts_is_named(whole):
    OUT.mkdir()
    stats = {"mode": "rings", "trigger": whole.stats["trigger"]}
    sound = {
        "primitives.csv": (whole.path / "primitives.csv").read_bytes()[:200],
        "stats.json": json.dumps(stats).encode(),
    }
    sound["primitives.csv"] = sound["primitives.csv"].rpartition(b"\n")[0]
    for name, content in sound.items():
        refused = 0
        for damaged in mutations(content, seed=5, count=150):
            for each, written in (sound | {name: damaged}).items():
                (OUT / each).write_bytes(written)
            try:
                list(ResultFolder(OUT).primitives())
            except NanetError as error:
                assert name in str(error)
                refused += 1
        assert refused > 50
