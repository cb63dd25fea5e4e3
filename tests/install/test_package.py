"""The installed package works with no checkout."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from support import ABOVE_THE_HOST, ROOT, nanet, read_stats, run

PNG = b"\x89PNG"
ADDER = """
#include <ap_int.h>
#include <hls_stream.h>
void add_one(hls::stream<ap_uint<8>>& in, hls::stream<ap_uint<8>>& out) {
#pragma HLS PIPELINE II = 1
  if (!in.empty()) out.write(in.read() + 1);
}
"""


def assert_same_as_the_checkout(result, tmp_path):
    assert run(result / "demo.pcap", tmp_path / "checkout")["rings"] > 20
    for name in ("rings.csv", "events.jsonl"):
        assert (result / name).read_text() == (tmp_path / "checkout" / name).read_text()


def test_a_wheel_from_git_reaches_the_picture_outside_the_checkout(install, wheel, tmp_path):
    """One test, because each worker would build the wheel and the engine again."""
    with zipfile.ZipFile(wheel) as archive:
        assert_has_what_it_includes(archive)
    installed = install()
    files = set(installed.packages.glob("nanet/card_sources/**/*"))

    # The host builds its library with the other packages out of reach, of CMake's Python too.
    (hidden := tmp_path / "hidden").mkdir()
    for package in ABOVE_THE_HOST:
        (hidden / f"{package}.py").write_text("raise SystemExit(f'the host imported {__name__}')")
    program = "from nanet.device import clop_bytes; print(clop_bytes('rings', buffers=1, buffer_bytes=96))"
    alone = installed.run("python", "-c", program, PYTHONPATH=str(hidden))
    assert "building nanet in" in alone.stderr and alone.stdout == "4096\n"

    done = installed.run("nanet", "demo", "--events", 30)
    result = installed.home / "nanet-demo"
    assert done.stdout.splitlines()[-1] == "The picture is nanet-demo/overview.png"
    assert (result / "overview.png").read_bytes().startswith(PNG)
    assert_same_as_the_checkout(result, tmp_path)

    folder = installed.build_folder()
    assert folder.is_relative_to(installed.home.resolve())
    assert f"{ROOT}/" not in (folder / "csim/compile_commands.json").read_text()
    assert files == set(installed.packages.glob("nanet/card_sources/**/*"))

    again = installed.run("nanet", "run", result / "demo.pcap", "--out", "again", "--also", "root")
    assert "building" in done.stderr and "building" not in again.stderr
    assert (installed.home / "again/result.root").read_bytes().startswith(b"root")

    (installed.home / "adder.cpp").write_text(ADDER)
    for command in ("demo --events 1 --engine verilator", "synth adder.cpp --top add_one --out rtl"):
        refusal = installed.run("nanet", *command.split(), status=1).stderr.splitlines()[-1]
        assert refusal.endswith(f"'{installed.prefix}/bin/python' -m pip install 'nanet-hls[rtl]'")

    # An upgrade may leave any time on a file, so its contents choose the build folder.
    with (installed.packages / "nanet/card_sources/hls/common/types.hpp").open("a") as header:
        header.write("\n")
    assert installed.build_folder() != folder


def assert_has_what_it_includes(archive):
    """The engines show this for their own headers. A user's testbench needs more."""
    assert archive.filename.endswith("-py3-none-any.whl")
    names = set(archive.namelist())
    headers = {f"nanet/card_sources/{path.relative_to(ROOT)}" for path in ROOT.glob("hls/**/*.h*")}
    assert "nanet/card_sources/hls/common/testbench.hpp" in headers
    assert (
        headers | {"nanet_tools/dissect/nanet.lua", "hls2rtl/rtl/fifo.v", "rtl2vhdl/operators.vhd"} <= names
    )
    packages = [ROOT / folder for folder in ("host/nanet", "sim/nanet_sim", "tools/nanet_tools")]
    modules = {str(path.relative_to(top.parent)) for top in packages for path in top.rglob("*.py")}
    assert modules - names == {"nanet_sim/performance_page.py"}
    assert {name for name in names if name.endswith((".pyc", "_tb.cpp"))} == {
        "nanet/card_sources/examples/own_board/decoder_tb.cpp",
        "nanet/card_sources/examples/own_filter/filter_tb.cpp",
    }


@pytest.mark.slow
def test_the_rtl_extra_adds_synthesis_and_the_rtl_engines(install, tmp_path):
    installed = install("rtl")
    (installed.home / "adder.cpp").write_text(ADDER)
    installed.run("nanet", "synth", "adder.cpp", "--top", "add_one", "--out", "rtl", "--vhdl")
    assert re.search(r"^module add_one\b", (installed.home / "rtl/add_one.v").read_text(), re.MULTILINE)
    assert "entity add_one is" in (installed.home / "rtl/add_one.vhd").read_text()

    cache = installed.build_folder() / "dev/rtl/cache"
    if (synthesised := ROOT / "build/dev/rtl/cache").is_dir():
        shutil.copytree(synthesised, cache)
    capture, result = tmp_path / "burst.pcap", installed.home / "result"
    assert nanet("generate", capture, "--events", 30) == 0
    installed.run("nanet", "run", capture, "--mode", "events", "--engine", "verilator", "--out", result)
    assert read_stats(result)["cycles"] > 0
    assert run(capture, tmp_path / "checkout", "--mode", "events")["events"] == 30
    assert (result / "events.jsonl").read_text() == (tmp_path / "checkout/events.jsonl").read_text()


@pytest.mark.slow
def test_clang_and_libcxx_as_on_macos_find_the_same_rings(install, tmp_path):
    installed = install()
    if not Path("/usr/lib/llvm-19/include/c++/v1").is_dir():
        pytest.skip("libc++-19-dev is not installed")
    done = installed.run("nanet", "demo", "--events", 300, "--json", CXX="clang++-19 -stdlib=libc++")
    assert json.loads(done.stdout)["stats"]["events"] == 300
    (engine,) = installed.home.glob("**/engine_csim_x1.so")
    assert b"libc++.so" in engine.read_bytes()
    assert_same_as_the_checkout(installed.home / "nanet-demo", tmp_path)
