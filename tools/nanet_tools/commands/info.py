"""`nanet info`: the cards in this machine, or the state of one, which is left as it is."""

import argparse
import json
from collections.abc import Iterator, Mapping
from typing import Any

from nanet.device import find_cards
from nanet.errors import NanetError
from nanet.own.kernels import OwnKernels
from nanet.settings.placement import FEATURES
from nanet.shape import Shape
from nanet_tools.live import card_state, torus_state
from nanet_tools.options import device_options

LANES = 8
BOARD_STEPS = ("oscillator_set", "oscillator_silent", "pll_locked", "core_running", "core_stops")
EXAMPLES = (
    "nanet info",
    "nanet info --device 0000:03:00.0 --json",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    device_options.add_device(parser, required=False)
    device_options.add_route(parser)
    parser.add_argument("--list", action="store_true", help="list the cards, even if a device is named")
    device_options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """The status is 1 if there is no card, or if its core is down."""
    if args.list or args.device is None:
        _list_cards(args.json)
        return 0
    with device_options.inspect(args) as card:
        state = {"device": args.device} | card_state.describe(card, OwnKernels.named_in(vars(args)))
    table = "\n".join(f"{label:<10}{value}" for label, value in _rows(state))
    print(json.dumps(state, indent=2) if args.json else table)
    return int("core_down" in state)


def _list_cards(as_json: bool) -> None:
    cards = find_cards()
    if as_json:
        print(json.dumps([card._asdict() for card in cards], indent=2))
    if not cards:
        raise NanetError(
            "no NaNet card is on the PCI bus; a newly loaded FPGA needs a reboot, "
            "and one with a site's own IDs needs NANET_PCI_ID"
        )
    for address, driver, group, obstacle in [] if as_json else cards:
        print(f"{address}  driver {driver or 'none'}, IOMMU group {group or 'none'}")
        if obstacle:
            print(f"  {obstacle}")


def _rows(state: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "device", state["device"]
    if build := state.get("build"):
        raw_only = ["raw datagrams only"] * (not {"merger", "km3link"} & set(build["features"]))
        features = ", ".join([*build["features"], *raw_only]).replace("_", " ")
        yield "build", f"version {build['version']}, {build['links']} link(s), {features}"
        shape = Shape(**state["shape"])
        if "km3link" not in build["features"]:
            yield "detector", f"{shape.in_words()}; a clock of {shape.clock_mhz:g} MHz"
        theirs, ours = build["source_hash"], build["checkout_hash"]
        verdict = ", as in this checkout" if theirs == ours else f", but this checkout's is {ours}"
        if theirs != ours and set(FEATURES.values()) & set(build["features"]):
            verdict += "; the card's covers its own kernels, and the checkout's those that --settings names"
        yield "sources", theirs + (verdict if ours else "")
    else:
        yield "core", f"DOWN: {state['core_down']}"
    if any(state["pcie"].values()):
        yield "PCIe", _pcie(state["pcie"])
        yield "board", ", ".join(f"{name} {state['board'][name]}" for name in BOARD_STEPS)
    for number, link in enumerate(state["links"]):
        words = link["state"] + (f", lost {link['losses']} time(s)" if link["losses"] else "")
        if link["unsent_frames"]:
            words += f", {link['unsent_frames']} frame(s) unsent while down"
        if "ip" in link:
            words += "; {ip} at {mac}; {frames_in} frames in, {frames_out} out, {pings} pings".format_map(
                link
            )
        if link.get("round_trip_ns") is not None:
            words += "; round trip {round_trip_ns:.2f} ns".format_map(link)
        if "code_errors" in link:
            words += "; {frames_in} frames in, {code_errors} code errors".format_map(link)
        yield f"link {number}", words
    if "torus" in state:
        yield from torus_state.rows(state["torus"])
    for place, (name, value) in enumerate(state.get("own_registers", {}).items()):
        yield "" if place else "own", f"{name} {value}"
    lost = [f"{count} {name}" for name, count in state["dropped"].items()] or ["nothing"]
    for place, loss in enumerate(lost):
        yield "" if place else "dropped", loss


def _pcie(status: Mapping[str, int]) -> str:
    link = "Gen{generation} x{lanes}"
    best = {"generation": status["best_generation"], "lanes": LANES}
    slow = any(status[name] < most for name, most in best.items())
    switches = {name: "on" if status[name] else "off" for name in ("bus_master", "msi_enabled")}
    return (
        link.format_map(status)
        + (f" (the card can do {link.format_map(best)})" if slow else "")
        + ", writes of {max_payload_bytes} B, reads of {max_read_bytes} B".format_map(status)
        + ", bus master {bus_master}, MSI {msi_enabled}".format_map(switches)
    )
