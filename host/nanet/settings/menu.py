"""The lines of the trigger menu: their keys, their mistakes, and the registers that they come to."""

import difflib
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from nanet import registers
from nanet.errors import NanetError
from nanet.settings.numbers import finite_number, whole_number
from nanet.settings.quantities import signed_reset
from nanet.units import MENU_LINES, QUALITY_UNITS_PER_MM, SCALE_STEPS, SCORE_STEPS, UNITS_PER_MM

MENU = "menu"
LONGEST_NAME = 40
FLAGGED = ("cut", "reject", "accept", "only")  # in the order of the register's values
# The keys that lead to what is wrong, from the top of a settings file, and the cause.
Fault = tuple[tuple[str, ...], str]


class Range(NamedTuple):
    """Two keys of a line, and the register that has both."""

    register: str
    steps: int = 1  # of the register, in one of the keys' units; 1 for a count
    is_length: bool = False

    @property
    def keys(self) -> tuple[str, str]:
        name = self.register + "_mm" * self.is_length
        return f"min_{name}", f"max_{name}"

    @property
    def held(self) -> range:
        return _held(f"{self.register}.min")

    def step(self, scale: float) -> Fraction:
        unit = Fraction(round(scale * SCALE_STEPS), SCALE_STEPS) if self.is_length else Fraction(1)
        return unit / self.steps

    def bounds(self, given: Mapping[str, Any], scale: float) -> tuple[int, int]:
        """The first and the last step that lie within the limits, which count as the decimals written."""
        low, high = (
            Fraction(str(given[key])) / self.step(scale) if key in given else None for key in self.keys
        )
        return (
            self.held[0] if low is None else max(math.ceil(low), self.held[0]),
            self.held[-1] if high is None else min(math.floor(high), self.held[-1]),
        )


HITS, RINGS, ELECTRONS = Range("hits"), Range("rings"), Range("electrons")
OF_A_RING = (
    *(Range(name, UNITS_PER_MM, is_length=True) for name in ("radius", "x", "y")),
    Range("quality", QUALITY_UNITS_PER_MM, is_length=True),
)
OF_SCORES = (Range("score", SCORE_STEPS), Range("top_score"))
RANGES = (HITS, RINGS, ELECTRONS, *OF_A_RING, *OF_SCORES)
_RANGE_OF = {key: each for each in RANGES for key in each.keys}
LINE_KEYS = (*_RANGE_OF, "score", "flagged", "veto", "prescale", "enabled")


class Line(NamedTuple):
    name: str
    given: Mapping[str, Any] = {}  # by the keys of its table, as `value_of` returns them

    @property
    def enabled(self) -> bool:
        return bool(self.given.get("enabled", True))

    @property
    def vetoes_all(self) -> bool:
        return self.given.get("veto") is True

    @property
    def vetoed_by(self) -> list[str]:
        """The lines that it names."""
        return [] if self.vetoes_all else list(self.given.get("veto") or ())

    def keys_of(self, *ranges: Range) -> list[str]:
        """Those that it has."""
        return [key for key in self.given if _RANGE_OF.get(key) in ranges]

    def fault(self, key: str, cause: str) -> Fault:
        return (MENU, self.name, key), f"{MENU}.{self.name}: {cause}"


def check_name(name: str) -> None:
    if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
        raise NanetError(f"a line's name is 1 to {LONGEST_NAME} printable characters, not {name[:80]!r}")


def value_of(key: str, value: Any) -> Any:
    """From a settings file's value, or from the same as text."""
    text = str(value).strip()
    if key == "veto":
        return _veto(value)
    if key == "enabled":
        if not isinstance(value, bool):
            raise NanetError(f"expected true or false, not {value!r}")
        return value
    if key == "flagged":
        if text.lower() not in FLAGGED:
            raise NanetError(f"expected {', '.join(FLAGGED[:-1])} or {FLAGGED[-1]}, not {value!r}")
        return text.lower()
    if isinstance(value, list):
        raise NanetError("expected one number, not a list")
    if key in _RANGE_OF and _RANGE_OF[key].steps > 1:
        return finite_number(text)
    held = _RANGE_OF[key].held if key in _RANGE_OF else _held("rules.score" if key == "score" else key)
    whole = isinstance(value, float) and value.is_integer()
    return whole_number(str(int(value)) if whole else text, held[0], held[-1])


def _veto(value: Any) -> bool | list[str]:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, bool):
        return names
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise NanetError(f'expected true, or the names of other lines as in ["busy"], not {value!r}')
    return list(names)


def nearest(name: str, known: Sequence[str]) -> str:
    """To end a sentence that calls `name` unknown."""
    near = [each for each in known if each.lower() == name.lower() or each.startswith(f"{name}_")]
    near = near or difflib.get_close_matches(name, known, n=1, cutoff=0.5)
    return f"; the nearest is {near[0]}" if near else ""


def faults(lines: Sequence[Line], scale: float, sure: bool = True) -> Iterator[Fault]:
    """Unless it is `sure`, the scale may yet turn out smaller, and the steps finer."""
    names = [line.name for line in lines]
    if len(lines) > MENU_LINES:
        yield (MENU, names[MENU_LINES]), f"{MENU}.{names[MENU_LINES]}: a menu has at most {MENU_LINES} lines"
    for line in lines:
        for each in RANGES:
            yield from _range_faults(line, each, scale, sure)
        yield from _rule_faults(line, names)
    enabled = [line for line in lines if line.enabled]
    if enabled and all(line.vetoes_all for line in enabled):
        yield enabled[0].fault(
            "veto", "every line is a veto, so none can fire; an empty [menu.rest] would accept the rest"
        )
    if lines and not enabled:
        yield lines[-1].fault("enabled", "no line is enabled, and a card with none accepts every event")


def _range_faults(line: Line, each: Range, scale: float, sure: bool) -> Iterator[Fault]:
    (least, most), (first, last) = each.keys, each.bounds(line.given, scale)
    low, high = line.given.get(least, -math.inf), line.given.get(most, math.inf)
    step, unit = each.step(scale), " mm" * each.is_length
    span = f"{float(each.held[0] * step):.12g} to {float(each.held[-1] * step):.12g}{unit}"
    if low > high:
        yield line.fault(least, f"{least}, {low:.12g}, is above {most}, {high:.12g}")
    elif first > each.held[-1] or last < each.held[0]:
        key = least if first > each.held[-1] else most
        yield line.fault(key, f"{key}, {line.given[key]:.12g}, matches nothing: the card's values are {span}")
    elif first > last and (sure or not each.is_length):
        yield line.fault(
            least,
            f"{least} and {most} match nothing: no multiple of the card's step, {float(step):.12g}{unit}, "
            f"lies from {low:.12g} to {high:.12g}",
        )


def _rule_faults(line: Line, names: Sequence[str]) -> Iterator[Fault]:
    electrons, rings = line.given.get("min_electrons", 0), line.given.get("max_rings", math.inf)
    if electrons > rings:
        yield line.fault("min_electrons", f"min_electrons, {electrons}, is above max_rings, {rings}")
    for name in line.vetoed_by:
        if name == line.name:
            yield line.fault("veto", "it vetoes itself; `veto` names the lines that suppress this one")
        elif name not in names:
            yield line.fault("veto", f"veto: there is no line {name[:80]!r}{nearest(name, names)}")
    if line.vetoes_all and line.given.get("prescale"):
        yield line.fault("prescale", "a line with veto = true never fires, so it takes no prescale")


def score_cuts(lines: Sequence[Line]) -> list[tuple[Line, str]]:
    return [(line, key) for line in lines if line.enabled for key in line.keys_of(*OF_SCORES)]


def ring_cuts(lines: Sequence[Line]) -> list[tuple[Line, str]]:
    ranges = (RINGS, ELECTRONS, *OF_A_RING)
    return [(line, key) for line in lines if line.enabled for key in line.keys_of(*ranges)]


def line_registers(lines: Sequence[Line], scale: float) -> dict[str, int]:
    """Every setting of these lines, and the others switched off. A line is switched on last."""
    values: dict[str, int] = {}
    for number in range(MENU_LINES):
        fields = _fields_of(lines[number], lines, scale) if number < len(lines) else {"enabled": 0}
        values |= {f"trigger.line[{number}].{name}": value for name, value in fields.items()}
    return values


def _fields_of(line: Line, lines: Sequence[Line], scale: float) -> dict[str, int]:
    given = dict(line.given)
    if line.keys_of(*OF_A_RING) and given.get("max_rings") != 0:
        given.setdefault("min_rings", 1)  # or the ranges of a ring would exclude no event
    fields = {}
    for each in RANGES:
        fields[f"{each.register}.min"], fields[f"{each.register}.max"] = each.bounds(given, scale)
    suppress = [other.name in line.vetoed_by or (other.vetoes_all and not line.vetoes_all) for other in lines]
    return fields | {
        "rules.veto": sum(bit << number for number, bit in enumerate(suppress)),
        "rules.flagged": FLAGGED.index(given.get("flagged", FLAGGED[0])),
        "rules.score": given.get("score", 0),
        "prescale": 0 if line.vetoes_all else given.get("prescale", 1),
        "enabled": int(line.enabled),
    }


def after_reset() -> dict[str, int]:
    """Every setting on which the trigger's decision depends."""
    common = ("min_rings", "min_electrons", "electron_min", "electron_max")
    own = (
        name for name, field in registers.fields().items() if field.writable and name.startswith("trigger.")
    )
    return {name: signed_reset(name) for name in (*own, *(f"primitives.{name}" for name in common))}


def _held(field: str) -> range:
    return registers.fields()[f"trigger.line[0].{field}"].values
