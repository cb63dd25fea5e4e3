"""What the models of the ring finder take and give."""

from dataclasses import dataclass
from typing import NamedTuple

from nanet.settings.quantities import signed_reset
from nanet.units import UNITS_PER_MM

MAX_RINGS = 7
MIN_FIT_HITS = 3
COORDINATES = range(-4096, 4096)
MAX_RADIUS = 1023
WIDEST_BAND = 127

Point = tuple[int, int]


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
    effort: int = signed_reset("ring_reco.effort")
    ring_cost: int = signed_reset("ring_reco.ring_cost")
    likely_min_radius: int = signed_reset("ring_reco.likely_min_radius")
    likely_max_radius: int = signed_reset("ring_reco.likely_max_radius")
    small_cost: int = signed_reset("ring_reco.small_cost")
    large_cost: int = signed_reset("ring_reco.large_cost")

    @property
    def needed_hits(self) -> int:
        return max(self.min_hits, MIN_FIT_HITS)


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
        """Centre and radius in the ring finder's millimetres, which are true ones at a scale of 1."""
        return self.x / UNITS_PER_MM, self.y / UNITS_PER_MM, self.r / UNITS_PER_MM
