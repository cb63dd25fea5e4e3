"""Shares and rates, with their statistical errors of one standard deviation."""

import math
from typing import NamedTuple


class Share(NamedTuple):
    """`low` and `high` bound Wilson's score interval, which stays within 0 and 1 and is never empty."""

    events: int
    of: int
    value: float
    low: float
    high: float


def share(events: int, of: int) -> Share | None:
    if not of:
        return None
    centre = (events + 0.5) / (of + 1)
    reach = math.sqrt(events * (of - events) / of + 0.25) / (of + 1)
    value = events / of
    return Share(events, of, value, min(max(centre - reach, 0), value), max(min(centre + reach, 1), value))


class Rate(NamedTuple):
    events: int
    hz: float | None  # None if the events are too few to span any time
    error_hz: float | None


def rate(events: int, seconds: float | None) -> Rate:
    return (
        Rate(events, events / seconds, math.sqrt(events) / seconds) if seconds else Rate(events, None, None)
    )


def rate_unit(hz: float) -> tuple[str, float]:
    """The one that suits such a rate, and its size in Hz."""
    return ("MHz", 1e6) if hz >= 1e6 else ("kHz", 1e3) if hz >= 1e3 else ("Hz", 1)
