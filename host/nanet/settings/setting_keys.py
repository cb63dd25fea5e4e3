"""Every setting, once: its key in a settings file is its flag, and both are read by the same function."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, NamedTuple

from nanet.errors import NanetError
from nanet.links import ETHERNETS
from nanet.settings import addresses, calibration, shaping
from nanet.settings.numbers import whole_number
from nanet.settings.quantities import QUANTITIES, Quantity
from nanet.shape import Shape
from nanet.units import MAX_BOARDS, MAX_BUFFER_BYTES, MAX_BUFFERS, MAX_CHANNELS_PER_BOARD, MAX_THREADS

ENGINES = ("csim", "verilator", "ghdl")
MODES = ("rings", "events", "raw")
PROCESSES = ("card", "split", "host")
FORMATS = ("root", "m2egp")
ALIASES = {"ports": "port"}


class Key(NamedTuple):
    parse: Callable[..., Any] | None  # None for a switch; a wrong text raises NanetError
    metavar: str
    purpose: str
    registers: str = ""  # a pattern of those that it sets; {boards} is any board's number
    by_detector: bool = False  # its limits go by the keys of `shaping`, so `parse` takes their values too

    def read(self, text: str, detector: Mapping[str, Any]) -> Any:
        assert self.parse
        return self.parse(text, detector) if self.by_detector else self.parse(text)


def plain(key: str) -> str:
    """A file may spell a key in any case, and with - for _."""
    name = key.lower().replace("-", "_")
    return ALIASES.get(name, name)


def by_shape(parse: Callable[[str, Shape], Any]) -> Callable[[str, Mapping[str, Any]], Any]:
    return lambda text, detector: parse(text, shaping.shape_of(detector))


def _ports(text: str, detector: Mapping[str, Any]) -> int | tuple[int, ...]:
    return addresses.ports(text, shaping.shape_of(detector).boards, bool(detector.get("sources")))


def _quantity(quantity: Quantity) -> Key:
    key = Key(quantity.parse, quantity.unit.upper() or "N", quantity.purpose, quantity.register)
    if not quantity.clocked:
        return key
    return key._replace(
        parse=by_shape(lambda text, shape: quantity.at_clock(shape).parse(text)), by_detector=True
    )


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
    "decoder": Key(
        shaping.decoder, "FILE.hpp", "the boards' format: mgp, srs, or a kernel of your own (default: mgp)"
    ),
    "filter": Key(Path, "FILE.hpp", "a kernel of your own, which may drop or change merged events"),
    "classifier": Key(Path, "FILE.hpp", "a kernel of your own, which scores each event and its rings"),
    "board_count": Key(
        partial(whole_number, low=shaping.LEAST_BOARDS, high=MAX_BOARDS),
        "N",
        "that the card is built for (default: as many as --boards or --sources need)",
    ),
    "channels_per_board": Key(
        _count(MAX_CHANNELS_PER_BOARD), "N", "a channel is N × board + its own (default: 512)"
    ),
    "values": Key(None, "", "each hit carries a value of 16 bits, such as its charge"),
    "queue_words": Key(
        partial(whole_number, low=shaping.QUEUE_WORDS[0], high=shaping.QUEUE_WORDS[1]),
        "N",
        "of each board's queue in the merger (default: 8192)",
    ),
    "sorter_places": Key(
        shaping.sorter_places, "N", "how many places late a decoder's hits may be (default: 0)"
    ),
    "clock_mhz": Key(shaping.clock_mhz, "MHZ", "the clock that timestamps count (default: NA62's 40.078)"),
    "link": Key(
        partial(_one_of, tuple(ETHERNETS)), "{10gbe,gbe}", "the card's kind of Ethernet (default: 10gbe)"
    ),
    "sources": Key(
        addresses.sources,
        "IP,...",
        "the boards' own addresses, one a board; they then share one UDP port",
        r"multistream\.(source\[\d+\]|table_\d+\.by_source)",
    ),
    "mac": Key(addresses.macs, "MAC", f"the card's MAC address; {_EACH_LINK}", f"{_STACK}mac"),
    "ip": Key(addresses.ips, "IP[/BITS]", f"the card's IP address; {_EACH_LINK}", f"{_STACK}(ip|netmask)"),
    "port": Key(
        _ports,
        "PORT",
        "board 0's UDP port; board b adds b, or give one a board, with commas",
        r"multistream\.table_({boards})\.port",
        by_detector=True,
    ),
    "promiscuous": Key(
        None, "", "take any destination address and, in raw mode, any port", f"{_STACK}promiscuous"
    ),
    "ignore_checksums": Key(
        None, "", "take frames with wrong IPv4 or UDP checksums", f"{_STACK}ignore_checksums"
    ),
    "boards": Key(
        shaping.boards, "LIST", "those in use (default: all, which is 0-3)", r"event_merger\.enabled"
    ),
    "offsets_ns": Key(
        by_shape(calibration.offsets),
        "A,B,C,D",
        "added to the boards' times before they are merged; `nanet align` finds them",
        r"event_merger\.intake\[\d+\]\.offset",
        by_detector=True,
    ),
    "mask": Key(
        by_shape(calibration.channels), "CHANNELS", "remove their hits; as in 7,512-519", by_detector=True
    ),
    **{name: _quantity(quantity) for name, quantity in QUANTITIES.items()},
    "select": Key(None, "", "only events that the trigger accepts go to host memory", r"trigger\.select"),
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

DETECTOR = ("decoder", *shaping.SIZES)
TRIGGER_KERNELS = ("filter", "classifier")
NETWORK = ("mac", "ip", "port", "sources")
FILTERS = ("promiscuous", "ignore_checksums")
MERGER = ("boards", "window_ns", "timeout_us", "lateness_ns", "offsets_ns", "mask")
RADII = ("min_radius_mm", "max_radius_mm")
RINGS = tuple(name for name, each in QUANTITIES.items() if each.register.startswith(("ring_reco.", "units.")))
# With the menu, these steer the trigger alone: they change no event and no ring.
TRIGGER = ("min_rings", "min_electrons", "electron_min_mm", "electron_max_mm", "select", "sample")
PRIMITIVES = ("primitives", "primitives_mac")
PULSE = ("pulse_width_ns", "pulse_delay_ns")
# These say how to run, not what the detector is.
OF_A_RUN = ("engine", "mode", "process", "threads", "also", "back_to_back")
