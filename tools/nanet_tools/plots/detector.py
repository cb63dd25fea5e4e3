"""Pictures of the tubes: one event with its rings, and the hits of a whole run."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from nanet.formats.result_flags import flag_names
from nanet.geometry import Geometry, pitch_mm, spot_of
from nanet.units import FINE_NS, FINE_PER_CLOCK
from nanet_tools.analysis.scoring import FINDABLE_HITS
from nanet_tools.plots.style import (
    BLUE,
    GREEN,
    GREY,
    INDIGO,
    INK,
    ORANGE,
    PALE,
    PURPLE,
    SKY,
    VERMILION,
    counted,
    printable,
)
from nanet_tools.plots.tally import Shown

RING_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, SKY, ORANGE, INDIGO)
SPOT_MARKERS = ("o", "D")
SPOT_NAMES = ("boards 0 and 1", "boards 2 and 3")
WIDEST_CIRCLE_MM = 100_000  # a truth file may hold anything, and dashing a vast circle never ends
SPECIES = {"mu": "µ", "pi": "π"}
FINDABLE: dict[str, Any] = {"color": INK, "linestyle": (0, (4, 3)), "linewidth": 0.9}
FAINT: dict[str, Any] = {"color": GREY, "linestyle": (0, (1, 2)), "linewidth": 1.1}


class Spot(NamedTuple):
    side: int  # 0 or 1
    channels: list[int]
    positions: NDArray[np.float64]


class Detector:
    """A map, ready to draw. Its two spots lie in one plane, in which their rings overlay."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.spots = [
            Spot(side, channels, np.array([geometry[channel] for channel in channels]))
            for side in range(len(SPOT_NAMES))
            if (channels := [channel for channel in sorted(geometry) if spot_of(channel) == side])
        ]
        self.pitch_mm = pitch_mm(geometry)

    def frame(self, axes: Axes, headroom: float = 0) -> None:
        """A square round the tubes, with a share of its side added above for a legend."""
        positions = np.array(list(self.geometry.values()))
        low, high = positions.min(axis=0), positions.max(axis=0)
        (x, y), half = (low + high) / 2, (high - low).max() / 2 + self.pitch_mm
        axes.set(xlabel="x (mm)", ylabel="y (mm)", aspect="equal")
        axes.set(xlim=(x - half, x + half), ylim=(y - half, y + half * (1 + 2 * headroom)))

    def tubes(
        self, axes: Axes, positions: NDArray[np.float64], fill: float, **look: Any
    ) -> EllipseCollection:
        size = fill * self.pitch_mm
        discs = EllipseCollection(
            size, size, 0, units="xy", offsets=positions, offset_transform=axes.transData, **look
        )
        axes.add_collection(discs, autolim=False)
        return discs


def draw_event(axes: Axes, detector: Detector, event: Shown, marker_points: float = 6.5) -> None:
    for spot in detector.spots:
        detector.tubes(axes, spot.positions, 0.56, facecolor=PALE, linewidth=0, label="tubes")
    _hits(axes, detector, event, marker_points)

    fitted = []
    for index, ring in enumerate(event.rings):
        colour, centre = RING_COLOURS[index % len(RING_COLOURS)], (ring.x_mm, ring.y_mm)
        _circle(axes, centre, ring.r_mm, color=colour, linewidth=2, label="fitted")
        axes.plot(*centre, "+", color=colour, markersize=9, markeredgewidth=1.6)
        label = f"r = {ring.r_mm:.{1 if event.size >= 1 else 2}f} mm, {counted(ring.hits, 'hit')}"
        fitted.append(Line2D([], [], color=colour, linewidth=2, label=label))
    for true in event.truth or ():
        look = FINDABLE if len(true["hits"]) >= FINDABLE_HITS else FAINT
        _circle(axes, (true["x"], true["y"]), true["r"], zorder=2, label="true", **look)
        _species(axes, true)

    legend_rows = max(2, math.ceil(len(fitted) / 2))
    detector.frame(axes, headroom=0.05 * legend_rows)
    if fitted:
        axes.legend(handles=fitted, loc="upper left", ncols=2, handlelength=1.2, columnspacing=1)
    axes.set_title(f"Event {event.number}")
    time_us = (event.timestamp * FINE_PER_CLOCK + event.fine) * FINE_NS / 1000
    axes.set_title(
        f"{counted(len(event.hits), 'hit')} at {time_us:,.3f} µs", loc="right", size=9.5, weight="normal"
    )
    unmapped = sum(channel not in detector.geometry for channel in event.hits)
    notes = [f"{counted(unmapped, 'hit')} not on the map"] * bool(unmapped)
    notes += flag_names(event.flags)
    if notes:
        axes.text(
            0.02, 0.015, "\n".join(notes), transform=axes.transAxes, color=VERMILION, size=8.5, va="bottom"
        )


def _circle(axes: Axes, centre: tuple[float, float], radius: float, **look: Any) -> None:
    if abs(radius) <= WIDEST_CIRCLE_MM:
        axes.add_artist(Circle(centre, radius, fill=False, **look))


def _hits(axes: Axes, detector: Detector, event: Shown, points: float) -> None:
    """Those that the truth puts on no ring are hollow."""
    signal = _signal(event)
    for side, marker in enumerate(SPOT_MARKERS):
        own = [channel for channel in event.hits if spot_of(channel) == side and channel in detector.geometry]
        for label, face, wanted in (("hits", INK, True), ("noise", "white", False)):
            if positions := [detector.geometry[hit] for hit in own if (hit in signal) == wanted]:
                look = _hit_look(marker, face, points)
                axes.plot(*zip(*positions, strict=True), zorder=3, label=label, **look)


def _signal(event: Shown) -> set[int]:
    if event.truth is None:
        return set(event.hits)
    return {hit for hit in event.hits if any(hit in ring["hits"] for ring in event.truth)}


def _hit_look(marker: str, face: str, points: float) -> dict[str, Any]:
    size = points if marker == "o" else 0.82 * points  # so that a diamond weighs as much as a disc
    return {"linestyle": "", "marker": marker, "markersize": size, "color": INK, "markerfacecolor": face}


def _species(axes: Axes, ring: Mapping[str, Any]) -> None:
    """A true ring's centre, and beside it the particle, if the truth names it."""
    axes.plot(ring["x"], ring["y"], "x", color=INK, markersize=4.5, markeredgewidth=0.9)
    if name := printable(str(ring.get("species") or ""), 12):
        axes.annotate(
            SPECIES.get(name, name),
            (ring["x"], ring["y"]),
            (0, 8),
            textcoords="offset points",
            ha="center",
            zorder=2.5,  # over the rings, but never over a hit
            bbox={"boxstyle": "round,pad=0.1", "color": "white", "alpha": 0.8},
            in_layout=False,
        )


def event_keys(detector: Detector, events: Sequence[Shown]) -> list[Artist]:
    """The legend that the displays of these events share."""
    keys: list[Artist] = [
        Line2D([], [], label=f"hit, {SPOT_NAMES[side]}", **_hit_look(SPOT_MARKERS[side], INK, 6.5))
        for side, *_ in detector.spots
    ]
    if any(set(event.hits) - _signal(event) for event in events):
        keys.append(Line2D([], [], label="noise hit", **_hit_look("o", "white", 6.5)))
    if any(event.rings for event in events):
        keys.append(Line2D([], [], color=BLUE, linewidth=2, label="fitted ring"))
    sizes = [len(ring["hits"]) for event in events for ring in event.truth or ()]
    if any(size >= FINDABLE_HITS for size in sizes):
        keys.append(Line2D([], [], label="true ring", **FINDABLE))
    if any(size < FINDABLE_HITS for size in sizes):
        keys.append(Line2D([], [], label=f"true, under {FINDABLE_HITS} hits", **FAINT))
    return keys


def draw_occupancy(figure: Figure, detector: Detector, hits: Mapping[int, int]) -> None:
    """The spots side by side. A few hot tubes get a colour of their own, and do not flatten the scale."""
    mapped = np.array([hits.get(channel, 0) for channel in detector.geometry])
    usual = np.percentile(mapped[mapped > 0], 98) if mapped.any() else 1
    highest = max(mapped[mapped <= 3 * usual].max(), 1)
    scale = Normalize(0.5, max(highest, 2))
    colours = colormaps["viridis"].with_extremes(under=PALE, over=VERMILION)
    panels = figure.subplots(1, len(detector.spots), sharey=True, squeeze=False)[0]
    for axes, spot in zip(panels, detector.spots, strict=True):
        counts = np.array([hits.get(channel, 0) for channel in spot.channels])
        discs = detector.tubes(axes, spot.positions, 0.98, array=counts, cmap=colours, norm=scale)
        detector.frame(axes)
        axes.label_outer()
        axes.set_title(SPOT_NAMES[spot.side].capitalize())
        if counts.any():
            busiest = f"busiest: channel {spot.channels[counts.argmax()]}, {counted(counts.max(), 'hit')}"
            axes.set_title(busiest, loc="right", size=9.5, weight="normal")
    hot = mapped.max() > highest
    figure.colorbar(
        discs, ax=panels, shrink=0.85, extend="max" if hot else "neither", ticks=MaxNLocator(integer=True)
    ).set_label("Hits on a tube (grey: none)")
