"""The files that synthesis writes, and its cache."""

import re
import subprocess
import sys

from hls2rtl.backend.verilog_text import with_short_chains
from hls2rtl.synthesis import synthesise

SOURCE = """#include <ap_int.h>
#include <hls_stream.h>
struct Beat { ap_uint<64> data; ap_uint<8> keep; bool last; };
struct Adder {
  void step(hls::stream<Beat>& in, hls::stream<Beat>& out, ap_uint<5> time) {
    Beat beat;
    if (in.read_nb(beat)) out.write({beat.data + time + BIAS, beat.keep, beat.last});
  }
};
struct FrameCounter {
  ap_uint<12> whole_frames = 0;
  void step(hls::stream<Beat>& in, ap_uint<12>& frames) {
    Beat beat;
    frames = whole_frames;
    if (in.read_nb(beat) && beat.last) ++whole_frames;
  }
};
void top(hls::stream<Beat>& in, ap_uint<5> time, ap_uint<12>& frames, hls::stream<Beat>& unused) {
#pragma HLS DATAFLOW
  static Adder adder;
  static FrameCounter counter;
  static hls::stream<Beat> added;
  adder.step(in, added, time);
  counter.step(added, frames);
}
"""


def built(tmp_path, bias, top="top", source=SOURCE):
    (tmp_path / "top.cpp").write_text(source)
    return synthesise(tmp_path / "top.cpp", top, tmp_path / "out", defines=[f"BIAS={bias}"])


def test_ports_have_their_true_widths_and_cpp_names(tmp_path):
    verilog = built(tmp_path, 1).verilog
    header = re.search(r"module top \((.*?)\);", verilog.read_text(), re.DOTALL)[1]
    assert [" ".join(port.split()) for port in header.split(",")] == [
        "input wire clk",
        "input wire rst",
        "input wire [72:0] in_data",
        "input wire in_valid",
        "output wire in_ready",
        "input wire [4:0] \\time",
        "output wire [11:0] frames",
        "output wire [72:0] unused_data",
        "output wire unused_valid",
        "input wire unused_ready",
    ]
    assert "reg [11:0] __whole_frames;" in verilog.read_text()
    lint = subprocess.run(["verilator", "--lint-only", "-Wall", verilog], capture_output=True, text=True)
    assert (lint.returncode, lint.stderr) == (0, "")


def test_only_changed_kernels_are_rebuilt(tmp_path):
    def rebuilt(result):
        return [kernel.name for kernel in result.kernels if not kernel.cached]

    first = built(tmp_path, 1)
    assert rebuilt(first) == ["Adder", "FrameCounter"]
    written = first.verilog.stat().st_mtime_ns
    assert rebuilt(built(tmp_path, 1, source=f"// moved down a line\n{SOURCE}")) == []
    assert first.verilog.stat().st_mtime_ns == written
    assert rebuilt(built(tmp_path, 2)) == ["Adder"]

    for entry in (tmp_path / "out" / "cache").iterdir():
        entry.write_text('{"verilog": ')
    assert rebuilt(built(tmp_path, 2)) == ["Adder", "FrameCounter"]


def test_a_struct_can_be_the_top(tmp_path):
    assert "module FrameCounter (" in built(tmp_path, 1, top="FrameCounter").verilog.read_text()


def test_the_command_in_a_folder_with_an_awkward_name(tmp_path):
    folder = tmp_path / "Čerenkov's $files"
    folder.mkdir()
    source = folder / "top.cpp"
    source.write_bytes(b"\xef\xbb\xbf// 25 \xb5s\r\n" + SOURCE.replace("\n", "\r\n").encode())
    command = [sys.executable, "-m", "hls2rtl", source, "--top", "top", "--out", folder / "out"]

    done = subprocess.run([*command, "-DBIAS=3"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^FrameCounter +1 +1600 +12 ", done.stdout, re.MULTILINE)
    before = (folder / "out" / "top.v").read_bytes()

    failed = subprocess.run([*command, "-DBIAS=time * 0.5"], capture_output=True, text=True)
    assert failed.returncode == 1
    assert failed.stderr.startswith(f"hls2rtl: {source}:8: kernel Adder: floating point")
    assert (folder / "out" / "top.v").read_bytes() == before


def test_latency_bounds_set_the_stages(tmp_path):
    def stages(pragma):
        source = f"""#include <ap_int.h>
void top(ap_uint<16> a, ap_uint<16> b, ap_uint<16>& y) {{
{pragma}
  for (int i = 0; i < 3; ++i) a = a > b ? ap_uint<16>(a - b) : ap_uint<16>(a ^ i);
  y = a;
}}
"""
        return built(tmp_path, 0, source=source).kernels[0].stages

    assert 1 < stages("") < 5
    assert stages("#pragma HLS LATENCY max = 0") == 1
    assert stages("#pragma HLS LATENCY min = 4") >= 5


def test_the_arguments_of_a_pack_are_numbered(tmp_path):
    source = """#include <ap_int.h>
template <class... Word>
struct Sum {
  void step(const Word&... term, ap_uint<8>& sum) {
    const ap_uint<8> terms[] = {term...};
    sum = terms[0] + terms[1];
  }
};
using top = Sum<ap_uint<4>, ap_uint<8>>;
"""
    built(tmp_path, 0, source=source)
    assert re.findall(r"input wire \[(\d):0\] (term\d)", (tmp_path / "out/top.v").read_text())[:2] == [
        ("3", "term0"),
        ("7", "term1"),
    ]


def test_a_long_chain_of_one_operator_is_bracketed_and_no_other():
    terms = [f"~a[{n}]" for n in range(2000)]
    long, mixed = f"assign x = {' & '.join(terms)};", f"assign x = b | {' & '.join(terms)};"
    grouped = with_short_chains(long)
    assert re.sub("[()]", "", grouped) == long
    assert max(part.count("&") for part in re.findall(r"\([^()]*\)", grouped)) == 31
    assert grouped.startswith("assign x = ((~a[0] ")
    assert with_short_chains(mixed) == mixed
