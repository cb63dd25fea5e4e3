"""MGP, what a readout board sends, as a scapy layer. The layout is this project's own."""

import struct
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from scapy.fields import ByteField, Field, FieldLenField, LEIntField, LEShortField, XByteField
from scapy.packet import Packet

SOURCE = 0x1C
VERSION = 1
HEADER_BYTES = 16
MAX_PACKET_BYTES = 8972
MAX_FRAGMENT_HITS = 255
HITS_PER_WORD = 3
CHANNEL_BITS = 9
CHANNEL_MASK = (1 << CHANNEL_BITS) - 1
FRAGMENT_HEADER = struct.Struct("<BBH")  # hits, fine time, clocks after the base


class Fragment(NamedTuple):
    """What one board saw of one event."""

    offset: int  # clocks after the packet's base
    fine: int
    channels: Sequence[int]  # the board's own, 0 to 511


def fragment_bytes(hits: int) -> int:
    return FRAGMENT_HEADER.size + 4 * -(-hits // HITS_PER_WORD)


class FragmentsField(Field[list[Fragment], bytes]):
    """A list of fragments. They are tuples, not layers, because a burst has millions."""

    islist = 1

    def do_copy(self, x: Any) -> Any:
        return list(x)

    def i2count(self, pkt: Packet | None, x: list[Fragment]) -> int:
        return len(x)

    def addfield(self, pkt: Packet, s: bytes, val: list[Fragment] | None) -> bytes:
        parts = [s]
        for offset, fine, channels in val or ():
            lanes = iter((*channels, 0, 0))
            words = [
                a | b << CHANNEL_BITS | c << 2 * CHANNEL_BITS
                for a, b, c in zip(lanes, lanes, lanes, strict=False)
            ]
            parts.append(FRAGMENT_HEADER.pack(len(channels), fine, offset))
            parts.append(struct.pack(f"<{len(words)}I", *words))
        return b"".join(parts)

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, list[Fragment]]:
        fragments: list[Fragment] = []
        start, count = 0, pkt.count
        while len(fragments) < count and start < len(s) and start + fragment_bytes(s[start]) <= len(s):
            hits, fine, offset = FRAGMENT_HEADER.unpack_from(s, start)
            words = struct.unpack_from(f"<{-(-hits // HITS_PER_WORD)}I", s, start + FRAGMENT_HEADER.size)
            lanes = [w >> CHANNEL_BITS * lane & CHANNEL_MASK for w in words for lane in range(HITS_PER_WORD)]
            fragments.append(Fragment(offset, fine, lanes[:hits]))
            start += fragment_bytes(hits)
        return s[start:], fragments


class MGP(Packet):
    name = "MGP"
    fields_desc: ClassVar[list[Any]] = [
        ByteField("reserved", 0),
        ByteField("board", 0),
        ByteField("version", VERSION),
        XByteField("source", SOURCE),
        FieldLenField("count", None, fmt="<H", count_of="fragments"),
        LEShortField("sequence", 0),
        LEIntField("base", 0),
        LEIntField("horizon", 0),
        FragmentsField("fragments", []),
    ]


def parse(payload: bytes, board: int) -> MGP | None:
    """The packet in a datagram of that board, or None if it is malformed."""
    if not HEADER_BYTES <= len(payload) <= MAX_PACKET_BYTES:
        return None
    packet = MGP(payload)
    filled = len(packet.fragments) == packet.count and not packet.payload
    return (
        packet
        if filled and (packet.source, packet.version, packet.board) == (SOURCE, VERSION, board)
        else None
    )
