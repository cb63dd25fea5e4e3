"""`nanet geometry`: a map of the tubes, from NA62's own configuration file."""

import argparse
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from nanet.errors import tell
from nanet.files.inputs import STANDARD_STREAM
from nanet.files.overwriting import OutputKind, begins_with, check_outputs
from nanet.files.whole import whole_file
from nanet.formats.rich_conf import BEST_OFFSETS_MM, RichConf, Tube
from nanet.geometry import Position

HEADER = ",".join(Tube._fields)
MAP = OutputKind("a map that `nanet geometry` wrote", begins_with(f"{HEADER}\n".encode()))
EXAMPLES = (
    "nanet geometry RICH.2017.conf --out na62.csv",
    "nanet geometry RICH.2017.conf --out nominal.csv --offsets-mm file",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("conf", type=Path, metavar="RICH.conf", help="from the repository NA62/na62-trigger-algorithms")
    add("--out", type=Path, required=True, metavar="MAP.csv", help="the map, or - for standard output")
    add(
        "--offsets-mm",
        type=_offsets,
        default=BEST_OFFSETS_MM,
        metavar="X,Y,X,Y",
        help="taken off the Jura and the Saleve spot's positions; `file` for the file's JuraRotation and "
        f"SaleveRotation (default: {_spelt(BEST_OFFSETS_MM)}, which fit the real events best)",
    )
    add("--json", action="store_true", help="print what was written, as JSON")


def run(args: argparse.Namespace) -> int:
    check_outputs([(args.out, MAP)], [args.conf], prints=args.json)
    conf = RichConf(args.conf)
    offsets = args.offsets_mm or conf.offsets_mm()
    tubes = conf.tubes(offsets)
    text = "".join(f"{row}\n" for row in (HEADER, *(",".join(map(str, tube)) for tube in tubes)))
    if args.out == STANDARD_STREAM:
        print(text, end="", flush=True)
    else:
        with whole_file(args.out, MAP) as path:
            path.write_text(text, encoding="ascii", newline="")
    warnings = list(_shared_positions(tubes))
    for warning in warnings:
        tell(f"warning: {warning}")
    if args.json:
        report = {"map": str(args.out), "tubes": len(tubes), "offsets_mm": offsets, "warnings": warnings}
        print(json.dumps(report, indent=2))
    else:
        name = "standard output" if args.out == STANDARD_STREAM else args.out
        tell(f"wrote {len(tubes)} tubes, with offsets of {_spelt(offsets)} mm, to {name}")
    return 0


def _shared_positions(tubes: Sequence[Tube]) -> Iterator[str]:
    channels = defaultdict(list)
    for tube in tubes:
        channels[tube.position_id].append(str(tube.channel))
    for position_id, sharing in channels.items():
        if len(sharing) > 1:
            yield f"the file gives channels {' and '.join(sharing)} the same tube, {position_id}"


def _offsets(text: str) -> Sequence[Position]:
    """An empty list stands for the file's."""
    if text.lower() == "file":
        return ()
    with suppress(ValueError):
        jura_x, jura_y, saleve_x, saleve_y = values = tuple(map(float, text.split(",")))
        if all(map(math.isfinite, values)):
            return (jura_x, jura_y), (saleve_x, saleve_y)
    raise argparse.ArgumentTypeError(f"expected four numbers, such as 127,0,177,0, or file; not {text!r}")


def _spelt(offsets: Sequence[Position]) -> str:
    return ",".join(f"{mm:g}" for pair in offsets for mm in pair)
