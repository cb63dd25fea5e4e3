"""Reference models of the ring finder. They share no code with the kernels.

`crawford_fit` is the circle fit in floating point. `find_rings` is the whole finder in the card's integers.

To compare with the card, give `find_rings` each merged event's channels in the event's own order, the
table that the card was loaded with (`to_units` makes it from millimetres), and the card's settings. Every
field of every ring, and their order, must then be equal: there is no tolerance. Python's integers do not
overflow, so equality also shows that the kernels' words are wide enough.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from nanet.settings.quantities import signed_reset
from nanet.units import CHANNELS, MAX_RING_HITS, QUALITY_UNITS_PER_MM, UNITS_PER_MM

MAX_RINGS = 7

_COORDINATES = range(-4096, 4096)
_MAX_RADIUS = 1023
_MIN_FIT_HITS = 3
_MIN_SPREAD_MM2 = 64
_SMALL_RADIUS = 256
# The narrowest bands: round a fit, a triplet's circle and a histogram's peak.
_FIT_BLUR, _TRIPLET_BLUR, _PEAK_BLUR = 4, 32, 64
_WIDEST_BAND = 127
_DISC_RADIUS = 136  # the widest band round it covers a histogram's first cell
_TILE_MM = 4
_LEAST_REACH = 3
_AREA_MM2 = 256
_CELL_MM2 = 4096
_CELLS = 16
_COARSE_WEIGHTS = (1, 2, 3, 4, 4, 3, 2, 1)
_FINE_WEIGHTS = (1, 2, 2, 1)

Point = tuple[int, int]
Search = Literal["triplets", "histogram"]
SEARCHES: tuple[Search, ...] = get_args(Search)


@dataclass(frozen=True)
class Settings:
    """The finder's registers, by default as after a reset. Lengths count 1/4 mm."""

    min_hits: int = signed_reset("ring_reco.min_hits")
    min_radius: int = signed_reset("ring_reco.min_radius")
    max_radius: int = signed_reset("ring_reco.max_radius")
    seed_band: int = signed_reset("ring_reco.seed_band")
    band: int = signed_reset("ring_reco.band")
    grid_x: int = signed_reset("ring_reco.grid_x")
    grid_y: int = signed_reset("ring_reco.grid_y")
    grid_pitch: int = signed_reset("ring_reco.grid_pitch")
    grid_band: int = signed_reset("ring_reco.grid_band")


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
    return [hit for i, hit in enumerate(hits) if (i + 1) * MAX_RING_HITS // n > i * MAX_RING_HITS // n]


def find_rings(
    hits: Sequence[int],
    positions: Mapping[int, Point],
    settings: Settings | None = None,
    search: Search = "triplets",
) -> list[Ring]:
    """Return the rings of an event, given its channels and each mapped channel's position in 1/4 mm."""
    settings = settings or Settings()
    if search not in SEARCHES:
        raise ValueError(f"the search is one of {', '.join(SEARCHES)}, not {search!r}")
    propose = triplet_search if search == "triplets" else histogram_search
    own_band = max(settings.band, _FIT_BLUR)
    needed = max(settings.min_hits, _MIN_FIT_HITS)
    points = [positions[c] for c in dict.fromkeys(thin(hits)) if c < CHANNELS and c in positions]
    rings: list[Ring] = []
    while len(points) >= needed and len(rings) < MAX_RINGS:
        if not (circle := propose(points, settings)):
            break
        for band in (_first_band(circle, settings, search), own_band):
            circle = circle and fixed_point_fit(gather(points, circle, band), circle)
        if not circle or not settings.min_radius <= circle.r <= settings.max_radius:
            break
        taken = gather(points, circle, own_band)
        if len(taken) < needed:
            break
        rings.append(Ring(*circle, len(taken), _quality(taken, circle)))
        points = [point for point in points if point not in taken]
    return rings


@functools.cache
def triplets(hits: int) -> tuple[tuple[int, int, int], ...]:
    """Return the places of the triplets that a pass of so many hits tries, in order."""
    if hits < _MIN_FIT_HITS:
        return ()
    state = hits
    uses: Counter[tuple[int, int]] = Counter()

    def below(limit: int) -> int:
        nonlocal state
        state = (state * 1664525 + 1013904223) % 2**32
        return (state >> 16) * limit >> 16

    def draw() -> tuple[int, int, int]:
        a, to_b = below(hits), below(hits - 1)
        to_c = (to_b + 1 + below(hits - 2)) % (hits - 1)
        return a, (a + 1 + to_b) % hits, (a + 1 + to_c) % hits

    def repeats(triplet: tuple[int, int, int]) -> int:
        return sum(uses[pair] for pair in itertools.combinations(triplet, 2))

    chosen = []
    for _ in range(min(20 + 12 * max(math.ceil(hits / 8) - 2, 0), 64)):
        best = draw()
        for _ in range(15):
            if repeats(best):
                best = min(best, draw(), key=repeats)
        uses.update(itertools.permutations(best, 2))
        chosen.append(best)
    return tuple(chosen)


def triplet_search(points: Sequence[Point], settings: Settings) -> Circle | None:
    """Return the circle through three points that has the most support: the first, if several tie."""
    tile = _TILE_MM * UNITS_PER_MM
    tiles = [(x // tile, y // tile) for x, y in points]
    best, most = None, 0
    for a, b, c in triplets(len(points)):
        if not (through := _circle_through(tiles[a], tiles[b], tiles[c])):
            continue
        x, y, r2 = through
        circle = Circle(x * UNITS_PER_MM, y * UNITS_PER_MM, math.isqrt(r2) * UNITS_PER_MM)
        wanted = settings.min_radius - tile <= circle.r <= min(settings.max_radius + tile, _MAX_RADIUS)
        if wanted and circle.x in _COORDINATES and circle.y in _COORDINATES:
            band = max(settings.seed_band, _TRIPLET_BLUR)
            reach = max(2 * circle.r * band // (_AREA_MM2 * UNITS_PER_MM**2), _LEAST_REACH)
            if (support := _support(tiles, x, y, r2, reach)) > most:
                best, most = circle, support
    return best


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
    finer = 3 if seed.r <= _SMALL_RADIUS else 0  # binary places
    uu = (_dot(us, us) * per_hit >> 18) - (u * u >> 12) >> 4 - finer  # mm², or finer
    vv = (_dot(vs, vs) * per_hit >> 18) - (v * v >> 12) >> 4 - finer
    uv = (_dot(us, vs) * per_hit >> 18) - (u * v >> 12) >> 4 - finer
    ue = ((_dot(us, es) >> 5) * per_hit >> 15) - (u * e >> 10) >> 6 - finer  # 64 mm³, or finer
    ve = ((_dot(vs, es) >> 5) * per_hit >> 15) - (v * e >> 10) >> 6 - finer

    determinant = uu * vv - uv * uv
    # A small ring needs less, if it is round.
    spread = min(max((uu + vv) // 16, _MIN_SPREAD_MM2), _MIN_SPREAD_MM2 << finer)
    if not 0 < spread * (uu + vv) < determinant:
        return None
    numerators = ue * vv - ve * uv, ve * uu - ue * uv
    if any(abs(n) >= 4 * determinant for n in numerators):
        return None
    a, b = ((256 * abs(n) // determinant + 1) // 2 * (-1 if n < 0 else 1) for n in numerators)
    x, y = seed.x + a, seed.y + b
    r2 = seed.r**2 + 4 * e + (a * (32 * a - u) + b * (32 * b - v) >> 5)
    if not (0 < r2 <= _MAX_RADIUS * (_MAX_RADIUS + 1) and x in _COORDINATES and y in _COORDINATES):
        return None
    return Circle(x, y, (math.isqrt(4 * r2) + 1) // 2)


def _first_band(candidate: Circle, settings: Settings, search: Search) -> int:
    if search == "triplets":
        return max(settings.seed_band, _TRIPLET_BLUR)
    blur = _PEAK_BLUR if candidate.r > _radius_at(1) else _WIDEST_BAND
    return max(settings.grid_band, blur, settings.grid_pitch // 4)


def _circle_through(a: Point, b: Point, c: Point) -> tuple[int, int, int] | None:
    """The centre in mm, and the radius² in mm², of the circle through the middles of three tiles."""
    ux, uy, vx, vy = b[0] - a[0], b[1] - a[1], c[0] - a[0], c[1] - a[1]
    cross = ux * vy - uy * vx
    if not cross or not all(-128 <= length < 128 for length in (ux, uy, vx, vy)):
        return None
    uu, vv = ux**2 + uy**2, vx**2 + vy**2
    dx, dy = (math.trunc(_TILE_MM * n / (2 * cross)) for n in (uu * vy - vv * uy, vv * ux - uu * vx))
    return a[0] * _TILE_MM + _TILE_MM // 2 + dx, a[1] * _TILE_MM + _TILE_MM // 2 + dy, dx**2 + dy**2


def _support(tiles: Iterable[Point], x: int, y: int, r2: int, reach: int) -> int:
    corner_x, corner_y = (x + _TILE_MM // 2) // _TILE_MM, (y + _TILE_MM // 2) // _TILE_MM
    limits = reach, reach - reach // 4, reach // 2
    support = 0
    for tile_x, tile_y in tiles:
        dx, dy = tile_x - corner_x, tile_y - corner_y
        if -64 <= dx < 64 and -64 <= dy < 64:
            dx2, dy2 = dx * (dx + 1) * _TILE_MM**2 // _AREA_MM2, dy * (dy + 1) * _TILE_MM**2 // _AREA_MM2
            excess = dx2 + dy2 - r2 // _AREA_MM2
            if -reach <= excess < reach:
                support += sum(-limit <= excess < limit for limit in limits)
    return support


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
    votes = np.zeros((_CELLS + 1, _CELLS), dtype=int)
    for edge in range(_CELLS):
        least = _radius_at(edge - 0.5) if edge else 0
        most = _radius_at(max(edge + 0.5, 1)) if edge < _CELLS - 1 else _MAX_RADIUS
        if most >= settings.min_radius and least <= settings.max_radius:
            for cell, weight in enumerate(weights, start=edge - len(weights) // 2):
                if 0 <= cell < _CELLS:
                    votes[cell, edge] = weight + (cell == edge < 2)  # a small ring is best seen from nearby

    scores = votes[cells].sum(axis=2)
    row, column, peak = np.unravel_index(scores.argmax(), scores.shape)
    radius = _radius_at(int(peak)) if peak else _DISC_RADIUS
    return Circle(int(xs[column]), int(ys[row]), radius), int(scores.max())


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
