"""`nanet tristan`: one of TRISTAN's four modes, into an HDF5 file."""

import argparse
import itertools
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nanet.device import Device
from nanet.errors import NanetError, tell
from nanet.results.summary import aligned, spell_linux_losses, spell_losses
from nanet.settings import addresses
from nanet.settings.card_setup import Setup
from nanet.settings.numbers import whole_number
from nanet.tristan import Tristan
from nanet_tools.options import device_options, source_options, tristan_options
from nanet_tools.options.settings_options import add_flags
from nanet_tools.options.values import option_type, whole
from nanet_tools.runs.supervision import supervised
from nanet_tools.runs.tristan_run import TristanRun

IP_AND_UDP_BYTES = 28
MOST_PORTS = 8
EXAMPLES = (
    "nanet tristan --interface eth1 --udp-ports 5000 --mode histogram --tiles 9 --out run.h5 --seconds 60",
    "nanet tristan --interface eth1 --udp-ports 5000 --mode waveform --memory-mib 4096 --out waves.h5",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source_options.add_arguments(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE.h5", help="the run's file, which must be new")
    add(
        "--udp-ports",
        type=option_type(_ports),
        required=True,
        metavar="P,...",
        help=f"up to {MOST_PORTS} that the detector sends to",
    )
    tristan_options.add_detector(parser)
    add(
        "--memory-mib",
        type=whole(4, 2**24),
        default=1024,
        metavar="N",
        help="for the modes that record (default: 1024)",
    )
    add_flags(parser, ["mac", "ip", "promiscuous", "ignore_checksums"])
    device_options.add_json(parser, "print JSON instead of the table")


def _ports(text: str) -> tuple[int, ...]:
    each = tuple(whole_number(part, 1, addresses.MAX_PORT) for part in text.replace(",", " ").split())
    if not 1 <= len(set(each)) == len(each) <= MOST_PORTS:
        raise NanetError(f"expected 1 to {MOST_PORTS} different ports, with commas between, not {text!r}")
    return each


def run(args: argparse.Namespace) -> int:
    source_options.resolve(args)
    detector = tristan_options.detector(args)
    in_memory = (
        4 * math.prod(detector.histogram_shape) if detector.mode == "histogram" else args.memory_mib << 20
    )
    with supervised(args) as supervisor:
        if os.path.lexists(args.out):
            raise NanetError(f"{args.out} exists, and a run replaces nothing; choose another --out")
        least_mtu = args.datagram_bytes + IP_AND_UDP_BYTES
        with source_options.open_source(args, merges=False, least_mtu=least_mtu) as card:
            device_options.refuse_km3link(card, "which cannot take UDP")
            _set_network(card, args)
            tristan = Tristan(detector, in_memory)
            on_disk = in_memory * 5 // 4  # records grow by that
            stats = TristanRun(card, tristan, supervisor, on_disk).into(args.out)
            if "failure" in stats:
                card.reset()
        print(json.dumps(stats, indent=2) if args.json else _table(stats, args.out), flush=True)
        _advise(stats, args)
        if failure := stats.get("failure"):
            raise NanetError(f"{failure}. The file holds what came before that")
    return 0


def _set_network(card: Device, args: argparse.Namespace) -> None:
    network = Setup(
        mac=args.mac, ip=args.ip, promiscuous=args.promiscuous, ignore_checksums=args.ignore_checksums
    )
    network._replace(from_file=args.from_file).load_network(card, card["build.links"])
    card["multistream.to_boards"] = 0
    for entry, port in itertools.zip_longest(
        range(max(MOST_PORTS, card["build.boards"])), args.udp_ports, fillvalue=0
    ):
        card[f"multistream.table_{entry}.port"] = port
        card[f"multistream.table_{entry}.enabled"] = port != 0


def _table(stats: Mapping[str, Any], out: Path) -> str:
    by_linux = spell_linux_losses(stats["linux_dropped"])
    remarks = {
        "dropped": spell_losses(stats["dropped"]) or ("" if by_linux else "nothing"),
        "Linux dropped": by_linux,
        "sequence gaps": f"{stats['gaps']}, of at least {stats['skipped_ids']} ids" if stats["gaps"] else "",
        "ended because": stats.get("ended_by"),
    }
    counts = [("datagrams", stats["datagrams"]), ("events kept", stats["kept"])]
    return aligned([*counts, *((label, text) for label, text in remarks.items() if text), ("results", out)])


def _advise(stats: Mapping[str, Any], args: argparse.Namespace) -> None:
    remedies = {
        "bad_length": f"some datagrams cannot be of the {args.tristan_mode} mode; is that the detector's?",
        "bad_channel": f"some channels are beyond {args.tiles} tile(s); raise --tiles",
        "bad_class": f"some classes are beyond {args.histograms} histograms; raise --histograms",
        "no_memory": "the memory filled up; raise --memory-mib",
    }
    for reason in remedies.keys() & stats["dropped"].keys():
        tell(f"hint: {remedies[reason]}")
    if 2 * stats["gaps"] > stats["datagrams"]:
        tell(f"hint: most datagrams do not follow on; is the detector in the {args.tristan_mode} mode?")
