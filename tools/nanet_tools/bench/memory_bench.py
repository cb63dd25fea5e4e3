"""The latency and the bandwidth of delivery to memory and of sending from it, on the four-link card's RTL."""

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from nanet import registers
from nanet.device import Stream
from nanet.links import ETHERNETS, TEN_GBE, wire_bytes
from nanet.settings import addresses
from nanet.units import CYCLE_NS, MAX_LINKS
from nanet_sim.card import Card
from nanet_sim.engines.consumer import Buffers, raw_record_bytes
from nanet_sim.recording import configure
from nanet_sim.replay import ticks_per_byte
from nanet_sim.traffic.packer import Sender

SIZES = (16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192)
HEADER_BYTES = 42  # Ethernet, IPv4 and UDP
FLOOD_CYCLES = 24_000
LONE_DATAGRAMS = 17  # twice round the buffers, after the first
BROADCAST = 0xFFFFFFFF


class Flow(NamedTuple):
    payload_gb_s: float
    port_gb_s: float  # all that crossed the memory port
    lost: dict[str, int]


def wire_cycles(size: int, kind: str = TEN_GBE.link) -> float:
    return wire_bytes(HEADER_BYTES + size) * ticks_per_byte(kind) / 8


def line_rate_gb_s(size: int, links: int, kind: str = TEN_GBE.link) -> float:
    return _gb_s(links * size, wire_cycles(size, kind))


def latencies_ns(size: int, kind: str = TEN_GBE.link) -> list[float]:
    """From each lone datagram's last byte from the PHY to its completion's last at the memory port.

    Each has one of the default buffers to itself, in 4 KiB pages.
    """
    latencies = []
    with _card(kind) as card:
        card.consumer.start(Stream.RAW, Buffers(max_records=1))
        for _ in range(LONE_DATAGRAMS):
            last_byte = card.send(_frame(size, 0)) - 1  # the FCS may end a cycle later
            while not card.take().datagrams:
                card.run(256)
            latencies.append(round(CYCLE_NS * (card.engine.status().last_interrupt - last_byte), 1))
    return latencies


def receive(size: int, links: int = MAX_LINKS, cycles: int = FLOOD_CYCLES, kind: str = TEN_GBE.link) -> Flow:
    """Back-to-back datagrams into the default CLOP in 4 KiB pages; over the last three quarters."""
    frames, rounds = [_frame(size, link) for link in range(links)], round(cycles / wire_cycles(size, kind))
    with _card(kind) as card:
        configure(card, "raw", {}, Buffers(gather_ns=200_000))
        for number in range(rounds):
            for link, frame in enumerate(frames):
                card.send(frame, link=link)
            if number == rounds // 4:
                first = card.engine.status()
        last = card.engine.status()
        card.flush()
        lost = registers.dropped(card.registers.counters())
        missing = links * rounds - len(card.take().datagrams) - sum(lost.values())
    port = _gb_s(last.bytes_written - first.bytes_written, last.cycle - first.cycle)
    index_entry = 4
    payload = port * size / (raw_record_bytes(size) + index_entry)
    return Flow(payload, port, lost | ({"uncounted": missing} if missing else {}))


def send(size: int, links: int = MAX_LINKS, cycles: int = FLOOD_CYCLES, kind: str = TEN_GBE.link) -> Flow:
    """Datagrams dealt out to the links in turn; over the middle half of those that leave."""
    count = links * round(cycles / wire_cycles(size, kind))
    with _card(kind) as card:
        for link in range(links):
            card.registers[f"link_{link}.stack.destination"] = BROADCAST
        for number in range(count):
            card.transmit(bytes(size), 9, number % links)
        card.flush()
        ends, read = [frame.cycle for frame in card.take().sent], card.engine.status().bytes_read
        lost = registers.unsent(card.registers.counters())
    skipped = len(ends) // (4 * links) * links
    middle = ends[skipped : len(ends) - skipped + 1]
    payload = _gb_s(size * (len(middle) - 1), middle[-1] - middle[0])
    return Flow(payload, payload * read / (size * count or 1), lost)


def measure(
    progress: Callable[[str], None], sizes: Sequence[int] = SIZES, link: str = TEN_GBE.link
) -> dict[str, Any]:
    points, cycles = [], FLOOD_CYCLES * ticks_per_byte(link)
    for size in sizes:
        progress(f"datagrams of {size} bytes")
        first, *later = latencies_ns(size, link)
        received, sent = receive(size, MAX_LINKS, cycles, link), send(size, MAX_LINKS, cycles, link)
        points.append(
            {
                "bytes": size,
                "latency_ns": {"first": first, "median": statistics.median_low(later), "max": max(later)},
                "line_rate_gb_s": round(line_rate_gb_s(size, MAX_LINKS, link), 3),
                "receive": _rounded(received),
                "send": _rounded(sent),
            }
        )
    return {"links": MAX_LINKS, **({} if link == TEN_GBE.link else {"link": link}), "sizes": points}


def table(report: Mapping[str, Any]) -> str:
    kind = f" {ETHERNETS[report['link']].name}" if "link" in report else ""
    lines = [
        f"{report['links']}{kind} links, on the RTL; PHY and PCIe are not included",
        "",
        f"{'':7}{'latency, ns':>24}{'payload, GB/s':>33}{'at the port, GB/s':>22}",
        f"{'bytes':>7}{'first':>8}{'median':>8}{'max':>8}{'line':>11}{'received':>11}{'sent':>11}"
        f"{'written':>11}{'read':>11}",
    ]
    for point in report["sizes"]:
        flows = point["receive"], point["send"]
        rates = [
            point["line_rate_gb_s"],
            *(flow[key] for key in ("payload_gb_s", "port_gb_s") for flow in flows),
        ]
        lines.append(
            f"{point['bytes']:7}"
            + "".join(f"{ns:8.0f}" for ns in point["latency_ns"].values())
            + "".join(f"{rate:11.2f}" for rate in rates)
            + "  shed some" * bool(flows[0]["lost"])
        )
    return "\n".join(lines)


@contextmanager
def _card(kind: str) -> Iterator[Card]:
    with Card("verilator", rings=False, links=MAX_LINKS, link=kind) as card:
        card.registers["multistream.to_boards"] = 0
        yield card


def _frame(size: int, link: int) -> bytes:
    return Sender(0, addresses.default(link)).frame(bytes(size))


def _gb_s(size: float, cycles: float) -> float:
    return size / (cycles * CYCLE_NS)


def _rounded(flow: Flow) -> dict[str, Any]:
    return {
        "payload_gb_s": round(flow.payload_gb_s, 3),
        "port_gb_s": round(flow.port_gb_s, 3),
        "lost": flow.lost,
    }
