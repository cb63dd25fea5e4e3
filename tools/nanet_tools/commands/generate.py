"""`nanet generate`: events to a capture."""

import argparse
import itertools
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nanet.errors import NanetError, tell
from nanet.files.inputs import STANDARD_STREAM, Input, name_of
from nanet.files.overwriting import Output, check_outputs
from nanet.formats import hit_columns
from nanet.formats.events import Event
from nanet.formats.hit_list import HitList
from nanet.links import ETHERNETS, TEN_GBE
from nanet.packets.valued_hits import joined
from nanet.progress import progress
from nanet.settings import calibration
from nanet.settings.card_setup import Setup
from nanet.settings.setting_keys import DETECTOR, NETWORK, RADII
from nanet.units import FINE_PER_CLOCK, MAX_LINKS
from nanet_sim.traffic import fecs, imperfections, listed_events, packer, strips, toy
from nanet_sim.traffic.burst import CAPTURE, MAX_DELIVERED_HITS, MAX_LULL, TRUTH, Burst, outputs
from nanet_sim.traffic.listed_events import Timed
from nanet_tools.options import burst_options, srs_options
from nanet_tools.options.settings_options import add_flags
from nanet_tools.options.values import natural, option_type

DEFAULT_EVENTS = 1000
MAX_EVENTS = 10**9
DEFAULT_RATE_MHZ = 1.0
EXAMPLES = (
    "nanet generate burst.pcap --events 5000 --truth truth.jsonl",
    "nanet generate link0.pcap link1.pcap --rate-mhz 10 --seed 7",
    "nanet generate burst.pcap --from hits.csv --time-unit ps",
    "nanet generate burst.pcap --from run42.root --tree rich --columns time=fTime,channel=fChannel",
    "nanet generate burst.pcap --board-count 11 --channels-per-board 3000 --values --clock-mhz 125",
    "nanet generate strips.pcap --format srs --sources 10.0.0.1,10.0.0.2,10.0.0.4",
)


class Source(NamedTuple):
    """The events to send, and what a progress bar needs."""

    events: Iterator[Timed]
    total: int | None
    unit: str
    work_of: Callable[[Timed], int]
    hit_list: HitList | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "out",
        type=Path,
        nargs="+",
        metavar="OUT.pcap",
        help="the capture to write, or - for standard output; or one a link, up to four",
    )
    add("--events", type=natural, metavar="N", help=f"default: {DEFAULT_EVENTS}, or all those of --from")
    add(
        "--rate-mhz",
        type=float,
        metavar="R",
        help=f"mean rate of events (default: {DEFAULT_RATE_MHZ:g}; SRS: {srs_options.DEFAULT_RATE_MHZ:g})",
    )
    add("--seed", type=natural, default=0, metavar="S", help="for the events and their times (default: 0)")
    add(
        "--from",
        type=Path,
        dest="source",
        metavar="FILE",
        help="take events from .jsonl or .m2egp, or hits with their times from CSV or ROOT",
    )
    add("--truth", type=Path, metavar="TRUTH.jsonl", help="also write each event's hits and true rings")
    add("--json", action="store_true", help="print what was written, as JSON")
    add = parser.add_argument_group("a hit list").add_argument
    add("--time-unit", choices=hit_columns.UNITS, help="default: as its column's name says, or ns")
    add(
        "--columns",
        type=option_type(hit_columns.roles),
        default={},
        metavar="ROLE=NAME,...",
        help="columns or branches for time, fine, board, channel, value, event and burst; ROLE= means none",
    )
    add("--tree", metavar="NAME", help="the one to read, if a ROOT file has several with hits")
    add_flags(
        parser.add_argument_group("the detector"),
        [*DETECTOR, "link", "geometry", *RADII, *NETWORK, "boards", "window_ns"],
    )
    burst_options.add_toy_arguments(parser)
    burst_options.add_arguments(parser)
    srs_options.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    report, flags_to_run = generate(args)
    _tell(args, report)
    if flags_to_run:
        tell(f"no sources were given, so run it with {flags_to_run}")
    return 0


def generate(args: argparse.Namespace) -> tuple[dict[str, Any], str | None]:
    """Returns what --json prints, and any flags that the capture needs to be run."""
    setup, flags_to_run = srs_options.with_sources(Setup.from_values(vars(args), out=None))
    written = [(out, CAPTURE) for out in args.out] + [(args.truth, TRUTH)] * bool(args.truth)
    _check(args, setup, written)
    for_events, for_times, for_detector = np.random.default_rng(args.seed).spawn(3)
    asked_for_times = args.rate_mhz is not None or args.pile_up or args.spikes
    max_rate_mhz = packer.max_rate_mhz(_window(setup), setup.shape)
    if args.rate_mhz is None:
        usual = srs_options.DEFAULT_RATE_MHZ if setup.shape.srs else DEFAULT_RATE_MHZ
        args.rate_mhz = usual if max_rate_mhz > usual else max_rate_mhz / 2
    burst_options.check_rates(args, max_rate_mhz)
    detector, warnings = burst_options.detector(args, setup), []

    with ExitStack() as files:
        source = _source(args, setup, for_events, for_times, files)
        if source.hit_list:
            detector = detector._replace(offsets_ns=_delays_of_a_list(args, setup))
            if asked_for_times:
                warnings.append(
                    "a hit list keeps its times, so --rate-mhz, --pile-up and --spikes do nothing"
                )
        burst = Burst(setup.addresses(len(args.out)), detector, for_detector, setup.shape)
        with outputs(written) as streams, progress("writing", source.total, source.unit) as advance:
            events = itertools.islice(source.events, args.events)
            truth = streams.pop() if args.truth else None
            burst.write(events, streams, truth, lambda event: advance(source.work_of(event)))
            if burst.events == 0 and args.events != 0:
                raise NanetError(
                    f"{name_of(args.source)} holds no events{' with hits' * bool(burst.unsent_events)}"
                )
    warnings += source.hit_list.warnings if source.hit_list else []
    return _report(args, burst, source.hit_list, warnings + _warnings(args, setup, burst)), flags_to_run


def _window(setup: Setup) -> int:
    """That events are spaced by: at least one step of the format's times."""
    return max(setup.window, FINE_PER_CLOCK if setup.shape.srs else 1)


def _check(args: argparse.Namespace, setup: Setup, written: list[Output]) -> None:
    if len(args.out) > MAX_LINKS:
        raise NanetError(f"{len(args.out)} captures need as many links, and the card has {MAX_LINKS}")
    if setup.shape.srs and len(args.out) > len(setup.boards):
        raise NanetError(f"{len(args.out)} captures need as many FECs, and there are {len(setup.boards)}")
    if args.events and args.events > MAX_EVENTS:
        raise NanetError(f"--events is at most {MAX_EVENTS}")
    if sum(path == STANDARD_STREAM for path, _ in written) + args.json > 1:
        raise NanetError("standard output takes only one of a capture, the truth and --json")
    if STANDARD_STREAM in args.out and sys.stdout.isatty():
        raise NanetError("a capture is not for a terminal; pipe it into a program, or name a file")
    check_outputs(written, [args.source, setup.geometry, getattr(args, "settings", None)], prints=args.json)


def _source(
    args: argparse.Namespace,
    setup: Setup,
    for_events: np.random.Generator,
    for_times: np.random.Generator,
    files: ExitStack,
) -> Source:
    fitted, tubes = setup.fitted()
    light = burst_options.light(args, fitted, tubes)
    choice = hit_columns.Choice(args.columns, args.time_unit, args.tree, setup.shape)
    if args.columns.get("value") and not setup.shape.values:
        raise NanetError("--columns names a value, and this detector's hits have none; add --values")
    file = files.enter_context(Input(args.source)) if args.source else None
    events = (
        listed_events.open_source(file, choice)
        if file
        else toy.events(tubes, for_events, light, bool(args.truth), setup.shape)
    )
    if isinstance(events, HitList):
        return _listed_hits(args, setup, events, files)
    if args.columns or args.time_unit or args.tree:
        raise NanetError(
            "--time-unit, --columns and --tree describe a hit list, in CSV or ROOT, given to --from"
        )

    times = _times(args, setup, for_times)
    if srs_options.has_strips(args, setup):
        # An event's hits stay within its window, and ahead of the next event's.
        drift = 0 if args.pile_up else min(strips.MAX_DRIFT_CLOCKS, setup.window // FINE_PER_CLOCK)
        timed = strips.events(times, setup.boards, drift, setup.shape, for_events)
    else:
        timed = map(_at, events, times)
    if file and args.events is None:
        return Source(timed, file.size, "B", lambda _: file.newly_read())
    count = DEFAULT_EVENTS if args.events is None else args.events
    return Source(itertools.islice(timed, count), count, " events", lambda _: 1)


def _times(args: argparse.Namespace, setup: Setup, rng: np.random.Generator) -> Iterator[int]:
    spacing = 0 if args.pile_up else _window(setup)
    if args.spikes:
        times = imperfections.spiky_times(args.rate_mhz, args.spikes, spacing, rng, setup.shape)
    else:
        times = packer.poisson_times(args.rate_mhz, spacing, rng, setup.shape)
    if setup.shape.srs:
        return (listed_events.in_whole_clocks(time) + fecs.FIRST_MARKER * FINE_PER_CLOCK for time in times)
    return times


def _at(event: Event, time: int) -> Timed:
    return Timed(time, event, ((time, joined(event.hits, event.values)),))


def _listed_hits(args: argparse.Namespace, setup: Setup, hits: HitList, files: ExitStack) -> Source:
    if args.noisy:
        raise NanetError("--noisy adds to events whose times are drawn, and a hit list has its own")
    offsets = [calibration.fine_units(ns, setup.shape) for ns in setup.offsets_ns]
    ordered = files.enter_context(listed_events.sorted_hits(hits, offsets))
    events = listed_events.grouped(ordered, setup.window, hits)
    if args.events is not None:
        return Source(events, args.events, " events", lambda _: 1, hits)
    return Source(events, ordered.count, " hits", lambda timed: len(timed.event.hits), hits)


def _delays_of_a_list(args: argparse.Namespace, setup: Setup) -> list[float]:
    """Its times are the boards' own. The settings' offsets were added only to find its events."""
    shape = setup.shape
    pairs = zip(args.delays_ns or (0.0,) * shape.boards, setup.offsets_ns, strict=True)
    return [
        (calibration.fine_units(delay, shape) - calibration.fine_units(added, shape)) * shape.fine_ns
        for delay, added in pairs
    ]


def _warnings(args: argparse.Namespace, setup: Setup, burst: Burst) -> list[str]:
    warnings = []
    found = burst.events + burst.unsent_events
    if args.events is not None and found < args.events:
        warnings.append(f"{name_of(args.source)} holds only {found} of the {args.events} events asked for")
    if args.source and burst.unsent_hits:
        warnings.append(f"left out {burst.unsent_hits} hit(s) of boards that are not in use")
    if burst.unsent_events:
        warnings.append(f"left out {burst.unsent_events} event(s) with no hits, which an SRS cannot send")
    if burst.bare_hits:
        warnings.append(f"{burst.bare_hits} hit(s) of {name_of(args.source)} have no value, and got 0")
    if args.source and burst.crowded_events:
        warnings.append(
            f"{burst.crowded_events} event(s) have over the {MAX_DELIVERED_HITS} hits that the card keeps"
        )
    if burst.long_lulls and not setup.shape.srs:  # whose markers go on
        seconds = MAX_LULL * setup.shape.fine_ns / 1e9
        warnings.append(
            f"{burst.long_lulls} gap(s) between events pass {seconds:.1f} s, half the range "
            "of a timestamp, and may look like steps back to the card"
        )
    name, gbit_s = ETHERNETS[setup.link]
    if setup.link != TEN_GBE.link and (needed := max(burst.gbit_s)) > gbit_s:
        can_spread = len(args.out) < min(MAX_LINKS, len(setup.boards))
        warnings.append(
            f"link {burst.gbit_s.index(needed)} needs {needed:.2f} Gbit/s, more than {name} carries; "
            + "name more captures, one a link, or " * can_spread
            + "lower the rate"
        )
    if setup.decoder:
        warnings.append(f"the capture is in MGP, which the settings' decoder, {setup.decoder}, may not read")
    return warnings


def _report(
    args: argparse.Namespace, burst: Burst, hits: HitList | None, warnings: list[str]
) -> dict[str, Any]:
    return {
        "captures": list(map(str, args.out)),
        "truth": args.truth and str(args.truth),
        "events": burst.events,
        "hits": burst.hits,
        "unsent_hits": burst.unsent_hits,
        "frames": burst.frames,
        "span_ns": round(burst.span_ns, 1),
        "rate_mhz": None if hits else args.rate_mhz,
        "seed": args.seed,
        "time_unit": hits and hits.unit,
        "warnings": warnings,
    }


def _tell(args: argparse.Namespace, report: dict[str, Any]) -> None:
    for warning in report["warnings"]:
        tell(f"warning: {warning}")
    if args.json:
        print(json.dumps(report, indent=2))
        return
    names = ", ".join("standard output" if out == STANDARD_STREAM else str(out) for out in args.out)
    if report["rate_mhz"] is None:
        pace = f"of {report['hits']} hits over {report['span_ns'] / 1e6:.6g} ms"
    else:
        pace = f"at {report['rate_mhz']:g} MHz"
    tell(f"wrote {report['events']} events {pace}, in {report['frames']} frames, to {names}")
