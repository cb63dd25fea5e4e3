"""Packet captures: pcap and pcapng in, nanosecond pcap out."""

import logging
import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from scapy.data import DLT_EN10MB, DLT_LINUX_SLL, DLT_LINUX_SLL2
from scapy.error import Scapy_Exception, log_runtime
from scapy.utils import RawPcapNgReader, RawPcapReader

from nanet import headers
from nanet.errors import NanetError
from nanet.files import whole_file
from nanet.inputs import GZIP_ERRORS, Input
from nanet.overwriting import OutputKind, begins_with
from nanet.units import MIN_FRAME_BYTES

PCAPNG_MAGIC = b"\x0a\x0d\x0d\x0a"
MICROSECOND_MAGIC, NANOSECOND_MAGIC = 0xA1B2C3D4, 0xA1B23C4D
MAGICS = {PCAPNG_MAGIC} | {
    struct.pack(form, magic) for form in ("<I", ">I") for magic in (MICROSECOND_MAGIC, NANOSECOND_MAGIC)
}
FILE_HEADER = struct.pack("<IHH8xII", NANOSECOND_MAGIC, 2, 4, 0xFFFF, DLT_EN10MB)  # version 2.4, snap length
RECORD_HEADER = struct.Struct("<4I")  # seconds, nanoseconds, bytes captured, bytes on the wire
MAX_SNAP_BYTES = 1 << 18  # libpcap's own limit
MAX_BLOCK_BYTES = 1 << 24
NS_PER_SECOND = 10**9
LINK_TYPE_MASK = 0xFFFF  # the bits above tell of an FCS
FCS_BYTES = 4
CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any bytes that end in their own

BROADCAST = b"\xff" * 6
SLL_BROADCAST = 1
SLL = struct.Struct(">H4x6s2x2s")  # packet type, sender, protocol
SLL2 = struct.Struct(">2s8xBx6s2x")  # protocol, packet type, sender

# Damage is reported here, once, with the file's name.
log_runtime.setLevel(logging.ERROR)


class Frame(NamedTuple):
    time_ns: int
    data: bytes


class _Source:
    """A file that keeps what scapy's readers lose: whether they stopped at the end of a whole record."""

    def __init__(self, file: Input) -> None:
        self._file = file
        self.position = 0
        self.whole = 0  # where the last whole record ends
        self.ended = False
        self.cut = False

    def read(self, size: int) -> bytes:
        if size > MAX_BLOCK_BYTES:
            raise self.damage()
        try:
            data: bytes = self._file.stream.read(size)
        except EOFError:
            data, self.cut = b"", True
        except (OSError, zlib.error) as error:
            raise self._file.unreadable(error) from error
        self.position += len(data)
        self.ended |= len(data) < size
        return data

    def damage(self) -> NanetError:
        return NanetError(f"{self._file.name}: the capture is damaged after byte {self.whole}")


class _PcapNgReader(RawPcapNgReader):
    f: Any

    def _read_block(self, size: int = MAX_SNAP_BYTES) -> Any:
        packet = super()._read_block(size)
        self.f.whole = self.f.position
        return packet

    def _read_block_shb(self) -> None:
        self.interfaces.clear()  # each section numbers its interfaces afresh
        super()._read_block_shb()

    def _read_block_idb(self, block: bytes, size: int) -> None:
        super()._read_block_idb(block, size)
        link_type, snap_bytes, options = self.interfaces[-1]
        self.interfaces[-1] = (link_type, snap_bytes or MAX_SNAP_BYTES, options)  # zero means no limit

    def _check_interface_id(self, intid: int) -> bool:
        if intid >= len(self.interfaces):
            raise self.f.damage()
        return True


class Capture:
    """The Ethernet frames of a capture, without FCS and padded as a sender's MAC would.

    Use it in a `with` statement. Frames of a Linux cooked capture have lost their destination, and are
    addressed to `mac`. The path `-` is standard input.
    """

    def __init__(self, source: Path | Input, mac: bytes) -> None:
        self.skipped: Counter[str] = Counter()
        self.records = 0  # read so far, skipped ones too: the last frame's number in Wireshark
        self.with_fcs = 0
        self.out_of_order = 0
        self.cut_off = False
        self._mac = mac
        self._file = source if isinstance(source, Input) else Input(source)
        self.path, self.name, self.size = self._file.path, self._file.name, self._file.size
        try:
            self._reader = self._open()
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> "Capture":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def bytes_read(self) -> int:
        """Out of `size`, which is None for a pipe."""
        return self._file.bytes_read

    def __iter__(self) -> Iterator[Frame]:
        previous_ns = 0
        for time_ns, link_type, wire_bytes, data in self._records():
            self.records += 1
            if link_type not in (DLT_EN10MB, DLT_LINUX_SLL, DLT_LINUX_SLL2):
                self.skipped["other_link_type"] += 1
            elif len(data) < wire_bytes or (frame := self._ethernet(link_type, data)) is None:
                self.skipped["cut_short"] += 1
            else:
                self.out_of_order += time_ns < previous_ns
                previous_ns = time_ns
                yield Frame(time_ns, self._without_fcs(frame).ljust(MIN_FRAME_BYTES, b"\0"))

    def warnings(self) -> list[str]:
        """What was left out, once the capture has been read."""
        notes = []
        if count := self.skipped["cut_short"]:
            notes.append(f"skipped {count} frame(s) that the capture cut short; capture with `-s 0`")
        if count := self.skipped["other_link_type"]:
            notes.append(f"skipped {count} frame(s) that are neither Ethernet nor Linux cooked")
        if self.with_fcs:
            notes.append(f"{self.with_fcs} frame(s) were captured with their FCS, which was not sent twice")
        if self.out_of_order:
            notes.append(f"{self.out_of_order} frame(s) have an earlier time than the frame before them")
        if self.cut_off:
            notes.append("the file ends in mid-packet; all whole packets were used")
        return [f"{self.name}: {note}" for note in notes]

    def _open(self) -> Any:
        magic = b""
        try:
            magic = self._file.stream.peek(4)[:4]
            if not magic:
                raise NanetError(f"{self.name}: the file is empty, without even a capture's header")
            self._source = _Source(self._file)
            reader: Any = _PcapNgReader if magic == PCAPNG_MAGIC else RawPcapReader
            return reader(self._source)
        except (Scapy_Exception, AttributeError, *GZIP_ERRORS) as error:
            # AttributeError: scapy tries to rewind a file that was compressed twice.
            cause = (
                "the capture's header is cut off or damaged"
                if magic in MAGICS
                else "not a pcap or pcapng capture"
            )
            raise NanetError(f"{self.name}: {cause}") from error

    def _records(self) -> Iterator[tuple[int, int, int, bytes]]:
        source, reader = self._source, self._reader
        source.whole = source.position
        time_ns = 0
        while True:
            try:
                data, about = reader._read_packet(MAX_SNAP_BYTES)
            except (EOFError, Scapy_Exception):
                break
            if isinstance(reader, _PcapNgReader):
                link_type = about.linktype
                if about.tshigh is not None:  # a simple packet block has no time
                    time_ns = (about.tshigh << 32 | about.tslow) * NS_PER_SECOND // about.tsresol
            else:
                if about.caplen > MAX_SNAP_BYTES:
                    raise source.damage()
                if source.ended:
                    break
                source.whole = source.position
                link_type = reader.linktype & LINK_TYPE_MASK
                time_ns = about.sec * NS_PER_SECOND + about.usec * (1 if reader.nano else 1000)
            yield time_ns, link_type, about.wirelen, data
        if not source.ended:
            raise source.damage()
        self.cut_off = source.cut or source.position != source.whole

    def _without_fcs(self, frame: bytes) -> bytes:
        """Few captures say that they have it, but a frame that ends in its own CRC does."""
        if zlib.crc32(frame) != CRC_RESIDUE or headers.peek(frame).end > len(frame) - FCS_BYTES:
            return frame
        self.with_fcs += 1
        return frame[:-FCS_BYTES]

    def _ethernet(self, link_type: int, data: bytes) -> bytes | None:
        if link_type == DLT_EN10MB:
            return data
        header = SLL if link_type == DLT_LINUX_SLL else SLL2
        if len(data) < header.size:
            return None
        if header is SLL:
            packet_type, sender, protocol = header.unpack_from(data)
        else:
            protocol, packet_type, sender = header.unpack_from(data)
        destination = BROADCAST if packet_type == SLL_BROADCAST else self._mac
        return b"".join((destination, sender, protocol, data[header.size :]))


class Writer:
    """Writes a pcap file, frame by frame."""

    def __init__(self, stream: BinaryIO) -> None:
        self.frames = 0
        self._stream = stream
        stream.write(FILE_HEADER)

    def add(self, frame: Frame) -> None:
        seconds, nanoseconds = divmod(frame.time_ns, NS_PER_SECOND)
        size = len(frame.data)
        self._stream.write(RECORD_HEADER.pack(seconds % 2**32, nanoseconds, size, size) + frame.data)
        self.frames += 1


WRITTEN = OutputKind("a capture that nanet wrote", begins_with(re.escape(FILE_HEADER)))


def write(path: Path, frames: Iterable[Frame]) -> int:
    """Writes a pcap file, and returns the number of frames."""
    with whole_file(path, WRITTEN) as new, new.open("wb") as stream:
        writer = Writer(stream)
        for frame in frames:
            writer.add(frame)
    return writer.frames


def written_frames(path: Path) -> Iterator[Frame]:
    """Those of a file that a `Writer` made, as they are stored. Any other file is refused."""
    with Input(path) as file:
        if file.stream.read(len(FILE_HEADER)) != FILE_HEADER:
            raise NanetError(f"{path} is not {WRITTEN.description}")
        while len(header := file.stream.read(RECORD_HEADER.size)) == RECORD_HEADER.size:
            seconds, nanoseconds, size, _ = RECORD_HEADER.unpack(header)
            yield Frame(seconds * NS_PER_SECOND + nanoseconds, file.stream.read(min(size, MAX_SNAP_BYTES)))
