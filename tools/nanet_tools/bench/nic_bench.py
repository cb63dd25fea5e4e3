"""`nanet bench nic`: the two back ends against a plain `recv` loop, over a virtual wire."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from nanet.binding.building import build_host_target
from nanet.errors import NanetError
from nanet.tristan import Detector, Sender, Traffic
from nanet_tools.bench import veth

PORT = 5000
SIZES = (64, 1024, 3392, 8960)
METHODS = {"recv": "recv loop", "socket": "socket", "xdp": "xdp", "xdp_function": "xdp, function"}
SEARCH_STEPS, REPEATS = 4, 3
SHARE_OF_SLOWEST = 0.8
CAVEAT = (
    "veth is not a zero-copy NIC: Linux copies each packet, and does a driver's work on the sender's core.\n"
    "So the receiver's time leaves out that work, which is in the sender's, and the rates are not a NIC's."
)


class Trial(NamedTuple):
    rate: float
    lost: int
    receiver_ns: float  # CPU time a datagram
    sender_ns: float


class Receiver:
    """One method's process, and the trials on it."""

    def __init__(
        self, process: "subprocess.Popen[str]", ends: tuple[veth.End, veth.End], seconds: float
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._questions, self._answers, self._ends, self._seconds = (
            process.stdin,
            process.stdout,
            ends,
            seconds,
        )
        self.manner = self._answers.readline().strip()
        if not self.manner:
            raise NanetError(process.stderr.read().strip())

    def trial(self, size: int, rate: float) -> Trial:
        """With a rate of 0, the sender goes as fast as it can."""
        with self._ends[0].entered():
            sender = Sender(Traffic(Detector("waveform"), bytes=size), self._ends[1].ip, PORT, rate)
        before, start, own = self._settled(), time.monotonic(), time.thread_time_ns()
        while (passed := time.monotonic() - start) < self._seconds:
            sender.send(1000)
        own = time.thread_time_ns() - own
        received, spent = (now - then for now, then in zip(self._settled(), before, strict=True))
        return Trial(
            sender.sent / passed, sender.sent - received, spent / max(received, 1), own / sender.sent
        )

    def highest_rate(self, size: int) -> dict[str, Any]:
        flat_out = self.trial(size, 0)
        good, bad = (0.0, flat_out.rate) if flat_out.lost else (flat_out.rate, 0.0)
        for _ in range(SEARCH_STEPS if flat_out.lost else 0):
            rate = (good + bad) / 2
            good, bad = (good, rate) if self.trial(size, rate).lost else (rate, bad)
        return {
            "loss_free_rate": good,
            "limited_by_sender": not flat_out.lost,
            "sender_ns": flat_out.sender_ns,
        }

    def cost(self, size: int, rate: float) -> dict[str, float]:
        trials = [self.trial(size, rate) for _ in range(REPEATS)]
        return {
            "receiver_ns": statistics.median(trial.receiver_ns for trial in trials),
            "lost": sum(trial.lost for trial in trials),
        }

    def _settled(self) -> list[int]:
        """The datagrams and the CPU time, once no more come."""
        before = None
        while True:
            print(file=self._questions, flush=True)
            reading = [int(number) for number in self._answers.readline().split()]
            if before and reading[0] == before[0]:
                return before
            before = reading
            time.sleep(0.02)


@contextmanager
def _on_core(core: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def _receiver(method: str, seconds: float) -> Iterator[Receiver]:
    """It has the last core, and the sender the first."""
    program = build_host_target("bench_receiver") / "host" / "tristan" / "bench_receiver"
    cores, pipe = sorted(os.sched_getaffinity(0)), subprocess.PIPE
    if len(cores) < 2:
        raise NanetError("the sender and the receiver need a core each")
    with veth.wire() as ends:
        with ends[1].entered(), _on_core(cores[-1]):
            command = [str(program), method, ends[1].interface, str(PORT)]
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        with process, _on_core(cores[0]):
            receiver = Receiver(process, ends, seconds)
            with ends[0].entered():  # ARP would hold the first datagrams back
                Sender(Traffic(), ends[1].ip, PORT, 1000).send(10)
            yield receiver


def measure(
    tell: Callable[[str], None], seconds: float = 1.0, sizes: tuple[int, ...] = SIZES
) -> dict[str, Any]:
    """CPU times are all at one rate, which each method sustains: a slower one would flatter batching."""
    rows: dict[int, dict[str, dict[str, Any]]] = {size: {} for size in sizes}
    manners = {}
    for method in METHODS:
        tell(f"{METHODS[method]}: the highest loss-free rate")
        with _receiver(method, seconds) as receiver:
            manners[method] = receiver.manner
            for size in sizes:
                rows[size][method] = receiver.highest_rate(size)
    rates = {
        size: max(SHARE_OF_SLOWEST * min(row["loss_free_rate"] for row in rows[size].values()), 10_000)
        for size in sizes
    }
    for method in METHODS:
        tell(f"{METHODS[method]}: the CPU time")
        with _receiver(method, seconds) as receiver:
            for size in sizes:
                rows[size][method] |= receiver.cost(size, rates[size])
    return {
        "caveat": CAVEAT,
        "seconds": seconds,
        "manners": manners,
        "sizes": [{"bytes": size, "timed_rate": rates[size], "methods": rows[size]} for size in sizes],
    }


def table(report: dict[str, Any]) -> str:
    row = "{:>6}  {:<14}{:>15}{:>9}{:>14}{:>9}{:>18}".format
    lines = [row("bytes", "receiver", "loss-free, k/s", "Gbit/s", "receiver, ns", "of recv", "sender, ns")]
    for size in report["sizes"]:
        plain = size["methods"]["recv"]["receiver_ns"]
        for method, own in size["methods"].items():
            rate = own["loss_free_rate"]
            lines.append(
                row(
                    size["bytes"],
                    METHODS[method],
                    f"{rate / 1e3:.0f}{'+' if own['limited_by_sender'] else ' '}",
                    f"{rate * size['bytes'] * 8 / 1e9:.1f}",
                    f"{own['receiver_ns']:.0f}",
                    f"{own['receiver_ns'] / plain:.2f}",
                    f"{own['sender_ns']:.0f}",
                )
            )
    timed = ", ".join(f"{size['timed_rate'] / 1e3:.0f}" for size in report["sizes"])
    notes = [
        "",
        "+ marks the most that the sender could send. The sender's time is taken then.",
        f"The receivers' times a datagram are at {timed} thousand a second.",
        f"xdp is {report['manners']['xdp']}.",
        report["caveat"],
    ]
    return "\n".join(lines + notes)
