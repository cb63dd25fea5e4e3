"""Builds an engine when it is needed, so that an edited kernel is never simulated stale."""

import os
import shutil
import sys
from pathlib import Path

from hls2rtl.tools import LLVM_VERSION
from nanet.binding.build_folder import BuildFolder
from nanet.binding.building import detector_folder, host_folder, require_compiler
from nanet.errors import NanetError
from nanet.links import TEN_GBE, Fitting
from nanet.offload import SEARCHES as SEARCHES
from nanet.own.kernels import NO_KERNELS, OwnKernels
from nanet.own.sources import Source
from nanet.shape import NA62, Shape
from nanet.sources import INSTALLED, build_folder
from nanet_sim.building.installation import require_rtl_extra

# In a checkout, the RTL engines share the folder of `make cosim`, and so its synthesised kernels.
RTL_OPTIONS = [f"-DNANET_BENCHES={'OFF' if INSTALLED else 'ON'}", "-DNANET_RTL=ON"]
HISTOGRAM_OPTION = "NANET_HISTOGRAM_SEARCH"
ENGINES_OPTION = "NANET_TRIPLET_ENGINES"


def build_engine(
    engine: str,
    links: int = 1,
    rings: bool = True,
    trace: bool = False,
    search: str | None = None,
    own: OwnKernels = NO_KERNELS,
    shape: Shape = NA62,
    fitting: Fitting = TEN_GBE,
) -> Path:
    """The module of sim/engine.cpp for `csim`, `verilator` or `ghdl`, up to date.

    With no `search`, the ring finder has the one that the build folder was configured with.
    """
    if search not in (None, *SEARCHES):
        raise NanetError(f"the search is {' or '.join(SEARCHES)}, not {search!r}")
    if fitting.link == "km3link":
        if own or shape.built != NA62:
            raise NanetError(
                "a card with KM3link is built with no decoder, filter or classifier, "
                "and for no detector's sizes"
            )
        rings = False  # it has no ring finder either way
    own.digest()  # a mistake in its files is told before a missing tool
    _require_tools(engine)
    if engine == "csim":
        target = f"engine_csim_x{links}"
    else:
        target = f"engine_card_x{links}" + ("" if rings else "_no_rings") + ("_traced" if trace else "")
    usual = _usual(engine)
    beside = [target.replace("engine_", "ghdl_")] if engine == "ghdl" else []
    if own or shape.built != NA62 or fitting != TEN_GBE:
        folder = _for_detector(usual, shape, own, search=search, fitting=fitting)
    elif rings and search not in (None, _search_of(usual)):
        folder = _for_search(usual, str(search))
    else:
        folder = usual
        beside += ["nanet"] * (engine == "csim")  # libnanet is needed next, and a second core is free
    return _build(folder, usual, target, *beside) / "sim" / f"{target}.so"


def configured_search(engine: str) -> str:
    """That of the ring finder which `build_engine` builds unless it is told another."""
    return _search_of(_usual(engine))


def ghdl_bench(engine: Path) -> Path:
    """The program that runs the VHDL of an engine's card."""
    return engine.parents[1] / "rtl" / engine.stem.removeprefix("engine_") / "ghdl" / "run"


def build_target(
    target: str, own: OwnKernels = NO_KERNELS, shape: Shape = NA62, fitting: Fitting = TEN_GBE
) -> Path:
    """Brings any target that needs RTL up to date. Returns its build folder."""
    _require_tools("verilator")
    usual = _usual("verilator")
    special = own or shape.built != NA62 or fitting != TEN_GBE
    return _build(_for_detector(usual, shape, own, fitting=fitting) if special else usual, usual, target)


def build_bench(bench: Path, own: OwnKernels, engine: str, shape: Shape = NA62) -> Path:
    """A user's testbench, whose `Dut` is the one kernel in `own`: its C++ or its RTL."""
    own.digest()  # a mistake in either file is told before a missing tool
    source = Source(bench)
    _require_tools(engine)
    usual = _usual(engine)
    return _build(_for_detector(usual, shape, own, source), usual, "own_bench") / "own_bench"


def _usual(engine: str) -> BuildFolder:
    return host_folder() if engine == "csim" else BuildFolder(build_folder() / "dev", RTL_OPTIONS)


def _has_rtl(usual: BuildFolder) -> bool:
    return usual.path.name == "dev"


def _search_of(folder: BuildFolder) -> str:
    switched_on = folder.setting(HISTOGRAM_OPTION).upper() in ("1", "ON", "YES", "Y", "TRUE")
    return "histogram" if switched_on else "triplets"


def _search_option(search: str) -> str:
    return f"-D{HISTOGRAM_OPTION}={'ON' if search == 'histogram' else 'OFF'}"


def _for_search(usual: BuildFolder, search: str) -> BuildFolder:
    """The search is an option of a whole build folder, so the other one has a folder of its own."""
    return BuildFolder(build_folder() / search / usual.path.name, [*usual.options, _search_option(search)])


def _for_detector(
    usual: BuildFolder,
    shape: Shape,
    own: OwnKernels,
    bench: Source | None = None,
    search: str | None = None,
    fitting: Fitting = TEN_GBE,
) -> BuildFolder:
    """The rest of the card is as in the usual folder, which also lends Verilator's compiled runtime."""
    options = [
        _search_option(search or _search_of(usual)),
        f"-D{ENGINES_OPTION}={usual.setting(ENGINES_OPTION)}",
        *(f"-DNANET_{feature.upper()}=ON" for feature in fitting.features()),
    ]
    if _has_rtl(usual):
        runtime = _build(usual, usual, "verilated") / "libverilated.a"
        options += ["-DNANET_RTL=ON", f"-DNANET_VERILATED_LIBRARY={runtime}"]
    configuration = "-".join([*fitting.features(), "rtl" if _has_rtl(usual) else "csim"])
    return detector_folder(configuration, options, shape, own, bench)


def _build(folder: BuildFolder, usual: BuildFolder, *targets: str) -> Path:
    with folder.locked():
        if folder is not usual and _has_rtl(usual):
            _share_kernels(usual.path, folder.path)
        folder.build(*targets)
    return folder.path


def _share_kernels(usual: Path, other: Path) -> None:
    """The two cards differ in a few kernels, and the rest are synthesised once."""
    cache, link = usual / "rtl" / "cache", other / "rtl" / "cache"
    cache.mkdir(parents=True, exist_ok=True)
    link.parent.mkdir(exist_ok=True)
    if not os.path.lexists(link):
        link.symlink_to(os.path.relpath(cache, link.parent))


def _require_tools(engine: str) -> None:
    if engine == "csim":
        require_compiler("this engine")
        return
    require_rtl_extra(f"--engine {engine}")
    programs = {
        "verilator": "Verilator",
        f"clang++-{LLVM_VERSION}": f"clang {LLVM_VERSION}",
        f"opt-{LLVM_VERSION}": f"LLVM {LLVM_VERSION}",
    }
    if engine == "ghdl":
        programs["ghdl"] = "GHDL"
    for program, name in programs.items():
        if not shutil.which(program):
            raise NanetError(f"this engine needs {name}; `nanet doctor` says how to get it")
    require_compiler("this engine")


if __name__ == "__main__":  # for the Makefile, which then builds there by itself
    try:
        with (dev := _usual("verilator")).locked():
            dev.configure("build.ninja")
    except NanetError as error:
        sys.exit(str(error))
