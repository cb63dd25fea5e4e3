"""One burst of a scan, and the work on it. That may be done in another process, or on another machine."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from nanet import capture, geometry, settings
from nanet.errors import NanetError
from nanet.formats.result_names import SETTINGS
from nanet.result_folder import ResultFolder
from nanet.results import summary, writing
from nanet.settings.card_setup import Setup
from nanet.settings.quantities import QUANTITIES
from nanet.settings.setting_keys import plain
from nanet_sim.recording import check_own_registers
from nanet_tools.analysis import run_arrays
from nanet_tools.analysis.trigger_tally import Tally
from nanet_tools.runs import simulation
from nanet_tools.runs.assessing import truth_of
from nanet_tools.runs.choices import Choices
from nanet_tools.runs.deciding import Judge
from nanet_tools.scans import older_results

# A key and its value, or None for the settings as they are.
Change = tuple[str, Any] | None


class Burst(NamedTuple):
    name: str
    choices: Choices
    truth: Path | None
    captures: Sequence[Path] = ()  # one a link; a result records its own
    folder: Path | None = None

    @classmethod
    def at(cls, paths: Sequence[Path], truth: Path | None, choices: Choices) -> "Burst":
        """`paths` are a result's folder, or captures. A scan reads them often, so none is a pipe."""
        name, first = ", ".join(map(str, paths)), paths[0]
        is_result = len(paths) == 1 and first.is_dir()
        truth = truth or (truth_of(ResultFolder(first)) if is_result else None)
        for path in filter(None, (*(() if is_result else paths), truth)):
            if not path.is_file():
                raise NanetError(f"{path} {'is not a plain file' if path.exists() else 'does not exist'}")
        truth = truth.absolute() if truth else None
        if is_result:
            return cls(name, choices, truth, folder=first.absolute())
        return cls(name, choices, truth, [path.absolute() for path in paths])

    def result(self) -> ResultFolder | None:
        return ResultFolder(self.folder) if self.folder else None

    def setups(self, changes: Sequence[Change]) -> Iterator[Setup]:
        """Each keeps every event, since the selection changes no decision and a scan needs them all."""
        result = self.result()
        held = {} if result or not any(changes) else _lengths(self.choices.setup())
        for change in changes:
            choices = self.choices
            try:
                if change and "." not in change[0]:
                    choices = choices._replace(keywords={**choices.keywords, plain(change[0]): change[1]})
                setup = choices.setup(result)
                if change:
                    setup = setup._replace(quantities={**held, **setup.quantities})
                if change and "." in change[0]:
                    setup = settings.changed(setup, *change)
                setup = setup._replace(select=False, also=(), from_file=setup.from_file | {"sample"})
                setup = setup._replace(sized=setup.sizing)
                setup.check()
                check_own_registers(setup)
                if setup.mode == "raw":
                    raise NanetError("raw mode has no trigger; use rings or events")
            except NanetError as error:
                raise NanetError(f"{spell(change)}: {error}" if change else str(error)) from None
            yield setup

    def with_captures(self, reason: str) -> "Burst":
        """For a simulation. `reason` says why a result is not enough."""
        if not (result := self.result()):
            return self
        try:
            recorded = [(Path(each["path"]), each["bytes"]) for each in result.stats["inputs"]["captures"]]
        except (LookupError, TypeError):
            recorded = []
        needs = f"{self.name} must be simulated again, as {reason}, but"
        if not recorded or any(size is None for _, size in recorded):
            raise NanetError(f"{needs} it was not made from capture files")
        for path, size in recorded:
            if not path.is_file() or path.stat().st_size != size:
                fate = "changed" if path.is_file() else "gone"
                raise NanetError(
                    f"{needs} its capture {path} has {fate}; "
                    f"scan the capture itself, with --settings {Path(self.name, SETTINGS)} and its --truth"
                )
        return self._replace(captures=[path for path, _ in recorded])


def _lengths(working: Setup) -> dict[str, float]:
    """All that goes by the detector's size, as a result records it. No point may make it another detector."""
    fitted, _ = working.fitted()
    return {
        name: fitted.quantity(name) for name, each in QUANTITIES.items() if each.dimension or name == "scale"
    }


def _on_the_working_map(burst: Burst, setup: Setup, scratch: Path) -> Setup:
    """The built-in map would follow a point's radii, and the capture's hits do not."""
    if setup.geometry or (size := next(burst.setups([None])).sizing.size) == setup.sizing.size:
        return setup
    writing.write_geometry(path := scratch / "working_map.csv", geometry.built_in(size, setup.shape))
    return setup._replace(geometry=path)


def spell(change: Change) -> str:
    return "{}={}".format(*change)[:200] if change else "the working point"


class Done(NamedTuple):
    tallies: list[Tally]
    warnings: list[str]


def model(burst: Burst, changes: Sequence[Change]) -> Done:
    """From one run: a new one if the burst has captures, and otherwise its result."""
    with _run(burst, None) as (judge, warnings):
        return Done(list(map(judge.modelled, burst.setups(changes))), warnings)


def simulate(burst: Burst, change: Change) -> Done:
    with _run(burst, change) as (judge, warnings):
        return Done([judge.recorded()], warnings)


def build(setup: Setup, links: int) -> None:
    """A run on no frames builds all that a longer one needs."""
    with tempfile.TemporaryDirectory(prefix="nanet-") as scratch:
        capture.write(empty := Path(scratch, "empty.pcap"), ())
        simulation.simulate(setup._replace(out=Path(scratch)), simulation.Options([empty] * links))


@contextmanager
def _run(burst: Burst, change: Change) -> Iterator[tuple[Judge, list[str]]]:
    with tempfile.TemporaryDirectory(prefix="nanet-") as scratch:
        warnings = []
        if burst.captures:
            setup = _on_the_working_map(burst, next(burst.setups([change])), Path(scratch))
            options = simulation.Options(burst.captures)
            warnings = simulation.simulate(setup._replace(out=Path(scratch)), options).warnings
        run = ResultFolder(scratch) if burst.captures else burst.result()
        assert run
        if dropped := run.stats.get("dropped"):
            warnings.append(f"the card dropped {summary.spell_losses(dropped)}; `nanet run` says why")
        arrays = run_arrays.read(run, burst.truth)
        judge = Judge(run, run.trigger or older_results.counts(run, arrays.events), arrays)
        if arrays.truth and burst.truth:
            if mismatch := arrays.truth.pairing.mismatch:
                raise NanetError(mismatch.in_words(burst.truth))
            warnings += arrays.truth.pairing.warnings(burst.truth)
        yield judge, warnings + judge.warnings()
