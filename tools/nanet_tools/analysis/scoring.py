"""Reconstructed rings held against the truth. docs/reference/studies.md defines the scores."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nanet.errors import NanetError
from nanet.formats.deliveries import Ring
from nanet.formats.events import Event, read_truth
from nanet.progress import progress
from nanet.result_folder import RecordedEvent, ResultFolder
from nanet.shape import Shape
from nanet_tools.analysis.pairing import Agreement, Method, Mismatch, Pair, pair_with_truth

FINDABLE_HITS = 8
VISIBLE_HITS = 4


class Circle(NamedTuple):
    x: float
    y: float
    r: float


class Tolerance(NamedTuple):
    centre_mm: float
    radius_mm: float

    def times(self, size: float) -> "Tolerance":
        return Tolerance(self.centre_mm * size, self.radius_mm * size)


# For a detector of NA62's size.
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
    def __init__(self, size: float = 1) -> None:
        """`size` is the detector's, against NA62's."""
        self.match, self.near = MATCH.times(size), NEAR.times(size)
        self.decimals = 2 + max(math.ceil(-math.log10(size)), 0)  # of a length
        self.events = 0
        self._findable: Counter[int] = Counter()  # by the number of true rings in their event
        self._matched: Counter[int] = Counter()
        self._reported = self._fakes = self._counted_right = 0
        self._squared_radius_error = 0.0

    def add(self, truth: Sequence[Mapping[str, Any]], found: Sequence[Circle]) -> None:
        true = [Circle(ring["x"], ring["y"], ring["r"]) for ring in truth]
        sizes = [len(ring["hits"]) for ring in truth]
        findable = [index for index, size in enumerate(sizes) if size >= FINDABLE_HITS]
        matches = partners(true, found, self.match)
        errors = [found[matches[index]].r - true[index].r for index in findable if index in matches]

        self.events += 1
        self._findable[len(true)] += len(findable)
        self._matched[len(true)] += len(errors)
        self._squared_radius_error += sum(error**2 for error in errors)
        self._reported += len(found)
        self._fakes += len(found) - len(partners(true, found, self.near))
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
            "radius_rms_mm": round(math.sqrt(self._squared_radius_error / matched), self.decimals)
            if matched
            else None,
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


def score(truth: Iterable[Event], found: Iterable[tuple[int, Sequence[Ring]]], size: float = 1) -> Scorer:
    """Both are in rising order of event number. Rings of an event that the truth lacks are not scored."""
    scorer = Scorer(size)
    results = iter(found)
    result = next(results, None)
    for event in truth:
        while result and result[0] < event.number:
            result = next(results, None)
        rings = result[1] if result and result[0] == event.number else ()
        scorer.add(event.rings or (), [Circle(ring.x_mm, ring.y_mm, ring.r_mm) for ring in rings])
    return scorer


class Pairing(NamedTuple):
    """How the events of the truth and of a run were paired."""

    by: Method
    paired: int
    only_truth: int
    only_run: int
    removed: int = 0  # by the run's filter or its selection
    mismatch: Mismatch | None = None

    def as_json(self) -> dict[str, Any]:
        rare = {"removed": self.removed, "mismatch": self.mismatch and self.mismatch._asdict()}
        return {name: value for name, value in (self._asdict() | rare).items() if name not in rare or value}

    def warnings(self, truth: Path) -> list[str]:
        if self.mismatch:
            return [self.mismatch.in_words(truth)]
        sizes = (
            f"{truth} has {self.paired + self.only_truth} events and the run {self.paired + self.only_run}"
        )
        if not self.only_run and self.only_truth <= self.removed:
            return []
        if self.removed:
            return [
                f"{sizes}, which removed {self.removed} on purpose; only {self.paired} are paired by time, "
                "and the truth's others count as not triggered"
            ]
        if self.by == "number":
            return [f"{sizes}; they are paired by number, so the scores may mean little"]
        return [
            f"{sizes}; {self.paired} are paired by time. The rings of the truth's other {self.only_truth} "
            f"count as missed, and the run's other {self.only_run} are not scored"
        ]


class UnpairableError(NanetError):
    """The truth is sound, but nothing says which of its events the run has."""


def score_run(run: ResultFolder, truth: Path, method: Method | None = None) -> tuple[Scorer, Pairing]:
    return score_pairs(run, *pairs_of(run, truth, run.events_with_rings(), method))


def pairs_of(
    run: ResultFolder, truth: Path, events: Iterable[RecordedEvent], method: Method | None = None
) -> tuple[Method, Iterator[Pair]]:
    """`events` are the run's. Those that follow a filter or the selection are numbered afresh."""
    cure = "use --by number"
    if removed := _removed(run):
        method, cure = method or "time", f"the run removed {removed} events, so only times can pair the rest"
        if method == "number":
            raise UnpairableError(f"{run.path} cannot be paired by number: {cure}")
    true_events = _with_times(truth, run.shape, cure) if method == "time" else read_truth(truth, run.shape)
    return pair_with_truth(true_events, events, method, run.shape)


def score_pairs(run: ResultFolder, method: Method, pairs: Iterable[Pair]) -> tuple[Scorer, Pairing]:
    """The rings of a lost event are missed. Those of an event that was removed on purpose are unknown."""
    scorer, removed, agreement = Scorer(run.detector_size), _removed(run), Agreement(run)
    paired = only_truth = only_run = 0
    with progress("scoring", run.stats.get("events"), " events") as advance:
        for true, event in pairs:
            advance(event is not None)
            agreement.add(true, event)
            if true is None:
                only_run += 1
                continue
            paired += event is not None
            only_truth += event is None
            if event or not removed:
                scorer.add(true.rings or (), [Circle(*ring[:3]) for ring in event.rings] if event else ())
    return scorer, Pairing(method, paired, only_truth, only_run, removed, agreement.mismatch())


def _removed(run: ResultFolder) -> int:
    return run.trigger.left_out if run.trigger else 0


def _with_times(truth: Path, shape: Shape, cure: str) -> Iterator[Event]:
    for event in read_truth(truth, shape):
        if event.time is None:
            raise UnpairableError(f'{truth}: event {event.number} has no "timestamp"; {cure}')
        yield event
