"""`nanet scan`: one setting over a range, and the trigger's curves."""

import argparse
import json
import os
from functools import partial
from pathlib import Path
from typing import Any

from nanet.errors import NanetError, tell
from nanet.results.picture_names import FORMATS
from nanet.settings.setting_keys import KEYS, PRIMITIVES, TRIGGER
from nanet_tools.options.values import option_type, some_of, whole
from nanet_tools.scans import sweep
from nanet_tools.scans.workers import MOST_JOBS

EXAMPLES = (
    "nanet scan result --vary electron_min_mm=170:195 --out roc",
    "nanet scan result --vary menu.electron.min_radius_mm=170:195:0.5 --species e --out roc",
    "nanet scan burst.pcap --truth truth.jsonl --min-rings 1 --vary min_hits=4,5,6,8 --out hits",
    "nanet scan result1 result2 result3 --vary filter.min_hits=0:30 --out filter --cluster tcp://127.0.0.1:8786",
)
# These change nothing that a scan counts.
WITHOUT_FLAG = ("select", "sample", "also", *PRIMITIVES)


class Keyword(argparse.Action):
    """Keeps a setting's text. Only a result's own settings can say what it may be."""

    def __call__(self, _: Any, namespace: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        keywords = dict(namespace.keywords)
        if self.const == "registers":
            name, _, spelt = value.partition("=")
            value = {**keywords.get("registers", {}), name.strip(): spelt}
        elif self.nargs == 0:
            value = not str(flag).startswith("--no-")
        namespace.keywords = keywords | {self.const: value}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "bursts",
        type=Path,
        nargs="+",
        metavar="BURST",
        help="a result's folder or a capture; several are added up",
    )
    add(
        "--vary",
        type=option_type(sweep.parse),
        required=True,
        action="append",
        metavar="KEY=START:STOP[:STEP]",
        help="or KEY=A,B,C; a key of the settings file, a line's as in menu.NAME.min_hits, or a register",
    )
    add(
        "--out", type=Path, metavar="DIR", help="the folder for the tables and pictures (default: only print)"
    )
    add(
        "--truth",
        type=Path,
        nargs="+",
        action="extend",
        metavar="TRUTH.jsonl",
        help="one for each burst (default: a result's own); without any, a scan gives rates alone",
    )
    add("--line", metavar="NAME", help="of the menu (default: the one that is varied, or the whole trigger)")
    add("--species", metavar="NAME", help="the signal, or any (default: that which the line selects best)")
    add(
        "--format",
        type=partial(some_of, FORMATS),
        default=["png"],
        metavar=",".join(FORMATS),
        help="default: png",
    )
    add("--simulate", action="store_true", help="simulate each point, even if the rings do not change")
    add(
        "--jobs",
        type=whole(1, MOST_JOBS),
        metavar="N",
        help="processes on this machine (default: one a core)",
    )
    add("--cluster", metavar="ADDRESS", help="a Dask scheduler, whose workers take the place of those")
    add("--json", action="store_true", help="print the points as JSON")

    parser.set_defaults(keywords={})
    group = parser.add_argument_group(
        "settings, as for `nanet run`",
        "Each overrides a result's own. A menu in --settings replaces its whole menu.",
    )
    keyword = partial(group.add_argument, action=Keyword, dest="keywords")
    for name in sorted(KEYS, key=lambda name: name not in TRIGGER):
        key, flag = KEYS[name], name.replace("_", "-")
        if name in WITHOUT_FLAG:
            continue
        if key.parse:
            keyword(f"--{flag}", const=name, metavar=key.metavar or name.upper(), help=key.purpose)
        else:
            keyword(f"--{flag}", f"--no-{flag}", const=name, nargs=0, help=key.purpose)
    keyword("--set", const="registers", metavar="NAME=VALUE", help="any other register; may be repeated")


def run(args: argparse.Namespace) -> int:
    from nanet_tools.runs.choices import Choices
    from nanet_tools.scans import output
    from nanet_tools.scans.bursts import Burst
    from nanet_tools.scans.scanning import Request, scan

    if len(args.vary) > 1:
        raise NanetError("a scan varies one setting, so give --vary once")
    truths = args.truth or [None] * len(args.bursts)
    if len(truths) != len(args.bursts):
        raise NanetError(f"{len(args.bursts)} burst(s) need as many truths, and --truth names {len(truths)}")
    # A result has already been made with the usual settings, and perhaps with flags over them.
    is_usual = args.settings == Path(os.environ.get("NANET_SETTINGS", ""))
    bursts = [
        Burst.at(
            [path], truth, Choices.here(None if is_usual and path.is_dir() else args.settings, args.keywords)
        )
        for path, truth in zip(args.bursts, truths, strict=True)
    ]
    (key, values), where = args.vary[0], (args.jobs, args.cluster)
    request = Request(key, values, args.line, args.species, args.simulate, *where, args.out, args.format)
    found, files = scan(bursts, request)
    if args.json:
        print(json.dumps(output.as_json(found) | {"files": list(map(str, files))}, indent=2), flush=True)
    else:
        print(output.as_text(found), *[""] * bool(files), *files, sep="\n", flush=True)
    for warning in found.warnings:
        tell(f"warning: {warning}")
    return 0
