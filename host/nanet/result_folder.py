"""Reads back what `nanet run`, `nanet tap` or `nanet capture` wrote, an event at a time."""

import bisect
import functools
import itertools
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nanet import geometry
from nanet.errors import NanetError
from nanet.files.inputs import numbered_lines
from nanet.formats import result_names as names
from nanet.formats.deliveries import Ring
from nanet.formats.events import Event, read_truth
from nanet.formats.trigger_counts import TriggerCounts, trigger_of
from nanet.formats.trigger_tables import RecordedPrimitive, RecordedScores, Row, read_primitives, read_scores
from nanet.packets.primitive_id import lines_in
from nanet.shape import NA62, Shape
from nanet.units import FINE_PER_CLOCK, MAX_BOARDS, MAX_CHANNELS_PER_BOARD


class RecordedEvent(NamedTuple):
    number: int
    timestamp: int
    fine: int
    hits: list[int] | None  # None if only its rings were read, or delivered
    flags: int = 0
    rings: Sequence[Ring] = ()
    values: list[int] | None = None  # one a hit, from a card with values
    # A bit for each line that fired: 0 if the event was not accepted, and 1 if it was, with no menu.
    lines: int | None = None  # None if the result does not say
    id: int | None = None  # of its primitive, if it was accepted
    scores: tuple[float, ...] | None = None  # the classifier's
    sampled: bool = False  # it is here only as one of the prescaled sample of the events not accepted

    @property
    def time(self) -> int:
        """In fine units."""
        return self.timestamp * FINE_PER_CLOCK + self.fine


def reads_like_na62(shape: Shape) -> bool:
    """Whether its channels can be those of the built-in map, even in a run that finds no rings."""
    return (shape.boards, shape.channels_per_board, shape.srs) == (
        NA62.boards,
        NA62.channels_per_board,
        False,
    )


def has_built_in_map(shape: Shape, mode: str) -> bool:
    """Otherwise a detector that names no map has none, as with an SRS's strips."""
    return mode == "rings" or reads_like_na62(shape)


class ResultFolder:
    """A whole result, of this version or an earlier one. Events come in rising order of number."""

    def __init__(self, path: Path | str, stats: dict[str, Any] | None = None) -> None:
        """`stats` is for a result that is still being made, and so has no stats.json."""
        self.path = Path(path)
        self.stats = _read_stats(self.path) if stats is None else stats

    @property
    def mode(self) -> str:
        return str(self.stats["mode"])

    @property
    def detector_size(self) -> float:
        """Against NA62's, which is that of every older result."""
        size = self.stats.get("detector_size", 1)
        if type(size) not in (int, float) or not 1e-6 < size < 1e6:
            raise NanetError(f'{self.path / names.STATS}: "detector_size" is not as a run writes it')
        return float(size)

    @property
    def shape(self) -> Shape:
        """A result that names none is of NA62's."""
        named = self.stats.get("shape", {})
        usual = NA62._asdict()
        if isinstance(named, dict) and all(
            type(named.get(key, value)) is type(value) for key, value in usual.items()
        ):
            shape = Shape._make(named.get(key, value) for key, value in usual.items())
            sizes_fit = (
                0 < shape.boards <= MAX_BOARDS and 0 < shape.channels_per_board <= MAX_CHANNELS_PER_BOARD
            )
            if sizes_fit and 0 < shape.clock_mhz < math.inf:
                return shape
        raise NanetError(f'{self.path / names.STATS}: "shape" is not as a run writes it')

    @property
    def window_ns(self) -> float:
        """The merger's."""
        settings = self.stats.get("settings")
        window = settings.get("window_ns") if isinstance(settings, dict) else None
        if not isinstance(window, int | float) or not 0 <= window < 1e9:
            raise NanetError(f'{self.path / names.STATS}: "window_ns" is not as a run writes it')
        return float(window)

    @property
    def has_truth(self) -> bool:
        """Not if the run had a truth, and another file was in its way."""
        return self._has(names.TRUTH)

    @functools.cached_property
    def trigger(self) -> TriggerCounts | None:
        """A raw run has none, nor has an older result."""
        try:
            return trigger_of(self.stats)
        except ValueError as error:
            raise NanetError(f'{self.path / names.STATS}: "trigger" is not as a run writes it') from error

    @property
    def has_primitives(self) -> bool:
        return self.mode == "rings" and self.trigger is not None and self._has(names.PRIMITIVES)

    @property
    def has_scores(self) -> bool:
        return bool(
            self.mode == "rings" and self.trigger and self.trigger.classifier and self._has(names.SCORES)
        )

    def primitives(self) -> Iterator[RecordedPrimitive]:
        """One for each accepted event, sent or not. Nothing, if the result has no such file."""
        return read_primitives(self.path / names.PRIMITIVES) if self.has_primitives else iter(())

    def scores(self) -> Iterator[RecordedScores]:
        """Nothing, if the run had no classifier."""
        return read_scores(self.path / names.SCORES) if self.has_scores else iter(())

    def lines_fired(self, event: RecordedEvent) -> list[str]:
        """By name, for an event of `events_with_rings`."""
        return self.trigger.named(event.lines or 0) if self.trigger else []

    def geometry(self) -> geometry.Geometry | None:
        """The tubes that were used, or None if the result does not record them."""
        if names.GEOMETRY not in (*self.stats.get("files", ()), *self.stats.get("inputs_in_place", ())):
            return None
        return geometry.load(self._file(names.GEOMETRY), math.inf, self.shape)

    def truth(self) -> Iterator[Event]:
        """Nothing, if the folder has no truth."""
        return read_truth(self.path / names.TRUTH, self.shape) if self.has_truth else iter(())

    def events(self) -> Iterator[RecordedEvent]:
        """Without their rings. A raw run has none."""
        return iter(()) if self.mode == "raw" else _read_events(self._file(names.EVENTS))

    def rings(self) -> Iterator[RecordedEvent]:
        """The events that have rings, without their hits."""
        return read_ring_events(self._file(names.RINGS)) if self.mode == "rings" else iter(())

    def events_with_rings(self) -> Iterator[RecordedEvent]:
        """With all that the result has of each: also its lines, its primitive's id and its scores."""
        events = self._hits_and_rings()
        if self.trigger and self.has_primitives:
            events = _with_decisions(events, self.primitives(), self.trigger)
        if self.has_scores:
            events = (
                event._replace(scores=row.scores) if row else event
                for event, row in _joined(events, self.scores())
            )
        return events

    def _hits_and_rings(self) -> Iterator[RecordedEvent]:
        ringed = self.rings()
        found = next(ringed, None)
        for event in self.events():
            while found and found.number < event.number:
                yield found
                found = next(ringed, None)
            if found and found.number == event.number:
                yield event._replace(rings=found.rings)
                found = next(ringed, None)
            else:
                yield event
        if found:
            yield found
            yield from ringed

    def _has(self, name: str) -> bool:
        return (self.path / name).is_file() and name not in self.stats.get("left_out", ())

    def _file(self, name: str) -> Path:
        if not (self.path / name).is_file():
            raise NanetError(f"{self.path / name} is missing from the result")
        return self.path / name


def _joined(
    events: Iterator[RecordedEvent], rows: Iterator[Row]
) -> Iterator[tuple[RecordedEvent, Row | None]]:
    row = next(rows, None)
    for event in events:
        while row and row.event < event.number:
            row = next(rows, None)
        yield event, row if row and row.event == event.number else None


def _with_decisions(
    events: Iterator[RecordedEvent], primitives: Iterator[RecordedPrimitive], trigger: TriggerCounts
) -> Iterator[RecordedEvent]:
    enabled, ends = trigger.enabled, [last for _, last in trigger.undecided]
    for event, primitive in _joined(events, primitives):
        if primitive:
            yield event._replace(lines=lines_in(primitive.id, enabled), id=primitive.id)
            continue
        gap = bisect.bisect_left(ends, event.number)
        is_lost = gap < len(ends) and trigger.undecided[gap][0] <= event.number
        yield event if is_lost else event._replace(lines=0, sampled=trigger.select)


def _read_stats(folder: Path) -> dict[str, Any]:
    path = folder / names.STATS
    if not folder.is_dir():
        cause = "is not a folder" if folder.exists() else "does not exist"
        raise NanetError(f"{folder} {cause}; give the --out folder of a run")
    if not path.is_file():
        raise NanetError(f"{folder} holds no whole result: it has no {names.STATS}")
    try:
        stats = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise NanetError(f"{path}: not JSON ({error})") from error
    if not isinstance(stats, dict) or stats.get("mode") not in ("rings", "events", "raw"):
        raise NanetError(f'{path}: not the statistics of a run, which have a "mode"')
    return stats


def _read_events(path: Path) -> Iterator[RecordedEvent]:
    for line, text in numbered_lines(path):
        try:
            record = json.loads(text)
            number, timestamp, fine, hits = (record[key] for key in ("event", "timestamp", "fine", "hits"))
            flags, values = record.get("flags", 0), record.get("values")
            if type(hits) is not list or set(map(type, (number, timestamp, fine, flags, *hits))) != {int}:
                raise ValueError
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise NanetError(
                f'{path}:{line}: expected an object with "event", "timestamp", "fine" and "hits", '
                "all in whole numbers"
            ) from error
        if values is not None and (type(values) is not list or list(map(type, values)) != [int] * len(hits)):
            raise NanetError(f'{path}:{line}: "values" must have a whole number for each of the "hits"')
        yield RecordedEvent(number, timestamp, fine, hits, flags, (), values)


def read_ring_events(path: Path) -> Iterator[RecordedEvent]:
    for event, rows in itertools.groupby(_ring_rows(path), key=lambda row: row[0]):
        yield event._replace(rings=[ring for _, ring in rows])


def _ring_rows(path: Path) -> Iterator[tuple[RecordedEvent, Ring]]:
    lines = numbered_lines(path)
    line, text = next(lines, (1, ""))
    header = text.strip()
    columns = tuple(header.split(","))
    if columns not in (names.RING_COLUMNS, names.OLDER_RING_COLUMNS):
        raise NanetError(
            f"{path}:{line}: expected the header that a run writes, {','.join(names.RING_COLUMNS)}"
        )
    previous = 0
    for line, text in lines:
        try:
            row = dict(zip(columns, text.split(","), strict=True))
            number, timestamp, fine, flags = (
                int(row.get(name, 0)) for name in ("event", "timestamp", "fine", "flags")
            )
            event = RecordedEvent(number, timestamp, fine, None, flags)
            x, y, r = (float(row[name]) for name in ("x_mm", "y_mm", "r_mm"))
            quality = float(row["quality_mm"]) if "quality_mm" in row else None
            ring = Ring(x, y, r, int(row["hits"]), quality)
            if not math.isfinite(x + y + r + (quality or 0)):
                raise ValueError
        except ValueError as error:
            raise NanetError(f"{path}:{line}: expected the numbers {header}") from error
        if number < previous:
            raise NanetError(f"{path}:{line}: event {number} follows {previous}; sort the rows by event")
        previous = number
        yield event, ring
