"""The blocks' structs of settings and counters, for C++ that is compiled without CMake."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from nanet.errors import NanetError
from nanet.own.generated import struct_headers
from nanet.sources import REGISTER_MAP


def write_register_headers(folder: Path, kernels: Iterable[Path] = ()) -> Path:
    """Returns the folder, in which a kernel's `#include "mac/mac.rdl.hpp"` is then found.

    So is "my.rdl.hpp", for a my.hpp among `kernels` that is written for one of the card's sockets.
    """
    command = [sys.executable, "-B", str(REGISTER_MAP.with_name("generate.py")), "structs", str(folder)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise NanetError(f"the register map's headers were not written: {done.stderr.strip()}")
    for name, text in struct_headers(filter(_includes_own_registers, kernels)).items():
        if not (folder / name).is_file() or (folder / name).read_text(encoding="utf-8") != text:
            (folder / name).write_text(text, encoding="utf-8")
    return folder


def _includes_own_registers(kernel: Path) -> bool:
    return kernel.is_file() and os.fsencode(f'"{kernel.stem}.rdl.hpp"') in kernel.read_bytes()
