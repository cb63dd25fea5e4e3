"""Reference models of the ring finder. They share no code with the kernels.

`crawford_fit` is the circle fit in floating point. `find_rings` is the whole finder in the card's integers.

To compare with the card, give `find_rings` each merged event's channels in the event's own order, the
table that the card was loaded with (`to_units` makes it from millimetres), and the card's settings. Every
field of every ring, and their order, must then be equal: there is no tolerance. Python's integers do not
overflow, so equality also shows that the kernels' words are wide enough.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

UNITS_PER_MM = 4
QUALITY_UNITS_PER_MM = 16
CHANNELS = 2048
MAX_HITS = 64
MAX_RINGS = 4

_COORDINATES = range(-4096, 4096)
_MAX_RADIUS = 1023
_MIN_FIT_HITS = 3
_MIN_SPREAD_MM2 = 64
_CELL_MM2 = 4096
_CELLS = 16
_COARSE_WEIGHTS = (1, 2, 3, 4, 4, 3, 2, 1)
_FINE_WEIGHTS = (1, 2, 2, 1)

Point = tuple[int, int]


@dataclass(frozen=True)
class Settings:
    """The finder's registers, with the values recommended for NA62. Lengths count 1/4 mm."""

    min_hits: int = 5
    min_radius: int = 360
    max_radius: int = 820
    seed_band: int = 88
    band: int = 44
    grid_x: int = -440
    grid_y: int = 0
    grid_pitch: int = 200


class Circle(NamedTuple):
    """Lengths count 1/4 mm."""

    x: int
    y: int
    r: int


class Ring(NamedTuple):
    """Lengths count 1/4 mm. The quality is the hits' mean distance from the circle, in 1/16 mm."""

    x: int
    y: int
    r: int
    hits: int
    quality: int

    @property
    def mm(self) -> tuple[float, float, float]:
        """Centre and radius in millimetres."""
        return self.x / UNITS_PER_MM, self.y / UNITS_PER_MM, self.r / UNITS_PER_MM


def crawford_fit(points: Sequence[tuple[float, float]]) -> tuple[float, float, float] | None:
    """Return the (x, y, r) that minimises the sum of (distance² − r²)², or None for points on a line."""
    if len(points) < _MIN_FIT_HITS:
        return None
    mean = np.mean(points, axis=0)
    offsets = np.asarray(points) - mean
    squares = (offsets**2).sum(axis=1)
    if np.linalg.matrix_rank(offsets.T @ offsets) < 2:
        return None
    centre = np.linalg.solve(offsets.T @ offsets, offsets.T @ squares / 2)
    x, y = mean + centre
    return float(x), float(y), math.sqrt(centre @ centre + squares.mean())


def to_units(positions_mm: Mapping[int, tuple[float, float]]) -> dict[int, Point]:
    """Round each channel's position to the card's unit; halves go to the even neighbour."""
    return {c: (round(x * UNITS_PER_MM), round(y * UNITS_PER_MM)) for c, (x, y) in positions_mm.items()}


def thin(hits: Sequence[int]) -> list[int]:
    """Return the hits that the finder looks at: all, or 64 spread evenly."""
    n = len(hits)
    return [hit for i, hit in enumerate(hits) if (i + 1) * MAX_HITS // n > i * MAX_HITS // n]


def find_rings(
    hits: Sequence[int], positions: Mapping[int, Point], settings: Settings | None = None
) -> list[Ring]:
    """Return the rings of an event, given its channels and each mapped channel's position in 1/4 mm."""
    settings = settings or Settings()
    needed = max(settings.min_hits, _MIN_FIT_HITS)
    points = [positions[c] for c in dict.fromkeys(thin(hits)) if c < CHANNELS and c in positions]
    rings: list[Ring] = []
    while len(points) >= needed and len(rings) < MAX_RINGS:
        circle = histogram_search(points, settings)
        for band in (settings.seed_band, settings.band):
            circle = circle and fixed_point_fit(gather(points, circle, band), circle)
        if not circle or not settings.min_radius <= circle.r <= settings.max_radius:
            break
        taken = gather(points, circle, settings.band)
        if len(taken) < needed:
            break
        rings.append(Ring(*circle, len(taken), _quality(taken, circle)))
        points = [point for point in points if point not in taken]
    return rings


def histogram_search(points: Sequence[Point], settings: Settings) -> Circle | None:
    """Return the best of 8 × 8 trial centres, refined by 2 × 2, and the radius of its histogram's peak."""
    centre = settings.grid_x, settings.grid_y
    coarse, _ = _best_on_grid(points, centre, 8, settings.grid_pitch // 2, _COARSE_WEIGHTS, settings)
    fine, score = _best_on_grid(points, coarse[:2], 2, settings.grid_pitch // 4, _FINE_WEIGHTS, settings)
    return fine if score else None


def gather(points: Iterable[Point], circle: Circle, band: int) -> list[Point]:
    """Return the points within the band on either side of the circle."""
    inner, outer = max(circle.r - band, 0), circle.r + band
    return [point for point in points if inner**2 <= _distance2(point, circle) <= outer**2]


def fixed_point_fit(points: Sequence[Point], seed: Circle) -> Circle | None:
    """Crawford's fit about a seed circle, rounded where the card rounds."""
    if len(points) < _MIN_FIT_HITS:
        return None
    us = [x - seed.x for x, _ in points]
    vs = [y - seed.y for _, y in points]
    es = [(_distance2(point, seed) - seed.r**2) >> 4 for point in points]  # mm²
    per_hit = round(2**18 / len(points))
    u, v = sum(us) * per_hit >> 12, sum(vs) * per_hit >> 12  # 1/256 mm
    e = sum(es) * per_hit >> 16  # 1/4 mm²
    uu = (_dot(us, us) * per_hit >> 18) - (u * u >> 12) >> 4  # mm²
    vv = (_dot(vs, vs) * per_hit >> 18) - (v * v >> 12) >> 4
    uv = (_dot(us, vs) * per_hit >> 18) - (u * v >> 12) >> 4
    ue = ((_dot(us, es) >> 5) * per_hit >> 15) - (u * e >> 10) >> 6  # 64 mm³
    ve = ((_dot(vs, es) >> 5) * per_hit >> 15) - (v * e >> 10) >> 6

    determinant = uu * vv - uv * uv
    if not 0 < _MIN_SPREAD_MM2 * (uu + vv) < determinant:
        return None
    numerators = ue * vv - ve * uv, ve * uu - ue * uv
    if any(abs(n) >= 4 * determinant for n in numerators):
        return None
    a, b = ((256 * abs(n) // determinant + 1) // 2 * (-1 if n < 0 else 1) for n in numerators)
    x, y = seed.x + a, seed.y + b
    r2 = seed.r**2 + 4 * e + (a * (32 * a - u) + b * (32 * b - v) >> 5)
    if not (0 < r2 <= _MAX_RADIUS**2 and x in _COORDINATES and y in _COORDINATES):
        return None
    return Circle(x, y, (math.isqrt(4 * r2) + 1) // 2)


def _best_on_grid(
    points: Sequence[Point],
    centre: Point,
    side: int,
    half_pitch: int,
    weights: Sequence[int],
    settings: Settings,
) -> tuple[Circle, int]:
    steps = np.arange(1 - side, side, 2) * half_pitch
    xs, ys = (np.clip(middle + steps, _COORDINATES[0], _COORDINATES[-1]) for middle in centre)
    mm = np.array(points) // UNITS_PER_MM
    dx, dy = mm[:, 0] - xs[:, None] // UNITS_PER_MM, mm[:, 1] - ys[:, None] // UNITS_PER_MM
    cells = np.minimum((dy[:, None] ** 2 + dx[None, :] ** 2) // _CELL_MM2, _CELLS)  # by row, column, hit

    # What a hit in each cell adds to a peak centred on each edge between cells. The last row is overflow.
    votes = np.zeros((_CELLS + 1, _CELLS - 1), dtype=int)
    for edge in range(1, _CELLS):
        if _radius_at(edge + 0.5) >= settings.min_radius and _radius_at(edge - 0.5) <= settings.max_radius:
            for cell, weight in enumerate(weights, start=edge - len(weights) // 2):
                if 0 <= cell < _CELLS:
                    votes[cell, edge - 1] = weight

    scores = votes[cells].sum(axis=2)
    row, column, peak = np.unravel_index(scores.argmax(), scores.shape)
    return Circle(int(xs[column]), int(ys[row]), _radius_at(int(peak) + 1)), int(scores.max())


def _radius_at(cell: float) -> int:
    return math.isqrt(int(cell * _CELL_MM2) * UNITS_PER_MM**2)


def _quality(points: Sequence[Point], circle: Circle) -> int:
    excess = sum(abs(_distance2(point, circle) - circle.r**2) for point in points)
    scale = QUALITY_UNITS_PER_MM // UNITS_PER_MM
    return min(scale * excess // (2 * circle.r * len(points)), 255)


def _distance2(point: Point, circle: Circle) -> int:
    return (point[0] - circle.x) ** 2 + (point[1] - circle.y) ** 2


def _dot(a: Sequence[int], b: Sequence[int]) -> int:
    return sum(p * q for p, q in zip(a, b, strict=True))
