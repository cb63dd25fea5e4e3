import pytest

from nanet_tools import study
from nanet_tools.runs import simulation

MENU = {
    "electron": {"min_radius_mm": 185, "veto": ["busy"]},
    "multi": {"min_rings": 2, "prescale": 3},
    "busy": {"min_hits": 35, "prescale": 0},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def bursts(tmp_path_factory):
    """Two, of 200 events."""
    place = tmp_path_factory.mktemp("bursts")
    return [study.generate(place / f"{n}.pcap", place / f"{n}.jsonl", events=200, seed=n) for n in (1, 2)]


@pytest.fixture(scope="session")
def menu():
    return MENU


@pytest.fixture(scope="session")
def result(bursts, menu):
    """Of the first burst, with the menu. No test changes it."""
    return study.run(bursts[0], menu=menu)


@pytest.fixture
def simulated(monkeypatch):
    """The setups of the simulations in this process."""
    setups, simulate = [], simulation.simulate

    def noted(setup, options):
        setups.append(setup)
        return simulate(setup, options)

    monkeypatch.setattr(simulation, "simulate", noted)
    return setups
