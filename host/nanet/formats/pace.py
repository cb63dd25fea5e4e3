"""The card's counters `pace`: the mean gap between merged events, whatever became of them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from nanet.shape import Shape
from nanet.units import NS_PER_SECOND

GAPS, CLOCKS, LONG_CLOCKS = "pace.gaps", "pace.clocks", "pace.long_clocks"
WRAP, LONG = 2**32, 2**16


def seconds(counters: Mapping[str, int], events: int, shape: Shape) -> float | None:
    """The time that so many merged events take."""
    about = counters[LONG_CLOCKS] * LONG
    clocks = about + (counters[CLOCKS] - about + WRAP // 2) % WRAP - WRAP // 2
    if not (counters[GAPS] and clocks):
        return None
    return float(f"{events * clocks / counters[GAPS] * shape.clock_ns / NS_PER_SECOND:.9g}")


class PaceMeter:
    """The same counters, of events that the host has merged."""

    def __init__(self) -> None:
        self._last_two = np.empty(0, np.uint32)
        self._gaps = self._clocks = 0

    def add(self, timestamps: NDArray[np.uint32]) -> None:
        times = np.concatenate((self._last_two, timestamps))
        steps = np.diff(times).view(np.int32)
        counted = steps[:-1][(steps[:-1] >= 0) & (steps[1:] >= 0)]
        self._gaps += len(counted)
        self._clocks += int(counted.sum(dtype=np.int64))
        self._last_two = times[-2:]

    def counters(self) -> dict[str, int]:
        return {GAPS: self._gaps, CLOCKS: self._clocks, LONG_CLOCKS: self._clocks // LONG}
