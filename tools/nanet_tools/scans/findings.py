"""What a scan found, as rows of figures. docs/reference/studies.md lists their columns."""

import itertools
import json
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from nanet.errors import NanetError
from nanet.settings.menu import nearest
from nanet_tools.analysis.estimates import Share
from nanet_tools.analysis.trigger_report import species_label
from nanet_tools.analysis.trigger_tally import MOST_SPECIES, WHOLE, Brightest, Figures, Largest, Species
from nanet_tools.scans.planning import Plan, Point
from nanet_tools.scans.sweep import is_number

Row = dict[str, Any]

ANY = "any"
MOST_BINS = 45
LEAST_IN_A_BIN = 25  # true events
SIGNIFICANT = 3  # standard deviations
AXES = ("radius_mm", "hits")


class Bin(NamedTuple):
    low: float
    high: float  # which is not in it
    mean: float
    kinds: list[Hashable]


class Findings(NamedTuple):
    key: str
    points: list[Point]
    line: str  # that the curves are of
    species: Species  # their signal
    bursts: int
    simulations: int
    warnings: list[str]

    @classmethod
    def of(cls, plan: Plan, points: list[Point], warnings: list[str]) -> "Findings":
        if all(is_number(point.value) for point in points):
            points = sorted(points, key=lambda point: point.value)
        return cls(plan.key, points, plan.own_line, None, len(plan.bursts), plan.simulations, warnings)

    @property
    def has_truth(self) -> bool:
        return bool(self.points[0].tally.true)

    @property
    def shown(self) -> list[Point]:
        """Those at which the line is enabled."""
        return [point for point in self.points if self.line in point.tally.prescales]

    def viewed(self, line: str | None, species: str | None) -> "Findings":
        """By default the signal is the species that the line tells clearly best from the rest, if any."""
        lines = dict.fromkeys(name for point in self.points for name in point.tally.prescales)
        check_line(line, [name for name in lines if name != WHOLE])
        view = self if line is None else self._replace(line=line)
        named = self.points[0].tally.species()
        if species is None:
            return view._replace(species=view._standing_out(named[:MOST_SPECIES]))
        check_species(species, named)
        return view._replace(species=species if species in named else None)

    def remarks(self) -> list[str]:
        counts = {(p.tally.events, *p.tally.counts.items()) for p in self.points}
        if len(self.points) == 1 or len(counts) > 1:
            return []
        cure = "; the electron window decides only with min_electrons" * self.key.startswith("electron_")
        return [f"no count changes with {self.key}, so the curves are flat{cure}"]

    def figures(self, point: Point) -> Figures:
        return point.tally.figures(self.line, point.tally.stage_of(self.line), self.species)

    def rows(self) -> list[Row]:
        return [self._row(point) for point in self.shown]

    def all_rows(self) -> list[Row]:
        """Of every line and every species."""
        return [
            self._replace(line=line, species=species)._row(point)
            for point in self.points
            for line in point.tally.prescales
            for species in point.tally.listed_species() or [None]
        ]

    def turn_on(self, point: Point, axis: str) -> list[tuple[Bin, Share]]:
        stage = point.tally.stage_of(self.line)
        shares = ((each, point.tally.share(self.line, stage, each.kinds)) for each in self._bins(axis))
        return [(each, share) for each, share in shares if share]

    def turn_on_rows(self) -> list[Row]:
        return [
            self._leading(point)
            | {"against": axis, "low": low, "high": high, "mean": mean}
            | _cells("efficiency", share)
            for point in self.shown
            for axis in AXES
            for (low, high, mean, _), share in self.turn_on(point, axis)
        ]

    def subject(self) -> str:
        return f"Line {self.line}" if self.line else "The trigger"

    def title(self) -> str:
        signal = "a findable ring" + f" of {species_label(self.species)}" * (self.species is not None)
        return self.subject() + f", for events with {signal}" * self.has_truth

    def _bins(self, axis: str) -> list[Bin]:
        """Of one width, but joined where the events are few."""
        true = self.points[0].tally.true
        places: dict[Hashable, float]
        if axis == "hits":
            places = {k: k.hits for k in true if isinstance(k, Brightest) and k.species == self.species}
        else:
            places = {k: k.radius_mm for k in true if isinstance(k, Largest)}
        rising = sorted(places, key=places.__getitem__)
        width = _bin_width([places[kind] for kind in rising], 1 if axis == "hits" else 0)

        def events(kinds: Iterable[Hashable]) -> int:
            return sum(true[kind] for kind in kinds)

        def index(kind: Hashable) -> int:
            return math.floor(places[kind] / width)

        least, groups = min(LEAST_IN_A_BIN, events(rising) // 10), list[list[Hashable]]()
        for _, kinds in itertools.groupby(rising, index):
            if not groups or events(groups[-1]) >= least:
                groups.append([])
            groups[-1] += kinds
        if len(groups) > 1 and events(groups[-1]) < least:
            groups[-2:] = [groups[-2] + groups[-1]]
        return [
            Bin(
                round(index(group[0]) * width, 9),
                round((index(group[-1]) + 1) * width, 9),
                round(sum(places[kind] * true[kind] for kind in group) / events(group), 6),
                group,
            )
            for group in groups
        ]

    def _standing_out(self, named: Sequence[str]) -> Species:
        """A cut on the number of rings favours every species a little, so it takes twice the next's too."""
        ranked = sorted(((*self._separation(species), species) for species in named), reverse=True)
        if not ranked:
            return None
        (best, error, species), (second, its_error, _) = [*ranked, (0, 0, "")][:2]
        is_clear = best > 2 * second and best - second > SIGNIFICANT * math.hypot(error, its_error)
        return species if is_clear else None

    def _separation(self, species: str) -> tuple[float, float]:
        """The most by which efficiency and rejection together exceed those of a blind cut, and its error."""
        view = self._replace(species=species)
        pairs = (view.figures(point)[:2] for point in view.shown)
        found = (
            (max(a.value + b.value - 1, 0), math.hypot(a.high - a.low, b.high - b.low) / 2)
            for a, b in pairs
            if a and b
        )
        return max(found, key=lambda each: each[0], default=(0, 0))

    def _leading(self, point: Point) -> Row:
        return {
            "setting": self.key,
            "value": point.value,
            "working_point": point.is_working,
            "line": self.line,
            "species": self.species or "",
        }

    def _row(self, point: Point) -> Row:
        tally = point.tally
        before, after = tally.rate(self.line, "before"), tally.rate(self.line, "after")
        figures = tally.figures(self.line, "before", self.species)
        return {
            **self._leading(point),
            "prescale": tally.prescales[self.line],
            "events": tally.events,
            "seconds": tally.seconds,
            "passed": before.events,
            "rate_hz": before.hz,
            "rate_error_hz": before.error_hz,
            "fired": after.events,
            "prescaled_rate_hz": after.hz,
            "prescaled_rate_error_hz": after.error_hz,
            **{k: v for name, share in figures._asdict().items() for k, v in _cells(name, share).items()},
            **_cells("prescaled_efficiency", tally.figures(self.line, "after", self.species).efficiency),
        }


def check_line(line: str | None, known: Sequence[str]) -> None:
    if line and line not in known:
        raise NanetError(f"the menu has no enabled line {line[:80]!r}{nearest(line, known)}")


def check_species(species: str, named: Sequence[str]) -> None:
    if species not in (*named, ANY):
        known = ", ".join([*map(species_label, sorted(named[:MOST_SPECIES])), ANY])
        raise NanetError(f"the truth has no species {species[:80]!r}; choose from {known}")


def spell_value(value: Any) -> str:
    """As a settings file has it, but text has no quotes."""
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:.12g}" if isinstance(value, float) else json.dumps(value)


def _cells(name: str, share: Share | None) -> Row:
    value, low, high, of = (share.value, share.low, share.high, share.of) if share else (None, None, None, 0)
    return {name: value, f"{name}_low": low, f"{name}_high": high, f"{name}_of": of}


def _bin_width(places: Sequence[float], least: float) -> float:
    """A round one, for all but the strays at either end."""
    strays = len(places) // 50
    span = min(places[-1 - strays] - places[strays], 1e12) if places else 0
    needed = max(span / MOST_BINS, least, 1e-3)
    power = 10.0 ** math.floor(math.log10(needed))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit >= needed)
