"""Lays the plots out as figures, and knows which of them a run has the data for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from nanet.formats.trigger_counts import trigger_of
from nanet.results.picture_names import OF_RINGS, OF_VALUES
from nanet.shape import NA62
from nanet_tools.plots import channels, funnel, histograms, spectra, stages
from nanet_tools.plots.channels import Channels
from nanet_tools.plots.detector import Detector, draw_event, draw_occupancy, event_keys
from nanet_tools.plots.style import GREY, counted, printable
from nanet_tools.plots.tally import GALLERY_EVENTS, Choice, Shown, Tally

ENGINES = {"csim": "C simulation", "verilator": "RTL simulation (Verilog)", "ghdl": "RTL simulation (VHDL)"}
GALLERY_COLUMNS = 3
OVERVIEW_HISTOGRAMS = 3
# In inches.
DISPLAY_WIDTH, DISPLAY_HEIGHT = 6.4, 7.4
PLOT_WIDTH, PLOT_HEIGHT = 6.4, 4.3
HISTOGRAMS_WIDTH, FUNNEL_WIDTH = 4.3, 3.9  # in the overview
MARGINS, TITLES = 0.2, 0.65
# Of a detector with no map.
STRIP_WIDTH, STRIP_HEIGHT, STRIP_COLUMNS = 6.4, 2.9, 2
OCCUPANCY_WIDTH, LABELS_WIDTH = 11, 1


@dataclass
class Run:
    """What is known of a run, once its events have been read."""

    name: str
    stats: Mapping[str, Any]
    detector: Detector | Channels
    tally: Tally
    choice: Choice

    @property
    def source(self) -> str:
        engine = str(self.stats.get("engine"))
        made_by = ENGINES.get(engine, "simulated card" if engine.startswith("sim:") else f"card {engine}")
        kept = ""
        if (trigger := trigger_of(self.stats)) and trigger.left_out:
            kept = f"; the trigger kept {trigger.selected:,} of {counted(trigger.merged, 'event')}"
        return f"{printable(self.name, 50 - 25 * bool(kept))}: {made_by}{kept}"


def ruled_out(stats: Mapping[str, Any], plot: str) -> str | None:
    """Why the run has no data for a plot, if its statistics show that already."""
    mode = stats["mode"]
    if plot in ("overview", "funnel"):
        return None
    if mode == "raw":
        return "a run in raw mode has no events"
    if mode == "events" and plot in OF_RINGS:
        return "a run in events mode has no rings"
    if plot in OF_VALUES and not stats.get("shape", {}).get("values"):
        return "the detector's hits have no values"
    if not stats.get("events"):
        left_out = (trigger := trigger_of(stats)) and trigger.left_out
        return "the trigger kept no event" if left_out else "the run has no events"
    return _why_no_latency(stats) if plot == "latency" else None


def why_not(run: Run, plot: str) -> str | None:
    """Why the run has no data for a plot, if it has none."""
    if (reason := ruled_out(run.stats, plot)) or plot in ("overview", "funnel", "latency"):
        return reason
    tally = run.tally
    needs = {
        "events": (run.choice.gallery, f"the run has no events {run.choice.pick.wording}"),
        "occupancy": (tally.occupancy, "the run has no hits"),
        "hit_counts": (tally.hit_counts, "the run has no hits"),
        "values": (tally.values, "the run has no hits"),
        "value_sums": (tally.value_sums, "the run has no hits"),
        "rate": (tally.timeline.span, "the run's events all have one time"),
        "radius": (tally.radii or tally.true_radii, "no ring was found"),
        "ring_counts": (tally.ring_counts, "the run has no events"),
        "residuals": (
            tally.residuals,
            "no ring matches a true one" if tally.scorer.events else "it needs --truth",
        ),
    }
    data, reason = needs[plot]
    return None if data else reason


def _why_no_latency(stats: Mapping[str, Any]) -> str | None:
    if stats.get("latency_histogram", {}).get("ns"):
        return None
    if stats.get("engine") == "csim":
        return "C simulation has no clock; run with --engine verilator"
    if stats.get("latency_ns", {}).get("max") is not None:
        return "this result has its percentiles only; run it again"
    return "it is measured only by nanet run, on the RTL, on MGP packets"


def _histogram(run: Run, plot: str) -> Callable[[Axes], None]:
    if plot == "latency":
        stats = run.stats
        return partial(histograms.latency, histogram=stats["latency_histogram"], marks=stats["latency_ns"])
    if plot in (*OF_VALUES, "rate"):
        return partial(getattr(spectra, plot), tally=run.tally, shape=run.detector.shape)
    if plot == "hit_counts" and isinstance(run.detector, Channels):
        return partial(spectra.hit_counts, tally=run.tally)
    return partial(getattr(histograms, plot), tally=run.tally)


def _figure(run: Run, width: float, height: float) -> Figure:
    """Each says where it comes from, so that a simulation cannot pass for a measurement."""
    layout = ConstrainedLayoutEngine(rect=(0, 0.2 / height, 1, 1 - 0.25 / height))
    figure = Figure(figsize=(width, height), layout=layout)
    figure.text(1 - 0.08 / width, 0.06 / height, run.source, ha="right", va="bottom", size=8, color=GREY)
    return figure


def _display(figure: Figure | SubFigure, run: Run, event: Shown) -> None:
    axes = figure.subplots()
    if isinstance(run.detector, Channels):
        channels.draw_event(axes, run.detector, event, STRIP_WIDTH - LABELS_WIDTH)
        return
    draw_event(axes, run.detector, event)
    figure.legend(handles=event_keys(run.detector, [event]), loc="outside lower center", ncols=3)


def event(run: Run, shown: Shown) -> Figure:
    figure = _figure(
        run, DISPLAY_WIDTH, DISPLAY_HEIGHT if isinstance(run.detector, Detector) else PLOT_HEIGHT
    )
    _display(figure.subfigures(squeeze=False)[0, 0], run, shown)
    return figure


def _title_gallery(page: Figure | SubFigure, run: Run) -> None:
    count = len(run.choice.gallery)
    which = f"first {GALLERY_EVENTS} events" if count == GALLERY_EVENTS else counted(count, "event")
    page.suptitle(f"The {which} {run.choice.pick.wording}", size=13, weight="bold")


def _gallery_by_channel(run: Run, detector: Channels) -> Figure:
    events = run.choice.gallery
    columns = min(len(events), STRIP_COLUMNS)
    rows = -(-len(events) // columns)
    figure = _figure(run, STRIP_WIDTH * columns, STRIP_HEIGHT * rows + TITLES)
    for index, shown in enumerate(events):
        axes = figure.add_subplot(rows, columns, index + 1)
        channels.draw_event(axes, detector, shown, STRIP_WIDTH - LABELS_WIDTH)
    _title_gallery(figure, run)
    return figure


def _gallery(run: Run, detector: Detector) -> Figure:
    events = run.choice.gallery
    columns = min(len(events), GALLERY_COLUMNS)
    rows = -(-len(events) // columns)
    figure = _figure(run, (5.4 if detector.shape.values else 4.7) * columns + 1, 5.15 * rows + 1.3)
    page = figure.subfigures(squeeze=False)[0, 0]
    for index, shown in enumerate(events):
        axes = page.add_subplot(rows, columns, index + 1)
        draw_event(axes, detector, shown, marker_points=5.5)
        if index % columns:
            axes.set_ylabel("")
    _title_gallery(page, run)
    page.legend(handles=event_keys(detector, events), loc="outside lower center", ncols=3 * min(columns, 2))
    return figure


def _headline(run: Run) -> str:
    stats = run.stats
    totals = {"raw": ("datagram",), "events": ("event",), "rings": ("event", "ring")}[stats["mode"]]
    parts = [
        counted(stats.get("frames_in", 0), "frame"),
        *(counted(stats.get(f"{noun}s", 0), noun) for noun in totals),
    ]
    if (trigger := trigger_of(stats)) and trigger.left_out:
        parts[1] = f"{stats.get('events', 0):,} of {counted(trigger.merged, 'event')} kept"
    scores = run.tally.scorer.scores() if stats["mode"] == "rings" else {}
    named = {"efficiency": "efficiency", "fake_rate": "fake rate"}
    shares = [
        f"{name} {100 * share:.1f} %" for key, name in named.items() if (share := scores.get(key)) is not None
    ]
    return "   ·   ".join([", ".join(parts), *shares])


def _by_channel(column: SubFigure, run: Run, detector: Channels, featured: Shown) -> None:
    """The overview's first column, if there is no map."""
    inches, rows = DISPLAY_WIDTH - LABELS_WIDTH, OVERVIEW_HISTOGRAMS
    channels.draw_event(column.add_subplot(rows, 1, 1), detector, featured, inches)
    if not why_not(run, "occupancy"):
        channels.occupancy(column.add_subplot(rows, 1, 2), detector, run.tally, inches)
    if not why_not(run, "rate"):
        _histogram(run, "rate")(column.add_subplot(rows, 1, 3))
    column.align_ylabels()


def _overview(run: Run) -> Figure:
    losses, featured = stages.of_run(run.stats, each_line=False), run.choice.featured
    liked: tuple[str, ...] = (
        "radius",
        "ring_counts",
        "latency",
        "residuals",
        "values",
        "value_sums",
        "hit_counts",
    )
    if run.detector.shape != NA62:
        liked += ("rate",)
    if isinstance(run.detector, Channels) and featured:  # its rate stands below the event
        liked = liked[:-1]
    plots = [plot for plot in liked if not why_not(run, plot)][:OVERVIEW_HISTOGRAMS]
    widths = [DISPLAY_WIDTH] * bool(featured) + [HISTOGRAMS_WIDTH] * bool(plots)
    widths.append(FUNNEL_WIDTH if widths else PLOT_WIDTH)
    room = max(funnel.height(losses, widths[-1] - MARGINS), (DISPLAY_HEIGHT - TITLES) * (len(widths) > 1))
    figure = _figure(run, sum(widths), room + TITLES + 0.4)
    figure.suptitle(_headline(run), size=13, weight="bold", wrap=True)
    columns = figure.subfigures(1, len(widths), squeeze=False, width_ratios=widths)[0]
    if featured and isinstance(run.detector, Channels):
        _by_channel(columns[0], run, run.detector, featured)
    elif featured:
        _display(columns[0], run, featured)
    for index, plot in enumerate(plots):
        _histogram(run, plot)(columns[-2].add_subplot(max(len(plots), 2), 1, index + 1))
    if plots:
        columns[-2].align_ylabels()
    funnel.draw(columns[-1].subplots(), losses, widths[-1] - MARGINS, room)
    return figure


def page(run: Run, plot: str) -> Figure:
    """Of a plot that `why_not` has nothing against."""
    if plot == "overview":
        return _overview(run)
    detector = run.detector
    if plot == "events":
        return (
            _gallery(run, detector) if isinstance(detector, Detector) else _gallery_by_channel(run, detector)
        )
    if plot == "occupancy" and isinstance(detector, Detector):
        figure = _figure(run, 1.6 + 5 * len(detector.spots), 5.7)
        draw_occupancy(figure, detector, run.tally.occupancy)
    elif plot == "occupancy" and isinstance(detector, Channels):
        figure = _figure(run, OCCUPANCY_WIDTH, PLOT_HEIGHT * (1.5 if run.tally.values else 1))
        channels.draw_occupancy(figure, detector, run.tally, OCCUPANCY_WIDTH - LABELS_WIDTH)
    elif plot == "funnel":
        losses = stages.of_run(run.stats)
        room = funnel.height(losses, PLOT_WIDTH - MARGINS)
        figure = _figure(run, PLOT_WIDTH, room + TITLES)
        funnel.draw(figure.subplots(), losses, PLOT_WIDTH - MARGINS, room)
    else:
        figure = _figure(run, PLOT_WIDTH, PLOT_HEIGHT)
        _histogram(run, plot)(figure.subplots())
    return figure
