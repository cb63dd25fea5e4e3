"""Buffers, saved as they are while a card runs, because decoding them is far slower than a disk."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from nanet.binding.buffers import Buffer, OwnBuffer
from nanet.binding.library import Stream

HEADER = struct.Struct("<4Id")  # stream, first, records, bytes, unit_mm


class Spool:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def add(self, buffer: Buffer) -> None:
        self._file.write(
            HEADER.pack(buffer.stream, buffer.first, buffer.records, buffer.bytes, buffer.unit_mm)
        )
        self._file.write(buffer.index.data)
        self._file.write(buffer.data.data)

    def __iter__(self) -> Iterator[Buffer]:
        self._file.seek(0)
        while header := self._file.read(HEADER.size):
            stream, first, records, size, unit_mm = HEADER.unpack(header)
            index = np.frombuffer(self._file.read(4 * records), "<u4")
            yield OwnBuffer.of(Stream(stream), self._file.read(size), index, first, unit_mm=unit_mm)
