"""A result as arrays."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nanet.errors import NanetError
from nanet.formats.result_names import PRIMITIVES, STATS
from nanet.result_folder import ResultFolder
from nanet.results import summary
from nanet_tools.analysis import run_arrays
from nanet_tools.analysis.run_arrays import UNKNOWN, RunArrays, Table, Truth
from nanet_tools.notebook.telling import telling, warn
from nanet_tools.runs.assessing import assess, truth_of


class Result:
    """A folder of results. Its tables are NumPy's structured arrays, and are read when first used."""

    def __init__(self, path: str | os.PathLike[str], truth: str | os.PathLike[str] | None = None) -> None:
        """`truth` takes the place of the folder's own."""
        with telling():
            self.path = Path(path).expanduser().absolute()
            self._version = self._version_now()
            self._folder = ResultFolder(self.path)
        self.stats = self._folder.stats
        self.truth = Path(truth).expanduser().absolute() if truth else truth_of(self._folder)

    def __repr__(self) -> str:
        return summary.table(self.stats)

    @property
    def events(self) -> Table:
        return self._arrays.events

    @property
    def rings(self) -> Table:
        return self._arrays.rings

    @cached_property
    def hits(self) -> Table:
        with telling():
            return run_arrays.hits(self._unchanged())

    @cached_property
    def primitives(self) -> Table:
        with telling():
            return run_arrays.primitives(self._unchanged())

    @property
    def scores(self) -> NDArray[np.float64]:
        """The classifier's four, for each of the `events`."""
        if self._arrays.scores is None:
            raise NanetError(f"{self.path} has no scores: they need a classifier, and rings mode")
        return self._arrays.scores

    @property
    def true_events(self) -> Table:
        return self._truth.events

    @property
    def true_rings(self) -> Table:
        return self._truth.rings

    def fired(self, line: str | int | None = None) -> NDArray[np.bool_]:
        """For each of the `events`, whether the line of that name or number fired, or with none any line."""
        trigger = self._folder.trigger
        if not (trigger and self._folder.has_primitives):
            raise NanetError(f"{self.path} does not record each event's lines: {self._why_no_lines()}")
        numbers = {name: counts.line for name, counts in trigger.lines.items()}
        number = numbers.get(line) if isinstance(line, str) else line
        if line is not None and (isinstance(line, bool) or number not in numbers.values()):
            known = ", ".join(f"{name!r} ({own})" for name, own in numbers.items()) or "none"
            raise NanetError(f"the menu has no enabled line {line!r}; it has {known}")
        bits = 0xFF if number is None else 1 << int(number)
        fired: NDArray[np.bool_] = self.events["lines"].clip(0) & bits != 0
        return fired

    def score(self) -> dict[str, Any]:
        """What `nanet score --json` prints."""
        with telling():
            found = assess(self._unchanged(), self.truth)
        warn(found.warnings)
        return found.as_json()

    def awkward(self) -> Any:
        """An Awkward array with a record for each of the `events`, and its hits and rings as lists."""
        import awkward as ak  # slow to import

        def lists(table: Table, counts: NDArray[np.int32]) -> Any:
            columns = {name: column(table, name) for name in _names(table) if name != "event"}
            return ak.unflatten(ak.zip(columns), np.ascontiguousarray(counts))

        def column(table: Table, name: str) -> Any:
            if table[name].dtype == object:
                return ak.from_numpy(table[name].astype(str))
            return np.ascontiguousarray(table[name])

        events = self.events
        fields = {name: column(events, name) for name in _names(events)}
        fields["hits"] = lists(self.hits, events["nhits"].clip(0))
        fields["rings"] = lists(self.rings, events["nrings"])
        if self._arrays.scores is not None:
            fields["scores"] = np.ascontiguousarray(self.scores)
        if self.truth:
            partners, rows = self.true_events["partner"], np.full(len(events), UNKNOWN)
            rows[partners[partners >= 0]] = np.flatnonzero(partners >= 0)
            true_rings = lists(self.true_rings, self.true_events["nrings"])
            fields["true_rings"] = true_rings[ak.mask(rows, rows >= 0) if UNKNOWN in rows else rows]
        return ak.zip(fields, depth_limit=1)

    def _why_no_lines(self) -> str:
        if self._folder.mode != "rings":
            return f"its run was in {self._folder.mode} mode, and only rings mode does"
        if not self._folder.trigger:
            return "an earlier version made it; run its capture again, or count a cut's events with `scan`"
        return f"it lacks the run's {PRIMITIVES}"

    @cached_property
    def _arrays(self) -> RunArrays:
        with telling():
            return run_arrays.read(self._unchanged())

    @cached_property
    def _truth(self) -> Truth:
        with telling():
            if self.truth and (truth := run_arrays.read(self._unchanged(), self.truth).truth):
                warn(truth.pairing.warnings(self.truth) if truth.pairing.mismatch else ())
                return truth
        raise NanetError(f"{self.path} has no truth; give one to `run` or to `Result`")

    def _unchanged(self) -> ResultFolder:
        """A cell that is run again may have put another result in its place."""
        if self._version_now() != self._version:
            raise NanetError(f"{self.path} no longer holds this result; open it again with Result")
        return self._folder

    def _version_now(self) -> tuple[int, int] | None:
        path = self.path / STATS
        return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None


def _names(table: Table) -> tuple[str, ...]:
    return table.dtype.names or ()
