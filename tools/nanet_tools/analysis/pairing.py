"""Which event of a run is which event of the truth."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from nanet.formats.events import Event
from nanet.result_folder import RecordedEvent, ResultFolder
from nanet.results import matching
from nanet.shape import NA62, Shape
from nanet.units import FINE_PER_CLOCK

Method = Literal["time", "number"]
Pair = tuple[Event | None, RecordedEvent | None]
Pairer = Callable[[Iterable[Event], Iterable[RecordedEvent]], Iterator[Pair]]

# For jitter and offsets; or a clock, if longer. Where several events are that close, their hits decide.
REACH_NS = NA62.clock_ns
TRIAL_EVENTS = 200
SAME_TIME = FINE_PER_CLOCK // 4  # for jitter


class Agreement:
    """Whether the pairs are the same events, as they are not with the truth of another capture."""

    def __init__(self, run: ResultFolder) -> None:
        self._hits_may_change = bool(run.trigger and run.trigger.filter)
        self._true = self._found = self._agreeing = 0

    def add(self, true: Event | None, event: RecordedEvent | None) -> None:
        self._true += true is not None
        self._found += event is not None
        self._agreeing += bool(true and event and self._agree(true, event))

    def mismatch(self) -> "Mismatch | None":
        """Events that only the longer list has say nothing: they may have been lost, cut or piled up."""
        fewer = min(self._true, self._found)
        return Mismatch(self._agreeing, fewer) if 2 * self._agreeing < fewer else None

    def _agree(self, true: Event, event: RecordedEvent) -> bool:
        """A mask takes hits away and pile-up adds some, so it goes by the event with fewer."""
        ours, theirs = set(true.hits), set(event.hits or ())
        if 2 * len(ours & theirs) >= min(len(ours), len(theirs)):
            return True
        if not self._hits_may_change or true.time is None:
            return False
        return abs(matching.time_between(true.time, event.time)) <= SAME_TIME


class Mismatch(NamedTuple):
    agreeing: int
    of: int

    def in_words(self, truth: Path) -> str:
        return (
            f"{truth} does not fit this run: the hits agree in only {self.agreeing} of {self.of} events, "
            "so the figures that use it would mean nothing. Is it the truth of another capture? "
            "If not, it needs the capture's times to be paired"
        )


def pair_with_truth(
    truth: Iterable[Event], events: Iterable[RecordedEvent], method: Method | None = None, shape: Shape = NA62
) -> tuple[Method, Iterator[Pair]]:
    """Every event of both once. Unless told, by time, so that a lost or piled-up event shifts nothing."""
    truth, events = iter(truth), iter(events)
    first_truth, first_events = (
        list(itertools.islice(truth, TRIAL_EVENTS)),
        list(itertools.islice(events, TRIAL_EVENTS)),
    )
    by_time = partial(_by_time, reach=max(round(REACH_NS / shape.fine_ns), FINE_PER_CLOCK))
    method = method or _better_method(first_truth, first_events, by_time)
    pair: Pairer = by_time if method == "time" else _by_number
    return method, pair(itertools.chain(first_truth, truth), itertools.chain(first_events, events))


def _better_method(truth: list[Event], events: list[RecordedEvent], by_time: Pairer) -> Method:
    """A truth's times need not be the capture's: `nanet generate --from` draws new ones."""
    if not truth or any(event.time is None for event in truth):
        return "number"
    timed, numbered = (
        sum(matching.likeness(true, event) for true, event in pair(truth, events) if true and event)
        for pair in (by_time, _by_number)
    )
    return "number" if numbered > 2 * timed else "time"


def _by_time(truth: Iterable[Event], events: Iterable[RecordedEvent], reach: int) -> Iterator[Pair]:
    return matching.by_time(matching.Timeline(truth), matching.Timeline(events), reach)


def _by_number(truth: Iterable[Event], events: Iterable[RecordedEvent]) -> Iterator[Pair]:
    events = iter(events)
    event = next(events, None)
    for true in truth:
        while event and event.number < true.number:
            yield None, event
            event = next(events, None)
        if event and event.number == true.number:
            yield true, event
            event = next(events, None)
        else:
            yield true, None
    for rest in itertools.chain([event] if event else [], events):
        yield None, rest
