"""The trigger's part of a result: primitives.csv, scores.csv, and its counts in stats.json."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, TextIO

from nanet.formats import result_names as names
from nanet.formats.deliveries import RingEvent
from nanet.formats.trigger_counts import LINE_COUNTS, LineCounts, TriggerCounts
from nanet.packets.primitive_id import PrimitiveId
from nanet.registers import SCALE, Readable
from nanet.units import FINE_PER_CLOCK, SCALE_STEPS, TIMES, UNITS_PER_MM

MERGED, REJECTED, WITHHELD = (
    "event_merger.collector.events",
    "filter_guard.output.rejected",
    "trigger.withheld",
)
# A filter's answers that its guard refused, each of which cost an event.
REFUSED_ANSWERS = tuple(
    f"filter_guard.output.dropped.filtered_{fault}"
    for fault in ("bad_header", "wrong_time", "bad_length", "bad_channel")
)


def sent_to_memory(counters: Mapping[str, int]) -> int:
    """The merged events that neither the filter nor the selection removed."""
    return counters[MERGED] - sum(counters.get(name, 0) for name in (REJECTED, *REFUSED_ANSWERS, WITHHELD))


class TriggerSettings(NamedTuple):
    """Those that a result needs to tell what the ring records and the counters mean."""

    filter: bool
    classifier: bool
    min_rings: int
    min_electrons: int
    select: bool
    sample: int
    names: Mapping[int, str]  # of the lines that are enabled
    prescales: Mapping[int, int]
    electron_radii: range  # in steps of `unit_mm`
    unit_mm: float
    offset: int  # in fine units

    @classmethod
    def of(cls, card: Readable, lines: Mapping[int, str], select: bool) -> "TriggerSettings":
        """From the registers, however they were set. The card's own `select` is off if the host selects."""
        return cls(
            bool(card["build.features.filter"]),
            bool(card["build.features.classifier"]),
            card["primitives.min_rings"],
            card["primitives.min_electrons"],
            select,
            card["trigger.sample"],
            lines,
            {line: card[f"trigger.line[{line}].prescale"] for line in lines},
            range(card["primitives.electron_min"], card["primitives.electron_max"] + 1),
            card[SCALE] / SCALE_STEPS / UNITS_PER_MM,
            card["primitives.offset"],
        )

    def counts(
        self, counters: Mapping[str, int], seconds: float | None, undecided: list[tuple[int, int]]
    ) -> TriggerCounts:
        lines = {
            name: LineCounts(
                line, self.prescales[line], *(counters[f"trigger.line[{line}].{key}"] for key in LINE_COUNTS)
            )
            for line, name in self.names.items()
        }
        return TriggerCounts(
            self.filter,
            self.classifier,
            self.min_rings,
            self.min_electrons,
            self.select,
            self.sample,
            merged=counters[MERGED],
            rejected=counters.get(REJECTED, 0),
            seen=counters["trigger.events"],
            too_few_rings=counters["trigger.too_few_rings"],
            too_few_electrons=counters["trigger.too_few_electrons"],
            accepted=counters["trigger.accepted"],
            sampled=counters["trigger.sampled"],
            withheld=counters[WITHHELD],
            selected=max(counters["trigger.events"] - counters[WITHHELD], 0),
            lines=lines,
            seconds=seconds,
            undecided=undecided,
        )


class DecisionWriter:
    """Takes the ring records in order, numbered from 0."""

    def __init__(self, folder: Path, files: ExitStack, settings: TriggerSettings) -> None:
        def table(name: str, columns: Sequence[str]) -> TextIO:
            file = files.enter_context((folder / name).open("w", encoding="ascii", newline=""))
            file.write(",".join(columns) + "\n")
            return file

        self._settings, self._enabled = settings, sum(1 << line for line in settings.names)
        self._primitives = table(names.PRIMITIVES, names.PRIMITIVE_COLUMNS)
        self._scores = table(names.SCORES, names.SCORE_COLUMNS) if settings.classifier else None
        self._next = 0
        self._gaps: list[tuple[int, int]] = []

    def add(self, records: Iterable[RingEvent]) -> None:
        for record in records:
            number = record.event
            if number > self._next:
                self._gaps.append((self._next, number - 1))
            self._next = number + 1
            if record.lines:
                time = (record.timestamp * FINE_PER_CLOCK + record.fine + self._settings.offset) % TIMES
                timestamp, fine = divmod(time, FINE_PER_CLOCK)
                self._primitives.write(f"{number},{timestamp},{fine},{self._id(record)}\n")
            if self._scores:  # a score has at most twelve digits, and repr gives them all
                scores = ",".join(map(repr, record.scores))
                self._scores.write(f"{number},{record.timestamp},{record.fine},{scores}\n")

    def undecided(self, last_event: int) -> list[tuple[int, int]]:
        """The first and last of each run of events whose record did not come."""
        return self._gaps + [(self._next, last_event)] * (last_event >= self._next)

    def _id(self, record: RingEvent) -> int:
        radii, unit_mm = self._settings.electron_radii, self._settings.unit_mm
        electrons = sum(round(ring.r_mm / unit_mm) in radii for ring in record.rings)
        fields = PrimitiveId(len(record.rings), electrons, record.cut, bool(record.flags), record.lines)
        return fields.pack(self._enabled)
