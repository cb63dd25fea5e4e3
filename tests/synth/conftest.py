import fcntl
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from hls2rtl import tools
from hls2rtl.synthesis import synthesise
from hls2rtl.verilate import verilate

HERE = Path(__file__).parent


class Bench:
    """A top function, built for the random bench or another."""

    def __init__(self, source, top, folder, runtime, bench=HERE / "random_bench.cpp", **options):
        self.result = synthesise(source, top, folder, **options)
        self.verilog = self.result.verilog.read_text()
        model = verilate(self.result.verilog, optimise="-O0")
        (folder / "top.hpp").write_text(f'#include "{source}"\n#define TOP {top}\n')
        self.program = folder / "bench"
        includes = [folder, model, tools.PACKAGE / "harness", tools.simulation_headers(), verilator_include()]
        inputs = [bench, model / "Vmodel__ALL.a", runtime]
        compile_cpp([*(f"-I{path}" for path in includes), *inputs, "-pthread", "-o", self.program])

    def run(self, words=1500, free=False):
        """The words of each output, once they have been seen to match the C++."""
        printed = tools.run([str(self.program), str(words), *["free"] * free])
        outputs = defaultdict(list)
        difference = None
        for name, _, rest in (line.partition(" ") for line in printed.splitlines()):
            if name == "difference":
                difference = rest
            elif name != "WARNING:":
                outputs[name].append(int(rest, 16))
        if difference != "":
            raise Mismatch(difference)
        return outputs


class ClockedBench(Bench):
    """A top that is one kernel, with new plain inputs in every clock."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, bench=HERE / "clock_bench.cpp", **options)

    def run(self, clocks=400, stall_percent=0):
        """Each output's values, once they have matched the C++'s: the plain ones all after one delay."""
        printed = tools.run([str(self.program), str(clocks), str(stall_percent)])
        rtl, cpp = defaultdict(list), defaultdict(list)
        for side, name, value in re.findall(r"^(rtl|cpp) (\w+) (\w+)$", printed, re.MULTILINE):
            (rtl if side == "rtl" else cpp)[name].append(int(value, 16))
        (kernel,) = self.result.kernels
        plain = re.findall(
            r'"(\w+)", hls2rtl::Role::kOutput', (self.program.parent / "rtl_ports.hpp").read_text()
        )
        for name, values in cpp.items():
            if name not in plain and not (rtl[name] and rtl[name] == values[: len(rtl[name])]):
                raise Mismatch(f"the words of {name} differ")
        delays = {
            name: {k for k in range(kernel.stages) if rtl[name][k:] == cpp[name][: len(cpp[name]) - k]}
            for name in plain
        }
        if plain and not set.intersection(*delays.values()):
            raise Mismatch(f"no one delay fits every plain output: {delays}")
        return rtl


class Mismatch(AssertionError):
    pass


def verilator_include():
    return Path(tools.run(["verilator", "--getenv", "VERILATOR_ROOT"]).strip(), "include")


def compile_cpp(arguments):
    command = ["c++", "-std=c++14", "-w", "-fwrapv", f"-I{verilator_include() / 'vltstd'}", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, "\n".join(line for line in done.stderr.splitlines() if "error" in line)[
        :4000
    ]


@pytest.fixture(scope="session")
def verilator_runtime(tmp_path_factory, worker_id):
    base = tmp_path_factory.getbasetemp()
    folder = base if worker_id == "master" else base.parent
    runtime = folder / "verilated.o"
    with (folder / "verilated.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not runtime.exists():
            source = folder / "verilated.cpp"
            source.write_text("#include <verilated.cpp>\n#include <verilated_threads.cpp>\n")
            compile_cpp([f"-I{verilator_include()}", "-c", source, "-o", runtime])
    return runtime


def builder(kind, folder, runtime):
    def build_bench(source, top, **options):
        if isinstance(source, str):
            (folder / "kernel.cpp").write_text(source)
            source = folder / "kernel.cpp"
        return kind(source, top, folder / top, runtime, **options)

    return build_bench


@pytest.fixture
def build(tmp_path, verilator_runtime):
    return builder(Bench, tmp_path, verilator_runtime)


@pytest.fixture
def build_clocked(tmp_path, verilator_runtime):
    return builder(ClockedBench, tmp_path, verilator_runtime)
