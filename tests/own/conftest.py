import pytest


@pytest.fixture(autouse=True)
def quick_build(monkeypatch):
    monkeypatch.setenv("NANET_QUICK_BUILD", "1")
