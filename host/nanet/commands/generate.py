"""`nanet generate`: events to a capture."""

import argparse
import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from nanet import geometry
from nanet.commands import burst_options
from nanet.errors import NanetError, tell
from nanet.events import Event, read_events
from nanet.files import refuse_overlap, whole_file
from nanet.units import FINE_PER_CLOCK, MAX_LINKS, TIMESTAMPS

DEFAULT_EVENTS = 1000


def natural(text: str) -> int:
    if not (text.isascii() and text.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "out",
        type=Path,
        nargs="+",
        metavar="OUT.pcap",
        help="the capture to write; or one a link, up to four",
    )
    add("--events", type=natural, metavar="N", help=f"default: {DEFAULT_EVENTS}, or all those of --from")
    add("--rate-mhz", type=float, default=1.0, metavar="R", help="mean rate of events (default: 1)")
    add("--seed", type=natural, default=0, metavar="S", help="for the events and their times (default: 0)")
    add(
        "--from",
        type=Path,
        dest="source",
        metavar="EVENTS",
        help="take the hits from a .jsonl or .m2egp file",
    )
    add("--truth", type=Path, metavar="TRUTH.jsonl", help="also write each event's hits and true rings")
    add("--geometry", type=Path, metavar="MAP.csv", help="the tubes' positions (default: built in)")
    burst_options.add_toy_arguments(parser)
    burst_options.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from nanet import addresses, capture, registers
    from nanet_sim import imperfections, packer, toy

    window = registers.default("event_merger.window")
    burst_options.check_rates(args, int(packer.max_rate_mhz(window)))
    detector, light = burst_options.detector(args), burst_options.light(args)
    if len(args.out) > MAX_LINKS:
        raise NanetError(f"{len(args.out)} captures need as many links, and the card has {MAX_LINKS}")
    refuse_overlap([args.source, args.geometry], [*args.out, args.truth])
    tubes = geometry.load(args.geometry, registers.coordinate_limit_mm())
    for_events, for_times, for_detector = np.random.default_rng(args.seed).spawn(3)
    events = read_events(args.source) if args.source else toy.events(tubes, for_events, light)
    wanted = DEFAULT_EVENTS if args.events is None and not args.source else args.events
    spacing = 0 if args.pile_up else window
    if args.spikes:
        times = imperfections.spiky_times(args.rate_mhz, args.spikes, spacing, for_times)
    else:
        times = packer.poisson_times(args.rate_mhz, spacing, for_times)
    count = 0

    def timed(events: Iterable[Event], truth: TextIO | None) -> Iterator[packer.TimedHits]:
        nonlocal count
        numbers = itertools.count() if wanted is None else range(wanted)
        for number, event, time in zip(numbers, events, times, strict=False):
            if truth:
                truth.write(truth_line(number, event, time))
            count += 1
            yield packer.TimedHits(time, event.hits)

    with ExitStack() as files:
        paths = [files.enter_context(whole_file(out)) for out in args.out]
        truth = None
        if args.truth:
            path = files.enter_context(whole_file(args.truth))
            truth = files.enter_context(path.open("w", encoding="ascii", newline=""))
        writers = [capture.Writer(files.enter_context(path.open("wb"))) for path in paths]
        seen = imperfections.as_seen(timed(events, truth), detector, for_detector)
        for link, frame in packer.frames_by_link(seen, addresses.choose(len(writers))):
            writers[link].add(frame)
        if count == 0 and wanted != 0:
            raise NanetError(f"{args.source} holds no events")
    if wanted is not None and count < wanted:
        tell(f"warning: {args.source} holds only {count} of the {wanted} events asked for")
    frames, names = sum(writer.frames for writer in writers), ", ".join(map(str, args.out))
    tell(f"wrote {count} events at {args.rate_mhz:g} MHz, in {frames} frames, to {names}")
    return 0


def truth_line(number: int, event: Event, time: int) -> str:
    """An event whose rings are unknown is written with none."""
    clock, fine = divmod(time, FINE_PER_CLOCK)
    record = {"event": number, "timestamp": clock % TIMESTAMPS, "fine": fine, "hits": event.hits}
    return json.dumps(record | {"rings": event.rings or []}, separators=(",", ":")) + "\n"
