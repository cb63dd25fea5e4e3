"""Where a live run takes its data from, a card or a network interface, and who controls it."""

import argparse
import os
import re
from ipaddress import IPv4Address
from typing import Any

from nanet.binding.nic import BACKENDS, PREFIX
from nanet.device import Device
from nanet.errors import NanetError
from nanet.settings import addresses
from nanet_tools.options import device_options
from nanet_tools.options.values import option_type

LOOPBACK = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=not os.environ.get("NANET_DEVICE"))
    device_options.add_device(source, required=False)
    source.add_argument(
        "--interface",
        metavar="NAME",
        help="receive on this network interface, with no card; the merge then waits 100 ms by default",
    )
    add = parser.add_argument
    add(
        "--backend",
        choices=BACKENDS,
        help="for --interface: AF_XDP, or sockets, which need no privileges (default: auto)",
    )
    add("--queues", type=_queues, metavar="A-B", help="the receive queues that AF_XDP takes (default: all)")
    add(
        "--control",
        type=option_type(lambda text: addresses.destination(text if ":" in text else f"{LOOPBACK}:{text}")),
        metavar="[IP:]PORT",
        help=f"take status, start and stop over TCP (default IP: {LOOPBACK})",
    )
    device_options.add_seconds(parser)


def _queues(text: str) -> range:
    found = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", text)
    if not found or int(found[2] or found[1]) < int(found[1]):
        raise argparse.ArgumentTypeError(f"expected a queue or a range such as 0-3, not {text!r}")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


def resolve(args: argparse.Namespace) -> None:
    """Afterwards `interface` is None for a card, and `device` names either."""
    if args.interface is None and args.device.startswith(PREFIX):
        args.interface, _, backend = args.device.removeprefix(PREFIX).partition(":")
        args.backend = args.backend or backend
    if args.interface is not None:
        args.device = PREFIX + args.interface
        for flag in ("ip", "mac"):
            if getattr(args, flag, None) and flag not in args.from_file:
                raise NanetError(f"--{flag} is a card's; an interface has the addresses that Linux gave it")
    elif args.backend or args.queues:
        raise NanetError("--backend and --queues are for a network interface, so they need --interface")


def open_source(args: argparse.Namespace, **of_interface: Any) -> Device:
    if args.interface is None:
        return Device(args.device)
    return Device.on_interface(args.interface, args.backend or "auto", queues=args.queues, **of_interface)


def own_addresses(card: Device) -> dict[str, Any]:
    """An interface's, as the settings `mac` and `ip`."""
    mac, ip, netmask = (card[f"link_0.stack.{name}"] for name in ("mac", "ip", "netmask"))
    return {
        "mac": [mac.to_bytes(6)],
        "ip": [addresses.ip_interface(f"{IPv4Address(ip)}/{netmask.bit_count()}")],
    }
