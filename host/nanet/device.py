"""A card, through libnanet. docs/reference/library.md is the manual."""

import ctypes
import functools
import math
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from nanet import registers
from nanet.binding import conversions, headers, library, nic, puts
from nanet.binding.buffers import Buffer, ClopMemory, DevicePages, NoBuffers, OwnBuffer, Struct, new_struct
from nanet.binding.conversions import FilePath, output
from nanet.binding.headers import C, address_of, ffi
from nanet.binding.library import DeviceError, Fault, Reason, Status, Stream
from nanet.binding.nic import NicState
from nanet.binding.puts import Node, Outcome, PutEvent, Region
from nanet.shape import NA62, Shape

__all__ = [
    "Buffer",
    "Device",
    "DeviceError",
    "Fault",
    "Found",
    "NicState",
    "Node",
    "Outcome",
    "PrimitiveTotals",
    "PutEvent",
    "Reason",
    "Region",
    "Status",
    "Stream",
    "Totals",
    "clop_bytes",
    "find_cards",
]

# Longer waits are made in parts, so that Ctrl-C is heard.
LONGEST_CALL_NS = 1_000_000
# What a card that failed may yet write is never freed.
_ABANDONED: list[ClopMemory | DevicePages | Region] = []

Totals: Any = headers.named_tuple("Totals", "nanet_totals", __name__)
PrimitiveTotals: Any = headers.named_tuple("PrimitiveTotals", "nanet_primitive_totals", __name__)
Found: Any = headers.named_tuple("Found", "nanet_found", __name__)


def find_cards(library_path: FilePath | None = None) -> list[Found]:
    """Those on the PCI bus. It touches none."""
    cards = conversions.listing("nanet_found", library.load(library_path).nanet_find_cards)
    return [Found._make(os.fsdecode(ffi.string(text)) for text in Found.of(card)) for card in cards]


def clop_bytes(stream: Stream | str, *, library_path: FilePath | None = None, **options: int | None) -> int:
    """How much of the caller's memory `Device.register` needs with these options."""
    call = library.load(library_path).nanet_clop_bytes
    return int(output("size_t", call, conversions.stream(stream), conversions.clop(**options)))


class Device:
    """Opening stops whatever the card was doing, and restores every setting. Times are the card's."""

    def __init__(
        self,
        name: str | None = None,
        library_path: FilePath | None = None,
        *,
        poll: bool = False,
        publish: bool = True,
    ) -> None:
        """`name` is a PCI address, "sim:ENGINE.so" or "nic:eth0"; by default, what $NANET_DEVICE says."""
        named = os.environ.get("NANET_DEVICE", "") if name is None else os.fspath(name)
        if named.startswith(nic.PREFIX) and not (library_path or os.environ.get("NANET_LIBRARY")):
            library.offload_path()  # libnanet finds it once it is built
        self._open("nanet_open", conversions.string_or_null(name), library_path, _flags(poll, publish))

    @classmethod
    def on_interface(
        cls,
        interface: str,
        backend: str = "auto",
        *,
        shape: Shape = NA62,
        decoder: FilePath | None = None,
        merges: bool = True,
        threads: int = 1,
        queues: range | None = None,
        least_mtu: int = 0,
        pause_ns: int = 0,
        library_path: FilePath | None = None,
        poll: bool = False,
        publish: bool = True,
    ) -> Self:
        """A network interface in the place of a card, as `nanet_open_nic`.

        The merge for `shape` and `decoder` is built on first use. Without `merges` there are only datagrams.
        """
        numbers = {"boards": shape.boards, "threads": threads, "least_mtu": least_mtu, "pause_ns": pause_ns}
        members = {name: conversions.fit(name, value, 32) for name, value in numbers.items()}
        members |= {"backend": nic.backend_number(backend), **nic.queue_members(queues)}
        offload = library.offload_path(shape, decoder) if merges else ""
        texts = [ffi.new("char[]", conversions.string(text)) for text in (interface, offload)]
        options = ffi.new("struct nanet_nic_options*", members)
        options.interface, options.offload_library = texts
        device = cls.__new__(cls)
        device._open("nanet_open_nic", options, library_path, _flags(poll, publish))
        return device

    @classmethod
    def inspect(
        cls, name: str | None = None, library_path: FilePath | None = None, *, through_vfio: bool = False
    ) -> Self:
        """For its registers alone, as NANET_INSPECT: the card is left as it is."""
        device, flags = cls.__new__(cls), C.NANET_INSPECT | (C.NANET_THROUGH_VFIO if through_vfio else 0)
        device._open("nanet_open", conversions.string_or_null(name), library_path, flags)
        return device

    @classmethod
    def from_transport(
        cls, address: int, library_path: FilePath | None = None, *, poll: bool = False, publish: bool = True
    ) -> Self:
        """Over the `struct nanet_transport` at an address."""
        device = cls.__new__(cls)
        device._open("nanet_attach", ffi.cast("void*", address), library_path, _flags(poll, publish))
        return device

    def _open(self, entry: str, card: object, path: FilePath | None, flags: int) -> None:
        self._library = library.load(path)
        self._handle = output("nanet_device*", getattr(self._library, entry), card, flags)
        self._memories: dict[int, ClopMemory | DevicePages] = {}
        self._regions: dict[int, Region] = {}  # by their tickets
        # Held while a stream's memory changes, and while a new buffer is matched with it.
        self._changing = threading.RLock()
        # It holds the memories, so that the caller's cannot be freed while the card has them.
        self._close = weakref.finalize(
            self, _close, self._library, self._handle, self._memories, self._regions, os.getpid()
        )

    def close(self) -> None:
        with self._changing:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reset(self) -> None:
        with self._changing:
            self._library.nanet_reset(self._handle)
            self._memories.clear()
            self._regions.clear()

    def time_ns(self) -> int:
        """The card's time that has passed in waits."""
        return int(output("uint64_t", self._library.nanet_read_time, self._handle))

    def __getitem__(self, name: str) -> int:
        return int(output("int64_t", self._library.nanet_get, self._handle, conversions.string(name)))

    def __setitem__(self, name: str, value: int) -> None:
        self._library.nanet_set(self._handle, conversions.string(name), conversions.setting(name, value))

    def shape(self) -> Shape:
        return registers.shape_of(self)

    def nic(self) -> NicState | None:
        """How a network interface receives, and what is wrong. None for a card."""
        if not self._is_nic:
            return None
        return NicState.of(output("struct nanet_nic_state", self._library.nanet_read_nic, self._handle))

    @functools.cached_property
    def _is_nic(self) -> bool:
        return bool(self["build.features.nic"])

    def counters(self) -> dict[str, int]:
        """Since the open."""
        return conversions.counters(self._library.nanet_read_counters, self._handle)

    def own_registers(self) -> dict[str, registers.Field]:
        """Those of the user's kernels, as the card describes them."""
        listed = conversions.listing(
            "nanet_own_register", self._library.nanet_list_own_registers, self._handle
        )
        return {
            ffi.string(each.name).decode(): registers.Field(
                each.address,
                math.ceil(each.bits / registers.WORD_BITS),
                0,
                each.bits,
                each.reset % (1 << each.bits),
                bool(each.writable),
                bool(each.is_signed),
            )
            for each in listed
        }

    def publish(self) -> None:
        self._library.nanet_publish(self._handle)

    def load_geometry(self, geometry: Mapping[int, tuple[float, float]] | FilePath | None = None) -> None:
        """From positions in true mm by channel, or from a CSV file: by default, $NANET_GEOMETRY."""
        if isinstance(geometry, Mapping):
            self._library.nanet_load_geometry(self._handle, *conversions.tubes(geometry))
        else:
            self._library.nanet_load_geometry_file(self._handle, conversions.string_or_null(geometry))

    def mask(self, channels: Iterable[int], masked: bool = True) -> None:
        self._library.nanet_mask(self._handle, *conversions.channels(channels), masked)

    def register(
        self,
        stream: Stream | str,
        *,
        buffers: int | None = None,
        buffer_bytes: int | None = None,
        gather_ns: int | None = None,
        max_records: int | None = None,
        prescale: int | None = None,
        page_bytes: int | None = None,
        memory: Any = None,
    ) -> None:
        """As `struct nanet_clop`. `memory` is anything writable and aligned to a page, such as an mmap."""
        clop = conversions.clop(
            buffers=buffers,
            buffer_bytes=buffer_bytes,
            gather_ns=gather_ns,
            max_records=max_records,
            prescale=prescale,
            page_bytes=page_bytes,
        )
        callers = None
        if memory is not None:
            callers = puts.writable_bytes(memory)
            clop.memory, clop.memory_bytes = ffi.from_buffer(callers), callers.nbytes
        number = conversions.stream(stream)
        with self._changing:
            self._library.nanet_register(self._handle, number, clop)
            lease = output("struct nanet_lease", self._library.nanet_lease_memory, self._handle, number)
            self._memories[number] = ClopMemory(self._library, lease, callers)

    def register_pages(
        self, stream: Stream | str, bus_addresses: Sequence[int], address: int = 0, **options: int | None
    ) -> None:
        """As `register`, over another device's pages of 64 KiB. Buffers then have addresses, and no views."""
        listed = ffi.new("uint64_t[]", [conversions.fit("a bus address", a, 64) for a in bus_addresses])
        pages = ffi.new(
            "struct nanet_pages*", (listed, len(listed), conversions.fit("the address", address, 64))
        )
        number = conversions.stream(stream)
        with self._changing:
            self._library.nanet_register_pages(self._handle, number, conversions.clop(**options), pages)
            self._memories[number] = DevicePages()

    def register_dma_buf(
        self, stream: Stream | str, fd: int, offset: int = 0, address: int = 0, **options: int | None
    ) -> None:
        """As `register`, over a dma-buf such as a GPU exports. Buffers then have addresses, and no views."""
        dma_buf = ffi.new(
            "struct nanet_dma_buf*",
            (
                conversions.fit("the descriptor", fd, 31),
                conversions.fit("the offset", offset, 64),
                conversions.fit("the address", address, 64),
            ),
        )
        number = conversions.stream(stream)
        with self._changing:
            self._library.nanet_register_dma_buf(self._handle, number, conversions.clop(**options), dma_buf)
            self._memories[number] = DevicePages()

    def register_function(self, function: Any, context: Any = ffi.NULL, **options: int | None) -> None:
        """As `nanet_register_function`. `function` is a compiled one from ctypes, and `context` from cffi.

        Both are kept until the stream is released. `options` are those of `register`.
        """
        call = ffi.cast("nanet_packet_function", ctypes.cast(function, ctypes.c_void_p).value or 0)
        with self._changing:
            self._library.nanet_register_function(self._handle, call, context, conversions.clop(**options))
            self._memories[Stream.RAW] = NoBuffers(function, context)

    def stop(self, stream: Stream | str) -> None:
        """Its last buffers can still be waited for."""
        self._library.nanet_stop(self._handle, conversions.stream(stream))

    def release(self, stream: Stream | str) -> None:
        with self._changing:
            try:
                self._library.nanet_release(self._handle, conversions.stream(stream))
            except DeviceError as error:
                if error.status == Status.OVERWRITTEN:  # it has been released all the same
                    del self._memories[conversions.stream(stream)]
                raise
            del self._memories[conversions.stream(stream)]

    def check_guards(self, stream: Stream | str) -> None:
        self._library.nanet_check_guards(self._handle, conversions.stream(stream))

    def wait(self, stream: Stream | str | None = None, timeout_ns: int | None = None) -> Buffer | None:
        """The oldest buffer of a stream, or of any. None if the time runs out, or if no more can come."""
        number, filled = C.NANET_ANY if stream is None else conversions.stream(stream), new_struct()
        before = dict(self._memories)
        if _in_parts(timeout_ns, lambda ns: self._library.nanet_wait(self._handle, number, ns, filled)):
            return None
        with self._changing:
            memories = (self._memories.get(filled.stream), before.get(filled.stream))
        address = address_of(filled.data)
        memory = next((memory for memory in memories if memory and memory.holds(address)), None)
        if not memory:
            raise DeviceError(Status.BAD_STATE, "the stream was released during the wait")
        return Buffer(filled, memory, self._give_back)

    def buffers(self, stream: Stream | str | None = None, timeout_ns: int | None = None) -> Iterator[Buffer]:
        """Until a wait gives none. Each is given back when the loop goes on."""
        while buffer := self.wait(stream, timeout_ns):
            with buffer:
                yield buffer

    def give_back(self, buffer: Buffer) -> None:
        buffer.give_back()

    def _give_back(self, filled: Struct) -> None:
        self._library.nanet_give_back(self._handle, filled)

    def totals(self, stream: Stream | str) -> Totals:
        number = conversions.stream(stream)
        return Totals.of(output("struct nanet_totals", self._library.nanet_read_totals, self._handle, number))

    def send(self, payloads: Iterable[Any], port: int, link: int = 0, timeout_ns: int | None = None) -> int:
        """A datagram for each payload, to the link's `stack.destination`. Returns how many found room.

        On KM3link each is a slow-control message, and the port is 0.
        """
        if isinstance(payloads, bytes | bytearray | memoryview):
            payloads = [payloads]
        arrays = [ffi.from_buffer(np.frombuffer(payload, np.uint8)) for payload in payloads]
        to = conversions.fit("the port", port, 16), conversions.fit("the link", link, 16)
        messages = ffi.new("struct nanet_message[]", [(array, len(array), *to) for array in arrays])
        sent, accepted = 0, ffi.new("size_t*")

        def send_rest(nanoseconds: int) -> Any:
            nonlocal sent
            rest = messages + sent, len(messages) - sent
            status = self._library.nanet_send(self._handle, *rest, nanoseconds, accepted)
            sent += accepted[0]
            return status

        _in_parts(timeout_ns, send_rest)
        return sent

    def flush(self, timeout_ns: int | None = None) -> bool:
        """Whether every message was sent in time. Raises if any has failed."""
        return not _in_parts(timeout_ns, lambda ns: self._library.nanet_flush(self._handle, ns))

    def round_trip_ns(self, link: int = 0, timeout_ns: int | None = None) -> float | None:
        """To a KM3link's floor and back. It waits until the link is up; None if the time runs out."""
        number, found = conversions.fit("the link", link, 32), ffi.new("double*")
        if _in_parts(timeout_ns, lambda ns: self._library.nanet_round_trip(self._handle, number, ns, found)):
            return None
        return float(found[0])

    def decide(self, events: Buffer | None, rings: Buffer | None) -> Buffer:
        """A copy of the host's ring records, with their `lines` filled in as the card's trigger would.

        `events` may be None if no line cuts on hits. If `rings` is None, every event has none.
        """
        given = (buffer.as_struct() if buffer else ffi.NULL for buffer in (events, rings))
        decided = new_struct()
        with self._changing:  # until the copy is made
            self._library.nanet_decide(self._handle, *given, decided)
            return OwnBuffer(decided)

    def decision_counters(self) -> dict[str, int]:
        """Of `decide`, under the names of the card's own."""
        return conversions.counters(self._library.nanet_read_decision_counters, self._handle)

    def send_primitives(self, rings: Buffer | None, port: int, timeout_ns: int = LONGEST_CALL_NS) -> bool:
        """As MTP packets. None sends the frame that is open. Returns whether all found room in time."""
        limits = conversions.fit("the port", port, 16), conversions.fit("the time-out", timeout_ns, 64)
        records = rings.as_struct() if rings else ffi.NULL
        return not self._library.nanet_send_primitives(self._handle, records, *limits)

    def primitive_totals(self) -> PrimitiveTotals:
        call = self._library.nanet_read_primitive_totals
        return PrimitiveTotals.of(output("struct nanet_primitive_totals", call, self._handle))

    def register_region(self, memory: Any, *, exposed: bool = False) -> Region:
        """Of so many bytes, or over page-aligned memory. Other nodes may write an exposed one."""
        region = Region(memory)
        extent = ffi.from_buffer(region.data), region.data.nbytes
        with self._changing:
            try:
                self._library.nanet_register_region(self._handle, *extent, bool(exposed), region.filled)
            except DeviceError as error:
                if error.status == Status.CARD_FAILED:
                    _ABANDONED.append(region)
                raise
            self._regions[region.filled.ticket] = region
        return region

    def release_region(self, region: Region) -> None:
        with self._changing:
            self._library.nanet_release_region(self._handle, region.filled)
            del self._regions[region.filled.ticket]

    def put(
        self,
        data: Any,
        node: Sequence[int],
        key: int,
        offset: int = 0,
        tag: int = 0,
        timeout_ns: int | None = None,
    ) -> bool:
        """`data` is a region, a held buffer, or a view of either. Returns whether the put found room."""
        request = puts.request(data, node, key, offset, tag)
        return not _in_parts(
            timeout_ns, lambda ns: self._library.nanet_put(self._handle, request, 1, ns, ffi.NULL)
        )

    def wait_sent(self, timeout_ns: int | None = None) -> PutEvent | None:
        """The outcome of the oldest put. None if the time runs out, or if there is no put."""
        filled = ffi.new("struct nanet_put_event*")
        if _in_parts(timeout_ns, lambda ns: self._library.nanet_wait_sent(self._handle, ns, filled)):
            return None
        return puts.event(filled)

    def flush_puts(self, timeout_ns: int | None = None) -> bool:
        """Whether every put ended in time. It takes their sent events, and raises if any has failed."""
        return not _in_parts(timeout_ns, lambda ns: self._library.nanet_flush_puts(self._handle, ns))

    def wait_received(self, timeout_ns: int | None = None) -> PutEvent | None:
        """The oldest put that was written here, or refused. None if the time runs out."""
        filled = ffi.new("struct nanet_put_event*")
        if _in_parts(timeout_ns, lambda ns: self._library.nanet_wait_received(self._handle, ns, filled)):
            return None
        with self._changing:
            return puts.event(filled, next((r for r in self._regions.values() if r.key == filled.key), None))


def _flags(poll: bool, publish: bool) -> int:
    return int((C.NANET_POLL if poll else 0) | (0 if publish else C.NANET_UNPUBLISHED))


def _close(
    functions: Any,
    handle: object,
    memories: dict[int, ClopMemory | DevicePages],
    regions: dict[int, Region],
    pid: int,
) -> None:
    if os.getpid() != pid:  # a forked child leaves the card to its parent
        return
    try:
        functions.nanet_close(handle)
    except DeviceError as error:
        if error.status == Status.CARD_FAILED:
            _ABANDONED.extend([*memories.values(), *regions.values()])
        raise
    finally:
        memories.clear()
        regions.clear()


def _in_parts(timeout_ns: int | None, call: Callable[[int], int]) -> int:
    left = library.FOREVER if timeout_ns is None else conversions.fit("the time-out", timeout_ns, 64)
    while (status := call(min(left, LONGEST_CALL_NS))) == Status.AGAIN and left > LONGEST_CALL_NS:
        left -= LONGEST_CALL_NS
    return status
