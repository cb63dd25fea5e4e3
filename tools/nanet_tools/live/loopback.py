"""A test that needs no peer: a link's packet generator, back into the card, and by DMA into memory."""

import math
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nanet.binding import library
from nanet.device import Buffer, Device, Stream
from nanet.errors import NanetError
from nanet.units import CYCLE_NS
from nanet_tools.live import card_state

WORD_BYTES = 8
BUFFERS = 64
PATIENCE_NS = 20_000_000  # longer than ARP takes to give up
LINK_SECONDS = 5  # opening the card may reset it, and its links then come up again


class Plan(NamedTuple):
    link: int = 0
    to: int | None = None  # the link at the fibre's other end; with none, inside the MAC
    datagrams: int = 1000
    size: int = 1024
    gap: int = 0


class Result(NamedTuple):
    stages: dict[str, int]  # the datagrams that passed each, in order
    wrong: int  # arrived, but not as they were made, or out of order
    dropped: dict[str, int]

    def fault(self, datagrams: int) -> str | None:
        for stage, count in self.stages.items():
            # The generator waits for a link that does not send, and is then not at fault.
            if count < datagrams and (stage != "generated" or count == self.stages["sent"]):
                return f"only {count} of {datagrams} datagrams got as far as '{stage}'"
        if self.wrong:
            return f"{self.wrong} datagram(s) arrived that were not sent"
        if damaged := sum(count for name, count in self.dropped.items() if ".mac." in name):
            return f"{damaged} other frame(s) were damaged"
        return None


class Checker:
    """Holds what arrives against the generator's pattern, a buffer at a time, for speed."""

    def __init__(self, size: int, link: int) -> None:
        self.arrived = self.intact = 0
        self._size, self._link, self._latest = size, link, -1
        self._words = np.arange(-(-size // WORD_BYTES), dtype="<u8") << 32 | size << 48
        line = library.DATAGRAM.itemsize
        self._stride = line + -(-size // line) * line

    def add(self, buffer: Buffer) -> None:
        self.arrived += buffer.records
        if buffer.faults or not buffer.records:
            return
        data, starts, line = buffer.data, buffer.index.astype(np.int64), library.DATAGRAM.itemsize
        if (
            len(data) == len(starts) * self._stride
            and (starts == np.arange(0, len(data), self._stride)).all()
        ):
            records = data.reshape(-1, self._stride)
        else:  # there are strangers among them
            records = data[starts[starts + self._stride <= len(data), None] + np.arange(self._stride)]
        headers = records[:, :line].copy().view(library.DATAGRAM).ravel()
        payloads = records[:, line : line + self._size]
        numbers = payloads[:, :4].copy().view("<u4")
        made = (self._words | numbers).view(np.uint8)[:, : self._size]
        right = (payloads == made).all(axis=1) & (headers["bytes"] == self._size)
        rising = numbers[right & (headers["link"] == self._link), 0].astype(np.int64)
        highest = np.maximum.accumulate(np.concatenate(([self._latest], rising)))
        self.intact += int((rising > highest[:-1]).sum())
        self._latest = int(highest[-1])


def test(card: Device, plan: Plan) -> Result:
    """On a card that has just been opened."""
    receiver = plan.link if plan.to is None else plan.to
    source, sink = f"link_{plan.link}", f"link_{receiver}"
    if plan.to is None:
        card[f"{source}.mac.loopback"] = 1
    else:
        _await_links(card, {plan.link, receiver})
    card["multistream.to_boards"] = 0
    card[f"{source}.stack.destination"] = card[f"{sink}.stack.ip"]
    card.register(Stream.RAW, buffers=BUFFERS)
    before = card.counters()
    run = {"count": plan.datagrams, "size": plan.size, "gap": plan.gap}
    for name, value in (run | {"port": card["multistream.table_0.port"], "run": 1}).items():
        card[f"{source}.generator.{name}"] = value

    checker, patience = Checker(plan.size, receiver), PATIENCE_NS + math.ceil(plan.gap * CYCLE_NS)
    for buffer in card.buffers(Stream.RAW, patience):
        checker.add(buffer)
        if checker.arrived >= plan.datagrams:
            break
    card[f"{source}.generator.run"] = 0
    card.stop(Stream.RAW)
    for buffer in card.buffers(Stream.RAW):
        checker.add(buffer)
    card.check_guards(Stream.RAW)

    counts = {name: count - before[name] for name, count in card.counters().items()}
    stages = {
        "generated": counts[f"{source}.generator.datagrams"],
        "sent": counts[f"{source}.stack.transmit.datagrams"],
        "received": counts[f"{sink}.stack.receive.datagrams"],
        "in a buffer": counts["tcl.clop[0].delivered"],
        "in memory": checker.arrived,
        "intact": checker.intact,
    }
    return Result(stages, checker.arrived - checker.intact, card_state.losses(counts))


def interrupts_received(address: str) -> int:
    """By the kernel, from a card that is open through VFIO, or is bound to the nanet driver."""
    table = Path(os.environ.get("NANET_SYSROOT") or "/", "proc/interrupts").read_text(errors="replace")
    name = rf"(?:vfio-msi\[0\]\(|nanet-)[0-9a-f:]*{re.escape(address.lower())}"
    counts = re.search(rf"^ *\d+:((?: +\d+(?= ))+) .*{name}", table, re.MULTILINE)
    return sum(map(int, counts[1].split())) if counts else 0


def _await_links(card: Device, links: set[int]) -> None:
    give_up = time.monotonic() + LINK_SECONDS
    for link in sorted(links):
        while (state := card_state.link_state(card_state.group(card, "board.status."), link)) not in (
            "up",
            "simulated",
        ):
            if time.monotonic() > give_up:
                raise NanetError(f"link {link} is not up: {state}")
            time.sleep(0.01)
