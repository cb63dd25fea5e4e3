"""`nanet get`: registers by name, of a card that is left as it is."""

import argparse
import json
import re
from collections.abc import Mapping

from nanet import registers
from nanet.settings.assignments import no_such_register, spell
from nanet.units import MAX_BOARDS
from nanet_tools.options import device_options
from nanet_tools.options.values import option_type

EXAMPLES = (
    "nanet get --device 0000:03:00.0 board.status",
    "nanet get --device 0000:03:00.0 'link_0.*.dropped' --json",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "groups", type=_known, nargs="+", metavar="NAME", help="a register or a group; * stands for anything"
    )
    device_options.add_device(parser)
    device_options.add_route(parser)
    device_options.add_json(parser, "print one JSON object")


@option_type
def _known(text: str) -> str:
    """To some card, so that a slip is told before any card is opened."""
    if "*" not in text and not registers.OWN.match(text):  # only the card knows its kernels' registers
        _names(text, registers.fields(MAX_BOARDS))
    return text


def _names(text: str, fields: Mapping[str, registers.Field]) -> list[str]:
    """Brackets are part of names, so only * is special."""
    pattern = re.compile(".*".join(map(re.escape, re.split(r"\*+", text))) + r"([.\[].*)?")
    if names := [name for name in fields if pattern.fullmatch(name)]:
        return names
    raise no_such_register(text, fields)


def run(args: argparse.Namespace) -> int:
    with device_options.inspect(args) as card:
        fields = device_options.fields_of(card)
        values = {name: card[name] for group in args.groups for name in _names(group, fields)}
    if args.json:
        print(json.dumps(values, indent=2))
    else:
        width = max(map(len, values))
        for name, value in values.items():
            print(f"{name:<{width}}  {spell(name, value)}")
    return 0
