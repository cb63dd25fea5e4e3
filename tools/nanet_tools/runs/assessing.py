"""All that `nanet score` says of a result."""

from pathlib import Path
from typing import Any, NamedTuple

from nanet.errors import NanetError
from nanet.formats import result_names
from nanet.result_folder import ResultFolder
from nanet.results import summary
from nanet_tools.analysis import run_arrays, scoring, trigger_report
from nanet_tools.analysis.pairing import Method
from nanet_tools.analysis.trigger_tally import Tally
from nanet_tools.runs.deciding import Judge


class Assessment(NamedTuple):
    rings: tuple[scoring.Scorer, scoring.Pairing] | None
    trigger: Tally | None
    warnings: list[str]

    def as_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self.rings:
            scorer, pairing = self.rings
            found = scorer.scores() | {"pairing": pairing.as_json(), "by_ring_count": scorer.by_ring_count()}
        return found | ({"trigger": trigger_report.as_json(self.trigger)} if self.trigger else {})

    def as_text(self) -> str:
        parts = []
        if self.rings:
            scorer, pairing = self.rings
            rows = summary.score_rows({"scores": scorer.scores(), "pairing": pairing.as_json()})
            rows += [
                (f"{n['rings']}-ring events", f"{n['efficiency']} of {n['findable']} rings")
                for n in scorer.by_ring_count()
            ]
            parts.append(summary.aligned(rows))
        if self.trigger:
            parts.append(trigger_report.as_text(self.trigger))
        return "\n\n".join(parts)


def truth_of(run: ResultFolder) -> Path | None:
    return run.path / result_names.TRUTH if run.has_truth else None


def assess(run: ResultFolder, truth: Path | None = None, method: Method | None = None) -> Assessment:
    """`truth` takes the place of the run's own."""
    truth = truth or truth_of(run)
    if not (run.trigger and run.trigger.in_use):
        if run.mode != "rings":
            raise NanetError(f"{run.path} has no rings to score: its run had --mode {run.mode}")
        if not truth:
            raise NanetError(f"{run.path} has no {result_names.TRUTH}; name the truth with --truth")
        scorer, pairing = scoring.score_run(run, truth, method)
        return Assessment((scorer, pairing), None, pairing.warnings(truth))
    if not truth:
        return Assessment(None, Judge(run, run.trigger).recorded(), [])
    try:
        arrays = run_arrays.read(run, truth, method)
    except scoring.UnpairableError as error:
        if method:
            raise
        return Assessment(None, Judge(run, run.trigger).recorded(), [f"only the rates are known: {error}"])
    assert arrays.truth
    scorer, pairing = arrays.truth.scorer, arrays.truth.pairing
    judge = Judge(run, run.trigger, arrays)
    warnings = pairing.warnings(truth) + judge.warnings()
    return Assessment((scorer, pairing) if run.mode == "rings" else None, judge.recorded(), warnings)
