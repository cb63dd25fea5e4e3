"""Plays frames to a card."""

from collections.abc import Iterable, Iterator

from nanet.capture import Frame
from nanet.deliveries import Deliveries
from nanet_sim.card import Card
from nanet_sim.latency import LatencyMeter

# A capture's clock that goes back further than this was set back, or two captures were joined.
CLOCK_RESET_NS = 1_000_000
# Longer gaps are shortened to this, so that the cycles of any capture fit in 64 bits.
MAX_GAP_NS = 3600 * 10**9
BYTES_BETWEEN_TAKES = 1 << 14


def schedule(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Counts time from the first frame. One that is out of order is due at once, as the file has it."""
    due, latest = 0, None
    for time_ns, data in frames:
        if latest is None or time_ns < latest - CLOCK_RESET_NS:
            latest = time_ns
        due += min(max(time_ns - latest, 0), MAX_GAP_NS)
        latest = max(latest, time_ns)
        yield Frame(due, data)


class Replay:
    """Iterate over it for the deliveries; the last come after everything in flight was flushed."""

    def __init__(
        self,
        card: Card,
        frames: Iterable[Frame],
        back_to_back: bool = False,
        meter: LatencyMeter | None = None,
    ) -> None:
        self.cycles = 0  # from the start of the first frame to the end of the last
        self._card, self._frames, self._back_to_back, self._meter = card, frames, back_to_back, meter

    def __iter__(self) -> Iterator[Deliveries]:
        untaken = 0
        for due_ns, data in schedule(self._frames):
            self.cycles = self._card.send(data, 0 if self._back_to_back else due_ns)
            if self._meter:
                self._meter.sent(data, self.cycles)
            untaken += len(data)
            if untaken >= BYTES_BETWEEN_TAKES:
                untaken = 0
                yield self._take()
        self._card.flush()
        yield self._take()

    def _take(self) -> Deliveries:
        deliveries = self._card.take()
        if self._meter:
            self._meter.delivered(deliveries)
        return deliveries
