"""`nanet simulate`: a program that uses libnanet, on the simulated card."""

import argparse
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from nanet import settings
from nanet.errors import NanetError, tell
from nanet.links import Fitting
from nanet.result_folder import has_built_in_map
from nanet.results.writing import write_geometry
from nanet.settings.card_setup import Setup
from nanet.units import MAX_LINKS
from nanet_tools.options import card_options, floor_options, torus_options
from nanet_tools.signals import on_request_to_end

EXAMPLES = (
    "nanet simulate burst.pcap -- ./program",
    "nanet simulate burst.pcap --torus 2x1x1 -- ./gather sim:0,0,0 sim:1,0,0 gathered.m2egp",
    "nanet simulate burst.pcap --settings detector.toml -- nanet capture --out result --seconds 0.1",
    "nanet simulate --floors 4 --fibre-bits 80000 -- ./floors",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [CAPTURE...] [options] -- PROGRAM [ARGUMENT...]"
    add = parser.add_argument
    add(
        "captures", type=Path, nargs="*", metavar="CAPTURE", help="pcap or pcapng, gzipped or not; one a link"
    )
    card_options.add_engine(parser)
    add(
        "--geometry", type=Path, metavar="MAP.csv", help="for the file in $NANET_GEOMETRY (default: built in)"
    )
    add("--back-to-back", action="store_true", help="ignore the captures' times, and send at line rate")
    floor_options.add_arguments(parser)
    torus_options.add_arguments(parser)
    parser.set_defaults(program=[])


def run(args: argparse.Namespace) -> int:
    """Returns the program's exit status."""
    from nanet.binding.building import load_library
    from nanet_sim.building.build import build_engine
    from nanet_sim.frame_file import write_frames

    if not args.program:
        raise NanetError("name the program after --, as in: nanet simulate burst.pcap -- ./program")
    if len(args.captures) > MAX_LINKS:
        raise NanetError(f"{len(args.captures)} captures need as many links, and the card has {MAX_LINKS}")
    floors = floor_options.assignments(args)
    torus = torus_options.variables(args)
    setup = Setup.from_values(vars(args))
    macs = [link.mac for link in setup.addresses(max(len(args.captures), 1))]
    _, tubes = setup.fitted()
    with tempfile.TemporaryDirectory(prefix="nanet-") as folder:
        frames, positions = Path(folder, "frames"), Path(folder, "geometry.csv")
        for warning in write_frames(frames, args.captures, args.back_to_back, macs, args.shape, setup.link):
            tell(f"warning: {warning}")
        has_map = setup.geometry or has_built_in_map(setup.shape, setup.mode)
        write_geometry(positions, tubes)
        links = args.floors or (MAX_LINKS if len(args.captures) > 1 else 1)
        fitting = Fitting("km3link" if args.floors else setup.link, bool(torus))
        engine = build_engine(args.engine, links, own=setup.own, shape=setup.shape, fitting=fitting)
        added = torus | {
            "NANET_DEVICE": f"sim:{engine}",
            "NANET_FLOORS": floors,
            "NANET_FRAMES": str(frames),
            "NANET_GEOMETRY": str(positions) if has_map else "",
            "NANET_LIBRARY": os.environ.get("NANET_LIBRARY") or str(load_library()),
            "NANET_SETTINGS": "",
        }
        if args.settings:
            restated = Path(folder, "settings.toml")
            restated.write_text(
                settings.restate(args.settings, positions.name if has_map else None), encoding="ascii"
            )
            added["NANET_SETTINGS"] = str(restated)
        status = _supervise(args.program, os.environ | added)
    return status if status >= 0 else 128 - status


def _supervise(program: list[str], environment: dict[str, str]) -> int:
    """The program decides when it ends. Ctrl-C reaches it from the terminal, and the rest is passed on."""

    def pass_on(number: int) -> None:
        if number != signal.SIGINT:
            process.send_signal(number)

    with subprocess.Popen(program, env=environment) as process, on_request_to_end(pass_on):
        return process.wait()
