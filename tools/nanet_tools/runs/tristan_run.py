"""A TRISTAN run, from a card or a network interface to an HDF5 file."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from nanet import registers
from nanet.device import Device, DeviceError, Status
from nanet.errors import NanetError
from nanet.tristan import Tristan
from nanet.tristan.hdf5 import RunWriter
from nanet_tools.runs.capturing import COUNT_SECONDS, GATHER_NS, WAIT_NS
from nanet_tools.runs.supervision import Supervisor

CARD_BUFFERS = 128
SPARE_BYTES = 128 << 20  # on the disk, because HDF5 does not survive a write that fails
KINDS_OF_LOSS = ("dropped", "linux_dropped")
LOSSES = ("bad_length", "bad_channel", "bad_class", "full_bin", "no_memory")


class TristanRun:
    """`reserve` is the room on the disk that all in memory would take."""

    def __init__(self, card: Device, tristan: Tristan, supervisor: Supervisor, reserve: int) -> None:
        self._card, self._tristan, self._supervisor, self._reserve = card, tristan, supervisor, reserve
        self._facts: dict[str, Any] = {}
        self._counters: dict[str, int] = {}

    def into(self, path: Path) -> dict[str, Any]:
        """Returns the statistics. If the source fails, what it has delivered is kept."""
        with self._new_file(path) as file:
            writer = RunWriter(file, self._tristan)
            try:
                with self._room_held_in(path.parent):
                    self._gather(writer, path.parent)
            except DeviceError as error:
                if error.status != Status.CARD_FAILED or not self._counters:
                    raise
                self._facts["failure"] = str(error)
            stats = self._statistics()
            self._supervisor.state.update("stopping", **stats)
            losses = {f"{kind}.{reason}": n for kind in KINDS_OF_LOSS for reason, n in stats[kind].items()}
            writer.finish({name: stats[name] for name in stats if name not in KINDS_OF_LOSS} | losses)
        return stats

    @contextmanager
    def _new_file(self, path: Path) -> Iterator[h5py.File]:
        """It is removed again only if the run never began."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if (free := shutil.disk_usage(path.parent).free) < self._reserve + SPARE_BYTES:
            raise NanetError(
                f"the run may need {self._reserve + SPARE_BYTES >> 20} MiB on the disk, "
                f"and only {free >> 20} are free"
            )
        path.touch(exist_ok=False)
        try:
            with h5py.File(path, "w") as file:
                yield file
        finally:
            if not self._counters:
                path.unlink()

    @contextmanager
    def _room_held_in(self, folder: Path) -> Iterator[None]:
        """So that others cannot fill the disk while the data is only in memory."""
        with tempfile.TemporaryFile(dir=folder) as ballast:
            os.posix_fallocate(ballast.fileno(), 0, self._reserve)
            yield

    def _gather(self, writer: RunWriter, folder: Path) -> None:
        card, supervisor, streams = self._card, self._supervisor, self._tristan.detector.mode == "list"
        before = card.counters()
        self._tristan.attach(card, buffers=None if card.nic() else CARD_BUFFERS, gather_ns=GATHER_NS)
        self._count(before)
        counted = 0.0
        while not supervisor.ended() and "ended_by" not in self._facts:
            if streams and shutil.disk_usage(folder).free < SPARE_BYTES:
                self._facts["ended_by"] = "the disk was nearly full"
                break
            card.wait(timeout_ns=0 if streams and writer.add_chunk() else WAIT_NS)
            if not streams and self._tristan.counts().no_memory:
                self._facts["ended_by"] = "the memory was full"
            if supervisor.seconds() - counted >= COUNT_SECONDS:
                counted = supervisor.seconds()
                self._count(before)
        card.stop("raw")
        card.wait()
        self._count(before)

    def _count(self, before: Mapping[str, int]) -> None:
        self._counters = {name: count - before[name] for name, count in self._card.counters().items()}
        self._facts["seconds"] = round(self._supervisor.seconds(), 6)
        if nic := self._card.nic():
            self._facts["backend"] = nic.why
        self._supervisor.report(self._card, **self._statistics())

    def _statistics(self) -> dict[str, Any]:
        counts = self._tristan.counts()._asdict()
        own = {reason: count for reason in LOSSES if (count := counts.pop(reason))}
        losses = registers.dropped(self._counters) | own, registers.dropped_by_linux(self._counters)
        return {**counts, **dict(zip(KINDS_OF_LOSS, losses, strict=True)), **self._facts}
