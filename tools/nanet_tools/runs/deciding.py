"""What the trigger decided in a run, and what it would have decided with other settings."""

from contextlib import suppress

import numpy as np

from nanet.errors import NanetError
from nanet.formats.trigger_counts import TriggerCounts
from nanet.result_folder import ResultFolder
from nanet.settings.card_setup import Setup
from nanet_sim import trigger_model
from nanet_tools.analysis.run_arrays import UNKNOWN, RunArrays
from nanet_tools.analysis.trigger_tally import STAGES, WHOLE, Decisions, Kinds, Outcome, Stage, Tally
from nanet_tools.runs.choices import Choices


class Judge:
    """Tallies one run. Without its `arrays`, it has the card's counters alone."""

    def __init__(self, run: ResultFolder, trigger: TriggerCounts, arrays: RunArrays | None = None) -> None:
        self._run, self._trigger, self._arrays = run, trigger, arrays
        self._kinds = Kinds(arrays.truth if arrays else None, run.detector_size)

    def warnings(self) -> list[str]:
        if (lost := self._trigger.selected - int(self._whole_events().sum())) <= 0:
            return []
        return [f"{lost} event(s) were lost on their way to memory, whole or in part, and lower the figures"]

    def recorded(self) -> Tally:
        """From the card's counters, and the lines that it gave each event."""
        trigger, outcomes = self._trigger, dict[tuple[str, Stage], Outcome]()
        lines = self._arrays.events["lines"].clip(0) if self._arrays and self._run.has_primitives else None
        for name, line in trigger.lines.items():
            fired = None if lines is None else lines >> line.line & 1 == 1
            before = max(line.matched - line.vetoed, line.fired)
            outcomes[name, "before"] = Outcome(before, fired if before == line.fired else None)
            outcomes[name, "after"] = Outcome(line.fired, fired)
        for stage in STAGES:
            outcomes[WHOLE, stage] = Outcome(trigger.accepted, None if lines is None else lines != 0)
        prescales = {name: line.prescale for name, line in trigger.lines.items()} | {WHOLE: 1}
        return self._tally(Decisions(prescales, self._completed(outcomes)))

    def modelled(self, setup: Setup) -> Tally:
        """`setup` differs from the run's only in the trigger, and the run withheld no event."""
        return self._tally(self._decided(setup))

    def _completed(self, outcomes: dict[tuple[str, Stage], Outcome]) -> dict[tuple[str, Stage], Outcome]:
        """A result does not mark the events that a prescale stopped. The model does, if it counts as many."""
        if self._arrays and not self._trigger.withheld and any(o.events is None for o in outcomes.values()):
            with suppress(NanetError):  # the figures after the prescale need no settings
                model = self._decided(Choices.here().setup(self._run)).outcomes
                for key, (total, events) in outcomes.items():
                    if events is None and key in model and model[key].total == total:
                        outcomes[key] = model[key]
        return outcomes

    def _decided(self, setup: Setup) -> Decisions:
        assert self._arrays
        (events, rings, scores, _), known = self._arrays, self._whole_events()
        rings = rings[known.repeat(events["nrings"])]
        quality = np.nan_to_num(rings["quality_mm"])  # an older result has none, and no cut on it
        seen = trigger_model.Events.from_results(
            events["nhits"][known],
            events["flags"][known],
            events["nrings"][known],
            rings["x_mm"],
            rings["y_mm"],
            rings["r_mm"],
            quality,
            scores=None if scores is None else np.nan_to_num(scores[known]),
            scale=setup.sizing.scale,
        )
        registers, names = setup.trigger_registers(), setup.line_names()
        decided = trigger_model.decide(registers, seen)

        def outcome(masks: trigger_model.Masks, bits: int) -> Outcome:
            chosen = np.zeros(len(events), bool)
            chosen[known] = masks & bits != 0
            return Outcome(int(chosen.sum()), chosen)

        outcomes: dict[tuple[str, Stage], Outcome] = {}
        for number, name in names.items():
            outcomes[name, "before"] = outcome(decided.matched & ~decided.vetoed, 1 << number)
            outcomes[name, "after"] = outcome(decided.fired, 1 << number)
        outcomes[WHOLE, "before"] = outcomes[WHOLE, "after"] = outcome(decided.fired, 0xFF)
        prescales = {name: registers[f"trigger.line[{number}].prescale"] for number, name in names.items()}
        return Decisions(prescales | {WHOLE: 1}, outcomes)

    def _whole_events(self) -> trigger_model.Truths:
        assert self._arrays
        events = self._arrays.events
        whole: trigger_model.Truths = events["nhits"] != UNKNOWN
        for first, last in self._trigger.undecided:
            whole[slice(*np.searchsorted(events["event"], (first, last + 1)))] = False
        return whole

    def _tally(self, decisions: Decisions) -> Tally:
        return Tally.of(decisions, self._kinds, self._trigger)
