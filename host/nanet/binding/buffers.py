"""A buffer that the card has filled, as NumPy views of the memory that it wrote."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nanet import m2egp
from nanet.binding import headers, library
from nanet.binding.headers import address_of, ffi
from nanet.binding.library import DeviceError, Fault, Reason, Status, Stream
from nanet.units import SCORE_STEPS, UNITS_PER_MM

Bytes = NDArray[np.uint8]
Struct = Any  # cffi's pointer to a struct nanet_buffer
_STRUCT = ffi.typeof("struct nanet_buffer*")
Stamps: Any = headers.named_tuple("Stamps", "nanet_stamps", __name__)


def new_struct(members: object = None) -> Struct:
    return ffi.new(_STRUCT, members)


class Datagram(NamedTuple):
    port: int
    link: int
    stamp: int
    payload: Bytes


class Event(NamedTuple):
    number: int
    timestamp: int
    fine: int
    flags: int
    hits: NDArray[np.uint16]
    values: NDArray[np.uint16] | None = None  # one a hit, from a card with values


class Slot(NamedTuple):
    """As `struct nanet_slot`."""

    time: int
    offset: int
    source: int
    link: int
    data: Bytes
    life: int


class ClopMemory:
    """Every view of a CLOP has this as its base, and so the memory lasts as long as any of them."""

    def __init__(self, functions: Any, lease: Any, callers: Bytes | None) -> None:
        self.address = address_of(lease.memory)
        self._end, self._callers = self.address + lease.bytes, callers
        self.__array_interface__ = {
            "version": 3,
            "shape": (lease.bytes,),
            "typestr": "|u1",
            "data": (self.address, True),
        }
        # Not at exit, when a view may still be read.
        weakref.finalize(self, functions.nanet_end_lease, lease.ticket).atexit = False

    def holds(self, address: int) -> bool:
        return bool(self.address <= address < self._end)


class DevicePages:
    """In the place of a ClopMemory, for a CLOP that this process cannot read."""

    def holds(self, _address: int) -> bool:
        return True


class NoBuffers(DevicePages):
    """For a stream whose records go to a function. It keeps that and its context alive."""

    def __init__(self, *kept: object) -> None:
        self._kept = kept

    def holds(self, _address: int) -> bool:
        return False


class Buffer:
    """Give it back, or use it in a `with`. After that its views stay readable, but the card rewrites them."""

    def __init__(
        self,
        filled: Struct,
        memory: ClopMemory | DevicePages,
        give_back: Callable[[Struct], object],
    ) -> None:
        self._memory, self._give_back = memory, give_back
        self._describe(filled)

    def _describe(self, filled: Struct) -> None:
        self._filled, self._held = filled, True
        self.address = address_of(filled.data)
        self.index_address = address_of(filled.index)
        self.stream = Stream(filled.stream)
        self.reason = Reason(filled.reason)
        self.faults = Fault(filled.faults)
        self.fault_address: int = filled.fault_address
        self.place: int = filled.place
        self.bytes: int = filled.bytes
        self.records: int = filled.records
        self.first: int = filled.first
        self.dropped: int = filled.dropped
        self.unit_mm: float = filled.unit_mm  # that a ring's x, y and r count

    @property
    def stamps(self) -> Stamps:
        return Stamps.of(self._filled.stamps)

    def as_struct(self) -> Struct:
        """For a call that reads the records."""
        self._view(self.address, 0)
        return self._filled

    @property
    def held(self) -> bool:
        """False once it has been given back."""
        return self._held

    def as_device_struct(self) -> Struct:
        """For a call that reads the records where they lie, on another device."""
        self._require_held()
        return self._filled

    def give_back(self) -> None:
        self._held = False
        self._give_back(self._filled)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._held:
            try:
                self.give_back()
            except DeviceError as error:
                if error.status not in (Status.BAD_HANDLE, Status.BAD_STATE):  # its stream has gone
                    raise

    @property
    def data(self) -> Bytes:
        return self._view(self.address, self.bytes)

    @property
    def index(self) -> NDArray[np.uint32]:
        """Each record's offset in `data`."""
        return self._view(self.index_address, 4 * self.records).view("<u4")

    @property
    def rings(self) -> NDArray[np.void]:
        """The records of the ring stream, of type `library.RING_EVENT`."""
        self._require(Stream.RINGS)
        size = library.RING_EVENT.itemsize
        if self.bytes != self.records * size:
            raise DeviceError(
                Status.CARD_FAILED,
                f"{self.bytes} bytes are not {self.records} ring record(s) of {size}; "
                "is the library of another release?",
            )
        return self.data.view(library.RING_EVENT)

    @property
    def ring_counts(self) -> NDArray[np.uint8]:
        """How many rings each record has. Its other places are zero."""
        counts: NDArray[np.uint8] = self.rings["count_and_cut"] & library.RING_COUNT
        return counts

    @property
    def scores(self) -> NDArray[np.float32]:
        """The classifier's, as numbers: a row for each record. Zeros on a card with no classifier."""
        scores: NDArray[np.float32] = self.rings["scores"] / np.float32(SCORE_STEPS)
        return scores

    def events(self) -> Iterator[Event]:
        self._require(Stream.EVENTS)
        for place, (data, start, (fine, timestamp, hits, marker, _, flags)) in enumerate(
            self._records(library.EVENT)
        ):
            channels = self._slice(data, start, 2 * hits).view("<u2")
            values = None
            if marker == m2egp.MARKER_WITH_VALUES:
                values = self._slice(data, start + m2egp.event_bytes(hits) - m2egp.WORD_BYTES, 2 * hits).view(
                    "<u2"
                )
            yield Event((self.first + place) % 2**32, timestamp, fine, flags, channels, values)

    def datagrams(self) -> Iterator[Datagram]:
        self._require(Stream.RAW)
        for data, start, (size, port, link, stamp, _) in self._records(library.DATAGRAM):
            yield Datagram(port, link, stamp, self._slice(data, start, size))

    def slots(self) -> Iterator[Slot]:
        """The records of any stream of KM3link."""
        if self.stream not in library.KM3_STREAMS:
            name = self.stream.name.lower()
            raise DeviceError(Status.BAD_STATE, f"this buffer is of the {name} stream, not of KM3link")
        for data, start, (time, offset, size, life, source, link) in self._records(library.SLOT):
            yield Slot(time, offset, source, link, self._slice(data, start, size), life)

    def _records(self, header: np.dtype[np.void]) -> Iterator[tuple[Bytes, int, tuple[Any, ...]]]:
        """The data, where each record's body starts in it, and its header."""
        data, starts = self.data, self.index.astype(np.int64)
        if self.records:
            self._slice(data, int(starts.max()), header.itemsize)
        heads = data[starts[:, None] + np.arange(header.itemsize)].view(header).ravel()
        for start, fields in zip(starts.tolist(), heads.tolist(), strict=True):
            yield data, start + header.itemsize, fields

    @staticmethod
    def _slice(data: Bytes, start: int, size: int) -> Bytes:
        if start + size > len(data):
            raise DeviceError(Status.CARD_FAILED, f"the record at byte {start} runs past its buffer's end")
        return data[start : start + size]

    def _require(self, stream: Stream) -> None:
        if self.stream != stream:
            names = self.stream.name.lower(), stream.name.lower()
            raise DeviceError(Status.BAD_STATE, "this buffer is of the {} stream, not of {}".format(*names))

    def _require_held(self) -> None:
        if not self._held:
            raise DeviceError(Status.BAD_STATE, "that buffer has been given back")

    def _view(self, address: int, size: int) -> Bytes:
        self._require_held()
        if isinstance(self._memory, DevicePages):
            raise DeviceError(Status.BAD_STATE, "that buffer is in another device's memory")
        start = address - self._memory.address
        return np.asarray(self._memory)[start : start + size]


class OwnBuffer(Buffer):
    """A copy of a buffer, which is no part of a CLOP and lasts as long as you keep it."""

    def __init__(self, filled: Struct) -> None:
        self._data = np.frombuffer(ffi.buffer(filled.data, filled.bytes)[:], np.uint8)
        self._index = np.frombuffer(ffi.buffer(filled.index, 4 * filled.records)[:], "<u4")
        own = new_struct(filled[0])
        own.data, own.index, own.ticket = _pointer(self._data), _pointer(self._index), 0
        self._describe(own)

    @classmethod
    def of(
        cls,
        stream: Stream,
        data: bytes,
        index: Iterable[int],
        first: int = 0,
        reason: Reason = Reason.FULL,
        unit_mm: float = 1 / UNITS_PER_MM,
    ) -> Self:
        offsets = np.array(index if isinstance(index, np.ndarray) else list(index), "<u4")
        filled = new_struct({"first": first, "stream": stream, "reason": reason, "unit_mm": unit_mm})
        filled.data, filled.bytes = _pointer(data), len(data)
        filled.index, filled.records = _pointer(offsets), len(offsets)
        return cls(filled)

    @classmethod
    def of_datagrams(
        cls,
        datagrams: Iterable[tuple[int, int, bytes] | tuple[int, int, bytes, int]],
        reason: Reason = Reason.FULL,
    ) -> Self:
        """A buffer of the raw stream, from each datagram's UDP port, stamp, payload and any sender."""
        data, index = bytearray(), []
        for port, stamp, payload, *sender in datagrams:
            index.append(len(data))
            header = np.zeros(1, library.DATAGRAM)
            header[0] = len(payload), port, 0, stamp % 2**32, sum(sender)
            data += header.tobytes() + payload + bytes(-len(payload) % library.ALIGNMENT)
        return cls.of(Stream.RAW, bytes(data), index, reason=reason)

    @property
    def data(self) -> Bytes:
        return self._data

    @property
    def index(self) -> NDArray[np.uint32]:
        return self._index

    def as_struct(self) -> Struct:
        return self._filled

    def give_back(self) -> None:
        """There is no card to give it to."""


def _pointer(memory: object) -> Any:
    return ffi.from_buffer("uint32_t[]", memory)
