"""`nanet monitor`: the counters of programs that have a card open."""

import argparse
import itertools
import json
import re
import sys
import time
from collections.abc import Iterator, Mapping

from nanet.errors import NanetError
from nanet.results.board_faults import lost_upstream
from nanet_tools.live import published, torus_state
from nanet_tools.live.published import Report
from nanet_tools.options.values import number

CLEAR_SCREEN = "\x1b[H\x1b[J"
QUIET_SECONDS = 2
CLOPS = {"raw": 0, "events": 1, "rings": 2, "optical": 0, "hydrophone": 1, "slow_control": 2}
# Losses, what shows of those before the card, and the frames to hold them against.
NOTABLE = re.compile(
    r"\.dropped\.|\.(skipped|reordered|restarts|truncated|cut_events|refused|mac\.receiver\.frames)$"
    r"|\.(timeouts|cut_short)\[\d+\]$"
    r"|^km3link.*\.(frames|code_errors|disparity_errors|losses|round_trip_changes)$"
    r"|^put\.(sent|receiver)\.(puts|bytes)$|\.damaged_frames$"
    r"|^(decoder|filter|classifier|nic)[.\[]"
)
# What a trigger does on purpose. They are listed once a line has matched, or a cut has applied.
OF_THE_TRIGGER = re.compile(r"^trigger\.|^filter_guard\.output\.(kept|rejected)$")
EXAMPLES = (
    "nanet monitor",
    "nanet monitor --once --all",
    "nanet monitor --json --interval 10",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--pid", type=int, help="only this process")
    add("--once", action="store_true", help="print one reading and end")
    add("--json", action="store_true", help="a line of JSON for each reading, with every counter")
    add("--all", action="store_true", help="list every counter that is not zero, and not only the losses")
    interval = number(0.01, 86400, "0.01 to 86400 seconds")
    add("--interval", type=interval, default=1.0, metavar="S", help="between readings (default: 1)")


def run(args: argparse.Namespace) -> int:
    who = "no program" if args.pid is None else f"no process {args.pid}"
    nothing = f"{who} is publishing a card's counters in {published.folder()}"
    try:
        while True:
            reports = [report for report in published.read_all() if args.pid in (None, report["pid"])]
            if args.once and not reports:
                raise NanetError(nothing)
            if args.json:
                print(json.dumps({"devices": reports}), flush=True)
            else:
                pages = ["\n".join(_lines(report, args.all)) for report in reports]
                start = CLEAR_SCREEN if sys.stdout.isatty() and not args.once else ""
                print(start + ("\n\n".join(pages) or nothing), flush=True)
            if args.once:
                return 0
            time.sleep(args.interval)
    except KeyboardInterrupt:
        return 0


def _lines(report: Report, every_counter: bool) -> Iterator[str]:
    state = ""
    if not report["alive"]:
        state = ": ended without closing the card; these are its last counts"
    elif report["age_s"] > QUIET_SECONDS:
        state = f": has not waited on the card for {report['age_s']:.0f} s, so these are old"
    yield f"process {report['pid']}{state}"
    if torus := report.get("torus"):
        up = " ".join(itertools.compress(torus_state.PORTS, torus["up"])) or "none"
        yield f"  node {torus_state.place(torus)}; ports up: {up}"

    name_width = max([7, *map(len, report["streams"])])
    row = (f"  {{:<{name_width}}}" + "{:>15}{:>11}{:>11}{:>11}{:>13}{:>11}{:>12}{:>6}").format
    yield row(
        "stream", "records", "records/s", "bytes/s", "buffers/s", "dropped", "dropped/s", "free", "held"
    )
    for name, stream in report["streams"].items():
        rates = (_rate(stream[key]) for key in ("records", "bytes", "completions"))
        lost = _dropped(report, name) or stream["dropped"]
        dropped = f"{lost['total']:,}", _rate(lost)
        free = f"{stream['free']}/{stream['buffers']}"
        line = row(name, f"{stream['records']['total']:,}", *rates, *dropped, free, stream["held"])
        yield line + ("  DMA faults" if stream["faults"] else "")

    totals = {name: count["total"] for name, count in report["counters"].items()}
    cuts = _trigger_cuts(totals)
    shown = {
        name: count
        for name, count in report["counters"].items()
        if count["total"]
        and (every_counter or NOTABLE.search(name) or (cuts and OF_THE_TRIGGER.search(name)))
    }
    width = max(map(len, shown), default=0)
    for name, count in shown.items():
        yield f"  {name:<{width}}{count['total']:>17,}{_rate(count):>11}/s"
    if lost := lost_upstream(totals):
        yield f"  {'packets lost upstream':<{width}}{lost:>17,}"


def _trigger_cuts(totals: Mapping[str, int]) -> bool:
    """`events` and `accepted` are read one after the other, so their difference would not tell."""
    every_event = ("trigger.events", "trigger.accepted", "filter_guard.output.kept")
    return any(
        total and OF_THE_TRIGGER.search(name) for name, total in totals.items() if name not in every_event
    )


def _dropped(report: Report, stream: str) -> Report | None:
    """By the card's own counters: a stream with no free buffer sends no completion to tell of its drops."""
    prefix = f"tcl.clop[{CLOPS[stream]}].dropped." if stream in CLOPS else ()
    counts = [count for name, count in report["counters"].items() if name.startswith(prefix)]
    if not counts:
        return None
    rates = [count["rate"] for count in counts]
    return {"total": sum(count["total"] for count in counts), "rate": None if None in rates else sum(rates)}


def _rate(count: Report) -> str:
    rate = count["rate"]
    if rate is None:
        return "-"
    for prefix, unit in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if rate >= unit:
            return f"{rate / unit:.2f} {prefix}"
    return f"{rate:.1f}"
