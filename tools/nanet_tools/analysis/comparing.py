"""The differences between two lists of events: runs, M2EGP files or JSON lines."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nanet import registers
from nanet.errors import NanetError
from nanet.files.inputs import kind_of
from nanet.formats import result_names as names
from nanet.formats.deliveries import Ring
from nanet.formats.events import read_events
from nanet.formats.result_flags import THINNED, flag_names
from nanet.formats.trigger_counts import TriggerCounts
from nanet.result_folder import RecordedEvent, ResultFolder
from nanet.results import matching
from nanet.results.matching import time_between
from nanet.shape import NA62, Shape
from nanet.units import FINE_PER_CLOCK, TIMES

KINDS = ("only_a", "only_b", "time", "hits", "values", "flags", "rings", "ids", "scores")
WHERE_COMPARED = ("values", "ids", "scores")  # the summary has the others always
TRIAL_EVENTS = 1000
SHOWN_HITS = 12


class Rules(NamedTuple):
    by: str = "time"  # or "order"
    tolerance_ns: float | None = None
    unit_ns: float | None = None  # of the timestamps of the list that is not a run
    offset_ns: float = 0.0  # added to B's times
    align: bool = False  # the two first events are at the same time
    ordered_hits: bool = False
    ring_mm: float = 0.0


class Difference(NamedTuple):
    kind: str
    a: RecordedEvent | None
    b: RecordedEvent | None
    detail: str

    def __str__(self) -> str:
        event = self.a or self.b
        assert event
        numbers = ", ".join(f"{side} {e.number}" for side, e in (("A", self.a), ("B", self.b)) if e)
        return f"timestamp {event.timestamp} fine {event.fine} (event {numbers}): {self.detail}"

    def as_dict(self) -> dict[str, Any]:
        a, b = (e and {"event": e.number, "timestamp": e.timestamp, "fine": e.fine} for e in (self.a, self.b))
        return {"kind": self.kind, "a": a, "b": b, "detail": self.detail}


class EventList:
    """A result folder, or a file of events, which is taken to be of `shape`."""

    def __init__(self, path: Path, needs_times: bool, shape: Shape = NA62) -> None:
        self.path, self.is_run, self.shape = path, path.is_dir(), shape
        self.window_ns = 0.0  # of the merger, if it is known and the detector is not NA62's
        self.has_rings = self.lacks_fine = self.has_ids = self.has_scores = False
        self.trigger: TriggerCounts | None = None
        self.electron_window: object = None
        self.events: Iterator[RecordedEvent]
        if self.is_run:
            folder = ResultFolder(path)
            if folder.mode == "raw":
                raise NanetError(
                    f"{path} is a raw run, which has no events; use cmp on its {names.DATAGRAMS}"
                )
            self.has_rings, self.events = folder.mode == "rings", folder.events_with_rings()
            self.shape, self.has_values = folder.shape, folder.shape.values
            self.window_ns = 0.0 if self.shape == NA62 else folder.window_ns
            self.trigger, self.has_ids, self.has_scores = (
                folder.trigger,
                folder.has_primitives,
                folder.has_scores,
            )
            if isinstance(settings := folder.stats.get("settings"), dict):
                self.electron_window = [settings.get(f"electron_{end}_mm") for end in ("min", "max")]
        else:
            events = self._read(needs_times)
            first = list(itertools.islice(events, TRIAL_EVENTS))
            self.lacks_fine = bool(first) and not any(event.fine for event in first)
            self.has_values = any(event.values is not None for event in first)
            self.events = itertools.chain(first, events)

    def _read(self, needs_times: bool) -> Iterator[RecordedEvent]:
        # M2EGP says itself whether it has values.
        shape = self.shape._replace(values=True) if kind_of(self.path) == ".m2egp" else self.shape
        for event in read_events(self.path, shape):
            if event.time is None and needs_times:
                raise NanetError(f'{self.path}: event {event.number} has no "timestamp"; use --by order')
            timestamp, fine = divmod(event.time or 0, FINE_PER_CLOCK)
            yield RecordedEvent(event.number, timestamp, fine, event.hits, values=event.values)


class Retimed(NamedTuple):
    """An event with its time and its channels on the scales that the two lists share."""

    time: int
    hits: list[int] | None
    event: RecordedEvent


class Comparison:
    """Iterate over it for the differences. The counts and notes are complete after that.

    A file is of the shape of the run that it is held against. Two files are of `shape`.
    """

    def __init__(
        self, a: Path, b: Path, rules: Rules, advance: Callable[[int], object] = int, shape: Shape = NA62
    ) -> None:
        self._advance = advance  # told of each event
        self._rules, self._timed = rules, rules.by == "time"
        shape = next((ResultFolder(path).shape for path in (a, b) if path.is_dir()), shape)
        self._a, self._b = EventList(a, self._timed, shape), EventList(b, self._timed, shape)
        self._fine_ns = shape.fine_ns
        self._channels_per_board = max(side.shape.channels_per_board for side in (self._a, self._b))
        if rules.unit_ns and self._a.is_run and self._b.is_run:
            raise NanetError("--unit-ns is for a file's timestamps; those of runs count clocks")
        self.events_a = self.events_b = self.paired = self.equal = 0
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []
        self.compared = ["time"] * self._timed + ["hits"]
        self.compared += ["values"] * (self._a.has_values and self._b.has_values)
        self.compared += ["flags"] * (self._a.is_run and self._b.is_run)
        self.compared += ["rings"] * (self._a.has_rings and self._b.has_rings)
        self.compared += ["ids"] * self._ids_tell_more()
        self.compared += ["scores"] * (self._a.has_scores and self._b.has_scores)
        self.notes += [*self._of_the_shapes(), *self._of_the_triggers()]
        if self._timed and self._b.shape.clock_mhz != shape.clock_mhz:
            self._rules = rules = rules._replace(unit_ns=self._b.shape.clock_ns)

        coarse = next((side for side in (self._a, self._b) if side.lacks_fine and self._timed), None)
        # Another unit or origin leaves the edges of the file's clocks unknown.
        rescaled = bool(rules.unit_ns or (coarse and (rules.align or rules.offset_ns)))
        self._whole_clocks = bool(coarse) and not rescaled
        self._tolerance = 0.0
        if rules.tolerance_ns is not None:
            self._tolerance = rules.tolerance_ns / self._fine_ns
        elif rescaled:
            self._tolerance = max(FINE_PER_CLOCK, (rules.unit_ns or 0) / self._fine_ns) + 1
        if coarse and self._whole_clocks:
            self.notes.append(f"{coarse.path} has no fine times, so only timestamps are compared")

    def _ids_tell_more(self) -> bool:
        """With no cut and one electron window, they follow from the rings and the flags."""
        a, b = self._a, self._b
        decided = any(side.trigger and side.trigger.decides for side in (a, b))
        return a.has_ids and b.has_ids and (decided or a.electron_window != b.electron_window)

    def _of_the_triggers(self) -> Iterator[str]:
        if self._a.has_scores != self._b.has_scores:
            yield f"only {'A' if self._a.has_scores else 'B'} has scores, so they are not compared"
        a, b = (side.trigger.left_out if side.trigger else 0 for side in (self._a, self._b))
        for name, count in (("A", a), ("B", b)):
            if count and a != b:
                yield f"{name}'s trigger left out {count} event(s) on purpose, which the other list may have"

    def _of_the_shapes(self) -> Iterator[str]:
        a, b = self._a.shape, self._b.shape
        if self._a.has_values != self._b.has_values:
            yield f"only {'A' if self._a.has_values else 'B'} has values, so they are not compared"
        if a.channels_per_board != b.channels_per_board:
            yield (
                f"a board has {a.channels_per_board} channels in A and {b.channels_per_board} in B, so both "
                f"are numbered as {self._channels_per_board} × board + the board's own"
            )
        if self._timed and a.clock_mhz != b.clock_mhz:
            yield (
                f"A's clock is {a.clock_mhz:g} MHz and B's {b.clock_mhz:g} MHz, so times are compared in ns; "
                "for one capture that was run at both, use --by order"
            )

    def __iter__(self) -> Iterator[Difference]:
        for a, b in self._pairs():
            self._advance(1)
            self.events_a += a is not None
            self.events_b += b is not None
            found = list(self._differences(a, b))
            if a and b:
                self.paired += 1
                self.equal += not found
            for difference in found:
                self.counts[difference.kind] += 1
                yield difference

    def summary(self) -> dict[str, Any]:
        return {
            "same": not self.counts,
            "by": self._rules.by,
            "compared": self.compared,
            "events_a": self.events_a,
            "events_b": self.events_b,
            "paired": self.paired,
            "equal": self.equal,
            "counts": {
                kind: self.counts[kind]
                for kind in KINDS
                if kind not in WHERE_COMPARED or kind in self.compared
            },
            "notes": self.notes,
        }

    def _pairs(self) -> Iterator[tuple[Retimed | None, Retimed | None]]:
        rules = self._rules
        a = self._retimed(self._a, rules.unit_ns if self._b.is_run and not self._a.is_run else None)
        b = self._retimed(self._b, rules.unit_ns if self._a.is_run or not self._b.is_run else None)
        if not self._timed:
            yield from itertools.zip_longest(a, b)
            return
        first, (b, trial) = matching.Timeline(a), itertools.tee(b)
        shift = round(rules.offset_ns / self._fine_ns)
        if rules.align and first.first and (other := next(trial, None)):
            shift += first.first.time - other.time
        del trial
        second = matching.Timeline(e._replace(time=(e.time + shift) % TIMES) for e in b)
        window = round(max(self._a.window_ns, self._b.window_ns) / self._fine_ns)
        reach = max(int(self._tolerance), window, registers.default("event_merger.window"))
        yield from matching.by_time(first, second, reach)
        if self.counts and first.bursts != second.bursts and self.paired:
            self.notes.append(
                f"A has {first.bursts} burst(s) and B {second.bursts}; they are paired in order"
            )
        if 2 * self.paired < min(self.events_a, self.events_b):
            self.notes.append("few times agree; if the clocks differ, try --align, --unit-ns or --by order")

    def _retimed(self, side: EventList, unit_ns: float | None) -> Iterator[Retimed]:
        unwrapped, own = None, side.shape.channels_per_board
        spare = self._channels_per_board - own
        for event in side.events:
            time = event.timestamp * FINE_PER_CLOCK if self._whole_clocks else event.time
            if unit_ns:  # it wraps in its own unit
                unwrapped = time if unwrapped is None else unwrapped + time_between(unwrapped, time)
                time = round(unwrapped / FINE_PER_CLOCK * unit_ns / self._fine_ns) % TIMES
            hits = [hit + hit // own * spare for hit in event.hits] if spare and event.hits else event.hits
            yield Retimed(time, hits, event)

    def _differences(self, ours: Retimed | None, theirs: Retimed | None) -> Iterator[Difference]:
        if not (ours and theirs):
            alone, side = (ours, "a") if ours else (theirs, "b")
            assert alone
            detail = f"only in {side.upper()}, with {len(alone.hits or ())} hit(s)"
            yield Difference(
                f"only_{side}", ours.event if ours else None, theirs.event if theirs else None, detail
            )
            return
        a, b = ours.event, theirs.event
        if self._timed and abs(late := time_between(ours.time, theirs.time)) > self._tolerance:
            side = "later" if late > 0 else "earlier"
            yield Difference("time", a, b, f"B is {abs(late) * self._fine_ns:.2f} ns {side}")
        ordered = self._rules.ordered_hits
        if ours.hits != theirs.hits and (hits := _hits_detail(ours.hits, theirs.hits, ordered)):
            yield Difference("hits", a, b, hits)
        if "values" in self.compared and (values := _values_detail(ours, theirs, ordered)):
            yield Difference("values", a, b, values)
        # Thinning follows from the hits and the mode, and an older result does not mark it.
        if (a.flags ^ b.flags) & ~THINNED and "flags" in self.compared:
            yield Difference("flags", a, b, f"flags {_flag_names(a.flags)} in A, {_flag_names(b.flags)} in B")
        if "rings" in self.compared and not _same_rings(a.rings, b.rings, self._rules.ring_mm):
            yield Difference("rings", a, b, f"rings {_circles(a.rings)} in A, {_circles(b.rings)} in B")
        # An event whose ring record was lost has no decision to compare.
        if "ids" in self.compared and None not in (a.lines, b.lines) and a.id != b.id:
            in_a, in_b = _decision(a, self._a), _decision(b, self._b)
            yield Difference("ids", a, b, f"{in_a} in A, {in_b} in B")
        if "scores" in self.compared and a.scores and b.scores and a.scores != b.scores:
            yield Difference("scores", a, b, f"scores {a.scores} in A, {b.scores} in B")


def _decision(event: RecordedEvent, side: EventList) -> str:
    if event.id is None:
        return "not accepted"
    fired = side.trigger.named(event.lines or 0) if side.trigger else []
    return f"id {event.id:#06x}" + f" ({', '.join(fired)})" * bool(fired)


def _hits_detail(a: list[int] | None, b: list[int] | None, ordered: bool) -> str | None:
    if a is None or b is None:
        return f"{'A' if a is None else 'B'} has its rings, but lost its hits"
    extra = (("A", set(a) - set(b)), ("B", set(b) - set(a)))
    if parts := [f"only in {side}: {_channels(hits)}" for side, hits in extra if hits]:
        return f"hits {'; '.join(parts)}"
    return "the same channels, in another order or repeated" if ordered else None


def _values_detail(a: Retimed, b: Retimed, ordered: bool) -> str | None:
    """Of the channels that both have."""
    if a.hits == b.hits and a.event.values == b.event.values:
        return None
    ours, theirs = (_values_by_channel(side, ordered) for side in (a, b))
    other = [channel for channel in sorted(ours.keys() & theirs.keys()) if ours[channel] != theirs[channel]]
    if not other:
        return None
    in_a, in_b = ("/".join(map(str, side[other[0]])) or "none" for side in (ours, theirs))
    more = f"; also on {_channels(other[1:])}" if other[1:] else ""
    return f"values on channel {other[0]}: {in_a} in A, {in_b} in B{more}"


def _values_by_channel(side: Retimed, ordered: bool) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {channel: [] for channel in side.hits or ()}
    for channel, value in zip(side.hits or (), side.event.values or (), strict=False):
        found[channel].append(value)
    return found if ordered else {channel: sorted(set(values)) for channel, values in found.items()}


def _channels(hits: Iterable[int]) -> str:
    listed = sorted(hits)
    more = len(listed) - SHOWN_HITS
    return " ".join(map(str, listed[:SHOWN_HITS])) + f" and {more} more" * (more > 0)


def _flag_names(flags: int) -> str:
    return "|".join(flag_names(flags)) or str(flags or "none")


def _same_rings(a: Sequence[Ring], b: Sequence[Ring], tolerance_mm: float) -> bool:
    """In any order. With a tolerance, only the circles count. The quality counts if both have it."""
    if len(a) != len(b) or not tolerance_mm:
        fields = None if all(ring.quality_mm is not None for ring in (*a, *b)) else -1
        return sorted(ring[:fields] for ring in a) == sorted(ring[:fields] for ring in b)

    def close(x: Ring, y: Ring) -> bool:
        return all(abs(p - q) <= tolerance_mm for p, q in zip(x[:3], y[:3], strict=True))

    return not a or any(
        close(a[0], ring) and _same_rings(a[1:], [*b[:index], *b[index + 1 :]], tolerance_mm)
        for index, ring in enumerate(b)
    )


def _circles(rings: Sequence[Ring]) -> str:
    def quality(ring: Ring) -> str:
        return "" if ring.quality_mm is None else f", quality {ring.quality_mm:g}"

    return (
        " ".join(f"({r.x_mm:g}, {r.y_mm:g}, r {r.r_mm:g}, {r.hits} hits{quality(r)})" for r in rings)
        or "none"
    )
