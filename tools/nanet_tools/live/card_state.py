"""What a card's registers say of its build, its board and its links."""

import runpy
from collections.abc import Mapping
from ipaddress import IPv4Address
from typing import Any

from nanet import registers
from nanet.device import Device, DeviceError, Status
from nanet.own.kernels import NO_KERNELS, OwnKernels
from nanet.sources import ROOT
from nanet.units import MAX_LINKS
from nanet_tools.live import torus_state

# In the order in which a link comes up, with what it means if each is the first to be missing.
LINK_STEPS = {
    "module_present": "no SFP+ module",
    "light": "no light",
    "receiving": "light, but no lock to the far end",
    "link_up": "locked, but an end reports a fault, or GbE has not negotiated",
}
KM3LINK_START_NS = 300_000  # a simulated card has only just been reset


def group(card: Device, prefix: str) -> dict[str, int]:
    return {name.removeprefix(prefix): card[name] for name in registers.fields() if name.startswith(prefix)}


def link_state(board: Mapping[str, int], link: int) -> str:
    """From `board.status`, which is all zeros only where there is no board."""
    if not any(board.values()):
        return "simulated"
    return next((fault for step, fault in LINK_STEPS.items() if not board[step] >> link & 1), "up")


def losses(counters: Mapping[str, int]) -> dict[str, int]:
    """By their full names; those that occurred."""
    return {name: count for name, count in counters.items() if count and ".dropped." in name}


def checkout_hash(own: OwnKernels = NO_KERNELS) -> int | None:
    script = ROOT / "integration" / "source_hash.py"
    return int(runpy.run_path(str(script))["source_hash"](own.digest())) if script.is_file() else None


def describe(card: Device, own: OwnKernels = NO_KERNELS) -> dict[str, Any]:
    """If the core is down, `core_down` says why, and what only the core knows is left out.

    The card's source hash is held against that of this checkout with the kernels in `own`.
    """
    board = group(card, "board.status.")
    state: dict[str, Any] = {
        "pcie": group(card, "pcie.status.") | {"best_generation": card["pcie.built.status.generation"]},
        "board": board | {"core_stops": card["board.core_stops"]},
        "links": [
            {
                "state": link_state(board, link),
                "losses": card[f"board.link_losses[{link}]"],
                "unsent_frames": card[f"board.unsent_frames[{link}]"],
            }
            for link in range(MAX_LINKS)
        ],
        # Before the core is asked, which adds to them if it is down.
        "dropped": losses({f"pcie.{name}": count for name, count in group(card, "pcie.").items()}),
    }
    try:
        build, shape = _build(card, own), card.shape()._asdict()
        far_end = _floor if "km3link" in build["features"] else _network
        links = [state["links"][link] | far_end(card, link) for link in range(build["links"])]
        dropped = state["dropped"] | losses(card.counters())
        values = {name: card[name] for name in card.own_registers()}
        torus = {"torus": torus_state.describe(card)} if "apelink" in build["features"] else {}
    except DeviceError as error:
        if error.status != Status.CARD_FAILED:
            raise
        return {"core_down": str(error).partition("; `nanet info`")[0]} | state
    state |= {"own_registers": values} if values else {}
    return {"build": build, "shape": shape} | state | {"links": links, "dropped": dropped} | torus


def _build(card: Device, own: OwnKernels) -> dict[str, Any]:
    major, minor = divmod(card["build.version"], 1 << 16)
    ours = checkout_hash(own)
    return {
        "version": f"{major}.{minor}",
        "links": card["build.links"],
        "features": [name for name, built in group(card, "build.features.").items() if built],
        "source_hash": f"{card['build.source_hash']:#010x}",
        "checkout_hash": None if ours is None else f"{ours:#010x}",
    }


def _floor(card: Device, link: int) -> dict[str, Any]:
    round_trip = card.round_trip_ns(link, timeout_ns=KM3LINK_START_NS)
    own = group(card, f"km3link.link[{link}].receiver.")
    return {
        "state": "down" if round_trip is None else "up",
        "losses": own["losses"],
        "round_trip_ns": round_trip,
        "frames_in": own["frames"],
        "code_errors": own["code_errors"] + own["disparity_errors"],
    }


def _network(card: Device, link: int) -> dict[str, Any]:
    own = f"link_{link}"
    return {
        "mac": card[f"{own}.stack.mac"].to_bytes(6).hex(":"),
        "ip": f"{IPv4Address(card[f'{own}.stack.ip'])}/{card[f'{own}.stack.netmask'].bit_count()}",
        "frames_in": card[f"{own}.mac.receiver.starts"],
        "frames_out": card[f"{own}.mac.transmitter.frames"],
        "pings": card[f"{own}.stack.receive.answered.pings"],
    }
