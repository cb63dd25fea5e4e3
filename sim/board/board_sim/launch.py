"""Runs a scenario, which is a function of a Bench, in a simulation of its own."""

import dataclasses
import functools
import inspect
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from board_sim.host import Options
from nanet.binding.building import load_library
from nanet_sim.building.build import build_target

# Icarus only keeps the root complex's time. The board is Verilated.
TIME_BASE = "module time_base;\nendmodule\n"
Scenario = Callable[..., None]


def simulate(card: str, scenario: Scenario, options: Options, **arguments: Any) -> None:
    """The scenario must be a function at the top of its file, and its arguments fit JSON."""
    board = f"board_{card}" + {2: "", 3: "_gen3"}[options.generation]
    order = {
        "board": str(build_target(board) / "sim" / "board" / f"{board}.so"),
        "library": str(load_library()),
        "file": inspect.getfile(scenario),
        "function": scenario.__name__,
        "options": dataclasses.asdict(options),
        "arguments": arguments,
    }
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "time_base.v")
        source.write_text(TIME_BASE)
        icarus = get_runner("icarus")
        icarus.build(sources=[source], hdl_toplevel="time_base", build_dir=folder, timescale=("1ns", "1ps"))
        results = icarus.test(
            test_module="board_sim.main", hdl_toplevel="time_base", extra_env={"BOARD_SIM": json.dumps(order)}
        )
        if get_results(results) != (1, 0):
            raise AssertionError(f"{scenario.__name__} failed; its output says why")


def on_board(card: str, **defaults: Any) -> Callable[[Scenario], Callable[..., None]]:
    """Makes a pytest test of a scenario. A parameter that is named like one of the Options sets that too."""

    def decorate(scenario: Scenario) -> Callable[..., None]:
        @functools.wraps(scenario)
        def test(**arguments: Any) -> None:
            chosen = {name: value for name, value in arguments.items() if hasattr(Options, name)}
            simulate(card, scenario, Options(**defaults | chosen), **arguments)

        _bench, *parameters = inspect.signature(scenario).parameters.values()
        test.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return test

    return decorate
