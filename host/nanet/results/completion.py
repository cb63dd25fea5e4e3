"""What the commands that fill a folder of results share, on a simulated card or a real one."""

import json
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from nanet import settings
from nanet.binding.library import Stream
from nanet.errors import NanetError
from nanet.files.inputs import STANDARD_STREAM
from nanet.formats import result_names as names
from nanet.formats.trigger_counts import TriggerCounts
from nanet.geometry import Geometry
from nanet.registers import WORD_BITS, Readable
from nanet.result_folder import ResultFolder, has_built_in_map, read_ring_events
from nanet.results import board_faults, further_formats, summary, writing
from nanet.results.decisions import TriggerSettings
from nanet.results.ownership import digest, users_files
from nanet.settings.card_setup import Setup as Setup
from nanet.shape import NA62

STREAMS = {"raw": [Stream.RAW], "events": [Stream.EVENTS], "rings": [Stream.EVENTS, Stream.RINGS]}
COARSEST = 2  # times the detector's size: a scale that is still as good
LONG_PARTS = ("bursts", "counters", "latency_histogram")


class Outcome(NamedTuple):
    stats: dict[str, Any]
    warnings: list[str]
    hints: list[str]


def check_formats(setup: Setup) -> None:
    """Refuses a further format that could not be written, before any work is done."""
    if "m2egp" in setup.also and setup.mode == "raw" and "also" not in setup.from_file:
        raise NanetError("M2EGP holds events, so --also m2egp needs --mode events or rings")
    _refuse_taken(setup.out, [names.FURTHER_FORMATS[kind] for kind in _formats(setup)])


def trigger_settings(setup: Setup, card: Readable) -> TriggerSettings | None:
    """Of a card that has been set up. Refuses a run whose decisions or scores could not be kept."""
    if setup.mode == "raw":
        return None
    trigger = TriggerSettings.of(card, setup.line_names(), setup.select)
    if setup.mode == "rings":
        # Without these two, rings.csv has all that primitives.csv would tell.
        has_decisions = bool(trigger.names or trigger.select)
        _refuse_taken(setup.out, [names.PRIMITIVES] * has_decisions + [names.SCORES] * trigger.classifier)
    return trigger


def _refuse_taken(folder: Path, wanted: list[str]) -> None:
    if wanted and (taken := [name for name in users_files(folder) if name in wanted]):
        raise NanetError(f"{folder / taken[0]} is not a run's own file; move it, or choose another --out")


def _formats(setup: Setup) -> list[str]:
    return [kind for kind in dict.fromkeys(setup.also) if (kind, setup.mode) != ("m2egp", "raw")]


def statistics(
    setup: Setup, links: int, writer: writing.ResultWriter, counters: Mapping[str, int]
) -> dict[str, Any]:
    ringed = read_ring_events(writer.folder / names.RINGS) if setup.mode == "rings" else ()
    trigger = writer.trigger_counts(counters)
    return {
        "version": version("nanet-hls"),
        "engine": setup.engine,
        "mode": setup.mode,
        "process": setup.process,
        "detector_size": setup.sizing.size,
        **({} if setup.shape == NA62 else {"shape": setup.shape._asdict()}),
        "events": writer.events,
        "rings": writer.rings,
        "flagged": dict(writer.flagged),
        "missing_by_board": writer.bursts.hitless,
        "primitives": counters["primitives.sender.primitives"],
        **({"trigger": trigger.as_json()} if trigger else {}),
        **summary.traffic(counters, setup.addresses(links)),
        "lost_upstream": board_faults.lost_upstream(counters, setup.merges_on_host),
        **_lost_hits(setup, writer, counters, trigger),
        "restarts": board_faults.restarts(counters),
        "bursts": writer.bursts.entries(counters, writer.rings, ringed),
        "counters": counters,
    }


def _lost_hits(
    setup: Setup, writer: writing.ResultWriter, counters: Mapping[str, int], trigger: TriggerCounts | None
) -> dict[str, int]:
    """The merger counts its drops in fragments. Time sorters count hits, which gives the balance.

    Nothing counts the hits that a filter changes or the selection withholds, so then there is none.
    """
    if not (setup.shape.sorter_places and trigger) or trigger.filter or trigger.withheld:
        return {}
    passed, masked = (
        sum(board_faults.by_board(counters, pattern).values())
        for pattern in ("time_sorter.board[{}].cutter.hits", "event_merger.intake[{}].dropped.masked_hit")
    )
    return {"lost_hits": (passed - masked - writer.bursts.hits) % 2**WORD_BITS}


def complete(
    folder: Path,
    setup: Setup,
    tubes: Geometry,
    stats: dict[str, Any],
    captures: Iterable[Path] = (),
    truth: Path | None = None,
) -> list[str]:
    """Adds what the run was given, the further formats and stats.json to the records in `folder`.

    Extends `stats`, and returns the warnings.
    """
    users = users_files(setup.out)
    given = {names.GEOMETRY: setup.geometry, names.TRUTH: truth}
    in_place = [name for name in users if _is_same_file(given.get(name), setup.out / name)]
    has_map = setup.geometry or has_built_in_map(setup.shape, setup.mode)
    tubes_file = names.GEOMETRY if has_map else None
    if names.GEOMETRY in users and names.GEOMETRY not in in_place:
        tubes_file = str(setup.geometry.absolute()) if setup.geometry else None
    stats["inputs"] = {
        "captures": [_described(path) for path in captures],
        **{role: _described(path) for role, path in (("geometry", setup.geometry), ("truth", truth)) if path},
    }
    stats["settings"] = settings.describe(setup, tubes_file)

    if has_map:
        writing.write_geometry(folder / names.GEOMETRY, tubes)
    (folder / names.SETTINGS).write_text(settings.as_toml(stats["settings"]), encoding="ascii", newline="")
    for kind in _formats(setup):
        further_formats.WRITERS[kind](ResultFolder(folder, stats), folder / names.FURTHER_FORMATS[kind])

    written = [name for name in (*names.NAMES, *names.COMMON_NAMES) if (folder / name).exists()]
    stats["files"] = [name for name in written if name not in users] + [names.STATS]
    stats["inputs_in_place"] = in_place
    stats["left_out"] = [name for name in written if name in users and name not in in_place]
    stats["sha256"] = {name: digest(folder / name) for name in stats["files"] if name != names.STATS}
    write_statistics(folder, stats)
    return [
        f"{setup.out / name} is not a run's own file, so it stays as it is, and is no part of this result"
        for name in stats["left_out"]
    ] + _too_coarse(setup)


def _too_coarse(setup: Setup) -> list[str]:
    size, scale, _ = setup.sizing
    if setup.mode != "rings" or scale <= COARSEST * size:
        return []
    return [
        f"a scale of {size:g} would suit these rings, but the map or a setting holds it at {scale:g}, so "
        "rings may be missed; centre the map on zero, and leave out scale and any length you do not need"
    ]


def _is_same_file(one: Path | None, other: Path) -> bool:
    return bool(one and one.is_file() and other.is_file() and one.samefile(other))


def _described(path: Path) -> dict[str, Any]:
    if path == STANDARD_STREAM:
        return {"path": str(path), "bytes": None}
    return {"path": str(path.absolute()), "bytes": path.stat().st_size if path.is_file() else None}


def write_statistics(folder: Path, stats: Mapping[str, Any]) -> None:
    long_parts_last = dict(sorted(stats.items(), key=lambda item: item[0] in LONG_PARTS))
    (folder / names.STATS).write_text(json.dumps(long_parts_last, indent=2) + "\n", encoding="ascii")
