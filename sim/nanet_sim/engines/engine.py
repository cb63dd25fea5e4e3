"""The calls of sim/engine.cpp: a card, its wires and the memory behind it."""

import ctypes
import enum
import io
import itertools
import os
import struct
from collections.abc import Iterator, Sequence
from ctypes import byref, c_bool, c_char_p, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Literal, NamedTuple

from nanet.binding.headers import address_of, ffi
from nanet.errors import NanetError
from nanet.formats.deliveries import SentFrame

BYTES_PER_4_NS = 5  # 10 Gbit/s
SENT_FRAME = struct.Struct("<BQH")  # link, cycle, size
LOGGED_WORD = struct.Struct("<QQQ")  # place, cycle, size
EDGE = struct.Struct("=Q")  # as in sim/pin_log.hpp


class Edge(NamedTuple):
    """A change of the trigger pulse or of BUSY."""

    cycle: int
    line: Literal["pulse", "busy"]
    rises: bool


class Goal(enum.IntEnum):
    """As in sim/driver.hpp."""

    CYCLE = 0
    NEXT_INPUT = 1
    REST = 2
    EMPTY_WIRES = 3
    NO_BACKLOG = 4


class State(enum.Enum):
    WORKING = 0
    WAITING = 1  # nothing moves, but a time-out or a generator's gap may be running
    AT_REST = 2


class Status(ctypes.Structure):
    """The last five are of the memory port: what has crossed it, and in which cycles it last did."""

    _fields_ = (
        ("cycle", c_uint64),
        ("clocks", c_uint64),  # that were simulated
        ("card_clock", c_uint32),
        ("state", c_uint32),
        ("bytes_written", c_uint64),
        ("last_write", c_uint64),
        ("bytes_read", c_uint64),
        ("last_read", c_uint64),
        ("last_interrupt", c_uint64),
    )

    def cycle_of(self, stamp: int) -> int:
        """Of a recent stamp of the card's."""
        return int(self.cycle - (self.card_clock - stamp) % 2**32)


class TorusPlan(ctypes.Structure):
    """As in sim/torus.hpp."""

    _fields_ = (
        ("size", c_uint32 * 3),
        ("delay", c_uint32),
        ("bit_error_rate", ctypes.c_double),
        ("seed", c_uint64),
    )


class StreamInfo(ctypes.Structure):
    """As in synth/hls2rtl/harness/ports.hpp."""

    _fields_ = tuple((name, c_char_p) for name in ("name", "writer", "reader", "fifo", "port", "fields"))


def byte_times(ns: int) -> int:
    return max(ns, 0) * BYTES_PER_4_NS // 4


class Engine:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._module = ctypes.CDLL(str(path))
        self._handle = c_void_p()
        self._check("open", byref(self._handle))
        self._transport = ffi.new("struct nanet_transport*")

    def close(self) -> None:
        if self._handle:
            self._module.nanet_sim_close(self._handle)
        self._handle = c_void_p()

    def transport(self) -> int:
        """The address of a struct nanet_transport, for libnanet to copy and to close."""
        self._module.nanet_sim_transport(self._open(), c_void_p(address := address_of(self._transport)))
        return address

    def status(self) -> Status:
        status = Status()
        self._module.nanet_sim_get_status(self._open(), byref(status))
        return status

    def read_word(self, address: int) -> int:
        word = c_uint32()
        self.call("access", c_uint32(address), byref(word), c_bool(False))
        return word.value

    def write_word(self, address: int, word: int) -> None:
        self.call("access", c_uint32(address), byref(c_uint32(word)), c_bool(True))

    def queue(self, frame: bytes, due_ns: int, link: int, wrong_fcs: bool) -> tuple[int, int]:
        """Returns the cycle to run to before the next frame is given, and the one in which this will end."""
        slot = (c_uint64 * 2)()
        data = (c_char_p(frame), c_size_t(len(frame)))
        self.call("send", c_uint(link), *data, c_uint64(byte_times(due_ns)), c_bool(wrong_fcs), slot)
        return slot[0], slot[1]

    def advance(self, goal: Goal, cycle: int) -> bool:
        """False if the card's interrupt came first."""
        reached = c_bool()
        self.call("advance", c_uint(goal), c_uint64(cycle), byref(reached))
        return reached.value

    def skip_waiting(self, skips: bool) -> None:
        self._module.nanet_sim_skip_waiting(self._open(), c_bool(skips))

    def take_frames(self) -> Iterator[SentFrame]:
        records = self._take("frames")
        while header := records.read(SENT_FRAME.size):
            link, cycle, length = SENT_FRAME.unpack(header)
            yield SentFrame(records.read(length), link, cycle)

    def take_edges(self) -> Iterator[Edge]:
        for (word,) in EDGE.iter_unpack(self._take("edges").read()):
            yield Edge(word >> 2, "busy" if word & 2 else "pulse", bool(word & 1))

    def listen(self, place: int) -> None:
        self.call("listen", c_uint64(place))

    def take_words(self) -> Iterator[tuple[int, int, bytes]]:
        """Those that crossed the streams that it listens to: each with its stream's place, and its cycle."""
        records = self._take("words")
        while header := records.read(LOGGED_WORD.size):
            place, cycle, length = LOGGED_WORD.unpack(header)
            yield place, cycle, records.read(length)

    def unread(self) -> dict[int, int]:
        """In C simulation: the number of words in each stream that has any, by its place."""
        self._module.nanet_sim_find_unread.restype = c_size_t
        place, found = c_uint64(), {}
        while words := self._module.nanet_sim_find_unread(self._open(), byref(place)):
            found[place.value] = words
            place.value += 1
        return found

    def holds_word(self, stream: str) -> bool:
        """For those round the user's kernels."""
        self._module.nanet_sim_stream_holds.restype = c_bool
        return bool(self._module.nanet_sim_stream_holds(self._open(), c_char_p(stream.encode())))

    def stream_map(self) -> Iterator[StreamInfo]:
        """On RTL: every stream, in the order of their places."""
        self._module.nanet_sim_stream_info.restype = ctypes.POINTER(StreamInfo)
        for index in itertools.count():
            if not (info := self._module.nanet_sim_stream_info(c_size_t(index))):
                return
            yield info.contents

    def jam(self) -> tuple[str, bool]:
        """On RTL: a line on the streams that hold words, and whether any is full."""
        line, blocks = c_char_p(), c_bool()
        self.call("jam", byref(line), byref(blocks))
        return (line.value or b"").decode(errors="replace"), blocks.value

    def drive_ttc(self, clock: bool, burst: bool) -> None:
        self._module.nanet_sim_drive_ttc(self._open(), c_bool(clock), c_bool(burst))

    def trace(self, vcd: Path) -> None:
        self.call("trace", c_char_p(os.fsencode(vcd)))

    def run_in_ghdl(self, program: Path) -> None:
        self.call("run_in_ghdl", c_char_p(os.fsencode(program)))

    def stall_memory(self, percent: int) -> None:
        self._module.nanet_sim_stall_memory(self._open(), c_uint(percent))

    def join(self, others: Sequence["Engine"], plan: TorusPlan) -> None:
        """Into a torus, of which this is the first node."""
        handles = [engine._open() for engine in (self, *others)]
        self._check("join", (c_void_p * len(handles))(*handles), byref(plan))

    def plug(self, port: int, plugged: bool) -> None:
        self.call("plug", c_uint(port), c_bool(plugged))

    def _take(self, what: str) -> io.BytesIO:
        size, function = c_size_t(), getattr(self._module, f"nanet_sim_take_{what}")
        function.restype = c_void_p
        start = function(self._open(), byref(size))
        return io.BytesIO(ctypes.string_at(start, size.value))

    def _open(self) -> c_void_p:
        if not self._handle:
            raise NanetError("the card is closed")
        return self._handle

    def call(self, name: str, *arguments: object) -> None:
        self._check(name, self._open(), *arguments)

    def _check(self, name: str, *arguments: object) -> None:
        function = getattr(self._module, f"nanet_sim_{name}")
        function.restype = c_char_p
        if cause := function(*arguments):
            raise NanetError(f"simulation failed: {cause.decode(errors='replace')}")
