"""The files that a run writes."""

import json
import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from nanet import capture
from nanet.errors import NanetError
from nanet.formats import pace
from nanet.formats.deliveries import Deliveries
from nanet.formats.events import Event
from nanet.formats.result_flags import THINNED
from nanet.formats.result_names import DATAGRAMS, EVENTS, RING_COLUMNS, RINGS, TX
from nanet.formats.trigger_counts import TriggerCounts
from nanet.geometry import COLUMNS, Geometry
from nanet.results.bursts import BurstLog
from nanet.results.decisions import MERGED, DecisionWriter, TriggerSettings, sent_to_memory
from nanet.units import FINE_PER_CLOCK, MAX_RING_HITS


class ResultWriter:
    """Writes the deliveries of one mode as they come. A raw run has no `trigger`."""

    def __init__(
        self,
        folder: Path,
        mode: str,
        files: ExitStack,
        bursts: BurstLog,
        scale: float,
        trigger: TriggerSettings | None,
    ) -> None:
        self.events = self.ring_events = self.rings = 0
        self.folder, self.bursts = folder, bursts
        self._trigger, self._last_event = trigger, -1
        self._decisions = DecisionWriter(folder, files, trigger) if trigger and mode == "rings" else None
        self.sent = capture.Writer(files.enter_context((folder / TX).open("wb")))
        self._mode = mode
        self._decimals = 2 + max(math.ceil(-math.log10(scale)), 0)  # enough to tell every step apart
        if mode == "raw":
            self._spool = files.enter_context(_sorted_by_port(folder / DATAGRAMS))
        else:
            self._events = files.enter_context((folder / EVENTS).open("w", encoding="ascii", newline=""))
        if mode == "rings":
            self._rings = files.enter_context((folder / RINGS).open("w", encoding="ascii", newline=""))
            self._rings.write(",".join(RING_COLUMNS) + "\n")

    @property
    def flagged(self) -> Counter[str]:
        """Events, by flag."""
        return self.bursts.flagged

    def trigger_counts(self, counters: Mapping[str, int]) -> TriggerCounts | None:
        if not self._trigger:
            return None
        undecided = self._decisions.undecided(self._last_event) if self._decisions else []
        merged = counters[MERGED]
        uncut = sent_to_memory(counters) == merged
        seconds = self.bursts.seconds(merged) if uncut else pace.seconds(counters, merged, self.bursts.shape)
        return self._trigger.counts(counters, seconds, undecided)

    def add(self, deliveries: Deliveries) -> None:
        if self._mode == "raw":
            rows = ((port, payload) for port, payload, _ in deliveries.datagrams)
            self._spool.executemany("INSERT INTO datagrams VALUES (?, ?)", rows)
        for number, event in zip(deliveries.event_numbers, deliveries.events, strict=True):
            timestamp, fine, hits, _, values = event
            thinned = self._mode == "rings" and len(hits) > MAX_RING_HITS
            flags = int(event.flags) | THINNED * thinned
            record = {"event": number, "timestamp": timestamp, "fine": fine, "hits": hits}
            if values is not None:
                record["values"] = values
            self._events.write(json.dumps(record | {"flags": flags} if flags else record) + "\n")
            self.events += 1
            self._last_event = number
            self.bursts.add_event(number, event, flags)
        if self._decisions:
            self._decisions.add(deliveries.rings)
        places = self._decimals
        for timestamp, fine, rings, _, flags, thinned, number, *_ in deliveries.rings:
            for index, (x, y, r, count, quality) in enumerate(rings):
                self._rings.write(
                    f"{number},{timestamp},{fine},{index},{x:.{places}f},{y:.{places}f},{r:.{places}f},{count},"
                    f"{flags | THINNED * thinned},{quality:.{places + 2}f}\n"
                )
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


def write_geometry(path: Path, tubes: Geometry) -> None:
    rows = [",".join(COLUMNS), *(f"{channel},{x},{y}" for channel, (x, y) in sorted(tubes.items()))]
    path.write_text("\n".join([*rows, ""]), encoding="ascii", newline="")


def write_truth(path: Path, truth: Iterable[Event]) -> None:
    with path.open("w", encoding="ascii", newline="") as lines:
        for number, hits, rings, time, values in truth:
            record: dict[str, object] = {"event": number}
            if time is not None:
                record["timestamp"], record["fine"] = divmod(time, FINE_PER_CLOCK)
            record["hits"] = hits
            if values is not None:
                record["values"] = values
            lines.write(json.dumps(record | {"rings": rings}) + "\n")
