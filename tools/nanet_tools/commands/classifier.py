"""`nanet classifier`: an hls4ml project as a classifier for the card."""

import argparse
import json
import re
import shlex
from pathlib import Path

from nanet import features
from nanet.errors import NanetError
from nanet.settings.card_setup import Setup
from nanet.settings.setting_keys import DETECTOR, RADII
from nanet_tools.networks import classifier_folder, inputs
from nanet_tools.networks.classifier_folder import SCORES
from nanet_tools.networks.project import read_project
from nanet_tools.options.settings_options import add_flags

EXAMPLES = (
    "nanet classifier my-hls-test --inputs image --out counter",
    "nanet classifier my-hls-test --inputs image --image 6x10 --geometry na62.csv --out counter",
    "nanet classifier my-hls-test --inputs rings --outputs 0,3 --out tagger",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("project", type=Path, metavar="PROJECT", help="the folder that hls4ml wrote, for its Vitis backend")
    add(
        "--inputs",
        choices=("image", "rings"),
        required=True,
        help="the hits as a coarse image, or the rings' parameters; nanet.features has both, for training",
    )
    add(
        "--out", type=Path, required=True, metavar="DIR", help="the folder for classifier.hpp and its network"
    )
    add("--image", type=_size, metavar="ROWSxCOLUMNS", help="for a flat input (default: a square)")
    add(
        "--max-count",
        type=_count,
        metavar="N",
        help=f"where the count of a cell's hits stops (default: {features.MAX_COUNT})",
    )
    add("--outputs", type=_outputs, metavar="I,J,...", help="those that become the scores (default: all)")
    add("--json", action="store_true", help="print what was written, as JSON")
    add_flags(parser.add_argument_group("the detector, for an image"), [*DETECTOR, "geometry", *RADII])


def run(args: argparse.Namespace) -> int:
    if args.inputs != "image" and (args.image or args.max_count):
        raise NanetError("--image and --max-count are for --inputs image")
    project = read_project(args.project)
    if args.inputs == "image":
        setup, tubes = Setup.from_values(vars(args)).fitted()
        max_count = args.max_count or features.MAX_COUNT
        chosen = inputs.image(project, tubes, setup.shape.channels, args.image, max_count)
    else:
        chosen = inputs.rings(project)
    outputs = list(classifier_folder.choose_outputs(project, args.outputs))
    header = classifier_folder.write(args.out, project, chosen, outputs)
    if args.json:
        report = {"classifier": str(header), "inputs": chosen.description, "outputs": outputs}
        print(json.dumps(report, indent=2))
    else:
        print(f"inputs: {chosen.description}")
        print(f"scores: output{'s' * (len(outputs) > 1)} {', '.join(map(str, outputs))}")
        print(f"run it with --classifier {shlex.quote(str(header))}")
    return 0


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d{0,5})[xX×]([1-9]\d{0,5})", text)):
        raise argparse.ArgumentTypeError(f"expected rows and columns, such as 6x10; not {text!r}")
    return int(found[1]), int(found[2])


def _count(text: str) -> int:
    if not (re.fullmatch(r"[1-9]\d{0,2}", text) and int(text) <= features.MAX_EVENT_HITS):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a whole number from 1 to {features.MAX_EVENT_HITS}"
        )
    return int(text)


def _outputs(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > SCORES or not all(re.fullmatch(r"\d{1,9}", part) for part in parts):
        raise argparse.ArgumentTypeError(f"expected 1 to {SCORES} numbers from 0, such as 0,2; not {text!r}")
    return list(map(int, parts))
