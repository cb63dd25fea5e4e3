"""The detector's sizes and records, and the library that works on them."""

import functools
import os
import sys
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nanet.binding import conversions, headers, library
from nanet.binding.building import build_host_target
from nanet.binding.headers import C
from nanet.errors import NanetError

CALLS = headers.declare("host/tristan/include/nanet_tristan.h")
MODES = ("waveform", "list-wave", "list", "histogram")  # in the order of nanet_tristan_mode
BINS: int = C.NANET_TRISTAN_BINS
EVENT_BYTES: int = C.NANET_TRISTAN_EVENT_BYTES
DATAGRAM_BYTES: int = C.NANET_TRISTAN_DATAGRAM_BYTES
TILES = range(1, C.NANET_TRISTAN_MAX_TILES + 1)
HISTOGRAMS = range(C.NANET_TRISTAN_MIN_HISTOGRAMS, C.NANET_TRISTAN_MAX_HISTOGRAMS + 1)

# Each field's first bit and its bits, on the wire.
EVENT_FIELDS = {
    "id": (0, 16),
    "channel": (16, 16),
    "energy": (32, 24),
    "flags": (56, 8),
    "histogram": (64, 8),
    "multiplicity": (72, 8),
    "time": (80, 48),
}
WAVEFORM_FIELDS = {"id": (0, 16), "channel": (16, 16), "subcount": (32, 8), "auxiliary": (40, 24)}


class Detector(NamedTuple):
    mode: str = "histogram"
    tiles: int = 1
    histograms: int = HISTOGRAMS[0]

    @property
    def channels(self) -> int:
        return int(self.tiles * C.NANET_TRISTAN_CHANNELS_IN_TILE)

    @property
    def histogram_shape(self) -> tuple[int, int, int]:
        return self.channels, self.histograms, BINS

    @property
    def has_samples(self) -> bool:
        return self.mode in MODES[:2]

    @property
    def fields(self) -> dict[str, tuple[int, int]]:
        return WAVEFORM_FIELDS if self.mode == "waveform" else EVENT_FIELDS

    @property
    def record(self) -> np.dtype[np.void]:
        """An event or a waveform, decoded. Its samples are `samples` of all, from `first_sample` on."""
        own = [(name, np.min_scalar_type(2**bits - 1)) for name, (_, bits) in self.fields.items()]
        return np.dtype(
            own + [("first_sample", np.dtype("u8")), ("samples", np.dtype("u2"))] * self.has_samples
        )

    def decode(self, heads: NDArray[np.uint8]) -> NDArray[np.void]:
        """From rows of 16 bytes."""
        words = np.ascontiguousarray(heads).view("<u8")
        records = np.zeros(len(words), self.record)
        for name, (first, bits) in self.fields.items():
            records[name] = words[:, first // 64] >> first % 64 & 2**bits - 1
        return records

    def as_struct(self) -> dict[str, Any]:
        if self.mode not in MODES:
            raise NanetError(f"the modes are {', '.join(MODES)}, not {self.mode!r}")
        sizes = {name: conversions.fit(name, getattr(self, name), 32) for name in ("tiles", "histograms")}
        return {"mode": MODES.index(self.mode), **sizes}


@functools.cache
def library_path() -> str:
    if sys.platform != "linux":
        raise NanetError("libnanet_tristan needs Linux")
    return os.fspath(build_host_target("nanet_tristan") / "host" / "tristan" / "libnanet_tristan.so")


def load() -> SimpleNamespace:
    return library.bind(library_path(), "nanet_tristan", CALLS)
