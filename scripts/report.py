"""Size, clock and latency of each built block, for `make report` and `make check`."""

import argparse
import itertools
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

from hls2rtl import tools
from hls2rtl.errors import SynthesisError
from hls2rtl.estimates.fpga import Area, Clock, Design

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "resources.md"
RAM_COLUMNS = ["MLAB slices", "M20K"]
AREA_COLUMNS = ["ALUTs", "Registers", *RAM_COLUMNS, "Multipliers"]
COLUMNS = ["Top", *AREA_COLUMNS, "ECP5 MHz", "Seeds", "Latency in clocks"]
MOST_SEEDS = 3
# Roughly what the largest ECP5 holds with room to route. A larger block is routed a kernel at a time.
ECP5_ALUTS, ECP5_M20KS, ECP5_MULTIPLIERS = 30_000, 150, 150
# The register file's thousands of inputs would each get a register, and the router would not finish.
# The pcie block is routed whole as part of host_link, and a sixth of torus_node as apelink.
ROUTED_BY_KERNEL = {"register_file", "pcie", "pcie_gen3", "torus_node"}
# So near their target that one seed says nothing. If one is routed at all, it gets every seed.
ROUTED_WITH_EVERY_SEED = {"pcie", "pcie_gen3", "host_link", "host_link_gen3"}


@dataclass
class Top:
    """A struct that has a co-simulation bench."""

    block: str
    name: str
    bench: Path
    build: Path

    @property
    def verilog(self) -> str:
        return (self.build / "rtl" / self.name / f"{self.name}.v").read_text()

    def design(self, module: str | None = None) -> Design:
        return Design(self.verilog, module or self.name, self.build.parent / "report")

    def kernels(self) -> list[tuple[str, str, str]]:
        """Each kernel's name, stages and module."""
        return re.findall(
            r"^// (.*): (\d+ stages?), one call a clock\.\nmodule (\w+)", self.verilog, re.MULTILINE
        )

    def latencies(self) -> str:
        measured = re.findall(r"^latency: (\d+) (.*)$", tools.run([str(self.bench)]), re.MULTILINE)
        worst = {what: max(int(clocks) for clocks, same in measured if same == what) for _, what in measured}
        return "; ".join(f"{clocks} {what}" for what, clocks in worst.items())


def read_tops(build: Path, block: str | None) -> list[Top]:
    rows = (line.split(" ", 2) for line in (build / "tops.txt").read_text().splitlines())
    return [Top(folder, name, Path(bench), build) for folder, name, bench in rows if block in (None, folder)]


def median_clock(design: Design, seeds: int) -> tuple[Clock, int] | None:
    """Seeds that an earlier run has routed count too."""
    wanted = (seed for seed in range(1, MOST_SEEDS + 1) if seed <= seeds or design.is_routed(seed))
    clocks = sorted(map(design.clock, wanted), key=lambda clock: clock.mhz)
    return (clocks[(len(clocks) - 1) // 2], len(clocks)) if clocks else None


def fits_ecp5(area: Area) -> bool:
    return area.aluts <= ECP5_ALUTS and area.block_rams <= ECP5_M20KS and area.multipliers <= ECP5_MULTIPLIERS


def clock_cells(top: Top, parts: dict[str, str], seeds: int) -> list[str]:
    """The slowest part's clock and its number of seeds. Every part's critical path goes to a file."""
    clocks = {
        name: found for name, module in parts.items() if (found := median_clock(top.design(module), seeds))
    }
    if not clocks:
        return ["not routed", "0"]
    paths = ("\n  ".join([f"{name}: {c.mhz:.0f} MHz", *c.critical_path]) for name, (c, _) in clocks.items())
    tools.write_whole(top.build.parent / "report" / f"{top.name}_paths.txt", "\n".join(paths) + "\n")
    slowest = min(clocks, key=lambda name: clocks[name][0].mhz)
    clock, routed = clocks[slowest]
    which = f" (`{slowest.split('<')[0]}`, of {len(clocks)} routed in {len(parts)})" if len(parts) > 1 else ""
    return [f"{int(clock.mhz)}{which}", str(routed)]


def measure(top: Top, seeds: int) -> list[str]:
    if seeds and top.name in ROUTED_WITH_EVERY_SEED:
        seeds = MOST_SEEDS
    area = top.design().area()
    whole = fits_ecp5(area) and top.name not in ROUTED_BY_KERNEL
    parts = {top.name: top.name} if whole else {name: module for name, _, module in top.kernels()}
    sizes = (f"{count:,}" for count in astuple(area))
    row = [f"`{top.name}`", *sizes, *clock_cells(top, parts, seeds), top.latencies()]
    print(" | ".join(row), flush=True)
    return row


def recorded_rows(columns: list[str]) -> dict[str, list[str]]:
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in PAGE.read_text().splitlines())
    following = itertools.dropwhile(lambda row: row != columns, rows)
    return {row[0].strip("`"): row for row in list(itertools.takewhile(bool, following))[2:]}


def write_table(columns: list[str], rows: list[list[str]]) -> None:
    """Replaces the rows of the page's table that has these columns."""
    header, *body = (f"| {' | '.join(row)} |\n" for row in [columns, *rows])
    table = re.compile(rf"({re.escape(header)}\|.*\n)(\|.*\n)*")
    tools.write_whole(PAGE, table.sub(lambda found: "".join([found[1], *body]), PAGE.read_text()))


def report(build: Path, block: str | None, seeds: int, jobs: int) -> None:
    tops = read_tops(build, block)
    with ThreadPoolExecutor(jobs) as pool:
        measured = dict(
            zip((top.name for top in tops), pool.map(lambda top: measure(top, seeds), tops), strict=True)
        )
    rows = recorded_rows(COLUMNS) | measured
    write_table(COLUMNS, [rows[top.name] for top in read_tops(build, None) if top.name in rows])
    print(f"Updated {PAGE}. The critical paths are in {build.parent / 'report'}.")


def write_verilog(build: Path, modules: list[str], jobs: int) -> None:
    targets = [f"verilog_{module}" for module in modules]
    tools.run(["cmake", "--build", str(build), "-j", str(jobs), "--target", *targets])


def recount_rams(build: Path, block: str | None, jobs: int) -> None:
    rows = recorded_rows(COLUMNS)
    tops = [top for top in read_tops(build, block) if top.name in rows]
    write_verilog(build, [top.name for top in tops], jobs)
    for top in tops:
        for column, count in zip(RAM_COLUMNS, top.design().rams(), strict=True):
            rows[top.name][COLUMNS.index(column)] = f"{count:,}"
    write_table(COLUMNS, list(rows.values()))
    print(f"Updated {PAGE}.")


def check(build: Path, block: str | None) -> None:
    recorded = recorded_rows(COLUMNS)
    for top in read_tops(build, block):
        print(f"\n{top.name}")
        for name, stages, _ in top.kernels():
            print(f"  {name}: II = 1, {stages}")
        before = recorded.get(top.name)
        for i, (column, count) in enumerate(zip(AREA_COLUMNS, astuple(top.design().area()), strict=True)):
            change = (
                f"{count - int(before[i + 1].replace(',', '')):+,} since {PAGE.name}" if before else "new"
            )
            print(f"  {column:12} {count:7,}  ({change})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["report", "check", "ram"])
    parser.add_argument("build", type=Path, help="CMake's build folder")
    parser.add_argument("--block")
    parser.add_argument("--seeds", type=int, choices=range(MOST_SEEDS + 1), default=MOST_SEEDS)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    try:
        if args.action == "report":
            report(args.build, args.block, args.seeds, args.jobs)
        elif args.action == "ram":
            recount_rams(args.build, args.block, args.jobs)
        else:
            check(args.build, args.block)
    except SynthesisError as error:
        sys.exit(f"report: {error}")


if __name__ == "__main__":
    main()
