"""M2EGP, the format of merged events."""

import struct
from collections.abc import Iterator
from enum import IntFlag
from typing import BinaryIO, NamedTuple

from nanet.errors import NanetError

WORD_BYTES = 16
HITS_PER_WORD = 8
MARKER = 0xFFFF
# Fine time, timestamp, hits, marker, hits of each board, flags.
HEADER = struct.Struct("<BIBH4sH2x")


class Flags(IntFlag):
    """What went wrong at or near an event. docs/blocks/event_merger.md says which events get each."""

    TRUNCATED = 1 << 0
    LOST_PACKET = 1 << 1
    REPEATED_PACKET = 1 << 2
    REORDERED_PACKET = 1 << 3
    LATE_FRAGMENT = 1 << 4
    MISSING_BOARD = 1 << 5


NO_FLAGS = Flags(0)


class MergedEvent(NamedTuple):
    timestamp: int
    fine: int
    hits: tuple[int, ...]
    flags: Flags = NO_FLAGS


def read(stream: BinaryIO, name: str) -> Iterator[MergedEvent]:
    """The events of a file or a buffer, which errors call `name`."""
    offset = 0
    while header := stream.read(WORD_BYTES):
        if len(header) < WORD_BYTES:
            raise NanetError(f"{name}: the event at byte {offset} is cut short")
        fine, timestamp, count, marker, _, flags = HEADER.unpack(header)
        if marker != MARKER:
            raise NanetError(f"{name}: no M2EGP header at byte {offset}")
        size = -(-count // HITS_PER_WORD) * WORD_BYTES
        body = stream.read(size)
        if len(body) < size:
            raise NanetError(f"{name}: the event at byte {offset} is cut short")
        yield MergedEvent(timestamp, fine, struct.unpack_from(f"<{count}H", body), Flags(flags))
        offset += WORD_BYTES + size
