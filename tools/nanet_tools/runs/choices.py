"""Settings that a program gives as keywords, over those of a file, over those that a result recorded."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nanet import settings
from nanet.errors import NanetError
from nanet.formats.result_names import STATS
from nanet.result_folder import ResultFolder
from nanet.settings import REGISTERS, shaping
from nanet.settings.card_setup import Setup
from nanet.settings.setting_keys import KEYS, plain


class Choices(NamedTuple):
    """They mean the same in another process, whatever its working folder."""

    file: Path | None
    keywords: Mapping[str, Any]  # as a settings file in `folder` would have them
    folder: Path

    @classmethod
    def here(cls, file: Path | None = None, keywords: Mapping[str, Any] | None = None) -> "Choices":
        """A keyword that is None is not given."""
        given = {plain(key): value for key, value in as_in_a_file(keywords or {}).items()}
        return cls(file.absolute() if file else None, given, Path.cwd())

    def setup(self, result: ResultFolder | None = None) -> Setup:
        shaped = {key: value for key, value in self.keywords.items() if key in shaping.KEYS}
        flags = settings.parse(shaped, self.folder)
        values = _recorded(result, flags) if result else {}
        if self.file:
            values = _under(values, settings.read(self.file, flags))
        detector = {key: value for key, value in values.items() if key in shaping.KEYS} | flags
        others = {key: value for key, value in self.keywords.items() if key not in shaped}
        given = settings.parse(others, self.folder, detector) | flags
        from_file = frozenset(values.keys() - given.keys())
        return Setup.from_values(_under(values, given), settings=self.file, from_file=from_file)


def as_in_a_file(value: Any) -> Any:
    """Paths as text, NumPy's numbers as Python's, and any sequence as a list."""
    if isinstance(value, Mapping):
        return {str(key): as_in_a_file(each) for key, each in value.items() if each is not None}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range | set):
        return [as_in_a_file(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _recorded(result: ResultFolder, flags: Mapping[str, Any]) -> dict[str, Any]:
    content = result.stats.get("settings")
    if not isinstance(content, dict):
        raise NanetError(f"{result.path / STATS} does not record the run's settings; run it again")
    try:
        return settings.parse(
            {"process": result.stats.get("process", "card"), **content}, result.path.absolute(), flags
        )
    except NanetError as error:
        raise NanetError(f"{result.path / STATS}: its settings cannot be used again: {error}") from None


def _under(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    left = settings.under_flags(lower, {key: value for key, value in upper.items() if key in KEYS})
    return {**left, **upper, REGISTERS: [*left[REGISTERS], *upper.get(REGISTERS, ())]}
