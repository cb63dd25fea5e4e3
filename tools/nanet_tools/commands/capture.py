"""`nanet capture`: what a card or a network interface delivers, into the files of `nanet run`."""

import argparse
import os
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from nanet.device import Device, DeviceError, Status
from nanet.errors import NanetError, tell
from nanet.files.overwriting import refuse_overlap
from nanet.formats import result_names
from nanet.links import TEN_GBE
from nanet.results.ownership import new_result
from nanet.settings import placement
from nanet.settings.card_setup import Setup
from nanet.settings.setting_keys import DETECTOR, TRIGGER_KERNELS
from nanet_tools.options import card_options, device_options, source_options
from nanet_tools.options.settings_options import add_flags
from nanet_tools.options.values import whole
from nanet_tools.runs.capturing import Acquisition, fullest_mode
from nanet_tools.runs.spool import Spool
from nanet_tools.runs.supervision import Supervisor, supervised

# At a link's full rate they ride out a stall of 25 ms.
BUFFERS = 128
# Interrupt moderation alone delays a packet by longer than a card's time-out.
HOST_TIMEOUT_US, SHORT_TIMEOUT_US = 100_000.0, 10_000.0
SRS_MTU = 9000
EXAMPLES = (
    "nanet capture --device 0000:03:00.0 --out burst --settings detector.toml --seconds 5",
    "nanet capture --device 0000:03:00.0 --out raw --mode raw --count 1000",
    "nanet capture --interface eth1 --out burst --settings detector.toml --control 9000",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source_options.add_arguments(parser)
    card_options.add_settings(parser, None, "the most that the card was built for", buffers=BUFFERS)
    add_flags(
        parser.add_argument_group("the detector, which must be the card's"), [*DETECTOR, *TRIGGER_KERNELS]
    )
    parser.add_argument(
        "--count",
        type=whole(1, 2**63),
        metavar="N",
        help="end with this many events, or in raw mode datagrams",
    )


def run(args: argparse.Namespace) -> int:
    source_options.resolve(args)
    with supervised(args) as supervisor:
        _capture(args, supervisor)
    return 0


def _capture(args: argparse.Namespace, supervisor: Supervisor) -> None:
    if not args.geometry and (named := os.environ.get("NANET_GEOMETRY")):
        args.geometry = Path(named)
    refuse_overlap([args.geometry], [args.out / name for name in result_names.NAMES])
    fitted, tubes = Setup.from_values(vars(args)).fitted()
    with ExitStack() as files:
        folder = files.enter_context(new_result(args.out))
        spool = Spool(files.enter_context(tempfile.TemporaryFile(dir=folder)))
        card = files.enter_context(_open(args, fitted))
        device_options.refuse_km3link(card, "whose data has no result files, so read it through the library")
        mode = args.mode or min(
            fullest_mode(card, args.process), fitted.mode, key=["raw", "events", "rings"].index
        )
        link = "gbe" if card["build.features.gbe"] else TEN_GBE.link
        values = vars(args) | (_on_interface(card, fitted, mode) if args.interface else {})
        setup = Setup.from_values(values, engine=args.device, mode=mode, sized=fitted.sizing, link=link)
        setup.check()
        capture = Acquisition(card, setup, folder, spool, args.count)
        capture.prepare(tubes)
        capture.gather(supervisor.seconds, supervisor.ended, partial(supervisor.report, card))
        supervisor.state.update("stopping")
        complaint = _close(card)
        outcome = capture.write()
    card_options.report(outcome, args.out, args.json)
    if failure := outcome.stats.get("failure") or complaint:
        raise NanetError(f"{failure}. The files hold what came before that")


def _open(args: argparse.Namespace, setup: Setup) -> Device:
    merges = setup.mode != "raw"
    if args.interface and merges:
        placement.check_no_card(setup.own)
    own = {"shape": setup.shape, "decoder": setup.decoder, "threads": setup.threads}
    return source_options.open_source(args, merges=merges, least_mtu=SRS_MTU * setup.shape.srs, **own)


def _on_interface(card: Device, setup: Setup, mode: str) -> dict[str, Any]:
    """The library does all that a card would, so nothing is left for --process."""
    timeout_us = setup.quantity("timeout_us")
    if "timeout_us" not in setup.quantities:
        timeout_us = max(timeout_us, HOST_TIMEOUT_US)
    elif timeout_us < SHORT_TIMEOUT_US and mode != "raw":
        tell(
            f"warning: a time-out of {timeout_us:g} µs suits a card; "
            f"on a host, use --timeout-us {HOST_TIMEOUT_US:.0f}"
        )
    return source_options.own_addresses(card) | {"process": "card", "timeout_us": timeout_us}


def _close(card: Device) -> str | None:
    """A failure here must not cost what has been gathered."""
    try:
        card.close()
    except DeviceError as error:
        if error.status not in (Status.CARD_FAILED, Status.OVERWRITTEN):
            raise
        return str(error)
    return None
