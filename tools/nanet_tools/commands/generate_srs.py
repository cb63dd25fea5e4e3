"""`nanet generate --format srs`: the toy strip detector's events to a capture."""

import argparse
import itertools
import json
import random
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

import numpy as np

from nanet import capture
from nanet.errors import tell
from nanet.files.inputs import STANDARD_STREAM
from nanet.files.overwriting import Output
from nanet.packets import srs
from nanet.progress import progress
from nanet.settings.card_setup import Setup
from nanet.units import TIMESTAMPS
from nanet_sim.traffic import fecs, strips
from nanet_sim.traffic.burst import COMPACT_JSON, outputs
from nanet_sim.traffic.strips import StripHit
from nanet_tools.options import srs_options


class Truth:
    """Counts the events that pass through it, and writes them down if it has a file."""

    def __init__(self, file: BinaryIO | None) -> None:
        self.hits = self.span = 0
        self._file = file

    def noted(
        self, events: Iterable[list[StripHit]], advance: Callable[[int], object]
    ) -> Iterator[list[StripHit]]:
        first = None
        for number, hits in enumerate(events):
            channels, times, adcs = zip(*hits, strict=True)
            time = min(times)
            first = time if first is None else first
            self.hits, self.span = self.hits + len(hits), time - first
            if self._file:
                record = {"event": number, "timestamp": time % TIMESTAMPS, "fine": 0, "hits": channels}
                self._file.write(f"{COMPACT_JSON.encode(record | {'values': adcs, 'rings': []})}\n".encode())
            advance(1)
            yield hits


def write(args: argparse.Namespace, setup: Setup, written: list[Output], count: int) -> None:
    sources, clock_mhz = args.sources or srs_options.DEFAULT_SOURCES, args.clock_mhz or srs.CLOCK_MHZ
    rate_mhz, links = srs_options.rate_mhz(args, clock_mhz), srs_options.links(setup, len(args.out), sources)
    toy = strips.events(
        len(sources), clock_mhz / rate_mhz, fecs.FIRST_MARKER, np.random.default_rng(args.seed)
    )
    with outputs(written) as streams, progress("writing", count, " events") as advance:
        truth = Truth(streams.pop() if args.truth else None)
        writers = [capture.Writer(stream) for stream in streams]
        events = truth.noted(itertools.islice(toy, count), advance)
        for link, frame in fecs.frames_by_link(events, sources, links, clock_mhz, random.Random(args.seed)):
            writers[link].add(frame)

    frames = sum(writer.frames for writer in writers)
    if args.json:
        report = {
            "captures": list(map(str, args.out)),
            "truth": args.truth and str(args.truth),
            "events": count,
            "hits": truth.hits,
            "unsent_hits": 0,
            "frames": frames,
            "span_ns": round(1000 * truth.span / clock_mhz, 1),
            "rate_mhz": rate_mhz,
            "seed": args.seed,
            "time_unit": None,
            "warnings": [],
        }
        print(json.dumps(report, indent=2))
        return
    names = ", ".join("standard output" if out == STANDARD_STREAM else str(out) for out in args.out)
    tell(f"wrote {count} events at {rate_mhz:g} MHz, in {frames} frames of {len(sources)} FEC(s), to {names}")
