"""A quick look at where frames were going, to explain a run. The card alone decides what is accepted."""

import struct
from collections import Counter
from typing import NamedTuple

ETHERNET_BYTES = 14
VLAN_TYPES = (b"\x81\x00", b"\x88\xa8")
VLAN_BYTES = 4
UDP_BYTES = 8
ARP_BYTES = 28
IPV4_TYPE = b"\x08\x00"
OTHER_TYPES = {b"\x08\x06": "ARP", b"\x86\xdd": "IPv6"}
IPV4 = struct.Struct(">BxH2xHxB6x4s")  # version and header length, length, fragment, protocol, destination
FRAGMENT_OFFSET = 0x1FFF
PROTOCOLS = {1: "ICMP", 6: "TCP", 17: "UDP"}
# Enough for any real capture's commonest, and a bound on the memory that a port scan takes.
MAX_DESTINATIONS = 4096


class Headers(NamedTuple):
    kind: str
    end: int = ETHERNET_BYTES  # of the bytes that the headers lay claim to
    ip: bytes = b""
    port: int | None = None


def _behind_tags(frame: bytes) -> tuple[bytes, int]:
    start = ETHERNET_BYTES
    while (ethertype := frame[start - 2 : start]) in VLAN_TYPES:
        start += VLAN_BYTES
    return ethertype, start


def udp_payload(frame: bytes) -> bytes:
    """Of a frame in which `peek` has found a port."""
    _, start = _behind_tags(frame)
    udp = start + 4 * (frame[start] & 0xF)
    return frame[udp + UDP_BYTES : udp + int.from_bytes(frame[udp + 4 : udp + 6])]


def peek(frame: bytes) -> Headers:
    ethertype, start = _behind_tags(frame)
    if ethertype != IPV4_TYPE or len(frame) < start + IPV4.size:
        return Headers(OTHER_TYPES.get(ethertype, "other"))
    first, length, fragment, protocol, ip = IPV4.unpack_from(frame, start)
    kind = PROTOCOLS.get(protocol, "other")
    udp = start + 4 * (first & 0xF)
    has_port = kind == "UDP" and not fragment & FRAGMENT_OFFSET and len(frame) >= udp + 4
    return Headers(kind, start + length, ip, int.from_bytes(frame[udp + 2 : udp + 4]) if has_port else None)


def has_whole_packet(frame: bytes) -> bool:
    """Whether all of its IPv4 or ARP packet is there, whatever else the frame has lost."""
    found, (_, start) = peek(frame), _behind_tags(frame)
    if found.kind == "ARP":
        return len(frame) >= start + ARP_BYTES
    return start + IPV4.size <= found.end <= len(frame)


class Destination(NamedTuple):
    mac: bytes
    ip: bytes
    port: int | None


class Survey:
    """What one link was sent."""

    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self.destinations: Counter[Destination] = Counter()  # of UDP

    def add(self, frame: bytes) -> None:
        kind, _, ip, port = peek(frame)
        self.kinds[kind] += 1
        if kind == "UDP":
            self.destinations[Destination(frame[:6], ip, port)] += 1
            if len(self.destinations) > MAX_DESTINATIONS:
                self.destinations = Counter(dict(self.destinations.most_common(MAX_DESTINATIONS // 2)))
