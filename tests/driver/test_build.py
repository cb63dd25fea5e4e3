"""The driver compiles, for every kernel whose headers are here. `make test-driver` runs it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT

SOURCE = ROOT / "host/driver"
KERNELS = [makefile.parents[1].name for makefile in sorted(Path("/lib/modules").glob("*/build/Makefile"))]
DKMS = shutil.which("dkms", path=f"{os.environ['PATH']}:/usr/sbin")
# With no program to sign the module, DKMS makes no key for this machine.
ENVIRONMENT = os.environ | {"MAKEFLAGS": "", "sign_file": os.devnull}

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not KERNELS, reason="no kernel's headers are installed")]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("kernel", KERNELS)
def test_it_compiles_with_no_warning_and_claims_the_cards_id(kernel, tmp_path):
    folder = shutil.copytree(SOURCE, tmp_path / "driver")
    run("make", "-C", f"/lib/modules/{kernel}/build", f"M={folder}", "W=1", "KCFLAGS=-Werror")
    module = (folder / "nanet.ko").read_bytes()
    assert b"license=Dual MIT/GPL\0" in module
    assert b"alias=pci:v00001172d00004E61" in module


@pytest.mark.skipif(not DKMS, reason="dkms is not installed")
def test_dkms_builds_it(tmp_path):
    trees = []
    for name in ("dkmstree", "sourcetree"):
        (tmp_path / name).mkdir()
        trees += [f"--{name}", tmp_path / name]
    run(DKMS, "add", SOURCE, *trees)
    run(DKMS, "build", "nanet/1.0", "-k", KERNELS[-1], *trees)
    assert list((tmp_path / "dkmstree/nanet/1.0" / KERNELS[-1]).glob("*/module/nanet.ko*"))
