"""From a trial circle to a ring, in the card's integers."""

import math
from collections.abc import Iterable, Sequence

from nanet.units import QUALITY_UNITS_PER_MM, UNITS_PER_MM
from nanet_sim.ring_model.values import COORDINATES, MAX_RADIUS, MIN_FIT_HITS, Circle, Point, Ring, Settings

_MIN_SPREAD_MM2 = 64
_SMALL_RADIUS = 256
_FIT_BLUR = 4  # the narrowest band round a fit


def gather(points: Iterable[Point], circle: Circle, band: int) -> list[Point]:
    """Return the points within the band on either side of the circle."""
    inner, outer = max(circle.r - band, 0), circle.r + band
    return [point for point in points if inner**2 <= _distance2(point, circle) <= outer**2]


def fixed_point_fit(points: Sequence[Point], seed: Circle) -> Circle | None:
    """Crawford's fit about a seed circle, rounded where the card rounds."""
    if len(points) < MIN_FIT_HITS:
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
    if not (0 < r2 <= MAX_RADIUS * (MAX_RADIUS + 1) and x in COORDINATES and y in COORDINATES):
        return None
    return Circle(x, y, (math.isqrt(4 * r2) + 1) // 2)


def own_band(settings: Settings) -> int:
    return max(settings.band, _FIT_BLUR)


def judge(points: Sequence[Point], fitted: Circle | None, settings: Settings) -> Ring | None:
    """Return the ring, if the circle has an accepted radius and enough of the points lie on it."""
    if not fitted or not settings.min_radius <= fitted.r <= settings.max_radius:
        return None
    taken = gather(points, fitted, own_band(settings))
    return Ring(*fitted, len(taken), _quality(taken, fitted)) if len(taken) >= settings.needed_hits else None


def _quality(points: Sequence[Point], circle: Circle) -> int:
    excess = sum(abs(_distance2(point, circle) - circle.r**2) for point in points)
    scale = QUALITY_UNITS_PER_MM // UNITS_PER_MM
    return min(scale * excess // (2 * circle.r * len(points)), 255)


def _distance2(point: Point, circle: Circle) -> int:
    return (point[0] - circle.x) ** 2 + (point[1] - circle.y) ** 2


def _dot(a: Sequence[int], b: Sequence[int]) -> int:
    return sum(p * q for p, q in zip(a, b, strict=True))
