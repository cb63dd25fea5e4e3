"""Which files of a folder are its result's, and so may be replaced, and which are the user's."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nanet import capture
from nanet.files.overwriting import Output, OutputKind, begins_with
from nanet.files.whole import whole_result
from nanet.formats import result_names as names
from nanet.results.picture_names import pictures_in

# For a result that has no digests of its records: how each file begins, and the count of its lines.
RECORDS = {
    names.RINGS: (rb"event,timestamp,fine,ring,x_mm,y_mm,r_mm,hits(,flags,quality_mm)?\n", "rings"),
    names.EVENTS: (
        rb'\{"event": \d+, "timestamp": \d+, "fine": \d+, "hits": \[[\d, ]*\](, "flags": \d+)?\}\n',
        "events",
    ),
    names.DATAGRAMS: (rb'\{"port": \d+, "payload": "[0-9a-f]*"\}\n', None),
}
MODES = {
    "raw": (names.DATAGRAMS, names.TX),
    "events": (names.EVENTS, names.TX),
    "rings": (names.RINGS, names.EVENTS, names.TX),
}


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _statistics(folder: Path) -> dict[str, Any]:
    """Empty unless a run wrote them."""
    path = folder / names.STATS
    try:
        stats = json.loads(path.read_bytes()) if path.is_file() else {}
        if stats["mode"] in MODES and "frames_in" in stats and isinstance(stats["counters"], dict):
            return {**stats, "sha256": dict(stats.get("sha256", {}))}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        pass
    return {}


def _is_the_runs(path: Path) -> bool:
    """It is part of the result beside it, and has not been edited since."""
    stats = _statistics(path.parent)
    if not stats or path.is_symlink() or not path.is_file():
        return False
    if path.name in stats["sha256"]:
        return bool(digest(path) == stats["sha256"][path.name])
    if path.name in MODES[stats["mode"]] and path.name in stats.get("files", names.NAMES):
        return _fits(path, stats)
    return path.name == names.STATS


def _fits(path: Path, stats: dict[str, Any]) -> bool:
    if path.name == names.TX:
        return sum(1 for _ in capture.written_frames(path)) == stats.get("frames_out")
    start, count = RECORDS[path.name]
    with path.open("rb") as file:
        rows = sum(1 for _ in file) - (path.name == names.RINGS)
    return begins_with(start)(path) and (count is None or rows == stats.get(count))


RESULT_FILE = OutputKind("as a run wrote it", _is_the_runs, "move it, or choose another --out")


def result_outputs(folder: Path) -> list[Output]:
    """Those of any mode, as each would pass for a part of the new result."""
    return [(folder / name, RESULT_FILE) for name in names.NAMES]


def users_files(folder: Path) -> list[str]:
    """Those with a name that a run might write, which no run wrote or which were edited since."""
    paths = (folder / name for name in names.COMMON_NAMES)
    return [path.name for path in paths if os.path.lexists(path) and not _is_the_runs(path)]


@contextmanager
def new_result(folder: Path) -> Iterator[Path]:
    """Gives a folder to write to. If the block succeeds, the earlier result goes, and its pictures too."""

    def further_names() -> list[str]:
        kept = users_files(folder)
        pictures = [path.name for path in pictures_in(folder)]
        return [name for name in names.COMMON_NAMES if name not in kept] + pictures

    def was_live() -> bool:
        stats = _statistics(folder)
        return bool(stats.get("records")) and not str(stats.get("engine")).startswith("sim:")

    with whole_result(folder, RESULT_FILE, names.NAMES, names.STATS, further_names, was_live) as scratch:
        yield scratch
