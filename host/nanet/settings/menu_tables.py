"""A settings file's tables [menu.NAME]."""

from collections.abc import Mapping, Sequence
from typing import Any

from nanet.errors import NanetError
from nanet.files.toml_file import Document
from nanet.settings import menu
from nanet.settings.menu import MENU, Fault, Line
from nanet.settings.setting_keys import KEYS, plain

EACH_A_TABLE = "each line of the menu is a table: write [menu.NAME], and under it key = value"


def read(file: Document, table: str) -> tuple[Line, ...]:
    """Each value is checked by itself. `menu.faults` holds them against each other."""
    if not isinstance(file.content[table], Mapping):
        raise file.refusal([table], EACH_A_TABLE)
    return tuple(_line(file, table, name) for name in file.content[table])


def _line(file: Document, table: str, name: str) -> Line:
    if not isinstance(content := file.content[table][name], Mapping):
        raise file.refusal([table, name], EACH_A_TABLE)
    keys, line = [table, name], Line(name)
    try:
        menu.check_name(name)
        for key, value in content.items():
            keys[2:] = [key]
            if plain(key) in line.given:
                raise NanetError(f"{MENU}.{name}: {key} is given twice")
            line = changed(line, key, value)
    except NanetError as error:
        raise file.refusal(keys, str(error)) from None
    return line


def changed(line: Line, key: str, value: Any) -> Line:
    name = plain(key)
    try:
        if name in KEYS and name not in menu.LINE_KEYS:
            raise NanetError(f"{key} is not a line's key; move it above the first table")
        if isinstance(value, Mapping):
            raise NanetError(f"unknown table {key!r}; a line's name with a point in it goes in quotes")
        if name not in menu.LINE_KEYS:
            raise NanetError(f"unknown key {key!r}{menu.nearest(name, menu.LINE_KEYS)}")
        try:
            return line._replace(given={**line.given, name: menu.value_of(name, value)})
        except NanetError as error:
            raise NanetError(f"{key}: {error}") from None
    except NanetError as error:
        raise NanetError(f"{MENU}.{line.name}: {error}") from None


def describe(lines: Sequence[Line]) -> dict[str, dict[str, Any]]:
    return {line.name: dict(line.given) for line in lines}


def located(file: Document, fault: Fault) -> NanetError:
    """The fault's keys are plain, and the file may spell them in any case, but for a line's name."""
    (keys, cause), spelt, table = fault, [], file.content
    for depth, key in enumerate(keys):
        found = [each for each in table if (each if depth == 1 else plain(each)) == key]
        if not found:
            break
        spelt.append(found[0])
        table = table[found[0]]
    return file.refusal(spelt, cause) if spelt else NanetError(cause)
