"""What a result's stats.json says of its trigger, under the key "trigger"."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from nanet.units import MENU_LINES

# In the order in which an event meets them.
EVENT_COUNTS = (
    "merged",
    "rejected",
    "seen",
    "too_few_rings",
    "too_few_electrons",
    "accepted",
    "sampled",
    "withheld",
    "selected",
)
LINE_COUNTS = ("matched", "vetoed", "fired")


class LineCounts(NamedTuple):
    line: int
    prescale: int
    matched: int
    vetoed: int
    fired: int

    @property
    def prescaled(self) -> int:
        """A card that is read while it runs may have counted an event in one and not yet in another."""
        return max(self.matched - self.vetoed - self.fired, 0)


class TriggerCounts(NamedTuple):
    filter: bool
    classifier: bool
    min_rings: int
    min_electrons: int
    select: bool
    sample: int
    merged: int  # which the filter sees
    rejected: int  # by the filter
    seen: int  # by the menu
    too_few_rings: int
    too_few_electrons: int  # of those with enough rings
    accepted: int
    sampled: int  # not accepted, but sent to memory as the sample of the rest
    withheld: int  # by the selection
    selected: int  # all that were sent to memory
    lines: Mapping[str, LineCounts]  # those that were enabled, by name
    seconds: float | None  # of the data's time
    undecided: list[tuple[int, int]]  # the first and last of each run of events whose ring record was lost

    @property
    def enabled(self) -> int:
        return sum(1 << counts.line for counts in self.lines.values())

    @property
    def decides(self) -> bool:
        """Otherwise it accepts every event that it sees."""
        return bool(self.lines or self.min_rings or self.min_electrons)

    @property
    def in_use(self) -> bool:
        return self.decides or self.filter or self.select

    @property
    def left_out(self) -> int:
        """Merged events that were kept from memory on purpose."""
        return self.rejected + self.withheld

    def named(self, lines: int) -> list[str]:
        return [name for name, counts in self.lines.items() if lines >> counts.line & 1]

    def rate_hz(self, count: int) -> float | None:
        return float(f"{count / self.seconds:.6g}") if self.seconds else None

    def as_json(self) -> dict[str, Any]:
        def with_rates(counts: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
            return {**counts, "rates_hz": {name: self.rate_hz(counts[name]) for name in names}}

        lines = {name: with_rates(counts._asdict(), LINE_COUNTS) for name, counts in self.lines.items()}
        undecided = list(map(list, self.undecided))
        return with_rates(self._asdict() | {"lines": lines, "undecided": undecided}, EVENT_COUNTS)

    @classmethod
    def from_json(cls, given: Any) -> "TriggerCounts":
        """Raises ValueError for what no run has written."""
        try:
            lines = {
                name: LineCounts._make(_count(line[key]) for key in LineCounts._fields)
                for name, line in given["lines"].items()
            }
            seconds = given["seconds"]
            if any(line.line >= MENU_LINES for line in lines.values()) or not (
                seconds is None or 1e-15 < seconds < math.inf
            ):
                raise ValueError
            values: dict[str, Any] = {
                **{key: bool(given[key]) for key in ("filter", "classifier", "select")},
                **{
                    key: _count(given[key]) for key in ("min_rings", "min_electrons", "sample", *EVENT_COUNTS)
                },
            }
            undecided = [(_count(first), _count(last)) for first, last in given["undecided"]]
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError from error
        return cls(**values, lines=lines, seconds=seconds, undecided=undecided)


def _count(value: object) -> int:
    if type(value) is not int or not 0 <= value < 2**64:
        raise ValueError
    return value


def trigger_of(stats: Mapping[str, Any]) -> TriggerCounts | None:
    """A raw run has none, nor has an older result."""
    return TriggerCounts.from_json(stats["trigger"]) if "trigger" in stats else None
