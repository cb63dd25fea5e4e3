"""The trigger's decision on whole arrays of events, written from the descriptions of its registers.

It shares no code with the kernels or with libnanet. `Setup.trigger_registers` gives the settings.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nanet.formats.result_flags import THINNED
from nanet.units import MENU_LINES, QUALITY_UNITS_PER_MM, SCORE_STEPS, UNITS_PER_MM

Numbers = NDArray[np.int64]
Truths = NDArray[np.bool_]
Masks = NDArray[np.uint8]  # bit n is line n

SCORES = 4
CUT, REJECT, ACCEPT, ONLY = range(4)  # what a line does with flagged events
ID_BITS_OF_LINES = (10, 11, 12, 13, 3, 7, 6, 2)


class Events(NamedTuple):
    """In the card's steps. The rings' four arrays hold every event's rings, one event after another."""

    hits: Numbers
    flags: Numbers  # the merger's
    thinned: Truths
    rings: Numbers  # how many each event has
    x: Numbers
    y: Numbers
    radius: Numbers
    quality: Numbers
    scores: Numbers  # a row of four for each event

    @classmethod
    def from_results(
        cls,
        hits: ArrayLike,
        flags: ArrayLike,
        rings: ArrayLike,
        x_mm: ArrayLike,
        y_mm: ArrayLike,
        r_mm: ArrayLike,
        quality_mm: ArrayLike,
        scores: ArrayLike | None = None,
        scale: float = 1,
    ) -> Self:
        """From the numbers in a result's files, where one of the flags says that an event was thinned."""

        def steps(values: ArrayLike, per_unit: float = 1) -> Numbers:
            rounded: Numbers = np.rint(np.asarray(values, np.float64) * per_unit).astype(np.int64)
            return rounded

        all_flags = steps(flags)
        return cls(
            steps(hits),
            all_flags & ~THINNED,
            all_flags & THINNED != 0,
            steps(rings),
            steps(x_mm, UNITS_PER_MM / scale),
            steps(y_mm, UNITS_PER_MM / scale),
            steps(r_mm, UNITS_PER_MM / scale),
            steps(quality_mm, QUALITY_UNITS_PER_MM / scale),
            steps(np.zeros((len(all_flags), SCORES)) if scores is None else scores, SCORE_STEPS),
        )


class Decisions(NamedTuple):
    """Each array has a value for every event."""

    matched: Masks
    vetoed: Masks
    fired: Masks  # a ring record's `lines`: with no line enabled, 1 for an event that is accepted
    ids: NDArray[np.uint16]  # of the primitive, and 0 for an event that is not accepted
    kept: Truths  # it goes to host memory
    sampled: Truths  # and does so only as part of the sample
    counters: dict[str, int]  # under the card's names

    @property
    def accepted(self) -> Truths:
        accepted: Truths = self.fired != 0
        return accepted


def decide(registers: Mapping[str, int], events: Events) -> Decisions:
    """For a card whose prescales start afresh. Events that a filter drops are not among `events`."""
    if any(len(each) != events.rings.sum() for each in (events.x, events.y, events.radius, events.quality)):
        raise ValueError("the rings' arrays are not as long as the events have rings")
    summary = _Summary(registers, events)
    too_few_rings = events.rings < registers["primitives.min_rings"]
    too_few_electrons = ~too_few_rings & (summary.electrons < registers["primitives.min_electrons"])
    eligible = ~too_few_rings & ~too_few_electrons

    lines = {number: _line(registers, number) for number in range(MENU_LINES)}
    lines = {number: line for number, line in lines.items() if line["enabled"]}
    matched, vetoed, fired = (np.zeros(len(events.hits), np.uint8) for _ in range(3))
    for number, line in lines.items():
        matched |= _bit(eligible & summary.matches(line), number)
    for number, line in lines.items():
        matches, suppressed = _has(matched, number), matched & line["rules.veto"] != 0
        vetoed |= _bit(matches & suppressed, number)
        fired |= _bit(_first_of_every(line["prescale"], matches & ~suppressed), number)
    counters = {
        f"trigger.line[{number}].{name}": _count(_has(masks, number))
        for number in range(MENU_LINES)
        for name, masks in (("matched", matched), ("vetoed", vetoed), ("fired", fired))
    }
    if not lines:
        fired = _bit(eligible, 0)

    accepted = fired != 0
    unwanted = ~accepted & bool(registers["trigger.select"])
    sampled = _first_of_every(registers["trigger.sample"], unwanted)
    counters |= {
        "trigger.events": len(events.hits),
        "trigger.too_few_rings": _count(too_few_rings),
        "trigger.too_few_electrons": _count(too_few_electrons),
        "trigger.accepted": _count(accepted),
        "trigger.sampled": _count(sampled),
        "trigger.withheld": _count(unwanted & ~sampled),
    }
    ids = _ids(events, summary.electrons, fired, list(lines)) * accepted
    return Decisions(matched, vetoed, fired, ids.astype(np.uint16), ~unwanted | sampled, sampled, counters)


class _Summary:
    """What every line asks of the events."""

    def __init__(self, registers: Mapping[str, int], events: Events) -> None:
        self._events = events
        self._owners = np.repeat(np.arange(len(events.rings)), events.rings)
        least, most = registers["primitives.electron_min"], registers["primitives.electron_max"]
        self._electron_like = (least <= events.radius) & (events.radius <= most)
        self._flagged = (events.flags != 0) | events.thinned
        self._top_score = events.scores.argmax(axis=1)
        self.electrons = self._of_each_event(self._electron_like)

    def matches(self, line: Mapping[str, int]) -> Truths:
        def within(name: str, values: Numbers) -> Truths:
            return (line[f"{name}.min"] <= values) & (values <= line[f"{name}.max"])

        events, flagged = self._events, self._flagged
        counted = within("radius", events.radius) & within("quality", events.quality)
        counted &= within("x", events.x) & within("y", events.y)
        in_ranges = (
            within("hits", events.hits)
            & within("rings", self._of_each_event(counted))
            & within("electrons", self._of_each_event(counted & self._electron_like))
            & within("score", events.scores[:, line["rules.score"]])
            & within("top_score", self._top_score)
        )
        by_rule: dict[int, Truths] = {
            CUT: in_ranges,
            REJECT: in_ranges & ~flagged,
            ACCEPT: in_ranges | flagged,
            ONLY: in_ranges & flagged,
        }
        return by_rule[line["rules.flagged"]]

    def _of_each_event(self, rings: Truths) -> Numbers:
        return np.bincount(self._owners[rings], minlength=len(self._events.rings))


def _line(registers: Mapping[str, int], number: int) -> dict[str, int]:
    prefix = f"trigger.line[{number}]."
    return {name.removeprefix(prefix): value for name, value in registers.items() if name.startswith(prefix)}


def _first_of_every(factor: int, offered: Truths) -> Truths:
    passed = np.zeros_like(offered)
    if factor:
        passed[np.flatnonzero(offered)[::factor]] = True
    return passed


def _ids(events: Events, electrons: Numbers, fired: Masks, enabled: list[int]) -> Numbers:
    """Each of the last two lines takes the top bit of a count, which then stops at 3."""
    ids: Numbers = (
        np.minimum(events.rings, 3 if 7 in enabled else 7)
        + 0x10 * np.minimum(electrons, 3 if 6 in enabled else 7)
        + 0x100 * events.thinned
        + 0x200 * (events.flags != 0)
        + 0x4000
    )
    for number in enabled:
        ids += 2 ** ID_BITS_OF_LINES[number] * _has(fired, number)
    return ids


def _bit(truths: Truths, number: int) -> Masks:
    return truths.astype(np.uint8) << np.uint8(number)


def _has(masks: Masks, number: int) -> Truths:
    has: Truths = masks & np.uint8(1 << number) != 0
    return has


def _count(truths: Truths) -> int:
    return int(np.count_nonzero(truths))
