"""`nanet synth`: a C++ kernel as Verilog, and as VHDL too."""

import argparse
import json
import re
from dataclasses import asdict
from pathlib import Path

from hls2rtl import cli
from hls2rtl.names import identifier
from nanet.installation import require_rtl_extra

EXAMPLES = (
    "nanet synth filter.cpp --top filter --out rtl",
    "nanet synth filter.hpp --top TwoFilters -I hls --out rtl --vhdl",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cli.add_arguments(parser)
    parser.add_argument("--vhdl", action="store_true", help="also write FUNCTION.vhd, in VHDL-2008")
    parser.add_argument("--json", action="store_true", help="print JSON instead of the table")


def run(args: argparse.Namespace) -> int:
    require_rtl_extra("nanet synth")
    if args.json:
        result = cli.build(args)
        files = {"verilog": str(result.verilog), "vhdl": str(_write_vhdl(args)) if args.vhdl else None}
        print(
            json.dumps(
                files | {"kernels": list(map(asdict, result.kernels)), "notes": result.notes}, indent=2
            )
        )
        return 0
    status = cli.run(args)
    if args.vhdl:
        print(f"wrote {_write_vhdl(args)}")
    return status


def _write_vhdl(args: argparse.Namespace) -> Path:
    from rtl2vhdl.convert import convert

    own = re.sub(r"^(\w*::)+", "", args.top)
    name = identifier(args.name or own) if args.name or not own.isidentifier() else own
    return convert(args.out / f"{name}.v", cache=args.cache).vhdl
