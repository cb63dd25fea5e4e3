"""`nanet loopback`: passes or fails a link, the DMA and the interrupts, with no peer."""

import argparse
import json
import re
from contextlib import suppress

from nanet import registers
from nanet.device import Device, DeviceError
from nanet.errors import tell
from nanet.settings import addresses
from nanet.settings.card_setup import Setup
from nanet.settings.setting_keys import NETWORK
from nanet.units import MAX_LINKS, MAX_SENT_PAYLOAD_BYTES
from nanet_tools.live import loopback
from nanet_tools.options import device_options
from nanet_tools.options.settings_options import add_flags
from nanet_tools.options.values import whole

MAX_WORD = 2**32 - 1
# What tells where a test went wrong; see docs/how-to/bring-up.md.
EVIDENCE = re.compile(
    r"pcie\.(?!dropped).*|bus\.refused|link_\d\.(generator\.datagrams|mac\.receiver\.frames)"
    r"|tcl\.clop\[0\]\.delivered|dma\.tlb\.refills|dma\.writes\.completions"
)
EXAMPLES = (
    "nanet loopback --device 0000:03:00.0",
    "nanet loopback --device 0000:03:00.0 --link 0 --to 1 --count 100000 --size 8000",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    device_options.add_device(parser)
    usual = loopback.Plan()

    def add(option: str, name: str, low: int, high: int, metavar: str, purpose: str) -> None:
        default = getattr(usual, name)
        parser.add_argument(
            option,
            dest=f"plan_{name}",  # the settings have a link too, which is a kind
            type=whole(low, high),
            default=default,
            metavar=metavar,
            help=f"{purpose} (default: {'inside the MAC' if default is None else default})",
        )

    add("--link", "link", 0, MAX_LINKS - 1, "N", "that sends")
    add("--to", "to", 0, MAX_LINKS - 1, "N", "the link that a fibre leads to, which may be the same")
    add("--count", "datagrams", 1, MAX_WORD, "N", "datagrams")
    add("--size", "size", loopback.WORD_BYTES, MAX_SENT_PAYLOAD_BYTES, "BYTES", "of each payload")
    add("--gap", "gap", 0, MAX_WORD, "CYCLES", "of idle line after each frame")
    add_flags(parser, NETWORK)
    device_options.add_set(parser)
    device_options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    plan = loopback.Plan(*(getattr(args, f"plan_{name}") for name in loopback.Plan._fields))
    with Device(args.device) as card:
        device_options.refuse_km3link(
            card, "which has no packet generator; `nanet info` shows a looped fibre as a link that is up"
        )
        device_options.check_link(card, max(plan.link, plan.to or 0))
        # No other setting of the file: one that passes wrong checksums, say, would hide a fault.
        # The datagrams go to board 0's port, and come from the card itself, which is no board's source.
        links = Setup.from_values(vars(args)).addresses(card["build.links"])
        addresses.load(card, [link._replace(ports=link.ports[:1], sources=()) for link in links])
        device_options.assign(card, args.assignments)
        try:
            result = loopback.test(card, plan)
        except DeviceError as error:
            _print(str(error), None, _evidence(card, with_losses=True), args.json)
            raise
        fault = result.fault(plan.datagrams) or _interrupt_fault(card, args.device)
        evidence = _evidence(card, with_losses=False) if fault else {}
    _print(fault, result, evidence, args.json)
    if fault and any(name.endswith(".unresolved") for name in result.dropped):
        tell("hint: the ARP request or its reply did not come round; is the fibre between those links?")
    if fault and any(name.endswith((".no_buffer", ".stalled")) for name in result.dropped):
        tell("hint: the host did not keep up; try --gap 1000, and see the PCIe link in `nanet info`")
    return int(bool(fault))


def _print(
    fault: str | None, result: loopback.Result | None, evidence: dict[str, int], as_json: bool
) -> None:
    """There is no result if the card failed."""
    stages, dropped = (result.stages, result.dropped) if result else ({}, {})
    if as_json:
        report = {"fault": fault, "stages": stages, "dropped": dropped, "registers": evidence}
        print(json.dumps({"passed": not fault} | report, indent=2), flush=True)
        return
    for name, value in evidence.items():
        print(f"{'register':<16}{value} {name}")
    for stage, count in stages.items():
        print(f"{stage:<16}{count}")
    for name, count in dropped.items():
        print(f"{'dropped':<16}{count} {name}")
    if result:
        print(f"FAIL: {fault}" if fault else "pass", flush=True)


def _interrupt_fault(card: Device, address: str) -> str | None:
    """The library also looks at its queue when no interrupt comes, so only this shows their absence."""
    if not card["pcie.status.lanes"]:  # a simulated card
        return None
    if not (sent := card["pcie.interrupts"]):
        return "the card sent no interrupt"
    if not loopback.interrupts_received(address):
        return f"the card sent {sent} interrupt(s), and /proc/interrupts shows that none arrived"
    return None


def _evidence(card: Device, with_losses: bool) -> dict[str, int]:
    """Closing the card may reset it, so they are read now."""
    links, values = 1, {}
    with suppress(DeviceError):
        links = card["build.links"]
    for name, field in registers.fields(device_options.boards_of(card)).items():
        lost = with_losses and ".dropped." in name
        if (lost or EVIDENCE.fullmatch(name)) and (registers.link_of(name) or 0) < links:
            with suppress(DeviceError):  # the core may be down
                if registers.is_fitted(field, card) and ((value := card[name]) or not lost):
                    values[name] = value
    return values
