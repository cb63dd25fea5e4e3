"""libnanet's calls, and Python's forms of what nanet.h and nanet_layout.h define."""

import ctypes
import functools
import os
from collections.abc import Callable
from enum import IntEnum, IntFlag
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from nanet.binding import headers
from nanet.binding.headers import C, ffi
from nanet.errors import NanetError
from nanet.shape import NA62, Shape

FOREVER: int = C.NANET_FOREVER
ALIGNMENT: int = C.NANET_ALIGNMENT
MAX_RINGS: int = C.NANET_MAX_RINGS


class Status(IntEnum):
    OK = C.NANET_OK
    AGAIN = C.NANET_AGAIN
    END = C.NANET_END
    BAD_HANDLE = C.NANET_BAD_HANDLE
    BAD_ARGUMENT = C.NANET_BAD_ARGUMENT
    BAD_STATE = C.NANET_BAD_STATE
    BAD_FILE = C.NANET_BAD_FILE
    NO_MEMORY = C.NANET_NO_MEMORY
    NO_CARD = C.NANET_NO_CARD
    CARD_FAILED = C.NANET_CARD_FAILED
    OVERWRITTEN = C.NANET_OVERWRITTEN
    NOT_SENT = C.NANET_NOT_SENT


class Stream(IntEnum):
    RAW = C.NANET_RAW
    EVENTS = C.NANET_EVENTS
    RINGS = C.NANET_RINGS
    SENT = C.NANET_SENT
    # In the place of the first three, on a card with KM3link.
    OPTICAL = C.NANET_OPTICAL
    HYDROPHONE = C.NANET_HYDROPHONE
    SLOW_CONTROL = C.NANET_SLOW_CONTROL


KM3_STREAMS = (Stream.OPTICAL, Stream.HYDROPHONE, Stream.SLOW_CONTROL)


class Reason(IntEnum):
    """Why a buffer was closed."""

    FULL = C.NANET_FULL
    TIMED_OUT = C.NANET_TIMED_OUT
    BURST = C.NANET_BURST
    GAP = C.NANET_GAP
    STOPPING = C.NANET_STOPPING
    STOPPED = C.NANET_STOPPED


class Fault(IntFlag):
    UNMAPPED = C.NANET_UNMAPPED
    READ_FAILED = C.NANET_READ_FAILED
    BAD_DESCRIPTOR = C.NANET_BAD_DESCRIPTOR
    CANCELLED = C.NANET_CANCELLED


class DeviceError(NanetError):
    def __init__(self, status: Status, cause: str) -> None:
        super().__init__(cause)
        self.status = status


DATAGRAM = headers.dtype("nanet_datagram")
SLOT = headers.dtype("nanet_slot")
RING_EVENT = headers.dtype("nanet_ring_event")
RING_COUNT: int = 2 ** headers.members("nanet_ring_event")["count"].bitsize - 1  # of `count_and_cut`
# The header of an M2EGP event, which has no struct.
EVENT = np.dtype(
    {
        "names": ["fine", "timestamp", "hits", "marker", "board_hits", "flags"],
        "formats": ["u1", "<u4", "u1", "<u2", "4u1", "<u2"],
        "offsets": [0, 1, 5, 6, 8, 12],
        "itemsize": 16,
    }
)


def load(path: str | os.PathLike[str] | None = None) -> SimpleNamespace:
    """The library at `path`, or at $NANET_LIBRARY, or else the package's own, built if need be."""
    if not (chosen := path or os.environ.get("NANET_LIBRARY")):
        from nanet.binding.building import load_library

        chosen = load_library()
    return bind(os.fspath(chosen), "nanet", headers.CALLS)


def offload_path(shape: Shape = NA62, decoder: str | os.PathLike[str] | None = None) -> str:
    """$NANET_OFFLOAD_LIBRARY, or else the package's own library for that detector, built if need be."""
    if named := os.environ.get("NANET_OFFLOAD_LIBRARY"):
        return named
    from nanet.binding.building import load_offload_library

    if shape.sorter_places and not (shape.srs or decoder):
        raise DeviceError(Status.BAD_ARGUMENT, "sorter_places is for SRS, or a decoder of your own")
    return os.fspath(load_offload_library(shape, Path(decoder) if decoder else None))


@functools.cache
def bind(path: str, prefix: str, calls: tuple[str, ...]) -> SimpleNamespace:
    """A library's calls. They raise DeviceError where they would return an error."""

    def checked(function: Callable[..., int]) -> Callable[..., int]:
        def call(*arguments: Any) -> int:
            if (status := function(*arguments)) < 0:
                raise DeviceError(Status(status), ffi.string(cause()).decode(errors="replace"))
            return status

        return call

    try:
        # cffi's own dlopen takes only paths in UTF-8, and would unload memory that views still show.
        library = ffi.dlopen(ffi.cast("void*", ctypes.CDLL(path)._handle))
        cause = getattr(library, f"{prefix}_error")
        return SimpleNamespace(**{name: checked(getattr(library, name)) for name in calls})
    except (OSError, AttributeError) as error:
        raise NanetError(f"lib{prefix} cannot be loaded: {error}") from error
