"""What a scan varies: KEY=START:STOP[:STEP], or KEY=A,B,C."""

import math
import re
import tomllib
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from nanet.errors import NanetError

MOST_POINTS = 1000
FORMS = "KEY=START:STOP, KEY=START:STOP:STEP or KEY=A,B,C"

_NUMBER = r"\s*[-+]?(?:[0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18})(?:[eE][-+]?[0-9]{1,2})?\s*"
_RANGE = re.compile(rf"({_NUMBER}):({_NUMBER})(?::({_NUMBER}))?")
_SWITCHES = {"true": True, "false": False}


class Span(NamedTuple):
    """Both ends belong to it, if the steps reach them."""

    start: Decimal
    stop: Decimal
    step: Decimal | None = None

    def values(self, most_steps: int, is_valid: Callable[[float], bool]) -> list[Any]:
        """With no step, it takes a round one. That is whole if the setting refuses a fraction."""
        step = self.step or _round_step((self.stop - self.start) / most_steps)
        if not self.step and step < 1 and not is_valid(float(self.start + step)):
            step = Decimal(1) if all(end == int(end) for end in (self.start, self.stop)) else step
        count = int((self.stop - self.start) / step) + 1
        if count > MOST_POINTS:
            raise NanetError(f"that range has {count} points, and a scan has at most {MOST_POINTS}")
        return [_plain(self.start + n * step) for n in range(count)]


def parse(text: str) -> tuple[str, Span | list[Any]]:
    key, _, rest = (part.strip() for part in text.partition("="))
    if not (key and rest):
        raise NanetError(f"expected {FORMS}, not {text[:80]!r}")
    return key, parse_values(rest)


def parse_values(text: str) -> Span | list[Any]:
    if found := _RANGE.fullmatch(text):
        start, stop, step = (Decimal(part) if part else None for part in found.groups())
        assert start is not None and stop is not None
        if stop <= start:
            raise NanetError(f"a range must rise, and {text} does not")
        if step is not None and not 0 < step <= stop - start:
            raise NanetError(f"the step of {text} must be above 0, and no longer than the range")
        return Span(start, stop, step)
    if text.startswith("["):  # for settings that are lists themselves
        try:
            return list(tomllib.loads(f"values = {text}")["values"])
        except (ValueError, RecursionError):
            raise NanetError(f"{text[:80]!r} is not a list as TOML writes it") from None
    items = [item.strip() for item in text.split(",")]
    if not all(items) or (len(items) == 1 and ":" in text):
        raise NanetError(f"expected {FORMS}, not {text[:80]!r}")
    return [_item(item) for item in items]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _item(text: str) -> Any:
    return _plain(Decimal(text)) if re.fullmatch(_NUMBER, text) else _SWITCHES.get(text.lower(), text)


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)


def _round_step(least: Decimal) -> Decimal:
    power = Decimal(10) ** math.floor(least.log10())
    digits = (1, Decimal("2.5") if power < 1 else 2, 5, 10)  # the card's lengths are in quarters
    return next(power * digit for digit in digits if power * digit >= least)
