"""What the card delivers, besides the merged events of `nanet.m2egp`."""

from typing import NamedTuple

from nanet.m2egp import MergedEvent


class Datagram(NamedTuple):
    port: int
    payload: bytes
    link: int = 0


class SentFrame(NamedTuple):
    data: bytes  # without FCS
    link: int
    cycle: int  # in which it ended


class Ring(NamedTuple):
    x_mm: float
    y_mm: float
    r_mm: float
    hits: int
    quality_mm: float | None = None  # the hits' mean distance from the circle; an older result has none


class RingEvent(NamedTuple):
    timestamp: int
    fine: int
    rings: tuple[Ring, ...]
    cycle: int  # in which it left the ring finder
    flags: int = 0  # of the merged event
    cut: bool = False  # the rings were sought among 64 of its hits
    event: int = 0  # its number
    lines: int = 0  # a bit for each of the menu's that fired; 1 if it has none, and accepts the event
    scores: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)  # the classifier's


class Deliveries(NamedTuple):
    datagrams: list[Datagram]
    events: list[MergedEvent]
    rings: list[RingEvent]
    sent: list[SentFrame]
    event_numbers: list[int]  # of `events`; dropped events have numbers too
