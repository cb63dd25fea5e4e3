"""What the two TRISTAN commands share."""

import argparse

from nanet.tristan import MODES, Detector
from nanet.tristan.detector import DATAGRAM_BYTES, EVENT_BYTES, HISTOGRAMS, TILES
from nanet.units import MAX_SENT_PAYLOAD_BYTES
from nanet_tools.options.values import whole


def add_detector(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    # Not under `mode`, which is a key of the settings file.
    add("--mode", dest="tristan_mode", choices=MODES, required=True, help="what the detector sends")
    add(
        "--tiles",
        type=whole(TILES[0], TILES[-1]),
        default=1,
        metavar="N",
        help="of 166 channels (default: 1)",
    )
    add(
        "--histograms",
        type=whole(HISTOGRAMS[0], HISTOGRAMS[-1]),
        default=HISTOGRAMS[0],
        metavar="N",
        help=f"of each channel (default: {HISTOGRAMS[0]})",
    )
    add(
        "--datagram-bytes",
        type=whole(EVENT_BYTES, MAX_SENT_PAYLOAD_BYTES),
        default=DATAGRAM_BYTES,
        metavar="N",
        help=f"the longest payload (default: {DATAGRAM_BYTES})",
    )


def detector(args: argparse.Namespace) -> Detector:
    return Detector(args.tristan_mode, args.tiles, args.histograms)
