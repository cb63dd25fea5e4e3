"""Whole numbers, and lists of them, as people write them."""

import itertools
import math
import re
from collections.abc import Iterable

from nanet.errors import NanetError

RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
DECIMAL_COMMA = re.compile(r"\s*[-+]?\d+,\d+\s*")


def finite_number(text: str) -> float:
    if DECIMAL_COMMA.fullmatch(text):
        raise NanetError(f"{text.strip()} has a decimal comma; write a point")
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise NanetError(f"expected a number, not {text!r}")


def whole_number(text: str, low: int, high: int) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 20 and low <= int(text) <= high):
        raise NanetError(f"expected a whole number from {low} to {high}, not {text!r}")
    return int(text)


def number_list(text: str, count: int, what: str, example: str) -> list[int]:
    """Numbers below `count` and ranges of them, between commas or white space; sorted, and each once."""
    numbers: set[int] = set()
    for part in re.sub(r"\s*-\s*", "-", " ".join(text.split())).replace(",", " ").split():
        found = RANGE.fullmatch(part)
        if not found or not (first := int(found[1])) <= (last := int(found[2] or first)) < count:
            raise NanetError(
                f"expected {what} from 0 to {count - 1} or rising ranges, such as {example}, not {part!r}"
            )
        numbers.update(range(first, last + 1))
    return sorted(numbers)


def as_ranges(numbers: Iterable[int]) -> str:
    """The shortest text that `number_list` reads them from."""
    runs = itertools.groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
