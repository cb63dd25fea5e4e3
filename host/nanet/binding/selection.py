"""`trigger.select` and `trigger.sample` on the host, for events that were decided there."""

import numpy as np

from nanet.binding.buffers import Buffer, OwnBuffer
from nanet.binding.library import Stream

NUMBERS = 2**32


class Selection:
    """As on the card, the events that stay are numbered consecutively. Lost ones keep a number."""

    def __init__(self, sample: int) -> None:
        self._sample = sample
        self.sampled = self.withheld = 0

    def apply(self, events: Buffer, decided: Buffer) -> tuple[Buffer, Buffer]:
        """What stays of some events and of their ring records."""
        kept = decided.rings["lines"] != 0
        unwanted = np.flatnonzero(~kept)
        sampled = unwanted[:0]
        if self._sample:
            sampled = unwanted[-(self.sampled + self.withheld) % self._sample :: self._sample]
        kept[sampled] = True
        first = (events.first - self.withheld) % NUMBERS
        self.sampled += len(sampled)
        self.withheld += len(unwanted) - len(sampled)

        sizes = np.append(events.index[1:], events.bytes).astype(np.int64) - events.index
        data, starts = events.data[np.repeat(kept, sizes)], np.cumsum(sizes[kept]) - sizes[kept]
        records, places = decided.rings[kept], np.arange(len(starts))
        records["event"] = (first + places) % NUMBERS
        return (
            OwnBuffer.of(Stream.EVENTS, data.tobytes(), starts, first, events.reason),
            OwnBuffer.of(
                Stream.RINGS,
                records.tobytes(),
                places * records.itemsize,
                first,
                events.reason,
                decided.unit_mm,
            ),
        )
