"""`nanet bench`: the card's highest loss-free rate, its latency and its scores; and the host's."""

import argparse
import functools
import itertools
import json
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from nanet import geometry
from nanet.errors import NanetError, tell
from nanet.files.overwriting import refuse_overlap
from nanet.files.whole import whole_file
from nanet.formats.events import Event, read_labelled
from nanet.links import TEN_GBE
from nanet.settings.card_setup import Setup
from nanet.settings.setting_keys import RINGS
from nanet.shape import NA62
from nanet_sim.building.build import SEARCHES
from nanet_sim.traffic import toy
from nanet_tools.bench.trials import Rig, max_rate_mhz
from nanet_tools.options import burst_options
from nanet_tools.options.settings_options import add_flags
from nanet_tools.options.values import natural

DEFAULT_EVENTS = 5000
# For the host: more than a processor's branch predictor can learn by heart.
TIMED_EVENTS = 20_000
# The sample is held in memory, and this many take an hour.
MAX_EVENTS = 200_000
# Every idle cycle is simulated, so slower bursts and longer gathering would take hours.
MIN_RATE_MHZ, MAX_GATHER_US = 0.1, 10_000
EFFICIENCY_PLOT, LATENCY_PLOT, EFFORT_PLOT = "efficiency.svg", "latency.svg", "effort.svg"
EXAMPLES = (
    "nanet bench --search triplets --plots figures",
    "nanet bench --engine csim --settings detector.toml --min-hits 6",
    "nanet bench --link gbe --mode events",
    "nanet bench effort --plots figures",
    "nanet bench memory --json",
    "nanet bench put --plots figures",
    "nanet bench offload --rate-mhz 1 --threads 2",
    "nanet bench nic",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "subject",
        nargs="?",
        choices=SUBJECTS,
        default="card",
        help="the trigger path (default); its efficiency and rate at each effort; delivery to memory; "
        "puts over APElink; the card against the CPU; the GPU's stages; reception with no card; "
        "TRISTAN's histograms",
    )
    add("--search", choices=(*SEARCHES, "both"), default="both", help="the ring finder's (default: both)")
    add("--mode", choices=("rings", "events"), default="rings", help="events: the merger alone")
    add("--engine", choices=("verilator", "csim"), default="verilator", help="csim gives the scores only")
    add_flags(parser, ["link"])
    add("--from", type=Path, dest="source", metavar="EVENTS", help="a .jsonl or .m2egp file, not the toy")
    add(
        "--events",
        type=natural,
        metavar="N",
        help=f"default: {DEFAULT_EVENTS}, or {TIMED_EVENTS} for offload and gpu, or all those of --from",
    )
    add("--seed", type=natural, default=0, metavar="S", help="for the events and their times (default: 0)")
    burst_options.add_toy_arguments(parser)
    add("--json", action="store_true", help="print JSON instead of tables")
    add("--plots", type=Path, metavar="DIR", help="also write the plots there")
    add_flags(parser.add_argument_group("the ring finder"), ["geometry", *RINGS])
    host = parser.add_argument_group("offload and gpu")
    host.add_argument("--rate-mhz", type=float, default=10.0, metavar="R", help="of the burst (default: 10)")
    host.add_argument(
        "--gather-us",
        type=float,
        default=20.0,
        metavar="T",
        help="offload: a buffer closes after this long (default: 20)",
    )
    add_flags(host, ["threads"])


def run(args: argparse.Namespace) -> int:
    if (shape := args.shape) != NA62:
        raise NanetError(
            f"`nanet bench` measures only NA62's card, and {args.settings} is for {shape.in_words()}, at "
            f"{shape.clock_mhz:g} MHz; leave the file out with --settings '', or try a capture with "
            "`nanet run --engine verilator`"
        )
    SUBJECTS[args.subject](args)
    return 0


def _bench_card(args: argparse.Namespace) -> None:
    from nanet_tools.bench import benchmark, plots

    rig = _rig(args, DEFAULT_EVENTS)
    scored, timed = args.mode == "rings" and benchmark.has_truth(rig), args.engine != "csim"
    _check(args, rig)
    searches = SEARCHES if args.search == "both" else (args.search,)
    rigs = {name: rig._replace(search=name) for name in searches} if args.mode == "rings" else {"merger": rig}
    wanted = [EFFICIENCY_PLOT] * scored + [LATENCY_PLOT] * timed if args.plots else []
    refuse_overlap([args.source, args.geometry], [args.plots / name for name in wanted])

    with ExitStack() as files:
        # Opened first, so that a folder that cannot be written does not cost a run.
        paths = {name: files.enter_context(whole_file(args.plots / name, plots.PLOT)) for name in wanted}
        cards = {name: benchmark.measure(rig, functools.partial(_tell, name)) for name, rig in rigs.items()}
        report = {"engine": args.engine, "mode": args.mode, **_described(args, rig), "cards": cards}
        print(json.dumps(report, indent=2) if args.json else benchmark.table(report), flush=True)
        for name, path in paths.items():
            (plots.efficiency if name == EFFICIENCY_PLOT else plots.latency)(cards, path)


def _bench_effort(args: argparse.Namespace) -> None:
    from nanet_tools.bench import benchmark, effort_bench, plots

    if args.mode != "rings" or args.search == "histogram":
        raise NanetError("only the triplet search has an effort; leave out --mode and --search")
    if args.effort is not None and "effort" not in args.from_file:
        raise NanetError("`nanet bench effort` tries every effort; for one, use `nanet bench --effort N`")
    rig = _rig(args, DEFAULT_EVENTS)._replace(search="triplets")
    if args.plots and (args.engine == "csim" or not benchmark.has_truth(rig)):
        raise NanetError(
            "--plots shows efficiency against rate, so it needs --engine verilator and true rings"
        )
    _check(args, rig)
    wanted = [args.plots / EFFORT_PLOT] if args.plots else []
    refuse_overlap([args.source, args.geometry], wanted)

    with ExitStack() as files:
        paths = [files.enter_context(whole_file(path, plots.PLOT)) for path in wanted]
        points = effort_bench.measure(rig, _tell)
        report = {"engine": args.engine, **_described(args, rig, varied="effort"), "efforts": points}
        print(json.dumps(report, indent=2) if args.json else effort_bench.table(report), flush=True)
        for path in paths:
            plots.effort(points, path)


def _bench_memory(args: argparse.Namespace) -> None:
    from nanet_tools.bench import memory_bench, plots

    drawings = {"memory_latency.svg": plots.memory_latency, "memory_bandwidth.svg": plots.memory_bandwidth}
    _bench_by_size(args, memory_bench, drawings)


def _bench_put(args: argparse.Namespace) -> None:
    from nanet_tools.bench import plots, put_bench

    drawings = {"put_latency.svg": plots.put_latency, "put_bandwidth.svg": plots.put_bandwidth}
    _bench_by_size(args, put_bench, drawings)


def _bench_by_size(
    args: argparse.Namespace, bench: ModuleType, drawings: Mapping[str, Callable[[Any, Path], None]]
) -> None:
    from nanet_tools.bench import plots

    _require_rtl(args)
    with ExitStack() as files:
        paths = {
            name: files.enter_context(whole_file(args.plots / name, plots.PLOT))
            for name in drawings
            if args.plots
        }
        report = bench.measure(tell, link=args.link)
        print(json.dumps(report, indent=2) if args.json else bench.table(report), flush=True)
        for name, path in paths.items():
            drawings[name](report, path)


def _bench_offload(args: argparse.Namespace) -> None:
    from nanet_tools.bench import offload_bench

    _require_rtl(args)
    if not 0 < args.gather_us <= MAX_GATHER_US:
        raise NanetError(f"--gather-us must be above 0, and at most {MAX_GATHER_US}")
    rig = _rig_for_host(args)
    figures = offload_bench.measure(rig, args.rate_mhz, round(1000 * args.gather_us), args.threads, tell)
    report = _described(args, rig) | figures
    print(json.dumps(report, indent=2) if args.json else offload_bench.table(report), flush=True)


def _bench_gpu(args: argparse.Namespace) -> None:
    from nanet_tools.bench import gpu_bench

    rig = _rig_for_host(args)
    report = _described(args, rig) | gpu_bench.measure(rig, args.rate_mhz, tell)
    print(json.dumps(report, indent=2) if args.json else gpu_bench.table(report), flush=True)


def _bench_host(args: argparse.Namespace) -> None:
    from nanet_tools.bench import histogram_bench, nic_bench

    bench = nic_bench if args.subject == "nic" else histogram_bench
    report = bench.measure(tell)
    print(json.dumps(report, indent=2) if args.json else bench.table(report), flush=True)


SUBJECTS = {
    "card": _bench_card,
    "effort": _bench_effort,
    "memory": _bench_memory,
    "put": _bench_put,
    "offload": _bench_offload,
    "gpu": _bench_gpu,
    "nic": _bench_host,
    "tristan": _bench_host,
}


def _require_rtl(args: argparse.Namespace) -> None:
    if args.engine == "csim" or not shutil.which("verilator"):
        raise NanetError("rates and latencies need --engine verilator; `nanet doctor` says how to get it")


def _rig(args: argparse.Namespace, usual_events: int) -> Rig:
    setup = Setup.from_values(vars(args))
    setup.check()
    setup, tubes = setup.fitted()
    thresholds = setup.thresholds(RINGS) if args.mode == "rings" else {}
    sample, labels = zip(*_sample(args, setup, tubes, usual_events), strict=True)
    return Rig(
        sample,
        tubes,
        args.mode,
        args.engine,
        seed=args.seed,
        thresholds=thresholds,
        labels=labels,
        sizing=setup.sizing,
        link=setup.link,
    )


def _rig_for_host(args: argparse.Namespace) -> Rig:
    if args.mode != "rings" or args.plots:
        raise NanetError(f"`nanet bench {args.subject}` takes neither --mode nor --plots")
    if args.link != TEN_GBE.link:
        raise NanetError(f"`nanet bench {args.subject}` measures the host behind 10GbE; add --link 10gbe")
    if not MIN_RATE_MHZ <= args.rate_mhz <= max_rate_mhz():
        raise NanetError(f"--rate-mhz must be from {MIN_RATE_MHZ} to {max_rate_mhz()}")
    return _rig(args, TIMED_EVENTS)._replace(search=SEARCHES[0] if args.search == "both" else args.search)


def _described(args: argparse.Namespace, rig: Rig, varied: str | None = None) -> dict[str, Any]:
    hits = sum(len(event.hits) for event in rig.sample)
    sample = {"events": len(rig.sample), "mean_hits": round(hits / len(rig.sample), 2), "seed": args.seed}
    setup = Setup.from_values(vars(args), sized=rig.sizing)
    settings = {name: setup.quantity(name) for name in RINGS if name != varied}
    link = {} if rig.link == TEN_GBE.link else {"link": rig.link}
    return link | {"sample": sample} | ({"settings": settings} if rig.thresholds else {})


def _tell(card: str, step: str) -> None:
    tell(f"{card}: {step}")


def _sample(
    args: argparse.Namespace, setup: Setup, tubes: geometry.Geometry, usual_events: int
) -> list[tuple[Event, int]]:
    """The events that `nanet generate` takes from the same options, each with its ring label."""
    if args.events is not None and not 1 <= args.events <= MAX_EVENTS:
        raise NanetError(f"--events must be from 1 to {MAX_EVENTS}")
    light = burst_options.light(args, setup, tubes)
    if not args.source:
        events = toy.events(tubes, np.random.default_rng(args.seed).spawn(1)[0], light)
        return [(event, 0) for event in itertools.islice(events, args.events or usual_events)]
    sample = list(itertools.islice(read_labelled(args.source), args.events or MAX_EVENTS + 1))
    if not sample:
        raise NanetError(f"{args.source} holds no events")
    if len(sample) > MAX_EVENTS:
        raise NanetError(f"{args.source} holds over {MAX_EVENTS} events; take fewer with --events")
    if len(sample) < (args.events or 0):
        tell(f"warning: {args.source} holds only {len(sample)} of the {args.events} events asked for")
    return sample


def _check(args: argparse.Namespace, rig: Rig) -> None:
    from nanet_tools.bench import benchmark

    judged, timed = args.mode == "rings" and benchmark.can_judge(rig), args.engine != "csim"
    if not timed and not judged:
        lack = "--mode events finds no rings" if args.mode == "events" else f"{args.source} has no true rings"
        raise NanetError(f"C simulation gives only scores, and {lack}; rates need --engine verilator")
    if args.plots and args.mode != "rings":
        raise NanetError("--plots shows the ring finder, so it needs --mode rings")
    if args.plots and not timed and not benchmark.has_truth(rig):
        raise NanetError(f"{args.source} has no true rings, so --plots needs --engine verilator")
    if timed and not shutil.which("verilator"):
        raise NanetError(
            "rates and latencies need Verilator (see `nanet doctor`); --engine csim gives the scores"
        )
    if args.mode == "rings" and not judged:
        tell(f"warning: {args.source} lacks true rings, so there will be no scores")
