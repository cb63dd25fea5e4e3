"""The readout boards: events in, Ethernet frames with MGP packets out."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import checksum

from nanet import mgp
from nanet.addresses import Addresses
from nanet.capture import Frame
from nanet.units import (
    BOARDS,
    CHANNELS_PER_BOARD,
    CLOCK_NS,
    FINE_NS,
    FINE_PER_CLOCK,
    MIN_FRAME_BYTES,
    TIMESTAMPS,
)

PERIOD_CLOCKS = 256
# Boards send empty packets through a lull of up to this many periods, and rest through a longer one.
MAX_EMPTY_PERIODS = 32
WINDOWS_APART = 3
SEQUENCES = 2**16


class TimedHits(NamedTuple):
    time: int  # in fine units; it does not wrap
    hits: Sequence[int]


def max_rate_mhz(window: int) -> float:
    return 1000 / (WINDOWS_APART * window * FINE_NS)


def poisson_times(rate_mhz: float, window: int, rng: np.random.Generator) -> Iterator[int]:
    """Endless times in fine units, at least three windows apart, whose mean rate is the one asked for."""
    dead = WINDOWS_APART * window
    time = 0
    while True:
        for gap in rng.exponential(1000 / rate_mhz / FINE_NS - dead, 1024).tolist():
            time += dead + round(gap)
            yield time


class Sender:
    """Puts a board's payloads in frames. scapy is slow, so it builds the headers once for each size."""

    def __init__(self, board: int, card: Addresses) -> None:
        self._ether = Ether(src=f"02:4e:41:00:01:{board:02x}", dst=card.mac.hex(":"))
        self._ip = IP(src=f"192.0.2.{16 + board}", dst=str(card.ip), flags="DF")
        self._udp = UDP(sport=card.ports[board], dport=card.ports[board])
        self._headers: dict[int, bytes] = {}

    def frame(self, payload: bytes) -> bytes:
        size = len(payload)
        if size not in self._headers:
            whole = bytes(self._ether / self._ip / self._udp / bytes(size))
            self._headers[size] = whole[: len(whole) - size]
        # The headers end in the UDP checksum for a payload of zeros. Adding the payload to it is RFC 1624.
        headers, of_zeros = self._headers[size][:-2], self._headers[size][-2:]
        total = checksum(bytes(byte ^ 0xFF for byte in of_zeros) + payload) or 0xFFFF
        return (headers + total.to_bytes(2) + payload).ljust(MIN_FRAME_BYTES, b"\0")


class Board:
    """Gathers one board's fragments, and packs those of a period."""

    def __init__(self, number: int, card: Addresses) -> None:
        self._sequences = itertools.count()
        self._waiting: list[mgp.Fragment] = []
        self._packet = mgp.MGP(board=number)
        self._sender = Sender(number, card)

    def add(self, offset: int, fine: int, channels: list[int]) -> None:
        for start in range(0, len(channels) or 1, mgp.MAX_FRAGMENT_HITS):
            self._waiting.append(mgp.Fragment(offset, fine, channels[start : start + mgp.MAX_FRAGMENT_HITS]))

    def send(self, base: int) -> Iterator[Frame]:
        """One packet, or more if the fragments do not fit. Each leaves at the time of its horizon."""
        fragments: list[mgp.Fragment] = []
        size = mgp.HEADER_BYTES
        for fragment in self._waiting:
            needed = mgp.fragment_bytes(len(fragment.channels))
            if size + needed > mgp.MAX_PACKET_BYTES:
                yield self._pack(base, base + fragment.offset, fragments)
                fragments, size = [], mgp.HEADER_BYTES
            fragments.append(fragment)
            size += needed
        self._waiting = []
        yield self._pack(base, base + PERIOD_CLOCKS, fragments)

    def _pack(self, base: int, horizon: int, fragments: list[mgp.Fragment]) -> Frame:
        self._packet.sequence = next(self._sequences) % SEQUENCES
        self._packet.base = base % TIMESTAMPS
        self._packet.horizon = horizon % TIMESTAMPS
        self._packet.fragments = fragments
        # An offset can put the first fragments before time zero, which a capture cannot express.
        return Frame(max(math.ceil(horizon * CLOCK_NS), 0), self._sender.frame(self._packet.self_build()))


def frames(events: Iterable[TimedHits], card: Addresses) -> Iterator[Frame]:
    """What the boards send to a card with one link."""
    return (frame for _, frame in frames_by_link(events, [card]))


def frames_by_link(events: Iterable[TimedHits], links: Sequence[Addresses]) -> Iterator[tuple[int, Frame]]:
    """What the boards send for events in time order. They are dealt out to the links in turn.

    An empty period follows the last event, and the last before a rest, so that none waits for a time-out.
    """
    boards = [Board(number, links[number % len(links)]) for number in range(BOARDS)]

    def send(periods: Iterable[int]) -> Iterator[tuple[int, Frame]]:
        for period in periods:
            packets = (
                zip(itertools.repeat(number % len(links)), board.send(period * PERIOD_CLOCKS))
                for number, board in enumerate(boards)
            )
            yield from heapq.merge(*packets, key=lambda packet: packet[1].time_ns)

    current = None
    for time, hits in events:
        clock, fine = divmod(time, FINE_PER_CLOCK)
        period, offset = divmod(clock, PERIOD_CLOCKS)
        if current is not None and period != current:
            rest = period - current - 1 > MAX_EMPTY_PERIODS
            yield from send(range(current, current + 2 if rest else period))
        current = period

        seen: dict[int, list[int]] = {} if hits else {0: []}
        for hit in hits:
            seen.setdefault(hit // CHANNELS_PER_BOARD, []).append(hit % CHANNELS_PER_BOARD)
        for number, channels in seen.items():
            boards[number].add(offset, fine, channels)
    if current is not None:
        yield from send((current, current + 1))
