"""A run's figures, burst by burst. A burst begins where the events' time begins again."""

import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from nanet import registers
from nanet.formats.result_flags import flag_names
from nanet.m2egp import Flags, MergedEvent
from nanet.result_folder import RecordedEvent
from nanet.results.decisions import WITHHELD, sent_to_memory
from nanet.results.matching import LEAP, time_between
from nanet.shape import NA62, Shape
from nanet.units import FINE_PER_CLOCK, NS_PER_SECOND

Counters = Mapping[str, int]

DELIVERED = "tcl.clop[1].delivered"
# One of these moves whenever time begins again.
RESTARTS = ("ttc.starts", "event_merger.sorter.restarts", ".steps_back")
_DELIVERED_BY: dict[str, Callable[[Counters], int]] = {
    "card": lambda counters: counters[DELIVERED],
    "split": lambda counters: counters[DELIVERED] - counters[WITHHELD],
    "host": sent_to_memory,
}


@dataclass
class _Burst:
    first_event: int
    first_timestamp: int
    last_timestamp: int = 0
    events: int = 0
    hits: int = 0
    flagged: Counter[str] = field(default_factory=Counter)


class BurstLog:
    """Give it every event that is delivered, and the card's counters now and then, in either order.

    A reading divides two bursts only if it was taken between the last event of one and the first of the next.
    """

    def __init__(self, process: str = "card", shape: Shape = NA62) -> None:
        """`process` says what the host does of the work."""
        self.shape, self._delivered = shape, _DELIVERED_BY[process]
        self._bursts: list[_Burst] = []
        self.hitless = [0] * shape.boards  # of the events that miss a board, those with no hit of each
        self._before_last = self._last = 0  # times of events
        self._last_number = 0
        self._span = self._gaps = 0  # the time between events of one burst, and the steps of their numbers
        self._latest: Counters | None = None
        self._readings: dict[int, Counters] = {}  # the last before each restart, by the events delivered

    @property
    def flagged(self) -> Counter[str]:
        """Events, by flag."""
        return sum((burst.flagged for burst in self._bursts), Counter[str]())

    @property
    def hits(self) -> int:
        return sum(burst.hits for burst in self._bursts)

    def seconds(self, events: int) -> float | None:
        """The data's time, if so many events were sent to memory. Each stands for their mean gap."""
        if self._span <= 0 or self._gaps <= 0 or events <= 0:
            return None
        return float(f"{events * self._span / self._gaps * self.shape.fine_ns / NS_PER_SECOND:.9g}")

    def add_event(self, number: int, event: MergedEvent, flags: int) -> None:
        """`flags` are those that the result gives it."""
        time = event.timestamp * FINE_PER_CLOCK + event.fine
        # Coming back from one event that was dated far ahead begins nothing.
        if not self._bursts or (
            time_between(self._last, time) < -LEAP and time_between(self._before_last, time) <= 0
        ):
            self._bursts.append(_Burst(number, event.timestamp))
            self._last, self._last_number = time, number
        self._span += time_between(self._last, time)
        self._gaps += number - self._last_number
        self._before_last, self._last, self._last_number = self._last, time, number
        burst = self._bursts[-1]
        burst.last_timestamp = event.timestamp
        burst.events += 1
        burst.hits += len(event.hits)
        if event.flags & Flags.MISSING_BOARD:
            for board in set(range(self.shape.boards)) - set(map(self.shape.board_of, event.hits)):
                self.hitless[board] += 1
        if flags:
            burst.flagged.update(flag_names(flags))

    def add_reading(self, counters: Counters) -> None:
        latest, self._latest = self._latest, counters
        if latest and any(latest[name] != counters[name] for name in counters if name.endswith(RESTARTS)):
            self._readings[self._delivered(latest)] = latest

    def entries(
        self, counters: Counters, rings: int, ringed: Iterable[RecordedEvent]
    ) -> list[dict[str, Any]]:
        """From the last counters, and the number of rings. `ringed` is read only to share those out."""
        self.add_reading(counters)
        entries, delivered, since = [], 0, 0
        before: Counters = {}
        shares = self._rings_of_each(ringed) if len(self._bursts) > 1 else Counter({0: rings})
        for index, burst in enumerate(self._bursts):
            entry = {"burst": index, **vars(burst), "flagged": dict(burst.flagged), "rings": shares[index]}
            delivered += burst.events
            if after := counters if burst is self._bursts[-1] else self._readings.get(delivered):
                counted = _counted(before, after)
                entry |= {"counted_from": since, "dropped": registers.dropped(counted), "counters": counted}
                before, since = after, index + 1
            entries.append(entry)
        return entries

    def _rings_of_each(self, ringed: Iterable[RecordedEvent]) -> Counter[int]:
        starts = [burst.first_event for burst in self._bursts[1:]]
        shares: Counter[int] = Counter()
        for event in ringed:
            shares[bisect.bisect_right(starts, event.number)] += len(event.rings)
        return shares


def _counted(before: Counters, after: Counters) -> dict[str, int]:
    """Those that moved. The card's own `burst` group follows the TTC, and is not a running total."""
    steps = {name: n - before.get(name, 0) for name, n in after.items() if not name.startswith("burst.")}
    return {name: step if step > 0 else step % 2**registers.WORD_BITS for name, step in steps.items() if step}
