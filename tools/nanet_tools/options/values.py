"""Readers of an option's value, for argparse's `type`."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from nanet.errors import NanetError
from nanet.settings.numbers import whole_number

Value = TypeVar("Value")


def option_type(parse: Callable[[str], Value]) -> Callable[[str], Value]:
    """Has argparse report what `parse` refuses, under the option's name."""

    def parsed(text: str) -> Value:
        try:
            return parse(text)
        except NanetError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parsed


class Deferred(NamedTuple):
    """An option's text, which can be read only once the detector is known. `settings_options` does that."""

    text: str
    read: Callable[[str, Mapping[str, Any]], Any]


def deferred(read: Callable[[str, Mapping[str, Any]], Any]) -> Callable[[str], Deferred]:
    """`read` also gets the values of the keys that describe the detector."""
    return partial(Deferred, read=read)


def whole(low: int, high: int) -> Callable[[str], int]:
    return option_type(partial(whole_number, low=low, high=high))


def natural(text: str) -> int:
    if not (text.isascii() and text.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def number(low: float, high: float, expected: str = "") -> Callable[[str], float]:
    expected = expected or f"a number from {low:g} to {high:g}"

    def parsed(text: str) -> float:
        with suppress(ValueError):
            if low <= float(text) <= high:
                return float(text)
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")

    return parsed


def some_of(known: Sequence[str], text: str) -> list[str]:
    chosen = text.lower().replace("-", "_").replace(",", " ").split()
    if not chosen or not set(chosen) <= set(known):
        raise argparse.ArgumentTypeError(f"expected some of {', '.join(known)}, not {text!r}")
    return list(dict.fromkeys(chosen))
