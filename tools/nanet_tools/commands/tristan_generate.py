"""`nanet tristan-generate`: TRISTAN's traffic, over UDP or into a capture."""

import argparse
import json
import math
import time
from collections.abc import Iterator
from pathlib import Path

from nanet import capture
from nanet.errors import NanetError
from nanet.settings import addresses
from nanet.tristan import Sender, Traffic
from nanet.units import NS_PER_SECOND
from nanet_sim.traffic import packer
from nanet_tools.options import device_options, tristan_options
from nanet_tools.options.values import number, option_type, whole

STEPS_A_SECOND = 20  # so that Ctrl-C is heard
UNPACED_STEP = 10_000
MOST_IN_CAPTURE = 1_000_000
FRAMING_BYTES = 66  # on the wire, round a UDP payload
EXAMPLES = (
    "nanet tristan-generate --to 192.0.2.1:5000 --mode histogram --tiles 9 --datagrams 1000000 --rate 200000",
    "nanet tristan-generate --to 192.0.2.1:5000 --mode list --datagrams 100 --capture tristan.pcap",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--to", type=option_type(addresses.destination), required=True, metavar="IP:PORT", help="the receiver"
    )
    add("--datagrams", type=whole(1, 2**62), required=True, metavar="N", help="how many")
    add(
        "--rate",
        type=number(1, math.inf, "1 or more datagrams a second"),
        metavar="R",
        help="datagrams a second; a tile sends 78,300 (default: as many as can be)",
    )
    add(
        "--capture",
        type=Path,
        metavar="FILE.pcap",
        help="write them there, for a simulated card, and send nothing",
    )
    tristan_options.add_detector(parser)
    add("--seed", type=whole(0, 2**64 - 1), default=0, metavar="S", help="default: 0")
    device_options.add_json(parser, "print what was sent or written, as JSON")


def run(args: argparse.Namespace) -> int:
    traffic = Traffic(tristan_options.detector(args), args.seed, args.datagram_bytes)
    if args.capture:
        if args.datagrams > MOST_IN_CAPTURE:
            raise NanetError(f"a capture takes up to {MOST_IN_CAPTURE} datagrams")
        written = capture.write(args.capture, _frames(traffic, args))
        report = {"datagrams": written, "capture": str(args.capture)}
        print(json.dumps(report, indent=2) if args.json else f"{written} datagrams in {args.capture}")
        return 0
    ip, port = args.to
    sender = Sender(traffic, ip, port, args.rate or 0)
    step = min(math.ceil(min(args.rate or math.inf, 1e9) / STEPS_A_SECOND), UNPACED_STEP)
    start = time.monotonic()
    with device_options.interruption() as interrupted:
        while sender.sent < args.datagrams and not interrupted.is_set():
            sender.send(min(step, args.datagrams - sender.sent))
    rate = sender.sent / (time.monotonic() - start)
    gigabits = rate * traffic.bytes * 8 / 1e9
    report = {"datagrams": sender.sent, "datagrams_per_second": rate, "gigabits_per_second": gigabits}
    in_words = f"{sender.sent} datagrams, {rate:.0f} a second, {gigabits:.2f} Gbit/s"
    print(json.dumps(report, indent=2) if args.json else in_words)
    return 0


def _frames(traffic: Traffic, args: argparse.Namespace) -> Iterator[capture.Frame]:
    """For a card's first link, at the rate or else at 10 Gbit/s."""
    ip, port = args.to
    board = packer.Sender(0, addresses.choose(1, ips=[addresses.ip_interface(str(ip))], first_port=port)[0])
    gap_ns = NS_PER_SECOND / args.rate if args.rate else 0.8 * (traffic.bytes + FRAMING_BYTES)
    for first in range(0, args.datagrams, UNPACED_STEP):
        for place, payload in enumerate(
            traffic.payloads(min(UNPACED_STEP, args.datagrams - first), first), first
        ):
            yield capture.Frame(round(place * gap_ns), board.frame(payload.tobytes()))
