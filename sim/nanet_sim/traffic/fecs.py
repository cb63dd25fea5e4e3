"""The front-end cards of an SRS: events in, Ethernet frames out."""

import heapq
import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from ipaddress import IPv4Address

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from nanet.capture import Frame
from nanet.packets import srs
from nanet.settings.addresses import Addresses
from nanet_sim.traffic.packer import BOARD_MAC_PREFIX
from nanet_sim.traffic.strips import StripHit

FIRST_MARKER = srs.BCIDS  # real ones too come one step after a multiple of their period
MARKER_CLOCKS = srs.OFFSETS * srs.BCIDS
MAX_WAIT_CLOCKS = 32  # before a chip begins to hand an event on
CLOCKS_PER_HIT = 5  # that it then takes
MAX_DELAY_CLOCKS = 128
# A FEC never sends a short datagram. This many rounds of markers push out its last hit, and a later marker.
CLOSING_ROUNDS = math.ceil(srs.FULL_RECORDS / srs.CHIPS) + 1


def number_of(source: IPv4Address) -> int:
    return int(source) % srs.FECS


class Fec:
    """Gathers records, and gives a frame whenever they fill a datagram."""

    def __init__(self, board: int, source: IPv4Address, card: Addresses, clock_mhz: float) -> None:
        self._number, self._clock_mhz = number_of(source), clock_mhz
        self._sequences = itertools.count()
        self._records: list[bytes] = []
        self._marked = self._marked_before = 0
        size = srs.HEADER.size + srs.FULL_RECORDS * srs.RECORD.size
        ethernet = Ether(src=(BOARD_MAC_PREFIX + bytes([board])).hex(":"), dst=card.mac.hex(":"))
        udp = UDP(sport=srs.PORT, dport=card.ports[0], chksum=0)  # FECs send no checksum
        self._headers = bytes(ethernet / IP(src=str(source), dst=str(card.ip)) / udp / bytes(size))[:-size]

    def add(self, now: int, record: srs.Hit | srs.Marker) -> Frame | None:
        self._records.append(record.pack())
        self._marked |= isinstance(record, srs.Marker) << record.chip
        if len(self._records) < srs.FULL_RECORDS:
            return None
        sequence = next(self._sequences) % srs.SEQUENCES
        header = srs.HEADER.pack(sequence, srs.SIGNATURE, self._number << 4, now % 2**32, self._marked_before)
        data = b"".join((self._headers, header, *self._records))
        self._records, self._marked, self._marked_before = [], 0, self._marked
        return Frame(math.ceil(1000 * now / self._clock_mhz), data)


def frames_by_link(
    events: Iterable[Sequence[StripHit]],
    sources: Sequence[IPv4Address],
    links: Sequence[Addresses],
    clock_mhz: float,
    rng: random.Random,
) -> Iterator[tuple[int, Frame]]:
    """For events in time order, from `FIRST_MARKER` on. All FECs send to their link's first port."""
    fecs = [Fec(board, source, links[board % len(links)], clock_mhz) for board, source in enumerate(sources)]
    for now, board, record in _records(_read_out(events, rng), len(fecs), rng):
        if frame := fecs[board].add(now, record):
            yield board % len(links), frame


def _read_out(events: Iterable[Sequence[StripHit]], rng: random.Random) -> Iterator[tuple[int, StripHit]]:
    """Each hit with the clock at which it reaches its FEC. A chip hands on one at a time, by channel."""
    waiting: list[tuple[int, StripHit]] = []
    busy_until: dict[int, int] = {}
    for hits in filter(None, events):
        start = min(hit.time for hit in hits)
        while waiting and waiting[0][0] < start:
            yield heapq.heappop(waiting)
        for chip, own in itertools.groupby(sorted(hits), lambda hit: hit.channel // srs.CHANNELS_PER_CHIP):
            now = max(start + rng.randint(0, MAX_WAIT_CLOCKS), busy_until.get(chip, 0))
            for hit in own:
                now = min(max(now, hit.time) + CLOCKS_PER_HIT, hit.time + MAX_DELAY_CLOCKS)
                heapq.heappush(waiting, (now, hit))
            busy_until[chip] = now
    yield from sorted(waiting)


def _records(
    arrivals: Iterable[tuple[int, StripHit]], boards: int, rng: random.Random
) -> Iterator[tuple[int, int, srs.Hit | srs.Marker]]:
    """Each with its clock and board. A hit that a marker has overtaken gets the offset -1."""
    marker = FIRST_MARKER - MARKER_CLOCKS

    def mark_until(now: int) -> Iterator[tuple[int, int, srs.Marker]]:
        nonlocal marker
        while marker + MARKER_CLOCKS <= now:
            marker += MARKER_CLOCKS
            for board, chip in itertools.product(range(boards), range(srs.CHIPS)):
                yield marker, board, srs.Marker(chip, marker % srs.TIMES)

    for now, hit in arrivals:
        yield from mark_until(now)
        board, own = divmod(hit.channel, srs.CHANNELS)
        chip, channel = divmod(own, srs.CHANNELS_PER_CHIP)
        steps, bcid = divmod(hit.time - marker, srs.BCIDS)
        offset = srs.OFFSET_BEFORE if steps < 0 else steps
        yield now, board, srs.Hit(chip, channel, offset, bcid, hit.adc, tdc=rng.getrandbits(8))
    yield from mark_until(marker + CLOSING_ROUNDS * MARKER_CLOCKS)
