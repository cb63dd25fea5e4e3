"""`nanet dump`: the packets of a capture, or the events of a raw M2EGP file, a line each."""

import argparse
import itertools
import json
import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from nanet import m2egp
from nanet.capture import Capture
from nanet.errors import tell
from nanet.files.inputs import GZIP_ERRORS, Input, kind_of
from nanet.packets.capture_records import MAGICS
from nanet.progress import progress
from nanet.shape import Shape
from nanet_tools.dissect import selection, text
from nanet_tools.dissect.records import Dissector, Record, file_records
from nanet_tools.options import port_options
from nanet_tools.options.settings_options import add_flags

EXAMPLES = (
    "nanet dump burst.pcap --limit 20",
    "nanet dump burst.pcap -v --board 2 --skip-empty",
    "nanet dump burst.pcap --malformed",
    "nanet dump burst.pcap --summary",
    "nanet dump strips.pcapng -v --fec 2 --limit 1",
    "nanet dump result/tx.pcap --only mtp --json",
    "nanet dump result/events.m2egp -v",
)
UNKNOWN_MAC = bytes(6)  # the destination, which a Linux cooked capture has lost


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        type=Path,
        metavar="FILE",
        help="pcap, pcapng or raw M2EGP, gzipped or not; `-` is standard input",
    )
    add(
        "-v",
        "--verbose",
        action="store_true",
        help="list fragments, hits and primitives; show the rest in hex",
    )
    add("--summary", action="store_true", help="print only the totals")
    add("--json", action="store_true", help="print all of each packet as a JSON object, one a line")
    add_flags(parser, ["ignore_checksums"])
    port_options.add_arguments(parser)
    selection.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    ports = port_options.chosen(args)
    deep = ((args.verbose or args.json) and not args.summary) or selection.looks_inside(args)
    with Input(args.file) as file:
        if _is_m2egp(file):
            totals, warnings = _dump(file, _events(file, ports.shape), args), []
        else:
            capture = Capture(file, UNKNOWN_MAC)
            dissector = Dissector(ports, not args.ignore_checksums, deep, port_options.menu_lines(args))
            records = (dissector.record(capture.records, *frame) for frame in capture.in_file_order())
            totals = _dump(file, records, args)
            warnings = capture.warnings()
    if args.summary:
        print(json.dumps(totals.as_dict()) if args.json else totals.table())
    elif totals.malformed:
        warnings.append(f"malformed: {text.listed(totals.malformed)}")
    sys.stdout.flush()
    for warning in warnings:
        tell(f"warning: {warning}")
    return 0


def _dump(file: Input, records: Iterator[Record], args: argparse.Namespace) -> text.Totals:
    totals = text.Totals()
    if (first := next(records, None)) is None:
        return totals
    origin_ns = first.get("time_ns", 0)
    live = file.size is None
    with closing(_watched(itertools.chain([first], records), file, args.summary)) as watched:
        for record in selection.select(watched, args):
            totals.add(record)
            if args.summary:
                continue
            shown = json.dumps(record) if args.json else text.line(record, origin_ns)
            if args.verbose and not args.json:
                shown = "\n".join([shown, *text.details(record)])
            print(shown, flush=live)
    return totals


def _watched(records: Iterator[Record], file: Input, bar: bool) -> Generator[Record, None, None]:
    """A bar would run through printed lines, which show progress themselves."""
    if not bar:
        yield from records
        return
    with progress("reading", file.size, "B") as advance:
        done = 0
        for record in records:
            if file.bytes_read > done:
                advance(file.bytes_read - done)
                done = file.bytes_read
            yield record


def _is_m2egp(file: Input) -> bool:
    """By its first marker, where no capture has such bytes; or by its name, if it is empty or damaged."""
    start = file.peek()
    return m2egp.is_header(start) or (kind_of(file.path) == ".m2egp" and start[:4] not in MAGICS)


def _events(file: Input, shape: Shape) -> Iterator[Record]:
    try:
        yield from file_records(file.stream, shape)
    except GZIP_ERRORS as error:
        raise file.unreadable(error) from error
