"""MTP, the packets of trigger primitives for NA62's L0 trigger processor, as a scapy layer."""

import struct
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

from nanet.packets import primitive_id
from nanet.packets.fault import Fault
from nanet.packets.primitive_id import PrimitiveId

SOURCE = 0x1C
FRAME_CLOCKS = 256
HEADER = struct.Struct("<3sBHBB")  # frame, source, length, primitives, sub-id
PRIMITIVE = struct.Struct("<BBH")  # fine time, clock within the frame, id
FIRST_PRIMITIVE_BYTE = HEADER.size + 4  # after the time word
IS_PRIMITIVE = 1 << primitive_id.PRIMITIVE_BIT


def check(payload: bytes) -> Fault | None:
    """The first thing that is wrong with a packet."""
    size = len(payload)
    if size < HEADER.size or size % 4:
        return Fault("bad_length", f"{size} bytes, not a multiple of 4 from {HEADER.size} up")
    frame, source, length, count, _ = HEADER.unpack_from(payload)
    if source != SOURCE:
        return Fault("wrong_source", f"source 0x{source:02x}, not 0x{SOURCE:02x}")
    if length != size:
        return Fault("bad_length", f"{length} bytes declared, {size} found")
    if size != (FIRST_PRIMITIVE_BYTE + PRIMITIVE.size * count if count else HEADER.size):
        return Fault("bad_primitives", f"{count} primitive(s) do not fill {size} bytes")
    if count and payload[HEADER.size : FIRST_PRIMITIVE_BYTE] != frame + b"\0":
        return Fault("bad_primitives", "the time word is not the frame")
    if not all(bits & IS_PRIMITIVE for _, _, bits in PRIMITIVE.iter_unpack(payload[FIRST_PRIMITIVE_BYTE:])):
        return Fault("bad_primitives", "an id lacks bit 14")
    return None


class Primitive(Packet):
    """The fields from `reserved_15` on are the bits of its id."""

    name = "MTP primitive"
    fields_desc: ClassVar[list[Any]] = [
        ByteField("fine", 0),
        ByteField("clock", 0),  # within the frame
        BitField("reserved_15", 0, 1, tot_size=-2),
        BitField("is_primitive", 1, 1),
        BitField("lines_0_to_3", 0, 4),
        BitField("flagged", 0, 1),
        BitField("cut", 0, 1),
        BitField("line_5", 0, 1),
        BitField("electrons", 0, 3),
        BitField("line_4", 0, 1),
        BitField("rings", 0, 3, end_tot_size=-2),
    ]

    @property
    def id(self) -> int:
        return int(PRIMITIVE.unpack(self.self_build())[2])

    def meaning(self, menu_lines: int = 0) -> PrimitiveId:
        """A menu's seventh line takes the top bit of `electrons`, and its eighth that of `rings`."""
        return PrimitiveId.unpack(self.id, (1 << menu_lines) - 1)

    def lines(self, menu_lines: int = 0) -> list[int]:
        """Those that fired. Give the menu's length if it is over six."""
        return primitive_id.numbers(self.meaning(menu_lines).lines)

    def extract_padding(self, s: bytes) -> tuple[bytes, bytes]:
        return b"", s


class MTP(Packet):
    """One frame's primitives. `length`, `count` and `time_word` are worked out unless given."""

    name = "MTP"
    fields_desc: ClassVar[list[Any]] = [
        LEThreeBytesField("frame", 0),
        XByteField("source", SOURCE),
        LEShortField("length", None),
        FieldLenField("count", None, fmt="B", count_of="primitives"),
        ByteField("sub_id", 0),
        ConditionalField(LEIntField("time_word", None), lambda packet: packet.count or packet.primitives),
        PacketListField("primitives", [], Primitive, count_from=lambda packet: packet.count, max_count=255),
    ]

    def post_build(self, pkt: bytes, pay: bytes) -> bytes:
        if self.length is None:
            pkt = pkt[:4] + len(pkt).to_bytes(2, "little") + pkt[6:]
        if self.primitives and self.time_word is None:
            pkt = pkt[:8] + pkt[:3] + pkt[11:]
        return pkt + pay

    def timestamp(self, primitive: Primitive) -> int:
        return int(self.frame * FRAME_CLOCKS + primitive.clock)

    def fault(self) -> Fault | None:
        return check(self.do_build())

    def mysummary(self) -> str:
        return f"MTP frame {self.frame} primitives {len(self.primitives)}"
