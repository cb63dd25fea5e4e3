"""What follows from the detector's clock and format: the default times, and the TTC's registers."""

from collections.abc import Mapping

from nanet import registers
from nanet.settings.quantities import QUANTITIES
from nanet.shape import NA62_MHZ, Shape
from nanet.units import CYCLE_NS, FINE_PER_CLOCK

TIMES = ("window_ns", "timeout_us", "lateness_ns", "pulse_delay_ns")
SRS_WINDOW_CLOCKS = 8
NEARLY_A_CLOCK = FINE_PER_CLOCK // 16
SRS_TIMEOUT_US = 3_000_000.0  # a FEC with one chip and no hits fills a datagram with markers in 2.2 s
OWN_LATENESS_NS = 10_000.0
HORIZON_LAG = 3  # times the lateness, at most
FASTEST_PIN_MHZ = 50  # that the core clock samples in both halves of each period
LOST_AFTER_PERIODS = 4


def default(name: str, shape: Shape, stated: Mapping[str, float]) -> float:
    quantity = QUANTITIES[name].at_clock(shape)
    if name == "window_ns":
        return quantity.from_register(SRS_WINDOW_CLOCKS << 8) if shape.srs else QUANTITIES[name].default
    if name == "pulse_delay_ns":
        return quantity.default
    if name == "lateness_ns":
        return quantity.default if shape.srs else OWN_LATENESS_NS
    if shape.srs or not shape.sorter_places:
        return SRS_TIMEOUT_US if shape.srs else quantity.default
    return quantity.default + HORIZON_LAG * stated.get("lateness_ns", OWN_LATENESS_NS) / 1000


def steps(name: str, value: float, shape: Shape) -> int:
    """In its register. SRS's times are whole clocks, so a window just short of one would lose it."""
    rounded = QUANTITIES[name].at_clock(shape).to_register(value)
    short = -rounded % FINE_PER_CLOCK
    if name == "window_ns" and shape.srs and short <= NEARLY_A_CLOCK:
        return min(rounded + short, 0xFFFF)
    return rounded


def clocks_per_tick(shape: Shape) -> int:
    """What the experiment's clock is divided by on its way to the TTC pin."""
    return next(1 << power for power in range(5) if shape.clock_mhz <= FASTEST_PIN_MHZ << power)


def clock_registers(shape: Shape) -> dict[str, int]:
    """None for NA62's clock, which a card has after a reset."""
    if shape.clock_mhz == NA62_MHZ:
        return {}
    ticks_per_cycle = CYCLE_NS / shape.clock_ns / clocks_per_tick(shape)
    deadline = registers.fields()["primitives.deadline"]
    return {
        registers.CLOCK: round(shape.clock_mhz * 1e6),
        "ttc.ticks_per_cycle": int(ticks_per_cycle * 2**32),
        "ttc.clocks_per_tick": clocks_per_tick(shape),
        "ttc.patience": int(LOST_AFTER_PERIODS / ticks_per_cycle),
        "primitives.deadline": min(round(deadline.reset * shape.clock_mhz / NA62_MHZ), deadline.values[-1]),
    }
