import importlib

import pytest

from nanet_sim.building.build import build_target
from support import ROOT

BOARD = ROOT / "integration/de5net"


@pytest.fixture(scope="session")
def project():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BOARD)
        return importlib.import_module("project")


@pytest.fixture(scope="session")
def write_project(project, tmp_path_factory):
    def write(preset, **options):
        chosen = project.Options(preset, **options)
        for module in chosen.design.modules:
            build = build_target(f"verilog_{module}")
        folder = tmp_path_factory.mktemp(preset)
        project.write(folder, build / "rtl", chosen)
        return folder

    return write
