"""`nanet compare`: the differences between two runs, or a run and a file of events."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from nanet.errors import NanetError, tell
from nanet.results.summary import aligned
from nanet_tools.options.values import number, whole

EXAMPLES = (
    "nanet compare c rtl",
    "nanet compare result theirs.m2egp --limit 100",
    "nanet compare result theirs.m2egp --unit-ns 1 --align",
    "nanet compare result theirs.m2egp --by order --json",
)
SAME, DIFFERENT, TROUBLE = range(3)  # as for cmp
LABELS = {
    "only_a": "only in A",
    "only_b": "only in B",
    "time": "other time",
    "hits": "other hits",
    "values": "other values",
    "flags": "other flags",
    "rings": "other rings",
    "ids": "other ids",
    "scores": "other scores",
}
MOST = 1e12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", type=Path, metavar="A", help="a result folder, a .m2egp file, or events as JSON lines")
    add("b", type=Path, metavar="B", help="the same")
    add("--by", choices=("time", "order"), default="time", help="how events are paired (default: time)")
    size, signed, unit = (number(low, MOST) for low in (0, -MOST, 1e-6))
    add("--tolerance-ns", type=size, metavar="NS", help="times this close are equal (default: 0)")
    add("--unit-ns", type=unit, metavar="NS", help="of the file's timestamps (default: a clock)")
    add("--offset-ns", type=signed, default=0.0, metavar="NS", help="add this to B's times")
    add("--align", action="store_true", help="take the two first events to be at the same time")
    add("--ordered-hits", action="store_true", help="compare hits as lists, and not as sets")
    add("--ring-mm", type=size, default=0.0, metavar="MM", help="rings this close are equal (default: 0)")
    count = whole(0, 2**63)
    add("--limit", type=count, default=20, metavar="N", help="differences to list; 0 for all (default: 20)")
    add("--json", action="store_true", help="print the counts and the differences as JSON")


def run(args: argparse.Namespace) -> int:
    try:
        return _compare(args)
    except NanetError as error:
        tell(str(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        tell(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
    return TROUBLE


def _compare(args: argparse.Namespace) -> int:
    from nanet.progress import progress
    from nanet_tools.analysis.comparing import Comparison, Rules

    rules = Rules(*(getattr(args, name) for name in Rules._fields))
    listed: list[Any] = []
    with progress("comparing", None, " events") as advance:
        comparison = Comparison(args.a, args.b, rules, advance, args.shape)
        for count, difference in enumerate(comparison, 1):
            if args.limit and count > args.limit:
                continue
            if args.json:
                listed.append(difference.as_dict())
            else:
                print("\r\033[K" * (sys.stdout.isatty() and sys.stderr.isatty()) + str(difference))
    summary = comparison.summary()
    if args.json:
        print(json.dumps(summary | {"differences": listed}, indent=2))
    else:
        if args.limit and (unlisted := comparison.counts.total() - args.limit) > 0:
            print(f"and {unlisted} more; --limit 0 lists all")
        print(_table(summary), flush=True)
    for note in comparison.notes:
        tell(f"note: {note}")
    return SAME if summary["same"] else DIFFERENT


def _table(summary: dict[str, Any]) -> str:
    rows = [
        ("events", f"{summary['events_a']} in A, {summary['events_b']} in B"),
        ("paired", f"{summary['paired']}, by {summary['by']}"),
        ("equal", f"{summary['equal']}, in {', '.join(summary['compared'])}"),
        *((LABELS[kind], count) for kind, count in summary["counts"].items() if count),
        ("result", "the same" if summary["same"] else "different"),
    ]
    return aligned(rows)
