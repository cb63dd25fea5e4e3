"""A TRISTAN run as an HDF5 file."""

from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from nanet.tristan.application import Tristan
from nanet.tristan.detector import BINS

FORMAT, VERSION = "nanet-tristan", 1
ROWS_IN_CHUNK = 1 << 14


class RunWriter:
    """Between its calls the file is whole, so a run that is killed leaves what had been written."""

    def __init__(self, file: h5py.File, tristan: Tristan) -> None:
        self._file, self._tristan = file, tristan
        detector = tristan.detector
        file.attrs.update(format=FORMAT, version=VERSION, complete=False, **detector._asdict())
        if detector.mode != "histogram":
            file.create_dataset("events", (0,), detector.record, maxshape=(None,), chunks=(ROWS_IN_CHUNK,))
        if detector.has_samples:
            file.create_dataset("samples", (0,), "<u2", maxshape=(None,), chunks=(16 * ROWS_IN_CHUNK,))
        file.flush()

    def add_chunk(self) -> bool:
        """Moves one from memory to the file. False if none was full."""
        for records, samples in self._tristan.recorded():
            self._append("events", records)
            self._append("samples", samples)
            self._file.flush()
            return True
        return False

    def finish(self, attributes: Mapping[str, Any]) -> None:
        self._tristan.finish()
        while self.add_chunk():
            pass
        if self._tristan.detector.mode == "histogram":
            self._write_histograms(self._tristan.histograms())
        self._file.attrs.update(attributes, complete=True)

    def _append(self, name: str, rows: NDArray[Any]) -> None:
        if len(rows):
            dataset = self._file[name]
            dataset.resize(len(dataset) + len(rows), axis=0)
            dataset[-len(rows) :] = rows

    def _write_histograms(self, bins: NDArray[np.uint32]) -> None:
        options = {"chunks": (1, 1, BINS), "shuffle": True, "compression": "gzip", "compression_opts": 1}
        dataset = self._file.create_dataset("histograms", bins.shape, "<u4", **options)
        dataset.attrs["energy_per_bin"] = 2**24 // BINS
        for channel, own in enumerate(bins):
            if own.any():
                dataset[channel] = own
