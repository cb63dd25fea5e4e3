"""The rows of a result's primitives.csv and scores.csv."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from nanet.errors import NanetError
from nanet.files.inputs import numbered_lines
from nanet.formats.result_names import PRIMITIVE_COLUMNS, SCORE_COLUMNS


class RecordedPrimitive(NamedTuple):
    """Its time is the one that is sent: the event's, plus `primitives.offset`."""

    event: int
    timestamp: int
    fine: int
    id: int


class RecordedScores(NamedTuple):
    event: int
    timestamp: int
    fine: int
    scores: tuple[float, ...]


Row = TypeVar("Row", RecordedPrimitive, RecordedScores)


def read_primitives(path: Path) -> Iterator[RecordedPrimitive]:
    return _rows(path, PRIMITIVE_COLUMNS, _primitive)


def read_scores(path: Path) -> Iterator[RecordedScores]:
    return _rows(path, SCORE_COLUMNS, _scores)


def _primitive(cells: Sequence[str]) -> RecordedPrimitive:
    row = RecordedPrimitive._make(map(int, cells))
    if not 0 <= row.id < 1 << 16:
        raise ValueError
    return row


def _scores(cells: Sequence[str]) -> RecordedScores:
    event, timestamp, fine = map(int, cells[:3])
    scores = tuple(map(float, cells[3:]))
    if not all(map(math.isfinite, scores)):
        raise ValueError
    return RecordedScores(event, timestamp, fine, scores)


def _rows(path: Path, columns: Sequence[str], parse: Callable[[Sequence[str]], Row]) -> Iterator[Row]:
    header, lines = ",".join(columns), numbered_lines(path)
    line, text = next(lines, (1, ""))
    if text.strip() != header:
        raise NanetError(f"{path}:{line}: expected the header that a run writes, {header}")
    previous = None
    for line, text in lines:
        cells = text.split(",")
        try:
            if len(cells) != len(columns):
                raise ValueError
            row = parse(cells)
        except ValueError as error:
            raise NanetError(f"{path}:{line}: expected the numbers {header}") from error
        if previous is not None and row.event <= previous:
            raise NanetError(f"{path}:{line}: event {row.event} follows {previous}; sort the rows by event")
        previous = row.event
        yield row
