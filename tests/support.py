"""What the tests of the host, the simulator and the card share."""

import json
import random
from pathlib import Path

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from nanet import capture, cli

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT.parent / "shared"
CARD_MAC, CARD_IP, FIRST_PORT = "02:4e:41:00:00:01", "192.0.2.1", 58913
ENGINES = ("csim", "verilator")


def reference(name):
    """A file of the reference material, which is not part of the repository."""
    if not (REFERENCE / name).exists():
        pytest.skip(f"the reference file {name} is absent")
    return REFERENCE / name


def nanet(*arguments):
    return cli.main([str(argument) for argument in arguments])


def run(pcap, out, *options):
    """Returns the statistics of a run that must succeed."""
    assert nanet("run", pcap, "--out", out, *options) == 0
    return json.loads((out / "stats.json").read_text())


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def udp_frame(payload, port=FIRST_PORT, mac=CARD_MAC, ip=CARD_IP, **udp):
    headers = Ether(src="02:00:00:00:00:09", dst=mac) / IP(src="192.0.2.9", dst=ip)
    return bytes(headers / UDP(sport=9, dport=port, **udp) / payload)


def write_capture(path, frames, gap_ns=1000):
    capture.write(path, (capture.Frame(n * gap_ns, frame) for n, frame in enumerate(frames)))
    return path


def mutations(data, seed, count=300):
    """Copies with a few bytes changed, removed or inserted, or with the end cut off."""
    rng = random.Random(seed)
    for _ in range(count):
        copy = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(copy) + 1)
            copy[start : start + rng.choice((0, 1, 1, 1, 4, len(copy)))] = rng.randbytes(
                rng.choice((0, 1, 1, 4))
            )
        yield bytes(copy)
