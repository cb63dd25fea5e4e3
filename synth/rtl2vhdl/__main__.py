import argparse
import re
import sys
from pathlib import Path

from hls2rtl.errors import SynthesisError
from rtl2vhdl.convert import convert
from rtl2vhdl.ghdl import build_bench


def _refuse_foreign(vhdl: Path) -> None:
    if not vhdl.is_file():
        return
    with vhdl.open("rb") as file:
        first_line = file.readline(4096)
    if first_line and not re.match(rb"-- .* from Verilog by rtl2vhdl", first_line):
        raise SynthesisError(f"{vhdl} is not VHDL that rtl2vhdl wrote, and would be replaced; move it")


def main() -> int:
    parser = argparse.ArgumentParser(prog="rtl2vhdl", description="The Verilog of hls2rtl as VHDL-2008.")
    add = parser.add_argument
    add("verilog", type=Path, metavar="FILE.v", help="FILE.vhd is written beside it")
    add("--cache", type=Path, metavar="DIR", help="where modules are kept (default: cache, beside FILE.v)")
    add("--bench", action="store_true", help="also build ghdl/run, through which the C++ harness steps it")
    args = parser.parse_args()
    try:
        _refuse_foreign(args.verilog.with_suffix(".vhd"))
        conversion = convert(args.verilog, cache=args.cache)
        if args.bench:
            build_bench(conversion)
    except (SynthesisError, OSError) as error:
        print(f"rtl2vhdl: {error}", file=sys.stderr)
        return 1
    return 0


sys.exit(main())
