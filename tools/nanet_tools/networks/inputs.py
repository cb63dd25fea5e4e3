"""The choice of a network's inputs, held against what the network takes."""

import math
import textwrap
from typing import NamedTuple

from nanet import features
from nanet.errors import NanetError
from nanet.geometry import Geometry
from nanet_tools.networks.project import Project

MAX_CELLS = 1024

_CELLS = """\
static_assert(nanet::kChannels == {channels},
              "this classifier was made for {channels} channels: make it again for this card");

/// Each channel's cell, from the map of the tubes.
constexpr short kCellOf[{channels}] = {{
{cells}}};

"""


class Inputs(NamedTuple):
    description: str
    maker: str  # the kernel's type
    definitions: str = ""  # that it needs


def image(
    project: Project, tubes: Geometry, channels: int, size: tuple[int, int] | None, max_count: int
) -> Inputs:
    rows, columns = size = _image_size(project, size)
    if rows * columns > MAX_CELLS:
        raise NanetError(f"the network takes {rows * columns} inputs; an image has up to {MAX_CELLS} cells")
    _refuse_wrapping(project, 0, max_count, ", or lower --max-count")
    # The network cannot tell higher counts apart, and narrower counters are smaller.
    most = max(1, min(max_count, math.ceil(project.input.precision.highest)))
    cell_of = features.cells(tubes, size)
    table = ", ".join(str(cell_of.get(channel, -1)) for channel in range(channels))
    return Inputs(
        f"an image of {rows} x {columns} cells, which count up to {most}",
        f"nanet::features::HitImage<{rows}, {columns}, {most}, kCellOf>",
        _CELLS.format(channels=channels, cells=textwrap.indent(textwrap.fill(table, 100), "    ")),
    )


def rings(project: Project) -> Inputs:
    sizes = [features.OF_EVENT + features.OF_RING * (n + 1) for n in range(features.MAX_RINGS)]
    if project.input.size not in sizes:
        raise NanetError(
            f"the network takes {project.input.size} inputs, but 1 to {len(sizes)} rings give "
            f"{', '.join(map(str, sizes[:-1]))} or {sizes[-1]}; train it on nanet.features.rings()"
        )
    _refuse_wrapping(project, *features.RING_VALUES)
    count = sizes.index(project.input.size) + 1
    return Inputs(f"the parameters of {count} ring{'s' * (count > 1)}", f"nanet::features::RingList<{count}>")


def _image_size(project: Project, asked: tuple[int, int] | None) -> tuple[int, int]:
    shape, count = project.input.shape, project.input.size
    if shape[2:] not in ((), (1,)):
        raise NanetError(
            f"the network takes inputs of the shape {shape}, and the card's image is (rows, columns, 1)"
        )
    if len(shape) > 1 and shape[1:] != (1,):
        if asked not in (None, shape[:2]):
            raise NanetError(f"the network takes an image of {shape[0]}x{shape[1]}; leave out --image")
        return shape[0], shape[1]
    size = asked or (math.isqrt(count),) * 2
    if math.prod(size) == count:
        return size
    if asked:
        raise NanetError(f"--image gives {math.prod(asked)} cells, but the network takes {count} inputs")
    raise NanetError(f"the network's {count} inputs are no square; give --image ROWSxCOLUMNS")


def _refuse_wrapping(project: Project, lowest: float, highest: float, other_cure: str = "") -> None:
    precision = project.input.precision
    if not (precision.saturates or precision.holds(lowest, highest)):
        raise NanetError(
            f"the inputs run from {lowest:g} to {highest:g}, and would wrap round in the network's "
            f"{precision.spelling}; give its input layer a wider precision, or one with AP_SAT{other_cure}"
        )
