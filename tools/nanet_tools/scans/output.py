"""A scan's folder, and its table for people."""

import csv
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nanet.errors import NanetError
from nanet.files.overwriting import OutputKind
from nanet.files.whole import whole_result
from nanet.formats.result_names import STATS
from nanet.results.ownership import digest
from nanet.results.picture_names import FORMATS
from nanet_tools.analysis.trigger_report import columns, spell_measured, spell_share
from nanet_tools.analysis.trigger_tally import STAGES
from nanet_tools.plots import style
from nanet_tools.scans import curves
from nanet_tools.scans.findings import Findings, Row, spell_value

SEAL = "scan.json"
TABLES = {"scan.csv": Findings.rows, "all_lines.csv": Findings.all_rows, "turn_on.csv": Findings.turn_on_rows}
NAMES = (*TABLES, *(f"{name}.{suffix}" for name in ("scan", "roc", "turn_on") for suffix in FORMATS))
SIGNATURE = "Made by nanet scan"


def _is_a_scans(path: Path) -> bool:
    """It is part of the scan beside it, and has not been edited since."""
    try:
        seal = json.loads((path.parent / SEAL).read_bytes())
        return bool(
            seal["creator"] == SIGNATURE and (path.name == SEAL or seal["sha256"][path.name] == digest(path))
        )
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


SCAN_FILE = OutputKind("as a scan wrote it", _is_a_scans, "move it, or choose another --out")


@contextmanager
def new_scan(folder: Path, formats: Sequence[str]) -> Iterator[Path]:
    """Gives a folder for `write`. If the block succeeds, its files replace the earlier scan's."""
    if not set(formats) <= set(FORMATS):
        raise NanetError(f"expected some of the formats {', '.join(FORMATS)}, not {formats!r}")
    if (folder / STATS).is_file():  # the next run into it would leave the scan beside another result
        raise NanetError(f"{folder} holds a run's result; give the scan a folder of its own with --out")
    with whole_result(folder, SCAN_FILE, NAMES, SEAL) as scratch:
        yield scratch


def write(found: Findings, folder: Path, formats: Sequence[str]) -> list[str]:
    """Returns the files' names."""
    for name, rows_of in TABLES.items():
        if rows := rows_of(found):
            _write_table(folder / name, rows)
    with style.house_style():
        for name in curves.names(found) if formats else ():
            figure = curves.draw(found, name)
            for suffix in formats:
                style.save(figure, folder / f"{name}.{suffix}", SIGNATURE)
    sums = {name: digest(folder / name) for name in NAMES if (folder / name).exists()}
    seal = {"creator": SIGNATURE, "version": version("nanet-hls"), **as_json(found), "sha256": sums}
    (folder / SEAL).write_text(json.dumps(seal, indent=2) + "\n", encoding="ascii")
    return [*sums, SEAL]


def _write_table(path: Path, rows: Sequence[Row]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(rows[0])
        for row in rows:
            writer.writerow(map(spell_value, (row | {"working_point": int(row["working_point"])}).values()))


def as_json(found: Findings) -> dict[str, Any]:
    return {
        "setting": found.key,
        "line": found.line or None,
        "species": found.species,
        "bursts": found.bursts,
        "simulations": found.simulations,
        "warnings": found.warnings,
        "points": found.rows(),
    }


def as_text(found: Findings) -> str:
    prescaled = any(point.tally.prescales[found.line] != 1 for point in found.shown)
    shares = 2 * found.has_truth
    rows = [[found.key, *["efficiency, %", "rejection, %"][:shares], "rate", *["prescaled"] * prescaled, ""]]
    for point in found.shown:
        rows.append(
            [
                style.printable(spell_value(point.value), 60) or "-",
                *map(spell_share, found.figures(point)[:shares]),
                *(spell_measured(point.tally.rate(found.line, stage)) for stage in STAGES[: 1 + prescaled]),
                "working point" * point.is_working,
            ]
        )
    work = f"{style.counted(found.bursts, 'burst')}, {style.counted(found.simulations, 'simulation')}"
    return f"{found.title()} ({work})\n{columns(rows)}"
