"""A whole scan, as the command and a notebook both ask for it."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from nanet.formats.events import read_truth
from nanet_tools.analysis.run_arrays import NO_SPECIES, species_of
from nanet_tools.scans import findings, output, planning, sweep
from nanet_tools.scans.bursts import Burst
from nanet_tools.scans.findings import Findings


class Request(NamedTuple):
    key: str
    values: sweep.Span | Iterable[Any]
    line: str | None = None
    species: str | None = None
    simulate: bool = False
    jobs: int | None = None
    cluster: Any = None
    out: Path | None = None
    formats: Sequence[str] = ("png",)


def scan(bursts: Sequence[Burst], request: Request) -> tuple[Findings, list[Path]]:
    """Also returns the files that it wrote."""
    plan = planning.plan(bursts, request.key, request.values, request.simulate)
    findings.check_line(request.line, plan.lines)
    if request.species is not None and plan.simulations:
        _check_species(bursts, request.species)
    with output.new_scan(request.out, request.formats) if request.out else nullcontext() as scratch:
        found = Findings.of(plan, *planning.carry_out(plan, request.jobs, request.cluster))
        found = found.viewed(request.line, request.species)
        found = found._replace(warnings=found.warnings + found.remarks())
        names = output.write(found, scratch, request.formats) if scratch else []
    return found, [Path(request.out or "", name) for name in names]


def _check_species(bursts: Sequence[Burst], species: str) -> None:
    """A slip in the name should not cost every simulation. It reads the truth only until it is met."""
    named = {findings.ANY}
    for burst in bursts:
        for event in read_truth(burst.truth, next(burst.setups([None])).shape) if burst.truth else ():
            named.update(map(species_of, event.rings or ()))
            if species in named:
                return
    findings.check_species(species, sorted(named - {findings.ANY, NO_SPECIES}))
