"""What the board's scenarios share."""

import random
import struct
from ipaddress import IPv4Address

from nanet.device import Stream
from nanet.registers import fields, link_of
from support import FIRST_PORT, link_address, udp_frame

ONE_LINK, FOUR_LINKS = "card_x1", "card_x4_no_rings"
# A frame's headers, FCS, preamble and gap.
OVERHEAD_BYTES = 66
BYTE_NS = 0.8
QUIET_NS = 30_000
PEER_PORT = 5000


def payload(link, number, size=1024):
    """It names itself, and is like no other."""
    return (struct.pack("<HH", link, number) + random.Random(link << 16 | number).randbytes(size))[:size]


def offer(bench, link, numbers, size=1024, due_ns=0):
    """Back to back. Returns when each datagram ends."""
    frames = (udp_frame(payload(link, n, size), FIRST_PORT + link, **link_address(link)) for n in numbers)
    return [bench.send(frame, link, due_ns) for frame in frames]


def start(bench, **clop):
    """A booted board's device, with the raw stream running."""
    device = bench.open()
    device["multistream.to_boards"] = 0
    device.register(Stream.RAW, **{"gather_ns": 5000, **clop})
    return device


def numbers_in(buffer):
    """The link and number of each datagram, whose every byte must be right."""
    assert not buffer.faults
    for datagram in buffer.datagrams():
        link, number = struct.unpack_from("<HH", datagram.payload)
        assert (datagram.link, datagram.port) == (link, FIRST_PORT + link)
        assert datagram.payload.tobytes() == payload(link, number, len(datagram.payload))
        yield link, number


def collect(device, quiet_ns=QUIET_NS):
    """The numbers that each link delivers, until nothing more comes."""
    by_link = {}
    for buffer in device.buffers(Stream.RAW, quiet_ns):
        for link, number in numbers_in(buffer):
            by_link.setdefault(link, []).append(number)
    return by_link


def losses(device):
    links = device["build.links"]
    names = (name for name in fields() if ".dropped." in name and (link_of(name) or 0) < links)
    return {name: count for name in names if (count := device[name])}


def broadcast(device, links=(0,)):
    """So that sending needs no ARP."""
    for link in links:
        device[f"link_{link}.stack.destination"] = int(IPv4Address("192.0.2.255"))


def payloads_sent(frames, link=0):
    return [f.data[42 : 34 + int.from_bytes(f.data[38:40])] for f in frames if f.link == link]
