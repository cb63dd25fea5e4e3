"""A simulated card: registers, frames in, deliveries out."""

import ctypes
import io
import os
import struct
from collections.abc import Iterator
from ctypes import byref, c_bool, c_char_p, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path

from nanet import m2egp
from nanet.deliveries import Datagram, Deliveries, Ring, RingEvent
from nanet.errors import NanetError
from nanet.registers import Registers
from nanet.units import UNITS_PER_MM
from nanet_sim.build import load_engine

LINKS = 1
BYTES_PER_4_NS = 5  # 10 Gbit/s

# The records of sim/deliveries.hpp.
DATAGRAM = struct.Struct("<HH")  # port, size
RING_EVENT = struct.Struct("<QIBB")  # cycle, timestamp, fine time, rings
RING = struct.Struct("<4h")  # x, y, r, hits


class Card:
    """A card fresh from reset, on the engine `csim` or `verilator`. Use it in a `with` statement.

    Without `rings`, the RTL is built with no ring finder. `vcd` takes its waveforms.
    """

    def __init__(self, engine: str = "csim", rings: bool = True, vcd: Path | None = None) -> None:
        self.on_rtl = engine != "csim"
        if vcd and not self.on_rtl:
            raise NanetError("C simulation has no waveforms; add --engine verilator")
        self.registers = Registers(self)
        self._module = load_engine(engine, rings, vcd is not None)
        self._engine = c_void_p()
        self._timeout_known = False
        self._check("nanet_open", byref(self._engine))
        if vcd:
            self._check("nanet_trace", self._engine, c_char_p(os.fsencode(vcd)))

    def __enter__(self) -> "Card":
        return self

    def __exit__(self, *_: object) -> None:
        self._module.nanet_close(self._engine)
        self._engine = c_void_p()

    def read_word(self, address: int) -> int:
        word = c_uint32()
        self._call("nanet_access", c_uint32(address), byref(word), c_bool(False))
        return word.value

    def write_word(self, address: int, word: int) -> None:
        self._call("nanet_access", c_uint32(address), byref(c_uint32(word)), c_bool(True))
        self._timeout_known = False

    def send(self, frame: bytes, due_ns: int = 0, link: int = 0) -> int:
        """Sends a frame when it is due, or once the wire is free. Returns the cycle in which it ends."""
        if not 0 <= link < LINKS:
            raise NanetError(f"the card has no link {link}")
        self._learn_timeout()
        end = c_uint64()
        due = c_uint64(due_ns * BYTES_PER_4_NS // 4)
        self._call("nanet_send", c_char_p(frame), c_size_t(len(frame)), due, byref(end))
        return end.value

    def flush(self) -> None:
        """Runs until nothing is in flight."""
        self._learn_timeout()
        self._call("nanet_flush")

    def take(self) -> Deliveries:
        """What has been delivered since the last call."""
        datagrams, events, rings = (io.BytesIO(self._take(kind)) for kind in range(3))
        return Deliveries(
            list(_datagrams(datagrams)), list(m2egp.read(events, "the card")), list(_ring_events(rings))
        )

    def set_back_pressure(self, percent: int) -> None:
        """Refuses each delivery in that share of the cycles, at random."""
        if not self.on_rtl:
            raise NanetError("the streams of C simulation cannot push back")
        self._module.nanet_refuse(self._open_engine(), c_uint(percent))

    def _learn_timeout(self) -> None:
        if not self._timeout_known:
            cycles = self.registers["event_merger.timeout"] * self.registers["multistream.to_boards"]
            self._module.nanet_set_timeout(self._engine, c_uint64(cycles))
            self._timeout_known = True

    def _take(self, kind: int) -> bytes:
        size = c_size_t()
        self._module.nanet_take.restype = c_void_p
        start = self._module.nanet_take(self._open_engine(), c_uint(kind), byref(size))
        return ctypes.string_at(start, size.value)

    def _open_engine(self) -> c_void_p:
        if not self._engine:
            raise NanetError("the card is closed")
        return self._engine

    def _call(self, name: str, *arguments: object) -> None:
        self._check(name, self._open_engine(), *arguments)

    def _check(self, name: str, *arguments: object) -> None:
        function = getattr(self._module, name)
        function.restype = c_char_p
        if cause := function(*arguments):
            raise NanetError(f"simulation failed: {cause.decode(errors='replace')}")


def _datagrams(records: io.BytesIO) -> Iterator[Datagram]:
    while header := records.read(DATAGRAM.size):
        port, size = DATAGRAM.unpack(header)
        yield Datagram(port, records.read(size))


def _ring_events(records: io.BytesIO) -> Iterator[RingEvent]:
    while header := records.read(RING_EVENT.size):
        cycle, timestamp, fine, count = RING_EVENT.unpack(header)
        rings = tuple(
            Ring(x / UNITS_PER_MM, y / UNITS_PER_MM, r / UNITS_PER_MM, hits)
            for x, y, r, hits in RING.iter_unpack(records.read(count * RING.size))
        )
        yield RingEvent(timestamp, fine, rings, cycle)
