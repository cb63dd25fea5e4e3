"""The histogram search, which peels rings off one at a time."""

import math
from collections.abc import Sequence

import numpy as np

from nanet.units import UNITS_PER_MM
from nanet_sim.ring_model.fit import fixed_point_fit, gather, judge, own_band
from nanet_sim.ring_model.values import (
    COORDINATES,
    MAX_RADIUS,
    MAX_RINGS,
    WIDEST_BAND,
    Circle,
    Point,
    Ring,
    Settings,
)

_PEAK_BLUR = 64  # the narrowest band round a peak
_DISC_RADIUS = 136  # the widest band round it covers a histogram's first cell
_CELL_MM2 = 4096
_CELLS = 16
_COARSE_WEIGHTS = (1, 2, 3, 4, 4, 3, 2, 1)
_FINE_WEIGHTS = (1, 2, 2, 1)


def peel_rings(points: Sequence[Point], settings: Settings) -> list[Ring]:
    """Return a ring for each pass, until one fails."""
    rings: list[Ring] = []
    while len(points) >= settings.needed_hits and len(rings) < MAX_RINGS:
        if not (circle := histogram_search(points, settings)):
            break
        for band in (_first_band(circle, settings), own_band(settings)):
            circle = circle and fixed_point_fit(gather(points, circle, band), circle)
        if not circle or not (ring := judge(points, circle, settings)):
            break
        rings.append(ring)
        taken = gather(points, circle, own_band(settings))
        points = [point for point in points if point not in taken]
    return rings


def histogram_search(points: Sequence[Point], settings: Settings) -> Circle | None:
    """Return the best of 8 × 8 trial centres, refined by 2 × 2, and the radius of its histogram's peak."""
    centre = settings.grid_x, settings.grid_y
    coarse, _ = _best_on_grid(points, centre, 8, settings.grid_pitch // 2, _COARSE_WEIGHTS, settings)
    fine, score = _best_on_grid(points, coarse[:2], 2, settings.grid_pitch // 4, _FINE_WEIGHTS, settings)
    return fine if score else None


def _first_band(candidate: Circle, settings: Settings) -> int:
    blur = _PEAK_BLUR if candidate.r > _radius_at(1) else WIDEST_BAND
    return max(settings.grid_band, blur, settings.grid_pitch // 4)


def _best_on_grid(
    points: Sequence[Point],
    centre: Point,
    side: int,
    half_pitch: int,
    weights: Sequence[int],
    settings: Settings,
) -> tuple[Circle, int]:
    steps = np.arange(1 - side, side, 2) * half_pitch
    xs, ys = (np.clip(middle + steps, COORDINATES[0], COORDINATES[-1]) for middle in centre)
    mm = np.array(points) // UNITS_PER_MM
    dx, dy = mm[:, 0] - xs[:, None] // UNITS_PER_MM, mm[:, 1] - ys[:, None] // UNITS_PER_MM
    cells = np.minimum((dy[:, None] ** 2 + dx[None, :] ** 2) // _CELL_MM2, _CELLS)  # by row, column, hit

    # What a hit in each cell adds to a peak centred on each edge between cells. The last row is overflow.
    votes = np.zeros((_CELLS + 1, _CELLS), dtype=int)
    for edge in range(_CELLS):
        least = _radius_at(edge - 0.5) if edge else 0
        most = _radius_at(max(edge + 0.5, 1)) if edge < _CELLS - 1 else MAX_RADIUS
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
