"""A scan from its request to its points: what can be modelled, and what must be simulated."""

import functools
import itertools
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from nanet import registers, settings
from nanet.errors import NanetError
from nanet.settings import REGISTERS
from nanet.settings.card_setup import Setup
from nanet.settings.menu import MENU
from nanet.settings.setting_keys import KEYS, PRIMITIVES, TRIGGER, plain
from nanet_tools.analysis.trigger_tally import WHOLE, Tally
from nanet_tools.runs.choices import Choices, as_in_a_file
from nanet_tools.scans import bursts as work
from nanet_tools.scans import older_results, sweep, workers
from nanet_tools.scans.bursts import Burst, Change, Done
from nanet_tools.scans.workers import Task

MOST_SIMULATED_POINTS = 100
# Of a range that names no step.
MODELLED_STEPS, SIMULATED_STEPS = 30, 12

_AFTER_THE_RINGS = (MENU, *TRIGGER, *PRIMITIVES, "also")
_THEIR_REGISTERS = ("trigger.", "primitives.")


class Point(NamedTuple):
    value: Any  # None for a working point at which the setting has none, as with a limit that is not set
    is_working: bool
    tally: Tally


class Plan(NamedTuple):
    bursts: list[Burst]  # those with captures are simulated
    key: str
    values: list[Any]
    working_value: Any
    by_model: bool
    lines: list[str]  # of the menu, at any point
    builds: list[Task[None]]

    @property
    def changes(self) -> list[Change]:
        asked: list[Change] = [(self.key, value) for value in self.values]
        return asked if self.working_value in self.values else [*asked, None]

    @property
    def simulations(self) -> int:
        return sum(bool(burst.captures) for burst in self.bursts) * (
            1 if self.by_model else len(self.changes)
        )

    @property
    def own_line(self) -> str:
        """The one that the key belongs to, or else the whole trigger."""
        line = _line_and_key(self.key)[0]
        return line if line in self.lines else WHOLE


def plan(bursts: Sequence[Burst], key: str, values: sweep.Span | Iterable[Any], simulate: bool) -> Plan:
    """Refuses all that it can before any work. With `simulate`, no point is modelled."""
    _check_together(bursts)
    first, key = bursts[0], key if plain(key).startswith(f"{MENU}.") else plain(key)
    bases = [next(burst.setups([None])) for burst in bursts]
    for burst, base in zip(bursts, bases, strict=True):
        if _trigger_of(base) != _trigger_of(bases[0]):
            raise NanetError(
                f"{first.name} and {burst.name} have different triggers, so their counts cannot be added; "
                "give one for all with --settings"
            )
    listed = _listed(first, key, values)
    setups = list(first.setups([(key, value) for value in listed]))
    by_model = not simulate and all(_up_to_rings(setup) == _up_to_rings(bases[0]) for setup in setups)
    if not by_model and len(listed) > MOST_SIMULATED_POINTS:
        raise NanetError(
            f"each of those {len(listed)} points needs a simulation, and the limit is {MOST_SIMULATED_POINTS}"
        )
    ready = [
        burst.with_captures(reason)
        if (reason := _why_simulated(burst, base, setups, key, by_model, simulate))
        else burst
        for burst, base in zip(bursts, bases, strict=True)
    ]
    now = [_value_of(base, key) for base in bases]
    lines = dict.fromkeys(name for setup in (bases[0], *setups) for name in setup.line_names().values())
    cards = [(burst, base) for burst, base in zip(ready, bases, strict=True) if burst.captures]
    cards += [] if by_model else [(ready[0], setup) for setup in setups]
    working_value = now[0] if now.count(now[0]) == len(now) else None
    return Plan(ready, key, listed, working_value, by_model, list(lines), _builds(cards))


def carry_out(plan: Plan, jobs: int | None = None, cluster: Any = None) -> tuple[list[Point], list[str]]:
    """The points, each summed over the bursts, and the warnings."""
    changes = plan.changes
    tasks: list[Task[Done]]
    if plan.by_model:
        tasks = [Task(burst.name, partial(work.model, burst, changes)) for burst in plan.bursts]
    else:
        tasks = [
            Task(f"{burst.name}, at {work.spell(change)}", partial(work.simulate, burst, change))
            for burst, change in itertools.product(plan.bursts, changes)
        ]
    done = workers.perform(tasks, plan.builds, jobs, cluster)
    tallies = [tally for each in done for tally in each.tallies]
    for start in range(0, len(tallies), len(changes)):
        _share_the_time(tallies[start : start + len(changes)])
    points = [
        Point(
            change[1] if change else plan.working_value,
            change is None or change[1] == plan.working_value,
            functools.reduce(operator.add, tallies[index :: len(changes)]),
        )
        for index, change in enumerate(changes)
    ]
    firsts: dict[str, str] = {}  # a warning that many runs share is given once
    for task, each in zip(tasks, done, strict=True):
        for warning in each.warnings:
            firsts.setdefault(warning, task.name)
    return points, [f"{name}: {warning}" for warning, name in firsts.items()]


def _share_the_time(tallies: Sequence[Tally]) -> None:
    """Of one burst. Where a filter left few events, the point that left most knows its length better."""
    best = max(tallies, key=lambda tally: tally.timed_by)
    for tally in tallies:
        if tally.timed_by < tally.events:
            tally.seconds = best.seconds


def _check_together(bursts: Sequence[Burst]) -> None:
    if not bursts:
        raise NanetError("a scan needs at least one result or capture")
    seen = set()
    for burst in bursts:
        if bool(burst.truth) != bool(bursts[0].truth):
            lacking = bursts[0] if burst.truth else burst
            raise NanetError(
                f"{lacking.name} has no truth, and other bursts have; give one for each, or none"
            )
        if (place := (burst.folder or burst.captures[0]).resolve()) in seen:
            raise NanetError(f"{burst.name} is given twice, which would make the errors look too small")
        seen.add(place)


def _listed(burst: Burst, key: str, values: sweep.Span | Iterable[Any]) -> list[Any]:
    def is_valid(value: float) -> bool:
        try:
            return bool(list(burst.setups([(key, value)])))
        except NanetError:
            return False

    if isinstance(values, sweep.Span):
        is_free = plain(key).startswith((f"{MENU}.", *_THEIR_REGISTERS)) or key in TRIGGER
        return values.values(MODELLED_STEPS if is_free else SIMULATED_STEPS, is_valid)
    listed = as_in_a_file(list(itertools.islice(values, sweep.MOST_POINTS + 1)))
    if not 0 < len(listed) <= sweep.MOST_POINTS:
        raise NanetError(f"a scan has 1 to {sweep.MOST_POINTS} points")
    if None in listed:
        raise NanetError(f"{key}: None is not a value")
    once = [value for index, value in enumerate(listed) if value not in listed[:index]]
    return sorted(once) if all(map(sweep.is_number, once)) else once


def _why_simulated(
    burst: Burst, base: Setup, points: Sequence[Setup], key: str, by_model: bool, asked: bool
) -> str | None:
    if not by_model:
        return "that was asked for" if asked else f"{key} may change its events or its rings"
    if not (result := burst.result()):
        return None
    if result.mode == "raw":
        return "it is of raw mode"
    if _up_to_rings(base) != _up_to_rings(next(burst._replace(choices=Choices.here()).setups([None]))):
        return "the settings differ from its own in more than the trigger"
    if not result.trigger:
        return older_results.lack(result, (base, *points))
    if result.trigger.withheld:
        return f"`select` kept {result.trigger.withheld} events out of it"
    if result.trigger.classifier and result.mode == "rings" and not result.has_scores:
        return "it lacks the classifier's scores"
    return None


def _described(setup: Setup) -> dict[str, Any]:
    geometry = str(setup.geometry) if setup.geometry else None
    return settings.describe(setup, geometry) | {"process": setup.process, "threads": setup.threads}


def _up_to_rings(setup: Setup) -> dict[str, Any]:
    """The settings on which events, rings and scores depend."""
    described = {key: value for key, value in _described(setup).items() if key not in _AFTER_THE_RINGS}
    others = described[REGISTERS].items()
    return described | {REGISTERS: {k: v for k, v in others if not k.startswith(_THEIR_REGISTERS)}}


def _trigger_of(setup: Setup) -> tuple[Mapping[Any, Any], ...]:
    return setup.line_names(), setup.trigger_registers() | {"trigger.sample": 0}


def _line_and_key(key: str) -> tuple[str | None, str]:
    table, _, rest = key.partition(".")
    line, _, own = rest.rpartition(".")
    return (line, plain(own)) if plain(table) == MENU and line else (None, key)


def _value_of(setup: Setup, key: str) -> Any:
    """None if it has none that can be told."""
    name, key = _line_and_key(key)
    if name:
        given = next(line.given for line in setup.menu if line.name == name)
        return {"prescale": 1, "flagged": "cut", "score": 0, "enabled": True, **given}.get(key)
    if "." not in key:
        return _described(setup).get(key)
    written = setup.thresholds() | setup.trigger_registers() | setup.other_registers()
    if key in written:
        return written[key]
    by_keys = (each.registers.replace("{boards}", r"\d+") for each in KEYS.values() if "\\" in each.registers)
    field = {**registers.fields(setup.shape.boards), **setup.own.fields(setup.shape.boards)}.get(key)
    if not field or any(re.fullmatch(pattern, key) for pattern in by_keys):
        return None
    return field.reset - (field.reset not in field.values) * (1 << field.width)


def _builds(cards: Iterable[tuple[Burst, Setup]]) -> list[Task[None]]:
    """One for each card that is built apart from the others."""
    builds: dict[tuple[Any, ...], Task[None]] = {}
    for burst, setup in cards:
        links = len(burst.captures)
        card = (setup.engine, setup.link, setup.mode, setup.process, setup.shape.built, setup.own, links > 1)
        builds.setdefault(card, Task(burst.name, partial(work.build, setup, links)))
    return list(builds.values())
