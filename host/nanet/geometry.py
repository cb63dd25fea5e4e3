"""Where each photomultiplier is: a built-in detector, or a map from a file."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

from nanet.errors import NanetError
from nanet.files import numbered_lines
from nanet.units import CHANNELS, CHANNELS_PER_BOARD

Position = tuple[float, float]
Geometry = dict[int, Position]

PITCH_MM = 18.0
TUBES_PER_SPOT = 976
BOARDS_PER_SPOT = 2
SPOT_RADIUS_MM = 314.0
# The middle of each spot, in the plane in which the two spots' rings overlay.
SPOT_CENTRES_MM = ((-146.8, -19.8), (-196.7, -9.5))

COLUMNS = ("channel", "x_mm", "y_mm")
MAX_TITLE_LINES = 100
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)


def built_in() -> Geometry:
    """Two spots of the size and pitch of NA62's RICH. The outline and the cabling are not the real ones."""
    row_mm = PITCH_MM * math.sqrt(3) / 2
    reach = range(-int(SPOT_RADIUS_MM / row_mm) - 1, int(SPOT_RADIUS_MM / row_mm) + 2)
    lattice = [((column + (row + 1) % 2 / 2) * PITCH_MM, row * row_mm) for row in reach for column in reach]

    def hexagon_size(tube: Position) -> tuple[float, float]:
        x, y = map(abs, tube)
        return round(max(x, x / 2 + y * math.sqrt(3) / 2), 6), round(math.hypot(x, y), 6)

    # A hexagon whose corners are cut off at the spot's radius; each board reads one half.
    inside = [tube for tube in lattice if math.hypot(*tube) <= SPOT_RADIUS_MM]
    tubes = sorted(sorted(inside, key=hexagon_size)[:TUBES_PER_SPOT], key=lambda tube: (-tube[1], tube[0]))
    geometry = {}
    for spot, (centre_x, centre_y) in enumerate(SPOT_CENTRES_MM):
        for index, (x, y) in enumerate(tubes):
            half, channel = divmod(index, TUBES_PER_SPOT // BOARDS_PER_SPOT)
            board = BOARDS_PER_SPOT * spot + half
            geometry[CHANNELS_PER_BOARD * board + channel] = (round(x + centre_x, 2), round(y + centre_y, 2))
    return geometry


def load(path: Path | None, limit_mm: float) -> Geometry:
    """The map in a CSV file, or the built-in one. No coordinate may be further than `limit_mm` from zero."""
    if path is None:
        return built_in()
    geometry: Geometry = {}
    for line, (channel, x, y) in _rows(path):
        if not (channel.is_integer() and 0 <= channel < CHANNELS):
            raise NanetError(f"{path}:{line}: {channel:g} is not a channel from 0 to {CHANNELS - 1}")
        if int(channel) in geometry:
            raise NanetError(f"{path}:{line}: channel {channel:g} is listed twice")
        if max(abs(x), abs(y)) > limit_mm:
            raise NanetError(f"{path}:{line}: ({x:g}, {y:g}) is outside the card's range of ±{limit_mm:g} mm")
        geometry[int(channel)] = (x, y)
    if not geometry:
        raise NanetError(f"{path}: no channels are listed")
    return geometry


def _rows(path: Path) -> Iterator[tuple[int, list[float]]]:
    lines = numbered_lines(path)
    delimiter, header = _find_header(path, lines)
    for line, text in lines:
        cells = _cells(text, delimiter)
        if not any(cells) or cells[0].startswith("#") or _names(cells) == header:
            continue
        if any(cells[len(header) :]):
            raise NanetError(f"{path}:{line}: {len(cells)} values under {len(header)} column names")
        row = dict(zip(header, cells, strict=False))
        yield line, [_number(row.get(column, ""), column, f"{path}:{line}") for column in COLUMNS]


def _find_header(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[str, list[str]]:
    for _, (line, text) in zip(range(MAX_TITLE_LINES), lines, strict=False):
        for delimiter in ",;\t| ":
            names = _names(_cells(text.lstrip("# "), delimiter))
            if set(COLUMNS) <= set(names):
                if any(names.count(column) > 1 for column in COLUMNS):
                    raise NanetError(f"{path}:{line}: a column is named twice")
                return delimiter, names
    raise NanetError(f"{path}: no header with the columns {', '.join(COLUMNS)}")


def _names(cells: list[str]) -> list[str]:
    """`X (mm)` and `x mm` are `x_mm`."""
    return ["_".join(re.findall(r"[a-z0-9]+", cell.lower())) for cell in cells]


def _cells(text: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return text.split()
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
    except (csv.Error, StopIteration):
        return [text]


def _number(cell: str, column: str, place: str) -> float:
    # No coordinate reaches a thousand, so there a comma is a decimal mark. In a channel, 1,000 and 1.000
    # could be either.
    plain = cell.replace(",", ".").replace("−", "-")
    if column == "channel" and re.fullmatch(r"[12]\.\d{3}", plain):
        raise NanetError(f"{place}: channel {cell!r} is ambiguous; write it with digits only")
    if not NUMBER.fullmatch(plain):
        raise NanetError(f"{place}: {column} must be a number, not {cell[:40]!r}")
    return float(plain)
