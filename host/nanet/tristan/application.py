"""The four modes: a packet function that fills histograms, or records to memory."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from nanet.binding import conversions, headers
from nanet.binding.conversions import output
from nanet.binding.headers import ffi
from nanet.device import Device
from nanet.errors import NanetError
from nanet.tristan.detector import EVENT_BYTES, Detector, library_path, load

Counts: Any = headers.named_tuple("Counts", "nanet_tristan_counts", __name__)
HEAD = headers.dtype("nanet_tristan_head")
USUAL_MEMORY = 2**30


class Tristan:
    """`memory_bytes` is the room for the modes that record. It is freed with the last view of it."""

    def __init__(self, detector: Detector, memory_bytes: int = USUAL_MEMORY) -> None:
        self.detector, self._library, self._samples = detector, load(), 0
        needed = 4 * math.prod(detector.histogram_shape) if detector.mode == "histogram" else memory_bytes
        if needed > (free := psutil.virtual_memory().available):
            raise NanetError(f"this mode needs {needed >> 20} MiB of memory, and only {free >> 20} are free")
        options = ffi.new("struct nanet_tristan_detector*", detector.as_struct())
        size = conversions.fit("the memory", memory_bytes, 64)
        opened = output("nanet_tristan*", self._library.nanet_tristan_open, options, size)
        self._handle = ffi.gc(opened, self._library.nanet_tristan_close)

    def attach(self, card: Device, **clop: int | None) -> None:
        """Starts the raw stream, with this as its function. Keep waiting on the card, and stop the stream."""
        card.register_function(ctypes.CDLL(library_path()).nanet_tristan_take, self._handle, **clop)

    def take(self, payloads: NDArray[np.uint8]) -> None:
        """A row for each datagram, from memory and not from a stream."""
        rows = np.ascontiguousarray(payloads, np.uint8)
        self._library.nanet_tristan_take_all(self._handle, ffi.from_buffer(rows), rows.shape[1], len(rows))

    def counts(self) -> Counts:
        call = self._library.nanet_tristan_read_counts
        return Counts.of(output("struct nanet_tristan_counts", call, self._handle))

    def histograms(self) -> NDArray[np.uint32]:
        """A live view, by channel, class and bin."""
        bins = output("const uint32_t*", self._library.nanet_tristan_read_histograms, self._handle)
        shape = self.detector.histogram_shape
        holding = ffi.gc(bins, lambda _, handle=self._handle: None)
        return np.frombuffer(ffi.buffer(holding, 4 * math.prod(shape)), np.uint32).reshape(shape)

    def finish(self) -> None:
        """Call it once the stream has ended, so that `recorded` gives all that is left."""
        self._library.nanet_tristan_finish(self._handle)

    def recorded(self) -> Iterator[tuple[NDArray[np.void], NDArray[np.uint16]]]:
        """Copies of the records and the samples of each full chunk, whose memory then becomes free."""
        chunk = ffi.new("struct nanet_tristan_chunk*")
        while not self._library.nanet_tristan_next_chunk(self._handle, chunk):
            data = np.frombuffer(ffi.buffer(chunk.data, chunk.bytes), np.uint8)
            if not self.detector.has_samples:
                yield self.detector.decode(data.reshape(-1, EVENT_BYTES)), np.empty(0, np.uint16)
                continue
            heads = np.frombuffer(ffi.buffer(chunk.heads, chunk.count * HEAD.itemsize), HEAD)[::-1]
            records = self.detector.decode(heads["bytes"])
            records["samples"] = heads["samples"]
            records["first_sample"] = self._samples + np.cumsum(heads["samples"]) - heads["samples"]
            self._samples += len(data) // 2
            yield records, data.view("<u2").copy()
