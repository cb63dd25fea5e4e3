"""The merge and the ring finder on a GPU, through libnanet_gpu. docs/reference/gpu.md is the manual."""

import os
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

from nanet.binding import conversions, headers, library
from nanet.binding.buffers import Buffer, OwnBuffer, Struct, new_struct
from nanet.binding.conversions import FilePath, output
from nanet.binding.headers import C, ffi
from nanet.binding.library import DeviceError, Status, Stream
from nanet.device import Device
from nanet.errors import NanetError
from nanet.offload import OWN_DECODER, Offload
from nanet.shape import NA62
from nanet.sources import build_folder
from nanet.units import BUFFER_BYTES

CALLS = headers.declare("host/offload/include/nanet_gpu.h")


class Results(NamedTuple):
    events: Buffer
    rings: Buffer


class _DeviceClop(NamedTuple):
    card: weakref.ref[Device]
    stream: int
    dma_buf: Struct
    span: range


class _Lease:
    """The library's handle is closed when the last holder lets go of this."""


def load(path: FilePath | None = None) -> SimpleNamespace:
    """The library at `path`, or at $NANET_GPU_LIBRARY, or else the one that `make gpu` built."""
    built = build_folder() / "gpu" / "host" / "offload" / "gpu" / "libnanet_gpu.so"
    chosen = Path(path or os.environ.get("NANET_GPU_LIBRARY") or built)
    if chosen == built and not built.exists():
        raise NanetError(
            "libnanet_gpu has not been built; run `make gpu` in a checkout, or set NANET_GPU_LIBRARY"
        )
    return library.bind(str(chosen), "nanet_gpu", CALLS)


class Gpu:
    """It takes the settings, the geometry and the mask that `like` has now. Use it from one thread."""

    def __init__(
        self,
        like: Offload,
        buffer_bytes: int = BUFFER_BYTES,
        *,
        events: bool = False,
        rings: bool = True,
        device: int = 0,
        library_path: FilePath | None = None,
    ) -> None:
        # Such an offload is another library's, so libnanet_gpu could not look at it.
        if like.shape.built != NA62 or like[OWN_DECODER]:
            theirs = like.shape.in_words() + ", with a decoder of your own" * like[OWN_DECODER]
            raise DeviceError(Status.BAD_ARGUMENT, f"the GPU is only for NA62's shape and MGP, not {theirs}")
        options = ffi.new("struct nanet_gpu_options*")
        options.device = conversions.fit("the device", device, 32)
        options.buffer_bytes = conversions.fit("buffer_bytes", buffer_bytes, 32, least=1)
        options.results = events * C.NANET_GPU_EVENTS | rings * C.NANET_GPU_RINGS
        self._library = load(library_path)
        self._handle = output("nanet_gpu*", self._library.nanet_gpu_open, like.handle, options)
        self._in_flight: deque[Buffer | None] = deque()
        self._device_clops: list[_DeviceClop] = []
        self._lease: _Lease | None = _Lease()
        weakref.finalize(self._lease, self._library.nanet_gpu_close, self._handle)
        name = ffi.new("char[]", 256)
        self._library.nanet_gpu_read_name(self._handle, name, len(name))
        self.name: str = ffi.string(name).decode(errors="replace")

    def close(self) -> None:
        """Release the streams in its memory first. Pinned memory lasts until nothing uses it."""
        self._lease, self._handle = None, ffi.NULL

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def pinned(self, stream: Stream | str, **options: int | None) -> Any:
        """The `memory` for `Device.register` with these options."""
        clop = conversions.clop(**options)
        self._library.nanet_gpu_pin_clop(self._handle, conversions.stream(stream), clop)
        # The memory holds this object and its lease, whose end would free it.
        holders = self, self._lease
        return ffi.buffer(ffi.gc(clop.memory, lambda _: holders), clop.memory_bytes)

    def register(self, card: Device, stream: Stream | str, **options: int | None) -> None:
        """As `card.register`, with the CLOP in the GPU's own memory. Its buffers can only be submitted."""
        clop, dma_buf = conversions.clop(**options), ffi.new("struct nanet_dma_buf*")
        number = conversions.stream(stream)
        self._library.nanet_gpu_allocate_clop(self._handle, number, clop, dma_buf)
        span = range(dma_buf.address, dma_buf.address + os.fstat(dma_buf.fd).st_size)
        made = _DeviceClop(weakref.ref(card), number, dma_buf, span)
        options["page_bytes"] = clop.page_bytes
        try:
            card.register_dma_buf(stream, dma_buf.fd, dma_buf.offset, dma_buf.address, **options)
        except BaseException:
            self._library.nanet_gpu_free_clop(self._handle, dma_buf)
            raise
        finally:
            os.close(dma_buf.fd)
        self._free_those_before(made)
        self._device_clops.append(made)

    def _free_those_before(self, new: _DeviceClop) -> None:
        """The stream's earlier CLOPs must have been released, and so have those of cards that are gone."""
        for old in self._device_clops.copy():
            released = old.card() is None or (old.card() is new.card() and old.stream == new.stream)
            if released and not any(buffer and buffer.address in old.span for buffer in self._in_flight):
                self._library.nanet_gpu_free_clop(self._handle, old.dma_buf)
                self._device_clops.remove(old)

    def submit(self, buffer: Buffer | None) -> None:
        """None ends the burst. Give a buffer back only once it has been collected."""
        self._library.nanet_gpu_submit(self._handle, self._struct_of(buffer) if buffer else ffi.NULL)
        self._in_flight.append(buffer)

    def collect(self) -> Results | None:
        """Copies of the oldest submission's results."""
        made = new_struct(), new_struct()
        return Results(*map(OwnBuffer, made)) if self._collect(*made) else None

    def discard(self) -> None:
        """Waits until the oldest submission's results are in host memory, and leaves them there."""
        self._collect(ffi.NULL, ffi.NULL)

    def process(self, buffers: Iterable[Buffer | None]) -> Iterator[Results]:
        """Keeps the GPU busy: each buffer is submitted before the last one's results are given."""
        for buffer in buffers:
            self.submit(buffer)
            if len(self._in_flight) == C.NANET_GPU_DEPTH and (results := self.collect()):
                yield results
        yield from iter(self.collect, None)

    def counters(self) -> dict[str, int]:
        return conversions.counters(self._library.nanet_gpu_read_counters, self._handle)

    def _struct_of(self, buffer: Buffer) -> Struct:
        in_gpu = any(buffer.address in clop.span for clop in self._device_clops)
        return buffer.as_device_struct() if in_gpu else buffer.as_struct()

    def _collect(self, events: Struct, rings: Struct) -> bool:
        try:
            if self._library.nanet_gpu_collect(self._handle, events, rings) == library.Status.END:
                return False
        except DeviceError as error:
            if error.status == Status.BAD_ARGUMENT:  # the buffer was damaged, and is done with
                self._in_flight.popleft()
            raise
        if (buffer := self._in_flight.popleft()) and not buffer.held:
            raise DeviceError(
                Status.BAD_STATE,
                "the buffer was given back before it was collected, so its results may be wrong",
            )
        return True
