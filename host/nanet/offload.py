"""The card's decoders, merger and ring finder on the CPU, through libnanet_offload.

docs/reference/offload.md is the manual.
"""

import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from nanet.binding import conversions, headers, library
from nanet.binding.buffers import Buffer, OwnBuffer, new_struct
from nanet.binding.conversions import FilePath, output
from nanet.binding.headers import ffi
from nanet.binding.library import DeviceError, Status
from nanet.errors import NanetError
from nanet.own.kernels import OwnKernels
from nanet.registers import Readable, fields, shape_of
from nanet.shape import NA62, Shape

CALLS = headers.declare("host/offload/include/nanet_offload.h")
_SEARCHES = {
    name.removeprefix("NANET_").lower(): value
    for name, value in ffi.typeof("enum nanet_search").relements.items()
}
SEARCHES = tuple(sorted(_SEARCHES, key=_SEARCHES.__getitem__))
INSTRUCTIONS = ("baseline", "avx2", "avx512")
SETTINGS = ("multistream.table_", "time_sorter.", "event_merger.", "ring_reco.", "units.")
OWN_DECODER = "offload.own_decoder"
Times: Any = headers.named_tuple("Times", "nanet_offload_times", __name__)


def load(path: FilePath | None = None, shape: Shape = NA62, decoder: Path | None = None) -> SimpleNamespace:
    """The library at `path`, or at $NANET_OFFLOAD_LIBRARY, or else the package's own, built if need be."""
    return library.bind(os.fspath(path or library.offload_path(shape, decoder)), "nanet_offload", CALLS)


def _settings_of(card: Readable, boards: int) -> dict[str, int]:
    """For a library of so many boards, without what concerns the card's others. As nanet_offload_follow."""
    if (on_card := card["build.boards"]) < boards:
        raise DeviceError(
            Status.BAD_ARGUMENT,
            f"the card was built for {on_card} boards, so it has no settings for this library's {boards}",
        )
    own = fields(boards)
    settings = {
        name: card[name] for name, field in own.items() if field.writable and name.startswith(SETTINGS)
    }
    settings["event_merger.enabled"] %= 1 << boards
    for name in fields(on_card):
        if not (name.startswith("multistream.table_") and name.endswith(".stream")):
            continue
        entry, board = name.removesuffix(".stream"), card[name]
        if name in own and board not in own[name].values:
            settings[name] = settings[f"{entry}.enabled"] = 0
        if name not in own and board < boards and card[f"{entry}.enabled"]:
            raise DeviceError(
                Status.BAD_ARGUMENT,
                f"the card's {entry} feeds board {board}, but a library of {boards} boards has no such entry",
            )
    return settings


class Offload:
    """It has the settings of a card after reset. The buffers that it gives are copies, and yours to keep.

    The library for a `shape`, and for the header of any `decoder` of your own, is built on first use.
    """

    def __init__(
        self,
        threads: int = 1,
        search: str = "triplets",
        instructions: str | None = None,
        library_path: FilePath | None = None,
        shape: Shape = NA62,
        decoder: FilePath | None = None,
    ) -> None:
        if search not in SEARCHES:
            raise DeviceError(Status.BAD_ARGUMENT, f"the search is {' or '.join(SEARCHES)}, not {search!r}")
        options = ffi.new("struct nanet_offload_options*", {"search": _SEARCHES[search]})
        options.threads = conversions.fit("threads", threads, 32, least=1)
        text = ffi.NULL if instructions is None else ffi.new("char[]", conversions.string(instructions))
        options.instructions = text  # which the struct does not keep alive
        self._library = load(library_path, shape, Path(decoder) if decoder else None)
        self._own = OwnKernels(Path(decoder) if decoder else None).fields(shape.boards)
        self.shape, self._turn = shape, threading.Lock()
        self.handle = output("nanet_offload*", self._library.nanet_offload_open, options)
        self._close = weakref.finalize(self, self._library.nanet_offload_close, self.handle)
        self._library.nanet_offload_read_options(self.handle, options)
        self.instructions: str = ffi.string(options.instructions).decode()
        self._check_build(bool(decoder))

    def _check_build(self, own_decoder: bool) -> None:
        """A library that the user has named may be another detector's."""
        if (built := shape_of(self)).built != self.shape.built:
            fault = f"for {built.in_words()}, but the settings are for {self.shape.in_words()}"
        elif own_decoder and not self[OWN_DECODER]:
            fault = "without a decoder of your own"
        else:
            return
        self.close()
        raise DeviceError(
            Status.BAD_ARGUMENT,
            f"libnanet_offload was built {fault}; without NANET_OFFLOAD_LIBRARY the right one is built",
        )

    def close(self) -> None:
        with self._turn:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getitem__(self, name: str) -> int:
        return int(output("int64_t", self._library.nanet_offload_get, self.handle, conversions.string(name)))

    def __setitem__(self, name: str, value: int) -> None:
        self._library.nanet_offload_set(
            self.handle, conversions.string(name), conversions.setting(name, value)
        )

    def follow(self, card: Readable) -> None:
        """Takes the settings of a card with at least as many boards, but not its geometry and its mask."""
        for name, value in _settings_of(card, self.shape.boards).items():
            self[name] = value
        for name in (name for name, field in self._own.items() if field.writable):
            with suppress(NanetError):  # the card need not have the decoder that runs here
                self[name] = card[name]

    def counters(self) -> dict[str, int]:
        return conversions.counters(self._library.nanet_offload_read_counters, self.handle)

    def times(self) -> Times:
        return Times.of(
            output("struct nanet_offload_times", self._library.nanet_offload_read_times, self.handle)
        )

    def load_geometry(self, geometry: Mapping[int, tuple[float, float]] | FilePath | None = None) -> None:
        """As `Device.load_geometry`."""
        if isinstance(geometry, Mapping):
            self._library.nanet_offload_load_geometry(self.handle, *conversions.tubes(geometry))
        else:
            self._library.nanet_offload_load_geometry_file(self.handle, conversions.string_or_null(geometry))

    def mask(self, channels: Iterable[int], masked: bool = True) -> None:
        self._library.nanet_offload_mask(self.handle, *conversions.channels(channels), masked)

    def merge(self, raw: Buffer) -> Buffer:
        """The events that these datagrams have closed."""
        return self._made(self._library.nanet_offload_merge, raw.as_struct())

    def idle(self, nanoseconds: int) -> Buffer:
        """The events that close if no datagram has come for so long since the last."""
        return self._made(self._library.nanet_offload_idle, conversions.fit("the time", nanoseconds, 64))

    def flush(self) -> Buffer:
        """Ends the burst. Gives the events that still waited."""
        return self._made(self._library.nanet_offload_flush)

    def find_rings(self, events: Buffer) -> Buffer:
        return self._made(self._library.nanet_offload_find_rings, events.as_struct())

    def _made(self, call: Any, *given: object) -> Buffer:
        made = new_struct()
        with self._turn:  # until the copy is made
            call(self.handle, *given, made)
            return OwnBuffer(made)
