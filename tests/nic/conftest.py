from contextlib import ExitStack

import pytest

from nic import wires


@pytest.fixture
def make_wire(monkeypatch, tmp_path):
    monkeypatch.setenv("NANET_MONITOR_DIR", str(tmp_path))
    with ExitStack() as stack:
        yield lambda **options: wires.make(stack, **options)


@pytest.fixture
def wire(make_wire):
    return make_wire()
