"""The core's reset, the LEDs and the SMA's output, on Icarus."""

from pathlib import Path

from cocotb_tools.runner import get_results, get_runner

from support import ROOT

HERE = Path(__file__).parent
PARTS = ("core_reset", "status_leds", "sma_output", "synchroniser", "reset_synchroniser")


def test_the_parts_pass_their_scenarios(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    icarus = get_runner("icarus")
    icarus.build(
        sources=[*(ROOT / f"integration/de5net/rtl/{part}.v" for part in PARTS), HERE / "parts.v"],
        hdl_toplevel="parts",
        build_dir=tmp_path,
        timescale=("1ns", "1ps"),
    )
    results = icarus.test(test_module="parts_scenarios", hdl_toplevel="parts")
    assert get_results(results) == (3, 0)
