"""A trigger's decisions, counted by kind of true event. docs/reference/studies.md defines the figures.

The counts of several bursts add up, and signal and background are chosen only afterwards.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nanet.formats.trigger_counts import TriggerCounts
from nanet_tools.analysis.estimates import Rate, Share, rate, share
from nanet_tools.analysis.run_arrays import NO_SPECIES, Truth
from nanet_tools.analysis.scoring import FINDABLE_HITS

WHOLE = ""  # stands for all the lines together, since none can have this name
MOST_STEPS = 1e9  # of a radius that a curve could show
MOST_SPECIES = 16  # that are listed

Species = str | None  # None stands for a ring of any species, or of none
Stage = Literal["before", "after"]  # the prescale
STAGES: tuple[Stage, ...] = ("before", "after")


class Outcome(NamedTuple):
    """Of one line, at one stage."""

    total: int
    events: NDArray[np.bool_] | None  # for each of the run's; None if the result cannot tell


class Decisions(NamedTuple):
    prescales: dict[str, int]  # of the menu's lines, and last of the whole trigger
    outcomes: dict[tuple[str, Stage], Outcome]


@dataclass(frozen=True)
class Mix:
    """The events that hold just these species."""

    findable: frozenset[str]
    present: frozenset[str]


@dataclass(frozen=True)
class Largest:
    """The events whose largest ring is findable, and in the narrow bin round this radius."""

    radius_mm: float


@dataclass(frozen=True)
class Brightest:
    """The events whose brightest ring of a species has so many hits."""

    species: Species
    hits: int


class Figures(NamedTuple):
    """Each is None if there is no event to take it from."""

    efficiency: Share | None
    rejection: Share | None
    alone: Share | None


class Kinds:
    """Sorts a run's true events into kinds, once for all the points of a scan. An event is of several."""

    def __init__(self, truth: Truth | None, detector_size: float = 1) -> None:
        step_mm = 10.0 ** math.floor(math.log10(detector_size)) / 2
        places: dict[Hashable, int] = {}
        members = np.fromiter(
            (
                (places.setdefault(kind, len(places)), partner)
                for partner, rings in (_rings_of_each(truth) if truth else ())
                for kind in _kinds(rings, step_mm)
            ),
            (np.int64, 2),
        )
        self._kinds = list(places)
        self.totals = self._counted(members[:, 0])
        self._places, self._partners = members[members[:, 1] >= 0].T  # the others cannot have triggered

    def among(self, chosen: NDArray[np.bool_]) -> Counter[Hashable]:
        """`chosen` has an entry for each of the run's events."""
        return self._counted(self._places[chosen[self._partners]])

    def _counted(self, places: NDArray[np.int64]) -> Counter[Hashable]:
        counts = np.bincount(places).tolist()
        return Counter({kind: count for kind, count in zip(self._kinds, counts, strict=False) if count})


_TrueRing = tuple[str, int, float]


def _rings_of_each(truth: Truth) -> Iterator[tuple[int, list[_TrueRing]]]:
    rings, start = truth.rings[["species", "hits", "r_mm"]], 0
    for partner, count in truth.events[["partner", "nrings"]].tolist():
        yield partner, rings[start : start + count].tolist()
        start += count


def _kinds(rings: Sequence[_TrueRing], step_mm: float) -> Iterator[Hashable]:
    present = frozenset(species for species, _, _ in rings)
    yield Mix(frozenset(species for species, hits, _ in rings if hits >= FINDABLE_HITS), present)
    if not rings:
        return
    radius_mm, its_hits = max((radius, hits) for _, hits, radius in rings)
    if its_hits >= FINDABLE_HITS and abs(radius_mm) < MOST_STEPS * step_mm:
        yield Largest((radius_mm // step_mm + 0.5) * step_mm)
    for chosen in (None, *sorted(present)):
        yield Brightest(chosen, max(hits for species, hits, _ in rings if chosen in (None, species)))


@dataclass
class Tally:
    prescales: dict[str, int]
    events: int  # that were merged
    seconds: float | None
    timed_by: int  # the events that reached memory, from which the seconds are known
    counts: dict[tuple[str, Stage], int]
    true: Counter[Hashable]  # by kind
    triggered: dict[tuple[str, Stage], Counter[Hashable]]  # lacks what the result cannot tell

    @classmethod
    def of(cls, decisions: Decisions, kinds: Kinds, run: TriggerCounts) -> "Tally":
        outcomes = decisions.outcomes.items()
        counts = {key: outcome.total for key, outcome in outcomes}
        triggered = {key: kinds.among(chosen) for key, (_, chosen) in outcomes if chosen is not None}
        return cls(
            decisions.prescales, run.merged, run.seconds, run.selected, counts, kinds.totals, triggered
        )

    def __add__(self, other: "Tally") -> "Tally":
        """Both have the same lines."""
        is_timed = all(each.seconds or each.events <= 1 for each in (self, other))
        return Tally(
            self.prescales,
            self.events + other.events,
            ((self.seconds or 0) + (other.seconds or 0) or None) if is_timed else None,
            self.timed_by + other.timed_by,
            {key: count + other.counts[key] for key, count in self.counts.items()},
            self.true + other.true,
            {
                key: own + other.triggered[key]
                for key, own in self.triggered.items()
                if key in other.triggered
            },
        )

    def species(self) -> list[str]:
        """All that the truth names, the commonest first."""
        events: Counter[str] = Counter()
        for mix in self._mixes():
            events.update(dict.fromkeys(mix.present - {NO_SPECIES}, self.true[mix]))
        return sorted(events, key=lambda name: (-events[name], name))

    def listed_species(self) -> list[Species]:
        return [*sorted(self.species()[:MOST_SPECIES]), None] if self.true else []

    def stage_of(self, line: str) -> Stage:
        """The one that a line is judged at: before its prescale, unless the result cannot tell."""
        return "before" if (line, "before") in self.triggered or not self.true else "after"

    def rate(self, line: str, stage: Stage) -> Rate:
        return rate(self.counts[line, stage], self.seconds)

    def figures(self, line: str, stage: Stage, species: Species) -> Figures:
        def holds(among: frozenset[str]) -> bool:
            return bool(among) if species is None else species in among

        signal = [mix for mix in self._mixes() if holds(mix.findable)]
        alone = [mix for mix in signal if mix.present == {species}]
        faked = self.share(line, stage, [mix for mix in self._mixes() if not holds(mix.present)])
        rejection = share(faked.of - faked.events, faked.of) if faked else None
        return Figures(self.share(line, stage, signal), rejection, self.share(line, stage, alone))

    def share(self, line: str, stage: Stage, kinds: Iterable[Hashable]) -> Share | None:
        """Of the true events of those kinds, which do not overlap, the share that triggered."""
        if (triggered := self.triggered.get((line, stage))) is None:
            return None
        kinds = list(kinds)
        return share(sum(triggered[kind] for kind in kinds), sum(self.true[kind] for kind in kinds))

    def _mixes(self) -> list[Mix]:
        return [kind for kind in self.true if isinstance(kind, Mix)]
