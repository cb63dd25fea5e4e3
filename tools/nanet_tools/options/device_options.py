"""What the commands that open a device share: its name, registers by name, its time, and Ctrl-C."""

import argparse
import math
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from nanet import registers
from nanet.device import Device, DeviceError
from nanet.errors import NanetError
from nanet.links import LONGEST_RING
from nanet.own.kernels import OwnKernels
from nanet.settings.assignments import assignment, assignment_among
from nanet.settings.shaping import shape_of
from nanet.units import BOARDS, NS_PER_SECOND
from nanet_tools.options.values import deferred, number
from nanet_tools.signals import on_request_to_end


def add_device(parser: argparse._ActionsContainer, required: bool = True) -> None:
    named = os.environ.get("NANET_DEVICE") or None
    parser.add_argument(
        "--device",
        default=named,
        required=required and not named,
        metavar="ADDRESS",
        help="such as 0000:03:00.0, or sim:ENGINE.so (default: $NANET_DEVICE)",
    )


def add_route(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--vfio", action="store_true", help="go through VFIO: no need for root, but it may reset the card"
    )


def inspect(args: argparse.Namespace) -> Device:
    return Device.inspect(args.device, through_vfio=args.vfio)


def _assignment(text: str, detector: Mapping[str, Any]) -> tuple[str, int]:
    return assignment(text, shape_of(detector).boards, OwnKernels.named_in(detector))


def add_set(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--set",
        type=deferred(_assignment),
        action="append",
        default=[],
        dest="assignments",
        metavar="NAME=VALUE",
        help="any other register; may be repeated",
    )


def add_json(parser: argparse.ArgumentParser, purpose: str = "print JSON") -> None:
    parser.add_argument("--json", action="store_true", help=purpose)


def add_seconds(parser: argparse.ArgumentParser) -> None:
    seconds = number(math.ulp(0), math.inf, "a number of seconds above 0")
    parser.add_argument(
        "--seconds", type=seconds, metavar="S", help="end after this long (default: at Ctrl-C)"
    )


def assign(card: Device, assignments: Sequence[tuple[str, int]]) -> None:
    for name, value in assignments:
        check_link(card, registers.link_of(name) or 0)
        assignment_among(fields_of(card), f"{name}={value}")
    _check_place_in_torus(card, dict(assignments))
    for name, value in assignments:
        card[name] = value


def _check_place_in_torus(card: Device, values: Mapping[str, int]) -> None:
    for axis in "xyz":
        names = f"torus.node.{axis}", f"torus.size.{axis}"
        if values.keys().isdisjoint(names) or not card["build.features.apelink"]:
            continue
        node, size = (values.get(name, card[name]) for name in names)
        if not node < size <= LONGEST_RING:
            raise NanetError(
                f"{names[0]} would be {node} and {names[1]} {size}; "
                f"a size is 1 to {LONGEST_RING}, and a node is below it"
            )


def boards_of(card: Device) -> int:
    """A board whose core is silent cannot say, but its host link's registers can still be read."""
    with suppress(DeviceError):
        return card["build.boards"]
    return BOARDS


def fields_of(card: Device) -> dict[str, registers.Field]:
    """With those of any kernels of the user's."""
    return {**registers.fields(boards_of(card)), **card.own_registers()}


def check_link(card: Device, link: int) -> None:
    if link >= (links := card["build.links"]):
        raise NanetError(f"the card has no link {link}: it was built with {links}")


def refuse_km3link(card: Device, why: str) -> None:
    if card["build.features.km3link"]:
        raise NanetError(f"this card has KM3link, {why}; see docs/how-to/km3link.md")


class Stopwatch:
    """A simulated card has its own time. A real one also runs while the program is not waiting for it."""

    def __init__(self, card: Device, name: str) -> None:
        self._now = card.time_ns if name.startswith("sim:") else time.monotonic_ns
        self._start = self._now()

    def seconds(self) -> float:
        return (self._now() - self._start) / NS_PER_SECOND


@contextmanager
def interruption() -> Iterator[threading.Event]:
    """A request to end only sets the event, so that the work can end in order."""
    asked = threading.Event()
    with on_request_to_end(lambda _: asked.set()):
        yield asked
