"""The pictures show the run's own numbers."""

import csv
import itertools
import json
from collections import Counter
from pathlib import Path

import pytest
from matplotlib.patches import Circle, StepPatch

from nanet import capture, geometry
from nanet.result_folder import ResultFolder
from nanet_tools.plots import drawing, pages, stages
from support import nanet, read_jsonl, run, udp_frame, write_capture

OUT = Path("out")


def read(**request):
    return drawing.read(ResultFolder(OUT), drawing.Request(**request), [])


def rings():
    rows = csv.DictReader((OUT / "rings.csv").read_text().splitlines())
    return [{key: float(value) for key, value in row.items()} for row in rows]


def histograms(figure):
    return [patch.get_data() for patch in figure.findobj(StepPatch) if patch.axes]


def test_a_display_has_the_event_s_tubes_hits_and_rings(burst):
    run(burst, OUT, "--truth", "truth.jsonl")
    number = int(next(ring["event"] for ring in rings() if ring["ring"] == 1))
    shown = read(plots=(), events=[number])
    (axes,) = pages.event(shown, shown.choice.by_number[number]).axes
    true, tubes = read_jsonl(Path("truth.jsonl"))[number], geometry.built_in()

    def circles(label):
        return [(*c.center, c.radius) for c in axes.findobj(Circle) if c.get_label() == label]

    def marks(*labels):
        return sorted(
            tuple(xy) for line in axes.lines if line.get_label() in labels for xy in line.get_xydata()
        )

    assert circles("fitted") == [(r["x_mm"], r["y_mm"], r["r_mm"]) for r in rings() if r["event"] == number]
    assert circles("true") == [(ring["x"], ring["y"], ring["r"]) for ring in true["rings"]]
    assert marks("hits", "noise") == sorted(tubes[hit] for hit in true["hits"])
    assert marks("hits") == sorted(tubes[hit] for hit in {h for ring in true["rings"] for h in ring["hits"]})
    assert sum(len(discs.get_offsets()) for discs in axes.collections) == len(tubes)


def test_the_histograms_count_every_ring_and_event(burst):
    stats = run(burst, OUT, "--engine", "verilator")
    shown = read()
    ((counts, edges, _),) = histograms(pages.page(shown, "radius"))
    radii = [ring["r_mm"] for ring in rings()]
    assert list(counts) == [sum(a <= r < b for r in radii) for a, b in itertools.pairwise(edges)]
    assert sum(counts) == stats["rings"]

    per_event = Counter(ring["event"] for ring in rings())
    ((counts, _, _),) = histograms(pages.page(shown, "ring_counts"))
    assert list(counts) == [sum(per_event[event] == n for event in range(60)) for n in range(8)]

    ((counts, edges_us, _),) = histograms(pages.page(shown, "latency"))
    last = counts.nonzero()[0][-1]
    assert (
        sum(counts) == 60 and edges_us[last] <= stats["latency_ns"]["max"] / 1000 + 1e-6 < edges_us[last + 1]
    )


def test_the_funnel_puts_each_loss_at_its_stage(burst):
    with capture.Capture(burst, bytes(6)) as frames:
        good = [frame.data for frame in frames]
    bad = [udp_frame(b"x", ip="192.0.2.77")] * 3 + [udp_frame(b"x", port=9)] * 2 + [udp_frame(b"not MGP")]
    stats = run(write_capture(burst, good + bad), OUT)
    funnel = stages.of_run(stats)
    frames = funnel.sections[0].stages
    assert {stage.name: sum(stage.lost.values()) for stage in frames if stage.lost} == {
        "UDP offload": 3,
        "Port table": 2,
        "Decoders": 1,
    }
    assert (frames[0].passed, frames[-1].passed, funnel.other_losses) == (len(good) + 6, len(good), {})
    for _, section in funnel.sections:
        assert [stage.came for stage in section[1:]] == [stage.passed for stage in section[:-1]]
    texts = " ".join(text.get_text() for text in pages.page(read(), "funnel").axes[0].texts)
    assert all(reason in texts for reason in stats["dropped"])


def test_the_demo_ends_with_every_picture_and_a_new_run_takes_them_away(burst, capsys):
    out = Path("$x_{ é")  # matplotlib would take it for a formula
    assert nanet("demo", "--out", out, "--events", 40) == 0
    printed = capsys.readouterr()
    assert printed.out.endswith(f"The picture is {out}/overview.png\n")
    assert "left out latency: C simulation has no clock" in printed.err
    pictures = sorted(out.glob("*.png"))
    assert len(pictures) == 8 and all(path.read_bytes().startswith(b"\x89PNG") for path in pictures)
    (out / "latency.png").write_bytes(b"the user's own")
    run(burst, out)
    assert [path.name for path in out.glob("*.png")] == ["latency.png"]


@pytest.mark.parametrize(("mode", "frames"), [("raw", 1), ("rings", 0)])
def test_a_run_with_no_events_still_has_a_picture(burst, capsys, mode, frames):
    run(write_capture(burst, [udp_frame(b"x")] * frames), OUT, "--mode", mode)
    capsys.readouterr()
    assert nanet("plot", OUT, "--format", "svg", "--json") == 0
    drawn = json.loads(capsys.readouterr().out)
    assert drawn["pictures"] == ["out/overview.svg", "out/funnel.svg"] and len(drawn["left_out"]) == 7


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("out --events 60", "out has no event 60"),
        ("out --pick missed", "needs a run in rings mode, and --truth"),
        ("burst.pcap", "is not a folder"),
        (".", "holds no whole result"),
    ],
)
def test_what_cannot_be_drawn_is_refused(burst, capsys, options, cause):
    run(burst, OUT)
    capsys.readouterr()
    assert nanet("plot", *options.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not list(Path().rglob("*.png"))
