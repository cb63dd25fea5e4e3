"""The settings file: read, laid under a command's flags, and written for a result."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nanet.errors import NanetError
from nanet.files.toml_file import Document, TomlFile
from nanet.links import TEN_GBE
from nanet.own.kernels import OwnKernels
from nanet.own.sources import folder_advice
from nanet.settings import addresses, menu, menu_tables, shaping, sizing
from nanet.settings.assignments import STEERS_DMA, assignment, spell
from nanet.settings.card_setup import Setup
from nanet.settings.menu import MENU, nearest
from nanet.settings.numbers import as_ranges, whole_number
from nanet.settings.quantities import QUANTITIES
from nanet.settings.setting_keys import ENGINES, KEYS, plain
from nanet.units import MAX_BOARDS

REGISTERS = "registers"
_TABLES = f"[{MENU}.NAME] and [{REGISTERS}]"
BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


def read(path: Path, flags: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The file's values, by their keys. Some limits go by the detector, which `flags` may change."""
    return _values(TomlFile(path), path.parent, flags)


def parse(
    content: Mapping[str, Any], folder: Path = Path(), flags: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """As `read`, from what a file in `folder` would hold, or from what `describe` gives."""
    return _values(Document(content), folder, flags)


def _values(file: Document, folder: Path, flags: Mapping[str, Any] | None) -> dict[str, Any]:
    spelt: dict[str, str] = {}
    for key, value in file.content.items():
        if (name := plain(key)) in spelt:
            raise file.refusal([key], f"{key} is given twice")
        if name not in (*KEYS, MENU) and not (name == REGISTERS and isinstance(value, dict)):
            raise file.refusal([key], _unknown(key, value))
        spelt[name] = key

    @contextmanager
    def blaming(name: str) -> Iterator[Any]:
        try:
            yield file.content[spelt[name]]
        except NanetError as error:
            raise file.refusal([spelt[name]], f"{spelt[name]}: {error}") from None

    def refuse(faults: Iterable[tuple[tuple[str, ...], str]]) -> None:
        for names, cause in faults:
            blamed = [spelt[name] for name in names if name in spelt]
            raise file.refusal(blamed[:1], cause) if blamed else NanetError(cause)

    values: dict[str, Any] = {}
    for name in sorted(spelt.keys() & set(shaping.KEYS), key=lambda name: (name == "boards", name)):
        with blaming(name) as value:
            if name == "boards" and type(value) is int and shaping.counts_boards(value, values):
                values[name] = list(range(whole_number(str(value), 1, MAX_BOARDS)))
                values.setdefault("board_count", max(value, shaping.LEAST_BOARDS))
            else:
                values[name] = _value(name, value, folder, {})
    own_boards = values.get("boards")
    detector = _detector_under_flags(values, flags or {})
    refuse(shaping.faults(detector))
    shape = shaping.shape_of(detector)

    for name, key in spelt.items():
        if name == REGISTERS:
            values[name] = _registers(file, key, shape.boards, OwnKernels.named_in(detector))
        elif name == MENU:
            values[name] = menu_tables.read(file, key)
        elif name not in shaping.KEYS:
            with blaming(name) as value:
                values[name] = _value(name, value, folder, detector)
    # Each for every board, so that it still holds when a flag chooses other boards.
    in_use = own_boards or range(len(values.get("sources", ())) or shape.boards)
    if isinstance(values.get("port"), tuple):
        with blaming("port"):
            shared = bool(detector.get("sources"))
            values["port"] = addresses.each_board(values["port"], in_use, shape.boards, shared)
    if own_boards and values.get("sources"):
        with blaming("sources"):
            values["sources"] = addresses.each_source(values["sources"], own_boards, shape.boards)
    stated = {name: values[name] for name in QUANTITIES if name in values}
    refuse(sizing.faults(stated, None, shape))
    for fault in _menu_faults(values.get(MENU, ()), stated):
        raise menu_tables.located(file, fault)
    return values


def _menu_faults(lines: Sequence[menu.Line], stated: sizing.Stated) -> Iterator[menu.Fault]:
    """Those that no map could cure."""
    return menu.faults(lines, sizing.without_the_map(stated).scale, not sizing.depends_on_the_map(stated))


def _detector_under_flags(values: dict[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """A flag that chooses fewer boards leaves the card as large as the file has it."""
    detector = {**values, **flags}
    if "boards" in flags and "boards" in values and "board_count" not in detector:
        whole = {**detector, "boards": [*values["boards"], *flags["boards"]]}
        if (count := shaping.shape_of(whole).boards) != shaping.shape_of(detector).boards:
            values["board_count"] = detector["board_count"] = count
    return detector


def load(path: Path | str) -> Setup:
    """For a program of your own: `load(path).load(card, links)` sets a card up."""
    values = read(Path(path))
    return Setup.from_values(values, settings=Path(path), from_file=frozenset(values))


def changed(setup: Setup, key: str, value: Any) -> Setup:
    """With one setting changed: a key, a line's as in `menu.electron.min_radius_mm`, or a register.

    `value` is as a settings file has it. A number may be text.
    """
    table, _, rest = key.partition(".")
    name = plain(table)
    if name == MENU:
        setup = _with_line_changed(setup, *rest.rpartition(".")[::2], value)
    elif rest:
        setup = setup._replace(
            assignments=[*setup.assignments, _assigned(key, value, setup.shape.boards, setup.own)]
        )
    elif name not in KEYS:
        raise NanetError(_unknown(key, value))
    elif name in (*shaping.KEYS, "link"):
        raise NanetError(f"{key} says what detector this is, so it cannot be changed by itself")
    else:
        setup = _with_key_changed(setup, name, value)
    setup = setup._replace(from_file=setup.from_file - {name}).folded()
    for _, cause in (
        *sizing.faults(setup.quantities, None, setup.shape),
        *_menu_faults(setup.menu, setup.quantities),
    ):
        raise NanetError(cause)
    return setup._replace(sized=None).fitted()[0] if setup.sized else setup


def _with_line_changed(setup: Setup, name: str, key: str, value: Any) -> Setup:
    if name not in (names := [line.name for line in setup.menu]):
        known = f"; it has {', '.join(names)}" if names else ""
        raise NanetError(f"expected {MENU}.LINE.KEY, but the menu has no line {name or key!r}{known}")
    lines = (menu_tables.changed(line, key, value) if line.name == name else line for line in setup.menu)
    return setup._replace(menu=tuple(lines))


def _with_key_changed(setup: Setup, name: str, value: Any) -> Setup:
    detector = {"board_count": setup.shape.boards, **setup.shape._asdict(), "boards": setup.boards}
    try:
        value = _value(name, value, Path(), detector | {"sources": setup.sources})
    except NanetError as error:
        raise NanetError(f"{name}: {error}") from None
    if name in QUANTITIES:
        return setup._replace(quantities={**setup.quantities, name: value})
    return setup._replace(**{name: value})


def restate(path: Path, geometry: str | None) -> str:
    """A file's own settings, and no defaults, as TOML for another folder, where the map is `geometry`."""
    values = read(path)
    described = describe(Setup.as_given(values)._replace(sized=sizing.Sizing()), geometry)
    kept = (*values, "geometry", *shaping.SIZES)
    return as_toml({name: value for name, value in described.items() if name in kept})


def under_flags(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """What is left of a file's values when the flags that were `given` have overridden theirs."""
    left = {name: value for name, value in values.items() if name not in given}
    own, chosen = values.get("primitives"), given.get("primitives")
    if own and chosen and own[0] != chosen[0]:  # the file's MAC address is that of another host
        left.pop("primitives_mac", None)
    boards = "|".join(map(str, range(shaping.shape_of({**values, **given}).boards)))
    overridden = re.compile("|".join(KEYS[name].registers.replace("{boards}", boards) for name in given))
    left[REGISTERS] = [pair for pair in values.get(REGISTERS, ()) if not overridden.fullmatch(pair[0])]
    return left


def _unknown(key: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"unknown table {key!r}; keys stand at the top of the file, and the tables are {_TABLES}"
    name = plain(key)
    if name == REGISTERS:
        return f"{key} is a table: write [registers], and under it name = value"
    if name in menu.LINE_KEYS:
        return f"{key} is a key of a line; put it under a table [{MENU}.NAME]"
    return f"unknown key {key!r}{nearest(name, list(KEYS))}"


def _value(name: str, value: Any, folder: Path, detector: Mapping[str, Any]) -> Any:
    parse = KEYS[name].parse
    if parse is None:
        if not isinstance(value, bool):
            raise NanetError(f"expected true or false, not {value!r}")
        return value
    if parse is Path or (name == "decoder" and isinstance(shaping.decoder(str(value)), Path)):
        return _file(value, folder, ', and the built-in decoders are "mgp" and "srs"' * (name == "decoder"))
    if isinstance(value, list):
        if name in (*QUANTITIES, *shaping.SIZES):
            raise NanetError("expected one number, not a list")
        # A list of one port is that board's own, and not board 0's.
        return KEYS[name].read(",".join(map(str, value)) + "," * (name == "port"), detector)
    return KEYS[name].read(str(value).strip(), detector)


def _file(value: Any, folder: Path, besides: str) -> Path:
    if not isinstance(value, str) or not value.isprintable() or not value:
        raise NanetError(f"expected a file's name in quotes, not {value!r}")
    path = folder / (Path.home() / value[2:] if value.startswith("~/") else value)
    if path.is_dir() and (advice := folder_advice(path)):
        raise NanetError(f"{path} is a folder, not a file{advice}")
    if not path.exists() or path.is_dir():
        raise NanetError(f"there is no file {path}{besides}")
    return path


def _registers(file: Document, table: str, boards: int, own: OwnKernels) -> list[tuple[str, int]]:
    found: dict[str, int] = {}
    for keys, value in _leaves(file.content[table], (table,)):
        name = ".".join(keys[1:]).lower()
        if plain(name) in KEYS:
            raise file.refusal(keys, f"{name} is not a register; move it above [{table}]")
        if name in found:
            raise file.refusal(keys, f"{name} is given twice")
        try:
            found[name] = _assigned(name, value, boards, own)[1]
        except NanetError as error:
            raise file.refusal(keys, str(error)) from None
        if STEERS_DMA.fullmatch(name):
            raise file.refusal(keys, f"{name} steers the DMA, so only the library sets it")
    return list(found.items())


def _assigned(name: str, value: Any, boards: int, own: OwnKernels) -> tuple[str, int]:
    return assignment(f"{name}={int(value) if isinstance(value, bool) else value}", boards, own)


def _leaves(table: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """A register's name without quotes is a nest of tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*keys, key))
        else:
            yield (*keys, key), value


def describe(setup: Setup, geometry: str | None = "geometry.csv") -> dict[str, Any]:
    """Every setting, defaults included, as a settings file has it. `geometry` names the map beside that."""
    first = addresses.default()
    described: dict[str, Any] = {
        "geometry": geometry,
        "decoder": str(setup.decoder.absolute()) if setup.decoder else "srs" if setup.shape.srs else None,
        "filter": setup.filter and str(setup.filter.absolute()),
        "classifier": setup.classifier and str(setup.classifier.absolute()),
        **shaping.describe(setup.shape),
        "link": None if setup.link == TEN_GBE.link else setup.link,
        "mac": _one_or_each([mac.hex(":") for mac in setup.mac or [first.mac]]),
        "ip": _one_or_each([str(ip) for ip in setup.ip or [first.interface]]),
        "port": setup.ports[0] if setup.sources and len(set(setup.ports)) == 1 else list(setup.ports),
        "sources": list(map(str, setup.senders)) or None,
        "promiscuous": setup.promiscuous,
        "ignore_checksums": setup.ignore_checksums,
        "boards": list(setup.boards),
        "offsets_ns": [float(ns) for ns in setup.offsets_ns],
        "mask": as_ranges(setup.mask),
        **{name: setup.quantity(name) for name in setup.quantities_in_force},
        "select": setup.select,
        "primitives": "{}:{}".format(*setup.primitives) if setup.primitives else None,
        "primitives_mac": setup.primitives_mac.hex(":") if setup.primitives_mac else None,
        "buffers": setup.buffers,
        "buffer_bytes": setup.buffer_bytes,
        "engine": setup.engine if setup.engine in ENGINES else None,  # or it is a device
        "mode": setup.mode,
        "also": list(setup.also),
        "back_to_back": setup.back_to_back,
        MENU: menu_tables.describe(setup.menu) or None,
        REGISTERS: {name: _register_value(name, value) for name, value in setup.other_registers().items()},
    }
    return {name: value for name, value in described.items() if value is not None}


def _one_or_each(texts: list[str]) -> str | list[str]:
    return texts[0] if len(texts) == 1 else texts


def _register_value(name: str, value: int) -> int | str:
    return value if (text := spell(name, value)) == str(value) else text


def as_toml(described: Mapping[str, Any]) -> str:
    """In ASCII, whatever the names of the files."""
    lines = [f"{name} = {_toml(value)}" for name, value in described.items() if name not in (MENU, REGISTERS)]
    for name, given in described.get(MENU, {}).items():
        lines += ["", f"[{MENU}.{name if BARE_KEY.fullmatch(name) else _toml(name)}]"]
        lines += [f"{key} = {_toml(value)}" for key, value in given.items()]
    if others := described.get(REGISTERS):
        lines += ["", f"[{REGISTERS}]", *(f'"{name}" = {_toml(value)}' for name, value in others.items())]
    return "\n".join([*lines, ""])


def _toml(value: Any) -> str:
    """JSON spells these values as TOML does, but for characters beyond 16 bits."""
    return re.sub(r"[^ -~]", lambda found: f"\\U{ord(found[0]):08x}", json.dumps(value, ensure_ascii=False))
