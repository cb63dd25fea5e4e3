"""Reconstructed rings held against the truth, one event at a time. docs/commands.md defines the scores."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from nanet.deliveries import Ring
from nanet.events import Event

FINDABLE_HITS = 8
VISIBLE_HITS = 4


class Circle(NamedTuple):
    x: float
    y: float
    r: float


class Tolerance(NamedTuple):
    centre_mm: float
    radius_mm: float


MATCH = Tolerance(15.0, 10.0)
NEAR = Tolerance(40.0, 25.0)


def partners(true: Sequence[Circle], found: Sequence[Circle], tolerance: Tolerance) -> dict[int, int]:
    """For each true ring that has one, the index of its found ring. The closest couples choose first."""
    misses = (
        (math.hypot(b.x - a.x, b.y - a.y), abs(b.r - a.r), i, j)
        for i, a in enumerate(true)
        for j, b in enumerate(found)
    )
    couples = sorted(
        (centre + radius, i, j)
        for centre, radius, i, j in misses
        if centre <= tolerance.centre_mm and radius <= tolerance.radius_mm
    )
    chosen: dict[int, int] = {}
    for _, i, j in couples:
        if j not in chosen.values():
            chosen.setdefault(i, j)
    return chosen


class Scorer:
    def __init__(self) -> None:
        self.events = 0
        self._findable: Counter[int] = Counter()  # by the number of true rings in their event
        self._matched: Counter[int] = Counter()
        self._reported = self._fakes = self._counted_right = 0
        self._squared_radius_error = 0.0

    def add(self, truth: Sequence[Mapping[str, Any]], found: Sequence[Circle]) -> None:
        true = [Circle(ring["x"], ring["y"], ring["r"]) for ring in truth]
        sizes = [len(ring["hits"]) for ring in truth]
        findable = [index for index, size in enumerate(sizes) if size >= FINDABLE_HITS]
        matches = partners(true, found, MATCH)
        errors = [found[matches[index]].r - true[index].r for index in findable if index in matches]

        self.events += 1
        self._findable[len(true)] += len(findable)
        self._matched[len(true)] += len(errors)
        self._squared_radius_error += sum(error**2 for error in errors)
        self._reported += len(found)
        self._fakes += len(found) - len(partners(true, found, NEAR))
        self._counted_right += len(findable) <= len(found) <= sum(size >= VISIBLE_HITS for size in sizes)

    def scores(self) -> dict[str, float | None]:
        """A score is None where there was nothing to take it from."""
        matched, findable = self._matched.total(), self._findable.total()
        return {
            "efficiency": _share(matched, findable),
            "efficiency_single": _share(self._matched[1], self._findable[1]),
            "efficiency_multi": _share(matched - self._matched[1], findable - self._findable[1]),
            "fake_rate": _share(self._fakes, self._reported),
            "count_accuracy": _share(self._counted_right, self.events),
            "radius_rms_mm": round(math.sqrt(self._squared_radius_error / matched), 2) if matched else None,
        }

    def by_ring_count(self) -> list[dict[str, float | None]]:
        """The efficiency in events with each number of true rings."""
        return [
            {"rings": rings, "findable": findable, "efficiency": _share(self._matched[rings], findable)}
            for rings, findable in sorted(self._findable.items())
            if findable
        ]


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def score(truth: Iterable[Event], found: Iterable[tuple[int, Sequence[Ring]]]) -> Scorer:
    """Both are in rising order of event number. Rings of an event that the truth lacks are not scored."""
    scorer = Scorer()
    results = iter(found)
    result = next(results, None)
    for event in truth:
        while result and result[0] < event.number:
            result = next(results, None)
        rings = result[1] if result and result[0] == event.number else ()
        scorer.add(event.rings or (), [Circle(ring.x_mm, ring.y_mm, ring.r_mm) for ring in rings])
    return scorer
