"""`nanet plot`: a result's pictures."""

import argparse
import json
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from nanet.errors import tell
from nanet.results.picture_names import ALL_PLOTS, FORMATS
from nanet_tools.options.values import some_of
from nanet_tools.plots.tally import PICKS

MAX_EVENTS = 100
EXAMPLES = (
    "nanet plot result",
    "nanet plot result --events 7,20-22",
    "nanet plot result --only events --pick missed",
    "nanet plot result --only radius,funnel --format pdf --out talk",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the results of nanet run, tap or capture")
    add("--out", type=Path, metavar="DIR", help="the folder for the pictures (default: the result's)")
    add(
        "--only",
        type=partial(some_of, ALL_PLOTS),
        action="extend",
        metavar="PLOTS",
        help=f"some of {', '.join(ALL_PLOTS)} (default: those that suit the detector, or none with --events)",
    )
    add(
        "--events",
        "--event",
        type=_event_numbers,
        action="extend",
        default=[],
        metavar="7,20-22",
        help="draw these events, each in a picture of its own",
    )
    add("--pick", choices=PICKS, default="first", help="which events the displays show (default: first)")
    add(
        "--format",
        type=partial(some_of, FORMATS),
        default=["png"],
        metavar=",".join(FORMATS),
        help="one or more (default: png)",
    )
    add("--truth", type=Path, metavar="TRUTH.jsonl", help="the true rings (default: the result's own)")
    add(
        "--geometry", type=Path, metavar="MAP.csv", help="the channels' positions (default: the result's own)"
    )
    add("--json", action="store_true", help="print what was drawn and left out as JSON")


def _event_numbers(text: str) -> list[int]:
    numbers: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"\s*([0-9]{1,18})\s*(?:-\s*([0-9]{1,18})\s*)?", part)
        if not (span := found and range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise argparse.ArgumentTypeError(f"expected event numbers such as 7,20-22, not {part!r}")
        if len(numbers) + len(span) > MAX_EVENTS:
            raise argparse.ArgumentTypeError(f"a list has at most {MAX_EVENTS} events")
        numbers += span
    return numbers


def run(args: argparse.Namespace) -> int:
    from nanet_tools.plots.drawing import Request, draw  # --help need not wait for matplotlib

    # A result records the map that its rings were fitted on, so a settings file's yields to it.
    usual = "geometry" in args.from_file
    request = Request(
        out=args.out,
        plots=args.only or (() if args.events else None),
        events=args.events,
        pick=args.pick,
        formats=args.format,
        truth=args.truth,
        geometry=None if usual else args.geometry,
        usual_geometry=args.geometry,
    )
    drawn = draw(args.folder, request)
    if args.json:
        print(json.dumps(drawn._asdict(), indent=2, default=str), flush=True)
    elif drawn.pictures:
        print(*drawn.pictures, sep="\n", flush=True)

    by_reason = defaultdict(list)
    for plot, reason in drawn.left_out.items():
        by_reason[reason].append(plot)
    for reason, plots in by_reason.items():
        tell(f"left out {', '.join(plots)}: {reason}")
    for warning in drawn.warnings:
        tell(f"warning: {warning}")
    return 0 if drawn.pictures else 1
