"""MTP, the packets of trigger primitives for NA62's L0 trigger processor, as a scapy layer."""

from typing import Any, ClassVar

from scapy.fields import (
    BitField,
    ByteField,
    ConditionalField,
    FieldLenField,
    LEIntField,
    LEShortField,
    LEThreeBytesField,
    PacketListField,
    XByteField,
)
from scapy.packet import Packet

SOURCE = 0x1C
FRAME_CLOCKS = 256


class Primitive(Packet):
    """The fields from `reserved_15` on are the bits of its id."""

    name = "MTP primitive"
    fields_desc: ClassVar[list[Any]] = [
        ByteField("fine", 0),
        ByteField("clock", 0),  # within the frame
        BitField("reserved_15", 0, 1, tot_size=-2),
        BitField("is_primitive", 1, 1),
        BitField("reserved_10", 0, 4),
        BitField("flagged", 0, 1),
        BitField("cut", 0, 1),
        BitField("reserved_7", 0, 1),
        BitField("electrons", 0, 3),
        BitField("reserved_3", 0, 1),
        BitField("rings", 0, 3, end_tot_size=-2),
    ]

    def extract_padding(self, s: bytes) -> tuple[bytes, bytes]:
        return b"", s


class MTP(Packet):
    name = "MTP"
    fields_desc: ClassVar[list[Any]] = [
        LEThreeBytesField("frame", 0),
        XByteField("source", SOURCE),
        LEShortField("length", None),
        FieldLenField("count", None, fmt="B", count_of="primitives"),
        ByteField("sub_id", 0),
        ConditionalField(LEIntField("time_word", 0), lambda packet: packet.count or packet.primitives),
        PacketListField("primitives", [], Primitive, count_from=lambda packet: packet.count, max_count=255),
    ]

    def post_build(self, pkt: bytes, pay: bytes) -> bytes:
        if self.length is None:
            pkt = pkt[:4] + len(pkt).to_bytes(2, "little") + pkt[6:]
        if self.primitives and "time_word" not in self.fields:
            pkt = pkt[:8] + pkt[:3] + pkt[11:]
        return pkt + pay

    def timestamp(self, primitive: Primitive) -> int:
        return int(self.frame * FRAME_CLOCKS + primitive.clock)
