"""Writes a classifier: the project's C++, and a header that joins it to the kernels of hls/features/."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from nanet.errors import NanetError
from nanet.files.overwriting import OutputKind
from nanet.files.whole import whole_result
from nanet_tools.networks.amalgam import NAMESPACE, amalgam
from nanet_tools.networks.inputs import Inputs
from nanet_tools.networks.project import Project

HEADER, NETWORK = "classifier.hpp", "network.hpp"
SCORES = 4
SCORE_TYPE, SCORE_STEP, SCORE_END = "ap_fixed<16,6>", 2**-10, 32

_STAMP = "// Written by `nanet classifier`, which replaces it unless it has been edited. {}\n"
_CLASSIFIER = """\
// The network `{name}` on {description}.
#pragma once

#include "features/network_classifier.hpp"
#include "{network}"  // {digest}

namespace own_network {{

{definitions}using Maker = {maker};

namespace project = {namespace};
using Network = nanet::features::{kind}<Maker::Word, project::{input.type}, {input.size},
                                                 project::{output.type}, {output.size}, project::{name}>;

}}  // namespace own_network

using Classifier = nanet::features::NetworkClassifier<own_network::Maker, own_network::Network, {chosen}>;
"""


def choose_outputs(project: Project, asked: Sequence[int] | None) -> Sequence[int]:
    """Those that become the scores, which must hold them exactly."""
    count, precision = project.output.size, project.output.precision
    if asked is None and count > SCORES:
        raise NanetError(
            f"the network has {count} outputs, and an event has {SCORES} scores; "
            "choose with --outputs, such as --outputs 0,1,2,3"
        )
    if asked and max(asked) >= count:
        raise NanetError(f"--outputs names {max(asked)}, but the network's are 0 to {count - 1}")
    if precision.step < SCORE_STEP or precision.lowest < -SCORE_END or precision.highest >= SCORE_END:
        raise NanetError(
            f"the network's outputs are {precision.spelling}, which a score cannot hold exactly; convert the "
            f"model with config['LayerName'][LAST]['Precision']['result'] = '{SCORE_TYPE}' or narrower"
        )
    return asked or range(count)


def write(folder: Path, project: Project, inputs: Inputs, outputs: Sequence[int]) -> Path:
    """Returns the header to give to --classifier. Other files in `folder` are left alone."""
    if folder.resolve().is_relative_to(project.folder.resolve()):
        raise NanetError(f"{folder} is in the hls4ml project, which is only read; choose another --out")
    network = amalgam(project)
    header = _CLASSIFIER.format(
        **project._asdict() | inputs._asdict() | {"namespace": _namespace(project)},
        network=NETWORK,
        digest=_digest(network),  # so that this file changes with the weights
        kind="StreamedNetwork" if project.streams else "ParallelNetwork",
        chosen=", ".join(map(str, outputs)),
    )
    kind = OutputKind(
        "as `nanet classifier` wrote it", _is_as_written, "move it, or choose another folder with --out"
    )
    with whole_result(folder, kind, (HEADER, NETWORK), seal=HEADER) as scratch:
        for name, text in ((HEADER, header), (NETWORK, network)):
            (scratch / name).write_text(_STAMP.format(_digest(text)) + text, encoding="utf-8")
    return folder / HEADER


def _namespace(project: Project) -> str:
    return "::".join(filter(None, (NAMESPACE, project.namespace)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _is_as_written(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        stamp = file.readline(2 * len(_STAMP))
        return stamp.startswith(_STAMP[:30]) and stamp == _STAMP.format(_digest(file.read()))
