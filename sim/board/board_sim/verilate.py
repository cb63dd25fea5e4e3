"""Verilates the board's top level, with stand-ins for the vendor's IP and the card, into FOLDER/all.cpp.

A stand-in is the module's own declaration round a body from stand_ins/, so their ports cannot differ.
"""

import argparse
import re
from pathlib import Path

from hls2rtl import tools
from hls2rtl.errors import SynthesisError

HERE = Path(__file__).parents[1]
PROJECT = HERE.parents[1] / "integration" / "de5net"
PORT = re.compile(r"(input|output) wire (?:\[(\d+):0\] )?(\w+)")


def header_of(verilog: Path) -> str:
    found = re.search(rf"^module {verilog.stem} \(.*?^\);", verilog.read_text(), re.M | re.S)
    if not found:
        raise SystemExit(f"{verilog} declares no module {verilog.stem}")
    return found[0]


def vendor_module(declaration: Path) -> str:
    body = "reconfig" if declaration.stem.endswith("_reconfig") else declaration.stem
    return f'{header_of(declaration)}\n`include "{body}.svh"\nendmodule\n'


def card_module(verilog: Path) -> str:
    header = header_of(verilog)
    ports = [(way, name, int(top or 0) + 1) for way, top, name in PORT.findall(header) if name != "clk"]

    def each(macro: str, ways: tuple[str, ...]) -> str:
        return " ".join(f"`{macro}({name}, {width})" for way, name, width in ports if way in ways)

    return f"""{header.replace("output wire", "output reg")}
`define EACH_PORT {each("FIND", ("input", "output"))}
`define EACH_INPUT {each("PUT", ("input",))}
`define EACH_OUTPUT {each("GET", ("output",))}
`define EACH_OUTPUT_UNCHANGED {each("CHECK", ("output",))}
`include "card.svh"
endmodule
"""


def verilate(card: Path, kernels: list[Path], folder: Path, macros: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    stand_ins = folder / "stand_ins.sv"
    vendor = sorted(PROJECT.glob("vendor/*.v"))
    stand_ins.write_text("\n".join([*map(vendor_module, vendor), card_module(card)]))
    options = "--cc -O3 --prefix Vbench --top-module board_bench --x-assign unique --x-initial unique"
    options += f" --output-split 0 --output-split-cfuncs 1000 -DNANET_CARD={card.stem}"
    options += " -DNANET_FOUR_LINKS" * ("gmii_in_3_data" in header_of(card))
    options += " -DNANET_GBE" * (" gmii_in_0_data" in header_of(card))
    options += "".join(f" -D{macro}" for macro in macros)
    sources = [HERE / "board_bench.sv", stand_ins, *sorted(PROJECT.glob("rtl/*.v")), *kernels]
    places = [f"-I{HERE / 'stand_ins'}", "--Mdir", str(folder)]
    tools.run([tools.find("verilator", "verilator"), *options.split(), *places, *map(str, sources)])
    classes = re.findall(r"^\t(Vbench\w*) \\$", (folder / "Vbench_classes.mk").read_text(), re.M)
    (folder / "all.cpp").write_text("".join(f'#include "{name}.cpp"\n' for name in classes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("card", type=Path, help="the card's Verilog")
    parser.add_argument("kernels", type=Path, nargs="+", help="the other generated Verilog")
    parser.add_argument("-D", dest="macros", action="append", default=[], help="of the board's top")
    args = parser.parse_args()
    try:
        verilate(args.card, args.kernels, args.folder, args.macros)
    except SynthesisError as error:
        raise SystemExit(str(error)) from None
