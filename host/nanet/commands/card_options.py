"""What `nanet run` and `nanet tap` share: the card's options, and the report at the end."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from nanet import addresses, calibration, summary
from nanet.errors import tell

if TYPE_CHECKING:
    from nanet_sim.recording import Outcome


def add_arguments(parser: argparse.ArgumentParser, mode: str) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--engine", choices=("csim", "verilator"), default="csim", help="the C++, or its RTL (default: csim)")
    add("--mode", choices=("rings", "events", "raw"), default=mode, help=f"what to deliver (default: {mode})")
    add("--geometry", type=Path, metavar="MAP.csv", help="the tubes' positions (default: built in)")
    calibration.add_arguments(parser)
    addresses.add_arguments(parser)
    add("--primitives", type=addresses.destination, metavar="IP:PORT", help="send trigger primitives there")
    add("--promiscuous", action="store_true", help="take any destination address and, in raw mode, any port")
    add("--ignore-checksums", action="store_true", help="take frames with wrong IPv4 or UDP checksums")


def report(outcome: "Outcome", out: Path) -> None:
    print(summary.table(outcome.stats))
    print(f"{'results':<16}{out}", flush=True)
    for warning in outcome.warnings:
        tell(f"warning: {warning}")
    for hint in outcome.hints:
        tell(f"hint: {hint}")
