"""`nanet run`: captures through the simulated card."""

import argparse
from pathlib import Path

from nanet_tools.options import card_options
from nanet_tools.options.settings_options import add_flags

EXAMPLES = (
    "nanet run burst.pcap --out result --truth truth.jsonl",
    "nanet run burst.pcap --out rtl --engine verilator",
    "nanet run link0.pcap link1.pcap --out result --settings detector.toml",
    "nanet run board0.pcap board1.pcap board2.pcap board3.pcap --out result --link gbe",
    "nanet run burst.pcap --out result --mode events --also root,m2egp",
    "nanet run burst.pcap --out software --process host --threads 4",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "captures",
        type=Path,
        nargs="+",
        metavar="CAPTURE",
        help="pcap or pcapng, gzipped or not, or - for standard input; one a link",
    )
    card_options.add_arguments(parser, mode=None, ghdl=True)
    add(
        "--truth",
        type=Path,
        metavar="TRUTH.jsonl",
        help="score the rings against these, and keep them for `nanet score`",
    )
    add_flags(parser, ["back_to_back"])
    add("--vcd", type=Path, metavar="FILE", help="write the RTL's waveforms; keep the capture short")


def run(args: argparse.Namespace) -> int:
    from nanet.settings.card_setup import Setup
    from nanet_tools.runs.simulation import Options, simulate

    setup = Setup.from_values(vars(args))
    options = Options(*(getattr(args, name) for name in Options._fields))
    card_options.report(simulate(setup, options), args.out, args.json)
    return 0
