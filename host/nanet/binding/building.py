"""Builds the host's libraries when they are needed."""

import functools
import hashlib
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from nanet.binding.build_folder import BuildFolder
from nanet.binding.own_folder import OwnFolder
from nanet.errors import NanetError
from nanet.own.kernels import NO_KERNELS, OwnKernels
from nanet.own.sources import Source
from nanet.shape import NA62, Shape
from nanet.sources import build_folder

LIBRARY_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"


def host_folder() -> BuildFolder:
    """For all that needs only a C++ compiler."""
    return BuildFolder(build_folder() / "csim", [])


def detector_folder(
    configuration: str,
    options: Sequence[str],
    shape: Shape,
    own: OwnKernels = NO_KERNELS,
    bench: Source | None = None,
) -> BuildFolder:
    """One for each shape, choice of the user's kernels and set of options."""
    if shape.built != NA62:
        options = [*options, *(f"-D{name}={value}" for name, value in shape.macros().items())]
    if own:
        return OwnFolder(build_folder(), configuration, options, own, shape, bench)
    key = hashlib.sha256(repr(list(options)).encode()).hexdigest()[:8]
    return BuildFolder(build_folder() / "detectors" / f"{shape.label()}-{configuration}-{key}", options)


def require_compiler(purpose: str) -> None:
    if not (os.environ.get("CXX") or shutil.which("c++")):
        raise NanetError(f"{purpose} needs a C++ compiler; `nanet doctor` says how to get it")


def build_host_target(target: str, *beside: str) -> Path:
    """Brings targets of that folder up to date. Returns its path."""
    require_compiler(f"building {target}")
    with (folder := host_folder()).locked():
        folder.build(target, *beside)
    return folder.path


@functools.cache
def load_library() -> Path:
    """libnanet, up to date."""
    return build_host_target("nanet") / "host" / "libnanet" / f"libnanet{LIBRARY_SUFFIX}"


def load_offload_library(shape: Shape = NA62, decoder: Path | None = None) -> Path:
    """libnanet_offload for a shape and any decoder's header, up to date."""
    folder = _build_own_offload(shape, OwnKernels(decoder)) if decoder else _build_offload(shape.built)
    return folder / "host" / "offload" / f"libnanet_offload{LIBRARY_SUFFIX}"


@functools.cache
def _build_offload(shape: Shape) -> Path:
    return build_host_target("nanet_offload") if shape == NA62 else _build_own_offload(shape, NO_KERNELS)


def _build_own_offload(shape: Shape, own: OwnKernels) -> Path:
    """libnanet serves every shape, so the usual folder lends it."""
    require_compiler("building nanet_offload")
    folder = detector_folder("host", [f"-DNANET_USUAL_BUILD={load_library().parents[2]}"], shape, own)
    with folder.locked():
        folder.build("nanet_offload")
    return folder.path
