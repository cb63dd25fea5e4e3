"""The calls of board.cpp: the Verilated board, and the stand-ins round it. A process has one."""

import ctypes
import enum
import io
import struct
from collections.abc import Iterator, Sequence
from ctypes import byref, c_char_p, c_double, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import NamedTuple

ENTRY = struct.Struct("<BHQH")
FEMTOSECONDS = 1_000_000  # in a nanosecond


class Event(enum.IntEnum):
    """As in journal.hpp."""

    TLP_SENT = 0
    TLP_TAKEN = 1
    ERROR_REPORT = 2
    FRAME_SENT = 3
    FRAME_BROKEN = 4
    RULE_BROKEN = 5
    SMA_CHANGED = 6
    CLOCK_BEGAN = 7


class Entry(NamedTuple):
    event: int
    source: int
    time_ns: float
    data: bytes


class Model:
    """`model[name]` reads or sets a pin, or a stand-in's option. board.cpp lists them."""

    def __init__(self, library: Path, seed: int) -> None:
        self._library = ctypes.CDLL(str(library))
        self._library.board_run.restype = c_void_p
        self._library.board_send_frame.restype = c_double
        self._library.board_get.restype = ctypes.c_int64
        self._library.board_open(seed)

    def __setitem__(self, name: str, value: int) -> None:
        if not self._library.board_set(name.encode(), c_uint32(value)):
            raise KeyError(name)

    def __getitem__(self, name: str) -> int:
        value: int = self._library.board_get(name.encode())
        if value < 0:
            raise KeyError(name)
        return value

    def run(self, until_ns: float) -> Iterator[Entry]:
        size = c_size_t()
        start = self._library.board_run(c_double(until_ns), byref(size))
        return _entries(io.BytesIO(ctypes.string_at(start, size.value)))

    def receive_tlp(self, tlp: bytes, ticket: int, due_ns: float) -> None:
        self._library.board_receive_tlp(c_char_p(tlp), c_size_t(len(tlp)), ticket, c_double(due_ns))

    def release_tlp(self, size: int) -> None:
        self._library.board_release_tlp(c_size_t(size))

    def show_configuration(self, words: Sequence[int]) -> None:
        self._library.board_show_configuration((c_uint32 * len(words))(*words))

    def send_frame(self, link: int, frame: bytes, due_ns: float) -> float:
        """When it is due, or once the fibre is free. Returns when its last byte will have reached the PHY."""
        data = c_char_p(frame), c_size_t(len(frame))
        return float(self._library.board_send_frame(link, *data, c_double(due_ns)))


def _entries(journal: io.BytesIO) -> Iterator[Entry]:
    while header := journal.read(ENTRY.size):
        event, source, time, size = ENTRY.unpack(header)
        yield Entry(event, source, time / FEMTOSECONDS, journal.read(size))
