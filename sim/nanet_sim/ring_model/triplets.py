"""The triplet search: draw circles through triplets of hits, and choose the set that explains most."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nanet.units import FULL_WEIGHT, UNITS_PER_MM
from nanet_sim.ring_model.fit import fixed_point_fit, gather, judge
from nanet_sim.ring_model.values import MAX_RINGS, WIDEST_BAND, Circle, Point, Ring, Settings

Integers = NDArray[np.int64]

_STRIDES = 32
_SHORT_STRIDES = (2, 5), (4, 7), (3, 4), (1, 6), (5, 9), (2, 8), (6, 8), (3, 10)
_TILE_MM, _VOTE_TILE_MM = 2, 4
_AREA_MM2 = 64
_SLACK = 4 * UNITS_PER_MM  # by which a trial circle may miss the accepted radii
_TRIPLET_BLUR = 8 * UNITS_PER_MM  # the narrowest band round one
_LEAST_REACH, _MOST_REACH = 8, 170
_SIXTEENTHS = np.array([5, 8, 11, 13, 15, 16, 24])  # of the band: a hit weighs one for each that it is within
_LIMITS = np.arange(_MOST_REACH + 1)[:, None] * _SIXTEENTHS // 16
_WEIGHTS = (np.arange(256)[:, None] < _LIMITS[:, None]).sum(axis=2)  # by reach and miss
_MOST_PENALTY = 63
_NA62_LIKELY_RADII = 178 * UNITS_PER_MM, 193 * UNITS_PER_MM
_NA62_SMALL_SPAN = 15 * UNITS_PER_MM  # below those, over which the cost rises


class Nominees(NamedTuple):
    """The best circle of each heat. A heat with no circle has no weights, and the highest penalty."""

    circles: Integers  # x, y and r in mm
    weights: Integers  # of each hit
    penalties: Integers


def choose_rings(points: Sequence[Point], settings: Settings) -> list[Ring]:
    """Return the rings in the order in which their circles were first chosen."""
    if len(points) < settings.needed_hits:
        return []
    nominees = nominate(points, settings)
    if not (chosen := choose(nominees, settings)):
        return []
    weights = nominees.weights[chosen]
    owners = np.where(weights.any(axis=0), weights.argmax(axis=0), -1).tolist()
    rings = []
    for place, circle in enumerate((nominees.circles[chosen] * UNITS_PER_MM).tolist()):
        own, seed = [p for p, owner in zip(points, owners, strict=True) if owner == place], Circle(*circle)
        rings.append(judge(own, fixed_point_fit(gather(own, seed, WIDEST_BAND), seed), settings))
    return [ring for ring in rings if ring]


def choose(nominees: Nominees, settings: Settings) -> list[int]:
    """Add the nominee that gains most until none is worth its cost. Then choose the first again."""
    cost = np.minimum(settings.ring_cost + nominees.penalties, FULL_WEIGHT * settings.needed_hits - 3)
    least_gain = np.maximum(np.maximum(cost, nominees.weights.sum(axis=1) // 4), 1)

    def best_beside(others: list[int]) -> int | None:
        gains = np.maximum(nominees.weights - nominees.weights[others].max(axis=0, initial=0), 0).sum(axis=1)
        merits = np.where(gains >= least_gain, gains + _MOST_PENALTY - nominees.penalties, 0)
        return int(merits.argmax()) if merits.any() else None

    chosen: list[int] = []
    while len(chosen) < MAX_RINGS and (best := best_beside(chosen)) is not None:
        chosen.append(best)
    first = best_beside(chosen[1:])
    return chosen[1:] if first is None else [first, *chosen[1:]]


def nominate(points: Sequence[Point], settings: Settings) -> Nominees:
    """Each heat's first circle with the highest weight, less its penalty."""
    tiles = np.array(points) // (_TILE_MM * UNITS_PER_MM)
    places = triplets(len(points), settings.effort)
    x, y, r2, drawn = _circles_through(*(tiles[places[..., corner]] for corner in range(3)))
    r = np.sqrt(r2).astype(np.int64)
    drawn &= (r * UNITS_PER_MM + _SLACK >= settings.min_radius) & (
        r * UNITS_PER_MM <= settings.max_radius + _SLACK
    )
    weights = np.zeros((*drawn.shape, len(points)), np.int64)
    weights[drawn] = _weights(tiles, x[drawn], y[drawn], r[drawn], r2[drawn], settings)
    penalties = np.where(drawn, _penalties(r * UNITS_PER_MM, settings), _MOST_PENALTY)
    best = np.arange(len(places)), (weights.sum(axis=2) - penalties).argmax(axis=1)
    return Nominees(np.column_stack((x[best], y[best], r[best])), weights[best], penalties[best])


@functools.cache
def triplets(hits: int, effort: int) -> Integers:
    """The places of the hits that are tried, by heat, try and corner. A heat's triplets share their first."""
    heats = min(16 * -(-hits * (2 if effort < 6 else 3) // 16), 128)
    if effort < 4:
        heats = 16 if hits <= 16 else min(heats, 80)
    tries = min(max((effort + 3) * hits**2 // (16 * heats), 2), 4 + effort)
    laps, anchors = np.divmod(np.arange(heats), hits)
    steps = np.array(strides(hits))[(laps[:, None] * tries + np.arange(tries)) % _STRIDES]
    return np.asarray((anchors[:, None, None] + steps) % hits)


@functools.cache
def strides(hits: int) -> list[tuple[int, int, int]]:
    """How far a triplet's hits come after its first. Most are the least flawed of 16 random draws."""
    state = hits
    uses: Counter[int] = Counter()
    shapes: set[tuple[int, ...]] = set()

    def below(limit: int) -> int:
        nonlocal state
        state = (state * 1664525 + 1013904223) % 2**32
        return (state >> 16) * limit >> 16

    def draw() -> tuple[int, ...]:
        """The three gaps between the hits, going round the event."""
        first = below(hits - 1)
        b, c = sorted((first + 1, (first + 1 + below(hits - 2)) % (hits - 1) + 1))
        return b, c - b, hits - c

    def flaws(gaps: tuple[int, ...]) -> int:
        a, b, c = (min(gap, hits - gap) for gap in gaps)
        pairs_again = uses[a] + uses[b] + uses[c] + (a == b) + (b == c) + (a == c)
        return pairs_again + 3 * gaps.count(1) + 100 * (gaps in shapes)

    chosen = []
    for column in range(_STRIDES):
        b, c = _SHORT_STRIDES[column // 4]
        is_short = hits >= 12 and column % 4 == 2
        gaps = (b, c - b, hits - c) if is_short else min([draw() for _ in range(16)], key=flaws)
        uses.update(min(gap, hits - gap) for gap in gaps)
        shapes.update(gaps[turn:] + gaps[:turn] for turn in range(3))
        chosen.append((0, gaps[0], gaps[0] + gaps[1]))
    return chosen


def likely_radii(settings: Settings) -> tuple[int, int]:
    """A limit of zero stands for NA62's if the accepted radii are NA62's too, and otherwise for none."""
    na62 = Settings()
    as_na62 = (settings.min_radius, settings.max_radius) == (na62.min_radius, na62.max_radius)
    low, high = _NA62_LIKELY_RADII if as_na62 else (0, 1023)
    return settings.likely_min_radius or low, settings.likely_max_radius or high


def _penalties(radii: Integers, settings: Settings) -> Integers:
    low, high = likely_radii(settings)
    below = np.clip(low - radii, 0, low if settings.likely_min_radius else _NA62_SMALL_SPAN)
    small, large = below * settings.small_cost, (radii - high) * settings.large_cost
    return np.asarray(np.minimum(np.where(radii > high, large, small) >> 8, _MOST_PENALTY))


def _circles_through(
    a: Integers, b: Integers, c: Integers
) -> tuple[Integers, Integers, Integers, NDArray[np.bool_]]:
    """The centres in mm, and radii² in mm², of circles through the middles of tiles, and which there are."""
    (ux, uy), (vx, vy) = np.moveaxis(b - a, -1, 0), np.moveaxis(c - a, -1, 0)
    cross, uu, vv = ux * vy - uy * vx, ux**2 + uy**2, vx**2 + vy**2
    dx, dy = (
        np.sign(n) * np.sign(cross) * np.minimum(_TILE_MM * abs(n) // np.maximum(2 * abs(cross), 1), 256)
        for n in (uu * vy - vv * uy, vv * ux - uu * vx)
    )
    x, y = (a[..., axis] * _TILE_MM + _TILE_MM // 2 + move for axis, move in enumerate((dx, dy)))
    r2 = dx**2 + dy**2
    return x, y, r2, (cross != 0) & (r2 < 256**2) & _within(256, ux, uy, vx, vy) & _within(1024, x, y)


def _within(limit: int, *lengths: Integers) -> NDArray[np.bool_]:
    return np.asarray((_folded(np.array(lengths)) < limit).all(axis=0))


def _folded(values: Integers) -> Integers:
    return np.where(values < 0, ~values, values)


def _weights(
    tiles: Integers, x: Integers, y: Integers, r: Integers, r2: Integers, settings: Settings
) -> Integers:
    """By circle and hit. A hit at d from the circle has a distance² of about r² ± 2 r d."""
    coarse = tiles * _TILE_MM // _VOTE_TILE_MM
    corners = ((centre[:, None] + _VOTE_TILE_MM // 2) // _VOTE_TILE_MM for centre in (x, y))
    dx, dy = (coarse[:, axis] - corner for axis, corner in enumerate(corners))
    dx2, dy2 = (d * (d + 1) * _VOTE_TILE_MM**2 // _AREA_MM2 for d in (dx, dy))
    miss = _folded(dx2 + dy2 - r2[:, None] // _AREA_MM2)
    band = max(settings.seed_band, _TRIPLET_BLUR)
    reach = np.clip(2 * r * band // (_AREA_MM2 * UNITS_PER_MM), _LEAST_REACH, _MOST_REACH)
    return np.asarray(_WEIGHTS[reach[:, None], np.minimum(miss, 255)])
