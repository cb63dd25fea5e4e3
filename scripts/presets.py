"""Totals the size of each preset of the DE5-Net, for `make report`. Fails if one is too large."""

import argparse
import re
import runpy
import sys
from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import astuple, replace
from pathlib import Path

from report import AREA_COLUMNS, PAGE, recorded_rows, write_table, write_verilog

from hls2rtl import tools
from hls2rtl.errors import SynthesisError
from hls2rtl.estimates.fpga import Area, Design, emptied, instances

BOARD = Path(__file__).parent.parent / "integration" / "de5net"
COLUMNS = ["Preset", *AREA_COLUMNS, "Logic", "RAM", "DSP"]
BOARD_TOP = "de5net_top"
CAGES = 4
CARD = "card"  # every card is renamed, so that they share the figures of their common blocks

# The 5SGXEA7.
ALUTS, M20KS, MULTIPLIERS = 469_440, 2_560, 512
MOST_LOGIC, MOST_RAM, MOST_DSP = 0.75, 0.75, 1.0


def total(areas: Iterable[Area]) -> Area:
    return Area(*map(sum, zip(*map(astuple, areas), strict=True)))


def shares(area: Area) -> tuple[float, float, float]:
    """Of logic, RAM and DSP. An MLAB slice displaces an ALUT."""
    return (area.aluts + area.lut_rams) / ALUTS, area.block_rams / M20KS, area.multipliers / MULTIPLIERS


def fits(area: Area) -> bool:
    logic, ram, dsp = shares(area)
    return logic < MOST_LOGIC and ram < MOST_RAM and dsp <= MOST_DSP


def card_area(path: Path, cache: Path, pool: Executor) -> Area:
    """The sum of its blocks and their wiring, so that an edit costs one block's synthesis."""
    verilog = re.sub(rf"\b{path.stem}(?=\b|_)", CARD, path.read_text())
    wiring = re.search(rf"^module {CARD}_Top .*?^endmodule", verilog, re.M | re.S)
    assert wiring, f"{path} is not a card"
    blocks = instances(wiring[0])
    designs = {block: Design(verilog, block, cache) for block in blocks}
    designs[CARD] = Design(emptied(verilog, set(blocks)), CARD, cache)
    areas = dict(zip(designs, pool.map(Design.area, designs.values()), strict=True))
    return total(areas[part] for part in [CARD, *blocks])


def board_text(others: list[Path], sources: list[Path], macros: list[str]) -> str:
    """All that is round the card, but for the vendor's IP."""
    board = tools.run(["verilator", "-E", "-P", *(f"-D{macro}" for macro in macros), *map(str, sources)])
    return "\n".join([board, *(path.read_text() for path in others)])


def logic_area(card: Path, board: str, cache: Path, jobs: int) -> Area:
    around = Design(f"{board}\n{emptied(card.read_text(), [card.stem])}", BOARD_TOP, cache)
    with ThreadPoolExecutor(jobs) as pool:
        return total([card_area(card, cache, pool), around.area()])


def with_rams(area: Area, card: Path, board: str, cache: Path) -> Area:
    """The board's own FIFOs, which cross between clocks, ask for MLABs."""
    slices, m20ks = Design(f"{board}\n{card.read_text()}", BOARD_TOP, cache).rams()
    crossing = sum(
        int(width) * (CAGES if name == "gbe_link" else 1)
        for name, body in re.findall(r"^\s*module (\w+)(.*?)endmodule", board, re.M | re.S)
        for width in re.findall(r"\bcrossing_fifo #\(\.WIDTH\((\d+)\)", body)
    )
    return replace(area, lut_rams=slices + crossing, block_rams=m20ks)


def recorded_area(preset: str) -> Area:
    cells = recorded_rows(COLUMNS)[preset][1 : 1 + len(AREA_COLUMNS)]
    return Area(*(int(cell.replace(",", "")) for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="CMake's build folder")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--ram-only", action="store_true", help="keep the other figures, and run no Yosys")
    args = parser.parse_args()
    cache, rows, too_large = args.build.parent / "report", [], []
    presets = runpy.run_path(str(BOARD / "project.py"))["PRESETS"]
    # Gen3 adds the same to each preset, so the largest stands for all.
    presets["full PCIE=gen3"] = replace(presets["full"], pcie="gen3")
    for name, preset in presets.items():
        write_verilog(args.build, preset.modules, args.jobs)
        card, *others = (args.build / "rtl" / module / f"{module}.v" for module in preset.modules)
        board = board_text(others, [*preset.sources("rtl"), *preset.sources("vendor")], preset.macros)
        logic = recorded_area(name) if args.ram_only else logic_area(card, board, cache, args.jobs)
        area = with_rams(logic, card, board, cache)
        percents = (f"{100 * share:.0f} %" for share in shares(area))
        rows.append([f"`{name}`", *(f"{count:,}" for count in astuple(area)), *percents])
        print(" | ".join(rows[-1]), flush=True)
        too_large += [name] * (not fits(area))
    write_table(COLUMNS, rows)
    print(f"Updated {PAGE}.")
    if too_large:
        sys.exit(f"report: {', '.join(too_large)} would leave the FPGA too little room to route")


if __name__ == "__main__":
    try:
        main()
    except SynthesisError as error:
        sys.exit(f"report: {error}")
