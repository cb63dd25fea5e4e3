"""The options that say which UDP ports carry which format."""

import argparse
from ipaddress import IPv4Address

from nanet.formats.ports import CARD_PORT, Ports
from nanet.settings import addresses
from nanet.settings.card_setup import Setup
from nanet.settings.numbers import number_list
from nanet.settings.setting_keys import DETECTOR
from nanet.settings.sizing import without_the_map
from nanet_tools.options.settings_options import add_flags
from nanet_tools.options.values import option_type

LEAST_TABLE_ENTRIES = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_flags(parser, ["port", "sources"])
    add_flags(parser.add_argument_group("the detector"), ["boards", *DETECTOR])
    add(
        "--mtp-port", type=_ports, default=(), metavar="LIST", help="read datagrams to these UDP ports as MTP"
    )
    add("--m2egp-port", type=_ports, default=(), metavar="LIST", help="and those to these as M2EGP")


def chosen(args: argparse.Namespace) -> Ports:
    """The boards of a decoder of the user's own send no MGP."""
    setup = Setup.from_values(vars(args))
    others = setup.other_registers()
    primitives = others.get("primitives.port", setup.primitives[1] if setup.primitives else 0)
    boards, senders = ({}, {}) if setup.decoder or lacks_sources(setup) else _board_table(setup)
    return Ports(
        boards,
        set(args.mtp_port or [primitives]) - {0},
        set(args.m2egp_port),
        others.get("link_0.stack.source_port", CARD_PORT),
        senders,
        setup.shape,
    )


def menu_lines(args: argparse.Namespace) -> dict[int, str]:
    """The names of those that are enabled, by number."""
    setup = Setup.from_values(vars(args))
    return setup._replace(sized=without_the_map(setup.quantities)).line_names()  # the map may be elsewhere


def lacks_sources(setup: Setup) -> bool:
    """Whether there are several FECs, and nothing tells them apart."""
    return setup.shape.srs and len(setup.boards) > 1 and not setup.sources and isinstance(setup.port, int)


def _board_table(setup: Setup) -> tuple[dict[int, int], dict[tuple[int, str], int]]:
    """The boards by port, and by port and source. As on the card, the first entry that applies counts."""
    others, count = setup.other_registers(), setup.shape.boards
    sources = dict(enumerate(map(int, setup.senders)))
    boards: dict[int, int] = {}
    senders: dict[tuple[int, str], int] = {}
    for entry in range(max(count, LEAST_TABLE_ENTRIES)):
        name, usual = f"multistream.table_{entry}", entry < count
        port = others.get(f"{name}.port", setup.ports[entry] if usual else 0)
        board = others.get(f"{name}.stream", entry if usual else 0)
        if not others.get(f"{name}.enabled", usual) or board >= count or port in boards:
            continue
        if not others.get(f"{name}.by_source", entry in sources):
            boards[port] = board
        elif source := others.get(f"multistream.source[{board}]", sources.get(board)):
            senders.setdefault((port, str(IPv4Address(source))), board)
    return boards, senders


@option_type
def _ports(text: str) -> list[int]:
    return number_list(text, addresses.MAX_PORT + 1, "ports", "5000,5002-5003")
