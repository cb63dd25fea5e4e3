"""All that the pictures need of a run's events, gathered in one pass and in bounded memory."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from nanet.formats.deliveries import Ring
from nanet.formats.events import Event
from nanet.result_folder import RecordedEvent
from nanet_tools.analysis.scoring import FINDABLE_HITS, MATCH, NEAR, VISIBLE_HITS, Circle, Scorer, partners
from nanet_tools.plots.timeline import Timeline

GALLERY_EVENTS = 6
FEATURED_RINGS = 3  # the overview shows the first event with this many, or else with the most
FEATURED_HITS = 12  # likewise for a detector with no rings, where an event with no flag goes first
SUM_BITS = 14  # that are kept of a sum of values, so that there are few different ones
# For a detector of NA62's size.
LARGEST_RADIUS_MM = 1000  # far above the card's; a truth file may hold anything
RESIDUAL_BIN_MM = 0.5

TrueRings = Sequence[Mapping[str, Any]]


class Shown(NamedTuple):
    """An event as it is displayed."""

    number: int
    timestamp: int
    fine: int
    hits: Sequence[int]
    flags: int
    rings: Sequence[Ring]
    truth: TrueRings | None
    size: float = 1  # of the detector, against NA62's
    values: Sequence[int] | None = None


def _circles(truth: TrueRings, rings: Sequence[Ring]) -> tuple[list[Circle], list[Circle]]:
    return [Circle(ring["x"], ring["y"], ring["r"]) for ring in truth], [Circle(*ring[:3]) for ring in rings]


def _findable(truth: TrueRings) -> list[int]:
    return [index for index, ring in enumerate(truth) if len(ring["hits"]) >= FINDABLE_HITS]


def _misses_a_ring(event: Shown) -> bool:
    truth = event.truth or ()
    return (
        not set(_findable(truth)) <= partners(*_circles(truth, event.rings), MATCH.times(event.size)).keys()
    )


def _has_a_fake(event: Shown) -> bool:
    truth = event.truth
    return truth is not None and len(partners(*_circles(truth, event.rings), NEAR.times(event.size))) < len(
        event.rings
    )


class Pick(NamedTuple):
    takes: Callable[[Shown], bool]
    wording: str  # follows "events"
    needs_truth: bool = False


PICKS = {
    "first": Pick(lambda event: bool(event.hits), "with hits"),
    "missed": Pick(_misses_a_ring, "with a missed ring", needs_truth=True),
    "fake": Pick(_has_a_fake, "with a fake ring", needs_truth=True),
    "flagged": Pick(lambda event: bool(event.flags), "with a flag"),
    "unflagged": Pick(lambda event: bool(event.hits) and not event.flags, "with hits and no flag"),
}


class Choice:
    """Keeps the events to display: the first that a pick takes, and those that are asked for by number."""

    def __init__(
        self, pick: str = "first", numbers: Collection[int] = (), size: float = 1, by_hits: bool = False
    ) -> None:
        self._by_hits = by_hits
        self.pick, self.numbers, self._size = PICKS[pick], set(numbers), size
        self.gallery: list[Shown] = []
        self.by_number: dict[int, Shown] = {}
        self._featured: Shown | None = None

    @property
    def featured(self) -> Shown | None:
        return next(iter(self.by_number.values()), self._featured)

    @property
    def complete(self) -> bool:
        """No later event would change the gallery or the events by number."""
        return len(self.gallery) == GALLERY_EVENTS and len(self.by_number) == len(self.numbers)

    def add(self, true: Event | None, event: RecordedEvent) -> None:
        finer = not self._featured or self._merit(event) > self._merit(self._featured)
        room = len(self.gallery) < GALLERY_EVENTS
        if not (finer or room or event.number in self.numbers):
            return
        number, timestamp, fine, hits, flags, rings, values, *_ = event
        shown = Shown(
            number,
            timestamp,
            fine,
            hits or (),
            flags,
            rings,
            true.rings if true else None,
            self._size,
            values,
        )
        if number in self.numbers:
            self.by_number[number] = shown
        if self.pick.takes(shown):
            if room:
                self.gallery.append(shown)
            if finer:
                self._featured = shown

    def _merit(self, event: Shown | RecordedEvent) -> tuple[bool, int]:
        if self._by_hits:
            return not event.flags, min(len(event.hits or ()), FEATURED_HITS)
        return True, min(len(event.rings), FEATURED_RINGS)


class Tally:
    """Histograms, each from a value to how often it came. True radii and counts are of visible rings."""

    def __init__(self, size: float = 1) -> None:
        self.radius_bin_mm = 10.0 ** min(math.floor(math.log10(size)), 0)
        self.residual_bin_mm = float(f"{RESIDUAL_BIN_MM * size:.2g}")
        self._largest_mm = LARGEST_RADIUS_MM * size
        self.occupancy: Counter[int] = Counter()  # by channel
        self.hit_counts: Counter[int] = Counter()
        self.values: Counter[int] = Counter()
        self.value_sums: Counter[int] = Counter()  # over an event
        self.channel_sums: Counter[int] = Counter()  # of the values, by channel
        self.timeline = Timeline()
        self.ring_counts: Counter[int] = Counter()
        self.true_ring_counts: Counter[int] = Counter()
        self.radii: Counter[int] = Counter()  # by bin, rounded down
        self.true_radii: Counter[int] = Counter()
        self.residuals: Counter[int] = Counter()  # fitted less true radius, to the nearest bin
        self.scorer = Scorer(size)

    def add(self, true: Event | None, event: RecordedEvent | None) -> None:
        rings = event.rings if event else ()
        if event:
            self.ring_counts[len(rings)] += 1
            self.timeline.add(event.time, event.flags)
            for ring in rings:
                self.radii[self._bin(ring.r_mm)] += 1
            if event.hits is not None:
                self.hit_counts[len(event.hits)] += 1
                self.occupancy.update(event.hits)
            if event.hits and event.values:
                self._add_values(event.hits, event.values)
        if true:
            self._add_truth(true.rings or (), rings)

    def _add_values(self, hits: Sequence[int], values: Sequence[int]) -> None:
        self.values.update(values)
        total = sum(values)
        coarse = max(total.bit_length() - SUM_BITS, 0)
        self.value_sums[total >> coarse << coarse] += 1
        for channel, value in zip(hits, values, strict=True):
            self.channel_sums[channel] += value

    def _add_truth(self, truth: TrueRings, rings: Sequence[Ring]) -> None:
        true, found = _circles(truth, rings)
        self.scorer.add(truth, found)
        visible = [ring for ring in truth if len(ring["hits"]) >= VISIBLE_HITS]
        self.true_ring_counts[len(visible)] += 1
        for ring in visible:
            self.true_radii[self._bin(ring["r"])] += 1
        matches = partners(true, found, self.scorer.match)
        for index in matches.keys() & _findable(truth):
            self.residuals[round((found[matches[index]].r - true[index].r) / self.residual_bin_mm)] += 1

    def _bin(self, radius_mm: float) -> int:
        return math.floor(min(max(radius_mm, 0), self._largest_mm) / self.radius_bin_mm)
