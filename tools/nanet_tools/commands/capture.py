"""`nanet capture`: what a card delivers, into the files of `nanet run`."""

import argparse
import math
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from nanet.device import Device, DeviceError, Status
from nanet.errors import NanetError
from nanet.files.overwriting import refuse_overlap
from nanet.formats import result_names
from nanet.links import TEN_GBE
from nanet.results.ownership import new_result
from nanet.settings.card_setup import Setup
from nanet.settings.setting_keys import DETECTOR, TRIGGER_KERNELS
from nanet_tools.options import card_options, device_options
from nanet_tools.options.settings_options import add_flags
from nanet_tools.options.values import whole
from nanet_tools.runs.capturing import Acquisition, fullest_mode
from nanet_tools.runs.spool import Spool

# At a link's full rate they ride out a stall of 25 ms.
BUFFERS = 128
EXAMPLES = (
    "nanet capture --device 0000:03:00.0 --out burst --settings detector.toml --seconds 5",
    "nanet capture --device 0000:03:00.0 --out raw --mode raw --count 1000",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    device_options.add_device(parser)
    card_options.add_settings(parser, None, "the most that the card was built for", buffers=BUFFERS)
    add_flags(
        parser.add_argument_group("the detector, which must be the card's"), [*DETECTOR, *TRIGGER_KERNELS]
    )
    device_options.add_seconds(parser)
    parser.add_argument(
        "--count",
        type=whole(1, 2**63),
        metavar="N",
        help="end with this many events, or in raw mode datagrams",
    )


def run(args: argparse.Namespace) -> int:
    if not args.geometry and (named := os.environ.get("NANET_GEOMETRY")):
        args.geometry = Path(named)
    refuse_overlap([args.geometry], [args.out / name for name in result_names.NAMES])
    fitted, tubes = Setup.from_values(vars(args)).fitted()
    with ExitStack() as files:
        folder = files.enter_context(new_result(args.out))
        spool = Spool(files.enter_context(tempfile.TemporaryFile(dir=folder)))
        card = files.enter_context(Device(args.device))
        device_options.refuse_km3link(card, "whose data has no result files, so read it through the library")
        mode = args.mode or min(
            fullest_mode(card, args.process), fitted.mode, key=["raw", "events", "rings"].index
        )
        link = "gbe" if card["build.features.gbe"] else TEN_GBE.link
        setup = Setup.from_values(vars(args), engine=args.device, mode=mode, sized=fitted.sizing, link=link)
        setup.check()
        capture = Acquisition(card, setup, folder, spool, args.count)
        capture.prepare(tubes)

        interrupted = files.enter_context(device_options.interruption())
        clock, end = device_options.Stopwatch(card, args.device), args.seconds or math.inf
        capture.gather(clock.seconds, lambda: interrupted.is_set() or clock.seconds() >= end)
        complaint = _close(card)
        outcome = capture.write()
    card_options.report(outcome, args.out, args.json)
    if failure := outcome.stats.get("failure") or complaint:
        raise NanetError(f"{failure}. The files hold what came before that")
    return 0


def _close(card: Device) -> str | None:
    """A failure here must not cost what has been gathered."""
    try:
        card.close()
    except DeviceError as error:
        if error.status not in (Status.CARD_FAILED, Status.OVERWRITTEN):
            raise
        return str(error)
    return None
