"""A run's counters as a funnel: what each stage of the card passed on, and what it cut, and what it lost."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from nanet.formats.trigger_counts import TriggerCounts, trigger_of
from nanet.registers import COUNTED_BY_THE_MAC
from nanet.results.board_faults import lost_upstream

LINKS, BOARDS = "link_*", "decompressor[*]"
DECODERS, SORTERS = "hit_decoder[*]", "time_sorter.board[*]"
FILTER = "filter_guard.output"
RAW, EVENTS, RINGS = "tcl.clop[0]", "tcl.clop[1]", "tcl.clop[2]"
TROUBLES = {
    "sequence numbers skipped": f"{BOARDS}.skipped",
    "restarts of a board": f"{BOARDS}.restarts",
    "restarts of a board's clock": f"{SORTERS}.follower.restarts",
    "restarts of the merger": "event_merger.sorter.restarts",
    "time-outs of a board": "event_merger.sorter.timeouts[*]",
    "events truncated": "event_merger.collector.truncated",
    "events thinned for fitting": "ring_reco.input.cut_events",
    "hits not on the map": "ring_reco.table.unmapped_hits",
}


class Stage(NamedTuple):
    name: str
    passed: int
    lost: Mapping[str, int] = {}  # by reason
    aside: Mapping[str, int] = {}  # taken out on purpose, such as pings that were answered
    remark: str = ""

    @property
    def came(self) -> int:
        return self.passed + sum(self.lost.values()) + sum(self.aside.values())


class Section(NamedTuple):
    """Stages that count in one unit. The first has all that came."""

    unit: str
    stages: list[Stage]


class Funnel(NamedTuple):
    sections: list[Section]
    other_losses: dict[str, int]  # in units of their own, such as hits or bursts of DMA
    troubles: dict[str, int]  # what explains missing data that the card did not drop
    cuts: bool = False  # the trigger removed events, on purpose

    @property
    def lossy(self) -> bool:
        return bool(self.other_losses) or any(stage.lost for _, stages in self.sections for stage in stages)


class _Counters:
    """Sums over links and boards, and remembers which losses have been given a stage."""

    def __init__(self, counters: Mapping[str, int]) -> None:
        self._counters = counters
        self.unplaced = {
            name: count
            for name, count in counters.items()
            if count and ".dropped." in name and not name.endswith(COUNTED_BY_THE_MAC)
        }

    def total(self, pattern: str) -> int:
        return sum(self._counters[name] for name in _matching(self._counters, pattern))

    def losses(self, group: str, reason: str = "*") -> dict[str, int]:
        found: Counter[str] = Counter()
        for name in _matching(self.unplaced, f"{group}.dropped.{reason}"):
            found[name.rpartition(".")[2]] += self.unplaced.pop(name)
        return dict(found.most_common())

    def stage(self, name: str, group: str, passed: str, **aside: int) -> Stage:
        return Stage(name, self.total(f"{group}.{passed}"), self.losses(group), _occurred(aside))

    def memory(self, name: str, clop: str) -> Stage:
        aside = {reason: self.total(f"{clop}.{reason}") for reason in ("idle", "prescaled")}
        return self.stage(name, clop, "delivered", **aside)


def _matching(names: Iterable[str], pattern: str) -> list[str]:
    return list(filter(re.compile(re.escape(pattern).replace(r"\*", r"\w+")).fullmatch, names))


def _occurred(counts: Mapping[str, int]) -> dict[str, int]:
    return {reason: count for reason, count in counts.items() if count > 0}


def of_run(stats: Mapping[str, Any], each_line: bool = True) -> Funnel:
    counters, mode, trigger = _Counters(stats["counters"]), stats["mode"], trigger_of(stats)
    # A datagram is one frame and holds one packet, so the unit lasts until packets are unpacked.
    sections = [Section("frames", _frames(counters, mode, _occurred(stats.get("skipped", {}))))]
    if mode != "raw" and (hits := _hits(counters))[0].passed:
        sections.append(Section("hits", hits))
    if mode != "raw":
        sections += [Section("fragments", _fragments(counters)), *_events(counters, mode, trigger, each_line)]
    if made := counters.total("primitives.encoder.primitives"):
        lost = counters.losses("primitives.*", "*_primitive")
        sent = Stage("Sent", counters.total("primitives.sender.primitives"), lost)
        sections.append(Section("primitives", [Stage("Made", made), sent]))
    others: Counter[str] = Counter()
    for name, count in counters.unplaced.items():
        others[name.rpartition(".")[2]] += count
    others["packets lost upstream"] = lost_upstream(stats["counters"], stats.get("process") == "host")
    troubles = _occurred({trouble: counters.total(pattern) for trouble, pattern in TROUBLES.items()})
    flagged = {
        flag: count
        for flag, count in stats.get("flagged", {}).items()
        if flag not in ("truncated", "thinned")
    }
    troubles |= {f"events flagged {flag}": count for flag, count in flagged.items()}
    cuts = bool(trigger and (trigger.rejected or trigger.accepted < trigger.seen))
    return Funnel(sections, _occurred(dict(others.most_common())), troubles, cuts)


def _frames(counters: _Counters, mode: str, skipped: Mapping[str, int]) -> list[Stage]:
    arrived = counters.total(f"{LINKS}.mac.receiver.starts")
    answered = counters.total(f"{LINKS}.stack.receive.answered.*")
    stages = [Stage("In the captures", arrived + sum(skipped.values()))] if skipped else []
    stages += [
        Stage("On the wire", arrived, aside=skipped),
        counters.stage("MAC", f"{LINKS}.mac.receiver", "frames"),
        counters.stage("UDP offload", f"{LINKS}.stack.receive", "datagrams", answered=answered),
        counters.stage("Packet buffer", f"{LINKS}.buffer", "packets"),
        counters.stage("Port table", "multistream.link[*]", "datagrams"),
    ]
    if mode == "raw":
        return [*stages, counters.memory("In memory", RAW)]
    for_no_board = stages[-1].passed - counters.total("multistream.link[*].board[*]")
    return [*stages, counters.stage("Decoders", BOARDS, "packets", for_no_board=for_no_board)]


def _hits(counters: _Counters) -> list[Stage]:
    """Only time sorters count them. A user's decoder need not, so what came is also taken from what left."""
    ordered = Stage("Time sorters", counters.total(f"{SORTERS}.cutter.hits"), counters.losses(f"{SORTERS}.*"))
    lost = counters.losses(DECODERS)
    passed = max(counters.total(f"{DECODERS}.hits") - sum(lost.values()), ordered.came)
    timed = Stage("Given a time", passed, lost)
    return [Stage("In the packets", timed.came), timed, ordered]


def _fragments(counters: _Counters) -> list[Stage]:
    stages = [Stage("Decoded", counters.total("event_merger.intake[*].fragments"))]
    for name, group in (("Merger's intake", "intake[*]"), ("In an event", "collector")):
        lost = counters.losses(f"event_merger.{group}", "*_fragment")
        stages.append(Stage(name, max(stages[-1].passed - sum(lost.values()), 0), lost))
    return stages


def _events(counters: _Counters, mode: str, trigger: TriggerCounts | None, each_line: bool) -> list[Section]:
    """An event's hits and its rings go to memory side by side: either can be lost without the other."""
    stages = [Stage("Merged", counters.total("event_merger.collector.events"))]
    memory = [counters.memory("Hits in memory", EVENTS)]
    if mode == "rings":
        memory.append(counters.memory("Rings in memory", RINGS))
    if trigger and trigger.filter:
        lost = {**counters.losses(FILTER, "filtered_bad_*"), **counters.losses(FILTER, "filtered_wrong_time")}
        stages.append(Stage("Filter", trigger.seen, lost, _occurred({"rejected": trigger.rejected})))
    if trigger and trigger.select:
        memory.insert(0, _selection(trigger))
    if not (trigger and trigger.decides):
        return [Section("events", stages + memory)]
    # The way to memory branches off before the cuts, which reach it only through the selection.
    lines = [Section("lines of the menu", list(_lines(trigger)))] if trigger.lines and each_line else []
    return [Section("events", [*stages, *_cuts(trigger)]), *lines, Section("events for the host", memory)]


def _cuts(trigger: TriggerCounts) -> Iterator[Stage]:
    left = trigger.seen
    for name, least, too_few, noun in (
        ("min_rings", trigger.min_rings, trigger.too_few_rings, "ring"),
        ("min_electrons", trigger.min_electrons, trigger.too_few_electrons, "electron-like ring"),
    ):
        if least:
            left = max(left - too_few, 0)
            reason = f"with no {noun}" if least == 1 else f"with under {least} {noun}s"
            yield Stage(name, left, aside=_occurred({reason: too_few}))
    if trigger.lines:
        yield Stage("Menu", trigger.accepted, aside=_occurred({"fired no line": left - trigger.accepted}))


def _lines(trigger: TriggerCounts) -> Iterator[Stage]:
    """Side by side: each is offered the same events."""
    offered = trigger.seen - trigger.too_few_rings - trigger.too_few_electrons
    for name, line in trigger.lines.items():
        cuts = {
            "did not match": offered - line.matched,
            "vetoed": line.vetoed,
            f"by prescale {line.prescale:,}" if line.prescale else "matched (it never fires)": line.prescaled,
        }
        yield Stage(name, line.fired, aside=_occurred(cuts))


def _selection(trigger: TriggerCounts) -> Stage:
    remark = f"{trigger.accepted:,} accepted + {trigger.sampled:,} sampled, 1 in {trigger.sample:,}"
    aside = _occurred({"withheld": trigger.withheld})
    return Stage("Selection", trigger.selected, aside=aside, remark=remark * bool(trigger.sample))
