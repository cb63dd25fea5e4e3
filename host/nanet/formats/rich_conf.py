"""The tubes of NA62's RICH, from a configuration file of its reconstruction, such as RICH.2017.conf."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nanet.errors import NanetError
from nanet.files.inputs import name_of, numbered_lines
from nanet.geometry import SPOT_CENTRES_MM, Position
from nanet.units import CHANNELS

# Taken off the Jura and the Saleve spot's positions. These fit NA62's published events best.
BEST_OFFSETS_MM = tuple((-x, -y) for x, y in SPOT_CENTRES_MM)
OFFSET_KEYS = ("JuraRotation", "SaleveRotation")
CABLING, POSITIONS = "ChRemap_", "PMPosition_SC_"
CHANNELS_PER_ROW = 16
TUBES_PER_CELL, CELLS_PER_HALF = 8, 61
NOT_CABLED = -1
ENTRY = re.compile(
    rf"\s*(?:({CABLING}|{POSITIONS})([0-9]{{1,6}})|({'|'.join(OFFSET_KEYS)}))\s*=([^#]*)", re.IGNORECASE
)


class Tube(NamedTuple):
    channel: int
    x_mm: float
    y_mm: float
    position_id: int  # NA62's: a digit each for the spot and its half, two for the cell, a 0, and the tube


class Row(NamedTuple):
    where: str  # the file, the line and the key
    words: list[str]

    def numbers(self, count: int) -> list[float]:
        if len(self.words) != count:
            raise NanetError(f"{self.where} has {len(self.words)} values, not {count}")
        return [self._number(word) for word in self.words]

    def _number(self, word: str) -> float:
        try:
            number = float(word.replace("\u2212", "-"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise NanetError(f"{self.where}: expected a number, such as -93.53, not {word[:40]!r}")
        return number


class RichConf:
    def __init__(self, path: Path) -> None:
        self._name = name_of(path)
        self._rows: dict[str, Row] = {}
        for line, text in numbered_lines(path):
            if not (entry := ENTRY.match(text)):
                continue
            key = f"{entry[1]}{int(entry[2])}" if entry[1] else entry[3]
            row = Row(f"{self._name}:{line}: {text.partition('=')[0].strip()}", entry[4].split())
            if self._rows.setdefault(key.lower(), row).words != row.words:
                raise NanetError(f"{row.where} is given twice, with different values")

    def offsets_mm(self) -> list[Position]:
        """Those that the file has in force."""
        pairs = (self._row(key).numbers(2) for key in OFFSET_KEYS)
        return [(x, y) for x, y in pairs]

    def tubes(self, offsets_mm: Sequence[Position] = BEST_OFFSETS_MM) -> list[Tube]:
        """Those of the four boards. A fifth reads the cells' sums, which are not tubes."""
        tubes = []
        for channel, position_id, where in self._cabling():
            spot, half, cell, summed, tube = (
                position_id // place % count
                for place, count in ((100_000, 10**9), (10_000, 10), (100, 100), (10, 10), (1, 10))
            )
            if spot > 1 or half > 1 or cell >= CELLS_PER_HALF or summed > 1 or tube >= TUBES_PER_CELL:
                raise NanetError(f"{where}: {position_id} is not the position of a tube")
            if not summed:
                places = self._row(f"{POSITIONS}{CELLS_PER_HALF * half + cell}").numbers(2 * TUBES_PER_CELL)
                x, y = (round(places[2 * tube + axis] - offsets_mm[spot][axis], 4) for axis in (0, 1))
                tubes.append(Tube(channel, x, y, position_id))
        if not tubes:
            raise NanetError(f"{self._name}: no channel of the first {CHANNELS} has a tube")
        return tubes

    def _cabling(self) -> Iterator[tuple[int, int, str]]:
        for first in range(0, CHANNELS, CHANNELS_PER_ROW):
            row = self._row(f"{CABLING}{first // CHANNELS_PER_ROW}")
            for channel, number in enumerate(row.numbers(CHANNELS_PER_ROW), first):
                if not number.is_integer() or number < NOT_CABLED:
                    raise NanetError(f"{row.where}: {number:g} is not the position of a tube")
                if number != NOT_CABLED:
                    yield channel, int(number), row.where

    def _row(self, key: str) -> Row:
        if key.lower() not in self._rows:
            raise NanetError(
                f"{self._name} has no line {key}=, so it is not a whole configuration of NA62's RICH, "
                "such as RICH.2017.conf"
            )
        return self._rows[key.lower()]
