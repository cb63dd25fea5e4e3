"""A whole run: from a capture, through a card, to a folder of results."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from nanet import capture, geometry, registers, results
from nanet.errors import NanetError
from nanet.events import read_truth
from nanet.files import refuse_overlap, whole_file, whole_result
from nanet_sim import scoring
from nanet_sim.card import LINKS, Card
from nanet_sim.latency import LatencyMeter
from nanet_sim.replay import Replay


class Options(NamedTuple):
    """Those of `nanet run`."""

    captures: Sequence[Path]
    out: Path
    engine: str = "csim"
    mode: str = "rings"
    geometry: Path | None = None
    truth: Path | None = None
    promiscuous: bool = False
    ignore_checksums: bool = False
    back_to_back: bool = False
    vcd: Path | None = None


def configure(card: Card, mode: str, tubes: geometry.Geometry) -> None:
    """Switches on the deliveries of a mode."""
    card.registers["multistream.to_raw"] = mode == "raw"
    card.registers["multistream.to_boards"] = mode != "raw"
    card.registers["delivery.events"] = mode != "raw"
    card.registers["delivery.rings"] = mode == "rings"
    if mode == "rings":
        card.registers.load_geometry(tubes)


def simulate(options: Options) -> tuple[dict[str, Any], list[str]]:
    """Returns the statistics and the warnings."""
    _check(options)
    tubes = geometry.load(options.geometry, registers.coordinate_limit_mm())
    with ExitStack() as files:
        frames = files.enter_context(capture.Capture(options.captures[0], registers.default_addresses().mac))
        folder = files.enter_context(whole_result(options.out, results.NAMES, results.STATS))
        vcd = files.enter_context(whole_file(options.vcd)) if options.vcd else None
        with Card(options.engine, options.mode == "rings", vcd) as card:
            configure(card, options.mode, tubes)
            stats = _replay(card, frames, folder, options)

        warnings = frames.warnings()
        if options.truth:
            scorer = scoring.score(read_truth(options.truth), results.read_rings(folder / results.RINGS))
            stats["scores"] = scorer.scores()
            if scorer.events != stats["events"]:
                warnings.append(
                    f"{options.truth} has {scorer.events} events and the run {stats['events']}; "
                    "they are paired by number, so the scores may mean little"
                )
        capture.write(folder / results.TX, [])  # the card has no transmitter
        (folder / results.STATS).write_text(json.dumps(stats, indent=2) + "\n", encoding="ascii")
    return stats, warnings


def _check(options: Options) -> None:
    """Refuses what it can before an engine is built."""
    if len(options.captures) > LINKS:
        raise NanetError(
            f"{len(options.captures)} captures need as many links, and the card has {LINKS}; "
            "join them with mergecap"
        )
    refuse_overlap(
        [*options.captures, options.geometry, options.truth],
        [*(options.out / name for name in results.NAMES), options.vcd],
    )
    if options.truth:
        if options.mode != "rings":
            raise NanetError("--truth scores rings, so it needs --mode rings")
        if not options.truth.is_fifo():  # a pipe can be read only once
            for _ in read_truth(options.truth):
                pass


def _replay(card: Card, frames: capture.Capture, folder: Path, options: Options) -> dict[str, Any]:
    card.registers["udp_offload.promiscuous"] = options.promiscuous
    card.registers["multistream.raw_any_port"] = options.promiscuous and options.mode == "raw"
    card.registers["udp_offload.ignore_checksums"] = options.ignore_checksums
    meter = None
    if card.on_rtl and options.mode == "rings":
        card.registers["multistream.to_raw"] = True
        meter = LatencyMeter(registers.default_addresses().ports, card.registers["event_merger.window"])

    replay = Replay(card, frames, options.back_to_back, meter)
    with ExitStack() as files:
        writer = results.Writer(folder, options.mode, files)
        for deliveries in replay:
            writer.add(deliveries)

    counters = card.registers.counters()
    merged = counters["event_merger.collector.events"]
    if writer.events != merged or (options.mode == "rings" and writer.ring_events != merged):
        raise NanetError(
            f"simulation failed: the card merged {merged} events, but delivered {writer.events}, "
            f"and the rings of {writer.ring_events}"
        )
    stats = {
        "engine": options.engine,
        "mode": options.mode,
        "frames_in": counters["udp_offload.receiver.frames"],
        "datagrams": counters["multistream.datagrams"],
        "events": writer.events,
        "rings": writer.rings,
        "dropped": registers.dropped(counters),
        "skipped": dict(frames.skipped),
    }
    if card.on_rtl:
        stats["cycles"] = replay.cycles
    if meter:
        stats["latency_ns"] = meter.summary()
    return stats | {"counters": counters}
