"""What a front-end card (FEC) of CERN's Scalable Readout System sends for its VMM3a chips."""

import struct
from typing import NamedTuple

from nanet.packets.fault import Fault

PORT = 6006
CLOCK_MHZ = 44.444
SIGNATURE = b"VM3"
HEADER = struct.Struct(">I3sBII")  # sequence, signature, FEC in the high half, time of sending, marked chips
RECORD = struct.Struct(">IH")
FULL_RECORDS = 1492  # of a datagram, as FECs send them
SEQUENCES = 2**32
FECS = 16
CHIPS = 16
CHANNELS_PER_CHIP = 64
CHANNELS = CHIPS * CHANNELS_PER_CHIP
MAX_ADC = 1023
TIMES = 2**42
BCIDS = 4096  # clocks in one step of a hit's offset
OFFSETS = 16  # the valid ones from 0 up; markers are this many steps apart
OFFSET_BEFORE = 31  # stands for -1
IS_HIT = 0x8000


class Marker(NamedTuple):
    chip: int
    time: int  # in clocks

    def pack(self) -> bytes:
        return RECORD.pack(self.time >> 10, self.chip << 10 | self.time & 0x3FF)


class Hit(NamedTuple):
    chip: int
    channel: int  # the chip's own
    offset: int  # as it is sent
    bcid: int  # in plain binary; it is sent in Gray code
    adc: int
    tdc: int = 0
    over_threshold: bool = True

    def pack(self) -> bytes:
        return RECORD.pack(
            self.offset << 27 | self.chip << 22 | self.adc << 12 | self.bcid ^ self.bcid >> 1,
            IS_HIT | self.over_threshold << 14 | self.channel << 8 | self.tdc,
        )


BCID_OF_GRAY = sorted(range(BCIDS), key=lambda bcid: bcid ^ bcid >> 1)


def unpack(word: int, half: int) -> Hit | Marker:
    if not half & IS_HIT:
        return Marker(half >> 10, word << 10 | half & 0x3FF)
    return Hit(
        chip=word >> 22 & 0x1F,
        channel=half >> 8 & 0x3F,
        offset=word >> 27,
        bcid=BCID_OF_GRAY[word & 0xFFF],
        adc=word >> 12 & MAX_ADC,
        tdc=half & 0xFF,
        over_threshold=bool(half >> 14 & 1),
    )


def has_signature(payload: bytes) -> bool:
    """No sound packet of the card's own formats has these letters here."""
    return payload.startswith(SIGNATURE, 4)


def fec_of(payload: bytes) -> int | None:
    return payload[7] >> 4 if len(payload) > 7 else None


def check(payload: bytes) -> Fault | None:
    size = len(payload)
    if size < HEADER.size or (size - HEADER.size) % RECORD.size:
        rule = f"a header of {HEADER.size} and whole records of {RECORD.size}"
        return Fault("bad_length", f"{size} bytes, not {rule}")
    if not has_signature(payload):
        return Fault("wrong_signature", f"0x{payload[4:7].hex()} in place of the letters VM3")
    return None
