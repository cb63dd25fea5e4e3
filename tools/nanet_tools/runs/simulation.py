"""A whole run: from a capture a link, through a card, to a folder of results."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from nanet.capture import Capture, Frame
from nanet.device import Stream
from nanet.errors import NanetError
from nanet.files.overwriting import refuse_overlap
from nanet.formats import result_names
from nanet.packets.headers import Survey
from nanet.progress import progress
from nanet.result_folder import ResultFolder
from nanet.results.completion import Outcome
from nanet.settings import calibration
from nanet.settings.addresses import BROADCAST_IP
from nanet.settings.card_setup import Setup
from nanet.units import CYCLE_NS, MAX_LINKS
from nanet_sim.latency import LatencyMeter
from nanet_sim.recording import Recording, record
from nanet_sim.replay import Replay, Schedule
from nanet_tools.analysis import scoring

PROCESSOR_MAC = 0x024E41000200
# Threads, such as a Dask worker's, would share whatever a user's kernel keeps in static variables.
_ONE_AT_A_TIME = threading.Lock()


class Options(NamedTuple):
    """Those that only `nanet run` has."""

    captures: Sequence[Path]
    truth: Path | None = None
    vcd: Path | None = None


def simulate(setup: Setup, options: Options) -> Outcome:
    _check(setup, options)
    links = setup.addresses(len(options.captures))
    with _ONE_AT_A_TIME, ExitStack() as files:
        captures = [
            files.enter_context(Capture(path, link.mac))
            for path, link in zip(options.captures, links, strict=True)
        ]
        recording = files.enter_context(record(setup, len(links), options.vcd, options.truth))
        surveyed = map(_surveyed, captures, recording.surveys)
        schedule = Schedule(surveyed, setup.back_to_back, setup.shape, setup.link)
        stats = _replay(recording, captures, schedule, setup)
        stats["skipped"] = dict(sum((capture.skipped for capture in captures), Counter[str]()))
        warnings = [warning for capture in captures for warning in capture.warnings()] + schedule.warnings()
        if options.truth:
            warnings += _add_scores(ResultFolder(recording.folder, stats), options.truth)
        return recording.seal(stats, warnings, options.captures, options.truth)


def can_score(setup: Setup) -> bool:
    """Whether its result has rings or a trigger to hold against a truth."""
    cuts = any(map(setup.quantities.get, ("min_rings", "min_electrons")))
    has_trigger = bool(cuts or setup.select or setup.filter or setup.line_names())
    return setup.mode == "rings" or (setup.mode == "events" and has_trigger)


def _add_scores(result: ResultFolder, truth: Path) -> list[str]:
    """To its statistics. Returns the warnings."""
    try:
        scorer, pairing = scoring.score_run(result, result.path / result_names.TRUTH)
    except scoring.UnpairableError:  # which is no reason to lose the run
        return [f"nothing is scored: the run removed events, and {truth} has no times to pair the rest"]
    if result.mode != "rings":  # the trigger's figures are for `nanet score` to give
        return pairing.warnings(truth) if pairing.mismatch else []
    result.stats |= {"scores": scorer.scores(), "pairing": pairing.as_json()}
    return pairing.warnings(truth)


def _check(setup: Setup, options: Options) -> None:
    """Refuses what it can before an engine is built."""
    if len(options.captures) > MAX_LINKS:
        raise NanetError(
            f"{len(options.captures)} captures need as many links, and the card has {MAX_LINKS}; "
            "join some with mergecap"
        )
    refuse_overlap(
        [*options.captures, setup.geometry, options.truth],
        [*(setup.out / name for name in result_names.NAMES), options.vcd],
    )
    if options.vcd:  # an input may have one of these names, and then stays
        refuse_overlap([], [*(setup.out / name for name in result_names.COMMON_NAMES), options.vcd])
    link = setup.addresses(len(options.captures))[0]
    if (
        setup.primitives
        and not setup.primitives_mac
        and setup.primitives[0] != BROADCAST_IP
        and setup.primitives[0] not in link.interface.network
    ):
        raise NanetError(
            f"{setup.primitives[0]} is outside {link.interface.network}, and a run has no router"
        )
    if options.truth and not can_score(setup):
        raise NanetError(
            "--truth scores rings or a trigger, so it needs --mode rings, "
            "or --mode events with a menu or a filter"
        )


def _replay(
    recording: Recording, captures: Sequence[Capture], schedule: Schedule, setup: Setup
) -> dict[str, Any]:
    card, meter = recording.card, None
    if card.on_rtl and setup.card_mode == "rings" and setup.sends_mgp:
        card.consumer.start(Stream.RAW)  # the meter follows MGP's horizons
        offsets = [calibration.fine_units(ns, setup.shape) for ns in setup.offsets_ns]
        link, window = recording.addresses[0], card.registers["event_merger.window"]
        meter = LatencyMeter(link.ports, window, offsets, setup.shape, link.sources)

    _stand_in_for_the_network(recording, setup)

    replay = Replay(card, schedule, meter, None if setup.mode == "raw" else recording.note_pause)
    sizes, shown = [capture.size or 0 for capture in captures], 0
    with progress("simulating", sum(sizes) if all(sizes) else None, "B") as advance:
        for deliveries in replay:
            recording.add(deliveries, lambda cycle: schedule.origin_ns + round(cycle * CYCLE_NS))
            if not setup.trace:  # whose lines a bar would break
                read = sum(capture.bytes_read for capture in captures)
                advance(read - shown)
                shown = read

    stats = recording.close()
    if card.on_rtl:
        stats["cycles"] = replay.cycles
    if meter:
        stats["latency_ns"] = meter.summary()
        stats["latency_histogram"] = meter.histogram()
    return stats


def _stand_in_for_the_network(recording: Recording, setup: Setup) -> None:
    """A capture has no switch to announce the card to, and cannot answer ARP."""
    card = recording.card
    chosen = {f"link_{link}.stack.announce_interval": 0 for link in range(card.links)}
    if (
        setup.primitives
        and not setup.primitives_mac
        and not recording.addresses[0].takes_ip(setup.primitives[0])
    ):
        chosen["link_0.stack.destination_mac"] = PROCESSOR_MAC
    for name, value in chosen.items():
        if name not in setup.other_registers():
            card.registers[name] = value


def _surveyed(capture: Capture, survey: Survey) -> Iterator[Frame]:
    for frame in capture:
        survey.add(frame.data)
        yield frame
