"""The values of the TTC's registers."""

import enum


class Source(enum.IntEnum):
    """`ttc.source`: what the time is told by."""

    DATA = 0
    CORE_CLOCK = 1
    PINS = 2


class Phase(enum.IntEnum):
    """`ttc.status.phase`."""

    RUNNING = 0
    DRAINING = 1
    FLUSHING = 2
    IDLE = 3
