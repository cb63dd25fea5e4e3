"""What all of the project's pictures share: colours, lettering and how they are saved."""

import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
SKY, ORANGE = "#56b4e9", "#e69f00"
INDIGO = "#332288"  # Tol's, since their yellow is lost on white
INK, GREY, PALE = "#1a1a1a", "#666666", "#e3e6ea"

DOTS_PER_INCH = 130

_SETTINGS: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={[BLUE, VERMILION, GREEN, PURPLE]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.1,
    "grid.alpha": 0.3,
    "legend.edgecolor": "none",
    "legend.fontsize": 9,
    "legend.framealpha": 0.85,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "nanet",
    "text.parse_math": False,  # a path or a species with dollar signs stays text
}


def house_style() -> AbstractContextManager[None]:
    """Figures are made and saved within it. A matplotlibrc has no say."""
    return matplotlib.style.context(["default", _SETTINGS])


def save(figure: Figure, path: Path, creator: str | None = None) -> None:
    """In the format that the suffix names, with no date, so that the same figure gives the same file."""
    undated: dict[str, dict[str, None]] = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a user's name for a run gets a box there
        figure.savefig(path, dpi=DOTS_PER_INCH, metadata={"Creator": creator, **undated.get(path.suffix, {})})


def count_axis(axes: Axes, label: str, highest: float, headroom: float = 1.08) -> None:
    """A vertical axis of whole numbers from zero. `headroom` leaves space for a legend."""
    axes.set(ylabel=label, ylim=(0, max(highest, 1) * headroom))
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y")


def printable(text: str, most: int) -> str:
    """A user's text, as one short line that every format can hold."""
    line = "".join(letter if letter.isprintable() else "?" for letter in text)
    return line if len(line) <= most else f"{line[: most - 1]}…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
