"""A network's inputs, exactly as the card makes them in hls/features/. docs/how-to/hls4ml.md defines them."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from nanet.errors import NanetError
from nanet.formats.deliveries import Ring
from nanet.geometry import Geometry
from nanet.units import QUALITY_UNITS_PER_MM, UNITS_PER_MM

MAX_EVENT_HITS = 255
MAX_COUNT = 15  # of a cell, unless another is chosen
MAX_RINGS = 7
OF_EVENT, OF_RING = 2, 5  # numbers in a list of rings
RING_VALUES = (-4, MAX_EVENT_HITS / 16)  # the lowest and the highest

# A tube on an edge belongs to the upper cell, however its position was rounded.
_EDGE = 1e-6


def cells(tubes: Geometry, size: tuple[int, int]) -> dict[int, int]:
    """Each channel's place in an image of so many rows and columns, which just covers the tubes."""
    rows, columns = size
    if min(size) < 1 or not tubes:
        raise NanetError("an image needs a row, a column and a tube")
    points = np.array(list(tubes.values()))
    span = np.ptp(points, axis=0)
    shares = (points - points.min(axis=0)) / np.where(span, span, 1)
    column, row = np.minimum(shares * (columns, rows) + _EDGE, (columns - 1, rows - 1)).astype(int).T
    return dict(zip(tubes, (columns * row + column).tolist(), strict=True))


def image(
    hits: Iterable[Sequence[int]], tubes: Geometry, size: tuple[int, int], max_count: int = MAX_COUNT
) -> NDArray[np.float32]:
    """From each event's channels, its hits in each cell: an array of events × rows × columns."""
    cell_of, area = cells(tubes, size), size[0] * size[1]
    events = [[cell_of[hit] for hit in event[:MAX_EVENT_HITS] if hit in cell_of] for event in hits]
    owners = np.arange(len(events)).repeat([len(event) for event in events])
    counts = np.zeros((len(events), area), np.float32)
    np.add.at(counts, (owners, np.fromiter(itertools.chain.from_iterable(events), int)), np.float32(1))
    return np.minimum(counts, max_count, out=counts).reshape(-1, *size)


def rings(
    hits: Iterable[Sequence[int]], found: Iterable[Sequence[Ring]], count: int, scale: float = 1
) -> NDArray[np.float32]:
    """From each event's channels and the card's rings: an array of events × (2 + 5 `count`)."""
    if not 1 <= count <= MAX_RINGS:
        raise NanetError(f"a network takes 1 to {MAX_RINGS} rings, not {count}")
    width = OF_EVENT + OF_RING * count
    rows = []
    for channels, its_rings in zip(hits, found, strict=True):
        row = [min(len(channels), MAX_EVENT_HITS) / 16, len(its_rings)]
        for ring in its_rings[:count]:
            row += _numbers(ring, scale)
        rows.append(row + [0] * (width - len(row)))
    return np.array(rows, np.float32).reshape(-1, width)


def _numbers(ring: Ring, scale: float) -> list[float]:
    if ring.quality_mm is None:
        raise NanetError("these rings have no quality_mm; run their capture again")
    lengths = (round(mm / scale * UNITS_PER_MM) / 1024 for mm in (ring.x_mm, ring.y_mm, ring.r_mm))
    return [*lengths, ring.hits / 16, round(ring.quality_mm / scale * QUALITY_UNITS_PER_MM) / 64]
