"""Registers' values as people write them: NAME=VALUE."""

import difflib
import re
from collections.abc import Mapping
from ipaddress import IPv4Address

from nanet import registers
from nanet.errors import NanetError
from nanet.own.kernels import NO_KERNELS, OwnKernels
from nanet.settings import addresses
from nanet.units import BOARDS

IP_SETTINGS = (".stack.ip", ".stack.netmask", ".stack.destination", ".stack.gateway")
# libnanet keeps the same ones to itself.
STEERS_DMA = re.compile(r"(dma\.|tcl\.clop\[|transmit\.).*")
OWN_NAME = re.compile(registers.OWN.pattern + r"[a-z0-9_.\[\]]+")


def no_such_register(name: str, fields: Mapping[str, registers.Field]) -> NanetError:
    """`fields` are all that the card has."""
    socket = registers.OWN.match(name)
    if socket and not (
        fields := {each: field for each, field in fields.items() if each.startswith(socket[0])}
    ):
        return NanetError(
            f"the card has no register {name!r}: that needs a {socket[0]} of your own, "
            f"with `regfile {socket[0]}` in the .rdl beside its header"
        )
    near = difflib.get_close_matches(name, fields, n=1, cutoff=0 if socket else 0.6)
    return NanetError(f"the card has no register {name!r}" + (f"; the nearest is {near[0]}" if near else ""))


def assignment(text: str, boards: int = BOARDS, own: OwnKernels = NO_KERNELS) -> tuple[str, int]:
    """A register of a kernel that is not in `own` is left for the card to judge: a real one may have it."""
    name, _, spelt = (part.strip() for part in text.partition("="))
    if (socket := OWN_NAME.fullmatch(name)) and socket[1] not in own.headers():
        return name, _number(name, spelt)
    return assignment_among({**registers.fields(boards), **(own.fields(boards) if socket else {})}, text)


def assignment_among(fields: Mapping[str, registers.Field], text: str) -> tuple[str, int]:
    name, _, spelt = (part.strip() for part in text.partition("="))
    if not (field := fields.get(name)):
        raise no_such_register(name, fields)
    if name == registers.PAGE:
        raise NanetError(f"{name} steers the tables, so only the library sets it")
    if not field.writable:
        raise NanetError(f"{name} is read-only")
    if (value := _number(name, spelt)) not in field.values:
        raise NanetError(f"{name} takes {field.values[0]} to {field.values[-1]}, not {spelt}")
    return name, value


def _number(name: str, spelt: str) -> int:
    try:
        if addresses.MAC.fullmatch(spelt):
            return int(spelt.replace(":", "").replace("-", ""), 16)
        return int(IPv4Address(spelt)) if "." in spelt else int(spelt, 0)
    except ValueError:
        raise NanetError(
            f"expected {name}= and a whole number, an IP address or a MAC address, not {spelt!r}"
        ) from None


def spell(name: str, value: int) -> str:
    """As `assignment` reads it."""
    if name.endswith(IP_SETTINGS) or name.startswith("multistream.source["):
        return str(IPv4Address(value))
    if name.endswith((".stack.mac", ".stack.destination_mac")):
        return value.to_bytes(6).hex(":")
    return f"{value:#010x}" if name in ("build.id", "build.version", "build.source_hash") else str(value)
