"""A result and its truth as NumPy's structured arrays. docs/how-to/notebooks.md lists their fields."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nanet.errors import NanetError
from nanet.formats.result_names import SCORE_COLUMNS
from nanet.result_folder import RecordedEvent, ResultFolder
from nanet.units import FINE_PER_CLOCK
from nanet_tools.analysis import scoring
from nanet_tools.analysis.pairing import Method, Pair

Table = NDArray[np.void]
Fields = list[tuple[Any, ...]]

UNKNOWN = -1
NO_SPECIES = ""
SCORES = len(SCORE_COLUMNS[3:])

_TIME: Fields = [("event", "i8"), ("timestamp", "i8"), ("fine", "i4")]
_CIRCLE: Fields = [("event", "i8"), ("x_mm", "f8"), ("y_mm", "f8"), ("r_mm", "f8"), ("hits", "i4")]
_SIZES: Fields = [("nhits", "i4"), ("nrings", "i4")]
EVENTS: Fields = [*_TIME, *_SIZES, ("flags", "i4"), ("lines", "i2"), ("sampled", "?")]
RINGS: Fields = [*_CIRCLE, ("quality_mm", "f8")]
TRUE_EVENTS: Fields = [*_TIME, *_SIZES, ("partner", "i8")]
TRUE_RINGS: Fields = [*_CIRCLE, ("species", "O")]


class Truth(NamedTuple):
    events: Table  # `partner` is the row of the run's event
    rings: Table  # event by event, `nrings` of each
    scorer: scoring.Scorer
    pairing: scoring.Pairing


class RunArrays(NamedTuple):
    events: Table
    rings: Table  # event by event, `nrings` of each
    scores: NDArray[np.float64] | None  # a row an event
    truth: Truth | None


class _Rows:
    """Packs its rows now and then, because tuples take ten times the memory."""

    BATCH = 1 << 16

    def __init__(self, fields: Fields, source: Path) -> None:
        self._type, self._source = np.dtype(fields), source
        self._rows: list[tuple[Any, ...]] = []
        self._packed: list[Table] = []

    def add(self, *row: Any) -> None:
        self._rows.append(row)
        if len(self._rows) == self.BATCH:
            self._pack()

    def table(self) -> Table:
        self._pack()
        return np.concatenate(self._packed)

    def _pack(self) -> None:
        try:
            self._packed.append(np.array(self._rows, self._type))
        except OverflowError as error:
            raise NanetError(f"{self._source}: a number is out of range ({error})") from None
        self._rows.clear()


def read(run: ResultFolder, truth: Path | None = None, method: Method | None = None) -> RunArrays:
    """In one pass, which also pairs the events with the truth's, and scores the rings."""
    events, rings = _Rows(EVENTS, run.path), _Rows(RINGS, run.path)
    scores = _Rows([("scores", "f8", SCORES)], run.path) if run.has_scores else None

    def noted(event: RecordedEvent) -> RecordedEvent:
        hits = UNKNOWN if event.hits is None else len(event.hits)
        lines = UNKNOWN if event.lines is None else event.lines
        events.add(*event[:3], hits, len(event.rings), event.flags, lines, event.sampled)
        for *circle, quality in event.rings:
            rings.add(event.number, *circle, math.nan if quality is None else quality)
        if scores:
            scores.add(event.scores or (math.nan,) * SCORES)
        return event

    passing, found = map(noted, run.events_with_rings()), None
    if truth:
        found = _truth(run, truth, *scoring.pairs_of(run, truth, passing, method))
    for _ in passing:
        pass
    table = events.table()
    if np.any(np.diff(table["event"]) <= 0):
        raise NanetError(f"{run.path}: its events are not in rising order of number, as a run writes them")
    if found:  # whose partners are numbers so far
        partners = found.events["partner"]
        partners[partners >= 0] = np.searchsorted(table["event"], partners[partners >= 0])
    return RunArrays(table, rings.table(), scores.table()["scores"] if scores else None, found)


def _truth(run: ResultFolder, path: Path, method: Method, pairs: Iterable[Pair]) -> Truth:
    events, rings = _Rows(TRUE_EVENTS, path), _Rows(TRUE_RINGS, path)

    def noted() -> Iterator[Pair]:
        for true, event in pairs:
            if true:
                time = (UNKNOWN, UNKNOWN) if true.time is None else divmod(true.time, FINE_PER_CLOCK)
                own = true.rings or ()
                events.add(true.number, *time, len(true.hits), len(own), event.number if event else UNKNOWN)
                for ring in own:
                    species = species_of(ring)
                    rings.add(true.number, ring["x"], ring["y"], ring["r"], len(ring["hits"]), species)
            yield true, event

    scorer, pairing = scoring.score_pairs(run, method, noted())
    return Truth(events.table(), rings.table(), scorer, pairing)


def species_of(ring: Mapping[str, Any]) -> str:
    """A number, such as a PDG code, serves as a name too."""
    if (given := ring.get("species")) is None:
        return NO_SPECIES
    text = given.strip() if isinstance(given, str) else json.dumps(given)
    return sys.intern(text.encode(errors="replace").decode())  # JSON may hold half a surrogate pair


def hits(run: ResultFolder) -> Table:
    """Event by event. They are most of a result, so they are read only by whoever asks."""
    rows = _Rows([("event", "i8"), ("channel", "i4"), *[("value", "i4")] * run.shape.values], run.path)
    for event in run.events():
        channels = event.hits or []
        columns = [channels, event.values or [0] * len(channels)] if run.shape.values else [channels]
        for hit in zip(*columns, strict=True):
            rows.add(event.number, *hit)
    return rows.table()


def primitives(run: ResultFolder) -> Table:
    rows = _Rows([*_TIME, ("id", "i4")], run.path)
    for primitive in run.primitives():
        rows.add(*primitive)
    return rows.table()
