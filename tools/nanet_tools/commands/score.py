"""`nanet score`: a run's rings and its trigger held against the truth."""

import argparse
import json
from pathlib import Path

from nanet.errors import tell

EXAMPLES = ("nanet score result", "nanet score result --truth truth.jsonl --json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the results of a run")
    add("truth_file", type=Path, nargs="?", metavar="TRUTH.jsonl", help="the same as --truth")
    add("--truth", type=Path, metavar="TRUTH.jsonl", help="default: the truth that the run was given")
    add("--by", choices=("time", "number"), help="how events are paired (default: by time, if possible)")
    add("--json", action="store_true", help="print the scores as JSON")


def run(args: argparse.Namespace) -> int:
    from nanet.result_folder import ResultFolder
    from nanet_tools.runs.assessing import assess

    found = assess(ResultFolder(args.folder), args.truth or args.truth_file, args.by)
    print(json.dumps(found.as_json(), indent=2) if args.json else found.as_text(), flush=True)
    for warning in found.warnings:
        tell(f"warning: {warning}")
    return 0
