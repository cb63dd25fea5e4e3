"""The error that users see, and other messages to them."""

import sys


class NanetError(Exception):
    """A cause that the user can mend, in one line."""


def tell(message: str) -> None:
    """On standard error, which leaves standard output to results."""
    print(f"nanet: {message}", file=sys.stderr, flush=True)
