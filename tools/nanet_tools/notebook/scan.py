"""A scan as arrays and pictures."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from nanet.errors import NanetError
from nanet_tools.analysis.run_arrays import Table
from nanet_tools.notebook.telling import telling
from nanet_tools.plots import style
from nanet_tools.scans import curves, output
from nanet_tools.scans.findings import Findings, Row
from nanet_tools.scans.sweep import is_number


class Picture(NamedTuple):
    """A notebook shows it. `figure` is matplotlib's, to change or to save."""

    figure: Figure

    def _repr_png_(self) -> bytes:
        self.figure.savefig(png := io.BytesIO(), format="png", dpi=100)
        return png.getvalue()


class Scan:
    """The figures of one line for one species. `view` gives those of another, with no further work."""

    def __init__(self, found: Findings) -> None:
        self._found = found
        self.line, self.species, self.simulations = found.line or None, found.species, found.simulations

    def __repr__(self) -> str:
        return output.as_text(self._found)

    @property
    def points(self) -> Table:
        """The rows of scan.csv."""
        return _table(self._found.rows())

    @property
    def turn_on(self) -> Table:
        """The rows of turn_on.csv."""
        if not self._found.has_truth:
            raise NanetError("turn-on curves need the truth")
        return _table(self._found.turn_on_rows())

    def view(self, line: str | None = None, species: str | None = None) -> "Scan":
        """The line "" is the whole trigger."""
        return Scan(self._found.viewed(line, species))

    def picture(self, name: str = "roc") -> Picture:
        """The name is scan, roc or turn_on."""
        if name not in (names := curves.names(self._found)):
            raise NanetError(f"this scan has no picture {name!r}; it has {', '.join(names)}")
        with style.house_style():
            return Picture(curves.draw(self._found, name))

    def save(self, out: str | os.PathLike[str], formats: Sequence[str] = ("png",)) -> list[Path]:
        """Writes the folder that `nanet scan` does, and returns its files."""
        folder = Path(out).expanduser()
        with telling(), output.new_scan(folder, formats) as scratch:
            return [folder / name for name in output.write(self._found, scratch, formats)]


def _table(rows: Sequence[Row]) -> Table:
    """A number that is not known is NaN."""

    def kind(cells: Sequence[object]) -> type:
        if all(type(cell) is bool for cell in cells):
            return bool
        if all(type(cell) is int and abs(cell) < 2**63 for cell in cells):
            return int
        return float if all(cell is None or is_number(cell) for cell in cells) else object

    fields = [(name, kind([row[name] for row in rows])) for name in (rows[0] if rows else ())]
    return np.array([tuple(row.values()) for row in rows], fields)
