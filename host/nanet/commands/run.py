"""`nanet run`: a capture through the simulated card."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "captures", type=Path, nargs="+", metavar="CAPTURE", help="pcap or pcapng, gzipped or not; one a link"
    )
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--engine", choices=("csim", "verilator"), default="csim", help="the C++, or its RTL (default: csim)")
    add(
        "--mode", choices=("rings", "events", "raw"), default="rings", help="what to deliver (default: rings)"
    )
    add("--geometry", type=Path, metavar="MAP.csv", help="the tubes' positions (default: built in)")
    add("--truth", type=Path, metavar="TRUTH.jsonl", help="score the rings against these")
    add("--promiscuous", action="store_true", help="take any destination address and, in raw mode, any port")
    add("--ignore-checksums", action="store_true", help="take frames with wrong IPv4 or UDP checksums")
    add("--back-to-back", action="store_true", help="ignore the capture's times, and send at line rate")
    add("--vcd", type=Path, metavar="FILE", help="write the RTL's waveforms; keep the capture short")


def run(args: argparse.Namespace) -> int:
    from nanet import registers, summary
    from nanet.errors import tell
    from nanet_sim.simulation import Options, simulate

    stats, warnings = simulate(Options(**{name: getattr(args, name) for name in Options._fields}))
    print(summary.table(stats))
    print(f"{'results':<16}{args.out}", flush=True)
    for warning in warnings:
        tell(f"warning: {warning}")
    for hint in summary.hints(stats, registers.default_addresses()):
        tell(f"hint: {hint}")
    return 0
