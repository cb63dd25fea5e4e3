"""Gives SRS hits their times, by following each chip's markers from one datagram to the next."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import IntEnum
from ipaddress import IPv4Address

import numpy as np
from numpy.typing import NDArray

from nanet.errors import NanetError
from nanet.packets import srs
from nanet.packets.headers import UDP_BYTES, Headers, peek

Table = NDArray[np.void]
HIT = np.dtype([("board", "u2"), ("channel", "u2"), ("time", "i8"), ("adc", "u2")])
RECORD = np.dtype(
    [
        ("kind", "u1"),
        ("chip", "u1"),
        ("time", "i8"),  # of a marker, or of a hit that has one
        ("channel", "u2"),  # the FEC's; this and the rest mean nothing in a marker
        ("offset", "u1"),
        ("adc", "u2"),
        ("tdc", "u1"),
        ("over_threshold", "?"),
    ]
)
_WIRE = np.dtype([("word", ">u4"), ("half", ">u2")])
_BCID_OF_GRAY = np.array(srs.BCID_OF_GRAY)
_CHIP_NUMBERS = np.arange(2 * srs.CHIPS)  # all that five bits can say


class Kind(IntEnum):
    """What a record turns out to be. The names, in lower case, are those of the counts."""

    HITS = 0
    NO_TIME = 1
    INVALID_OFFSET = 2
    MARKERS = 3
    TRIGGER_MARKERS = 4


class Decoder:
    """Takes one FEC's datagrams, in order. Every record of a sound one is counted under its `Kind`."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.next_sequence: int | None = None
        self._markers = np.zeros(len(_CHIP_NUMBERS), np.int64)  # zero is none, as in vmm-sdat

    def records(self, payload: bytes) -> Table:
        """A malformed datagram has none, and changes nothing but the count of its fault."""
        if fault := srs.check(payload):
            self.counts[fault.reason] += 1
            return np.empty(0, RECORD)
        self._follow_sequence(srs.HEADER.unpack_from(payload)[0])
        wire = np.frombuffer(payload, _WIRE, offset=srs.HEADER.size)
        word, half = wire["word"].astype(np.int64), wire["half"].astype(np.int64)
        is_hit, offset = half >= srs.IS_HIT, word >> 27
        chip = np.where(is_hit, word >> 22, half >> 10) & 0x1F
        stated = word << 10 | half & 0x3FF
        marker = self._follow_markers(chip, ~is_hit & (chip < srs.CHIPS), stated)
        steps = np.where(offset == srs.OFFSET_BEFORE, -1, offset)
        time = (marker + srs.BCIDS * steps + _BCID_OF_GRAY[word & 0xFFF]) % srs.TIMES

        found = np.empty(len(wire), RECORD)
        found["kind"] = np.select(
            [~is_hit & (chip >= srs.CHIPS), ~is_hit, marker == 0, steps >= srs.OFFSETS],
            [Kind.TRIGGER_MARKERS, Kind.MARKERS, Kind.NO_TIME, Kind.INVALID_OFFSET],
            Kind.HITS,
        )
        found["chip"], found["time"], found["offset"] = chip, np.where(is_hit, time, stated), offset
        found["channel"] = srs.CHANNELS_PER_CHIP * chip + (half >> 8 & 0x3F)
        found["adc"], found["tdc"] = word >> 12 & srs.MAX_ADC, half & 0xFF
        found["over_threshold"] = half >> 14 & 1
        self.counts.update(counted(found), datagrams=1)
        return found

    def _follow_sequence(self, sequence: int) -> None:
        if self.next_sequence not in (None, sequence):
            self.counts["gaps"] += 1
        self.next_sequence = (sequence + 1) % srs.SEQUENCES

    def _follow_markers(
        self, chip: NDArray[np.int64], is_marker: NDArray[np.bool_], stated: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Each record's chip's last marker. Those of earlier datagrams are put in front, as records."""
        known = len(self._markers)
        chips = np.concatenate((_CHIP_NUMBERS, chip))
        by_chip = np.argsort(chips, kind="stable")
        sets_time = np.concatenate((np.ones(known, bool), is_marker))[by_chip]
        latest = np.maximum.accumulate(np.where(sets_time, np.arange(len(chips)), 0))
        times = np.empty(len(chips), np.int64)
        times[by_chip] = np.concatenate((self._markers, stated))[by_chip[latest]]
        self._markers = times[by_chip[np.cumsum(np.bincount(chips)) - 1]]
        return times[known:]


def counted(records: Table) -> dict[str, int]:
    """The kinds that occur."""
    counts = np.bincount(records["kind"]).tolist()
    return {Kind(kind).name.lower(): count for kind, count in enumerate(counts) if count}


class Reader:
    """Takes Ethernet frames. A board is its place among `sources` or, without those, its FEC's number."""

    def __init__(self, sources: Sequence[str | IPv4Address] = ()) -> None:
        self.skipped: Counter[str] = Counter()  # frames that reached no board
        self._decoders: defaultdict[int, Decoder] = defaultdict(Decoder)
        self._boards = {IPv4Address(source).packed: board for board, source in enumerate(sources)}
        if len(self._boards) < len(sources):
            raise NanetError("each board needs a source address of its own")

    @property
    def counts(self) -> dict[int, Counter[str]]:
        return {board: self._decoders[board].counts for board in sorted(self._decoders)}

    def hits(self, frame: bytes) -> Table:
        """Those that have a time, in the order in which they were sent."""
        found = peek(frame)
        board = self._boards.get(found.source) if self._boards else srs.fec_of(found.payload)
        if not srs.has_signature(found.payload):
            self.skipped["not_srs"] += 1
        elif _is_damaged(found):
            self.skipped["damaged"] += 1
        elif board is None:
            self.skipped["unknown_source"] += 1
        else:
            records = self._decoders[board].records(found.payload)
            records = records[records["kind"] == Kind.HITS]
            hits = np.empty(len(records), HIT)
            hits["board"] = board
            for name in ("channel", "time", "adc"):
                hits[name] = records[name]
            return hits
        return np.empty(0, HIT)


def _is_damaged(found: Headers) -> bool:
    """The first of several IP fragments is too: its datagram ends beyond it."""
    is_whole = found.is_whole and found.udp + UDP_BYTES + len(found.payload) <= found.end
    if not is_whole or len(found.payload) != found.udp_bytes - UDP_BYTES:
        return True
    return found.ip_checksum_fails() or found.udp_checksum_fails()
