"""Draws where frames, fragments and events were dropped, and where the trigger cut."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from nanet_tools.plots.stages import Funnel, Stage
from nanet_tools.plots.style import BLUE, GREY, INK, PALE, SKY, VERMILION, printable

# In inches. A stage's name stands left of its bar, its count to the right, and its reasons below.
NAME_WIDTH, DIGIT_WIDTH, LETTER_WIDTH, GAP = 1.2, 0.085, 0.072, 0.08
THINNEST_BAR = 0.03  # one loss in a million still shows
BAR_HEIGHT, STAGE_HEIGHT, LINE_HEIGHT, HEADING_HEIGHT = 0.18, 0.27, 0.18, 0.34
MOST_STRETCH = 1.5
NAME_POINTS, POINTS_PER_INCH, LONGEST_NAME = 9.5, 72, 80
WIDER_IN_PIXELS = 1.1  # letters that are fitted to pixels, than their outlines
LOST, ASIDE = VERMILION, GREY


class Row(NamedTuple):
    height: float
    text: str
    colour: str = BLUE
    stage: Stage | None = None
    whole: int = 1  # what fills the stage's bar


def _reasons(counts: Mapping[str, int], colour: str, width: float, sign: str = "") -> Iterator[Row]:
    """A line never ends on a number."""
    glue = "\N{NO-BREAK SPACE}"
    text = ", ".join(f"{sign}{count:,} {reason}".replace(" ", glue) for reason, count in counts.items())
    for line in textwrap.wrap(text, int((width - NAME_WIDTH) / LETTER_WIDTH), break_long_words=False):
        yield Row(LINE_HEIGHT, line.replace(glue, " "), colour)


def _name_above(name: str, width: float) -> Row:
    while _name_width(name) > (width - NAME_WIDTH) / WIDER_IN_PIXELS:
        name = printable(name, len(name) - 1)
    return Row(LINE_HEIGHT + GAP, name, INK)


def _name_width(name: str) -> float:
    points, _, _ = text_to_path.get_text_width_height_descent(name, FontProperties(size=NAME_POINTS), False)
    return float(points / POINTS_PER_INCH)


def _rows(funnel: Funnel, width: float) -> Iterator[Row]:
    for unit, stages in funnel.sections:
        yield Row(HEADING_HEIGHT, unit.capitalize())
        whole = max(1, *(stage.came for stage in stages))
        names = [printable(stage.name, LONGEST_NAME) for stage in stages]
        crowded = max(map(_name_width, names)) > NAME_WIDTH  # as a user's names for lines may be
        for name, stage in zip(names, stages, strict=True):
            if crowded:
                yield _name_above(name, width)
            yield Row(STAGE_HEIGHT, "" if crowded else name, stage=stage, whole=whole)
            yield from _reasons(stage.lost, LOST, width, "−")
            yield from _reasons(stage.aside, ASIDE, width, "−")
            if stage.remark:
                yield Row(LINE_HEIGHT, stage.remark, ASIDE)
    for heading, counts, colour in (
        ("Other losses", funnel.other_losses, LOST),
        ("Signs of trouble", funnel.troubles, ASIDE),
    ):
        if counts:
            yield Row(HEADING_HEIGHT, heading)
            yield from _reasons(counts, colour, width)


def height(funnel: Funnel, width: float) -> float:
    """The least that it needs."""
    return sum(row.height for row in _rows(funnel, width))


def draw(axes: Axes, funnel: Funnel, width: float, room: float) -> None:
    """`width` and `room` are about the axes' size. A short funnel is stretched, but not far."""
    rows, top = list(_rows(funnel, width)), 0.0
    digits = max(len(f"{row.stage.passed:,}") for row in rows if row.stage)
    for row in rows:
        y = top + row.height / 2
        if row.stage:
            axes.text(NAME_WIDTH - GAP, y, row.text, ha="right", va="center", size=NAME_POINTS)
            _bar(axes, row.stage, row.whole, y, width - NAME_WIDTH - 2 * GAP - DIGIT_WIDTH * digits)
            axes.text(width, y, f"{row.stage.passed:,}", ha="right", va="center", size=9.5)
        elif row.colour == BLUE:
            axes.text(0, y + GAP / 2, row.text, color=BLUE, weight="bold", va="center", size=9.5)
        elif row.colour == INK:
            axes.text(NAME_WIDTH, y + GAP * 0.75, row.text, va="center", size=NAME_POINTS)
        else:
            axes.text(NAME_WIDTH, y, row.text, color=row.colour, va="center", size=9)
        top += row.height
    sound = "The trigger's cuts; nothing was lost" if funnel.cuts else "The card dropped nothing"
    otherwise = "Data may be missing" if funnel.troubles else sound
    axes.set_title("Where data was dropped" if funnel.lossy else otherwise)
    axes.set(xlim=(0, width), ylim=(max(top, room / MOST_STRETCH), 0))
    axes.set_axis_off()


def _bar(axes: Axes, stage: Stage, whole: int, y: float, full: float) -> None:
    def part(left: float, length: float, colour: str) -> None:
        corner = (NAME_WIDTH + left, y - BAR_HEIGHT / 2)
        axes.add_artist(Rectangle(corner, length, BAR_HEIGHT, facecolor=colour, label=stage.name))

    part(0, full, PALE)
    counts = {SKY: stage.passed, LOST: sum(stage.lost.values()), ASIDE: sum(stage.aside.values())}
    left = 0.0
    for colour, count in counts.items():
        if count:
            part(left, length := max(full * count / whole, THINNEST_BAR), colour)
            left += length
