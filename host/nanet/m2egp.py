"""M2EGP, the format of merged events."""

import struct
from collections.abc import Iterator
from enum import IntFlag
from typing import BinaryIO, NamedTuple

from nanet.errors import NanetError
from nanet.packets.fault import Fault
from nanet.units import CHANNELS

WORD_BYTES = 16
HITS_PER_WORD = 8
MARKER = 0xFFFF
COUNT_BYTE = 5
MARKER_BYTES = slice(6, 8)
LABEL_BYTE = 14  # the number of rings, in the published events. The card writes zero
MAX_EVENT_BYTES = 33 * WORD_BYTES
# Fine time, timestamp, hits, marker, hits of each board, flags.
HEADER = struct.Struct("<BIBH4sH2x")


class Flags(IntFlag):
    """What went wrong at or near an event. the event merger's page says which events get each."""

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
    return (event for event, _ in read_labelled(stream, name))


def read_labelled(stream: BinaryIO, name: str) -> Iterator[tuple[MergedEvent, int]]:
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
        hits = struct.unpack_from(f"<{count}H", body)
        yield MergedEvent(timestamp, fine, hits, Flags(flags)), header[LABEL_BYTE]
        offset += WORD_BYTES + size


def event_bytes(hits: int) -> int:
    return WORD_BYTES * (1 - -hits // HITS_PER_WORD)


def is_header(word: bytes) -> bool:
    return word[MARKER_BYTES] == b"\xff\xff"


def split(stream: BinaryIO) -> Iterator[bytes]:
    """Cuts a stream into events, sound or not. No channel looks like a marker, so damage ends at one."""
    word = stream.read(WORD_BYTES)
    while word:
        piece = word
        size = event_bytes(word[COUNT_BYTE]) if is_header(word) else MAX_EVENT_BYTES
        while (word := stream.read(WORD_BYTES)) and len(piece) < size and not is_header(word):
            piece += word
        yield piece


def check(event: bytes) -> Fault | None:
    """The first thing that is wrong with a piece from `split`."""
    if len(event) < WORD_BYTES:
        return Fault("bad_length", f"{len(event)} bytes, where a header has {WORD_BYTES}")
    _, _, count, marker, board_hits, _ = HEADER.unpack_from(event)
    if marker != MARKER:
        return Fault("wrong_marker", f"marker 0x{marker:04x}, not 0x{MARKER:04x}")
    if len(event) != event_bytes(count):
        return Fault("bad_length", f"{len(event)} bytes, where {count} hit(s) take {event_bytes(count)}")
    if sum(board_hits) != count:
        return Fault("bad_hits", f"{count} hit(s), but the boards' add up to {sum(board_hits)}")
    if (highest := max(struct.unpack_from(f"<{count}H", event, WORD_BYTES), default=0)) >= CHANNELS:
        return Fault("bad_hits", f"there is no channel {highest}")
    return None
