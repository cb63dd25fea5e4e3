"""A simulated card: registers, frames in, deliveries and frames out."""

import ctypes
import enum
import io
import math
import os
import struct
from collections.abc import Iterator
from ctypes import byref, c_bool, c_char_p, c_size_t, c_uint, c_uint16, c_uint32, c_uint64, c_void_p
from pathlib import Path

from nanet import m2egp
from nanet.deliveries import Datagram, Deliveries, Ring, RingEvent, SentFrame
from nanet.errors import NanetError
from nanet.registers import Registers
from nanet.ttc import Phase, Source
from nanet.units import CYCLES_PER_CLOCK, MAX_LINKS, QUALITY_UNITS_PER_MM, UNITS_PER_MM
from nanet_sim.build import load_engine

BYTES_PER_4_NS = 5  # 10 Gbit/s

BURST_EDGE_CYCLES = 32  # for the card to see a change of the burst signal
FLUSH_STEP_CYCLES = 1024
MAX_FLUSH_CYCLES = 1 << 22  # far longer than full queues take to empty

# The records of sim/deliveries.hpp.
DATAGRAM = struct.Struct("<BHH")  # link, port, size
SENT_FRAME = struct.Struct("<BQH")  # link, cycle, size
RING_EVENT = struct.Struct("<QIBBH?")  # cycle, timestamp, fine time, rings, flags, cut
RING = struct.Struct("<5h")  # x, y, r, hits, quality


class State(enum.Enum):
    WORKING = 0
    WAITING = 1  # nothing moves, but a time-out or a generator's gap may be running
    AT_REST = 2


class Card:
    """A card fresh from reset, on the engine `csim` or `verilator`. Use it in a `with` statement.

    Without `rings`, the RTL is built with no ring finder. `vcd` takes its waveforms. `search` is the ring
    finder's: `triplets` or `histogram`.
    """

    def __init__(
        self,
        engine: str = "csim",
        rings: bool = True,
        vcd: Path | None = None,
        links: int = 1,
        search: str | None = None,
    ) -> None:
        self.on_rtl = engine != "csim"
        if vcd and not self.on_rtl:
            raise NanetError("C simulation has no waveforms; add --engine verilator")
        if not 1 <= links <= MAX_LINKS:
            raise NanetError(f"a card has 1 to {MAX_LINKS} links, not {links}")
        self.links = links
        self.registers = Registers(self)
        self._module = load_engine(engine, links, rings, vcd is not None, search)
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

    @property
    def cycle(self) -> int:
        """Since the first traffic, or the first `run`."""
        self._module.nanet_cycle.restype = c_uint64
        return int(self._module.nanet_cycle(self._open_engine()))

    def read_word(self, address: int) -> int:
        word = c_uint32()
        self._call("nanet_access", c_uint32(address), byref(word), c_bool(False))
        return word.value

    def write_word(self, address: int, word: int) -> None:
        self._call("nanet_access", c_uint32(address), byref(c_uint32(word)), c_bool(True))
        self._timeout_known = False

    def send(self, frame: bytes, due_ns: int = 0, link: int = 0, wrong_fcs: bool = False) -> int:
        """Starts a frame towards the card when it is due, or once the wire is free, with padding and FCS.

        Returns the cycle in which it will end.
        """
        self._learn_timeout()
        end = c_uint64()
        due = c_uint64(max(due_ns, 0) * BYTES_PER_4_NS // 4)
        data = (c_char_p(frame), c_size_t(len(frame)))
        self._call("nanet_send", self._link(link), *data, due, c_bool(wrong_fcs), byref(end))
        return end.value

    def transmit(self, payload: bytes, port: int, link: int = 0) -> None:
        """Queues a datagram for the card to send, to the address in the link's `stack.destination`."""
        if not 0 <= port < 2**16:
            raise NanetError(f"{port} is not a UDP port")
        data = (c_char_p(payload), c_size_t(len(payload)))
        self._call("nanet_transmit", self._link(link), *data, c_uint16(port))

    def generate(self, count: int, size: int, port: int, gap: int = 0, link: int = 0) -> None:
        """Starts a run of the link's packet generator. With a count of 0 it has no end."""
        self._link(link)
        for name, value in {"run": 0, "count": count, "size": size, "port": port, "gap": gap}.items():
            self.registers[f"link_{link}.generator.{name}"] = value
        self.registers[f"link_{link}.generator.run"] = 1

    def drive_ttc(self, clock: bool, burst: bool) -> None:
        """Runs or stops the 40 MHz clock on the TTC pins, and sets their burst signal."""
        self._module.nanet_drive_ttc(self._open_engine(), c_bool(clock), c_bool(burst))

    def start_burst(self) -> None:
        """Through the pins if they are the TTC's source, and otherwise through its register."""
        if self.registers["ttc.status.phase"] == Phase.RUNNING:
            raise NanetError("a burst is running, as it is after a reset; call end_burst() first")
        self._signal_burst(True)

    def end_burst(self) -> None:
        """Ends the burst, and runs until the card has flushed it."""
        self._signal_burst(False)
        if self.registers["clock.paused"]:
            raise NanetError("a burst cannot drain while clock.paused is set")
        give_up = self.cycle + self.registers["ttc.drain"] + MAX_FLUSH_CYCLES
        while self.registers["ttc.status.phase"] != Phase.IDLE:
            if self.cycle > give_up:
                raise NanetError("simulation failed: the end of burst did not flush")
            self.run(FLUSH_STEP_CYCLES)
        while self.run(FLUSH_STEP_CYCLES) == State.WORKING and self.cycle < give_up:
            pass  # the last frames leave

    def run(self, cycles: int) -> State:
        self._learn_timeout()
        state = c_uint()
        self._call("nanet_run", c_uint64(max(cycles, 0)), byref(state))
        return State(state.value)

    def flush(self) -> None:
        """Runs until nothing is in flight, and every generator has finished."""
        running = [name for name in self._each_link("generator") if self.registers[f"{name}.run"]]
        if any(self.registers[f"{name}.count"] == 0 for name in running):
            raise NanetError("a generator that runs without end cannot be flushed; use run(), or stop it")
        keeps_time = self.registers["ttc.source"] != Source.DATA
        in_burst = self.registers["ttc.status.phase"] == Phase.RUNNING
        if keeps_time and in_burst and self.registers["primitives.port"]:
            raise NanetError("primitives leave for as long as a burst runs; use run(), or end_burst()")
        self._learn_timeout()
        while True:  # a generator whose datagrams are dropped shows on no wire, only in its counter
            made = [self.registers[f"{name}.datagrams"] for name in running]
            self._call("nanet_flush")
            if made == [self.registers[f"{name}.datagrams"] for name in running]:
                return

    def take(self) -> Deliveries:
        """What has been delivered or sent since the last call."""
        datagrams, events, rings, sent = (io.BytesIO(self._take(kind)) for kind in range(4))
        return Deliveries(
            list(_datagrams(datagrams)),
            list(m2egp.read(events, "the card")),
            list(_ring_events(rings)),
            list(_sent_frames(sent)),
        )

    def set_back_pressure(self, percent: int) -> None:
        """Refuses each delivery in that share of the cycles, at random."""
        if not self.on_rtl:
            raise NanetError("the streams of C simulation cannot push back")
        self._module.nanet_refuse(self._open_engine(), c_uint(percent))

    def _signal_burst(self, level: bool) -> None:
        if self.registers["ttc.source"] >= Source.PINS:
            self.drive_ttc(True, level)
        else:
            self.registers["ttc.burst"] = level
        self.run(BURST_EDGE_CYCLES)

    def _link(self, link: int) -> c_uint:
        if not 0 <= link < self.links:
            raise NanetError(f"the card has no link {link}")
        return c_uint(link)

    def _each_link(self, block: str) -> list[str]:
        return [f"link_{link}.{block}" for link in range(self.links)]

    def _learn_timeout(self) -> None:
        """The longest that the card may be silent with something still to come."""
        if self._timeout_known:
            return
        waits = [("multistream.to_boards", "event_merger.timeout")]
        waits += [(f"{name}.destination", f"{name}.arp_timeout") for name in self._each_link("stack")]
        waits += [(f"{name}.run", f"{name}.gap") for name in self._each_link("generator")]
        cycles = max((self.registers[wait] for in_use, wait in waits if self.registers[in_use]), default=0)
        if self.registers["primitives.port"]:
            cycles += math.ceil(self.registers["primitives.deadline"] * CYCLES_PER_CLOCK)
        may_skip = self.registers["ttc.source"] == Source.DATA
        self._module.nanet_set_timeout(self._engine, c_uint64(cycles), c_bool(may_skip))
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
        link, port, size = DATAGRAM.unpack(header)
        yield Datagram(port, records.read(size), link)


def _sent_frames(records: io.BytesIO) -> Iterator[SentFrame]:
    while header := records.read(SENT_FRAME.size):
        link, cycle, size = SENT_FRAME.unpack(header)
        yield SentFrame(records.read(size), link, cycle)


def _ring_events(records: io.BytesIO) -> Iterator[RingEvent]:
    while header := records.read(RING_EVENT.size):
        cycle, timestamp, fine, count, flags, cut = RING_EVENT.unpack(header)
        rings = tuple(
            Ring(x / UNITS_PER_MM, y / UNITS_PER_MM, r / UNITS_PER_MM, hits, quality / QUALITY_UNITS_PER_MM)
            for x, y, r, hits, quality in RING.iter_unpack(records.read(count * RING.size))
        )
        yield RingEvent(timestamp, fine, rings, cycle, flags, cut)
