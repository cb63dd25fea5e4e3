"""Every setting, once: its key in a settings file is its flag, and both are read by the same function."""

from collections.abc import Callable, Sequence
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, NamedTuple

from nanet.errors import NanetError
from nanet.settings import addresses, calibration
from nanet.settings.numbers import number_list, whole_number
from nanet.settings.quantities import QUANTITIES
from nanet.units import BOARDS, MAX_BUFFER_BYTES, MAX_BUFFERS, MAX_THREADS

ENGINES = ("csim", "verilator", "ghdl")
MODES = ("rings", "events", "raw")
PROCESSES = ("card", "split", "host")
FORMATS = ("root", "m2egp")


class Key(NamedTuple):
    parse: Callable[[str], Any] | None  # None for a switch; a wrong text raises NanetError
    metavar: str
    purpose: str
    registers: str = ""  # a pattern of those that it sets


def boards(text: str) -> list[int]:
    if chosen := number_list(text, BOARDS, "boards", "0,2-3"):
        return chosen
    raise NanetError("expected one board or more")


def formats(text: str) -> list[str]:
    chosen = text.lower().replace(",", " ").split()
    if not set(chosen) <= set(FORMATS):
        raise NanetError(f"expected root, m2egp or both, not {text!r}")
    return chosen


def _processor(text: str) -> tuple[IPv4Address, int] | None:
    return None if text.lower() == "none" else addresses.destination(text)


def _processor_mac(text: str) -> bytes | None:
    if text.lower() == "none":
        return None
    mac, *others = addresses.macs(text)
    if others or not any(mac):
        raise NanetError(f"expected one MAC address that is not all zeros, not {text!r}")
    return mac


def _one_of(choices: Sequence[str], text: str) -> str:
    if text.lower() not in choices:
        raise NanetError(f"expected {', '.join(choices[:-1])} or {choices[-1]}, not {text!r}")
    return text.lower()


def _count(high: int) -> Callable[[str], int]:
    return partial(whole_number, low=1, high=high)


_EACH_LINK = "link k adds k to the last byte, or give one a link, with commas"
_STACK = r"link_\d\.stack\."
KEYS = {
    "geometry": Key(Path, "MAP.csv", "the tubes' positions (default: built in)"),
    "decoder": Key(Path, "FILE.hpp", "a kernel for your own boards' format, in MGP's place"),
    "mac": Key(addresses.macs, "MAC", f"the card's MAC address; {_EACH_LINK}", f"{_STACK}mac"),
    "ip": Key(addresses.ips, "IP[/BITS]", f"the card's IP address; {_EACH_LINK}", f"{_STACK}(ip|netmask)"),
    "port": Key(
        addresses.ports,
        "PORT",
        "board 0's UDP port; board b adds b, or give one a board, with commas",
        r"multistream\.table_[0-3]\.port",
    ),
    "promiscuous": Key(
        None, "", "take any destination address and, in raw mode, any port", f"{_STACK}promiscuous"
    ),
    "ignore_checksums": Key(
        None, "", "take frames with wrong IPv4 or UDP checksums", f"{_STACK}ignore_checksums"
    ),
    "boards": Key(boards, "LIST", "those in use (default: 0-3)", r"event_merger\.enabled"),
    "offsets_ns": Key(
        calibration.offsets,
        "A,B,C,D",
        "added to the boards' times before they are merged; `nanet align` finds them",
        r"event_merger\.intake\[\d\]\.offset",
    ),
    "mask": Key(calibration.channels, "CHANNELS", "remove their hits; as in 7,512-519"),
    **{
        name: Key(quantity.parse, quantity.unit.upper() or "N", quantity.purpose, quantity.register)
        for name, quantity in QUANTITIES.items()
    },
    "primitives": Key(
        _processor, "IP:PORT", "send trigger primitives there", r"primitives\.port|link_0\.stack\.destination"
    ),
    "primitives_mac": Key(
        _processor_mac,
        "MAC",
        "that address's MAC address, if it does not speak ARP",
        r"link_0\.stack\.destination_mac",
    ),
    "buffers": Key(_count(MAX_BUFFERS), "N", "in each stream's CLOP"),
    "buffer_bytes": Key(_count(MAX_BUFFER_BYTES), "B", "of each"),
    "engine": Key(partial(_one_of, ENGINES), "", "the C++, or its RTL"),
    "mode": Key(partial(_one_of, MODES), "", "what to deliver"),
    "process": Key(
        partial(_one_of, PROCESSES),
        "{card,split,host}",
        "where to merge and find rings; split: the merge on the card, rings on the host (default: card)",
    ),
    "threads": Key(_count(MAX_THREADS), "N", "that find rings on the host"),
    "also": Key(formats, "root,m2egp", "write the results in these forms too"),
    "back_to_back": Key(None, "", "ignore the captures' times, and send at line rate"),
}

NETWORK = ("mac", "ip", "port")
FILTERS = ("promiscuous", "ignore_checksums")
MERGER = ("boards", "window_ns", "timeout_us", "offsets_ns", "mask")
RADII = ("min_radius_mm", "max_radius_mm")
RINGS = tuple(name for name, each in QUANTITIES.items() if each.register.startswith(("ring_reco.", "units.")))
PRIMITIVES = ("primitives", "primitives_mac", "min_rings", "electron_min_mm", "electron_max_mm")
# These say how to run, not what the detector is.
OF_A_RUN = ("engine", "mode", "process", "threads", "also", "back_to_back")
