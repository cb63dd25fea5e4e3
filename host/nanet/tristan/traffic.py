"""The generator: datagrams of random events, in memory or over UDP."""

from ipaddress import IPv4Address
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nanet.binding import conversions
from nanet.binding.conversions import output
from nanet.binding.headers import ffi
from nanet.tristan.detector import DATAGRAM_BYTES, Detector, load


class Traffic(NamedTuple):
    """A datagram depends only on this and on its number."""

    detector: Detector = Detector()
    seed: int = 0
    bytes: int = DATAGRAM_BYTES

    def payloads(self, count: int, first: int = 0) -> NDArray[np.uint8]:
        """A row for each datagram."""
        rows = np.empty((count, self.bytes), np.uint8)
        load().nanet_tristan_generate(self.as_struct(), first, count, ffi.from_buffer(rows))
        return rows

    def as_struct(self) -> Any:
        members = (
            self.detector.as_struct(),
            conversions.fit("the size", self.bytes, 32),
            conversions.fit("the seed", self.seed, 64),
        )
        return ffi.new("struct nanet_tristan_traffic*", members)


class Sender:
    """Sends `rate` datagrams a second, or with 0 as many as it can."""

    def __init__(self, traffic: Traffic, ip: IPv4Address | str, port: int, rate: float = 0) -> None:
        self.sent, self._rate, self._library = 0, rate, load()
        to = int(IPv4Address(ip)), conversions.fit("the port", port, 16)
        made = output("nanet_tristan_sender*", self._library.nanet_tristan_connect, traffic.as_struct(), *to)
        self._handle = ffi.gc(made, self._library.nanet_tristan_disconnect)

    def send(self, count: int) -> None:
        self._library.nanet_tristan_send(self._handle, conversions.fit("the count", count, 63), self._rate)
        self.sent += count
