"""Builds an engine when it is needed, so that an edited kernel is never simulated stale."""

import ctypes
import fcntl
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from nanet.errors import NanetError, tell
from nanet.sources import ROOT

# The RTL engines share the folder of `make cosim`, and so its synthesised kernels.
CONFIGURATIONS = {"csim": [], "dev": ["-DNANET_BENCHES=ON", "-DNANET_RTL=ON"]}


def load_engine(engine: str, links: int = 1, rings: bool = True, trace: bool = False) -> ctypes.CDLL:
    """The module of sim/engine.cpp for `csim` or `verilator`, up to date."""
    if engine == "csim":
        configuration, target = "csim", f"engine_csim_x{links}"
        _require("a C++ compiler", os.environ.get("CXX") or shutil.which("c++"))
    else:
        configuration = "dev"
        target = f"engine_card_x{links}" + ("" if rings else "_no_rings") + ("_traced" if trace else "")
        _require("Verilator", shutil.which("verilator"))
    folder = Path(os.environ.get("NANET_BUILD_DIR") or ROOT / "build").resolve() / configuration
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "engine.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _build(folder, target, CONFIGURATIONS[configuration])
        return ctypes.CDLL(str(folder / "sim" / f"{target}.so"))


def _require(tool: str, found: str | None) -> None:
    if not found:
        raise NanetError(f"this engine needs {tool}; `make setup` installs it")


def _build(folder: Path, target: str, options: list[str]) -> None:
    log = folder / "engine.log"
    environment = os.environ | {"PATH": os.pathsep.join((sysconfig.get_path("scripts"), *os.get_exec_path()))}

    def run(*command: str | Path) -> str:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            log.write_text(done.stdout, encoding="utf-8")
            cause = next((line.strip() for line in done.stdout.splitlines() if "error" in line.lower()), "")
            raise NanetError(f"{target} did not build, see {log}: {cause[:200]}".removesuffix(": "))
        return done.stdout

    if not (folder / "build.ninja").exists():
        run(
            "cmake",
            "-S",
            ROOT,
            "-B",
            folder,
            "-G",
            "Ninja",
            f"-DPython_EXECUTABLE={sys.executable}",
            *options,
        )
    run("ninja", "build.ninja")
    # A dry run of build.ninja itself always stops at CMake's check for new files.
    (folder / "dry_run.ninja").write_text("include build.ninja\n")
    if "no work to do" not in run("ninja", "-n", "-f", "dry_run.ninja", target):
        tell(f"building {target} in {folder}; later runs reuse it")
        run("ninja", "-j", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1), target)
