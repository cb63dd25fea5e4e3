"""SRS as a scapy layer. It shows one datagram; times need the markers that `srs_reader` follows."""

from typing import Any, ClassVar

from scapy.fields import BitField, Field, IntField, StrFixedLenField, XIntField
from scapy.packet import Packet

from nanet.packets import srs
from nanet.packets.fault import Fault
from nanet.packets.srs import Hit, Marker

Records = list[Hit | Marker]
BITS = {
    "chip": 5,
    "time": 42,
    "channel": 6,
    "offset": 5,
    "bcid": 12,
    "adc": 10,
    "tdc": 8,
    "over_threshold": 1,
}


class RecordsField(Field[Records, bytes]):
    """Hits and markers. They are tuples, not layers, because a datagram has over a thousand."""

    islist = 1

    def do_copy(self, x: Any) -> Any:
        return list(x)

    def i2repr(self, pkt: Packet | None, x: Records) -> str:
        return "[" + ",\n  ".join(map(repr, x)) + "]"

    def addfield(self, pkt: Packet, s: bytes, val: Records | None) -> bytes:
        for record in val or ():
            for name, value in zip(record._fields, record, strict=True):
                if not 0 <= value < 1 << BITS[name]:
                    raise ValueError(f"{name} is 0 to {(1 << BITS[name]) - 1}, not {value}")
        return s + b"".join(record.pack() for record in val or ())

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, Records]:
        end = len(s) - len(s) % srs.RECORD.size
        return s[end:], [srs.unpack(*record) for record in srs.RECORD.iter_unpack(s[:end])]


class SRS(Packet):
    """A FEC's datagram."""

    name = "SRS"
    fields_desc: ClassVar[list[Any]] = [
        IntField("sequence", 0),
        StrFixedLenField("signature", srs.SIGNATURE, len(srs.SIGNATURE)),
        BitField("fec", 1, 4),
        BitField("reserved", 0, 4),
        IntField("sent_at", 0),
        XIntField("marked_chips", 0),
        RecordsField("records", []),
    ]

    def fault(self) -> Fault | None:
        return srs.check(self.do_build())

    def mysummary(self) -> str:
        hits = sum(isinstance(record, Hit) for record in self.records)
        return f"SRS FEC {self.fec} seq {self.sequence} markers {len(self.records) - hits} hits {hits}"
