"""What `nanet run`, `nanet tap` and `nanet capture` share: the card's options, and the report at the end."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from nanet.errors import tell
from nanet.results import summary
from nanet.settings import setting_keys
from nanet.units import BUFFERS
from nanet_tools.options import device_options
from nanet_tools.options.settings_options import add_flags

if TYPE_CHECKING:
    from nanet.results.completion import Outcome


def add_arguments(parser: argparse.ArgumentParser, mode: str | None, ghdl: bool = False) -> None:
    add_engine(parser, ghdl)
    parser.add_argument(
        "--trace",
        action="append",
        default=[],
        metavar="STREAM",
        help="print what crosses this internal stream; may be repeated; see `nanet streams`",
    )
    add_settings(parser, mode, usual=mode or "rings, or for SRS events")


def add_engine(parser: argparse.ArgumentParser, ghdl: bool = False) -> None:
    engines = ["csim", "verilator", *["ghdl"] * ghdl]
    parser.add_argument(
        "--engine", choices=engines, default="csim", help="the C++, or its RTL (default: csim)"
    )
    built_for = parser.add_argument_group("the detector, for which the card is built")
    add_flags(built_for, [*setting_keys.DETECTOR, *setting_keys.TRIGGER_KERNELS, "link"])


def add_settings(
    parser: argparse.ArgumentParser, mode: str | None, usual: str, buffers: int = BUFFERS
) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--mode", choices=setting_keys.MODES, default=mode, help=f"what to deliver (default: {usual})")
    add_flags(parser, ["process", "threads", "also"])
    add("--json", action="store_true", help="print stats.json instead of the table")
    add_card(parser)
    add_flags(parser.add_argument_group("delivery to memory"), ["buffers", "buffer_bytes"], buffers=buffers)


def add_card(parser: argparse.ArgumentParser) -> None:
    add_flags(parser.add_argument_group("the network"), [*setting_keys.NETWORK, *setting_keys.FILTERS])
    add_flags(parser.add_argument_group("the merger"), setting_keys.MERGER)
    add_flags(parser.add_argument_group("the ring finder"), ["geometry", *setting_keys.RINGS])
    trigger = parser.add_argument_group("the trigger, whose menu is in the settings file")
    add_flags(trigger, [*setting_keys.TRIGGER, *setting_keys.PRIMITIVES, *setting_keys.PULSE])
    device_options.add_set(parser)


def report(outcome: "Outcome", out: Path, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(outcome.stats, indent=2), flush=True)
    else:
        print(summary.table(outcome.stats))
        print(f"{'results':<16}{out}", flush=True)
    for warning in outcome.warnings:
        tell(f"warning: {warning}")
    for hint in outcome.hints:
        tell(f"hint: {hint}")
