"""The interface for notebooks and scripts: generate, run, and scan. docs/how-to/notebooks.md shows it.

Nothing here prints results or handles signals. What a command would refuse raises `NanetError`, and what it
would warn of is a `NanetWarning`.
"""

import os
import re
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from nanet.errors import NanetError
from nanet.files.inputs import STANDARD_STREAM
from nanet_tools import cli
from nanet_tools.commands import generate as generating
from nanet_tools.notebook.result import Result
from nanet_tools.notebook.scan import Scan
from nanet_tools.notebook.telling import NanetWarning, telling, warn
from nanet_tools.runs import simulation
from nanet_tools.runs.choices import Choices, as_in_a_file
from nanet_tools.scans import bursts as scanned
from nanet_tools.scans import scanning, sweep

__all__ = ["Burst", "NanetError", "NanetWarning", "Result", "Scan", "generate", "run", "scan"]

Name = str | os.PathLike[str]


class Burst(NamedTuple):
    """A capture, or a list of one for each link, and its truth if that is known."""

    captures: Name | Sequence[Name]
    truth: Name | None = None


def generate(captures: Name | Sequence[Name], truth: Name | None = None, **options: Any) -> Burst:
    """As `nanet generate`, whose flags are the keywords: `events=5000, rate_mhz=10, pile_up=True`.

    `source` stands for `--from`. The truth is written only if it is given a name.
    """
    burst = Burst(_paths(captures), _optional(truth))
    flags = [_flag(key, value) for key, value in as_in_a_file({"truth": burst.truth, **options}).items()]
    with telling():
        args = cli.parse(
            ["generate", *filter(None, flags), *(_word(path) for path in _paths(captures))], _Parser
        )
        report, flags_to_run = generating.generate(args)
    warn(report["warnings"] + [f"no sources were given, so run it with {flags_to_run}"] * bool(flags_to_run))
    return burst


def run(
    burst: Burst | Name | Sequence[Name],
    out: Name | None = None,
    *,
    truth: Name | None = None,
    settings: Name | None = None,
    **keywords: Any,
) -> Result:
    """As `nanet run`. The keywords are the keys of a settings file, and override the file `settings`.

    Its tables are dictionaries: `menu={"electron": {"min_electrons": 1}}, registers={"filter.min_hits": 8}`.
    A `menu` replaces the file's whole menu. With no `out`, the result's files go when the `Result` does.
    """
    burst = burst if isinstance(burst, Burst) else Burst(burst)
    with telling():
        setup = _choices(settings, keywords).setup()
        truth = _optional(truth or burst.truth)
        options = simulation.Options(_paths(burst.captures), truth if simulation.can_score(setup) else None)
        scratch = None if out else tempfile.TemporaryDirectory(prefix="nanet-")
        folder = Path(scratch.name) if scratch else _path(out)
        outcome = simulation.simulate(setup._replace(out=folder), options)
        result = Result(folder, None if options.truth else truth)
    if scratch:
        weakref.finalize(result, scratch.cleanup)
    warn(outcome.warnings + outcome.hints)
    return result


def scan(
    bursts: Result | Burst | Name | Iterable[Result | Burst | Name],
    vary: str,
    values: str | Iterable[Any],
    *,
    out: Name | None = None,
    formats: Sequence[str] = ("png",),
    line: str | None = None,
    species: str | None = None,
    simulate: bool = False,
    jobs: int | None = None,
    cluster: Any = None,
    settings: Name | None = None,
    **keywords: Any,
) -> Scan:
    """As `nanet scan`: the setting `vary` takes each of the `values`, which may be text such as "170:195".

    `cluster` is a Dask Client, cluster or scheduler's address. The other keywords are settings, as for `run`.
    """
    is_one = isinstance(bursts, Result | Burst | str | os.PathLike) or not isinstance(bursts, Iterable)
    given: list[Any] = [bursts] if is_one else list(bursts)  # type: ignore[arg-type]
    if not (isinstance(vary, str) and isinstance(values, Iterable)):
        raise NanetError('expected a key and its values, as in scan(result, "min_rings", [1, 2, 3])')
    with telling():
        points = sweep.parse_values(values) if isinstance(values, str) else values
        request = scanning.Request(
            vary, points, line, species, simulate, jobs, cluster, _optional(out), formats
        )
        found, _ = scanning.scan([_scanned(burst, settings, keywords) for burst in given], request)
    warn(found.warnings)
    return Scan(found)


def _scanned(burst: Result | Burst | Name, settings: Name | None, keywords: dict[str, Any]) -> scanned.Burst:
    if isinstance(burst, Result):
        burst = Burst(burst.path, burst.truth)
    burst = burst if isinstance(burst, Burst) else Burst(burst)
    paths = _paths(burst.captures)
    if paths[0].is_dir():  # a result has already been made with the usual settings
        settings = settings or ""
    return scanned.Burst.at(paths, _optional(burst.truth), _choices(settings, keywords))


def _choices(settings: Name | None, keywords: dict[str, Any]) -> Choices:
    return Choices.here(
        _optional(os.environ.get("NANET_SETTINGS") if settings is None else settings), keywords
    )


def _path(name: object) -> Path:
    if not isinstance(name, str | os.PathLike) or Path(name) == STANDARD_STREAM:
        raise NanetError(f"expected the name of a file or a folder, not {name!r}")
    return Path(name).expanduser()


def _optional(name: Name | None) -> Path | None:
    return _path(name) if name else None


def _paths(names: Name | Sequence[Name]) -> list[Path]:
    return list(map(_path, names)) if isinstance(names, list | tuple) and names else [_path(names)]


def _word(path: Path) -> str:
    """Never taken for a flag."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def _flag(key: str, value: Any) -> str | None:
    name = "from" if key == "source" else key.replace("_", "-")
    if name in ("help", "version", "json"):
        raise NanetError(f"generate has no keyword {key}")
    if isinstance(value, bool):
        return f"--{name}" if value else "--no-values" if name == "values" else None
    if isinstance(value, dict):
        value = [f"{role}={column}" for role, column in value.items()]
    return f"--{name}={','.join(map(str, value)) if isinstance(value, list) else value}"


class _Parser(cli.Parser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        in_keywords = re.sub(r"(?<= )--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), message)
        raise NanetError(
            in_keywords.removeprefix("argument ").replace("unrecognized arguments", "unknown keyword")
        )
