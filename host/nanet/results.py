"""The files that a run writes."""

import csv
import itertools
import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from nanet import capture
from nanet.deliveries import Deliveries, Ring
from nanet.errors import NanetError
from nanet.m2egp import Flags

RINGS, EVENTS, DATAGRAMS, TX, STATS = NAMES = (
    "rings.csv",
    "events.jsonl",
    "datagrams.jsonl",
    "tx.pcap",
    "stats.json",
)
RING_COLUMNS = ("event", "timestamp", "fine", "ring", "x_mm", "y_mm", "r_mm", "hits")


class Writer:
    """Writes the deliveries of one mode as they come."""

    def __init__(self, folder: Path, mode: str, files: ExitStack) -> None:
        self.events = self.ring_events = self.rings = 0
        self.flagged: Counter[str] = Counter()  # events, by flag
        self.sent = capture.Writer(files.enter_context((folder / TX).open("wb")))
        self._mode = mode
        if mode == "raw":
            self._spool = files.enter_context(_sorted_by_port(folder / DATAGRAMS))
        else:
            self._events = files.enter_context((folder / EVENTS).open("w", encoding="ascii", newline=""))
        if mode == "rings":
            self._rings = files.enter_context((folder / RINGS).open("w", encoding="ascii", newline=""))
            self._rings.write(",".join(RING_COLUMNS) + "\n")

    def add(self, deliveries: Deliveries) -> None:
        if self._mode == "raw":
            rows = ((port, payload) for port, payload, _ in deliveries.datagrams)
            self._spool.executemany("INSERT INTO datagrams VALUES (?, ?)", rows)
        for number, (timestamp, fine, hits, flags) in zip(
            deliveries.event_numbers, deliveries.events, strict=True
        ):
            record = {"event": number, "timestamp": timestamp, "fine": fine, "hits": hits}
            self._events.write(json.dumps(record | {"flags": int(flags)} if flags else record) + "\n")
            self.events += 1
            if flags:
                self.flagged.update(str(flag.name).lower() for flag in Flags(flags))
        for timestamp, fine, rings, *_, number in deliveries.rings:
            for index, (x, y, r, count, _) in enumerate(rings):
                self._rings.write(f"{number},{timestamp},{fine},{index},{x:.2f},{y:.2f},{r:.2f},{count}\n")
            self.ring_events += 1
            self.rings += len(rings)


@contextmanager
def _sorted_by_port(path: Path) -> Iterator[sqlite3.Connection]:
    """A table on disk, so that datagrams are sorted without being held in memory."""
    try:
        with closing(sqlite3.connect(path.with_suffix(".spool"))) as spool:
            spool.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                "CREATE TABLE datagrams (port INTEGER, payload BLOB); CREATE INDEX ports ON datagrams (port);"
            )
            yield spool
            with path.open("w", encoding="ascii", newline="") as lines:
                for port, payload in spool.execute(
                    "SELECT port, payload FROM datagrams ORDER BY port, rowid"
                ):
                    lines.write(json.dumps({"port": port, "payload": payload.hex()}) + "\n")
    except sqlite3.Error as error:
        raise NanetError(f"cannot write {path.name}: {error}") from error


def read_rings(path: Path) -> Iterator[tuple[int, list[Ring]]]:
    """The events that have rings, by number, from a file that a run wrote."""
    with path.open(encoding="ascii", newline="") as lines:
        for event, rows in itertools.groupby(csv.DictReader(lines), key=lambda row: int(row["event"])):
            yield (
                event,
                [Ring(float(r["x_mm"]), float(r["y_mm"]), float(r["r_mm"]), int(r["hits"])) for r in rows],
            )
