"""From a running card to the files of `nanet run`."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from nanet import registers
from nanet.binding.decoding import decode
from nanet.binding.library import ALIGNMENT
from nanet.device import Buffer, Device, DeviceError, NicState, Status
from nanet.errors import tell
from nanet.formats.deliveries import Deliveries
from nanet.formats.result_names import TX
from nanet.geometry import Geometry
from nanet.host_stages import HostStages
from nanet.progress import progress
from nanet.results import hints, writing
from nanet.results.bursts import BurstLog
from nanet.results.completion import STREAMS, Outcome, check_formats, complete, statistics, trigger_settings
from nanet.results.decisions import TriggerSettings
from nanet.settings.card_setup import Setup
from nanet.ttc import Source
from nanet.units import CYCLE_NS
from nanet_tools.runs.spool import Spool

GATHER_NS = 1_000_000  # long, because each buffer costs Python the same however little it holds
WAIT_NS = 10_000_000
SETTLE_NS = 100_000  # for full queues to empty through the ring finder
COUNT_SECONDS = 0.5  # counters wrap in 0.9 s at the soonest
MANY_RECORDS = 100_000
NUMBERS = 2**32


def fullest_mode(card: Device, process: str = "card") -> str:
    """The most that this card can give, with the host's help if `process` allows it."""
    if process == "host" or card["build.features.ring_finder"]:
        return "rings"
    if not card["build.features.merger"]:
        return "raw"
    return "rings" if process == "split" else "events"


class Acquisition:
    """Call `prepare`, `gather` and `write`. `count` limits the datagrams, or the events."""

    def __init__(self, card: Device, setup: Setup, folder: Path, spool: Spool, count: int | None) -> None:
        self._card, self._setup, self._folder = card, setup, folder
        self._spool = spool
        self._streams, self._links = STREAMS[setup.mode], card["build.links"]
        self._limit = count or math.inf
        self._records = 0  # of the first stream
        self._first: int | None = None  # its first record's number
        self._span = 0  # from there to the end of the last that is kept, dropped ones included
        self._seconds = 0.0
        self._failure: str | None = None
        self._before: dict[str, int] = {}
        self._counters: dict[str, int] = {}
        self._bursts = BurstLog(setup.process_in_force, setup.shape)
        self._host: HostStages | None = None
        self._tubes: Geometry = {}
        self._trigger: TriggerSettings | None = None
        self._nic: NicState | None = None

    def prepare(self, tubes: Geometry) -> None:
        check_formats(self._setup)
        self._tubes = tubes
        self._card["multistream.to_boards"] = 0
        self._setup.load(self._card, self._links)
        self._trigger = trigger_settings(self._setup, self._card)
        if self._setup.card_mode == "rings":
            self._card.load_geometry(tubes)
        if self._setup.card_mode != self._setup.mode:
            self._host = HostStages(self._card, self._card, self._setup, tubes)
            if self._setup.primitives and self._card["ttc.source"] != Source.DATA:
                tell(
                    "warning: the host's primitives go by the data's time, not by ttc.source, and leave out "
                    "empty frames; a processor that counts packets, as NA62's does, needs --process card"
                )

    def gather(
        self,
        seconds: Callable[[], float],
        ended: Callable[[], bool],
        report: Callable[..., None] = lambda **_: None,
    ) -> None:
        """`report` gets the counts, from when the streams run. If the card fails, what has come is kept."""
        card, size = self._card, self._setup.buffer_bytes

        def count() -> float:
            self._counters, self._nic = self._count(), card.nic()
            report(
                seconds=round(self._seconds, 3),
                records=self._records,
                dropped=registers.dropped(self._counters),
            )
            return self._seconds

        self._before = card.counters()
        for stream in reversed(STREAMS[self._setup.card_mode]):  # so that no event comes without its rings
            card.register(
                stream,
                buffers=self._setup.buffers,
                buffer_bytes=max(size - size % ALIGNMENT, ALIGNMENT),
                gather_ns=GATHER_NS,
            )
        counted = count()
        try:
            while self._records < self._limit and not ended():
                if buffer := card.wait(timeout_ns=WAIT_NS):
                    self._keep(buffer)
                elif self._host:
                    self._spool_all(self._host.idle(WAIT_NS - GATHER_NS))
                    self._host.send_last_frame()
                self._seconds = seconds()
                if self._seconds - counted >= COUNT_SECONDS:
                    counted = count()
            self._finish()
            count()
        except DeviceError as error:
            if error.status != Status.CARD_FAILED:
                raise
            self._failure = str(error)

    def _count(self) -> dict[str, int]:
        """Since the streams began: what came during the set-up is no loss. Each burst restarts its own."""
        counters = {
            name: count if name.startswith("burst.") else count - self._before[name]
            for name, count in self._card.counters().items()
        }
        counters = self._host.counters(counters) if self._host else counters
        self._bursts.add_reading(counters)
        return counters

    def _finish(self) -> None:
        """The source stops first, and what is then inside the card comes out."""
        card = self._card
        card["multistream.to_boards"] = 0
        if self._setup.card_mode != "raw" and not self._nic:  # which delivers all that came before its stop
            # With time sorters the stop ends the burst. A time-out before that would make their hits late.
            cycles = 0 if self._setup.shape.sorter_places else card["event_merger.timeout"]
            end = card.time_ns() + round(cycles * CYCLE_NS) + SETTLE_NS
            while (left := end - card.time_ns()) > 0:
                if buffer := card.wait(timeout_ns=left):
                    self._keep(buffer)
        for stream in STREAMS[self._setup.card_mode]:
            card.stop(stream)
        while buffer := card.wait():
            self._keep(buffer)
        if self._host:
            self._spool_all(self._host.finish())
            self._host.send_last_frame()
            if self._setup.primitives:  # so that the card's counters have it
                card.flush(WAIT_NS)

    def _keep(self, buffer: Buffer) -> None:
        with buffer:
            if buffer.faults:
                raise DeviceError(
                    Status.CARD_FAILED, f"the card could not write to {buffer.fault_address:#x}"
                )
            self._spool_all(self._host.process(buffer) if self._host else [buffer])

    def _spool_all(self, buffers: Iterable[Buffer]) -> None:
        for buffer in buffers:
            if buffer.stream == self._streams[0]:
                wanted = int(min(buffer.records, self._limit - self._records))
                if not wanted:
                    continue
                self._first = buffer.first if self._first is None else self._first
                self._span += (buffer.first + wanted - self._first - self._span) % NUMBERS
                self._records += wanted
            self._spool.add(buffer)

    def write(self) -> Outcome:
        """It needs the card no more."""
        if self._records >= MANY_RECORDS:
            tell(f"writing {self._records} records")
        with ExitStack() as files:
            writer = writing.ResultWriter(
                self._folder, self._setup.mode, files, self._bursts, self._setup.sizing.scale, self._trigger
            )
            advance, left = files.enter_context(progress("writing", self._records, " records")), self._records
            for buffer in self._spool:
                taken = Deliveries([], [], [], [], [])
                decode(buffer, taken)
                if buffer.stream == self._streams[0]:
                    del taken.datagrams[left:], taken.events[left:], taken.event_numbers[left:]
                    advance(min(left, buffer.records))
                    left -= min(left, buffer.records)
                writer.add(self._renumbered(taken))
        (self._folder / TX).unlink()  # the host does not see what the card sends

        stats = statistics(self._setup, self._links, writer, self._counters)
        stats |= {"records": self._records, "seconds": round(self._seconds, 6)}
        if self._nic:
            facts = {name: value for name, value in self._nic._asdict().items() if name != "advice"}
            stats |= {"process": "host", "nic": facts}
        if self._failure or self._records >= self._limit:  # the card has counted more than was kept
            stats.pop("lost_hits", None)
        if self._failure:
            stats["failure"] = self._failure
        warnings = []
        if self._setup.mode == "rings" and (bare := writer.events - writer.ring_events) > 0:
            warnings.append(f"{bare} event(s) lost their rings")
        warnings += complete(self._folder, self._setup, self._tubes, stats)
        links = self._setup.addresses(self._links)
        notes = hints.hints(stats, links, None, self._setup.promiscuous)
        if outside := stats["dropped"].get("no_destination"):
            notes.append(
                f"the {outside} with no_destination came just before or after the capture, not during it"
            )
        return Outcome(stats, warnings, notes)

    def _renumbered(self, taken: Deliveries) -> Deliveries:
        """The card counts events from its reset, and a result from its own first."""
        first = self._first or 0
        rings = (rings._replace(event=(rings.event - first) % NUMBERS) for rings in taken.rings)
        return taken._replace(
            rings=[each for each in rings if each.event < self._span],
            event_numbers=[(number - first) % NUMBERS for number in taken.event_numbers],
        )
