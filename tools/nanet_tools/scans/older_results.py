"""A result from before the menu. It has no counts of the trigger, but the events and rings to cut on."""

from collections.abc import Sequence

import numpy as np

from nanet.errors import NanetError
from nanet.formats.result_names import STATS
from nanet.formats.trigger_counts import EVENT_COUNTS, TriggerCounts
from nanet.result_folder import ResultFolder
from nanet.settings import menu
from nanet.settings.card_setup import Setup
from nanet.units import FINE_PER_CLOCK, TIMES
from nanet_tools.analysis.run_arrays import Table

MERGED, THINNED = "event_merger.collector.events", "ring_reco.input.cut_events"
LOST_RINGS = "tcl.clop[2].dropped."


def lack(run: ResultFolder, setups: Sequence[Setup]) -> str | None:
    """What keeps the model from deciding those triggers on it."""
    if run.mode != "rings":
        return None
    counters, _ = _recorded(run)
    if any(count for name, count in counters.items() if name.startswith(LOST_RINGS)):
        return "it lost the rings of some events, and does not say of which"
    if any(_uses(setup, "quality.min", "quality.max") for setup in setups):
        return "a line cuts on the rings' quality, which its version did not record"
    if counters.get(THINNED) and any(_uses(setup, "rules.flagged") for setup in setups):
        return "a line has a rule for flagged events, and its version did not mark those that were thinned"
    return None


def counts(run: ResultFolder, events: Table) -> TriggerCounts:
    """Those of a trigger that passed every event on, which is all that the model needs."""
    counters, firsts = _recorded(run)
    merged = counters[MERGED]
    steps = (np.diff(events["timestamp"] * FINE_PER_CLOCK + events["fine"]) + TIMES // 2) % TIMES - TIMES // 2
    within_a_burst = ~np.isin(events["event"][1:], firsts)
    span, gaps = int(steps[within_a_burst].sum()), int(np.diff(events["event"])[within_a_burst].sum())
    seconds = merged * span / gaps * run.shape.fine_ns * 1e-9 if span > 0 else None
    nothing = ("filter", "classifier", "select", "min_rings", "min_electrons", "sample", *EVENT_COUNTS)
    return TriggerCounts.from_json(
        dict.fromkeys(nothing, 0)
        | dict.fromkeys(("merged", "seen", "accepted", "selected"), merged)
        | {"lines": {}, "seconds": seconds or None, "undecided": []}
    )


def _uses(setup: Setup, *fields: str) -> bool:
    given, usual = setup.trigger_registers(), menu.after_reset()
    names = (f"trigger.line[{line}].{field}" for line in setup.line_names() for field in fields)
    return any(given[name] != usual[name] for name in names)


def _recorded(run: ResultFolder) -> tuple[dict[str, int], list[int]]:
    """Its counters, and the first event of each burst."""
    try:
        counters, firsts = dict(run.stats["counters"]), [each["first_event"] for each in run.stats["bursts"]]
        if all(type(n) is int and 0 <= n < 2**63 for n in (counters[MERGED], *firsts)):
            return counters, firsts
    except (LookupError, TypeError, ValueError):
        pass
    raise NanetError(f'{run.path / STATS}: "counters" or "bursts" is not as a run writes it')
