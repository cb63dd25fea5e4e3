"""Errors and warnings in Python's own ways, where a command would print them."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from hls2rtl.errors import SynthesisError
from nanet.errors import NanetError


class NanetWarning(UserWarning):
    """Something that a command would print as a warning or a hint."""


def warn(messages: Iterable[str]) -> None:
    """At the line that called the caller."""
    for message in messages:
        warnings.warn(message, NanetWarning, stacklevel=3)


@contextmanager
def telling() -> Iterator[None]:
    """All that a command would report in one line becomes a NanetError."""
    try:
        yield
    except SynthesisError as error:
        raise NanetError(str(error)) from error
    except OSError as error:
        raise NanetError(
            ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
        ) from error
