"""A scan's pictures."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from nanet_tools.analysis.estimates import Share, rate_unit
from nanet_tools.analysis.scoring import FINDABLE_HITS
from nanet_tools.analysis.trigger_report import species_label
from nanet_tools.analysis.trigger_tally import STAGES
from nanet_tools.plots import style
from nanet_tools.scans.findings import Findings, spell_value
from nanet_tools.scans.planning import Point
from nanet_tools.scans.sweep import is_number

UNITS = {"_mm": "mm", "_ns": "ns", "_us": "µs", "_mhz": "MHz"}
OTHER_CURVES = ((style.SKY, "s"), (style.GREEN, "^"), (style.INDIGO, "D"))
LABEL_GAP = 0.055  # between labelled points, as a share of the axes
LOG_SPAN = 50  # rates that differ by more get a logarithmic axis
BARS: dict[str, Any] = {"markersize": 4, "linewidth": 1.2, "elinewidth": 1, "capsize": 2}


def names(found: Findings) -> list[str]:
    """Of the pictures that it has data for."""
    if not found.has_truth:
        return ["scan"]
    return ["scan", *["roc"] * any(all(found.figures(point)[:2]) for point in found.shown), "turn_on"]


def draw(found: Findings, name: str) -> Figure:
    """Within `style.house_style`."""
    pictures: dict[str, Callable[[Findings], Figure]] = {"scan": _scan, "roc": _roc, "turn_on": _turn_on}
    return pictures[name](found)


def _figure(found: Findings, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(style.printable(found.title(), round(width * 10)), x=0.012, ha="left", weight="bold")
    tally = found.points[0].tally
    counts = f"{style.counted(tally.events, 'event')} in {style.counted(found.bursts, 'burst')}"
    stage = found.shown[0].tally.stage_of(found.line)
    prescaled = found.has_truth and any(p.tally.prescales[found.line] != 1 for p in found.shown)
    note = f"{counts}; 68% intervals" + f"; efficiencies {stage} the prescale" * prescaled
    figure.supxlabel(note, x=0.99, ha="right", fontsize=8, color=style.GREY)
    return figure


def _scan(found: Findings) -> Figure:
    figure = _figure(found, 11 if found.has_truth else 6.4, 5)
    *shares, rates = figure.subplots(1, 1 + found.has_truth, squeeze=False)[0]
    points = [point for point in found.shown if point.value is not None]
    is_numeric = all(is_number(point.value) for point in points)
    places = [point.value if is_numeric else index for index, point in enumerate(points)]
    line = "-" if is_numeric else ""
    for axes in shares:
        curves = ((_efficiency_label(found), style.BLUE, "o"), (_rejection_label(found), style.GREEN, "s"))
        for index, (label, colour, marker) in enumerate(curves):
            own = [found.figures(point)[index] for point in points]
            _shares(axes, places, own, fmt=marker + line, color=colour, label=label)
        axes.set(title="Efficiency and rejection", ylabel="Share of events (%)", ylim=(-2, 102))
    _rates(rates, found, points, places, line)
    for axes in (*shares, rates):
        axes.set_xlabel(_setting_label(found))
        axes.grid()
        if not is_numeric:
            labels = [_short(point.value) for point in points]
            axes.set_xticks(places, labels, rotation=30 * (sum(map(len, labels)) > 40))
        elif all(place == int(place) for place in places):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        for point, place in zip(points, places, strict=True):
            if point.is_working:
                axes.axvline(
                    place, color=style.VERMILION, linestyle="--", linewidth=1, label=_working(found, point)
                )
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)
    return figure


def _rates(axes: Axes, found: Findings, points: Sequence[Point], places: Sequence[float], line: str) -> None:
    prescaled = any(point.tally.prescales[found.line] != 1 for point in points)
    curves = {stage: [p.tally.rate(found.line, stage) for p in points] for stage in STAGES[: 1 + prescaled]}
    hertz = [rate.hz for rate in itertools.chain(*curves.values()) if rate.hz]
    unit, size = rate_unit(max(hertz, default=0))
    for (stage, rates), colour, marker in zip(
        curves.items(), (style.INDIGO, style.ORANGE), "os", strict=False
    ):
        values, errors = np.array([rate[1:] for rate in rates], float).reshape(-1, 2).T / size
        label = f"{stage.capitalize()} the prescale" if prescaled else None
        axes.errorbar(places, values, errors, fmt=marker + line, color=colour, label=label, **BARS)
    axes.set(title="Rate", ylabel=f"Trigger rate ({unit})")
    if hertz and max(hertz) > LOG_SPAN * min(hertz):
        axes.set_yscale("log", nonpositive="mask")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, max(axes.get_ylim()[1], 1.08 * max(hertz, default=0) / size))


def _roc(found: Findings) -> Figure:
    figure = _figure(found, 6.8, 5.8)
    axes = figure.subplots()
    measured = [(p, e, r) for p in found.shown for e, r, _ in [found.figures(p)] if e and r]

    def mark(chosen: Sequence[tuple[Point, Share, Share]], **look: Any) -> None:
        (x, x_errors), (y, y_errors) = (_percent([each[side] for each in chosen]) for side in (1, 2))
        axes.errorbar(x, y, y_errors, x_errors, **BARS | look)

    curve = [each for each in measured if each[0].value is not None]
    is_numeric = all(is_number(point.value) for point, _, _ in curve)
    mark(curve, fmt="o-" if is_numeric else "o", color=style.BLUE, label=_setting_label(found))
    for each in measured:
        if each[0].is_working:
            label = _working(found, each[0])
            mark([each], fmt="*", markersize=15, color=style.VERMILION, zorder=3, label=label)
    axes.set(xlabel=f"{_efficiency_label(found)} (%)", ylabel=f"{_rejection_label(found)} (%)")
    axes.margins(0.08)
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10])
    axes.set_xticks([x for x in ticks.tick_values(left, right) if max(left, 0) <= x <= min(right, 100)])
    axes.set_yticks([y for y in ticks.tick_values(bottom, top) if max(bottom, 0) <= y <= min(top, 100)])
    axes.grid()
    axes.legend(loc="lower left")

    labelled: list[complex] = []
    for point, efficiency, rejection in sorted(measured, key=lambda each: not each[0].is_working):
        x, y = 100 * efficiency.value, 100 * rejection.value
        place = complex(x / (right - left), y / (top - bottom))
        if point.value is not None and all(abs(place - other) > LABEL_GAP for other in labelled):
            labelled.append(place)
            colour = style.VERMILION if point.is_working else style.INK
            axes.annotate(
                _short(point.value), (x, y), (7, 6), textcoords="offset points", fontsize=9, color=colour
            )
    return figure


def _turn_on(found: Findings) -> Figure:
    figure = _figure(found, 11, 4.8)
    figure.suptitle(
        f"{style.printable(found.subject(), 60)}: turn-on curves", x=0.012, ha="left", weight="bold"
    )
    of_species = "" if found.species is None else f" of {species_label(found.species)}"
    panels = {
        "radius_mm": (
            f"Events whose largest ring has {FINDABLE_HITS} hits or more",
            "True radius of that ring (mm)",
        ),
        "hits": (f"Events with a ring{of_species}", "True hits of the brightest such ring"),
    }
    for axes, (axis, (title, label)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        looks = iter(OTHER_CURVES)
        for point in _few(found):
            colour, marker = (style.VERMILION, "o") if point.is_working else next(looks)
            bins = found.turn_on(point, axis)
            places, own = [each.mean for each, _ in bins], [share for _, share in bins]
            name = _working(found, point) if point.is_working else _with_unit(found, point)
            _shares(
                axes, places, own, fmt=f"{marker}-", color=colour, label=name, zorder=2 + point.is_working
            )
        axes.set(title=title, xlabel=label, ylabel="Events that trigger (%)", ylim=(-2, 102))
        axes.xaxis.set_major_locator(MaxNLocator(integer=axis == "hits", steps=[1, 2, 5, 10]))
        axes.grid()
    if figure.axes[0].get_legend_handles_labels()[0]:
        figure.axes[0].legend(title=style.printable(found.key, 50), title_fontsize=9)
    return figure


def _few(found: Findings) -> list[Point]:
    """The working point, and others that are spread over the scan."""
    others = [point for point in found.shown if not point.is_working]
    if len(chosen := others) > len(OTHER_CURVES):  # at the ends, a scan tends to accept all or nothing
        chosen = [others[round(at)] for at in np.linspace(0, len(others) - 1, len(OTHER_CURVES) + 2)[1:-1]]
    return [point for point in found.shown if point.is_working or any(point is each for each in chosen)]


def _shares(axes: Axes, places: Sequence[float], shares: Sequence[Share | None], **look: Any) -> None:
    if known := [(place, share) for place, share in zip(places, shares, strict=True) if share]:
        values, errors = _percent([share for _, share in known])
        axes.errorbar([place for place, _ in known], values, errors, **BARS | look)


def _percent(shares: Sequence[Any]) -> tuple[Any, Any]:
    """The values, and how far their intervals reach down and up."""
    value, low, high = 100 * np.array([share[2:] for share in shares], float).reshape(-1, 3).T
    return value, (value - low, high - value)


def _efficiency_label(found: Findings) -> str:
    return f"Efficiency for {species_label(found.species)}"


def _rejection_label(found: Findings) -> str:
    return f"Rejection of events with no {'ring' if found.species is None else species_label(found.species)}"


def _unit(found: Findings) -> str:
    is_slope = found.key.endswith("_per_mm")
    return next((unit for end, unit in UNITS.items() if found.key.endswith(end) and not is_slope), "")


def _setting_label(found: Findings) -> str:
    if unit := _unit(found):
        return f"{style.printable(found.key.rpartition('_')[0], 60)} ({unit})"
    return style.printable(found.key, 60)


def _short(value: Any) -> str:
    return style.printable(spell_value(value).rpartition("/")[2], 24)  # a file goes by its name


def _with_unit(found: Findings, point: Point) -> str:
    return f"{_short(point.value)} {_unit(found)}".rstrip()


def _working(found: Findings, point: Point) -> str:
    return "Working point" + f", {_with_unit(found, point)}" * (point.value is not None)
