"""The settings that are one register each, in physical units."""

import itertools
import math
from typing import NamedTuple

from nanet import registers
from nanet.errors import NanetError
from nanet.settings.numbers import DECIMAL_COMMA
from nanet.shape import Shape
from nanet.units import (
    CLOCK_NS,
    CYCLE_NS,
    FINE_NS,
    FULL_WEIGHT,
    MAX_RING_HITS,
    SCALE_STEPS,
    SMALLEST_RING_MM,
    UNITS_PER_MM,
)


class Quantity(NamedTuple):
    register: str
    purpose: str
    unit: str = ""  # none for a count
    step: float = 1  # of the register, in that unit
    usable: tuple[float, float] = (-math.inf, math.inf)  # beyond it, the register's values could do nothing
    why: str = ""
    dimension: int = 0  # 1 for a length, and -1 for what is per length
    clocked: bool = False  # its register counts the detector's clock

    def at_clock(self, shape: Shape) -> "Quantity":
        return self._replace(step=self.step * (shape.clock_ns / CLOCK_NS)) if self.clocked else self

    def at_scale(self, scale: float) -> "Quantity":
        """With the step and the limits that it has on a card of that scale."""
        if scale == 1 or not self.dimension:
            return self
        step = self.step * scale**self.dimension
        low, high = (x if math.isinf(x) else shortest(self.to_register(x), step) for x in self.usable)
        return self._replace(step=step, usable=(low, high))

    def to_register(self, value: float) -> int:
        return round(value / self.step)

    def from_register(self, steps: int) -> float:
        return shortest(steps, self.step) if self.unit else steps

    @property
    def default(self) -> float:
        return self.from_register(signed_reset(self.register))

    @property
    def limits(self) -> tuple[float, float]:
        values = registers.fields()[self.register].values
        low, high = self.usable
        return max(self.from_register(values[0]), low), min(self.from_register(values[-1]), high)

    def refusal(self, value: float) -> str | None:
        """What is wrong with a value, to follow it in a sentence."""
        held = registers.fields()[self.register].values
        if not self.from_register(held[0]) <= value <= self.from_register(held[-1]):
            return f"does not fit the register {self.register}, which takes {self._span}"
        if not self.usable[0] <= value <= self.usable[1]:
            return f"would find no ring, because {self.why}; use {self._span}"
        return None

    @property
    def _span(self) -> str:
        low, high = self.limits
        return f"{low:.12g} to {high:.12g} {self.unit}".rstrip()

    def parse(self, text: str) -> float:
        if self.unit and DECIMAL_COMMA.fullmatch(text):
            raise NanetError(f"{text.strip()} has a decimal comma; write a point")
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value) or not (self.unit or value.is_integer()):
            span = "" if self.dimension else f" from {self._span}"
            raise NanetError(f"expected a {'' if self.unit else 'whole '}number{span}, not {text!r}")
        if not self.dimension and (refusal := self.refusal(value)):  # the others' limits go by the scale
            raise NanetError(f"{text.strip()} {refusal}")
        return value if self.unit else int(value)


def signed_reset(register: str) -> int:
    """The map gives a negative reset value in two's complement."""
    field = registers.fields()[register]
    return field.reset - (field.reset not in field.values) * (1 << field.width)


def shortest(steps: int, step: float) -> float:
    """The number with the fewest decimals that is rounded to so many steps."""
    candidates = (round(float(steps * step), decimals) for decimals in itertools.count())
    if step == 1 / UNITS_PER_MM:  # exact in two decimals, and 0.2 would look like another value
        return steps * step
    return next(value for value in candidates if round(value / step) == steps)


def _length(register: str, purpose: str) -> Quantity:
    return Quantity(register, purpose, "mm", 1 / UNITS_PER_MM, dimension=1)


def _slope(register: str, purpose: str) -> Quantity:
    return Quantity(register, purpose, "hits", 1 / (64 * FULL_WEIGHT), dimension=-1)


QUANTITIES = {
    "window_ns": Quantity(
        "event_merger.window", "fragments this close are one event", "ns", FINE_NS, clocked=True
    ),
    "timeout_us": Quantity("event_merger.timeout", "the longest wait for a board", "us", CYCLE_NS / 1000),
    "lateness_ns": Quantity(
        "time_sorter.lateness", "how late a hit may reach its time sorter", "ns", CLOCK_NS, clocked=True
    ),
    "min_hits": Quantity(
        "ring_reco.min_hits",
        "the fewest that make a ring",
        usable=(0, MAX_RING_HITS),
        why=f"the ring finder looks at {MAX_RING_HITS} hits of an event",
    ),
    "min_radius_mm": _length("ring_reco.min_radius", "the smallest ring"),
    "max_radius_mm": _length("ring_reco.max_radius", "the largest ring")._replace(
        usable=(SMALLEST_RING_MM, math.inf),
        why=f"the ring finder resolves rings from {SMALLEST_RING_MM} mm times the scale",
    ),
    "scale": Quantity(
        registers.SCALE,
        "the true length of the ring finder's millimetre; by default it follows max_radius_mm",
        "mm",
        1 / SCALE_STEPS,
        usable=(0.001, math.inf),
        why="the ring finder needs a unit",
    ),
    "band_mm": _length("ring_reco.band", "hits this close to a fitted circle belong to it"),
    "seed_band_mm": _length("ring_reco.seed_band", "hits this close to a triplet's circle support it"),
    "effort": Quantity("ring_reco.effort", "more tries more triplets: more rings, at a lower rate"),
    "ring_cost_hits": Quantity(
        "ring_reco.ring_cost",
        "what a circle must explain; it acts as min_hits - 0.4 at most",
        "hits",
        1 / FULL_WEIGHT,
    ),
    "likely_min_radius_mm": _length(
        "ring_reco.likely_min_radius", "smaller circles cost more; 0: 178 with NA62's radii, else no limit"
    ),
    "likely_max_radius_mm": _length(
        "ring_reco.likely_max_radius", "larger circles cost more; 0: 193 with NA62's radii, else no limit"
    ),
    "small_cost_per_mm": _slope("ring_reco.small_cost", "for each mm below the likely radii"),
    "large_cost_per_mm": _slope("ring_reco.large_cost", "for each mm above them"),
    "grid_x_mm": _length("ring_reco.grid_x", "x of the centre of the histogram search's grid"),
    "grid_y_mm": _length("ring_reco.grid_y", "and its y"),
    "grid_pitch_mm": _length("ring_reco.grid_pitch", "between that grid's points"),
    "grid_band_mm": _length("ring_reco.grid_band", "hits this close to its candidate enter the first fit"),
    "min_rings": Quantity("primitives.min_rings", "the trigger accepts no event with fewer"),
    "min_electrons": Quantity("primitives.min_electrons", "nor one with fewer electron-like rings"),
    "electron_min_mm": _length("primitives.electron_min", "the smallest electron-like ring"),
    "electron_max_mm": _length("primitives.electron_max", "the largest"),
    "sample": Quantity("trigger.sample", "with --select, one in so many of the other events is kept too"),
    "pulse_width_ns": Quantity(
        "trigger_output.pulse.width", "of the pulse for each accepted event; 0: no pulses", "ns", CYCLE_NS
    ),
    "pulse_delay_ns": Quantity(
        "trigger_output.pulse.delay", "from an event to its pulse; 0: at once", "ns", CLOCK_NS, clocked=True
    ),
}
# Pairs of a lower and an upper limit.
_RANGES = (
    ("min_radius_mm", "max_radius_mm"),
    ("electron_min_mm", "electron_max_mm"),
    ("likely_min_radius_mm", "max_radius_mm"),
)
_IF_SET = (("likely_min_radius_mm", "likely_max_radius_mm"), ("min_radius_mm", "likely_max_radius_mm"))


def ranges(likely_max_radius_mm: float) -> tuple[tuple[str, str], ...]:
    """A likely radius of zero is not set, and so bounds nothing."""
    return _RANGES + _IF_SET if likely_max_radius_mm else _RANGES
