"""Where the user's own kernels can run."""

from nanet.errors import NanetError
from nanet.own.kernels import OwnKernels
from nanet.registers import Readable

FEATURES = {"decoder": "own_decoder", "filter": "filter", "classifier": "classifier"}


def check_process(own: OwnKernels, process: str, mode: str) -> None:
    """Of the three, only a decoder also runs on the host."""
    if own.classifier and mode != "raw" and process != "card":
        raise NanetError(
            f"a classifier runs only on the card, behind its ring finder, so --process {process} cannot use "
            f"{own.classifier}; use --process card"
        )
    if own.filter and mode != "raw" and process == "host":
        raise NanetError(
            f"a filter runs only on the card, behind its merger, so --process host cannot use {own.filter}; "
            "use --process card or split"
        )


def check_no_card(own: OwnKernels) -> None:
    for name, header in own.headers().items():
        if name != "decoder":
            raise NanetError(f"a {name} runs only on a card, so --interface cannot use {header}")


def check_card(own: OwnKernels, card: Readable) -> None:
    for name, header in own.headers().items():
        if not card[f"build.features.{FEATURES[name]}"]:
            raise NanetError(
                f"the settings name the {name} {header}, but the card was built without one; "
                f"build it again with `make de5net {name.upper()}=FILE`, or leave {name} out"
            )
