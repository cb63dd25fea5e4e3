"""A TOML file that can say on which line a key, or a syntax error, stands."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from nanet.errors import NanetError
from nanet.files.inputs import numbered_lines

MAX_LINES, MAX_CHARACTERS = 10_000, 1 << 18
SYNTAX = "Text goes in 'quotes' and lists in [brackets]; write true, false and 7.5"
MARK = "nanet-looks-for-this-key"


class Document:
    """What a TOML file would hold, but from a program, and so with no lines."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        self.content = content

    def refusal(self, keys: Sequence[str], cause: str) -> NanetError:
        """`keys` lead from the top to the value at fault."""
        return NanetError(cause)


class TomlFile(Document):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: list[str] = []
        size = 0
        for number, line in numbered_lines(path):
            size += len(line)
            if number > MAX_LINES or size > MAX_CHARACTERS:
                raise NanetError(
                    f"{path}: a settings file has at most {MAX_LINES} lines and {MAX_CHARACTERS} characters"
                )
            self._lines += [""] * (number - 1 - len(self._lines)) + [line.replace("\xa0", " ")]
        try:
            super().__init__(tomllib.loads("\n".join([*self._lines, ""])))
        except tomllib.TOMLDecodeError as error:
            raise self._located(str(error)) from None
        except (RecursionError, ValueError):
            raise NanetError(f"{path}: a value is too long or too deeply nested") from None

    def refusal(self, keys: Sequence[str], cause: str) -> NanetError:
        number = self._line_of(keys)
        return NanetError(f"{self.path}:{number}: {cause}" if number else f"{self.path}: {cause}")

    def _line_of(self, keys: Sequence[str]) -> int | None:
        """tomllib keeps no positions. The right line is the one where a change of name renames the key."""
        if not keys or not keys[-1]:
            return None
        name = re.compile(rf"(?<![\w-]){re.escape(keys[-1])}(?![\w-])")
        for index, line in enumerate(self._lines):
            for found in islice(name.finditer(line if "#" in keys[-1] else line.partition("#")[0]), 2):
                renamed = line[: found.start()] + MARK + line[found.end() :]
                changed = [*self._lines[:index], renamed, *self._lines[index + 1 :]]
                with suppress(tomllib.TOMLDecodeError, KeyError):
                    table: dict[str, Any] = tomllib.loads("\n".join(changed))
                    for key in keys[:-1]:
                        table = table[key]
                    if MARK in table:
                        return index + 1
        return None

    def _located(self, message: str) -> NanetError:
        """tomllib's message ends with its line, or with the end of the document."""
        cause, _, place = message.rpartition(" (at ")
        found = re.match(r"line (\d+)", place)
        lines = self._lines[: int(found[1])] if found else self._lines
        line = lines[-1].strip()[:60]
        return NanetError(f"{self.path}:{len(lines)}: {line!r} is not TOML: {cause}. {SYNTAX}")
